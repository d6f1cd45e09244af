"""Keeps a runner's worker processes going, and gives back the work of those that end."""

import math
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import structlog

from taskcore import settings
from taskcore.definitions.kinds import installed
from taskcore.definitions.snapshots import Snapshot
from taskcore.execution import stalls
from taskcore.model.errors import InvalidInput, TaskcoreError
from taskcore.model.sentences import sentence
from taskcore.service.duty import Duty
from taskcore.store.db.database import Database
from taskcore.store.notifications.payloads import is_halt, read_work
from taskcore.store.runners import runners
from taskcore.worker.deadlines import HARD_GRACE
from taskcore.worker.reserves import MOST_RUNS_PER_SLOT
from taskcore.worker.rounds import Capacity
from taskcore_runner import metrics
from taskcore_runner.drain import Drain
from taskcore_runner.hosts.local import local_host
from taskcore_runner.kinds.connection_tests import start_connection_tests
from taskcore_runner.kinds.shell.sweep import sweep_jobs
from taskcore_runner.lease import Lease
from taskcore_runner.options import RunnerOptions
from taskcore_runner.pools import extra_pools, role_for
from taskcore_runner.process import Role, WorkerProcess
from taskcore_runner.reloads import Reloads
from taskcore_runner.replacing import WORKER_MEMORY, Replacements

log = structlog.get_logger()
_LONGEST_SILENCE = 10.0
_RESPAWN_SECONDS = 1.0
# How long a stopping runner tries to hand work back. After that, a master does it when the lease
# runs out.
_HAND_BACK_SECONDS = 5.0
# A runner that has had no worker for this long, although the database answers, reports that it
# needs a restart.
_LONGEST_WITHOUT_WORKER = 300.0

# Why a worker was killed. Each completes a reason such as "The outcome is unknown: ...".
_RUNNER_STOPPED = sentence("runner_stopped", "its runner was stopped.")
_RUNNER_GIVEN_UP = sentence("runner_given_up", "its runner was given up.")
_DRAIN_OVER = sentence("runner_drain_over", "its runner was stopped before it had ended.")
_WORKER_HUNG = sentence("worker_hung", "its worker process had hung, and was killed.")

_IMPORT_ENDS_WORKER = sentence(
    "stall_import_ends_process",
    "A worker process cannot start: it ends as it imports the sources. The log says why.",
)
_WORKER_SILENT = sentence(
    "stall_silent_worker",
    "A worker process does not answer. A handler may hold the interpreter's lock: "
    "give its task a timeout.",
)


