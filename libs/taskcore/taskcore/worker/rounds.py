"""The round loop, which is usually the main thread of a worker process. Each turn of it:

1. waits until an attempt finishes, a notification comes, or something is due;
2. interrupts the attempts that are out of time, and gives up those that cannot begin or end;
3. shares the free slots between the work sources;
4. stores the checkpoints that handlers are waiting for, in one commit;
5. takes a round: it records the finished attempts, claims new ones, and starts them.

So a worker claims only what it can start at once, and an outcome is durable before its slot is
used again. Quick runs are the exception: see reserves.py. Only this thread changes the work
sources. Other threads reach it through the mailbox.
"""

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from taskcore.execution import reporting
from taskcore.execution.notes import Notes, UnsentNotes
from taskcore.execution.outcome import Outcome, OutOfMemory
from taskcore.execution.ports import (
    Disconnected,
    Parameters,
    Store,
    WorkNotice,
)
from taskcore.execution.transactional import MOST_PER_SLOT
from taskcore.model.sentences import sentence
from taskcore.model.task import Task
from taskcore.worker.claim_backoff import ClaimBackoff
from taskcore.worker.claims import Claims
from taskcore.worker.connection_gate import GATE
from taskcore.worker.deadlines import HARD_GRACE, Deadlines
from taskcore.worker.free_slots import FreeSlots
from taskcore.worker.hangs import Hangs
from taskcore.worker.mailbox import Mailbox
from taskcore.worker.main_thread import MainThread
from taskcore.worker.reserves import Reserves
from taskcore.worker.slots import Slots
from taskcore.worker.step_calls import StepCalls
from taskcore.worker.work_source import ClaimedAttempt, RunSource, WorkSource
from taskcore.worker.work_sources import OpenKindSource, WorkSources

_RECONNECT_SECONDS = 0.5
_LONGEST_WAIT = 2.0
_HUNG_AT_RESUME = sentence(
    "interrupted_by_resume",
    "It was still in flight after a pause, so resuming the run interrupted it.",
)


@dataclass(frozen=True)
class Capacity:
    """How much work a worker takes, and which.

    With `takes_suspects` it claims only work that was in flight when some worker crashed. With
    `isolated` it claims only for tasks whose calls each need a process. A slot may be given
    `runs_per_slot` quick runs in one round.
    """

    slots: int
    connections: int
    grace: float
    takes_suspects: bool = False
    isolated: bool = False
    runs_per_slot: int = 1


