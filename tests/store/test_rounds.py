"""Interleavings that break the obvious way to write rounds, claims, limits and leases."""

from datetime import datetime

import psycopg
import pytest

from taskcore import App
from taskcore.execution.outcome import SUCCEEDED, Outcome
from taskcore.execution.ports import ItemRequest
from taskcore.store.claims.rounds import WorkerStore
from taskcore.store.db.database import Database
from taskcore_master.recovery import Recovery

app = App("rounds")
app.task(lambda ctx, **params: None, name="plain")
app.task(lambda ctx: None, name="single", concurrency=1)
app.task(lambda ctx: None, name="nightly", window="22:00-06:00", timezone="Europe/Berlin")
app.batch(lambda ctx, item: None, name="batch", concurrency=10, retries=1, backoff=0)


def batch(fleet, worker, count=20, **options):
    return worker.open(fleet.client.submit("batch", items=range(count), **options))


def keys(claimed):
    return sorted(int(each["key"]) for each in claimed)


def test_a_round_that_is_sent_twice_counts_once(own, worker):
    a = worker()
    run = batch(own, a)
    first, second, third = a.items(run, 3)
    outcomes = [first, second | {"outcome": "failed"}, third | {"outcome": "rejected"}]
    assert 1 in keys(a.items(run, 3, outcomes)), "the failed item is claimed again at once"
    a.items(run, 0, outcomes, held=3)
    assert (run.refresh().items.succeeded, run.items.failed, run.items.running) == (1, 1, 3)
    own.check_counters(run)


def test_reconnecting_waits_for_the_old_round_fences_it_and_hands_back_its_claims(
    own, worker, blocked
):
    old, new = worker(), worker()
    run = batch(own, old)
    [held] = old.items(run, 1)
    old.begin()
    unheard = old.items(run, 4, held=1)
    sql = "select taskcore.reconnect_worker(%s, 1, '{}', %s::bigint[])"
    reconnected = blocked(new.value, sql, old.id, [held["id"]])
    old.conn.execute("commit")
    reconnected.result()
    with pytest.raises(psycopg.Error, match="given up"):
        old.items(run, 1)
    old.epoch = 1
    assert old.items(run, 4, held=1) == unheard
    own.check_counters(run)


def test_items_that_the_cursor_passed_while_they_were_locked_are_found_before_the_end(own, worker):
    a, b = worker(), worker()
    run = batch(own, a, 6)
    a.begin()
    a.value("select count(*) from (select from taskcore.items order by id limit 2 for update) x")
    claimed = b.items(run, 10)
    assert keys(claimed) == [2, 3, 4, 5]
    a.conn.execute("rollback")
    assert b.items(run, 10, claimed) == []
    assert b.conclude(run).state == "running"
    claimed = b.items(run, 10)
    assert keys(claimed) == [0, 1]
    b.items(run, 0, claimed)
    assert b.conclude(run).items.succeeded == 6


def test_a_batch_closes_on_its_ledger_and_not_on_its_counters(own, worker):
    a = worker()
    run = batch(own, a, 3)
    a.items(run, 0, a.items(run, 2))
    own.sql("update taskcore.worker_counters set succeeded = 3")
    assert (a.conclude(run).state, run.items.pending) == ("running", 1)


def test_a_value_that_postgresql_refuses_fails_no_other_slot(own, worker):
    a = worker()
    run = batch(own, a, 5)
    claimed = a.items(run, 3)
    results = ["1", "NaN", '"\ud800"']
    outcomes = [Outcome(c["id"], 1, SUCCEEDED, r) for c, r in zip(claimed, results, strict=True)]
    reply = WorkerStore(own.database_url, a.id).item_round(outcomes, ItemRequest(run.id, 0, 3, 1))
    assert len(reply.claimed) == 2
    rows = list(own.client.items(run, "succeeded"))
    assert [(row.result, bool(row.error)) for row in rows] == [
        (1, False),
        (None, True),
        (None, True),
    ]


