from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from taskcore import App, DuplicateRun, Fail, InDoubt, InvalidInput, WrongState, settings
from taskcore.store.batches import ledgers
from taskcore.store.retention import history
from tests.harness.waiting import until

app = App("retained")
DAY = 86_400
TABLES = (
    "runs",
    "attempts",
    "logs",
    "ledgers",
    "items",
    "dependencies",
    "cycles",
    "audit",
    "outbox",
    "batch_keys",
)


@app.task(retries=1, backoff="1ms")
def noisy(ctx):
    ctx.log("a line")
    assert ctx.attempt > 1


@app.task(after="noisy")
def follower(ctx):
    pass


@app.task
def doubtful(ctx):
    raise InDoubt("no answer")


@app.batch()
def send(ctx, item):
    ctx.log("sending")
    if item.key == "doubt":
        raise InDoubt("no answer")
    if item.key == "bad":
        raise Fail("no such number")


def sweep(graph, age=DAY, most=3):
    """A whole sweep, as if the runs so far had ended 60 days ago and their events were out."""
    graph.fleet.sql("""delete from taskcore.outbox;
        update taskcore.runs set created_at = created_at - interval '60 days',
                                 finished_at = finished_at - interval '60 days'""")
    after = 0
    while after is not None:
        after = history.prune_runs(graph.database, age, after, most).next
    while ledgers.delete_discarded(graph.database, most):
        pass


def left(fleet):
    counts = {table: fleet.sql(f"select count(*) from taskcore.{table}")[0][0] for table in TABLES}
    counts["audit"] = len(fleet.sql("select from taskcore.audit where action = 'submit'"))
    return {table: count for table, count in counts.items() if count}


def ids(fleet):
    return {id for (id,) in fleet.sql("select id from taskcore.runs")}


def test_masters_delete_all_that_old_runs_leave_behind(own):
    master, _ = own.up()
    assert own.client.submit("noisy").wait(30).attempt == 2
    own.client.submit("send", items=["a", "bad"]).wait(30)
    until(lambda: own.client.runs(task="follower", state="succeeded"))
    assert left(own).keys() >= set(TABLES) - {"outbox", "batch_keys"}
    own.sql("update taskcore.runs set finished_at = finished_at - interval '25 hours'")
    for _ in range(2):
        own.master(TASKCORE_RETENTION="1s")
    until(lambda: not left(own))
    assert master.get("/readyz")[0] == 200


def test_the_job_of_a_stopped_run_is_still_to_be_killed_once_the_run_is_gone(own, graph):
    run = own.client.submit("doubtful").stop()
    own.sql(
        """insert into taskcore.jobs (token, run_id, attempt, host, queue, losses)
           values ('spool', %s, 1, 'away', 'default', 0)""",
        run.id,
    )
    sweep(graph)
    assert not ids(own)
    assert own.sql("select * from taskcore.spent_jobs('away', null)") == [("spool", True)]


def test_what_is_in_doubt_stays_and_so_does_the_key_of_a_batch(own, graph):
    master, runner = own.up()
    client = own.client
    doubted = [client.submit("doubtful"), client.submit("send", items=["a", "doubt"])]
    keyed = client.submit("send", items=["a", "b", "bad"], key="2027")
    before = [run.wait(30).items for run in (*doubted, keyed)]
    master.kill(), runner.kill()
    for _ in range(2):
        sweep(graph)
        assert [run.refresh().items for run in (*doubted, keyed)] == before
    assert [item.key for item in client.items(doubted[1])] == ["a", "doubt"]
    assert own.sql("select count(*) from taskcore.items") == [(2,)]
    assert list(client.logs(keyed)) == []
    with pytest.raises(DuplicateRun):
        client.submit("send", items=["a"], key="2027")
    with pytest.raises(WrongState, match="past retention"):
        keyed.retry(all=True)

    doubted[0].settle("failed"), doubted[1].settle("succeeded")
    again = client.submit("send", items=["a"], key="2027", again=True)
    sweep(graph)
    assert ids(own) == {again.id}


