"""Shell jobs: each launch of a command, and how far its output has been read."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from taskcore.execution.attempt import RunFacts
from taskcore.execution.notes import Note
from taskcore.model.sentences import to_json
from taskcore.store.claims.rounds import notes_json
from taskcore.store.db.database import Database, as_json
from taskcore.store.replies import from_fields

_CONNECTIONS = 2
_TIMEOUT = 30.0
_MOST_SWEEPS = 1120


@dataclass
class Launch:
    """One launch of a command. Without a `connection`, it runs on a runner's own machine."""

    token: str
    host: str
    connection: dict[str, Any] | None
    cipher_key: str | None
    losses: int = 0
    notes: int = 0
    reading: dict[str, Any] | None = None
    result: str | None = None
    age: float = 0.0
    outcome_recorded: bool = False
    host_has_runner: bool = True


class StoredTask(NamedTuple):
    """A run's task as it is applied now, and its open job. `is_old` is as in KindContext.

    With `is_for_each`, the run is the parent of its elements. For one of those, `element` has
    its `item`, and its parent's `key` and `upstream`.
    """

    kind: str
    connection: dict[str, Any] | None
    definition: dict[str, Any]
    variables: dict[str, Any] | None
    timezone: str | None
    timeout: float | None
    on_crash: str
    log_size: int
    is_old: bool
    job: Launch | None
    is_for_each: bool = False
    element: dict[str, Any] | None = None


class Spent(NamedTuple):
    """One host's jobs whose spools are no longer needed, and whether each is to be killed."""

    connection: dict[str, Any] | None
    tokens: dict[str, bool]


class JobStore:
    """A worker's slots share this, and its few connections. Every call is safe to repeat."""

    def __init__(self, url: str, worker: int) -> None:
        self._database = Database(url, timeout=_TIMEOUT)
        self._worker = worker
        self._connection_slots = threading.Semaphore(_CONNECTIONS)
        # `upstream` holds the whole list, so reading it for each element would take quadratic time.
        self._shared_by = lru_cache(maxsize=16)(self._read_shared)

    def find(self, run: int) -> StoredTask | None:
        """None if its task is written in Python."""
        if found := self._call("select taskcore.find_job($1)", run):
            job = found["job"] and from_fields(Launch, found["job"])
            if element := found["element"]:
                element |= self._shared_by(element["parent"])
            return from_fields(StoredTask, found | {"job": job})
        return None

    def _read_shared(self, parent: int) -> dict[str, Any]:
        shared = """select json_build_object('key', key, 'upstream', upstream)
                    from taskcore.runs where id = $1"""
        return self._call(shared, parent) or {"key": None, "upstream": None}

    def keep_params(self, run: RunFacts, params: str) -> bool:
        return self._as_owner("keep_job_params", run, params)

    def open(self, run: RunFacts, job: Launch) -> bool:
        connection = job.connection and as_json(job.connection)
        return self._as_owner(
            "open_job", run, job.token, job.host, connection, job.cipher_key, job.losses
        )

    def attach(self, run: RunFacts, job: Launch) -> bool:
        return self._as_owner("attach_job", run, job.token)

    def note(
        self,
        run: RunFacts,
        job: Launch,
        reading: Mapping[str, Any],
        result: str | None,
        note: Note,
        close: bool,
    ) -> bool:
        written = job.notes, as_json(reading), result, notes_json([note]), close
        return self._as_owner("note_job", run, job.token, *written)

    def alert_outdated(self, run: RunFacts, topic: str, message: str) -> None:
        """One alert for each task and topic, however many runs find it."""
        alert = "select to_json(taskcore.record_alert('outdated', $1, $2, $3::bigint, $4::json))"
        subject = f"{run.task.name} {topic}"
        self._call(alert, subject, run.task.name, run.id, as_json(to_json(message)))

    def _as_owner(self, function: str, run: RunFacts, *rest: object) -> bool:
        """False if the run has gone to another worker."""
        params = self._worker, run.id, run.attempt, *rest
        placeholders = ", ".join(f"${index + 1}" for index in range(len(params)))
        return bool(self._call(f"select to_json(taskcore.{function}({placeholders}))", *params))

    def _call(self, sql: str, *params: object) -> Any:
        with self._connection_slots, self._database.connection() as connection:
            return connection.json_value(sql, params)


def take_spent(database: Database, host: str, queues: list[str] | None, most: int) -> list[Spent]:
    found = database.call("select taskcore.take_spent_jobs(%s, %s, %s)", [host, queues, most])
    return [from_fields(Spent, each) for each in found or ()]


def postpone(database: Database, tokens: Sequence[str]) -> None:
    """Doubles the wait with each sweep of these jobs, up to ten minutes."""
    update = """update taskcore.jobs
                set sweep_at = now() + interval '1s' * least(5 * 2 ^ least(sweeps, 10), 600)
                where token = any(%s)"""
    database.call(update, [list(tokens)])


def prune_unreachable(database: Database, tokens: Sequence[str]) -> None:
    """Deletes those of these jobs whose host has been unreachable for about a week."""
    delete = "delete from taskcore.jobs where token = any(%s) and sweeps > %s"
    database.call(delete, [list(tokens), _MOST_SWEEPS])


def prune(database: Database, tokens: Sequence[str]) -> None:
    database.call("delete from taskcore.jobs where token = any(%s)", [list(tokens)])
