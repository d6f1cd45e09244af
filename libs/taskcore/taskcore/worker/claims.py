"""The statements of a round: each records finished attempts and claims new ones, in one commit."""

import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from taskcore.execution.outcome import RETURNED, UNAVAILABLE
from taskcore.execution.ports import ItemRequest, RunRequest, Store
from taskcore.worker.claim_backoff import ClaimBackoff
from taskcore.worker.reserves import Reserves
from taskcore.worker.work_source import ClaimedAttempt, ItemSource, RunSource, WorkSource
from taskcore.worker.work_sources import WorkSources


class Recorded(NamedTuple):
    """What one statement recorded for a task. `seconds` is how long each run took."""

    task: str
    of_items: bool
    outcomes: Counter[str]
    seconds: list[float]


class Claims:
    """`start` is called with the attempts that were claimed.

    `recorded` and `lateness` are for the metrics. Whoever reports on the worker empties them.
    """

    def __init__(
        self,
        store: Store,
        sources: WorkSources,
        backoff: ClaimBackoff,
        reserves: Reserves,
        start: Callable[[WorkSource, list[ClaimedAttempt]], None],
    ) -> None:
        self.recorded: deque[Recorded] = deque()
        self.lateness: deque[Sequence[float]] = deque()
        self._store = store
        self._sources = sources
        self._backoff = backoff
        self._reserves = reserves
        self._start = start

    def update_circuit_breaker(self, source: WorkSource) -> None:
        """Opens it if a handler raised Unavailable. Closes it if the probe had another outcome."""
        probe, task = source.probe, source.task.name
        if refusal := next((each for each in source.outcomes() if each.kind == UNAVAILABLE), None):
            self._store.set_circuit_breaker(task, refusal.wait, refusal.error)
        elif probe is None or probe not in source.finished:
            return
        elif probe.committed or any(each.kind != RETURNED for each in probe.outcomes):
            self._store.set_circuit_breaker(task, None, None)
        source.probe, source.claim_at = None, 0

    def record_and_claim(self, grants: Mapping[WorkSource, int]) -> None:
        """`grants` says how many slots each source may fill. With 0 it only records.

        The runs of all tasks share one statement, and each batch has its own.
        """
        runs: dict[RunSource, int] = {}
        statements: list[tuple[int, Callable[[], None]]] = []
        growth_of_runs = 0
        for source, slots in grants.items():
            growth = slots - len(source.finished)
            if isinstance(source, ItemSource):
                statements.append((growth, partial(self._item_round, source, slots)))
            elif isinstance(source, RunSource):
                runs[source] = slots
                growth_of_runs += growth
        if runs:
            statements.append((growth_of_runs, partial(self._run_round, runs)))
        # A statement that frees slots goes before one that fills them, so that an outcome is
        # durable before its slot is used again.
        for _, send in sorted(statements, key=itemgetter(0)):
            send()

    def _run_round(self, grants: Mapping[RunSource, int]) -> None:
        # Sorted by task, so that all workers lock the rows of limits in the same order.
        claiming = sorted((each for each in grants if grants[each]), key=lambda x: x.task.name)
        requests = [
            RunRequest(
                x.task.name, self._reserves.runs_to_claim(x, grants[x]), x.cursor, x.parameters
            )
            for x in claiming
        ]
        outcomes = [outcome for source in grants for outcome in source.outcomes()]
        replies = self._store.run_round(outcomes, requests)
        for source, request, reply in zip(claiming, requests, replies, strict=True):
            self._reserves.start(source, source.admit(request.slots, reply), grants[source])
            if reply.lateness:
                self.lateness.append(reply.lateness)
        if requests:
            self._backoff.record_claim(won=any(reply.claimed for reply in replies))
        for source in grants:
            self._clear_finished(source, of_items=False)
            self._sources.close_if_done(source)
        self._sources.join_loaded()

    def _item_round(self, source: ItemSource, slots: int) -> None:
        request = ItemRequest(source.run.id, len(source.running), slots, source.per_slot)
        reply = self._store.item_round(source.outcomes(), request)
        self._start(source, source.admit(request.per_slot, reply))
        source.measure_pace()
        self._clear_finished(source, of_items=True)
        if not slots and not reply.spent:
            # It only recorded, so the reply gives no wait. Claim as soon as a slot is free.
            source.claim_at = 0
        if reply.spent and not source.running:
            self._store.conclude_batch(source.run.id)
        if reply.spent or not self._sources.serves(source.task.name):
            self._sources.close_if_done(source)

    def _clear_finished(self, source: WorkSource, of_items: bool) -> None:
        if finished := source.finished:
            kinds = [x.kind for each in finished for x in (*each.outcomes, *each.committed)]
            now = time.monotonic()
            seconds = [] if of_items else [now - each.claimed_at for each in finished]
            self.recorded.append(Recorded(source.task.name, of_items, Counter(kinds), seconds))
            source.finished = []
