"""A run's stored steps, as one attempt sees them: its checkpoints and its waits.

A step that has a result is answered from here. Any other goes to the store. The logic is written
once, as coroutines. On a thread they block and never suspend, and on an event loop they are
awaited.
"""

import asyncio
import inspect
import json
import threading
import time
from collections import Counter
from collections.abc import Coroutine, Mapping
from contextlib import suppress
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from taskcore.execution.attempt import Attempt
from taskcore.execution.awaiting import finish
from taskcore.execution.outcome import REJECTED, RETURNED, SUSPENDED, Outcome
from taskcore.execution.ports import StepCall, Steps
from taskcore.model import sizes
from taskcore.model.errors import InvalidInput
from taskcore.model.exceptions import Fail, Later, Skip, Stopped, Suspended
from taskcore.model.sentences import from_json, sentence

T = TypeVar("T")
# While a checkpoint's function is being called: the run's id, and the checkpoint's key.
CALLING: ContextVar[tuple[int, "StepKey"] | None] = ContextVar("taskcore_checkpoint", default=None)
_GONE = sentence("attempt_is_over", "This attempt no longer has its run.")
_NOT_AWAITED = sentence(
    "step_not_awaited",
    "The handler has ended without awaiting one of its checkpoints, submits or waits, so that "
    "did not happen. In an async handler, write await before each.",
)
# A branch comes from one step to its next within so many turns of the event loop.
_QUIET_TURNS = 10
_NO_FAILURE = (type(None), Skip, Later)


class StepKey(NamedTuple):
    """`number` counts the steps with this kind and name, from 1."""

    kind: str
    name: str
    number: int


class Step(NamedTuple):
    """A step with its result. If it `failed`, `value` describes the exception."""

    args: Any
    value: Any
    timed_out: bool = False
    failed: bool = False


class Closing(Protocol):
    def close(self) -> str | None:
        """Why the run fails, now that its handler has come to its end."""


def journal_of(attempt: Attempt) -> "Journal":
    if attempt.journal is None:
        if attempt.steps is None:
            raise InvalidInput(
                sentence(
                    "steps_need_servers",
                    "Checkpoints, children and waits are kept in the database, so a local "
                    "Manager has none. Run this task on a runner.",
                )
            )
        with _CREATING:
            attempt.journal = attempt.journal or Journal(attempt, attempt.steps)
    journal: Journal = attempt.journal
    return journal


_CREATING = threading.Lock()


def in_checkpoint() -> bool:
    """Whether a checkpoint's function is calling. A replay skips that code."""
    return CALLING.get() is not None


def on_event_loop() -> bool:
    return asyncio._get_running_loop() is not None


async def pause(seconds: float) -> None:
    if on_event_loop():
        await asyncio.sleep(seconds)
    else:
        time.sleep(seconds)