def test_a_pause_waits_for_the_round_in_progress_so_that_no_claim_follows_it(own, worker, blocked):
    a = worker()
    run = batch(own, a)
    a.begin()
    claimed = a.items(run, 2)
    paused = blocked(own.client.pause, run)
    a.conn.execute("commit")
    assert paused.result().items.running == 2
    assert a.items(run, 2, claimed) == []


def test_a_claim_takes_no_more_than_was_asked_and_skips_what_another_holds(own, worker):
    runs = own.client.submit_many("plain", [{}] * 50)
    own.sql("analyze taskcore.runs")
    a, b = worker(), worker()
    a.begin()
    assert [each["id"] for each in a.runs("plain", 3)] == [run.id for run in runs[:3]]
    assert [each["id"] for each in b.runs("plain", 2)] == [run.id for run in runs[3:5]]


def test_a_run_that_comes_back_behind_the_cursor_does_not_wait_for_the_backlog(own, worker):
    a = worker()
    own.client.submit_many("plain", [{}] * 9)
    first, _ = a.next_runs("plain", 2)
    a.cursors["plain"]["cursor_at"] = "infinity"
    [third] = a.next_runs("plain", 1, [first | {"outcome": "returned"}])
    assert third["id"] == first["id"] + 2
    a.cursors["plain"]["cursor_at"] = "2020-01-01Z"
    assert a.next_runs("plain", 1) == [first]


def test_runs_that_are_blocked_finished_or_far_off_cost_a_claim_and_a_heartbeat_nothing(
    own, worker
):
    own.stop_autovacuum()
    a = worker()
    own.client.submit("plain")
    a.runs("plain", 0, a.runs("plain", 1))  # so that plans are made while the tables are empty
    own.client.submit_many("single", [{}] * 30_000)
    own.sql("""insert into taskcore.runs
                   (task, state, params, time, due_at, created_at, finished_at)
               select 'plain', state::taskcore.run_state, '{}', now(), now() + '1 day', now(),
                      case when state = 'succeeded' then now() end
               from generate_series(1, 10000), unnest('{scheduled,succeeded}'::text[]) state""")
    own.client.submit_many("plain", [{}] * 2)
    assert len(a.runs("single", 10)) == 1
    assert 0 < a.rows_read(lambda: a.runs("plain", 0, a.runs("plain", 10))) < 100
    assert a.rows_read(lambda: a.runs("single", 10)) < 100
    assert a.rows_read(lambda: a.value("select taskcore.heartbeat(%s)", a.runner)) < 100


def test_an_old_open_transaction_does_not_make_rounds_reread_the_ledger(own, worker):
    own.stop_autovacuum()
    a, old = worker(), worker()
    run = batch(own, a, 3_000)
    old.conn.execute("begin isolation level repeatable read; select txid_current()")
    claimed = []
    for _ in range(200):
        claimed = a.items(run, 10, claimed)
    assert 0 < a.rows_read(lambda: a.items(run, 10, claimed)) < 500


def test_nor_does_it_make_the_rounds_of_a_backlog_reread_the_runs_that_have_ended(own, worker):
    own.stop_autovacuum()
    a, old = worker(), worker()
    own.client.submit_many("plain", [{}] * 6_000)
    claimed = []

    def round_():
        claimed[:] = a.next_runs("plain", 100, claimed)
        a.cursors["plain"]["cursor_at"] = "infinity"  # however slow this machine is

    old.conn.execute("begin isolation level repeatable read; select txid_current()")
    reads = [a.rows_read(round_) for _ in range(50)]
    assert 0 < reads[-1] <= 2 * reads[2]


def test_two_claims_at_once_respect_a_concurrency_of_one(own, worker, blocked):
    own.client.submit_many("single", [{}] * 2)
    a, b = worker(), worker()
    a.begin()
    assert len(a.runs("single", 5)) == 1
    second = blocked(b.runs, "single", 5)
    a.conn.execute("commit")
    assert second.result() == []


def test_two_rounds_at_once_respect_a_batchs_concurrency(own, worker, blocked):
    a, b = worker(), worker()
    run = batch(own, a)
    a.begin()
    assert len(a.items(run, 7)) == 7
    second = blocked(b.items, run, 7)
    a.conn.execute("commit")
    assert len(second.result()) == 3


