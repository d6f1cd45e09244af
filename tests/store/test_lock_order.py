"""Each test forces two transactions to meet where they could take their locks in opposite orders.

PostgreSQL ends one side of a deadlock with an error, so a test passes only if every side finishes.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from taskcore import DuplicateRun
from taskcore.scheduling.cycles import tick_cycle
from taskcore.store.graph import graph as graph_store
from taskcore.store.retention import history
from tests.harness.by_hand import HandWorker
from tests.harness.waiting import until

MINUTELY = {"cron": "* * * * *"}
JOIN = {"after": ["hourly", "other"], "per": "key"}
_WAITING = """select from pg_stat_activity
              where datname = current_database() and wait_event_type = 'Lock'"""


@pytest.fixture
def start(fleet):
    """Starts a call in a thread. Returns its future once it has ended or waits for a lock."""
    pool, started = ThreadPoolExecutor(), []

    def start(call, *args, **options):
        started.append(future := pool.submit(call, *args, **options))
        until(lambda: len(fleet.sql(_WAITING)) >= sum(not each.done() for each in started))
        return future

    yield start
    pool.shutdown(wait=False)


def minute(number):
    return datetime(2020, 1, 1, 0, number, tzinfo=UTC)


def fire(conn, number, *tasks):
    """What a master's transaction does for one tick of each task."""
    conn.execute("select from taskcore.schedules where task = any(%s) for update", [list(tasks)])
    at = minute(number)
    tick = {"cycle": tick_cycle(at), "tick": str(at), "time": str(at), "late": False}
    conn.execute(
        "select taskcore.fire_ticks(%s)", [json.dumps([tick | {"task": t} for t in tasks])]
    )


def fire_and_commit(fleet, number, *tasks):
    with fleet.connect() as conn:
        fire(conn, number, *tasks)


def ask(worker, *tasks):
    asks = json.dumps([{"task": task, "count": 1, "required": []} for task in tasks])
    return worker.value("select taskcore.run_round(%s, 0, null, %s)", worker.id, asks)


@pytest.mark.parametrize("outcome", ["failed", "in_doubt"])
@pytest.mark.parametrize("order", [("by_hour", "by_day"), ("by_day", "by_hour")])
def test_a_retry_waits_for_a_master_that_is_at_the_joins_which_it_blocks(
    graph, start, outcome, order
):
    graph.define(hourly={}, other={}, by_hour=JOIN, by_day=JOIN)
    run = graph.run("hourly", outcome, key="k")
    first, second = (graph.runs(task)[0].id for task in order)
    with graph_store.requests(graph.database, 1) as master:
        master.set_dependencies(first, None)
        again = start(run.retry) if outcome == "failed" else start(run.settle, "pending")
        master.set_dependencies(second, None)
    assert again.result().state == "queued"
    assert graph.client.blocked_by(run) == []


def test_no_join_counts_on_an_ending_that_a_retry_has_just_taken_back(graph, start):
    edges = [{"task": "hourly", "when": "ended"}, "other"]
    graph.define(hourly={}, other={}, report={"after": edges, "per": "key"})
    run = graph.client.submit("hourly", key="k")
    graph.end_for_master(*graph.claim("hourly"), "failed")
    with graph.fleet.connect() as master:
        master.execute("select taskcore.advance_graph(10)")
        again = start(run.retry)
    again.result()
    graph.run("other", key="k")
    assert graph.states("report") == ["waiting"]


def test_a_retry_of_a_task_that_none_waits_for_does_not_wait_for_the_graph(graph, start):
    graph.define(alone={})
    run = graph.run("alone", "failed")
    with graph_store.requests(graph.database, 1):
        assert start(run.retry).done()
    assert run.state == "queued"


def test_a_retry_that_loses_its_key_to_an_open_submit_is_refused_as_a_duplicate(graph, start):
    graph.define(alone={})
    run = graph.run("alone", "failed", key="k")
    with graph.fleet.connect() as conn:
        graph.client.submit("alone", key="k", conn=conn)
        again = start(run.retry)
    with pytest.raises(DuplicateRun):
        again.result()


def test_a_backfill_locks_no_run_that_a_worker_is_recording(graph, start):
    graph.define(t=MINUTELY | {"overlap": "allow"})
    graph.client.backfill("t", minute(0), minute(1))
    first, second = graph.claim("t")
    graph.worker.begin()
    graph.end(second)
    backfill = start(graph.client.backfill, "t", minute(0), minute(2))
    graph.end(first)
    graph.worker.conn.execute("commit")
    assert [run.time for run in backfill.result().runs] == [minute(2).isoformat()]


def test_a_backfill_waits_for_a_master_that_is_making_up_its_ticks(graph, start):
    graph.define(t=MINUTELY)
    with graph.fleet.connect() as master:
        fire(master, 1, "t")
        backfill = start(graph.client.backfill, "t", minute(0), minute(1))
        fire(master, 0, "t")
    assert backfill.result().runs == []
    assert len(graph.runs("t")) == 2