class Rounds:
    """`run` is the loop. The other public methods may be called from any thread.

    `on_news` is called when the supervisor must act: a handler hangs, an isolated worker has become
    busy, or the process must end. That is before the outcome is recorded.
    With `main_thread`, the calls of isolated tasks run there.
    `loop` is the running event loop for async handlers, if the process has one already.
    """

    def __init__(
        self,
        tasks: Mapping[str, tuple[Task, Parameters]],
        store: Store,
        capacity: Capacity,
        open_kind_source: OpenKindSource,
        on_news: Callable[[], None] = lambda: None,
        loop: asyncio.AbstractEventLoop | None = None,
        main_thread: MainThread | None = None,
    ) -> None:
        self.is_safe_to_end = False
        self.hangs = Hangs()
        self.draining = False
        self.backoff = ClaimBackoff()
        self._store = store
        self._capacity = capacity
        self._on_news = on_news
        self._main_thread = main_thread
        self._told_busy_at = 0.0
        self._isolated: frozenset[str] = frozenset()
        self._mailbox = Mailbox()
        self._notes = UnsentNotes()
        most_per_slot = 1 if capacity.takes_suspects else MOST_PER_SLOT
        self._sources = WorkSources(
            tasks, store, self._on_note, open_kind_source, most_per_slot, self._serves
        )
        self._steps = StepCalls(store, self._mailbox.end_wait, capacity.connections)
        self._slots = Slots(self._mailbox.put_finished, self._steps, loop, main_thread)
        self._deadlines = Deadlines(self._grace_of, self._sources.running)
        self._free = FreeSlots()
        self._reserves = Reserves(capacity.runs_per_slot, self._start)
        self.claims = Claims(store, self._sources, self.backoff, self._reserves, self._start)
        self._reconnect_at: float | None = None  # None while it is connected
        self._more_connections_at = math.inf

    @property
    def busy(self) -> int:
        return self._free.busy

    @property
    def wants_replacing(self) -> bool:
        """Whether it has a fault that only a new process is free of."""
        slots = self._slots
        is_blocked = slots.has_no_thread or slots.blocked_for > self._capacity.grace
        return self._is_damaged() or is_blocked

    def isolate(self, tasks: Iterable[str]) -> None:
        """From now on only isolated workers claim for these tasks, except to redo a crash."""
        self._mailbox.put(partial(self._isolate, tasks))

    def resize(self, slots: int) -> None:
        self._mailbox.put(partial(setattr, self, "_capacity", replace(self._capacity, slots=slots)))

    def notify(self, notifications: Iterable[WorkNotice]) -> None:
        self._mailbox.put(partial(self._notify, notifications))

    def wake(self, work: Iterable[tuple[str, int | None, float]]) -> None:
        """Each is a task, a batch of it or None for its runs, and the monotonic time to claim."""
        self._mailbox.put(partial(self._sources.wake, work))

    def halt(self, run: int, number: int, reason: str) -> None:
        """Interrupts the attempt with that number, if this worker has it."""
        self._mailbox.put(partial(self._halt, run, number, reason))

    def resumed(self, batch: int, at: float) -> None:
        """Interrupts the items that began before that monotonic time, if they hang."""
        self._mailbox.put(partial(self._interrupt_hung_items, batch, at))

    def limit(self, attempt: ClaimedAttempt, seconds: float) -> None:
        """For an attempt that learns its time limit only once it has begun."""
        self._mailbox.put(partial(self._deadlines.limit, attempt, time.monotonic() + seconds))

    def drain(self) -> None:
        """Stops claiming. `run` returns when the work in flight has been recorded."""
        self._mailbox.put(partial(setattr, self, "draining", True))

    def run(self) -> None:
        """Returns once drained. The process must then end, since hung handlers may still run."""
        while not self.draining or self._may_own_work():
            try:
                self._wait()
                self._end_stalled()
                self.is_safe_to_end = self.draining and not self._owns_unsafe_work()
                self._count_free_slots()
                self._reserves.advance(may_start=not self.draining and self._reconnect_at is None)
                if self._reconnect_at is None or self._try_to_reconnect(self._reconnect_at):
                    self._round()
            except Disconnected:
                self._reconnect_at = time.monotonic() + _RECONNECT_SECONDS

    # Step 1: waiting.

    def _wait(self) -> None:
        seconds = min(max(self._next_due() - time.monotonic(), 0), _LONGEST_WAIT)
        if self._reconnect_at is None:
            # A finishing attempt does not interrupt a wait on the database socket, so wait there
            # only when no attempt is running.
            idle = seconds >= 0.001 and not self._free.busy and self._mailbox.clear_wake_up()
            notifications = self._store.notifications(
                seconds if idle else 0, self._mailbox.wake_up, self.backoff.may_listen
            )
            self._notify(notifications)
            if idle or notifications:
                seconds = 0
        for entry in self._mailbox.take(seconds):
            if not isinstance(entry, ClaimedAttempt):
                entry()
            elif entry in entry.source.running:
                entry.source.finish(entry)
            else:  # it was given up, and has returned after all
                self.hangs.ended(entry)

    def _next_due(self) -> float:
        """The monotonic time when there is something to do, even if nothing comes."""
        free = self._free
        must_check = free.busy or self._slots.blocked_for
        check_at = min(self._deadlines.next_at, self._slots.check_at if must_check else math.inf)
        check_at = min(check_at, self._reserves.next_at)
        if self._reconnect_at is not None:
            return min(self._reconnect_at, check_at)
        able = self._able_to_claim() if free.slots > 0 else ()
        claims_at = (x.due_at() for x in able if free.connections > 0 or not x.needs_connection)
        return min(check_at, self._notes.due, self._more_connections_at, *claims_at)

    def _notify(self, notifications: Iterable[WorkNotice]) -> None:
        self._sources.notify(notifications, self.backoff.until)

    def _on_note(self, notes: Notes) -> None:
        self._mailbox.put(partial(self._notes.add, notes))

    # Step 2: halts, time limits and hangs.

    def _halt(self, run: int, number: int, reason: str) -> None:
        for attempt in self._sources.running():
            if (attempt.run.id, attempt.run.attempt) == (run, number):
                self._deadlines.halt(attempt, reason)
        if any(attempt.run.id == run for attempt in self._reserves.attempts()):
            self._reserves.advance(may_start=False)

    def _interrupt_hung_items(self, batch: int, resumed_at: float) -> None:
        if source := self._sources.of_batches.get(batch):
            hung_after = source.hung_after(self._capacity.grace)
            for attempt in source.running:
                if 0 < attempt.began_at < resumed_at:
                    self._deadlines.halt(attempt, _HUNG_AT_RESUME, attempt.began_at + hung_after)

    def _grace_of(self, attempt: ClaimedAttempt) -> float:
        has_hung = self._capacity.isolated and attempt.timed_out and attempt.source.has_handler
        is_hard = has_hung or (self._main_thread and attempt.source.task.options.isolated)
        return min(self._capacity.grace, HARD_GRACE if is_hard else math.inf)

    def _end_stalled(self) -> None:
        """Hands back the attempts that cannot begin, and gives up those that do not end."""
        for attempt in self._slots.check(self._sources.running()):
            self._end(attempt, attempt.not_begun())
            attempt.source.fetch_size = 1
        overdue = self._deadlines.check()
        for attempt in overdue:
            if self._slots.withdraw(attempt):
                self._end(attempt, attempt.not_begun())
            else:
                self.hangs.add(attempt, is_at_fault=self._slots.abandon(attempt))
                self._end(attempt, attempt.interrupted())
                reporting.end(attempt, attempt.outcomes)
        # Only its end mends a damaged process, and with nothing running that costs no work.
        must_end = self._is_damaged() and not self.draining and not any(self._sources.running())
        self.draining |= must_end
        if overdue:
            self._isolate(self.hangs.tasks)
        if overdue or must_end:
            self._on_news()

    def _is_damaged(self) -> bool:
        is_spent = self._main_thread is not None and self._main_thread.is_spent
        return self.hangs.has_any or OutOfMemory.was_raised or is_spent

    def _end(self, attempt: ClaimedAttempt, outcomes: list[Outcome]) -> None:
        attempt.outcomes = outcomes
        attempt.source.finish(attempt)

    def _isolate(self, tasks: Iterable[str]) -> None:
        self._isolated = self._isolated.union(tasks)
        self._sources.close_unserved()

    def _serves(self, task: str) -> bool:
        return self._capacity.takes_suspects or (task in self._isolated) == self._capacity.isolated

    # Steps 3 to 5: the round.

    def _count_free_slots(self) -> None:
        capacity = self._capacity
        connections, self._more_connections_at = self._store.connection_room(capacity.connections)
        slots = 0 if self.draining else capacity.slots
        self._free.count(self._sources.all(), slots, connections, self._slots.most_threads)

    def _able_to_claim(self) -> list[WorkSource]:
        sources = [each for each in self._sources.all() if each not in self._reserves]
        if self._isolated:
            sources = [each for each in sources if self._serves(each.task.name)]
        if self._slots.blocked_for:
            sources = [each for each in sources if not each.uses_loop]
        return GATE.with_room(sources, self._sources.all()) if GATE.usage else sources

    def _round(self, may_claim: bool = True) -> None:
        self._steps.is_draining = self.draining
        self._steps.send()
        self._sources.open_wanted()
        now = time.monotonic()
        finishing = [x for x in self._sources.all() if x.finished and x not in self._reserves]
        # A run's log must be complete by the time that it ends.
        if finishing or now >= self._notes.due:
            self._notes.send(self._store.note)
        for source in finishing:
            self.claims.update_circuit_breaker(source)
            self._sources.wake_followers(source)
            if source.task.is_batch and isinstance(source, RunSource):
                self._sources.offer_room(source, self._room_for_items(source.task))
            if source.claims_when_work_ends:
                source.claim_at = 0
        grants = dict.fromkeys(finishing, 0)
        due = [each for each in self._able_to_claim() if each.due_at() <= now] if may_claim else []
        if due:
            wants = (
                GATE.limit(due, self._sources.all()) if GATE.usage else [x.claimant() for x in due]
            )
            shares = self._sources.share(due, wants, self._free.slots, self._free.connections)
            grants.update((each, slots) for each, slots in zip(due, shares, strict=True) if slots)
        self.claims.record_and_claim(grants)
        # Those that were passed over go first next time. Otherwise a stream of notifications for
        # work that this worker cannot get would take its last slot in every round.
        for source in due:
            if grants.get(source):
                source.passed_over = 0
            elif self._free.slots > 0:
                source.passed_over += 1

    def _room_for_items(self, task: Task) -> int:
        if self._capacity.takes_suspects or self._slots.blocked_for:
            return 0
        free = self._free
        return min(free.slots, free.connections) if task.options.transactional else free.slots

    def _start(self, source: WorkSource, attempts: list[ClaimedAttempt]) -> None:
        if attempts:
            self._free.take(source, len(attempts))
            self._slots.start(source, attempts)
            self._deadlines.expect(attempts[0].deadline)
            if self._capacity.isolated and (now := time.monotonic()) > self._told_busy_at + 0.25:
                self._told_busy_at = now
                self._on_news()  # so that the next process starts before it is needed

    # After a broken connection, and while draining.

    def _try_to_reconnect(self, not_before: float) -> bool:
        """The last round may have committed, though its reply was lost. This undoes its claims."""
        if time.monotonic() < not_before:
            return False
        self._hand_back_unknown_claims()
        if any(source.finished for source in self._sources.all()):
            # That round may have recorded a failure of one of these, and claimed its next attempt.
            # The call above kept that claim, so record the outcomes and then hand back again.
            self._round(may_claim=False)
            self._hand_back_unknown_claims()
        self._reconnect_at = None
        for source in self._sources.all():
            source.claim_at = 0
        for source in self._sources.of_runs.values():
            source.fetch_size = 1  # the lost claim may have been too large to send
        return True

    def _hand_back_unknown_claims(self) -> None:
        """Hands back all that the database has under this worker, but that the worker lacks."""
        attempts = self._unrecorded()
        self._store.reconnect(
            [attempt.run.id for attempt in attempts if not attempt.items],
            [item.id for attempt in attempts for item in attempt.items],
        )

    def _may_own_work(self) -> bool:
        # A round whose reply was lost may have claimed work. If the worker ended without handing
        # that back, it would count as crashed.
        is_unsure = self._reconnect_at is not None
        return any(is_unsure or each.running or each.finished for each in self._sources.all())

    def _owns_unsafe_work(self) -> bool:
        return any(attempt.is_unsafe_to_redo for attempt in self._unrecorded())

    def _unrecorded(self) -> list[ClaimedAttempt]:
        return [x for source in self._sources.all() for x in (*source.running, *source.finished)]
