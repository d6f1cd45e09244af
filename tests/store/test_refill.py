"""The short round of a large batch must do just what the full round would."""

import json
import random

import pytest

from taskcore import App
from taskcore.execution.outcome import SUCCEEDED, Outcome
from taskcore.execution.ports import ItemRequest
from taskcore.store.claims.outcomes import outcome_arguments
from taskcore.store.claims.rounds import WorkerStore

app = App("refill")
app.batch(lambda ctx, item: None, name="batch", concurrency=6)

STATE = """
    select json_build_array(
        (select json_agg(x order by run_id, worker_id)
         from (select run_id, worker_id, running, succeeded, weight_done, first_tries, slots, owed
               from taskcore.worker_counters) x),
        (select json_agg(json_build_array(id, state, worker_id, attempt, result) order by id)
         from taskcore.items where state <> 'pending'))"""
FULL = "select taskcore.item_round(%s, 0, %s, %s, %s, %s, 1)"
SHORT = "select taskcore.refill_slots(%s, %s, %s, %s, 1, %s::bigint[], %s::integer[], %s)"


def successes(claimed):
    return [Outcome(each["id"], each["attempt"], SUCCEEDED, each["key"]) for each in claimed]


def as_json(claimed):
    return [each | {"result": each["key"]} for each in claimed]


def tried(worker, sql, *params):
    """The reply, and the state that it would leave."""
    worker.begin()
    found = worker.value(sql, *params), worker.value(STATE)
    worker.conn.execute("rollback")
    return found


def short_round(worker, run, done, in_use, want):
    return tried(
        worker, SHORT, worker.id, run.id, in_use, want, *outcome_arguments(successes(done))[1:]
    )


def test_it_records_and_claims_the_same_as_a_full_round_or_else_nothing(own, worker):
    dice, workers = random.Random(7), [worker(), worker(), worker()]
    runs = [workers[0].open(own.client.submit("batch", items=range(n))) for n in (330, 12)]
    held = {(each, run.id): [] for each in workers for run in runs}
    short_rounds = 0
    for step in range(200):
        a = dice.choice(workers[: 1 + step // 40])
        run = dice.choice(runs) if 120 < step < 160 else runs[0]
        mine, want = held[a, run.id], dice.choice([1, 3, 6, 6])
        dice.shuffle(mine)
        cut = dice.randint(min(1, len(mine)), len(mine))
        done, kept = mine[:cut], mine[cut:]
        if done:
            before = a.value(STATE)
            short, state = short_round(a, run, done, len(kept), want)
            full, expected = tried(
                a, FULL, a.id, run.id, json.dumps(as_json(done)), len(kept), want
            )
            assert state == (expected if short else before), f"step {step}"
            if short:
                assert short["claimed"] == full["claimed"]
                short_rounds += 1
        held[a, run.id] = kept + a.items(run, want, as_json(done), held=len(kept))
        assert sum(map(len, held.values())) <= 6
    assert short_rounds > 30


def test_it_gives_way_to_every_other_limit(own, worker):
    a = worker()
    run = a.open(own.client.submit("batch", items=range(30)))
    done = a.items(run, 6)
    assert len(short_round(a, run, done, 0, 6)[0]["claimed"]["id"]) == 6
    for change in (
        "tasks set concurrency = 5",
        "tasks set rate_starts = 1, rate_seconds = 1",
        "tasks set window_opens = '01:00', window_closes = '02:00'",
        "tasks set keep = 'failed'",
        "tasks set pause_on_failures = 0.5",
        "limits set throttled = true",
        "limits set circuit_open_until = now()",
        "ledgers set braked = true",
        "ledgers set withheld = 1",
        "runs set halt = 'stop'",
        "runs set trial_end = 1",
        "runs set pause_on_failures = 0.5",
    ):
        a.begin()
        a.conn.execute(f"update taskcore.{change}")
        assert a.value(SHORT, a.id, run.id, 0, 6, *outcome_arguments(successes(done))[1:]) is None
        a.conn.execute("rollback")


@pytest.mark.parametrize("wanted", [6, 9])
def test_a_worker_that_has_every_slot_asks_for_no_more_until_work_ends(own, worker, wanted):
    a = worker()
    run = a.open(own.client.submit("batch", items=range(30)))
    done = a.items(run, wanted)
    assert a.reply["wait"] > 0
    store = WorkerStore(own.database_url, a.id)
    assert store.item_round(successes(done), ItemRequest(run.id, 0, wanted, 1)).wait > 0
    # The same outcomes once more, and one of an attempt that is not the item's, change nothing.
    stale = Outcome(done[-1]["id"] + 1, 2, SUCCEEDED)
    store.item_round([*successes(done), stale], ItemRequest(run.id, 5, 1, 1))
    rows = own.client.items(run, "succeeded")
    assert [row.result for row in rows] == [0, 1, 2, 3, 4, 5]
    own.check_counters(run)