class Journal:
    """Once it has an `ending`, that is the attempt's outcome, whatever the handler does next."""

    def __init__(self, attempt: Attempt, store: Steps) -> None:
        self.attempt = attempt
        self.store = store
        self.ending: Outcome | None = None
        self.size = 0  # of the stored results, in bytes
        self.calls = 0  # checkpoints whose function is being called, or whose result is on its way
        self.begun: set[StepKey] = set()  # those of them that a crash would leave in doubt
        self.has_called = False
        self.in_transaction = threading.Lock()
        # While a checkpoint has a transaction: its key, and the `ctx.db` of the code around it.
        self.outer_db: tuple[StepKey, Any] | None = None
        # The exceptions that checkpoints have raised, and the bodies of those not stored yet.
        self.failures: dict[StepKey, BaseException] = {}
        self.unstored_failures: list[str] = []
        self.families: dict[int, Closing] = {}  # the children of the run, or of each item
        self._raised: BaseException | None = None
        self._steps: dict[StepKey, Step] | None = None
        self._counts: Counter[tuple[str, str]] = Counter()
        self._taken = 0
        self._asking = 0  # calls of the store that have not been answered
        self._open_waits: list[StepKey] = []  # one for each branch of the handler that is at a wait
        self._to_await: list[Coroutine[Any, Any, Any]] = []

    def call(self, work: Coroutine[Any, Any, T]) -> Any:
        """On a thread, the value of `work`. On an event loop, `work` itself, to be awaited."""
        if not on_event_loop():
            return finish(work)
        while self._to_await and not _is_unstarted(self._to_await[-1]):
            del self._to_await[-1]
        self._to_await.append(work)
        return work

    def check(self) -> None:
        """Raises if the attempt may take no further step."""
        if self._raised is not None:
            raise self._raised
        if self.attempt.halt is not None:
            raise Stopped(self.attempt.halt)

    def end(self, outcome: Outcome, error: BaseException) -> BaseException:
        """Returns the exception to raise. The first ending stands."""
        if self._raised is None:
            self.ending, self._raised = outcome, error
        return self._raised

    def fail(self, why: str) -> BaseException:
        """Fails the run for good, even if the handler catches the exception."""
        return self.end(self.outcome(REJECTED, error=why), Fail(why))

    def outcome(self, kind: str, result: str | None = None, error: str | None = None) -> Outcome:
        return Outcome(self.attempt.run.id, self.attempt.run.attempt, kind, result, error)

    def next_key(self, kind: str, name: str) -> StepKey:
        """Call it before anything is awaited, so that steps are numbered as they were asked for."""
        self.check()
        if calling := CALLING.get():
            raise self.fail(
                sentence(
                    "step_inside_checkpoint",
                    "The function of the checkpoint {name:quoted} has a checkpoint or a wait of "
                    "its own, which a replay would skip. Move that out into the handler.",
                    name=calling[1].name,
                )
            )
        if kind != "checkpoint" and not self.attempt.run.task.is_workflow:
            raise self.fail(
                sentence(
                    "wait_needs_workflow",
                    "Only a workflow has ctx.{kind}. Declare the task with @app.workflow.",
                    kind=kind,
                )
            )
        self._taken += 1
        if self._taken > sizes.STEPS:
            raise self.fail(
                sentence(
                    "too_many_steps",
                    "A run may have {most:count} checkpoints and waits. Do more in each, or "
                    "start another run to go on.",
                    most=sizes.STEPS,
                )
            )
        self._counts[kind, name] += 1
        return StepKey(kind, name, self._counts[kind, name])

    def grow(self, size: int) -> None:
        self.size += size
        if self.size > sizes.JOURNAL_BYTES:
            raise self.fail(
                sentence(
                    "steps_too_large",
                    "The results of a run's checkpoints and waits may take {megabytes} MB "
                    "together. Keep large data elsewhere, and return where it is.",
                    megabytes=sizes.JOURNAL_BYTES // sizes.MB,
                )
            )

    def prefetch(self) -> None:
        """Loads the steps in the same trip to the store as the next call."""
        if self._steps is None:
            run = self.attempt.run
            self.store.ask(StepCall(run.id, run.attempt, "load", "{}"), self._loaded)

    def _loaded(self, reply: Any) -> None:
        if self._steps is None and (rows := (reply or {}).get("steps")) is not None:
            self.size = sum(row["size"] for row in rows)
            self._steps = {
                StepKey(row["kind"], row["name"], row["number"]): step_of(row) for row in rows
            }

    async def stored(self, key: StepKey) -> Step | None:
        """With None the handler goes on to something new, so the failures that it caught stand."""
        if self._steps is None:
            self._loaded(await self.ask("load", "{}"))
        assert self._steps is not None
        if (step := self._steps.pop(key, None)) is None:
            while self.unstored_failures:
                await self.ask("checkpoint", self.unstored_failures.pop())
        return step

    async def wait(self, key: StepKey, args: str, timeout: float | datetime | None) -> Step:
        """The step once it is over. Until then, it suspends the run. `args` is JSON."""
        if (step := await self.stored(key)) is not None:
            return step
        self.grow(0)
        body = key._asdict() | {"args": json.loads(args)}
        if isinstance(timeout, datetime):
            body["until"] = timeout.isoformat()
        else:
            body["seconds"] = timeout
        reply = await self.ask("wait", json.dumps(body))
        if "refused" in reply:
            raise InvalidInput(from_json(reply["reason"]))
        if reply:
            self.size += reply["size"]
            return step_of(reply)
        self._open_waits.append(key)
        try:
            await self._other_branches()
            raise self.end(self.outcome(SUSPENDED, json.dumps(self._open_waits)), Suspended())
        finally:
            self._open_waits.remove(key)

    async def _other_branches(self) -> None:
        """Lets each come to its end or to a wait, whose end must then resume the run too."""
        quiet, enough = 0, _QUIET_TURNS if on_event_loop() else 0
        while self.attempt.halt is None and self._raised is None:
            if self.calls or self._asking:
                quiet = 0
                await pause(0.005)
            elif (quiet := quiet + 1) <= enough:
                await pause(0)
            else:
                return
        await self.calls_ended()

    async def ask(self, verb: str, body: str) -> Any:
        """The store's reply, once it has committed. `body` is JSON."""
        call = StepCall(self.attempt.run.id, self.attempt.run.attempt, verb, body)
        if loop := asyncio._get_running_loop():
            self._asking += 1
            try:
                reply = await _ask_from_loop(self.store, call, loop)
            finally:
                self._asking -= 1
        else:
            reply = _ask_from_thread(self.store, call)
        if isinstance(reply, dict):
            if "gone" in reply:
                raise self.end(self.outcome(RETURNED), Stopped(_GONE))
            if "unstorable" in reply:
                raise self.fail(reply["unstorable"])
        return reply

    def forget(self, key: StepKey) -> None:
        """Deletes a checkpoint that has no result. That commits before the attempt's outcome."""
        run, body = self.attempt.run, json.dumps(key._asdict())
        self.store.ask(StepCall(run.id, run.attempt, "forget", body), lambda _: None)

    def close(self, error: BaseException | None) -> Outcome | None:
        """Call it when the handler has ended. The failures that led to `error` are tried again."""
        self._raised = self._raised or Stopped(_GONE)
        if self.ending is None and error is not None and self.failures:
            causes = _with_causes(error)
            for key, failure in self.failures.items():
                if id(failure) in causes:
                    self.forget(key)
        unstarted = list(filter(_is_unstarted, self._to_await))
        for each in unstarted:
            each.close()
        if unstarted and self.ending is None and error is None:
            self.ending = self.outcome(REJECTED, error=_NOT_AWAITED)
        # A handler that has failed may not have come to all its children.
        is_whole = self.ending.kind == SUSPENDED if self.ending else isinstance(error, _NO_FAILURE)
        for family in self.families.values() if is_whole else ():
            if fault := family.close():
                self.ending = self.outcome(REJECTED, error=fault)
        return self.ending

    async def calls_ended(self) -> None:
        """Checkpoints that are still in flight would lose their results, and be called again."""
        while self.calls and self.attempt.halt is None:
            await pause(0.005)