def test_ticks_that_replace_runs_give_way_to_the_worker_that_records_them(graph, start):
    replacing = MINUTELY | {"overlap": "replace"}
    graph.define(a=replacing, b=replacing)
    fire_and_commit(graph.fleet, 0, "a", "b")
    [first], [second] = graph.claim("a"), graph.claim("b")
    graph.worker.begin()
    graph.end(second)
    ticks = start(fire_and_commit, graph.fleet, 1, "a", "b")
    graph.end(first)
    graph.worker.conn.execute("commit")
    ticks.result()
    assert graph.states("a") == graph.states("b") == ["succeeded", "queued"]


def test_workers_take_the_shared_limits_before_a_tasks_own(graph, start):
    graph.define(a={}, b={"concurrency": 5}, c={"concurrency": 5}, d={})
    graph.fleet.sql("insert into taskcore.shared_limits values ('gateway', 5)")
    graph.fleet.sql("update taskcore.tasks set uses = '{gateway}' where name in ('a', 'd')")
    other = HandWorker(graph.fleet)
    with other.conn, graph.fleet.connect() as holder:
        holder.execute("select from taskcore.limits where task = 'c' for update")
        rounds = [start(ask, graph.worker, "b", "c", "d"), start(ask, other, "a", "b")]
        holder.commit()
        assert [len(each.result()["replies"]) for each in rounds] == [3, 2]


@pytest.mark.parametrize("change", ["disable", "apply"])
def test_a_change_to_a_task_waits_for_its_schedule_before_it_holds_up_workers(graph, start, change):
    options = MINUTELY | {"overlap": "replace", "concurrency": 5}
    graph.define(t=options)
    fire_and_commit(graph.fleet, 0, "t")
    [claim] = graph.claim("t")
    graph.worker.begin()
    graph.end(claim)
    with graph.fleet.connect() as master:
        master.execute("select from taskcore.schedules for update")
        if change == "disable":
            changed = start(graph.client.disable, "t")
        else:
            changed = start(graph.define, t=options | {"cron": "0 0 1 1 *"})
        assert start(graph.claim, "t").done()
        graph.worker.conn.execute("commit")
        fire(master, 1, "t")
    changed.result()


def test_apply_locks_limits_in_the_order_of_the_workers(graph, start):
    options = MINUTELY | {"concurrency": 5}
    graph.define(b=options, a=options)
    graph.worker.begin()
    graph.claim("a")
    edited = options | {"cron": "0 0 1 1 *"}
    applied = start(graph.define, b=edited, a=edited)
    graph.claim("b")
    graph.worker.conn.execute("commit")
    applied.result()
    assert graph.client.task("a").schedule["cron"] == ["0 0 1 1 *"]


@pytest.mark.parametrize("act", ["enable", "backfill"])
def test_apply_and_an_action_on_its_tasks_take_turns(graph, start, act):
    tasks = {"a": MINUTELY, "b": {"after": "a"}, "c": {"after": "b"}}
    graph.define(**tasks)
    graph.client.disable("a")
    edited = {name: tasks[name] | {"retries": 1} for name in "cba"}
    edited["a"]["cron"] = "0 * * * *"
    with graph.fleet.connect() as holder:
        holder.execute("select from taskcore.tasks where name = 'b' for key share")
        applied = start(
            graph.define, **(edited if act == "backfill" else dict(sorted(edited.items())))
        )
        if act == "enable":
            acted = start(graph.client.enable, "a")
        else:
            acted = start(graph.client.backfill, "a", minute(0), minute(0))
    applied.result(), acted.result()


def test_retention_waits_for_a_master_that_is_at_the_needs_of_a_stopped_join(graph, start):
    graph.define(hourly={}, other={}, report=JOIN)
    graph.run("hourly", key="k")
    [join] = graph.runs("report")
    join.stop()
    graph.fleet.sql("delete from taskcore.outbox")
    with graph.fleet.connect() as master:
        master.execute("select taskcore.take_graph_requests(1)")
        master.execute("select taskcore.set_dependencies(%s, null, true)", [join.id])
        swept = start(history.prune_runs, graph.database, 0, 0, 100)
        master.execute("select taskcore.check_dependencies(%s, true)", [join.id])
    assert swept.result().deleted == 1


def test_two_submits_with_the_same_keys_in_opposite_orders_do_not_deadlock(graph, start):
    graph.define(t={})
    with graph.fleet.connect() as holder:
        graph.client.submit("t", key="b", conn=holder)
        submits = [
            start(graph.client.submit_many, "t", [{}] * 3, keys=list(keys))
            for keys in ("cba", "abc")
        ]
        holder.rollback()
    assert [run.refresh().key for run in submits[0].result()] == list("cba")
    with pytest.raises(DuplicateRun):
        submits[1].result()
