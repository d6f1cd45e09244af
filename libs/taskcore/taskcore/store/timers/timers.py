"""The timer table: what callers do to it, and what the scanner does."""

import base64
import json
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from taskcore.model.errors import InvalidInput, raise_refusal
from taskcore.model.sentences import sentence
from taskcore.store.db.database import Database, as_json
from taskcore.store.db.queries import Plan, Query
from taskcore.store.recurring.recurring import DOWNTIME_SECONDS

CURSOR_FIELDS = ("at", "task", "key", "tenant")


class Columns(NamedTuple):
    """A list for each field, as text with no line break in it. An empty text stands for none."""

    keys: list[str]
    tenants: list[str]
    ats: list[str]
    delays: list[str]
    params: list[str]


def write(
    task: Mapping[str, Any],
    timers: Columns,
    replace: bool,
    again: bool,
    conn: Any,
    metadata: Mapping[str, Any] | None = None,
) -> Plan[set[tuple[str, str]]]:
    """The key and tenant of each timer that moved."""
    moved = yield Query(
        """select taskcore.set_applied_timers(
               ?, ?, ?, ?, ?, ?, ?, ?::boolean, ?::boolean, ?::jsonb)""",
        (
            *(task["name"], task["signature"], *map("\n".join, timers)),
            *(replace, again, metadata and as_json(metadata)),
        ),
        conn,
    )
    raise_refusal(moved)
    return {(key, tenant) for key, tenant, _ in moved or ()}


def metadata_of(task: str, key: str, tenant: str | None) -> Plan[dict[str, Any] | None]:
    """Without its trace context."""
    query = """select taskcore.untraced(metadata) from taskcore.timers
               where task = ? and key = ? and tenant = ?"""
    return (yield Query(query, (task, key, tenant or "")))  # type: ignore[no-any-return]


def cancel(task: str, key: str, tenant: str | None, conn: Any) -> Plan[str]:
    query = Query("select to_json(taskcore.cancel_timer(?, ?, ?))", (task, key, tenant), conn)
    return str((yield query))


def listed(
    task: str | None,
    key: str | None,
    tenant: str | None,
    start: datetime | None,
    end: datetime | None,
    after: str | None,
    limit: int,
) -> Plan[list[dict[str, Any]]]:
    found = yield Query(
        "select taskcore.list_timers(?, ?, ?, ?::timestamptz, ?::timestamptz, ?::json, ?::integer)",
        (task, key, tenant, start, end, after and position_of(after), limit),
    )
    return [timer | {"cursor": cursor_of(timer)} for timer in found or ()]


def cursor_of(timer: Mapping[str, Any]) -> str:
    position = as_json([timer[field] for field in CURSOR_FIELDS])
    return base64.urlsafe_b64encode(position.encode()).decode()


def position_of(cursor: str) -> str:
    try:
        at, task, key, tenant = json.loads(base64.urlsafe_b64decode(cursor))
        return as_json([datetime.fromisoformat(at).isoformat(), task, key, tenant])
    except (ValueError, TypeError):
        raise InvalidInput(
            sentence(
                "not_a_timer_cursor", "{cursor:quoted} is not the cursor of a timer.", cursor=cursor
            )
        ) from None


def scan(database: Database, period: float, ahead: float, most: int) -> tuple[int, float, float]:
    """How many timers became runs, and by how many seconds the oldest was overdue.

    The third is the seconds until a recurring timer needs a look. It comes from the same statement,
    so that an idle scanner sends no other.
    """
    sql = """select json_build_array(converted, lag, taskcore.watch_recurring_timers(%s))
             from taskcore.scan_timers(%s, %s, %s::integer)"""
    converted, lag, seconds = database.call(sql, [DOWNTIME_SECONDS, period, ahead, most])
    return converted, lag, float("inf") if seconds is None else seconds


def prune_fired(database: Database, most: int) -> int:
    return int(database.call("select taskcore.prune_timers(%s::integer)", [most]))
