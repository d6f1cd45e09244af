"""The checker, on histories that keep each promise and on histories that break it."""

import pytest

from tests.chaos.evidence.history import Call, Event, Execution, Fault, Move, Policy
from tests.chaos.promises import (
    attempts,
    batches,
    calls,
    check,
    flows,
    halts,
    limits,
    messages,
    runs,
)
from tests.chaos.promises.tests.examples import (
    KILLED,
    LIVE,
    OK,
    SILENT,
    WRONGED,
    broken,
    history,
    run,
    work,
)
from tests.chaos.report.account import account

REPEAT = "only a crash repeats work"
OUTCOME = "an outcome is the handler's"
HALTED = "nothing starts after a pause or a stop"
WINS = "a cancel or move before the claim wins"
WIPE = Fault("RabbitMQ wipe", "rabbitmq", 50, 55)


def judged(*made, **fields):
    return broken(attempts.each_attempt_is_accounted_for, *made, **fields)


@pytest.mark.parametrize(
    ("tries", "policy", "expected"),
    [
        ([OK], {}, None),
        ([(KILLED, None, "queued"), OK], {}, None),
        ([(SILENT, "ok", "queued"), OK], {}, None),
        ([(LIVE, "never began", "queued"), OK], {}, None),
        ([(LIVE, "ok", "queued"), OK], {}, REPEAT),
        ([(LIVE, None, "queued"), OK], {}, REPEAT),
        ([(WRONGED, None, "queued"), OK], {}, "a live worker keeps its work"),
        ([(LIVE, "never began", "succeeded")], {}, OUTCOME),
        ([(LIVE, "failed", "succeeded")], {}, OUTCOME),
        ([(KILLED, "ok", "succeeded")], {}, OUTCOME),
        ([(LIVE, "failed", "queued"), (LIVE, "failed", "failed")], {"retries": 1}, None),
        ([(LIVE, "failed", "failed")], {"retries": 1}, OUTCOME),
        ([(LIVE, "failed", "queued"), OK], {}, REPEAT),
        ([*[(KILLED, None, "queued")] * 2, (KILLED, None, "failed")], {}, None),
        ([(KILLED, None, "queued"), (KILLED, None, "failed")], {}, OUTCOME),
        ([(LIVE, "skipped", "skipped")], {}, None),
        ([(LIVE, "skipped", "succeeded")], {}, OUTCOME),
        ([(LIVE, "ok", "skipped")], {}, OUTCOME),
        ([(LIVE, "later", "queued"), OK], {}, "Later spends no attempt"),
        ([(LIVE, None, "stopped")], {}, None),
        ([(KILLED, "ok", "stopped")], {}, None),
        ([(LIVE, "ok", "stopped")], {}, OUTCOME),
        ([(KILLED, None, "in_doubt")], {"on_crash": "fail"}, None),
        ([(LIVE, "ok", "in_doubt")], {"on_crash": "fail"}, OUTCOME),
        (
            [(KILLED, None, "queued"), OK],
            {"on_crash": "fail"},
            "on_crash=fail leaves work in doubt",
        ),
    ],
)
def test_what_follows_an_attempt_depends_on_its_outcome_and_on_crashes(tries, policy, expected):
    wanted = [expected] if expected else []
    assert judged(run(*tries), policy=Policy(**policy)) == wanted
    batch = run(items={"0": work(*tries)})
    assert judged(batch, policy=Policy("batch", **policy)) == wanted


def test_each_execution_needs_a_claim_of_its_own_and_the_same_idempotency_key():
    twice, foreign, redone = run(), run(), run((KILLED, None, "queued"), OK)
    twice.executions *= 2
    foreign.executions.append(Execution(11, KILLED, 1))
    redone.executions[1].token = "another"
    assert judged(twice) == [REPEAT]
    assert judged(foreign) == judged(strays=[Execution(1)]) == ["nothing runs unclaimed"]
    assert judged(redone) == ["a redo has the same idempotency key"]


@pytest.mark.parametrize(
    ("last", "payments", "kept"),
    [(OK, 1, True), (OK, 0, False), (OK, 2, False), ((LIVE, "failed", "failed"), 1, False)],
)
def test_a_transactional_handler_may_repeat_but_its_effect_may_not(last, payments, kept):
    made = run((LIVE, "ok", "queued"), last, payments=payments)
    found = judged(made, policy=Policy(transactional=True))
    assert found == ([] if kept else ["a transactional effect happens exactly once"])


