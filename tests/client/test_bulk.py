"""An action on many reaches exactly what was counted, by the rules of the single action."""

import pytest

from taskcore import App, InvalidInput
from taskcore.client.search import bulk
from taskcore.store.search import runs
from tests.harness.waiting import until

app = App()
_FAIL = """update taskcore.runs set state = 'failed', error = 'Timeout', attempt = 1, failures = 1,
               finished_at = clock_timestamp(), unique_key = null, end_reason = %s
           where id = any(%s)"""


@app.task()
def send(ctx, n: int = 0):
    pass


@app.batch()
def greet(ctx, item):
    pass


def failed(own, count=1, end_reason=None, **how):
    ids = [run.id for run in own.client.submit_many("send", [{}] * count, **how)]
    own.sql(_FAIL, end_reason, ids)
    return ids


def states(own, ids):
    return [own.client.get(id).state for id in ids]


def reasons(groups):
    return {
        (each.reason_code, (each.reason_args or {}).get("state")): each.targets for each in groups
    }


def test_a_retry_leaves_out_what_is_in_doubt_replaced_or_stopped_unless_named(own):
    client = own.client
    plain, doubted, final, replaced = (
        failed(own, 2, why) for why in (None, "in_doubt", "final", None)
    )
    own.sql("update taskcore.runs set superseded = true where id = any(%s)", replaced)
    stopped = [client.submit("send").stop().id]

    counted = client.retry_many(task="send", dry_run=True)
    assert (counted.count, counted.targets, states(own, plain)) == (2, plain, ["failed"] * 2)
    assert {kind: sorted(ids) for kind, ids in reasons(counted.left_out).items()} == {
        ("left_out_of_retry", "in_doubt"): doubted,
        ("left_out_of_retry", "replaced"): replaced,
        ("left_out_of_retry", "stopped"): stopped,
        ("retry_failed_for_good", None): final,
    }
    assert client.retry_many(task="send", all=True).targets == plain + final
    assert client.retry_many(state="stopped").targets == stopped
    assert states(own, plain + final + stopped) == ["queued"] * 5
    # Named, these meet the rule of a single retry.
    for state, code in (("in_doubt", "retry_in_doubt"), ("replaced", "retry_superseded")):
        done = client.retry_many(state=state)
        assert (done.count, [each.reason_code for each in done.left_out]) == (0, [code])


def test_a_retry_leaves_out_runs_that_were_skipped_unless_named(own, worker):
    own.sql("update taskcore.tasks set expires = 60 where name = 'send'")
    expired, declined = (own.client.submit("send").id for _ in range(2))
    own.sql("update taskcore.runs set due_at = now() - interval '1h' where id = %s", expired)
    own.sql("select taskcore.sweep_runs()")
    by_hand = worker()
    by_hand.runs("send", 0, [by_hand.runs("send", 1)[0] | {"outcome": "skipped", "error": "No."}])
    plain = failed(own)

    done = own.client.retry_many(task="send")
    assert done.targets == plain
    assert sorted(reasons(done.left_out)["left_out_of_retry", "skipped"]) == [expired, declined]
    assert own.client.retry_many(state="skipped").targets == [expired, declined]


def test_it_reaches_what_was_counted_and_reports_what_it_could_not_change(own, monkeypatch):
    client = own.client
    monkeypatch.setattr(runs, "CANDIDATES", 4)
    kept = failed(own, 9)
    [marked], [gone], [taken] = failed(own), failed(own), failed(own, keys=["taken"])
    [first], [twin] = failed(own, keys=["twin"]), failed(own, keys=["twin"])
    counted = client.retry_many(error="timeout", dry_run=True)
    later = failed(own)
    client.mark(marked, "skipped")
    client.submit("send", key="taken")
    own.sql("delete from taskcore.runs where id = %s", gone)

    done = client.retry_many(counted=counted)
    assert (counted.count, done.count, done.targets) == (14, 10, [*kept, first])
    assert {code: ids for (code, _), ids in reasons(done.refused).items()} == {
        "changed_since_confirmed": [marked],
        "counted_run_is_gone": [gone],
        "duplicate_key": [taken, twin],
    }
    assert states(own, [*later, marked, twin]) == ["failed", "skipped", "failed"]
    assert sorted(change.run for change in client.audit(action="retry")) == done.targets
    assert client.retry_many(counted=counted).count == 0


def test_a_retry_of_many_leaves_each_run_as_a_single_retry_would(own):
    alone, among = failed(own, 2, keys=["a", "b"], tenant="acme")
    own.client.retry(alone)
    own.client.retry_many(key="b")
    rows = own.sql(
        """select to_jsonb(r) - '{id,key,unique_key,serial_key,due_at}'::text[],
                  right(unique_key, 1), to_jsonb(a) - '{id,at,run_id}'::text[]
           from taskcore.runs r join taskcore.audit a on run_id = r.id and action = 'retry'
           order by r.id"""
    )
    assert [row[1] for row in rows] == ["a", "b"] and among > alone
    assert rows[0][::2] == rows[1][::2]


