"""The console's queries. Each reads a bounded part of an index, however long the history is.

A `tenant` of None means every tenant.
"""

from typing import Any

from taskcore.model.sentences import from_json
from taskcore.store.db.queries import Plan, Query
from taskcore.store.tasks.search import TaskSearch

Row = dict[str, Any]


def needs_attention(tenant: str | None, most: int) -> Plan[list[Row]]:
    return (yield Query("select taskcore.needs_attention(?, ?::integer)", (tenant, most))) or []


def active_runs(tenant: str | None, limit: int) -> Plan[Row]:
    return dict((yield Query("select taskcore.active_runs(?, ?::integer)", (tenant, limit))))


def task_page(
    tenant: str | None, search: TaskSearch, kind: str | None, after: str, limit: int, outcomes: int
) -> Plan[list[Row]]:
    """By name, each with its triggers and its latest outcomes."""
    matches, params = search.condition()
    found = yield Query(
        f"""select json_agg(listed order by name) from (
               select page.*, taskcore.recent_outcomes(name, ?, ?::integer) outcomes from (
                   select name, project, kind, schedule, after, per, "join", message,
                          description, owner, tags, not disabled enabled
                   from taskcore.tasks join taskcore.limits on task = name
                   where name > ? and coalesce(kind = ?, true) and {matches}
                   order by name limit ?::integer) page) listed""",
        (tenant, outcomes, after, kind, *params, limit),
    )
    return found or []


def task_names(limit: int) -> Plan[list[str]]:
    query = "select to_json(array(select name from taskcore.tasks order by name limit ?::integer))"
    return list((yield Query(query, (limit,))))


def recent_outcomes(tenant: str | None, task: str, limit: int) -> Plan[list[Row]]:
    query = "select taskcore.recent_outcomes(?, ?, ?::integer)"
    return list((yield Query(query, (task, tenant, limit))))


def edges() -> Plan[list[tuple[str, str, str, bool]]]:
    """Upstream, downstream, the outcome waited for, and whether it is of the previous cycle."""
    found = yield Query(
        """select json_agg(json_build_array(upstream, downstream, "when", previous)
                           order by upstream, downstream, previous) from taskcore.edges"""
    )
    return list(map(tuple, found or ()))


def blocking_runs(tenant: str | None, run: int) -> Plan[list[Row]]:
    return (yield Query("select taskcore.blocking_runs(?::bigint, ?)", (run, tenant))) or []


def failure_reasons(
    tenant: str | None, run: int, most: int, skip: int = 0, limit: int = 12
) -> Plan[list[Row]]:
    query = "select taskcore.failure_reasons(?::bigint, ?, ?::integer, ?::integer, ?::integer)"
    return (yield Query(query, (run, tenant, most, skip, limit))) or []


def reason_of_item(tenant: str | None, run: int, position: int) -> Plan[str | None]:
    """The reason under which `failure_reasons` counts an item, or None if it has no error."""
    query = "select taskcore.item_reason(?::bigint, ?, ?::bigint)"
    found = yield Query(query, (run, tenant, position))
    return from_json(found) if found else None


def find_items(
    tenant: str | None,
    run: int,
    state: str | None,
    like: int | None,
    key_part: str | None,
    positions: tuple[int, int | None],
    limit: int,
    whole: bool = False,
) -> Plan[list[Row]]:
    """With `like`, only those with the same reason as the item at that position.

    It looks after the first of `positions`, up to the second. Long values are cut, unless `whole`.
    """
    reason = None
    if like is not None and (reason := (yield from reason_of_item(tenant, run, like))) is None:
        return []
    query = (
        "select taskcore.find_items(?::bigint, ?, ?, ?, ?, ?::bigint, ?::bigint, ?::integer, "
        "?::boolean)"
    )
    values = (run, tenant, state, reason, key_part, *positions, limit, whole)
    return (yield Query(query, values)) or []


def end_reason(run: int) -> Plan[str | None]:
    """`in_doubt`, `final`, `ruled_out`, or `superseded` once a rerun has taken its place."""
    query = """select to_json(case when superseded then 'superseded' else end_reason end)
               from taskcore.runs where id = ?::bigint"""
    return (yield Query(query, (run,)))  # type: ignore[no-any-return]


def followers(task: str) -> Plan[list[str]]:
    query = "select json_agg(distinct downstream) from taskcore.edges where upstream = ?"
    return (yield Query(query, (task,))) or []