@pytest.mark.parametrize(
    ("verb", "fate", "kept"),
    [
        ("settle", "done", 1),
        ("settle", "unknown", 1),
        ("settle", "undone", 0),
        ("retry", "done", 0),
    ],
)
def test_what_is_in_doubt_is_redone_only_when_it_is_settled(verb, fate, kept):
    made = run((KILLED, None, "in_doubt"), OK)
    made.moves.insert(3, Move(13.5, "queued"))
    found = judged(made, policy=Policy(on_crash="fail"), calls=[Call(verb, "t", "1", fate=fate)])
    assert found == ([] if kept else ["what has ended is redone only when asked"])


def test_concurrency_counts_the_claims_of_all_runs():
    def found(at):
        return broken(limits.concurrency_holds, run(), run(at=at), policy=Policy(most_at_once=1))

    assert (found(14), found(12)) == ([], ["concurrency holds"])


def test_a_shared_limit_counts_the_claims_of_all_its_tasks():
    def found(at, uses=("gateway",)):
        made, shared = (run(), run(task="u", at=at)), {"gateway": 1}
        return broken(
            limits.concurrency_holds, *made, policy=Policy(uses=uses), shared_limits=shared
        )

    assert (found(14), found(12, uses=()), found(12)) == ([], [], ["concurrency holds"])


@pytest.mark.parametrize(
    ("starts", "kept"), [((10, 10, 11, 11), True), ((9, 10.5, 11, 11.4), False)]
)
def test_no_span_sees_more_starts_than_the_rate(starts, kept):
    wanted = [] if kept else ["a rate holds"]
    made = [run(at=at) for at in starts]
    assert broken(limits.rates_hold, *made, policy=Policy(rate=(2, 1))) == wanted
    batch = run(items={str(key): work(OK, at=at) for key, at in enumerate(starts)})
    assert broken(limits.rates_hold, batch, policy=Policy("batch", rate=(2, 1))) == wanted


def test_retention_spares_a_batch_that_has_a_key():
    made = run(key="k", items={"0": work(OK, at=20)})
    made.moves.append(Move(99, "deleted"))
    submit = Call("submit", "t", "k", count=1)
    found = broken(batches.ledgers_are_whole, made, policy=Policy("batch"), calls=[submit])
    assert found == ["retention spares a batch's key"]


def test_a_batch_is_loaded_whole_before_it_starts_and_ends_as_its_items_do():
    def found(*items):
        made = run(key="k", items={str(key): item for key, item in enumerate(items)})
        submit = Call("submit", "t", "k", count=2)
        return broken(batches.ledgers_are_whole, made, policy=Policy("batch"), calls=[submit])

    def item(token, last=OK, at=20):
        made = work(last, at=at)
        made.executions[0].token = token
        return made

    assert found(item("a"), item("b")) == []
    assert found(item("a")) == found(item("a"), item("b", (LIVE, None, "pending")))
    assert found(item("a")) == ["no item is lost"]
    assert found(item("a"), item("b", at=11)) == ["no item runs until the load is complete"]
    assert found(item("a"), item("a")) == ["each item has its own idempotency key"]
    failed = item("b", (LIVE, "failed", "failed"))
    assert found(item("a"), failed) == ["a batch succeeds if its items do"]


@pytest.mark.parametrize(
    ("resume", "kept"),
    [((8, 9, "done"), 1), ((11, 12, "done"), 0), ((1, 2, "done"), 0), ((1, 2, "unknown"), 1)],
)
def test_no_item_starts_between_a_pause_and_a_resume(resume, kept):
    asked = [Call("pause", "t", "1", 5, 6, "done"), Call("resume", "t", "1", *resume)]
    found = broken(halts.halts_hold, run(items={"0": work(OK)}), calls=asked)
    assert found == ([] if kept else [HALTED])


