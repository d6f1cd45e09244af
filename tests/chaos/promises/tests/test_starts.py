"""The checker of windows, expiry, circuit breakers, tenants and timeouts, on histories by hand."""

import pytest

from tests.chaos.evidence.history import THROTTLED, Call, Fault, Move, Policy, Run
from tests.chaos.promises import attempts, limits, overruns, starts
from tests.chaos.promises.tests.examples import KILLED, LIVE, OK, broken, run, work

REFUSED = (LIVE, "unavailable", "scheduled")


@pytest.mark.parametrize(("at", "kept"), [(4, 0), (5, 1), (7, 1), (9, 0), (11, 1), (13, 0)])
def test_a_run_or_an_item_starts_only_while_its_window_is_open(at, kept):
    fields = {"policy": Policy(has_window=True), "windows": [(10, 12), (5, 8)]}
    wanted = [] if kept else ["nothing starts outside its window"]
    assert broken(starts.windows_hold, run(at=at), **fields) == wanted
    batch = run(at=6, items={"0": work(OK, at=at)})
    assert broken(starts.windows_hold, batch, **fields) == wanted


def test_a_run_expires_if_and_only_if_it_is_late():
    def found(made):
        timer = Call("schedule", "t", "k", label="a", due=9)
        return broken(starts.late_runs_expire, made, policy=Policy(expires=2), calls=[timer])

    def skipped(at):
        return Run([Move(0, "scheduled"), Move(at, "skipped")], id=1, task="t", label="a")

    assert found(run(label="a")) == found(skipped(12)) == []
    assert found(run(label="a", at=12)) == ["a late run expires"]
    started = run((LIVE, "ok", "skipped"), label="a")
    wrongly = ["only a run that is late and has not started expires"]
    assert found(skipped(10)) == found(started) == wrongly


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([14, 17], None),
        ([13.2], "nothing starts while the circuit breaker is open"),
        ([14, 15], "an open circuit breaker lets one probe start"),
    ],
)
def test_after_unavailable_one_probe_starts_once_the_wait_is_over(later, expected):
    refused = run(REFUSED)
    refused.executions[0].ended = 12.9
    found = broken(starts.circuit_breakers_hold, refused, *(run(at=at) for at in later))
    assert found == ([expected] if expected else [])


def test_unavailable_spends_no_attempt():
    made = run(REFUSED)
    spent = broken(attempts.each_attempt_is_accounted_for, made)
    made.moves[-1].attempt = 0
    assert spent == ["Unavailable spends no attempt"]
    assert broken(attempts.each_attempt_is_accounted_for, made) == []


@pytest.mark.parametrize(
    ("order", "expected"),
    [
        ("a1 b3 a2", None),
        ("b3 a1 a2", None),
        ("a1 a2 b3", "tenants take turns"),
        ("a2 b3 a1", "a tenant's runs start oldest first"),
    ],
)
def test_tenants_take_turns_and_each_goes_oldest_first(order, expected):
    made = [
        run(task="by_turns", key=key, tenant=key[0], id=int(key[1]), at=10 + 5 * place)
        for place, key in enumerate(order.split())
    ]
    submits = [Call("submit", "by_turns", each.key, committed=1) for each in made]
    assert broken(starts.tenants_take_turns, *made, calls=submits) == [expected] * bool(expected)


def test_limits_for_tenants_count_each_tenant_apart():
    def found(*tenants, **policy):
        made = [run(tenant=tenant) for tenant in tenants]
        rules = limits.concurrency_holds, limits.rates_hold
        return [x for rule in rules for x in broken(rule, *made, policy=Policy(**policy))]

    assert found(*"aab", tenant_concurrency=2, tenant_rate=(2, 1)) == []
    assert found(*"aaa", tenant_concurrency=2) == ["concurrency holds"]
    assert found(THROTTLED, THROTTLED, tenant_concurrency=2) == ["concurrency holds"]
    assert found(*"aaa", tenant_rate=(2, 1)) == ["a rate holds"]


def timed_out(state="scheduled", outcome="halted", at=13):
    made = run((LIVE, outcome, state))
    made.moves[-1].code, made.moves[-1].at = "timed_out", at
    return made


@pytest.mark.parametrize(
    ("state", "policy", "kept"),
    [
        ("scheduled", {"retries": 1}, True),
        ("failed", {"retries": 1}, False),
        ("failed", {}, True),
        ("scheduled", {}, False),
        ("in_doubt", {"on_crash": "fail"}, True),
        ("scheduled", {"on_crash": "fail", "retries": 1}, False),
    ],
)
def test_a_timeout_is_a_failure_or_leaves_work_in_doubt(state, policy, kept):
    rule = attempts.each_attempt_is_accounted_for
    assert (not broken(rule, timed_out(state), policy=Policy(**policy))) == kept


def test_a_timeout_is_neither_early_nor_late():
    def found(made, timeout=1, **fields):
        made.executions[0].runner = "runner 2"
        return broken(overruns.timeouts_hold, made, policy=Policy(timeout=timeout), **fields)

    def freeze(who):
        return [Fault("database link frozen", f"{who} to postgres", 12, 90)]

    late = ["an attempt ends soon after its timeout"]
    assert found(timed_out()) == found(timed_out(at=100), faults=freeze("runner 2")) == []
    assert found(timed_out(at=100)) == found(timed_out(at=100), faults=freeze("runner 1")) == late
    assert found(timed_out(at=100), lags=[(12, 90)]) == []
    assert found(timed_out(at=100), lags=[(12, 50), (100, 200)]) == late
    assert found(timed_out(), timeout=4) == ["a timeout is never early"]
    in_time = timed_out(outcome="ok")
    assert found(in_time, timeout=2.9) == ["a handler that returns within its grace succeeds"]


def test_a_worker_that_has_leaked_stops_claiming():
    def found(at, worker=LIVE):
        leaky = run()
        leaky.executions[0].remarks, leaky.executions[0].runner = ["leaks"], "runner 2"
        return broken(overruns.bad_workers_are_replaced, leaky, run((worker, *OK[1:]), at=at))

    assert found(12) == found(100, KILLED) == []
    assert found(100) == ["a worker over its memory limit claims nothing more"]
