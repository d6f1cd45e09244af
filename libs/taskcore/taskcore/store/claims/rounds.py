"""The database calls of a worker's round loop. This implements `execution.ports.Store`."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from taskcore.execution.notes import Note
from taskcore.execution.outcome import SUCCEEDED, Outcome
from taskcore.execution.ports import (
    ClaimedRun,
    Disconnected,
    GivenUp,
    ItemReply,
    ItemRequest,
    RunReply,
    RunRequest,
    StepCall,
    Transaction,
    WorkNotice,
)
from taskcore.model.entries import Entry
from taskcore.model.errors import ServerUnavailable, TaskcoreError
from taskcore.model.sentences import sentence, to_json
from taskcore.settings import DATABASE_URL
from taskcore.store.batches import ledgers
from taskcore.store.claims.child_store import WorkerChildStore
from taskcore.store.claims.outcomes import GIVEN_UP, in_parts, outcome_arguments
from taskcore.store.claims.slot_connections import SlotConnections
from taskcore.store.claims.transactions import WorkerTransaction
from taskcore.store.db.causes import explanation
from taskcore.store.db.database import Connection, as_json, connect
from taskcore.store.notifications.payloads import CHANNEL, read_payload, work_notification
from taskcore.store.replies import rows_of

log = logging.getLogger(__name__)
_TIMEOUT = 30.0
# Closing a batch, or finding a worker's items in it, reads the whole ledger.
_LEDGER_TIMEOUT = 1800.0
# In the order of `ClaimedRun` and `ClaimedItem`.
_RUN_COLUMNS = (
    "id",
    "attempt",
    "key",
    "tenant",
    "time",
    "params",
    "ledger",
    "upstream",
    "metadata",
)
_ITEM_COLUMNS = ("id", "attempt", "key", "data", "weight")


class WorkerStore:
    def __init__(self, url: str, worker: int, queues: Sequence[str] | None = None) -> None:
        self._url = url
        self._queues = queues
        self._payloads: list[str] = []
        self._read_at = 0.0
        self._listening = False
        self._worker = worker
        self._epoch = 0
        self._connection: Connection | None = None
        self._slot_connections = SlotConnections(url)
        self.children = WorkerChildStore(self._slot_connections)

    def run_round(
        self, outcomes: Sequence[Outcome], requests: Sequence[RunRequest]
    ) -> list[RunReply]:
        wanted = as_json(
            [
                {
                    "task": each.task,
                    "count": each.slots,
                    "accepted": each.parameters.accepted,
                    "required": each.parameters.required,
                    "queues": self._queues,
                    **(each.cursor or {}),
                }
                for each in requests
            ]
        )
        sql = "select taskcore.run_round($1, $2, $3, $4, $5, $6, $7)"

        def statement(some: Sequence[Outcome], claim: bool) -> tuple[Any, ...]:
            others, *successes = outcome_arguments(some)
            return sql, others, wanted if claim else "[]", *successes

        result = self._round(outcomes, statement)
        claimed: defaultdict[str, list[ClaimedRun]] = defaultdict(list)
        if runs := result["runs"]:
            for task, run in zip(runs["task"], rows_of(runs, _RUN_COLUMNS), strict=True):
                claimed[task].append(run)
        replies = {reply["task"]: reply for reply in result["replies"] or ()}
        return [_run_reply(claimed[each.task], replies[each.task]) for each in requests]

    def item_round(self, outcomes: Sequence[Outcome], request: ItemRequest) -> ItemReply:
        sql = "select taskcore.item_round($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)"
        run, in_use, slots, per_slot = request

        def statement(some: Sequence[Outcome], claim: bool) -> tuple[Any, ...]:
            others, *successes = outcome_arguments(some)
            return sql, run, others, in_use, slots if claim else 0, per_slot, *successes

        reply = self._round(outcomes, statement)
        claimed = list(rows_of(reply["claimed"], _ITEM_COLUMNS))
        resends = reply["claimed"].get("resends") if claimed else None
        return ItemReply(
            claimed, reply["wait"], reply["probe"], reply["attempt"], reply["spent"], resends
        )

    def notifications(self, seconds: float, wake_up: int, listen: bool) -> list[WorkNotice]:
        # Each round also reads the notifications that have come. A worker that takes no round must
        # still read them once a second, or the server's socket would fill up.
        if not self._payloads and (seconds or time.monotonic() > self._read_at + 1):
            with self._connected(_TIMEOUT) as connection:
                if not connection.is_pooled and listen != self._listening:
                    connection.execute(f"{'listen' if listen else 'unlisten'} {CHANNEL}")
                    self._listening = listen
                if seconds and not self._payloads:
                    connection.await_notifications(seconds, wake_up)
                else:
                    connection.read_notifications()
            self._read_at = time.monotonic()
        payloads, self._payloads, queues = self._payloads, [], self._queues
        received = (work_notification(read_payload(each)) for each in payloads)
        return [each.work for each in received if each and (not queues or each.queue in queues)]

    def join_batch(self, run: int, task: str) -> tuple[ClaimedRun, str] | None:
        return self._call(  # type: ignore[no-any-return]
            """select json_build_array(json_build_array(
                   r.id, attempt, key, tenant, date_part('epoch', time), params::text, l.id,
                   upstream, metadata), token)
               from taskcore.runs r join taskcore.ledgers l on l.id = ledger_id
               where r.id = $1 and r.task = $2 and r.state::text = 'running'""",
            run,
            task,
        )

    def kind_tasks(self, names: Sequence[str]) -> Mapping[str, int]:
        found = self._call(
            """select json_object_agg(t.name, priority)
               from taskcore.tasks t, taskcore.runners r, taskcore.workers w
               where t.name = any(array(select json_array_elements_text($1)))
                 and w.id = $2 and r.id = w.runner_id and t.kind = any(r.kinds)""",
            as_json(names),
            self._worker,
        )
        return found or {}

    def take_steps(self, calls: Sequence[StepCall]) -> list[Any]:
        sent = ",".join(
            f'{{"place":{place},"run":{run},"attempt":{attempt},"verb":"{verb}","body":{body}}}'
            for place, (run, attempt, verb, body) in enumerate(calls)
        )
        sql = "select taskcore.take_steps($1, $2, $3)"
        try:
            replies = self._call(sql, self._worker, self._epoch, f"[{sent}]", prepare=True)
        except _Unstorable as error:
            if len(calls) == 1:
                return [{"unstorable": _not_storable(error)}]
            return [reply for call in calls for reply in self.take_steps([call])]
        return [replies.get(str(place)) for place in range(len(calls))]

    def conclude_batch(self, run: int) -> None:
        self._call("select taskcore.conclude_batch($1)", run, timeout=_LEDGER_TIMEOUT)

    def note(self, notes: Sequence[Note]) -> None:
        self._call("select taskcore.note_progress($1, $2)", self._worker, notes_json(notes))

    def set_circuit_breaker(self, task: str, wait: float | None, reason: str | None) -> None:
        said = to_json(reason or "")
        code, args = said.get("code"), as_json(said["args"]) if "args" in said else None
        sql = "select taskcore.set_circuit_breaker($1, $2, $3, $4, $5)"
        self._call(sql, task, wait, reason, code, args)

    def reconnect(self, kept_runs: Sequence[int], kept_items: Sequence[int]) -> None:
        self._epoch += 1
        self._call(
            "select taskcore.reconnect_worker($1, $2, $3::bigint[], $4::bigint[])",
            self._worker,
            self._epoch,
            *("{" + ",".join(map(str, ids)) + "}" for ids in (kept_runs, kept_items)),
            timeout=_LEDGER_TIMEOUT,
        )

    def load(self, entries: Iterable[Entry], duplicates: str) -> int:
        try:
            with self._slot_connections.for_load() as database:
                return ledgers.load(database, entries, duplicates, self._worker).id
        except ServerUnavailable as error:
            raise Disconnected(error.sentence) from error

    def transaction(self, is_async: bool, run: int) -> Transaction:
        return WorkerTransaction(self._slot_connections, self._worker, is_async, run)

    def connection_room(self, most: int) -> tuple[int, float]:
        return self._slot_connections.room(most)

    def _round(
        self,
        outcomes: Sequence[Outcome],
        statement: Callable[[Sequence[Outcome], bool], tuple[Any, ...]],
    ) -> Any:
        def send(some: Sequence[Outcome], claim: bool) -> Any:
            sql, *params = statement(some, claim)
            return self._call(sql, self._worker, self._epoch, *params, prepare=True)

        try:
            *earlier, last = in_parts(outcomes)
            for part in earlier:
                send(part, False)
            return send(last, True)
        except _Unstorable:
            # Values are cleaned before they are sent. If PostgreSQL still refuses one, send each
            # outcome alone, so that the others are recorded.
            for each in outcomes:
                try:
                    send([each], False)
                except _Unstorable as error:
                    kept = None if each.kind == SUCCEEDED else each.result
                    send([each._replace(result=kept, error=_not_storable(error))], False)
            return send((), True)

    def _call(
        self, sql: str, *params: object, timeout: float = _TIMEOUT, prepare: bool = False
    ) -> Any:
        with self._connected(timeout) as connection:
            return connection.json_value(sql, params, prepare)

    @contextmanager
    def _connected(self, timeout: float) -> Iterator[Connection]:
        try:
            if self._connection is None:
                self._connection = connect(self._url)
                self._connection.on_notification(lambda payload: self._payloads.append(payload))
                self._listening = False
            self._connection.timeout = timeout
            yield self._connection
        except (psycopg.DataError, UnicodeError) as error:
            raise _Unstorable(type(error).__name__) from error
        except (psycopg.Error, TaskcoreError) as error:
            if getattr(error, "sqlstate", None) == GIVEN_UP:
                raise GivenUp(str(error)) from None
            cause = explanation(error, DATABASE_URL) if isinstance(error, psycopg.Error) else error
            if self._connection is not None:
                log.warning("the worker will connect again, and go on: %s", cause)
                self._connection.close()
                self._connection = None
            raise Disconnected(cause.sentence) from error


def _run_reply(claimed: Sequence[ClaimedRun], reply: Mapping[str, Any]) -> RunReply:
    wait, lateness = reply["wait"], reply["lateness"]
    if reply["locked"] > len(claimed):
        # Some runs had to wait for a key. They used up part of the request, so others may be due.
        wait, lateness = 0, lateness and lateness[: len(claimed)]
    return RunReply(claimed, wait, reply["probe"], reply["limited"], reply["cursor"], lateness)


def notes_json(notes: Sequence[Note]) -> str:
    now = time.monotonic()
    sent = [
        {
            "place": place,
            "run": note.run,
            "done": note.done,
            "total": note.total,
            "message": None if note.message is None else to_json(note.message),
            "lines": [{"age": now - at, **to_json(text)} for at, text in note.lines],
            "trace": note.trace,
        }
        for place, note in enumerate(notes)
    ]
    return as_json(sent)


class _Unstorable(Disconnected):
    pass


def _not_storable(error: _Unstorable) -> str:
    return sentence(
        "outcome_not_storable",
        "PostgreSQL could not store what the handler gave ({cause}).",
        cause=error,
    )