@pytest.mark.parametrize(
    ("state", "stop", "item_at", "expected"),
    [
        ("stopped", (11, 12, "done"), 10.5, None),
        ("stopped", (11, 12, "unknown"), 12.5, None),
        ("succeeded", (11, 12, "done"), None, None),
        ("succeeded", (11, 12, "done"), 10.5, "a stop ends its run"),
        ("failed", (11, 12, "done"), None, "a stop ends its run"),
        ("stopped", (11, 12, "done"), 12.5, HALTED),
        ("stopped", (8, 9, "done"), None, HALTED),
        ("stopped", (11, 12, "undone"), None, "a run is stopped only when asked"),
        ("stopped", (14, 15, "done"), None, "a run is stopped only when asked"),
    ],
)
def test_a_stop_ends_a_run_and_nothing_else_does(state, stop, item_at, expected):
    made = run((LIVE, None, state), items={"0": work(OK, at=item_at)} if item_at else {})
    found = broken(halts.halts_hold, made, calls=[Call("stop", "t", "1", *stop)])
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("fate", "allowed"), [("done", [1]), ("undone", [0]), ("unknown", [0, 1])])
def test_a_submit_whose_answer_was_lost_may_have_gone_either_way(fate, allowed):
    submit = Call("submit", "t", "k", fate=fate, answer=1)
    kept = [
        n
        for n in range(3)
        if not broken(calls.submits_run_once, *[run(key="k")] * n, calls=[submit])
    ]
    assert kept == allowed


def set_timer(label, answer="created", fate="done", at=1, due=5):
    return Call("schedule", "t", "k", at, at + 1, fate, answer, label, due)


def cancel(answer, fate="done", at=3):
    return Call("unschedule", "t", "k", at, at + 1, fate, answer)


@pytest.mark.parametrize(
    ("story", "fired", "expected"),
    [
        ([], "a", None),
        ([], "", "a timer fires once"),
        ([], "aa", "a timer fires once"),
        ([cancel("cancelled")], "", None),
        ([cancel("cancelled")], "a", WINS),
        ([cancel("cancelled", "undone")], "", "a timer fires once"),
        ([cancel("too_late", at=20)], "a", None),
        ([cancel("too_late")], "a", WINS),
        ([cancel("too_late", at=20)], "", "a timer fires once"),
        ([cancel("cancelled")] * 2, "", "a caller is told the truth"),
        ([cancel(None, "unknown")], "", None),
        ([cancel(None, "unknown")], "a", None),
        ([set_timer("b", "moved")], "b", None),
        ([set_timer("b", "moved")], "ab", WINS),
        ([set_timer("b", "moved", due=11)], "b", "a timer is never early"),
        ([set_timer("b", "moved", "undone")], "ab", "a timer rolls back with its caller"),
        ([set_timer("b", at=20)], "ab", None),
        *(([set_timer("b", None, "unknown")], fired, None) for fired in ("a", "b", "ab")),
        ([set_timer("b", None, "unknown")], "", "a timer fires once"),
    ],
)
def test_a_timer_fires_as_its_caller_was_told(story, fired, expected):
    made = [run(label=label) for label in fired]
    found = broken(calls.timers_fire_once, *made, calls=[set_timer("a"), *story])
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("at", "together", "kept"), [(20, "x", 1), (6, "x", 0), (6, "y", 1)])
def test_timers_that_are_set_together_fire_oldest_first(at, together, kept):
    asked = [
        Call("schedule_many", "t", "b", label="b", due=2, transaction=together),
        Call("schedule_many", "t", "a", label="a", due=1, transaction="x"),
    ]
    made = run(label="a"), run(label="b", at=at)
    found = broken(calls.timers_fire_oldest_first, *made, calls=asked)
    assert found == ([] if kept else ["timers fire oldest first"])


def test_each_tick_has_one_run_which_is_not_early_or_skipped():
    def found(*times, last=OK, at=10):
        made = [run(last, time=time, at=at) for time in times]
        policy = Policy(period=2, missed="all")
        return set(broken(flows.ticks_fire_once, *made, policy=policy, applied_at=3, calm_at=8.5))

    assert found(4, 6, 8) == found(2, 4, 6, 8) == set()
    for times in ((6, 8), (4, 8), (4, 6), (4, 6, 6, 8), (4, 5, 6, 8)):
        assert found(*times) == {"each tick is one run"}
    assert found(4, 6, 8, at=7) == {"a tick is never early"}
    skipped = (LIVE, "never began", "skipped")
    assert found(4, 6, 8, last=skipped) == {"a tick is skipped only by policy, with a reason"}


