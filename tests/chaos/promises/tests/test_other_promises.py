"""The checker of recurring timers, actions on many, Django, changed code and coverage."""

import pytest

from tests.chaos.evidence.history import Bulk, Call, Fault, Step
from tests.chaos.promises import bulk, coverage, flows, orm, recurring, versions
from tests.chaos.promises.tests.examples import LIVE, OK, broken, history, run

FAILS = (LIVE, "failed", "failed")
ONCE = "each tick of a recurring timer fires once"
CHANGE = "a change holds from the next tick on, if it commits"


def recur(label, at, fate="done"):
    return Call("recur", "t", "k", at, at + 0.1, fate, label=label, due=4.5)


def cancel(at):
    return Call("end recurring", "t", "k", at, at + 0.1, "done")


@pytest.mark.parametrize(
    ("later", "ticks", "expected"),
    [
        ([], "2a 3a 4a", None),
        *(([], x, ONCE) for x in ("", "3a 4a", "2a 4a", "2a 3a", "2a 3a 3a 4a", "2a 3a 4a 5a")),
        ([recur("b", 2.5)], "2a 3b 4b", None),
        ([recur("b", 2.5)], "2a 3a 4b", CHANGE),
        ([recur("b", 2.5, "undone")], "2a 3a 4b", CHANGE),
        ([cancel(11)], "2a", None),
        ([cancel(9)], "2a", "no tick comes after a cancel"),
    ],
)
def test_a_recurring_timer_ticks_as_it_was_last_set(later, ticks, expected):
    made = [run(key="k", time=int(time), label=label) for time, label in ticks.split()]
    found = broken(recurring.recurring_timers_tick_once, *made, calls=[recur("a", 1.5), *later])
    assert found == ([expected] if expected else [])


def test_a_recurring_tick_is_not_early_or_skipped_and_waits_for_the_one_before():
    def found(*made, rule=recurring.recurring_timers_tick_once):
        return broken(rule, *made, calls=[recur("a", 3.5)])

    tick, skips = {"key": "k", "time": 4, "label": "a"}, (LIVE, "never began", "skipped")
    assert found(run(**tick, at=3.9)) == ["a tick is never early"]
    assert found(run(skips, **tick)) == ["a tick is skipped only by policy, with a reason"]
    overlapping = found(run(**tick), run(key="k", time=5, at=11), rule=flows.lines_go_in_order)
    assert overlapping == ["a line goes one at a time, in due order"]


@pytest.mark.parametrize(
    ("tries", "counted", "changed", "at", "expected"),
    [
        (2, "1", "1", 13.2, None),
        (2, "1", "", 13.2, "an action on many reports each target once"),
        (1, "", "", 13.2, "an action on many counts all that match"),
        (2, "1", "1", 12, "an action on many counts only what matches"),
        (3, "1", "1", 13.2, "a retry of many leaves a run that was acted on since the count"),
        (1, "1", "1", 13.2, "an action on many reaches all that it counted"),
    ],
)
def test_a_retry_of_many_reaches_what_it_counted_once(tries, counted, changed, at, expected):
    action = Bulk("retry", "t", "g", [*counted], at, at + 0.1, 13.5, 13.6, 1, [*changed])
    made = run(*[FAILS] * tries, key="g.0")
    found = broken(bulk.actions_reach_what_they_counted, made, bulks=[action])
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("moved_at", "kept"), [(0, True), (3, False)])
def test_a_cancel_of_many_spares_a_timer_that_has_moved(moved_at, kept):
    action = Bulk("unschedule", "t", "g", ["g.0"], 1, 2, 4, 5, 1, ["g.0"])
    move = Call("schedule", "t", "g.0", moved_at, fate="done")
    found = broken(bulk.actions_reach_what_they_counted, bulks=[action], calls=[move])
    assert found == ([] if kept else ["a timer that has moved since the count stays"])


def test_a_django_call_has_a_session_and_a_commit_of_its_own():
    def found(remark, attempt=1, **fields):
        made = run((LIVE, "failed", "scheduled"), OK)
        execution = made.executions[attempt - 1]
        execution.remarks, execution.runner = [remark], "runner 2"
        return broken(orm.django_calls_are_like_requests, made, **fields)

    cut = Fault("database link cut", "runner 2 to postgres", 11.5, 11.6)
    told, lost = "is told of its commit", "loses its connection"
    assert found(told, attempt=2) == found(lost, faults=[cut]) == []
    assert found(told) == ["on_commit runs only for the attempt that commits"]
    assert found("finds a mark") == ["a Django call gets a clean session"]
    needlessly = found(lost, attempt=2, faults=[cut])
    assert needlessly == ["a connection that was cut fails only the call that was using it"]


@pytest.mark.parametrize(
    ("version", "answer", "outcome", "expected"),
    [
        (1, "a", "ok", None),
        (2, None, "rejected", None),
        (2, "a", "ok", "no checkpoint gets a result for other arguments"),
        (1, None, "rejected", "only changed arguments fail a replay"),
    ],
)
def test_a_replay_fails_if_and_only_if_the_arguments_differ(version, answer, outcome, expected):
    made = run((LIVE, "suspended", "waiting"), (LIVE, outcome, "failed"))
    made.stored["quote"] = (12, "a")
    first, replay = made.executions
    first.steps = [Step("checkpoint", "quote", 11, 11, value="a", result="a")]
    replay.steps, replay.version = [Step("checkpoint", "quote", 15, 15, value=answer)], version
    found = broken(versions.code_gets_only_what_fits_it, made)
    assert found == ([expected] if expected else [])


@pytest.mark.parametrize(("version", "kept"), [(1, False), (2, True)])
def test_old_code_does_not_run_with_a_new_parameter(version, kept):
    made = run(params={"tone": "warm"})
    made.executions[0].version = version
    assert (not broken(versions.code_gets_only_what_fits_it, made)) == kept


def test_a_run_that_lacks_a_kind_of_work_does_not_pass():
    def lacking(faults):
        told = history(run(), faults=[Fault("cut", "link", 1, 2)] * faults)
        return {each.detail for each in coverage.each_kind_of_work_is_exercised(told)}

    assert "there were no trials" in lacking(0) and "there were no runs" not in lacking(0)
    assert "there were no timeouts" in lacking(coverage.LONG_RUN) - lacking(0)