def test_a_paused_batch_that_is_marked_keeps_what_is_in_doubt_and_leaves_no_counters(own, graph):
    run = graph.worker.open(own.client.submit("send", items=["a", "b", "c"]))
    first, second = graph.worker.items(run, 2)
    with pytest.raises(WrongState, match="in flight"):
        own.client.mark(run.pause(), "failed")
    graph.worker.items(run, 0, [first, second | {"outcome": "in_doubt", "error": "no answer"}])
    counts = run.refresh().items
    own.client.mark(run, "failed")
    assert own.sql("select from taskcore.worker_counters") == []
    sweep(graph)
    assert run.refresh().items == counts
    assert (counts.succeeded, counts.in_doubt, counts.pending) == (1, 1, 1)


def test_a_short_retention_does_not_let_a_campaign_be_sent_twice_in_a_day(own, graph):
    own.up()
    first = own.client.submit("send", items=["a"]).wait(30)
    until(lambda: history.prune_runs(graph.database, 0, 0, 10) and first.refresh().message)
    with pytest.raises(DuplicateRun):
        own.client.submit("send", items=["a"])


def test_unfinished_and_recent_runs_stay(graph):
    graph.define(a={})
    old = [graph.run("a") for _ in range(7)]
    running = graph.client.submit("a")
    graph.claim("a")
    unfinished = {running.id, graph.client.submit("a").id, graph.client.submit("a").pause().id}
    sweep(graph, age=61 * DAY)
    assert ids(graph.fleet) == unfinished | {run.id for run in old}
    sweep(graph)
    assert ids(graph.fleet) == unfinished


def test_a_run_stays_until_its_event_is_out_and_the_graph_has_seen_it(graph):
    graph.define(a={}, b={"after": "a"})
    run = graph.client.submit("a")
    graph.end_for_master(graph.claim("a")[0])
    sweep(graph)
    graph.settle()
    assert graph.states("b") == ["queued"]
    graph.work("b")
    graph.fleet.sql("update taskcore.outbox set at = at - interval '61 days'")
    assert history.prune_runs(graph.database, 0, 0, 10).deleted == 0
    assert run.refresh().state == "succeeded"


def test_a_join_gets_the_result_of_an_upstream_run_that_ended_long_before(graph):
    graph.define(paid={}, packed={}, ship={"after": ["paid", "packed"], "per": "key"})
    graph.run("paid", result="receipt", key="42")
    sweep(graph)
    graph.run("packed", result="box", key="42")
    upstream = graph.fleet.sql("select upstream from taskcore.runs where task = 'ship'")
    assert upstream == [({"paid": "receipt", "packed": "box"},)]


def test_a_join_of_any_is_not_fired_again_by_a_slow_upstream_run(graph):
    graph.define(a={}, b={"after": "a"}, c={"after": "a"}, d={"after": ["b", "c"], "join": "any"})
    graph.run("a"), graph.work("b"), graph.work("d")
    graph.fleet.sql("delete from taskcore.outbox")
    assert history.prune_runs(graph.database, 0, 0, 10).deleted == 2
    graph.work("c")
    assert graph.states("d") == ["succeeded"]


def test_a_monthly_tick_finds_every_day_of_its_month_and_older_days_go(graph):
    graph.define(
        load={"cron": "0 1 * * *"},
        report={"cron": "0 6 1 * *", "offset": "-1d", "after": "load", "per": "month"},
    )
    past = datetime.now(UTC) - timedelta(days=2)  # so that the last month's tick has passed
    ends = [past.replace(day=1, hour=0, minute=0, second=0, microsecond=0)]
    for _ in range(4):
        ends.insert(0, (ends[0] - timedelta(days=1)).replace(day=1))
    graph.applied_at(ends[0])
    for start, end in pairwise(ends):
        graph.client.backfill("load", start, end - timedelta(seconds=1))
        graph.work("load")
        sweep(graph, most=50)
        graph.client.backfill("report", start, end - timedelta(seconds=1))
        graph.settle()
        assert [run.state for run in graph.work("report")] == ["succeeded"]
    sweep(graph, most=50)
    assert graph.runs("load")[0].time > ends[2]


