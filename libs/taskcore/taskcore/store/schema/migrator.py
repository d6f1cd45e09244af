"""Sets up the schema: numbered migrations for tables, then the functions, then the grants."""

import hashlib
import json
import re
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, ClassVar
from weakref import WeakSet

import psycopg

from taskcore import settings
from taskcore.model import sizes
from taskcore.model.errors import ServerUnavailable, TaskcoreError
from taskcore.model.item import LEDGER_SPAN
from taskcore.model.reasons import TEMPLATES
from taskcore.model.sentences import parts_of
from taskcore.model.triggers import EDGES_IN_ROUND
from taskcore.store.db.database import Connection, Database, connect, explained
from taskcore.store.schema import functions
from taskcore.store.schema.liveness import live_services
from taskcore.store.tasks.start_limits import has_start_limits

LOCK = 29696 << 48
_FUNCTIONS = 0  # the row of taskcore.migrations that holds the functions' digest
_STORE = files("taskcore.store")
_MIGRATIONS = _STORE / "schema" / "migrations"
_NUMBERS = {int(f.name[:4]) for f in _MIGRATIONS.iterdir() if f.name.endswith(".sql")}
LATEST = max(_NUMBERS)
# The services of earlier releases cannot run beside these. Any other allows a rolling upgrade.
# One for each release is enough, because a release's migrations are applied together.
_BREAKING = {12}
_CONSTANTS = {
    **vars(sizes),
    "LEDGER_SPAN": LEDGER_SPAN,
    "HAS_LIMITS": has_start_limits("t"),
    "HAS_LIMITS_BUT_CONCURRENCY": has_start_limits("t", but="concurrency"),
    "TEMPLATES": json.dumps({code: parts_of(each) for code, each in TEMPLATES.items()}, indent=0),
    # Heartbeats come each second and look this far ahead, so later work needs no announcement.
    "SOON_SECONDS": 3,
    "EDGES_IN_ROUND": EDGES_IN_ROUND,
    # Claims remember so many tenants, and do not look for them each time.
    "FEW_TENANTS": 16,
    # For so many tenants, a worker remembers how far it has passed runs that its code refuses.
    "MOST_HEADS": 1000,
    # A queue's tables go from empty to millions of rows between two ANALYZEs, so statistics
    # mislead. Functions with this clause plan once, and always go through an index.
    # Which one is still a guess, so they leave no choice. An index that was empty when analysed
    # looks free to read whole: `(...) is true` hides a condition that would admit it. And before
    # PostgreSQL 17, `= any(...)` on an index's later column may be a mere filter: unnest the list.
    "INDEXED": "set plan_cache_mode = force_generic_plan set enable_seqscan = off "
    "set enable_bitmapscan = off set enable_hashjoin = off set enable_mergejoin = off "
    "set enable_sort = off set jit = off",
}


def migrate(url: str) -> list[str]:
    """Brings the schema up to date in one transaction, and returns what it applied."""
    setting = settings.database_direct_setting()
    with connect(url, setting) as conn, explained(setting), conn.transaction():
        _check_server(conn)
        # So that nothing which another role has put on the path runs as the owner.
        conn.execute("set local search_path = pg_catalog, pg_temp")
        conn.execute("select pg_advisory_xact_lock(%s)", [LOCK])
        # Asked first, because a role that was handed a schema may be unable to create one.
        if conn.execute("select to_regnamespace('taskcore')").fetchone() == (None,):
            conn.execute("create schema taskcore")
        conn.execute(
            "create table if not exists taskcore.migrations "
            "(number integer primary key, digest text not null)"
        )
        conn.execute("set local check_function_bodies = off")
        pending = _pending(conn)
        if _is_breaking(conn) and (alive := live_services(conn)):
            more = f" and {len(alive) - 5} more" if alive[5:] else ""
            raise TaskcoreError(
                "The services of the earlier release cannot run on the new schema, and some are "
                f"alive: {', '.join(alive[:5])}{more}. Nothing was changed. Stop every master, "
                "scanner and runner, and run `taskcore migrate` again. Their work is kept."
            )
        for number, _, sql in pending:
            if number == _FUNCTIONS:
                functions.define(conn, sql)
                conn.execute((_STORE / "schema" / "comments.sql").read_text("utf-8"))
            else:
                conn.execute(sql)
            conn.execute(
                "insert into taskcore.migrations values (%s, %s) "
                "on conflict (number) do update set digest = excluded.digest",
                [number, _digest(sql)],
            )
        conn.execute(
            "update taskcore.migrations set breaking = true where number = any(%s)",
            [[number for number, _, _ in pending if number in _BREAKING]],
        )
        # Each time: replacing a function resets it, and a restore may have left out the rights.
        conn.execute("select taskcore.grant_rights()")
    return [name for _, name, _ in pending]