def test_a_batch_is_left_out_while_an_item_is_in_doubt_and_then_redoes_what_failed(own, worker):
    by_hand, client = worker(), own.client
    batch = by_hand.open(client.submit("greet", items=["a", "b"]))
    first, second = by_hand.items(batch, 2)
    by_hand.items(batch, 0, [first, second | {"outcome": "in_doubt", "error": "No answer."}])
    by_hand.conclude(batch)
    assert [run.id for run in client.runs(state="in_doubt")] == [batch.id]
    left_out = client.retry_many(state="failed").left_out
    assert reasons(left_out) == {("left_out_of_retry", "in_doubt"): [batch.id]}
    batch.settle("failed")
    assert client.retry_many(state="failed", all=True).targets == [batch.id]
    assert [item.state for item in client.items(batch)] == ["succeeded", "pending"]


def test_pause_resume_and_stop_reach_only_the_runs_that_match(own):
    client = own.client
    ids = [run.id for run in client.submit_many("send", [{"n": n % 2} for n in range(250)])]
    odd = {"params": {"n": 1}}
    for act, state in [(client.pause_many, "paused"), (client.resume_many, "queued")]:
        assert act(**odd).targets == ids[1::2]
        assert states(own, ids[-2:]) == ["queued", state]
    assert client.stop_many(**odd, reason="Wrong list.").count == 125
    assert [run.error for run in client.runs(state="stopped", limit=999)] == ["Wrong list."] * 125
    assert client.stop_many(**odd).count == 0


@pytest.mark.parametrize("action", ["retry", "stop"])
def test_it_holds_no_other_run_while_it_waits_for_one(own, blocked, action):
    ids = failed(own, 5) if action == "retry" else [own.client.submit("send").id for _ in range(5)]
    waits_alone = """select from pg_stat_activity where datname = current_database()
                     and wait_event_type = 'Lock' and clock_timestamp() - query_start > '0.3s'"""
    with own.connect() as other:
        other.execute("select from taskcore.runs where id = %s for update", [ids[2]])
        done = blocked(lambda: getattr(own.client, f"{action}_many")(task="send"))
        until(lambda: own.sql(waits_alone))
        other.execute("select from taskcore.runs for update nowait")
    assert done.result().targets == ids


def test_timers_are_cancelled_unless_they_have_moved(own):
    client = own.client
    client.schedule_many("send", [{"key": f"user-{n}", "delay": "9d"} for n in range(120)])
    client.schedule("send", "other", delay="9d")
    counted = client.unschedule_many(key_contains="USER", dry_run=True)
    client.schedule("send", "user-1", delay="8d")
    client.unschedule("send", "user-2")
    client.schedule("send", "user-new", delay="9d")

    done = client.unschedule_many(counted=counted)
    assert (counted.count, done.count) == (120, 118)
    assert {
        each.reason_code: [timer["key"] for timer in each.targets] for each in done.refused
    } == {
        "counted_timer_has_moved": ["user-1"],
        "counted_timer_is_gone": ["user-2"],
    }
    assert [timer.key for timer in client.timers()] == ["user-1", "other", "user-new"]


@pytest.mark.parametrize("bound", [{"start": "2020-01-01T00:00Z"}, {"end": "2999-01-01T00:00Z"}])
def test_a_filter_by_time_ends_no_recurring_timer(own, bound):
    client = own.client
    client.schedule("send", "once", delay="9d")
    client.schedule("send", "weekly", every="7d")
    done = client.unschedule_many(**bound)
    assert [timer["key"] for timer in done.targets] == ["once"]
    [left_out] = done.left_out
    assert (left_out.reason_code, left_out.count) == ("recurring_left_out", 1)
    assert client.unschedule_many(task="send").targets == left_out.targets


def test_a_timer_that_was_made_to_recur_after_the_count_stays(own):
    own.client.schedule("send", "k", delay="9d")
    counted = own.client.unschedule_many(task="send", dry_run=True)
    own.client.schedule("send", "k", every="7d")
    [refused] = own.client.unschedule_many(counted=counted).refused
    assert (refused.reason_code, len(own.client.timers())) == ("counted_timer_has_moved", 1)


def test_it_refuses_to_act_on_everything_by_mistake(own, monkeypatch):
    ids = failed(own, 3)
    counted = own.client.retry_many(state="failed", dry_run=True)
    monkeypatch.setattr(bulk, "MOST_TARGETS", 2)
    for given, cause in [
        ({}, "at least one filter"),
        ({"task": None, "params": {}}, "at least one filter"),
        ({"task": "", "state": "failed"}, "task is empty"),
        ({"state": "failed"}, "More than 2 match"),
        ({"counted": counted | {"action": "stop"}}, "same action"),
        ({"counted": counted, "task": "send"}, "not both"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            own.client.retry_many(**given)
    assert states(own, ids) == ["failed"] * 3