def test_a_join_fires_once_after_all_its_own_upstream_runs():
    def found(count=1, at=30, seen="k"):
        joined = run(task="c", key="k", at=at)
        joined.executions[0].upstream = {"a": "k", "b": seen}
        made = [run(task="a", key="k"), run(task="b", key="k", at=20), *[joined] * count]
        return broken(flows.joins_fire_once, *made, policies={"c": Policy(after=["a", "b"])})

    assert found() == []
    assert found(count=0) == found(count=2) == ["a join fires once"]
    assert found(at=21) == ["a join waits for all its upstream runs"]
    assert found(seen="other") == ["flows never mix"]


@pytest.mark.parametrize(("at", "kept"), [(18, True), (13.5, False), (2, False)])
def test_a_serial_run_waits_for_the_one_due_before_it_and_for_its_retries(at, kept):
    made = [run((LIVE, "failed", "scheduled"), OK, time=1), run(time=2, at=at)]
    assert (not broken(flows.lines_go_in_order, *made, policy=Policy(serial="s"))) == kept


def publish(key, at, fate="done", topic="order.placed"):
    return Call("publish", topic, key, at, at + 1, fate)


@pytest.mark.parametrize(
    ("sent", "taken", "kept"),
    [
        ([publish("a", 10), publish("a", 12)], "a", True),
        ([publish("a", 10), publish("a", 12)], "aa", False),
        ([publish("a", 60)], "", False),
        ([publish("a", 60, "unknown")], "", True),
        ([publish("a", 10)], "", True),
        ([publish("a", 10), publish("b", 20)], "b", False),
        ([publish("a", 10), publish("b", 60)], "b", True),
        ([publish("bad", 60)], "", False),
    ],
)
def test_only_a_wipe_loses_a_confirmed_message_and_only_before_its_turn(sent, taken, kept):
    made = [run(task="invoice", label=label) for label in taken]
    found = broken(messages.messages_take_effect_once, *made, calls=sent, faults=[WIPE])
    assert found == ([] if kept else ["a message takes effect once"])


@pytest.mark.parametrize(
    ("id", "fate", "kept"), [(1, "done", 1), (3, "done", 0), (3, "unknown", 1)]
)
def test_a_message_overtakes_none_that_was_confirmed_before_it(id, fate, kept):
    made = run(task="invoice", label="a", id=id), run(task="invoice", label="b", id=2)
    sent = [publish("a", 10, fate), publish("b", 20)]
    found = broken(messages.messages_keep_their_order, *made, calls=sent)
    assert found == ([] if kept else ["messages are taken in order"])


def test_a_cancel_message_wins_or_is_reported_as_late():
    def found(**fields):
        return broken(messages.cancels_win, run(task="purge", label="k"), **fields)

    assert found(cancels={"k": 11}, rejected=["user.activated k"]) == found() == []
    assert found(cancels={"k": 11}) == ["a late cancel is reported"]
    assert found(cancels={"k": 9}) == ["a cancel defeats its message"]
    assert found(calls=[publish("k", 9.5, topic="user.registered")]) == ["a timer is never early"]


@pytest.mark.parametrize(
    ("ids", "published", "kept"),
    [("a", 20, 1), ("aa", 20, 1), ("ab", 20, 0), ("", 20, 0), ("", 49, 1), ("", 81, 0)],
)
def test_an_event_is_lost_only_while_a_wipe_keeps_its_subscriber_away(ids, published, kept):
    found = broken(
        messages.endings_are_published,
        run(),
        faults=[WIPE],
        heard=[(id, 1, "succeeded") for id in ids],
        published=[Event(1, "succeeded", published, published + 1)],
        unheard=[(48, 56), (80, 90)],
    )
    assert (not found) == kept


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([Move(50, "deleted")], None),
        ([Move(14, "deleted")], "retention spares what is recent"),
        ([Move(50, "deleted", in_doubt=True)], "retention spares what is in doubt"),
        ([Move(14, "queued")], "everything finishes once the faults stop"),
        ([Move(14, "queued"), Move(15, "deleted")], "only an unclaimed timer is withdrawn"),
        ([Move(14, "running"), Move(15, "failed")], "runs move only as the table allows"),
    ],
)
def test_a_run_ends_and_stays_until_retention(later, expected):
    made = run(label="a", finished_at=13)
    made.moves += later
    found = broken(runs.runs_move_legally_and_end, made, retention=20)
    assert found == ([expected] if expected else [])