def migrate_if_empty(url: str) -> None:
    setting = settings.database_direct_setting()
    with connect(url, setting) as conn, explained(setting):
        if not _exists(conn):
            migrate(url)


def needs_services_stopped(url: str) -> bool:
    """Whether `migrate` would refuse while the database's present services run."""
    setting = settings.database_direct_setting()
    with connect(url, setting) as conn, explained(setting):
        return _exists(conn) and _is_breaking(conn)


class ServiceDatabase(Database):
    """Gives a service no connection to a schema that its release cannot run on.

    Its duties then fail with the cause, and go on by themselves once the schema is migrated.
    """

    _checked: ClassVar[WeakSet[Connection]] = WeakSet()

    def take(self) -> Connection:
        connection = super().take()
        if connection not in self._checked:
            try:
                with explained():
                    _check_schema(connection)
            except BaseException:
                self.put(connection)
                raise
            self._checked.add(connection)
        return connection


def migrations() -> dict[str, str]:
    """The SQL of each, by its name, in order."""
    return _read(_MIGRATIONS)


def function_definitions() -> str:
    """Those of every subject. The folder `schema` has none."""
    subjects = [each for each in _STORE.iterdir() if each.is_dir() and each.name != "schema"]
    subjects.sort(key=lambda each: each.name)
    return "\n".join(sql for subject in subjects for sql in _read(subject).values())


def is_current(conn: psycopg.Connection[Any]) -> bool:
    return _exists(conn) and not _pending(conn)


def _exists(conn: psycopg.Connection[Any]) -> bool:
    return conn.execute("select to_regclass('taskcore.migrations')").fetchone() != (None,)


def _applied(conn: psycopg.Connection[Any]) -> dict[int, str]:
    return dict(conn.execute("select number, digest from taskcore.migrations").fetchall())


def _is_breaking(conn: psycopg.Connection[Any]) -> bool:
    applied = _applied(conn)
    return bool(applied and _BREAKING - applied.keys())


def _check_schema(conn: psycopg.Connection[Any]) -> None:
    if _NUMBERS - _applied(conn).keys():
        raise ServerUnavailable(
            f"The database at {settings.DATABASE_URL} has the schema of an earlier release. "
            "Run `taskcore migrate`."
        )
    _refuse_if_too_new(conn)


def _refuse_if_too_new(conn: psycopg.Connection[Any]) -> None:
    later = "select from taskcore.migrations where number > %s and breaking"
    if conn.execute(later, [LATEST]).rowcount:
        raise ServerUnavailable(
            "A later release of Taskcore has migrated the database, and this one cannot run on "
            "its schema. Install that release, or restore a backup from before the upgrade."
        )


def _pending(conn: psycopg.Connection[Any]) -> list[tuple[int, str, str]]:
    applied = _applied(conn)
    scripts = [(int(name[:4]), name, sql) for name, sql in migrations().items()]
    if max(applied, default=0) > LATEST:
        _refuse_if_too_new(conn)
        return []  # A newer release has migrated it, and its functions serve this one too.
    for number, name, sql in scripts:
        if applied.get(number, _digest(sql)) != _digest(sql):
            raise TaskcoreError(
                f"This database was set up by an unreleased Taskcore whose {name} differs. "
                "Use a new database, or `drop schema taskcore cascade`, which deletes its runs."
            )
    pending = [script for script in scripts if script[0] not in applied]
    definitions = function_definitions()
    if pending or applied.get(_FUNCTIONS) != _digest(definitions):
        pending.append((_FUNCTIONS, "functions", definitions))
    return pending


def _check_server(conn: psycopg.Connection[Any]) -> None:
    if conn.info.server_version < 150000:
        raise TaskcoreError("Taskcore needs PostgreSQL 15 or newer.")
    if (encoding := conn.info.parameter_status("server_encoding")) != "UTF8":
        raise TaskcoreError(f"Taskcore needs a database in UTF8, and this one is in {encoding}.")


def _read(folder: Traversable) -> dict[str, str]:
    return {
        script.name.removesuffix(".sql"): _filled(script.read_text("utf-8"))
        for script in sorted(folder.iterdir(), key=lambda each: each.name)
        if script.name.endswith(".sql")
    }


def _filled(sql: str) -> str:
    return re.sub(r"\{([A-Z_]+)\}", lambda found: str(_CONSTANTS[found[1]]), sql)


def _digest(sql: str) -> str:
    """Comments and layout may change without changing what was applied."""
    return hashlib.sha256("".join(re.sub("--.*", "", sql).split()).encode()).hexdigest()
