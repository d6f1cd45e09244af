"""How the handlers of the load keep their own record of what they did."""

import asyncio
import os
import random
import uuid
from contextlib import contextmanager
from types import SimpleNamespace

from taskcore import Fail, Later, Skip, Stopped, Suspended, Unavailable
from tests.chaos.evidence.history import LATER_SECONDS
from tests.harness import effects

VERSION = int(os.environ.get("CHAOS_VERSION", "1"))


class Planned(Exception):
    """A failure that the load has asked for."""


_OUTCOMES = {
    Planned: "failed",
    Fail: "rejected",
    Unavailable: "unavailable",
    Skip: "skipped",
    Later: "later",
    Suspended: "suspended",
    Stopped: "halted",
    asyncio.CancelledError: "halted",
}


@contextmanager
def recorded(ctx, item=None, failures=0):
    """Records one execution, which fails at the first `failures` attempts. Yields its id."""
    execution, attempt = uuid.uuid4().hex, (item or ctx).attempt
    effects.record(
        "executions",
        id=execution,
        run=ctx.run_id,
        item=item and item.key,
        attempt=attempt,
        token=item and item.idempotency_key,
        upstream=dict(ctx.upstream),
        runner=os.environ["CHAOS_RUNNER"],
        version=VERSION,
    )
    try:
        yield execution
        if attempt <= failures:
            raise Planned
    except tuple(_OUTCOMES) as raised:
        effects.record("executions", id=execution, outcome=_OUTCOMES[type(raised)])
        raise
    effects.record("executions", id=execution, outcome="ok")


def remark(execution, words):
    """Records one more fact about an execution, such as that it is about to hang."""
    effects.record("executions", id=execution, remark=words)


@contextmanager
def step(execution, kind, name, seconds=None, count=1):
    """Records one call of `ctx`. Put its answer in the `value` of what this yields.

    `seconds` is its timeout, and `count` how many children it starts or waits for.
    """

    def note(**fields):
        effects.record("executions", id=execution, step=name, **fields)

    note(event="asked", kind=kind, seconds=seconds, count=count)
    answer = SimpleNamespace(value=None)
    try:
        yield answer
    except Suspended:
        note(event="suspended")
        raise
    note(event="answered", value=answer.value)


def record_call(execution, name, token):
    """For the function of a checkpoint. Returns a result that no other call has."""
    result = uuid.uuid4().hex
    effects.record("executions", id=execution, step=name, event="called", token=token, value=result)
    return result


def skip_or_wait():
    """Only by chance can a try differ from the one before, since Later spends no attempt."""
    roll = random.random()
    if roll < 0.5:
        raise Skip if roll < 0.2 else Later(LATER_SECONDS)
