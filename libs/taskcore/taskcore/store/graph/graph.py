"""Waiting runs and their dependencies: how masters advance them, and how a person redoes runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from taskcore.model.errors import raise_refusal
from taskcore.model.sentences import to_json
from taskcore.store.db.database import Connection, Database, as_json
from taskcore.store.db.queries import Plan, Query

Spans = Sequence[Mapping[str, Any]] | None


def advance(database: Database, most: int) -> tuple[bool, bool]:
    """Says whether there are more endings to see, and whether there are requests."""
    done = database.ask(
        Query("select to_json(taskcore.advance_graph(?::integer))", (most,), prepare=True)
    )
    return done["more"], done["requests"]


class Requests:
    """The graph is locked for as long as this exists."""

    def __init__(self, conn: Connection, most: int) -> None:
        self._conn = conn
        taken = conn.json_value("select taskcore.take_graph_requests($1)", [most])
        self.requests: list[dict[str, Any]] = taken["requests"]
        self.tasks: dict[str, dict[str, Any]] = {each["name"]: each for each in taken["tasks"]}

    def enter_cycle(self, task: str, cycle: str, time: datetime, upstream_run: int) -> int | None:
        """The cycle's run, if it is new."""
        return self._conn.json_value(  # type: ignore[no-any-return]
            """select taskcore.enter_cycle(t, $2, $3, u) from taskcore.tasks t, taskcore.runs u
               where t.name = $1 and u.id = $4""",
            [task, cycle, time, upstream_run],
        )

    def alert(self, request: Mapping[str, Any], message: str) -> None:
        task, run = request["task"], request["run"]
        self._conn.json_value(
            "select taskcore.record_alert('graph', $1, $2, $3, $4)",
            [f"{task} {run}", task, run, as_json(to_json(message))],
        )

    def set_dependencies(self, run: int, spans: Spans) -> None:
        given = None if spans is None else as_json(spans)
        self._conn.json_value("select taskcore.set_dependencies($1, $2, true)", [run, given])
        self._conn.json_value(
            """select taskcore.dispatch_runs(array[$1::bigint])
               where taskcore.check_dependencies($1, true)""",
            [run],
        )


@contextmanager
def requests(database: Database, most: int) -> Iterator[Requests]:
    with database.transaction() as conn:
        yield Requests(conn, most)


def redo(
    targets: Sequence[Mapping[str, Any]],
    downstream: bool,
    trigger: str,
    dry_run: bool,
    task: str,
    span: tuple[datetime, datetime] | tuple[None, None] = (None, None),
    digest: str | None = None,
) -> Plan[dict[str, Any]]:
    """The `runs` that it started, or would, and their `digest`."""
    reply = yield Query(
        "select taskcore.redo(?::json, ?::boolean, ?, ?::boolean, ?, "
        "?::timestamptz, ?::timestamptz, ?)",
        (as_json(targets), downstream, trigger, dry_run, task, *span, digest),
    )
    raise_refusal(reply)
    return dict(reply)


def run_at(task: str, time: datetime, tenant: str | None) -> Plan[int | None]:
    """The latest ended run of the task for exactly that logical time."""
    return (  # type: ignore[no-any-return]
        yield Query(
            """select max(id) from taskcore.runs
               where finished_at is not null and superseded is null and task = ?
                 and time = ?::timestamptz and tenant is not distinct from ?""",
            (task, time, tenant),
        )
    )


def runs_in(task: str, span: tuple[datetime, datetime], tenant: str | None) -> Plan[list[int]]:
    """Two at most of the task's ended runs for a span, which tells whether there is just one."""
    query = """select to_json(array(
                   select id from taskcore.runs
                   where finished_at is not null and superseded is null and task = ?
                     and time >= ?::timestamptz and time < ?::timestamptz
                     and tenant is not distinct from ? order by time limit 2))"""
    return list((yield Query(query, (task, *span, tenant))))


def tasks_above(names: Sequence[str]) -> Plan[dict[str, dict[str, Any]]]:
    """These tasks and all that they wait for, as `cycles.Graph` takes them."""
    query = "select to_json(taskcore.graph_tasks(array(select json_array_elements_text(?::json))))"
    return {each["name"]: each for each in (yield Query(query, (as_json(names),)))}


def runs_that_follow(task: str, causes: Sequence[Mapping[str, Any]]) -> Plan[list[dict[str, Any]]]:
    query = "select taskcore.runs_that_follow(?, ?::json)"
    return list((yield Query(query, (task, as_json(causes)))))


def blocked_by(run: int) -> Plan[list[int]]:
    """The waiting runs that this one blocks."""
    query = """select json_agg(distinct run_id) from taskcore.dependencies
               where upstream_run = ?::bigint and open and not taskcore.is_ruled_out(outcome)"""
    return (yield Query(query, (run,))) or []


def now() -> Plan[datetime]:
    return datetime.fromisoformat((yield Query("select to_json(clock_timestamp())")))
