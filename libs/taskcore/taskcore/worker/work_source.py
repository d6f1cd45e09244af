"""A work source is something that a worker claims from: one task's runs, or one batch's items."""

import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from taskcore.execution.attempt import Attempt, RunFacts
from taskcore.execution.calls import call_items, call_run
from taskcore.execution.loading import load
from taskcore.execution.notes import Notes
from taskcore.execution.outcome import FAILED, LOADED, NO_RETRY, UNFIT, Outcome
from taskcore.execution.ports import (
    ClaimedItem,
    ClaimedRun,
    ItemReply,
    Parameters,
    RunReply,
    Store,
)
from taskcore.execution.transactional import transact
from taskcore.model.errors import InvalidInput
from taskcore.model.item import Item
from taskcore.model.task import Task
from taskcore.worker.pace import STALLED_SECONDS, Pace
from taskcore.worker.sharing import Claimant

# About how much of runs' parameters one claim may bring, going by the claim before.
_CLAIM_CHARACTERS = 16_000_000
# How long the next batch of a task waits for the last one to be loaded, and then to get a slot.
_OPENING_SECONDS = 0.03


class ClaimedAttempt(Attempt):
    """An attempt that a worker has claimed, with what the round loop tracks about it.

    `outcomes` are still to be recorded. `committed` are those that a transactional handler has
    already recorded in its own transaction.
    """

    __slots__ = ("began_at", "claim", "claimed_at", "committed", "outcomes", "source", "thread")

    source: "WorkSource"
    began_at: float  # 0 until it has a thread or a turn on the event loop
    thread: int | None
    claim: ClaimedRun
    claimed_at: float
    outcomes: list[Outcome]
    committed: Sequence[Outcome]

    @property
    def is_unsafe_to_redo(self) -> bool:
        is_load = self.run.task.is_batch and not self.items
        return self.run.task.options.on_crash == "fail" and not is_load


class WorkSource:
    """Its attempts are in `running` once claimed, and then in `finished` until recorded."""

    def __init__(self, task: Task, store: Store) -> None:
        self.task = task
        self.store = store
        self.running: set[ClaimedAttempt] = set()
        self.finished: list[ClaimedAttempt] = []
        self.probe: ClaimedAttempt | None = None  # the attempt that tests an open circuit breaker
        self.claim_at = 0.0  # when to claim next; infinite means after a notification
        self.served_at = 0.0  # when a claim last got work
        self.passed_over = 0  # rounds in which it got no slot, although one then stayed free
        self.claims_when_work_ends = False
        # The most slots that the next claim may fill. It starts small and grows while claims are
        # filled, so that a few runs spread over all the workers.
        self.fetch_size = 1
        self.needs_connection = task.options.transactional
        self.on_loop = task.is_async  # its attempts need no thread
        # A plain decorator on an `async def` runs on a thread, which then waits for the event loop.
        self.uses_loop = task.is_async or task.wraps_async
        self.has_handler = True  # false for a kind, such as shell
        self.time_limit = task.options.timeout
        self.quick_streak = 0  # how many of its attempts in a row were quick; see threads.py

    def perform(self, attempt: ClaimedAttempt) -> Awaitable[list[Outcome]]:
        raise NotImplementedError

    def due_at(self) -> float:
        """When it claims next: at `claim_at`, or later if more work now would only slow it down."""
        return self.claim_at

    def claimant(self) -> Claimant:
        priority, in_use = self.task.options.priority, len(self.running)
        served_at = -self.passed_over or self.served_at
        return Claimant(priority, in_use, served_at, self.fetch_size, self.needs_connection)

    def finish(self, attempt: ClaimedAttempt) -> None:
        self.running.remove(attempt)
        self.finished.append(attempt)

    def outcomes(self) -> list[Outcome]:
        outcomes = [each for attempt in self.finished for each in attempt.outcomes]
        if not (retry_on := self.task.options.retry_on):
            return outcomes
        return [
            each._replace(result=NO_RETRY)
            if each.kind == FAILED and not each.is_retried_on(retry_on)
            else each
            for each in outcomes
        ]

    def _admit(
        self, attempts: list[ClaimedAttempt], reply: RunReply | ItemReply
    ) -> list[ClaimedAttempt]:
        now = time.monotonic()
        deadline = now + (self.time_limit or math.inf)
        for attempt in attempts:
            attempt.source, attempt.deadline, attempt.committed = self, deadline, ()
            attempt.began_at, attempt.thread = 0.0, None
        self.running.update(attempts)
        self.claim_at = math.inf if reply.wait is None else now + reply.wait
        if attempts:
            self.served_at = now
            if reply.probe:
                self.probe = attempts[0]
        return attempts

    async def _transact(self, attempt: ClaimedAttempt) -> tuple[list[Outcome], bool]:
        transaction = self.store.transaction(self.task.is_async, attempt.run.id)
        done = await transact(attempt, transaction)
        attempt.committed = done.committed
        return done.unrecorded, done.deadlocked