def step_of(row: Mapping[str, Any]) -> Step:
    return Step(row["args"], row["value"], row["timed_out"], row["failed"])


def _is_unstarted(work: Coroutine[Any, Any, Any]) -> bool:
    return inspect.getcoroutinestate(work) == inspect.CORO_CREATED


def _ask_from_thread(store: Steps, call: StepCall) -> Any:
    answered, replies = threading.Lock(), []
    answered.acquire()

    def answer(reply: Any) -> None:
        replies.append(reply)
        answered.release()

    store.ask(call, answer)
    answered.acquire()
    return replies[0]


def _ask_from_loop(
    store: Steps, call: StepCall, loop: asyncio.AbstractEventLoop
) -> "asyncio.Future[Any]":
    future = loop.create_future()

    def settle(reply: Any) -> None:
        if not future.cancelled():
            future.set_result(reply)

    def answer(reply: Any) -> None:
        with suppress(RuntimeError):  # a loop of the handler's own may have closed
            loop.call_soon_threadsafe(settle, reply)

    store.ask(call, answer)
    return future


def _with_causes(error: BaseException) -> set[int]:
    found: set[int] = set()
    left: list[BaseException | None] = [error]
    while left:
        if (each := left.pop()) is not None and id(each) not in found:
            found.add(id(each))
            left += each.__cause__, each.__context__
            left += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
    return found
