"""The checker of checkpoints, waits, signals and children, on histories made by hand."""

import math

import pytest

from tests.chaos.evidence.history import Call, Move, Policy, Step, parts_of
from tests.chaos.promises import attempts, children, halts, signals, steps
from tests.chaos.promises.tests.examples import KILLED, LIVE, OK, broken, run

WORKFLOW = Policy("workflow")
CRASHED = (KILLED, None, "queued")
SUSPENDED = (LIVE, "suspended", "waiting")


def with_steps(made, *each_execution):
    """Each execution's steps, as the fields that differ from one that was answered at its end."""
    for execution, given in zip(made.executions, each_execution, strict=True):
        times = {"asked": execution.began, "answered": execution.began + 1}
        execution.steps = [Step(execution_began=execution.began, **times | x) for x in given]
    return made


def checkpoint(value="a", called=None, **fields):
    fields = {"token": called and "key", "name": "charge", "kind": "checkpoint"} | fields
    return {"value": value, "result": called, "answered": 0 if value else math.inf} | fields


@pytest.mark.parametrize(
    ("first", "second", "stored", "expected"),
    [
        (checkpoint("a", "a"), checkpoint("a"), (12, "a"), None),
        (checkpoint(None, "a"), checkpoint("b", "b"), (16, "b"), None),
        (checkpoint("a", "a"), checkpoint("a", "b"), (12, "a"), "is never called again"),
        (checkpoint("a", "a"), checkpoint("b", "b"), (16, "b"), "returns what it has stored"),
        (checkpoint(None, "a"), checkpoint("z"), (12, "z"), "returns what it has stored"),
        (checkpoint(None, "a"), checkpoint("b", "b", token="new"), (16, "b"), "idempotency key"),
        (checkpoint("a", "a"), checkpoint(None, "b", name="ship"), (12, "a"), "idempotency key"),
    ],
)
def test_a_checkpoint_is_called_until_it_is_stored(first, second, stored, expected):
    made = with_steps(run(CRASHED, OK, stored={"charge": stored}), [first], [second])
    found = broken(steps.checkpoints_are_called_once, made)
    assert [expected in promise for promise in found] == [True] * bool(expected)


@pytest.mark.parametrize(
    ("stored", "debits", "kept"),
    [("a", "a", 1), (None, "", 1), ("a", "", 0), ("a", "aa", 0), ("a", "b", 0), (None, "a", 0)],
)
def test_a_transactional_checkpoint_commits_with_its_effect(stored, debits, kept):
    made = with_steps(run(), [checkpoint(stored, "a", kind="transactional checkpoint")])
    made.stored = {"charge": (12, stored)} if stored else {}
    made.debits = [("charge", result) for result in debits]
    found = broken(steps.checkpoints_are_called_once, made)
    assert found == ([] if kept else ["a transactional checkpoint takes effect exactly once"])


def test_under_on_crash_fail_a_workflow_is_in_doubt_just_when_a_call_was_cut_short():
    def found(rule, state, first):
        made = run((KILLED, None, state), OK, stored={"charge": (16, "b")})
        with_steps(made, first, [checkpoint("b", "b")])
        settled = [Call("settle", "t", "1")]
        return broken(rule, made, policy=Policy("workflow", on_crash="fail"), calls=settled)

    calls, claims = steps.checkpoints_are_called_once, attempts.each_attempt_is_accounted_for
    cut_short = [checkpoint(None, "a")]
    assert found(calls, "in_doubt", cut_short) == found(claims, "in_doubt", cut_short) == []
    assert found(calls, "queued", []) == found(claims, "queued", []) == []
    assert found(calls, "queued", cut_short) == ["on_crash=fail leaves a checkpoint in doubt"]
    assert found(claims, "in_doubt", []) == ["on_crash=fail leaves work in doubt"]


def test_a_suspension_spends_no_attempt_and_only_a_step_is_halted():
    def found(made):
        return broken(attempts.each_attempt_is_accounted_for, made, policy=WORKFLOW)

    made, halted = run(SUSPENDED, OK), run((LIVE, "halted", "queued"), OK)
    assert found(made) == ["a wait spends no attempt"]
    made.moves[2].attempt = 0
    assert found(made) == []
    assert found(run((LIVE, "suspended", "succeeded")))[0] == "an outcome is the handler's"
    assert found(halted) == ["only a crash repeats work"]
    assert found(with_steps(halted, [checkpoint(None)], [])) == []


def test_a_wait_suspends_once_ends_on_time_and_keeps_its_answer():
    def found(*each_execution, tries=(SUSPENDED, OK)):
        made = with_steps(
            run(*tries), *([{"kind": "receive", "name": "x"} | x] for x in each_execution)
        )
        return broken(steps.waits_end_once, made)

    waits, twice = {"suspended": True, "answered": math.inf}, (SUSPENDED, SUSPENDED, OK)
    assert found(waits, {"seconds": 5}) == found(waits, {"seconds": 9, "value": "a"}) == []
    assert found(waits, {"seconds": 6}) == ["a sleep or a timeout is never early"]
    assert found({"value": "a"}, {"value": "b"}) == ["a replay gets the same answers"]
    assert found(waits, waits, {}, tries=twice) == ["a wait resumes its run once"]
    for excuse in ((KILLED, "suspended", "queued"), (LIVE, "suspended", "paused")):
        assert found(waits, waits, {}, tries=(excuse, SUSPENDED, OK)) == []


def note(number, at, answer="sent", fate="done", **fields):
    return Call("signal", "t", "k", at, at + 1, fate, answer, f"note {number}", **fields)


ONCE, HARMLESS = (
    "a signal is received once, if it commits",
    "a signal's id makes resending harmless",
)


