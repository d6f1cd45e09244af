"""Tenants take turns at a task's slots, and each keeps to its own limits."""

from collections import Counter
from datetime import timedelta

import pytest

from taskcore import App

app = App("turns")
app.task(lambda ctx, **params: None, name="plain")
app.task(lambda ctx, **params: None, name="single", concurrency=1)
app.task(lambda ctx, **params: None, name="two_each", tenant_concurrency=2)
app.task(lambda ctx, **params: None, name="hourly", tenant_rate="1/h")
app.batch(lambda ctx, item: None, name="batch", concurrency=12)
app.batch(lambda ctx, item: None, name="narrow", concurrency=1)
app.batch(lambda ctx, item: None, name="batch_three_each", concurrency=12, tenant_concurrency=3)
app.batch(lambda ctx, item: None, name="batch_hourly", tenant_rate="1/h")


def fill(fleet, task, tenants, each=1, due="now()", params="{}"):
    """Queues runs for a number of tenants, or for those that are named."""
    names = [f"t{n:05}" for n in range(tenants)] if isinstance(tenants, int) else tenants
    fleet.sql(
        f"""insert into taskcore.runs (task, tenant, state, params, time, due_at, created_at)
            select %s, tenant, 'queued', %s, now(), {due}, now()
            from unnest(%s::text[]) tenant, generate_series(1, %s)""",
        *(task, params, names, each),
    )


def tenants(claimed):
    return Counter(each["tenant"] for each in claimed)


def test_a_small_tenants_run_gets_the_next_slot_behind_a_backlog(own, worker):
    a = worker()
    fill(own, "plain", ["big"], 2_000)
    for small in ("a", "z", None):
        assert tenants(a.next_runs("plain", 8)) == {"big": 8}
        own.client.submit("plain", tenant=small)
        assert tenants(a.next_runs("plain", 1) + a.next_runs("plain", 1)) == {"big": 1, small: 1}


@pytest.mark.parametrize("count", [3, 40])
def test_slots_are_dealt_evenly_and_each_tenants_runs_start_in_order(own, worker, count):
    a, claimed = worker(), []
    fill(own, "plain", count - 1, 30)
    fill(own, "plain", [None], 30)
    for size in [1, 2, 7, 1, 50, 5, 4]:
        claimed += (got := a.next_runs("plain", size))
        turns = tenants(claimed).values()
        assert len(got) == size
        assert max(turns) - (min(turns) if len(turns) == count else 0) <= 1
    passed_over = """select count(*) from taskcore.runs a, taskcore.runs b
                     where a.tenant is not distinct from b.tenant and a.id < b.id
                       and a.state = 'queued' and b.state = 'running'"""
    assert a.value(passed_over) == 0


def test_what_a_tenant_cannot_use_goes_to_the_others_until_nothing_is_left(own, worker):
    a = worker()
    fill(own, "plain", ["big"], 40)
    fill(own, "plain", ["one", "two"])
    fill(own, "plain", ["later"], due="now() + interval '1h'")
    assert tenants(a.next_runs("plain", 20)) == {"big": 18, "one": 1, "two": 1}
    assert tenants(a.next_runs("plain", 50)) == {"big": 22}
    assert a.next_runs("plain", 50) == []
    assert a.reply["wait"] == pytest.approx(3600, abs=600)


def test_a_worker_overtakes_another_that_is_claiming_from_the_same_tenants(own, worker):
    a, b = worker(), worker()
    fill(own, "plain", 100)
    a.begin()
    first = a.next_runs("plain", 30)
    assert len(tenants(first + b.next_runs("plain", 30))) == 60


def test_a_tenants_lone_run_costs_no_second_claim(own, worker):
    a = worker()
    own.client.submit("plain", tenant="acme")
    assert len(a.next_runs("plain", 1)) == 1 and a.reply["wait"] is None


def test_a_run_that_is_committed_behind_a_tenants_head_is_found(own, worker):
    a = worker()
    fill(own, "plain", ["big"], 4)
    assert len(a.next_runs("plain", 3)) == 3
    fill(own, "plain", ["big"], due="now() - interval '1h'")
    claimed = a.next_runs("plain", 3)
    assert len(claimed) == 2 or a.reply["wait"] == 0
    assert len(claimed + a.next_runs("plain", 3)) == 2


def test_under_a_limit_the_turns_are_exact_whichever_worker_claims(own, worker):
    fill(own, "single", ["a", "b", "c"], 20)
    order = []
    for each in [worker() for _ in range(3)] * 2:
        [claim] = each.next_runs("single", 5)
        each.runs("single", 0, [claim])
        order.append(claim["tenant"])
    assert order[0] == "a", "the oldest run goes first"
    assert sorted(order[:3]) == ["a", "b", "c"] and order[3:] == order[:3]


