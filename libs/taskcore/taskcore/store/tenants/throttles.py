"""Sets and lists throttles."""

from typing import Any

from taskcore.model.errors import raise_refusal
from taskcore.model.options.value_types import Rate
from taskcore.store.db.queries import Plan, Query


def change(
    task: str,
    tenant: str | None,
    run: int | None,
    concurrency: int | None,
    rate: Rate | None,
    reset: bool,
    by_tenant: bool,
) -> Plan[dict[str, Any]]:
    sql = """select taskcore.set_throttle(
                 ?, ?, ?::bigint, ?::integer, ?::integer, ?::float8, ?::boolean, ?::boolean)"""
    starts, seconds = rate or (None, None)
    reply = yield Query(sql, (task, tenant, run, concurrency, starts, seconds, reset, by_tenant))
    raise_refusal(reply)
    return dict(reply)


def listed(
    task: str, tenant: str | None, after: tuple[int, str], limit: int
) -> Plan[list[dict[str, Any]]]:
    sql = "select taskcore.list_throttles(?, ?, ?::bigint, ?, ?::integer)"
    return (yield Query(sql, (task, tenant, *after, limit))) or []
