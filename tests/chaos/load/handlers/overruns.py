"""Handlers that pass their timeout, hang, or leak memory. Each does so at its first call."""

import asyncio
import time

from taskcore import App
from tests.chaos.evidence.history import MOST_MEGABYTES
from tests.chaos.load.handlers.common import RETRY, first_call
from tests.chaos.load.handlers.recording import recorded, remark
from tests.harness import effects

app = App("chaos_overruns")
_FOR_EVER = 3600
_leaked = []


def _misbehaves(ctx, execution, how):
    is_first, _ = first_call(ctx)
    if is_first:
        remark(execution, how)
    if is_first and how in ("hangs", "leaks"):
        effects.record("doomed")
    return is_first


def _pay(ctx):
    """The retry needs the same lock, so it can go on only once this transaction has ended."""
    ctx.db.execute("select pg_advisory_xact_lock(7, %s::integer)", [ctx.run_id])
    ctx.db.execute("insert into witness.payments values (%s)", [ctx.run_id])


@app.task(timeout="1s", **RETRY)
def overrun(ctx):
    with recorded(ctx) as execution:
        is_endless = _misbehaves(ctx, execution, "overruns")
        while is_endless:
            time.sleep(0.1)
            ctx.step()


@app.task(timeout="1s", on_crash="fail")
async def overrun_carefully(ctx):
    with recorded(ctx) as execution:
        await asyncio.sleep(_FOR_EVER * _misbehaves(ctx, execution, "overruns"))


@app.batch(item_timeout="1s", concurrency=2, **RETRY)
async def overrun_items(ctx, item):
    with recorded(ctx, item) as execution:
        await asyncio.sleep(_FOR_EVER * _misbehaves(ctx, execution, "overruns"))


@app.task(timeout="1s", transactional=True, **RETRY)
def overrun_paying(ctx):
    with recorded(ctx) as execution:
        _pay(ctx)
        ctx.db.execute("select pg_sleep(%s)", [_FOR_EVER * _misbehaves(ctx, execution, "overruns")])


@app.task(timeout="1s", **RETRY)
def finish_late(ctx):
    with recorded(ctx) as execution:
        time.sleep(1.2 * _misbehaves(ctx, execution, "is late"))


@app.task(timeout="1s", **RETRY)
def hang(ctx):
    with recorded(ctx) as execution:
        time.sleep(_FOR_EVER * _misbehaves(ctx, execution, "hangs"))


@app.task(timeout="1s", transactional=True, **RETRY)
def hang_paying(ctx):
    with recorded(ctx) as execution:
        _pay(ctx)
        time.sleep(_FOR_EVER * _misbehaves(ctx, execution, "hangs"))


@app.task
def leak(ctx):
    """It goes on for a while, so that its worker is over the limit with work in flight."""
    with recorded(ctx) as execution:
        if _misbehaves(ctx, execution, "leaks"):
            _leaked.append(b"x" * (MOST_MEGABYTES << 20))
            time.sleep(2)
