"""The threads on which `def` handlers run."""

import ctypes
import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress

from taskcore.model.exceptions import Stopped
from taskcore.worker.work_source import ClaimedAttempt

# After the system has refused a thread, the worker starts no other for this long.
_CEILING_SECONDS = 10.0
# The share of its threads that the worker then ends, so that cancels and handlers can start threads
# of their own.
_SPARE_SHARE = 1 / 8
# An attempt is quick if it takes about as long as waking a thread does. After this many in a row,
# its source's next ones are expected to be quick too.
_QUICK_SECONDS = 0.0001
_QUICK_STREAK = 32
# How long attempts may wait behind one that was expected to be quick.
_PATIENCE_SECONDS = 0.002
_OWNED_LOCK = type(threading.RLock())


class Threads:
    """Gives each attempt a thread at once, for as long as the system allows more threads.

    Quick attempts are the exception: one thread performs them in a row, and reports them together.
    In case one is not quick after all, the round loop must call `hurry` at `hurry_at`.
    """

    def __init__(
        self,
        perform: Callable[[ClaimedAttempt], None],
        on_finished: Callable[[ClaimedAttempt], None],
    ) -> None:
        self.hurry_at = math.inf
        self._perform = perform
        self._on_finished = on_finished
        self._unreported: deque[ClaimedAttempt] = deque()
        self._waiting: deque[ClaimedAttempt] = deque()
        self._parked: list[threading.Lock] = []
        self._serving: set[int] = set()
        self._waking = False
        self._lock = threading.Lock()
        self._ceiling = 0
        self._ceiling_ends = 0.0

    @property
    def ceiling(self) -> float:
        """How many attempts can have a thread at once. Infinite unless one was refused lately."""
        return self._ceiling if time.monotonic() < self._ceiling_ends else math.inf

    def start(self, attempts: Sequence[ClaimedAttempt]) -> None:
        """They are of one source."""
        if len(attempts) == 1 or attempts[0].source.quick_streak < _QUICK_STREAK:
            self.hurry_at = math.inf
        elif not self._waiting:
            self.hurry_at = time.monotonic() + _PATIENCE_SECONDS
        self._report_earlier()
        self._waiting.extend(attempts)
        self._wake_one()

    def report(self, attempt: ClaimedAttempt) -> None:
        """Passes a finished attempt to `on_finished`, which wakes the round loop."""
        if self._waiting and self.hurry_at != math.inf:
            self._unreported.append(attempt)
        else:
            self._report_earlier()
            self._on_finished(attempt)

    def hurry(self) -> None:
        """Gives the attempts that still wait threads of their own."""
        self.hurry_at = math.inf
        self._report_earlier()
        self._wake_one()

    def start_next(self, attempt: ClaimedAttempt) -> None:
        """For a thread whose own attempt has ended. It takes this one, so no other is woken."""
        self._waiting.append(attempt)

    def stop_growing(self) -> None:
        with self._lock:
            count = len(self._serving)
            self._ceiling = count - int(count * _SPARE_SHARE)
            self._ceiling_ends = time.monotonic() + _CEILING_SECONDS
            self._waking = False
            while self._parked:  # so that those past the ceiling end
                self._parked.pop().release()

    def drop_waiting(self) -> None:
        self._waiting.clear()

    def abandon(self, attempt: ClaimedAttempt, raises: bool) -> None:
        """Stops counting the thread of an attempt that was given up.

        With `raises`, that thread gets `Stopped` at its next line of Python.
        """
        with self._lock:
            if (thread := attempt.thread) is None:
                return
            self._serving.discard(thread)
            if raises:
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(thread), ctypes.py_object(Stopped)
                )

    def _report_earlier(self) -> None:
        while self._unreported:
            try:
                self._on_finished(self._unreported.popleft())
            except IndexError:  # another thread has taken it
                return

    def _wake_one(self) -> None:
        # One thread is woken at a time, and it wakes the next if attempts still wait. So a few
        # threads run all the short handlers, while each slow handler gets its own thread.
        with self._lock:
            if self._waking or not self._waiting:
                return
            if self._parked:
                self._waking = True
                self._parked.pop().release()
                return
            if len(self._serving) >= self.ceiling:
                return
            self._waking = True
        try:
            threading.Thread(target=self._serve, name="slot", daemon=True).start()
        except (RuntimeError, MemoryError):
            self.stop_growing()

    def _serve(self) -> None:
        me, wake_up = threading.get_ident(), threading.Lock()
        wake_up.acquire()
        self._serving.add(me)
        # The Stopped from `abandon` may arrive just after the handler has returned.
        with suppress(Stopped):
            while True:
                self._waking = False
                may_go_on = self._perform_waiting(me)
                with self._lock:
                    if not may_go_on or len(self._serving) > self.ceiling:
                        self._serving.discard(me)
                        break
                    self._parked.append(wake_up)
                wake_up.acquire()
            self._wake_one()
        _release_logging()

    def _perform_waiting(self, me: int) -> bool:
        """Performs attempts until none waits. Returns False if this thread must end."""
        waiting, perform = self._waiting, self._perform
        while True:
            try:
                attempt = waiting.popleft()
            except IndexError:
                return True
            if waiting and not self._waking and self.hurry_at == math.inf:
                self._wake_one()
            attempt.thread = me
            perform(attempt)
            attempt.thread = None
            if time.monotonic() - attempt.began_at < _QUICK_SECONDS:
                attempt.source.quick_streak += 1
            else:
                attempt.source.quick_streak = 0
            if attempt.halt is not None:
                # `abandon` may still raise Stopped in this thread, and that must not reach another
                # attempt.
                return False


def _release_logging() -> None:
    """`Stopped` can arrive just as `logging` has taken a lock, and before it is sure to release it.

    Every other thread would then wait for ever at its next log line. Only the owner can release it.
    """
    handlers = [each() for each in vars(logging)["_handlerList"][:]]
    for lock in (vars(logging)["_lock"], *(each.lock for each in handlers if each)):
        with suppress(RuntimeError):  # this thread does not own it, or no longer does
            while isinstance(lock, _OWNED_LOCK):
                lock.release()