class RunSource(WorkSource):
    """The runs of one task. For a batch task, a run's attempt only loads and opens its ledger."""

    call: Callable[[ClaimedAttempt], Awaitable[list[Outcome]]] = staticmethod(call_run)

    def __init__(
        self, task: Task, store: Store, parameters: Parameters, on_note: Callable[[Notes], None]
    ) -> None:
        super().__init__(task, store)
        self.parameters = parameters
        self.cursor: Mapping[str, Any] | None = None
        self.per_slot = 1  # how many runs to claim for each slot; see reserves.py
        self.newest_batch: ItemSource | None = None  # the last that this worker has joined
        self._on_note = on_note
        if task.is_batch:
            self.needs_connection = task.loader is not None
            self.on_loop = self.uses_loop = False

    def due_at(self) -> float:
        """A worker opens batches one at a time, unless that takes long.

        Small ones then end before more compete with them for the task's concurrency. Each batch
        that has to wait for slots costs every worker many rounds.
        """
        if not self.task.is_batch:
            return self.claim_at
        due_at, newest = self.claim_at, self.newest_batch
        if self.running:
            due_at = max(due_at, self.served_at + _OPENING_SECONDS)
        if newest and not newest.served_at and newest.claim_at != math.inf:
            due_at = max(due_at, newest.joined_at + _OPENING_SECONDS)
        return due_at

    def admit(self, requested: int, reply: RunReply) -> list[ClaimedAttempt]:
        attempts, now = [], time.monotonic()
        for claim in reply.claimed:
            attempt = ClaimedAttempt(RunFacts(self.task, *claim[:5], self._on_note))
            attempt.claim, attempt.claimed_at = claim, now
            if claim[8]:
                attempt.run.metadata = claim[8]
            attempts.append(attempt)
        self.cursor, self.claims_when_work_ends = reply.cursor, reply.limited
        if not self.task.is_batch:  # see `due_at`
            self.fetch_size = (
                max(self.fetch_size, 4 * requested)
                if len(attempts) == requested
                else 1 + 2 * len(attempts)
            )
        if characters := sum([len(claim[5]) for claim in reply.claimed]):
            light = 1 + _CLAIM_CHARACTERS * len(attempts) // characters
            self.fetch_size = min(self.fetch_size, light)
        return self._admit(attempts, reply)

    async def perform(self, attempt: ClaimedAttempt) -> list[Outcome]:
        run, options = attempt.run, self.task.options
        params, ledger, upstream = attempt.claim[5:8]
        run.upstream = upstream or run.upstream
        try:
            run.params = self.parameters.read(params)
        except InvalidInput as error:
            return [Outcome(run.id, run.attempt, UNFIT, self.parameters.signature, error.sentence)]
        if not self.task.is_batch:
            if not options.transactional:
                return await self.call(attempt)
            unrecorded, _ = await self._transact(attempt)
            return unrecorded
        if ledger is not None:
            return [Outcome(run.id, run.attempt, LOADED, str(ledger))]
        return load(attempt, lambda entries: self.store.load(entries, options.duplicates))


class ItemSource(WorkSource):
    """The items of one open batch. Each slot gets `per_slot` of them."""

    def __init__(self, run: RunFacts, token: str, store: Store, most_per_slot: int) -> None:
        super().__init__(run.task, store)
        self.run = run
        self.joined_at = time.monotonic()
        self.claims_when_work_ends = True
        self.fetch_size = run.task.options.concurrency or 1
        self.time_limit = run.task.options.item_timeout
        self._slowest = 0.0
        self._token = token
        self._pace = Pace(most_per_slot)

    @property
    def per_slot(self) -> int:
        return self.task.options.chunk or self._pace.per_slot

    def due_at(self) -> float:
        is_full = self._pace.has_one_slot and self.running
        return max(self.claim_at, self.served_at + STALLED_SECONDS) if is_full else self.claim_at

    def claimant(self) -> Claimant:
        if self._pace.has_one_slot and self.running:  # it is due, so that slot has stalled
            self._pace.use_every_slot()
        claimant = super().claimant()
        return claimant._replace(most=1) if self._pace.has_one_slot else claimant

    def admit(self, per_slot: int, reply: ItemReply) -> list[ClaimedAttempt]:
        self.run.attempt = reply.attempt
        items = self._items(reply.claimed)
        if reply.resends:
            # A service that has seen the earlier idempotency key would not send again.
            for item in items:
                if count := reply.resends.get(str(item.id)):
                    item.ledger_token += f"-r{count}"
        attempts = [
            ClaimedAttempt(self.run, items[at : at + per_slot])
            for at in range(0, len(items), per_slot)
        ]
        return self._admit(attempts, reply)

    def measure_pace(self) -> None:
        """Call it while `finished` holds the attempts that have just ended."""
        began = [
            attempt.began_at
            for attempt in self.finished
            if attempt.began_at and attempt.halt is None
        ]
        if began:
            self._slowest = max(self._slowest, time.monotonic() - min(began))

    def hung_after(self, grace: float) -> float:
        """The seconds after which an item is taken to hang, and not only to be slow."""
        return max(grace, 2 * self._slowest)

    def _items(self, claims: Sequence[ClaimedItem]) -> list[Item]:
        items, token, new = [], self._token, object.__new__
        for claim in claims:
            # Skips the checks of `Item`, which the values passed when they were loaded.
            item = new(Item)
            item.id, item.attempt, item.key, item.data, item.weight = claim
            item.ledger_token, item.failure, item.line = token, None, None
            items.append(item)
        return items

    def perform(self, attempt: ClaimedAttempt) -> Awaitable[list[Outcome]]:
        if self.needs_connection:
            return self._transact_items(attempt)
        return call_items(attempt, attempt.items)

    async def _transact_items(self, attempt: ClaimedAttempt) -> list[Outcome]:
        pace, cpu_before, slots = self._pace, time.thread_time(), len(self.running)
        unrecorded, deadlocked = await self._transact(attempt)
        if deadlocked:
            pace.stop_sharing()
        if self.task.options.chunk is None:
            done, seconds = len(attempt.committed), time.monotonic() - attempt.began_at + 1e-6
            pace.fit(attempt.items, done, seconds)
            if not self.uses_loop:
                pace.weigh(done, seconds, time.thread_time() - cpu_before, slots)
        return unrecorded
