"""Sends signals to workflows."""

from typing import Any

from taskcore.model.errors import raise_refusal
from taskcore.store.db.queries import Plan, Query


def send(
    run: int | None,
    task: str | None,
    key: str | None,
    tenant: str | None,
    name: str,
    value: str,
    id: str | None,
    conn: Any,
) -> Plan[str]:
    """To `run`, or else to the unfinished run of `task` that has `key`. `value` is JSON."""
    sql = "select taskcore.send_signal(?::bigint, ?, ?, ?, ?, ?::json, ?)"
    reply = yield Query(sql, (run, task, key, tenant, name, value, id), conn, prepare=True)
    raise_refusal(reply)
    return str(reply["result"])