def test_a_job_is_launched_once_and_followed_to_its_end():
    def found(*tries, log=runs.JOB_LOG):
        return broken(runs.jobs_launch_once, run(*tries, log=log), policy=Policy("shell"))

    unlaunched, doubted = (KILLED, "never began", "queued"), (LIVE, "never began", "in_doubt")
    assert found(OK) == found(unlaunched, OK) == found(unlaunched, doubted) == []
    assert found(doubted) == ["a job is in doubt only after a crash"]
    assert found((KILLED, "ok", "queued"), OK) == ["a job is launched at most once"]
    lost = found((KILLED, "ok", "queued"), doubted)
    assert lost == ["a job outlives its runner, and is re-attached"]
    for log in (runs.JOB_LOG[1:], runs.JOB_LOG * 2):
        assert found(OK, log=log) == ["a job's log has no gap and no repeat"]


def postponed(*tries, **fields):
    made = run((LIVE, "later", "queued"), *tries, **fields)
    made.moves[2].attempt, made.moves[2].postponed_until = 0, 14
    return made


def test_what_was_postponed_is_not_claimed_before_its_time():
    made = postponed(OK)
    assert judged(made) == []
    made.moves[3].at = made.executions[0].ended + 0.1
    assert judged(made) == ["what was postponed is never early"]


def test_a_job_is_launched_once_more_for_each_later():
    def found(made):
        return broken(runs.jobs_launch_once, made, policy=Policy("shell"))

    skips, twice = (LIVE, "skipped", "skipped"), runs.JOB_LOG * 2
    assert found(postponed(OK, log=twice)) == found(postponed(skips, log=twice)) == []
    assert found(postponed(OK, log=runs.JOB_LOG)) == ["a job's log has no gap and no repeat"]
    attached_again = postponed((LIVE, "never began", "queued"), OK, log=twice)
    attached_again.moves[4].postponed_until = 18
    assert found(attached_again) == ["a postponed job is launched again"]


AGAIN = "a procedure is called again only after a doubt or a crash"
SERVERS = "a procedure's outcome is the server's"


@pytest.mark.parametrize(
    ("tries", "on_crash", "expected"),
    [
        ([(LIVE, "never began", "queued"), OK], "fail", None),
        ([(LIVE, "ok", "in_doubt"), OK], "fail", None),
        ([(KILLED, None, "queued"), OK], "retry", None),
        ([(KILLED, None, "queued"), OK], "fail", AGAIN),
        ([(LIVE, "ok", "queued"), OK], "retry", AGAIN),
        ([(LIVE, None, "succeeded")], "fail", SERVERS),
        ([(LIVE, "ok", "failed")], "fail", SERVERS),
    ],
)
def test_a_procedure_is_called_once_unless_its_outcome_was_lost(tries, on_crash, expected):
    policy = Policy("procedure", on_crash=on_crash)
    found = broken(runs.procedures_are_called_once, run(*tries), policy=policy)
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("began", "expected"), [(11, []), (20, [SERVERS])])
def test_a_procedure_may_be_refused_only_while_its_server_is_read_only(began, expected):
    made = run((LIVE, "never began", "failed"))
    made.moves[-1].error = "cannot execute INSERT (SQLSTATE 25006)"
    spell = Fault("PostgreSQL read-only", "postgres", began, began + 1)
    given = {"policy": Policy("procedure"), "faults": [spell]}
    assert broken(runs.procedures_are_called_once, made, **given) == expected


def test_the_account_tells_the_story_of_a_breach_with_the_faults_around_it():
    made = run((LIVE, "ok", "queued"), OK)
    told = history(made, heard=[("a", 1, "succeeded")], faults=[Fault("cut", "link", 11.5, 12)])
    story = account(told, check(told)).partition(f"== {REPEAT}\n")[2].partition("\n\n")[0]
    assert story.startswith("run 1 (t): after the outcome ok and no crash it was put back")
    assert "11.000  handler: process 1 begins attempt 1\n    00:00:11.500  FAULT cut" in story
