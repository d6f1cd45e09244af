"""Deletes ended jobs' spools, and kills jobs that were stopped while no worker was attached."""

import threading
from contextlib import closing, suppress

import structlog

from taskcore.model.errors import TaskcoreError
from taskcore.model.kind import ConnectionFault
from taskcore.store.db.database import Database
from taskcore.store.shell import jobs
from taskcore_runner.hosts.local import local_host
from taskcore_runner.hosts.session import HostUnreachable
from taskcore_runner.kinds.shell.spool import clear, kill_after
from taskcore_runner.kinds.shell.targets import target_of

log = structlog.get_logger()
_BATCH = 1000


def sweep_jobs(database: Database, queues: list[str] | None, grace: float) -> float | None:
    with closing(local_host()) as here:
        taken = jobs.take_spent(database, here.name, queues, _BATCH)
        for spent in taken:
            if spent.connection:
                # In a thread, so that an unreachable host does not delay the others.
                sweep = (database, spent, grace)
                threading.Thread(target=_sweep_remote, args=sweep, daemon=True).start()
        for spent in taken:
            if not spent.connection:
                jobs.prune(database, clear(here, spent.tokens, kill_after(grace)))
    return 0 if sum(len(spent.tokens) for spent in taken) == _BATCH else None


def _sweep_remote(database: Database, spent: jobs.Spent, grace: float) -> None:
    host = target_of(spent.connection).host
    try:
        jobs.prune(database, clear(host, spent.tokens, kill_after(grace)))
    except TaskcoreError as error:
        log.warning("spools could not be cleared", host=host.name, error=str(error))
        with suppress(TaskcoreError):
            if isinstance(error, ConnectionFault) and not isinstance(error, HostUnreachable):
                jobs.postpone(database, list(spent.tokens))  # hosts ban logins that keep failing
            jobs.prune_unreachable(database, list(spent.tokens))