def test_a_worker_passes_a_tenants_runs_that_its_code_refuses_in_short_rounds(own, worker):
    a = worker()
    fill(own, "plain", ["old"], 3_000, params='{"gone": 1}')
    fill(own, "plain", ["older"], 1_100, params='{"gone": 1}')
    fill(own, "plain", ["old", "new"])
    claimed = []
    for _ in range(99):
        assert a.rows_read(lambda: claimed.extend(a.next_runs("plain", 4, accepted=[]))) < 1_500
        if a.reply["wait"] is None:
            break
        a.cursors["plain"]["turns"] |= {"walk_at": None, "heads_at": "infinity"}
    assert tenants(claimed) == {"old": 1, "new": 1}
    assert a.reply["wait"] is None, "it rests once it has passed them all"


@pytest.mark.parametrize("task", ["plain", "two_each"])
def test_it_passes_them_in_short_rounds_among_many_tenants_too(own, worker, task):
    a, claimed = worker(), []
    fill(own, task, 20, 200, params='{"gone": 1}')
    fill(own, task, 20)
    for _ in range(99):
        assert a.rows_read(lambda: claimed.extend(a.next_runs(task, 8, accepted=[]))) < 2_000
        if len(claimed) == 20:
            break
        a.cursors[task]["turns"] |= {"walk_at": None, "heads_at": "infinity"}
    assert len(tenants(claimed)) == 20


def test_a_long_stretch_of_them_is_passed_however_long_that_takes(own, worker):
    a, claimed = worker(), []
    fill(own, "plain", ["old"], 3_000, params='{"gone": 1}')
    fill(own, "plain", ["old"])
    for _ in range(7):
        claimed += a.next_runs("plain", 4, accepted=[])
        turns = a.cursors["plain"]["turns"]
        turns["heads_at"] = a.value(
            "select to_json(%s::timestamptz - interval '4s')", turns["heads_at"]
        )
    assert len(claimed) == 1


def test_a_claim_reads_no_more_among_many_tenants_or_behind_an_old_snapshot(own, worker):
    a, old = worker(), worker()
    old.conn.execute("begin isolation level repeatable read; select from taskcore.runs")
    fill(own, "plain", ["big"], 3_000)
    a.next_runs("plain", 2_000)
    a.cursors["plain"]["turns"]["heads_at"] = "infinity"
    assert a.rows_read(lambda: a.next_runs("plain", 10)) < 150, "its head skips the dead rows"
    fill(own, "plain", 10_000)
    a.next_runs("plain", 10)
    a.cursors["plain"]["turns"] |= {"walk_at": None, "after": "t05000"}
    assert a.rows_read(lambda: a.next_runs("plain", 10)) < 150
    assert a.rows_read(lambda: a.value("select taskcore.heartbeat(%s)", a.runner)) < 2_100


def test_a_task_without_tenants_reads_nothing_of_another_tasks_tenants(own, worker):
    a = worker()
    fill(own, "plain", [None], 100)
    a.next_runs("plain", 1)
    alone = a.rows_read(lambda: a.next_runs("plain", 10))
    fill(own, "single", 1_000)
    assert a.rows_read(lambda: a.next_runs("plain", 10)) == alone
    assert "turns" not in a.cursors["plain"]


def test_tenant_concurrency_holds_across_workers_and_leaves_the_rest_to_others(
    own, worker, blocked
):
    a, b = worker(), worker()
    fill(own, "two_each", ["big", "other"], 100)
    fill(own, "two_each", [None], 3)
    a.begin()
    first = a.next_runs("two_each", 3)
    second = blocked(b.next_runs, "two_each", 50)
    a.conn.execute("commit")
    assert tenants(first + second.result()) == {"big": 2, "other": 2, None: 3}
    assert b.reply["limited"]
    waiting = own.client.submit("two_each", tenant="big")
    assert "Its tenant is at its concurrency of 2." in own.client.why(waiting)
    ended = [each for each in first if each["tenant"] == "big"]
    assert tenants(a.next_runs("two_each", 50, ended)) == {"big": 1}


def test_a_tenant_at_its_limit_attaches_again_to_its_jobs_that_go_on(own, worker):
    fill(own, "two_each", ["acme"], 5)
    own.sql(
        """update taskcore.tasks set outlives_runner = true;
           insert into taskcore.jobs (token, run_id, attempt, queue, host, losses)
           select id, id, 1, 'default', 'here', 0 from taskcore.runs order by id desc limit 2"""
    )
    claimed = worker().next_runs("two_each", 5)
    assert {(each["id"],) for each in claimed} == set(own.sql("select run_id from taskcore.jobs"))


