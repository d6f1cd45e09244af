"""Stores definitions: all of them or none."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from psycopg import sql

from taskcore.model.errors import TaskcoreError
from taskcore.store.db.database import Connection, Database, as_json
from taskcore.store.tasks import stranding

Row = Mapping[str, Any]
Check = Callable[[dict[str, Any], list[str], dict[str, Any]], object]
_WIRING = ("after", "per", "join")
# Some look-ups, and the cascades of a prune, are repeated for each task. So each must use an index
# whatever the statistics say. A generic plan cannot use the index on edges, so plans are custom.
_PLANNING = """set local enable_seqscan = off; set local enable_sort = off; set local jit = off;
               set local plan_cache_mode = force_custom_plan"""


class Change(NamedTuple):
    """`fields` holds the old and new value of each that differs.

    `unfit` counts the unfinished runs whose parameters the new definition does not take.
    `stranded` counts the timers that will be skipped.
    """

    task: str
    action: str
    fields: dict[str, tuple[Any, Any]]
    unfit: int = 0
    stranded: int = 0


def apply(
    database: Database,
    specs: Sequence[Row],
    dry_run: bool,
    limits: Mapping[str, int] | None = None,
    prune: Collection[str] = (),
    check: Check | None = None,
    connections: Sequence[Row] = (),
    strand_timers: bool = False,
) -> list[Change]:
    """`prune` names the projects whose other tasks and connections go.

    `check` is given the tasks, limits and connections that stay. Without `strand_timers`, a change
    that pending timers would not fit is refused.
    """
    with database.connection() as conn, conn.transaction(force_rollback=dry_run):
        conn.execute(_PLANNING)
        conn.execute("lock table taskcore.tasks in share row exclusive mode")
        stored = {
            row["name"]: row for (row,) in conn.execute("select to_json(t) from taskcore.tasks t")
        }
        # Through the table's row type, so that old and new are compared in one form.
        rows = "select to_json(t) from json_populate_recordset(null::taskcore.tasks, %s::json) t"
        given = {row["name"]: row for (row,) in conn.execute(rows, [as_json(specs)])}
        others = {name: row for name, row in stored.items() if name not in given}
        gone = [name for name, row in others.items() if row["project"] in prune]
        changes = [_change(stored.get(name), row) for name, row in given.items()]
        _refuse_unsafe(conn, changes)
        shared = dict(
            conn.execute("select name, concurrency from taskcore.shared_limits").fetchall()
        )
        connected, connection_changes = _store_connections(conn, connections, prune)
        if check:
            staying = {name: row for name, row in others.items() if row["project"] not in prune}
            check(staying, list(shared), connected)
        edits: list[stranding.Edit] = [(stored[c.task], given[c.task]) for c in changes if c.fields]
        edits += [(stored[name], None) for name in gone]
        stranded = stranding.count(conn, edits, allowed=strand_timers)
        stranding.skip_converted(conn, edits)
        limit_changes = _store_limits(conn, shared, limits or {})
        rescheduled = _editing(changes, "schedule", "after")
        conn.execute("select taskcore.lock_tasks(%s::text[])", [rescheduled + gone])
        _store(conn, [given[c.task] for c in changes if c.action != "unchanged"])
        _rewire(conn, changes)
        _remove(conn, gone)
        unfit = _unfit(conn, _editing(changes, "accepted_params", "required_params"))
        changes = [c._replace(unfit=unfit.get(c.task, 0)) for c in changes]
        changes += limit_changes + connection_changes
        changes += [Change(name, "removed", {}) for name in gone]
        changes = [c._replace(stranded=stranded.get(c.task, 0)) for c in changes]
        _audit(conn, changes)
    return changes


def _audit(conn: Connection, changes: list[Change]) -> None:
    rows = []
    for change in changes:
        # A task's name has no space. The others are "limit NAME" and "connection NAME".
        noun, _, name = change.task.rpartition(" ")
        detail: dict[str, object] = {"change": change.action, "fields": list(change.fields)}
        if change.stranded:
            detail["stranded"] = change.stranded
        if change.action != "unchanged":
            rows.append([None, {noun: name} | detail] if noun else [name, detail])
    conn.json_value(
        """select count(taskcore.audit('apply', one ->> 0, null, null, one -> 1))
           from json_array_elements($1::json) one""",
        [as_json(rows)],
    )


def _change(old: Row | None, new: Row) -> Change:
    if old is None:
        return Change(new["name"], "created", {})
    fields = {name: (old[name], value) for name, value in new.items() if old[name] != value}
    return Change(new["name"], "changed" if fields else "unchanged", fields)


def _editing(changes: list[Change], *fields: str) -> list[str]:
    return [change.task for change in changes if change.fields.keys() & fields]


def _refuse_unsafe(conn: Connection, changes: list[Change]) -> None:
    for change in changes:
        if "project" in change.fields:
            owner, other = change.fields["project"]
            raise TaskcoreError(
                f'Task {change.task} belongs to the project "{owner}", not "{other}". Rename the '
                f'task or, if this is the same project, name it: App("{owner}"), or '
                f"`project: {owner}`."
            )
    _refuse_live_runs(conn, _editing(changes, "kind"), "change its kind")
    for option in ("per", "timezone"):
        # The edit would move the bounds of the cycles that its waiting runs were made for.
        edited = _editing(changes, option)
        _refuse_live_runs(conn, edited, f"change its `{option}`", blocked_only=True)


def _refuse_live_runs(
    conn: Connection, tasks: list[str], to: str, blocked_only: bool = False
) -> None:
    """A timer that has become a run counts as a timer."""
    live = conn.execute(
        """select task, id, state from unnest(%s::text[]) name,
               lateral (select * from taskcore.unfinished_runs(name) r
                        where (not %s or r.waits_for = 'dependencies')
                          and not taskcore.is_pending_timer(r)
                        limit 1) live
           limit 1""",
        [tasks, blocked_only],
    ).fetchone()
    if live:
        raise TaskcoreError(
            f"Task {live[0]} cannot {to} while run {live[1]} is {live[2]}. Stop it first."
        )


def _store_limits(conn: Connection, old: Mapping[str, int], new: Mapping[str, int]) -> list[Change]:
    """Only an edit is reported: a new limit shows in the tasks that use it."""
    conn.execute(
        """insert into taskcore.shared_limits
           select key, value::integer from json_each_text(%s::json)
           on conflict (name) do update set concurrency = excluded.concurrency""",
        [as_json(new)],
    )
    return [
        Change(f"limit {name}", "changed", {"concurrency": (old[name], value)})
        for name, value in new.items()
        if old.get(name, value) != value
    ]


def _store_connections(
    conn: Connection, given: Sequence[Row], prune: Collection[str]
) -> tuple[dict[str, Any], list[Change]]:
    """Returns all the connections that there are now, and the changes."""
    rows = conn.execute("select name, to_json(c) from taskcore.connections c")
    old, new = dict(rows.fetchall()), {row["name"]: row for row in given}
    changes = [
        _change(old.get(name), row)._replace(task=f"connection {name}") for name, row in new.items()
    ]
    for change in changes:
        if "project" in change.fields:
            owner, other = change.fields["project"]
            raise TaskcoreError(
                f'The {change.task} belongs to the project "{owner}", not "{other}". Rename it '
                "or, to use that one, leave it out: any project's tasks may name it."
            )
    gone = [name for name, row in old.items() if row["project"] in prune and name not in new]
    conn.execute("delete from taskcore.connections where name = any(%s)", [gone])
    conn.execute(
        """insert into taskcore.connections
           select * from json_populate_recordset(null::taskcore.connections, %s::json)
           on conflict (name) do update
           set kind = excluded.kind, url = excluded.url, settings = excluded.settings""",
        [as_json(given)],
    )
    now = {name: row for name, row in (old | new).items() if name not in gone}
    return now, changes + [Change(f"connection {name}", "removed", {}) for name in gone]


def _store(conn: Connection, rows: list[Row]) -> None:
    if rows:
        upsert = sql.SQL(
            """with stored as (
                   insert into taskcore.tasks
                   select * from json_populate_recordset(null::taskcore.tasks, %s::json)
                   on conflict (name) do update set ({}) = row(excluded.*) returning name)
               insert into taskcore.limits (task) select name from stored on conflict do nothing"""
        )
        columns = sql.SQL(", ").join(map(sql.Identifier, rows[0]))
        conn.execute(upsert.format(columns), [as_json(rows)])


def _rewire(conn: Connection, changes: list[Change]) -> None:
    created = [change.task for change in changes if change.action == "created"]
    old = {c.task: c.fields["schedule"][0] for c in changes if "schedule" in c.fields}
    conn.execute(
        """update taskcore.limits
           set edited_at = clock_timestamp(),
               since = case when task = any(%s) then clock_timestamp() else since end
           where task = any(%s)""",
        [[task for task, schedule in old.items() if schedule is None], list(old)],
    )
    conn.execute(
        "select taskcore.rewire(%s::text[], %s::text[])",
        [created + _editing(changes, *fields) for fields in (_WIRING, ("schedule", "after"))],
    )


def _remove(conn: Connection, tasks: list[str]) -> None:
    if not tasks:
        return
    conn.execute("delete from taskcore.tasks where name = any(%s)", [tasks])
    conn.execute("select taskcore.reset_schedules(%s::text[])", [tasks])
    _refuse_live_runs(conn, tasks, "be pruned")


def _unfit(conn: Connection, tasks: list[str]) -> dict[str, int]:
    counts = conn.execute(
        """select name, (select count(*) from taskcore.unfinished_runs(name) r
                         where r.waits_for is distinct from 'dependencies'
                           and not taskcore.is_pending_timer(r)
                           and not taskcore.params_fit(params, accepted_params, required_params))
           from taskcore.tasks where name = any(%s)""",
        [tasks],
    )
    return dict(counts.fetchall())