def test_a_daily_task_finds_the_monthly_run_on_the_last_day(graph):
    graph.define(
        rates={"cron": "0 0 1 * *"},
        sales={"cron": "0 1 * * *"},
        bill={"after": ["rates", "sales"], "per": "day"},
    )
    first = (datetime.now(UTC) - timedelta(days=70)).replace(day=1, hour=0, minute=0, second=0)
    first -= timedelta(seconds=1)
    graph.applied_at(first - timedelta(days=1))
    graph.client.backfill("rates", first, first + timedelta(days=1))
    graph.work("rates")
    for day in (0, 10, 20, 27):
        graph.client.backfill("sales", first + timedelta(day), first + timedelta(day + 1))
        graph.work("sales")
        assert len(graph.work("bill")) == 1
        sweep(graph)
    assert len(graph.runs("sales")) < 4


def test_what_people_did_is_audited_for_longer_than_what_programs_submitted(own, graph):
    own.sql("""delete from taskcore.audit;
        insert into taskcore.audit (at, actor, role, action)
        select now() - age * interval '1 day', 'a', 'r', action
        from unnest('{401,399,29}'::int[]) age, unnest('{stop,submit,schedule}'::text[]) action
        order by age desc""")
    while history.prune_records(graph.database, 30 * DAY, 1):
        pass
    kept = own.sql("select action, extract(day from now() - at) from taskcore.audit order by 2, 1")
    assert kept == [("schedule", 29), ("stop", 29), ("submit", 29), ("stop", 399)]


def test_an_alert_stays_until_it_has_been_sent(own, graph):
    own.sql("""insert into taskcore.alerts (at, kind, subject, task, message, routed)
        select now() - age * interval '1 day', 'failed', subject, 'a', '', subject <> 'unrouted'
        from (values (40, 'unrouted'), (40, 'unsent'), (40, 'sent'), (1, 'new')) a (age, subject);
        insert into taskcore.deliveries (alert_id, receiver, sent_at)
        select id, 'env:A', case when subject <> 'unsent' then now() end from taskcore.alerts
        where routed;
        insert into taskcore.idempotency_keys
        values (1, now() - interval '25 hours', 'old', '', '[]'), (1, now(), 'new', '', '[]')""")
    while history.prune_records(graph.database, 30 * DAY, 1):
        pass
    kept = own.sql("select subject from taskcore.alerts order by id")
    assert kept == [("unrouted",), ("unsent",), ("new",)]
    assert own.sql("select key from taskcore.idempotency_keys") == [("new",)]


def test_a_job_that_no_runner_comes_for_goes_after_its_run_and_so_does_a_dead_token(own, graph):
    graph.define(a={})
    own.sql(f"""insert into taskcore.jobs (token, run_id, attempt, host, queue, losses, started_at)
        select token, run, 1, 'a-pod-that-is-gone', 'default', 0, now() - age * interval '1 day'
        from (values ('old', 1, 31), ('new', 2, 29), ('live', {graph.client.submit("a").id}, 31))
            j (token, run, age);
        insert into taskcore.tokens (digest, name, role, created_at, revoked_at, expires_at)
        select name, name, 'viewer', now() - interval '3 years',
               now() - revoked * interval '1 day', now() - expired * interval '1 day'
        from (values ('revoked', 401, -1), ('expired', null, 401), ('lately', 399, 399),
                     ('live', null, -1)) t (name, revoked, expired)""")
    while history.prune_records(graph.database, 30 * DAY, 1):
        pass
    assert own.sql("select token from taskcore.jobs order by 1") == [("live",), ("new",)]
    assert own.sql("select name from taskcore.tokens order by 1") == [("lately",), ("live",)]


def test_a_retention_that_may_mean_days_is_refused(monkeypatch):
    monkeypatch.setenv("TASKCORE_RETENTION", "90")
    with pytest.raises(InvalidInput, match="90d"):
        settings.retention()
    monkeypatch.delenv("TASKCORE_RETENTION")
    assert settings.retention() == 30 * DAY
