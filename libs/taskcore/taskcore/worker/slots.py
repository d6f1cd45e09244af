"""Starts attempts on threads or on the event loop, and finds those that cannot begin."""

import asyncio
import math
import sys
import time
from collections.abc import Callable, Iterable, Sequence

from taskcore.execution import reporting, stalls, tracing
from taskcore.execution.awaiting import finish
from taskcore.execution.forks import end_if_forked
from taskcore.execution.outcome import FAILED, SUCCEEDED, describe
from taskcore.execution.ports import Steps
from taskcore.model.sentences import sentence
from taskcore.worker.connection_gate import GATE
from taskcore.worker.event_loop import EventLoop
from taskcore.worker.main_thread import MainThread
from taskcore.worker.threads import Threads
from taskcore.worker.work_source import ClaimedAttempt, WorkSource

# Delays are counted in checks and not in seconds, so that time in which the whole process was
# frozen does not count.
CHECK_SECONDS = 0.25
_CHECKS_FOR_LOOP = 3
_CHECKS_FOR_THREAD = 40
_LOOP_BLOCKED = sentence("event_loop_blocked", "The event loop was blocked.")


class Slots:
    """Each attempt either begins, and is later passed to `on_finished`, or is withdrawn.

    It is never both, because each first removes the attempt from `_not_begun`, and only one of them
    can.
    """

    def __init__(
        self,
        on_finished: Callable[[ClaimedAttempt], None],
        steps: Steps,
        loop: asyncio.AbstractEventLoop | None = None,
        main_thread: MainThread | None = None,
    ) -> None:
        self._steps = steps
        self._loop = EventLoop(self._perform, loop)
        self._main_thread = main_thread
        self._check_at = 0.0
        self._threads = Threads(self._perform_on_thread, on_finished)
        self._on_finished = on_finished
        self._not_begun: set[ClaimedAttempt] = set()
        self._seen_waiting: set[ClaimedAttempt] = set()
        self._checks_waited = 0

    @property
    def check_at(self) -> float:
        """When `check` has something to do, if any attempt is running."""
        return min(self._check_at, self._threads.hurry_at)

    @property
    def blocked_for(self) -> float:
        """For how many seconds the event loop has been blocked, or 0."""
        checks = self._loop.unanswered
        return checks * CHECK_SECONDS if checks >= _CHECKS_FOR_LOOP else 0

    @property
    def has_no_thread(self) -> bool:
        return self._threads.ceiling == 0

    @property
    def most_threads(self) -> float:
        """Infinite, unless the system has refused a thread lately."""
        return self._threads.ceiling

    def start(self, source: WorkSource, attempts: Sequence[ClaimedAttempt]) -> None:
        self._not_begun.update(attempts)
        if self._main_thread and source.task.options.isolated:
            perform = self._loop.run_here if source.on_loop else self._perform_on_thread
            for attempt in attempts:
                self._main_thread.start(perform, attempt)
        else:
            (self._loop if source.on_loop else self._threads).start(attempts)

    def withdraw(self, attempt: ClaimedAttempt) -> bool:
        """True if its handler has not been called, and now never will be."""
        if self._take(attempt):
            GATE.leave(attempt)
            return True
        if attempt.awaits_loop:
            # The event loop clears `awaits_loop` and then reads `halt`. This sets `halt` and then
            # reads the flag. So if the flag is still set, the loop will see the halt.
            attempt.halt = attempt.halt or _LOOP_BLOCKED
        return attempt.awaits_loop

    def abandon(self, attempt: ClaimedAttempt) -> bool:
        """Gives up an attempt. Returns False if it only waits for a loop that another blocks,
        or is isolated, so that it holds up no other work.
        """
        GATE.leave(attempt)
        if self._main_thread and attempt.source.task.options.isolated:
            self._main_thread.interrupt()
            return False
        # Only handlers get an exception. The threads of a kind share sessions, which an exception
        # at an arbitrary line would leave broken.
        self._threads.abandon(attempt, raises=attempt.source.has_handler)
        return not attempt.source.uses_loop or self._loop.current_attempt() in (attempt, None)

    def check(self, running: Iterable[ClaimedAttempt]) -> list[ClaimedAttempt]:
        """Withdraws the attempts that cannot begin, and returns them."""
        if (now := time.monotonic()) < self.check_at:
            return []
        self._threads.hurry()
        if now < self._check_at:
            return []
        self._check_at = now + CHECK_SECONDS
        late = {*self._waiting_for_thread(), *self._waiting_for_loop(running)}
        if GATE.usage:
            self._start_admitted(has_thread=False)
            for finished in GATE.gathered():
                self._on_finished(finished)
            late.update(GATE.overdue())
        return [attempt for attempt in late if self.withdraw(attempt)]

    def _waiting_for_thread(self) -> set[ClaimedAttempt]:
        waiting = self._not_begun.copy()
        if self._seen_waiting.isdisjoint(waiting):
            self._seen_waiting, self._checks_waited = waiting, 0
        else:
            self._checks_waited += 1
        # The system refused no thread, but these attempts have none. A thread can die before its
        # first line, or wait long for the interpreter's lock.
        if self._checks_waited == _CHECKS_FOR_THREAD:
            self._threads.stop_growing()
        if (ceiling := self._threads.ceiling) == math.inf:
            stalls.end("no_thread", None)
            return set()
        detail = sentence(
            "stall_no_thread",
            "A worker cannot start another thread, so it runs only {handlers} handlers at once. "
            "Raise its limits on memory and threads, or lower --slots.",
            handlers=ceiling,
        )
        stalls.begin("no_thread", None, detail)
        self._threads.drop_waiting()
        return waiting

    def _waiting_for_loop(self, running: Iterable[ClaimedAttempt]) -> list[ClaimedAttempt]:
        # An isolated call may block the loop, since no other needs it.
        on_loop = [x for x in running if x.source.uses_loop and not x.source.task.options.isolated]
        self._loop.ping(is_needed=bool(on_loop))
        if not self.blocked_for:
            stalls.end("blocked_loop", None)
            return []
        stalls.begin("blocked_loop", None, _blocked_loop(self._loop.current_attempt()))
        return on_loop

    def _take(self, attempt: ClaimedAttempt) -> bool:
        try:
            self._not_begun.remove(attempt)
        except KeyError:
            return False
        return True

    def _perform_on_thread(self, attempt: ClaimedAttempt) -> None:
        # A context variable that one tenant's handler sets must not reach the next one.
        attempt.run.variables.copy().run(finish, self._perform(attempt))

    async def _perform(self, attempt: ClaimedAttempt) -> None:
        if GATE.usage and not GATE.enter(attempt):
            return
        if not self._take(attempt):
            GATE.leave(attempt)
            return
        attempt.began_at, attempt.wait_for = time.monotonic(), self._loop.wait_for
        attempt.steps = self._steps
        span = None
        try:
            if tracing.API in sys.modules:
                span = reporting.begin(attempt)
            attempt.outcomes = await attempt.source.perform(attempt)
        except BaseException as error:
            attempt.outcomes = (
                attempt.interrupted() if attempt.halt else attempt.each(FAILED, describe(error))
            )
        if not attempt.source.has_handler:
            end_if_forked(attempt)
        attempt.cancel = None
        outcomes = attempt.outcomes
        if span is not None or len(outcomes) != 1 or outcomes[0].kind != SUCCEEDED:
            # The round loop has logged an attempt that it gave up.
            reporting.end(attempt, outcomes, span, attempt in attempt.source.running)
        if not GATE.usage:
            self._threads.report(attempt)
            return
        for finished in GATE.finish(attempt):
            self._on_finished(finished)
        self._start_admitted(has_thread=not attempt.source.on_loop and attempt.halt is None)

    def _start_admitted(self, has_thread: bool) -> None:
        """Starts the attempts whose turn for a connection has come."""
        for attempt in GATE.advance():
            if attempt.source.on_loop:
                self._loop.start([attempt])
            elif has_thread:
                self._threads.start_next(attempt)
                has_thread = False
            else:
                self._threads.start([attempt])


def _blocked_loop(blocker: ClaimedAttempt | None) -> str:
    if blocker is None:
        return sentence(
            "stall_loop_blocked",
            "Async code blocks a worker's event loop. Await its slow calls, or make the handler "
            "a plain def.",
        )
    return sentence(
        "stall_loop_blocked_by_task",
        "A handler of {task} blocks a worker's event loop. Await its slow calls, or make the "
        "handler a plain def.",
        task=blocker.run.task.name,
    )