def test_tenant_rate_holds_for_each_tenant_and_says_when_to_claim_again(own, worker):
    a, b = worker(), worker()
    fill(own, "hourly", ["big", "other"], 3)
    assert tenants(a.next_runs("hourly", 10)) == {"big": 1, "other": 1}
    assert b.next_runs("hourly", 10) == []
    assert b.reply["wait"] == pytest.approx(3600, abs=600)
    waiting = own.client.submit("hourly", tenant="big")
    assert "Its tenant is limited to 1 starts in 3600s." in own.client.why(waiting)
    own.sql("update taskcore.buckets set used_at = used_at - %s", timedelta(days=9))
    assert tenants(b.next_runs("hourly", 10)) == {"big": 1, "other": 1}, "no burst is saved up"


def test_thousands_of_tenants_at_their_limits_hold_up_nobody(own, worker):
    a = worker()
    fill(own, "hourly", 10_000, 2)
    own.sql(
        """insert into taskcore.buckets select distinct task, tenant, 0, 0, now(), now()
           from taskcore.runs where tenant <> 't09000'"""
    )
    assert a.next_runs("hourly", 4) == [] and a.reply["wait"] is not None
    own.client.submit("hourly", tenant="newcomer")
    claimed = []
    assert a.rows_read(lambda: claimed.extend(a.next_runs("hourly", 4))) < 1_500
    assert tenants(claimed) == {"newcomer": 1}
    for _ in range(10):  # the walk goes on from where it gave up
        own.sql("update taskcore.limits set turns.walk_at = null")
        claimed += a.next_runs("hourly", 4)
    assert tenants(claimed) == {"newcomer": 1, "t09000": 1}


def batches(fleet, worker, task, tenant, count=1, items=40):
    submit = fleet.client.submit
    keys = (f"{items}-{n}" for n in range(count))
    return [worker.open(submit(task, items=range(items), tenant=tenant, key=x)) for x in keys]


def test_a_batch_opens_beside_another_tenants_hundred_and_gets_the_next_slot(own, worker):
    a = worker()
    many = batches(own, a, "narrow", "big", 100, items=2)
    own.client.submit("narrow", items=[1], tenant="big", key="one too many")
    assert a.runs("narrow", 5) == []
    held = a.items(many[0], 1)
    for run in many[1:10]:
        assert a.items(run, 1) == []
    [small] = batches(own, a, "narrow", "small", items=1)
    assert small.refresh().state == "running" and a.items(small, 1) == []
    assert a.items(many[0], 1, held) == [] and a.items(many[1], 1) == []
    [item] = a.items(small, 1)
    a.items(small, 1, [item])
    assert len(a.items(many[1], 1)) == 1, "the other tenant's batches keep their own line"


def settle(worker, runs, rounds=5):
    """Each batch's slots, after all have finished and claimed items a few times."""
    held = {run.id: [] for run in runs}
    for run in runs * rounds:
        held[run.id] = worker.items(run, 12, held[run.id])
    return [len(each) for each in held.values()]


def test_items_share_the_slots_by_tenant_and_then_by_batch(own, worker):
    a = worker()
    runs = batches(own, a, "batch", "big", 3, items=99) + batches(own, a, "batch", None, items=99)
    assert settle(a, runs) == [2, 2, 2, 6]


def test_tenant_concurrency_counts_the_items_of_all_a_tenants_batches(own, worker):
    a, task = worker(), "batch_three_each"
    runs = batches(own, a, task, "big", 3) + batches(own, a, task, None, items=99)
    assert settle(a, runs) == [1, 1, 1, 9]
    assert worker().items(runs[0], 5) == []
    assert "Its tenant is at its concurrency of 3." in own.client.why(runs[0])


def test_tenant_rate_counts_the_items_of_all_a_tenants_batches(own, worker):
    a, task = worker(), "batch_hourly"
    runs = batches(own, a, task, "big", 2) + batches(own, a, task, "other")
    assert [len(a.items(run, 5)) for run in runs] == [1, 0, 1]
    assert len(a.items(batches(own, a, task, None)[0], 32)) == 30, "no slot is kept for them"


def test_a_scanner_that_is_behind_converts_each_tenants_oldest_timers_in_turn(own, worker):
    own.sql(
        """insert into taskcore.timers (task, key, tenant, params, due_at)
           select 'plain', n, case when n <= 5000 then 'big' else 'small ' || n end, '{}',
                  now() - interval '1h' + n * interval '1ms'
           from generate_series(1, 5300) n"""
    )
    a = worker()
    for _ in range(2):
        assert a.rows_read(lambda: a.value("select taskcore.scan_timers(30, 60, 400)")) < 5_000
    assert a.value("select count(*) from taskcore.runs where tenant <> 'big'") == 300
    big = "select array[count(*), max(key::integer)] from taskcore.runs where tenant = 'big'"
    assert a.value(big) == [800, 800]