@pytest.mark.parametrize(
    ("sent", "received", "expected"),
    [
        ([note(1, 1), note(1, 3, "duplicate"), note(2, 5)], [1, 2], None),
        ([note(1, 1, None, "unknown"), note(1, 3, "duplicate")], [1], None),
        ([note(1, 1, None, "unknown"), note(2, 3)], [2, 1], None),
        ([note(1, 1, None, "unknown")], [], None),
        ([note(1, 20)], [], None),
        ([note(1, 1, committed=20)], [], None),
        ([note(1, 1)], [], "no signal is lost"),
        ([note(1, 1)], [1, 1], ONCE),
        ([note(1, 1, fate="undone")], [1], ONCE),
        ([note(1, 1), note(2, 3)], [2, 1], "signals are received in order"),
        ([note(1, 1), note(1, 3)], [1], HARMLESS),
        ([note(1, 1, fate="undone"), note(1, 3, "duplicate")], [1], HARMLESS),
    ],
)
def test_a_signal_is_received_as_its_caller_was_told(sent, received, expected):
    values = [*(f"note {number}" for number in received), None]
    taken = [{"kind": "receive", "name": n, "value": x} for n, x in enumerate(values)]
    found = broken(signals.signals_are_received_once, with_steps(run(key="k"), taken), calls=sent)
    assert found == ([expected] if expected else [])


def child(id, *tries, label="box", ancestors=(1,), **fields):
    return run(*tries, id=id, label=label, ancestors=list(ancestors), **fields)


def submit(*ids):
    return [{"kind": "submit", "name": "box", "value": list(ids)}]


def test_each_attempt_gets_the_children_that_were_started():
    def found(*ids, first=CRASHED, got=(2,)):
        parent = with_steps(run(first, OK), submit(*got), submit(2))
        return broken(children.children_start_once, parent, *map(child, ids))

    assert found(2) == found(2, got=[9]) == []
    assert found() == found(3) == ["each attempt gets the same children"]
    assert found(2, first=SUSPENDED, got=[9]) == ["each attempt gets the same children"]
    assert found(2, 3)[0] == "a child is started once"


@pytest.mark.parametrize(("has_child", "kept"), [(True, "succeeded"), (False, "failed")])
def test_a_transactional_parent_has_children_only_if_it_commits(has_child, kept):
    for state in ("succeeded", "failed"):
        made = [with_steps(run((LIVE, "ok", state)), submit(2)), *[child(2, task="c")] * has_child]
        policies = {"t": Policy(transactional=True)}
        found = broken(children.children_start_once, *made, policies=policies)
        assert found == ["children commit with their transactional parent"] * (state != kept)


@pytest.mark.parametrize(
    ("value", "at", "kept"),
    [
        ([[2, "succeeded", "box"]], 1, True),
        ([[2, "succeeded", "box"]], 10, False),
        ([[2, "succeeded", "other"]], 1, False),
        ([[2, "failed", None]], 1, False),
        ([[2, "running", None]], 1, False),
        ([], 1, False),
    ],
)
def test_a_wait_tells_the_truth_about_its_children(value, at, kept):
    parent = with_steps(run(), [{"kind": "wait", "name": "all", "value": value}])
    found = broken(children.waits_see_ended_children, parent, child(2, at=at))
    assert found == ([] if kept else ["a wait returns ended children"])


def test_a_child_keeps_its_parent_and_is_kept_for_it():
    def found(deleted_at):
        made = child(2, at=1)
        made.moves.append(Move(deleted_at, "deleted"))
        return broken(children.families_stay_together, run(), made)

    assert (found(14), found(12)) == ([], ["retention keeps what an unfinished parent needs"])
    assert broken(children.families_stay_together, child(2)) == ["no child is orphaned"]


def test_a_stop_reaches_descendants_and_nothing_else_does():
    def found(rule, state, fate="done"):
        family = (
            run((LIVE, None, "stopped")),
            child(2),
            child(3, (LIVE, None, state), ancestors=[2, 1]),
        )
        return broken(rule, *family, calls=[Call("stop", "t", "1", 11, 12, fate)])

    together = children.families_stay_together
    assert found(together, "stopped") == found(together, "waiting", "undone") == []
    assert found(together, "waiting") == ["a stop reaches every descendant"]
    assert found(halts.halts_hold, "stopped") == []
    unasked = broken(halts.halts_hold, run(), child(2, (LIVE, None, "stopped")))
    assert unasked == ["a run is stopped only when asked"]


def test_a_failed_child_is_redone_by_a_retry_of_its_parent():
    def found(retried):
        made, asked = child(2, (LIVE, "failed", "failed"), OK), [Call("retry", "t", retried)]
        return broken(attempts.each_attempt_is_accounted_for, made, calls=asked)

    assert (found("1"), found("7")) == ([], ["what has ended is redone only when asked"])


def test_a_for_each_has_one_run_for_each_element_and_their_results_in_order():
    def found(*tries, state="succeeded", result=None, at=20):
        parent = run((LIVE, "never began", state), key="k", at=at, result=result or parts_of("k"))
        elements = [child(id, each) for id, each in enumerate(tries, 2)]
        policy = Policy("shell", for_each=True)
        return broken(children.each_element_runs_once, parent, *elements, policy=policy)

    bad, ends = (LIVE, "failed", "failed"), ["a for_each ends as its elements do"]
    assert found(OK, OK, OK) == found(OK, bad, OK, state="failed") == []
    assert found(OK, OK) == found(OK, OK, OK, OK) == ["each element is one run"]
    assert (
        found(OK, bad, OK) == found(OK, OK, OK, state="failed") == found(OK, OK, OK, at=5) == ends
    )
    assert found(OK, OK, OK, result=sorted(parts_of("k"))) == [
        "a for_each has its results in order"
    ]