def test_a_second_run_is_owed_its_half_of_the_slots_and_gets_the_next_free_ones(own, worker):
    a, b = worker(), worker()
    large, small = batch(own, a, 100, tenant="large"), batch(own, a, 100, tenant="small")
    first = a.items(large, 50)
    assert (len(first), b.items(small, 50)) == (10, [])
    assert a.items(large, 50, first[:3], held=7) == []
    assert len(b.items(small, 50)) == 3
    assert len(a.items(large, 50, first[3:])) == 5
    assert len(b.items(small, 50, held=3)) == 2


def test_a_worker_takes_only_runs_whose_parameters_its_code_has(own, worker):
    old, new, _ = own.client.submit_many("plain", [{"a": 1}, {"a": 1, "b": 2}, {}])
    a = worker()
    assert [each["id"] for each in a.runs("plain", 9, accepted=["a"], required=["a"])] == [old.id]
    assert [each["id"] for each in a.runs("plain", 9, required=["b"])] == [new.id]


def test_parameters_that_only_outdated_code_refuses_go_back_to_the_queue(own, worker):
    run = own.client.submit("plain")
    a = worker()
    [claim] = a.runs("plain", 1)
    a.runs("plain", 0, [claim | {"outcome": "unfit", "result": "another signature", "error": "no"}])
    assert (run.refresh().state, run.attempt) == ("scheduled", 0)


def expire(fleet):
    fleet.sql("update taskcore.runners set lease = 0.001, seen_at = now() - interval '1 hour'")


def test_a_worker_that_was_given_up_can_record_and_claim_nothing(own, worker):
    a = worker()
    plain, run = own.client.submit("plain"), batch(own, a)
    claimed_runs, claimed_items = a.runs("plain", 1), a.items(run, 10)
    expire(own)
    b = worker()
    assert b.value("select taskcore.recover_runner(60)") == "by hand"
    assert len(b.items(run, 10)) == 10 and len(b.runs("plain", 1)) == 1
    for call in (lambda: a.runs("plain", 1, claimed_runs), lambda: a.items(run, 1, claimed_items)):
        with pytest.raises(psycopg.Error, match="given up"):
            call()
    sent = psycopg.types.json.Json(claimed_items)
    assert a.value("select taskcore.record_items(%s, %s, %s)", a.id, run.id, sent) == 0
    assert (plain.refresh().attempt, run.refresh().items.running) == (2, 10)
    assert a.value("select taskcore.heartbeat(%s)", a.runner) is None


def test_recovery_never_overwrites_a_run_that_ends_as_it_looks(own, worker, blocked):
    a = worker()
    run = own.client.submit("plain")
    claimed = psycopg.types.json.Json(a.runs("plain", 1))
    expire(own)
    a.begin()
    a.value("select taskcore.record_runs(%s, %s)", a.id, claimed)
    recovered = blocked(worker().value, "select taskcore.recover_runner(60)")
    a.conn.execute("commit")
    assert recovered.result() == "by hand"
    assert (run.refresh().state, own.client.attempts(run)) == ("succeeded", [])


def test_a_master_counts_only_the_time_in_which_it_reached_the_database(own, worker):
    worker()
    own.sql("update taskcore.runners set lease = 0.05, seen_at = now() - interval '1 hour'")
    recovery = Recovery(Database(own.database_url))
    for now in (100, 100.04, 200, 200.04):
        assert recovery.step(now) is None
    assert recovery.step(200.06) == 0
    assert own.client.runners() == []


@pytest.mark.parametrize(
    ("at", "hours"),
    [
        ("2027-01-10T22:00+01:00", 0),
        ("2027-01-10T05:59+01:00", 0),
        ("2027-01-10T06:00+01:00", 16),
        ("2027-07-10T19:00+00:00", 1),
    ],
)
def test_a_window_may_span_midnight_and_keeps_to_its_zone(own, at, hours):
    sql = "select taskcore.window_opens_in(t, %s) from taskcore.tasks t where name = 'nightly'"
    assert own.sql(sql, datetime.fromisoformat(at)) == [(hours * 3600,)]
