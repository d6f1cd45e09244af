"""No setting of the database or of a role changes what Taskcore does. Users' code keeps them."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest

from taskcore import App, InvalidInput
from taskcore.store.db.database import Database
from taskcore.store.db.queries import Query
from taskcore.store.schema.migrator import is_current, migrate
from tests.harness.databases import new_database
from tests.harness.fleet import as_role
from tests.harness.loaders import numbers
from tests.harness.production import past_pooler
from tests.harness.waiting import until

app = App("database_settings")

AWKWARD = {
    "datestyle": "SQL, DMY",
    "intervalstyle": "sql_standard",
    "timezone": "Asia/Kathmandu",
    "extra_float_digits": "-10",
    "bytea_output": "escape",
    "array_nulls": "off",
    "standard_conforming_strings": "off",
    "backslash_quote": "off",
    "transform_null_equals": "on",
    "quote_all_identifiers": "on",
    "search_path": "public, pg_catalog",
    "synchronous_commit": "off",
    "default_transaction_isolation": "serializable",
    "default_transaction_deferrable": "on",
    "row_security": "off",
    "plpgsql.extra_errors": "all",
    "plpgsql.extra_warnings": "all",
    "plan_cache_mode": "force_custom_plan",
    "enable_indexscan": "off",
    "enable_nestloop": "off",
    "client_encoding": "LATIN1",
    "lock_timeout": "1ms",
    "statement_timeout": "1min",
    "idle_in_transaction_session_timeout": "1min",
    "idle_session_timeout": "10min",
}
NOON = datetime(2031, 2, 3, 12, 0, 0, 123456, UTC)
_SEEN = "select json_object_agg(name, current_setting(name, true)) from unnest(%s::text[]) name"
_HANDLERS_OWN = ["datestyle", "timezone", "search_path", "lock_timeout", "statement_timeout"]


@app.task(every="1s")
def tick(ctx): ...


@app.task
def when(ctx, share: float = 0):
    return [ctx.time.isoformat(), share]


@app.batch(items=numbers)
def send(ctx, item): ...


@app.task(transactional=True)
def look(ctx):
    ctx.db.execute("insert into checked_later default values")
    return ctx.db.execute(_SEEN, [_HANDLERS_OWN]).fetchone()[0]


def alter(url, settings):
    with psycopg.connect(past_pooler(url) or url, autocommit=True) as conn:
        conn.execute("do $$ begin end $$")  # only a loaded plpgsql lets a user set its settings
        for name, value in settings.items():
            value = value if name == "search_path" else f"'{value}'"
            conn.execute(f"alter database {conn.info.dbname} set {name} = {value}")
        conn.execute("""select pg_terminate_backend(pid, 5000) from pg_stat_activity
                        where datname = current_database() and pid <> pg_backend_pid()
                          and pg_has_role(usesysid, 'usage')""")


def make_awkward(fleet):
    fleet.apply(__file__)
    fleet.sql("""
        create table checked_later ();
        create table seen (setting text, value text);
        create function see() returns trigger language plpgsql as $$
        begin
            insert into public.seen values (tg_argv[0], current_setting(tg_argv[0]));
            return null;
        end $$;
        create constraint trigger users_own after insert on checked_later initially deferred
        for each row execute function see('timezone');
        create table commits ();
        grant insert on commits, seen to public;  -- a master also updates runs, if it starts late
        create constraint trigger at_commit after insert on commits initially deferred
        for each row execute function see('synchronous_commit');
        create function watch_commit() returns trigger language plpgsql as $$
        begin
            set constraints public.at_commit deferred;
            insert into public.commits default values;
            return null;
        end $$;
        create trigger ours after update on taskcore.runs
        for each row execute function watch_commit();
        create function public.now() returns timestamptz language sql as 'select null::timestamptz'
    """)
    alter(fleet.database_url, AWKWARD)
    fleet.client.close()


def seen_by(fleet, kind):
    with psycopg.connect(as_role(fleet.database_url, kind), prepare_threshold=None) as conn:
        return conn.execute(_SEEN, [list(AWKWARD)]).fetchone()


def check_services(fleet):
    fleet.up()
    client = fleet.client
    run = client.submit("when", {"share": 1 / 3}, time=NOON).wait(60)
    assert (run.time, run.result) == (NOON, [NOON.isoformat(), 1 / 3])
    assert client.submit("send", {"count": 7}).wait(60).items.succeeded == 7
    assert client.submit("send", {"count": 0}, items=["a\\b", "é"]).wait(60).items.succeeded == 2
    until(lambda: client.runs(task="tick", state="succeeded"), every=0.1)
    assert client.submit("look").wait(60).result == {name: AWKWARD[name] for name in _HANDLERS_OWN}
    seen = set(fleet.sql("select * from seen"))
    assert seen == {("timezone", "Asia/Kathmandu"), ("synchronous_commit", "on")}


def check_own_statements(fleet):
    """Each way to send a statement outlasts the timeouts, and sees its own settings."""
    slow = """select json_build_array(current_setting('transaction_isolation'), now() is not null)
              from pg_advisory_xact_lock_shared(7)"""

    def in_transaction():
        with database.transaction() as conn:
            return conn.execute(slow).fetchone()[0]

    direct = past_pooler(fleet.database_url) or fleet.database_url
    timeouts = fleet.sql("""select name, '1s' from pg_settings
                            where name in ('statement_timeout', 'transaction_timeout')""")
    alter(direct, dict(timeouts))
    with (
        closing(Database(fleet.database_url)) as database,
        ThreadPoolExecutor() as pool,
        psycopg.connect(direct, autocommit=True) as holder,
    ):
        for name, _ in timeouts:
            holder.execute(f"set {name} = 0")
        assert database.call("select %s::timestamptz", [NOON]) == NOON
        for _ in range(3):  # also between two looks at the session's settings
            assert database.ask(Query(slow)) == ["read committed", True]
        for way in (lambda: database.ask(Query(slow)), lambda: database.call(slow), in_transaction):
            holder.execute("select pg_advisory_lock(7)")
            answer = pool.submit(way)
            waited = """select from pg_stat_activity where wait_event = 'advisory'
                        and datname = current_database()
                        and query_start < clock_timestamp() - interval '1.1s'"""
            until(lambda a=answer, w=waited: a.done() or holder.execute(w).fetchall(), every=0.1)
            holder.execute("select pg_advisory_unlock(7)")
            assert answer.result() == ["read committed", True]


def test_services_and_clients_work_as_usual_and_handlers_keep_the_settings(fleet):
    make_awkward(fleet)
    check_services(fleet)


def test_no_timeout_of_the_database_ends_a_statement(fleet):
    make_awkward(fleet)
    check_own_statements(fleet)


@pytest.mark.parametrize("level", ["local", "remote_apply"])
def test_a_choice_of_replicas_to_wait_for_is_kept(fleet, level):
    alter(fleet.database_url, {"synchronous_commit": level})
    with closing(Database(fleet.database_url)) as database:
        assert database.call("show synchronous_commit") == level


def test_migrate_makes_the_same_schema(fleet, servers):
    functions = """select array_agg(pg_get_functiondef(oid) order by oid::regprocedure::text)
                   from pg_proc where pronamespace = 'taskcore'::regnamespace"""
    with new_database(servers.database_url, "template0") as url:
        alter(url, AWKWARD)
        migrate(url)
        with closing(Database(url)) as awkward, closing(Database(fleet.database_url)) as usual:
            assert awkward.call(functions) == usual.call(functions)
            with awkward.connection() as conn:
                assert is_current(conn)


def test_a_callers_own_connection_gives_the_usual_results_and_keeps_its_settings(fleet):
    make_awkward(fleet)
    client, notices = fleet.client, []
    with fleet.connect(client_encoding="utf8") as conn:
        conn.execute("set local timezone = 'Asia/Kathmandu'")  # a pooler remembers an earlier one
        conn.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        before = conn.execute(_SEEN, [list(AWKWARD)]).fetchone()
        run = client.submit("when", {"share": 1 / 3}, key="a\\b", time=NOON, conn=conn)
        assert (run.time, run.time.utcoffset()) == (NOON, NOON.utcoffset())
        client.submit_many("when", [{}, {}], keys=["x", None], conn=conn)
        assert client.schedule("when", "near", at=datetime.now(UTC), conn=conn) == "created"
        assert client.schedule("when", "near", at=NOON, conn=conn) == "moved"
        assert client.unschedule("when", "absent", conn=conn) == "absent"
        with pytest.raises(InvalidInput):
            client.submit("whan", conn=conn)
        conn.execute("""select taskcore.submit('when', key => 'x1f'),
                               taskcore.schedule('when', 'gone', pg_catalog.now()),
                               taskcore.unschedule('when', 'gone')""")
        # A time with no zone is read as any other in the caller's SQL.
        timers = '[{"key": "local", "at": "2031-02-03 17:45:00.123456"}]'
        conn.execute("select taskcore.schedule_many('when', %s)", [timers])
        assert conn.execute(_SEEN, [list(AWKWARD)]).fetchone() == before
    assert notices == []
    assert (run.refresh().time, run.key, run.params) == (NOON, "a\\b", {"share": 1 / 3})
    assert {each.key: each.at for each in client.timers()} == dict.fromkeys(
        ("near", "local"), NOON.isoformat()
    )
