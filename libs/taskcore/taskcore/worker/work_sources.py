"""All of a worker's work sources. One is opened when its work appears, and closed when done."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence

from taskcore.execution import stalls
from taskcore.execution.attempt import RunFacts
from taskcore.execution.notes import Notes
from taskcore.execution.outcome import LOADED
from taskcore.execution.ports import Parameters, Store, WorkNotice
from taskcore.model.errors import InvalidInput
from taskcore.model.sentences import sentence
from taskcore.model.task import Task
from taskcore.worker.followers import followers_by_task
from taskcore.worker.sharing import Claimant, share, share_in_groups
from taskcore.worker.work_source import ClaimedAttempt, ItemSource, RunSource, WorkSource

log = logging.getLogger(__name__)
_MOST_REMEMBERED = 10_000
# Makes the work source of a task that is not written in Python, from its name and priority.
OpenKindSource = Callable[[str, int, Store, Callable[[Notes], None]], RunSource]


class WorkSources:
    def __init__(
        self,
        tasks: Mapping[str, tuple[Task, Parameters]],
        store: Store,
        on_note: Callable[[Notes], None],
        open_kind_source: OpenKindSource,
        most_per_slot: int,
        serves: Callable[[str], bool],
    ) -> None:
        self.of_runs: dict[str, RunSource] = {}
        self.of_batches: dict[int, ItemSource] = {}
        self._tasks = tasks
        self._followers = followers_by_task([task for task, _ in tasks.values()])
        self._store = store
        self._on_note = on_note
        self._open_kind_source = open_kind_source
        self._most_per_slot = most_per_slot
        self.serves = serves
        self._to_look_up: set[str] = set()
        self._to_join: dict[int, str] = {}
        self._loaded: list[tuple[str, int, float]] = []
        self._unfit: set[int] = set()
        self._last_notified: dict[str, tuple[int | None, str | None]] = {}

    def all(self) -> list[WorkSource]:
        return [*self.of_runs.values(), *self.of_batches.values()]

    def running(self) -> Iterator[ClaimedAttempt]:
        return (attempt for source in self.all() for attempt in source.running)

    def share(
        self, due: Sequence[WorkSource], wants: Sequence[Claimant], slots: int, connections: int
    ) -> list[int]:
        """How many slots each source gets. A tenant's batches of one task count as one source."""
        batches = self.of_batches.values()
        with_tenants = len(due) > 1 and {x.task.name for x in batches if x.run.tenant is not None}
        if not with_tenants:
            return share(wants, slots, connections)

        def group(source: WorkSource) -> Hashable:
            if isinstance(source, ItemSource) and source.task.name in with_tenants:
                return source.task.name, source.run.tenant
            return source

        in_use: Counter[Hashable] = Counter()
        for source in self.all():
            in_use[group(source)] += len(source.running)
        return share_in_groups(wants, list(map(group, due)), in_use, slots, connections)

    def notify(self, notifications: Iterable[WorkNotice], runs_at: float) -> None:
        """Makes the sources claim: those of runs at the time `runs_at`, and batches at once.

        A notification may come twice, from PostgreSQL and from the broker. The second copy is
        dropped.
        """
        for name, batch, commit in notifications:
            if commit is None or self._last_notified.get(name) != (batch, commit):
                if len(self._last_notified) == _MOST_REMEMBERED:
                    self._last_notified.clear()
                self._last_notified[name] = batch, commit
                self._wake(name, batch, runs_at if batch is None else 0)

    def wake(self, work: Iterable[tuple[str, int | None, float]]) -> None:
        for each in work:
            self._wake(*each)

    def wake_followers(self, source: WorkSource) -> None:
        """Lets the round that records the source's endings claim the runs that they release."""
        for name in self._followers.get(source.task.name, ()):
            self._wake(name, None, 0)

    def offer_room(self, source: WorkSource, room: int) -> None:
        """Has this worker join the batches that the source has loaded, without a notification.

        It tells the database that it has `room` for that many items. See open_batch.sql.
        """
        if room <= 0 or not self.serves(source.task.name):
            return
        for attempt in source.finished:
            if (outcome := attempt.outcomes[0]).kind == LOADED:
                ledger = str(outcome.result).split()[0]  # it may have been offered before
                attempt.outcomes = [outcome._replace(result=f"{ledger} {room}")]
                self._loaded.append((source.task.name, attempt.run.id, 0.0))

    def join_loaded(self) -> None:
        """Call it once the loads are recorded."""
        if self._loaded:
            self.wake(self._loaded)
            self._loaded.clear()
            self.open_wanted()

    def _wake(self, name: str, batch: int | None, at: float) -> None:
        if not self.serves(name):
            return
        source = self.of_runs.get(name) if batch is None else self.of_batches.get(batch)
        if source is not None:
            source.claim_at = min(source.claim_at, at)
        elif name not in self._tasks:
            if batch is None:
                self._to_look_up.add(name)
        elif batch is None:
            task, parameters = self._tasks[name]
            source = self.of_runs[name] = RunSource(task, self._store, parameters, self._on_note)
            source.claim_at = at
        else:
            self._to_join[batch] = name

    def open_wanted(self) -> None:
        """Opens the sources that need a query first: those of kinds, and those of batches."""
        if self._to_look_up:
            for name, priority in self._store.kind_tasks(list(self._to_look_up)).items():
                self.of_runs[name] = self._open_kind_source(
                    name, priority, self._store, self._on_note
                )
                self.of_runs[name].has_handler = False
            self._to_look_up.clear()
        for run, name in list(self._to_join.items()):
            self._join(run, *self._tasks[name])
            del self._to_join[run]

    def close_unserved(self) -> None:
        for source in self.all():
            if not (source.finished or self.serves(source.task.name)):
                self.close_if_done(source)

    def close_if_done(self, source: WorkSource) -> None:
        if not source.running and (
            source.claim_at == math.inf or not self.serves(source.task.name)
        ):
            if isinstance(source, ItemSource):
                del self.of_batches[source.run.id]
            else:
                del self.of_runs[source.task.name]

    def _join(self, run_id: int, task: Task, parameters: Parameters) -> None:
        if not (found := task.is_batch and self._store.join_batch(run_id, task.name)):
            return
        claim, token = found
        run = RunFacts(task, *claim[:5], self._on_note)
        run.upstream, run.metadata = claim[7] or run.upstream, claim[8] or run.metadata
        try:
            run.params = parameters.read(claim[5])
        except InvalidInput as error:
            # A runner with other code has opened this batch, and may still be working on it.
            if run_id not in self._unfit:
                log.warning("this code cannot work on run %s: %s", run_id, error)
            self._unfit.add(run_id)
            detail = sentence(
                "stall_unfit_batch",
                "A runner's code for {task} refuses the parameters of a running batch. Start a "
                "runner with the older code.",
                task=task.name,
            )
            # Each heartbeat lists the batch again while it runs, which keeps the stall alive.
            stalls.seen("unfit_batch", task.name, detail)
        else:
            self.of_batches[run_id] = ItemSource(run, token, self._store, self._most_per_slot)
            if runs := self.of_runs.get(task.name):
                runs.newest_batch = self.of_batches[run_id]