class Supervisor:
    """`run` owns the list of workers. Other threads only read it, and pass notifications on."""

    def __init__(self, url: str, options: RunnerOptions, lease_seconds: float) -> None:
        self._url = url
        self._options = options
        self._django_connections = settings.django_connections()
        self._database = Database(url, timeout=1800)
        self._wake_ups: SimpleQueue[None] = SimpleQueue()
        host = local_host()
        self._quick_database = Database(url, timeout=5)
        self._sweep_jobs = partial(sweep_jobs, self._quick_database, options.queues, options.grace)
        self.spools = Duty("spools", self._sweep_jobs, sweep=600, limit=30 + options.grace)
        self._lease = Lease(url, options, lease_seconds, host.name, self._on_heartbeat, self._wake)
        self.heartbeat = Duty("heartbeat", self._lease.renew, sweep=min(1, lease_seconds / 4))
        self._connection_tests = Duty("connection_tests", self._start_connection_tests, sweep=600)
        self._identity: int | None = None
        self._workers: list[WorkerProcess] = []
        self._tasks: dict[str, str] | None = None
        self._pools = extra_pools(options.slots, options.isolated_processes)
        self._replacements = Replacements(options.processes, options.max_memory)
        self._reloads = Reloads(options.snapshot, partial(self._start_worker, Role.SHARED))
        self._declared_isolated: frozenset[str] = frozenset()
        self._isolated: frozenset[str] = frozenset()  # the tasks that have hung
        self._isolating = threading.Lock()
        self._spawn_at = 0.0
        self._drain = Drain(options.drain)
        self._drained_as: int | None = None
        self._workerless_since = math.inf
        metrics.SLOTS.set_function(lambda: options.slots * len(self._serving()))
        metrics.SLOTS_BUSY.set_function(lambda: sum(each.busy for each in self._workers))
        metrics.WORKERS.set_function(lambda: len(self._serving()))
        WORKER_MEMORY.set_function(
            lambda: max((each.memory() for each in self._workers), default=0)
        )

    @property
    def fault(self) -> str | None:
        if self._drain.has_begun:
            return "draining"
        ready = len(self._serving())
        return None if ready >= self._options.processes else f"{ready} are ready"

    @property
    def is_stuck(self) -> bool:
        seconds = time.monotonic() - self._workerless_since
        return seconds > _LONGEST_WITHOUT_WORKER and not self.heartbeat.fault

    def drain(self) -> None:
        """The first call lets work finish. A second one ends it now."""
        self._drain.begin()
        self._wake()

    def on_notification(self, message: dict[str, Any]) -> None:
        if is_halt(message):
            # Any role can send a halt notification. So it only wakes the heartbeat, which reads the
            # real halts from the database.
            self.heartbeat.wake()
        elif notifications := list(filter(None, map(read_work, message.get("work", ())))):
            apart = self._isolated | self._declared_isolated
            of_isolated = [each for each in notifications if each.task in apart]
            for worker in self._workers:
                if its_own := of_isolated if worker.role is Role.ISOLATED else notifications:
                    worker.send({"notifications": its_own})

    def run(self) -> None:
        try:
            while not self._drain.has_begun:
                self._take_step(self._maintain)
            self._reloads.cancel()
            self._drain_workers()
        finally:
            for worker in self._workers:
                worker.kill("drained", _RUNNER_STOPPED)
        self.heartbeat.stop()
        self.spools.stop()
        self._connection_tests.stop()
        with suppress(TaskcoreError):
            self._lease.release()
            self._sweep_jobs()

    def _start_connection_tests(self) -> None:
        if runner := self._lease.id:
            start_connection_tests(self._quick_database, runner)

    def _wake(self) -> None:
        self._wake_ups.put(None)

    def _serving(self) -> list[WorkerProcess]:
        return [w for w in self._workers if w.id and w.role is Role.SHARED and w.is_active]

    def _take_step(self, step: Callable[[], None]) -> None:
        # The heartbeat reports a database that is away. This only has to try again.
        step_failed = False
        try:
            step()
            self._release_gone()
        except InvalidInput:
            raise
        except TaskcoreError:
            step_failed = True
        if self._workers or not self._drain.has_begun:
            pause = min(1.0, max(0.05, self._drain.seconds_left(is_safe=False)))
            with suppress(Empty):
                self._wake_ups.get(timeout=0.5 if step_failed else pause)

    def _maintain(self) -> None:
        if self._identity != self._lease.id:
            self._identity = self._lease.id
            for worker in self._workers:
                if worker.id is not None:
                    worker.kill("lost", _RUNNER_GIVEN_UP)
        if self._tasks is None:
            self._learn_tasks()
        else:
            self._reload()
        self._isolate(task for worker in self._workers for task in worker.hung_tasks)
        self._replacements.check(self._workers)
        self._spawn()
        for worker in self._workers:
            if worker.tasks is not None and worker.id is None and not worker.ending:
                self._register(worker)

    def _isolate(self, hung: Iterable[str]) -> None:
        with self._isolating:
            new = set(hung) - self._isolated - self._declared_isolated
            self._isolated |= new
        for task in new:
            log.warning("this task has hung, so each call now gets a process of its own", task=task)
        if new:
            for worker in self._workers:
                worker.send({"isolated": sorted(self._isolated)})
            self.heartbeat.wake()

    def _reload(self) -> None:
        if fresh := self._reloads.started_worker():
            for worker in self._workers:
                worker.drain()
            self._use_code_of(fresh)
            self._workers = [*self._workers, fresh]
            log.info("reloaded: new work runs on the edited code")

    def _use_code_of(self, worker: WorkerProcess) -> None:
        assert worker.tasks is not None
        self._tasks, self._lease.parameters = worker.tasks, worker.parameters
        queues = self._options.queues
        others = {name for name, queue in worker.tasks.items() if queues and queue not in queues}
        self._pools[Role.ISOLATED].own_tasks = frozenset(worker.isolated_tasks) - others
        self._declared_isolated = frozenset(worker.isolated_tasks)
        if others:
            message = "these tasks are on queues that this runner does not serve"
            log.info(message, tasks=sorted(others))

    def _drain_workers(self) -> None:
        drain = self._drain
        log.info("draining", seconds=drain.safe_seconds, if_unsafe_to_redo=drain.unsafe_seconds)
        self.heartbeat.wake()
        while any(worker.ending is None for worker in self._workers):
            self._take_step(self._wind_down)
        gives_up_at = time.monotonic() + _HAND_BACK_SECONDS
        while self._workers and time.monotonic() < gives_up_at:
            self._take_step(self._wind_down)

    def _wind_down(self) -> None:
        for worker in self._workers:
            if self._drain.seconds_left(worker.is_safe_to_end) <= 0:
                worker.kill("drained", _DRAIN_OVER)
            elif not worker.draining:
                worker.drain()
            else:
                # Each heartbeat requests a report too, but there are none while the database cannot
                # be reached.
                worker.send({"report": True})

    def _learn_tasks(self) -> None:
        for worker in self._workers:
            if worker.gone and worker.tasks is None:
                raise InvalidInput(worker.invalid or "Importing the sources ended the process.")
            if worker.tasks is not None and self._tasks is None:
                self._replacements.refuse_too_low_a_limit(worker)
                self._use_code_of(worker)
                self.heartbeat.start()
                self.spools.start()
                self._connection_tests.start()
                for kind, error in installed().broken.items():
                    log.warning("this kind cannot be loaded", kind=kind, error=error)

    def _start_worker(self, role: Role, snapshot: Snapshot | None) -> WorkerProcess:
        return WorkerProcess(self._options.sources, role, self._wake, snapshot)

    def _spawn(self) -> None:
        if time.monotonic() < self._spawn_at:
            return
        workers = self._workers
        wanted = [Role.SHARED] * self._replacements.shared_wanted(workers)
        for pool in self._pools.values():
            wanted += [pool.role] * pool.resize(workers)
        try:
            for role in wanted:
                worker = self._start_worker(role, self._reloads.current)
                self._workers = [*self._workers, worker]
        except (OSError, RuntimeError) as error:
            detail = sentence(
                "stall_process_refused",
                "A worker process cannot start: {cause}. Raise the runner's limits on memory and "
                "processes.",
                cause=error,
            )
            self._could_not_start(detail)

    def _could_not_start(self, detail: str) -> None:
        stalls.seen("no_process", None, detail)
        self._spawn_at = time.monotonic() + _RESPAWN_SECONDS

    def _register(self, worker: WorkerProcess) -> None:
        if self._identity is None:
            return
        options, role = self._options, worker.role
        suspects = role in (Role.REDO, Role.LAST_TRY)
        slots = options.slots if role is Role.SHARED else 1
        isolated, last_try = role is Role.ISOLATED, role is Role.LAST_TRY
        per_slot = MOST_RUNS_PER_SLOT if options.reserves and role is Role.SHARED else 1
        capacity = Capacity(slots, options.connections, options.grace, suspects, isolated, per_slot)
        worker.id = runners.register_worker(
            self._database, self._identity, worker.pid, suspects, last_try, isolated
        )
        worker.send(
            {
                "worker": worker.id,
                "url": self._url,
                "queues": options.queues,
                "capacity": asdict(capacity),
                "ephemeral": options.ephemeral,
                "processes": options.processes,
                "django_connections": self._django_connections,
                "has_one_slot": isolated or last_try,
                "isolated": sorted(self._isolated),
            }
        )
        self.heartbeat.wake()

    def _release_gone(self) -> None:
        for worker in [each for each in self._workers if each.gone]:
            if self._tasks is None and not self._drain.has_begun:
                return
            assert worker.ending is not None
            outcome, cause = worker.ending
            self._isolate(worker.hung_tasks)
            self._replacements.note_memory_error(worker)
            if worker.id is not None:
                runners.release_worker(self._database, worker.id, outcome, cause)
            if outcome == "crashed" and not (worker.draining and worker.exit_code == 0):
                log.warning("a worker ended", pid=worker.pid, cause=worker.invalid or cause)
                metrics.WORKER_CRASHES.inc()
                if worker.id is None:
                    self._could_not_start(_IMPORT_ENDS_WORKER)
            self._workers = [each for each in self._workers if each is not worker]
            self.heartbeat.wake()
            self._wake()

    def _on_heartbeat(self, reply: dict[str, Any]) -> None:
        has_worker = any(worker.id and not worker.gone for worker in self._workers)
        self._workerless_since = (
            math.inf if has_worker else min(self._workerless_since, reply["at"])
        )
        if reply["spent_jobs"]:
            self.spools.wake()
        if reply["tests"]:
            self._connection_tests.wake()
        work = [x for x in reply["work"] if x["installed"] or x["task"] in (self._tasks or ())]
        apart = self._isolated | self._declared_isolated
        for role, pool in self._pools.items():
            pool.waiting = [each for each in work if role_for(each, apart) is role]
            if pool.waiting:
                self._wake()
        shared = [each for each in work if role_for(each, apart) is Role.SHARED]
        to_all = {
            "halts": reply["halts"],
            "resumed": [(each["run"], reply["at"] - each["ago"]) for each in reply["resumed"]],
            "backoff": (reply["workers"], reply["alike"]),
            "isolated": sorted(self._isolated),
        }
        for worker in self._workers:
            self._watch_silence(worker, reply["overdue"])
            its_pool = self._pools.get(worker.role)
            mine = its_pool.work_for(worker, self._workers) if its_pool else shared
            told = [(each["task"], each["batch"], reply["at"] + each["wait"]) for each in mine]
            its_own: dict[str, Any] = {"work": told, "slots": its_pool and its_pool.slots}
            if worker.role is Role.ISOLATED:
                # These race only with each other. They may be too many to LISTEN, so none does.
                rivals = sum(w.role is Role.ISOLATED and not w.busy for w in self._workers)
                its_own["backoff"] = sys.maxsize, max(rivals, 1)
            worker.request_report(to_all | its_own)
        if self._drain.has_begun and (runner := self._lease.id) not in (None, self._drained_as):
            runners.note_draining(self._quick_database, runner)
            self._drained_as = runner

    def _watch_silence(self, worker: WorkerProcess, overdue: list[dict[str, Any]]) -> None:
        """Kills a worker that has overdue work and does not answer.

        A handler that holds the interpreter's lock keeps the worker from enforcing its timeout.
        """
        grace = min(self._options.grace, HARD_GRACE if worker.role is Role.ISOLATED else math.inf)
        late = [each for each in overdue if each["worker"] == worker.id and each["seconds"] > grace]
        if late and worker.silent_for > grace + 2:
            self._isolate(each["task"] for each in late if each["task"])
            worker.kill("crashed", _WORKER_HUNG)
        elif worker.id and worker.silent_for > _LONGEST_SILENCE:
            stalls.seen("silent_worker", None, _WORKER_SILENT)
