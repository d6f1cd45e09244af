"""Timeouts, and workers whose handlers hang or leak memory."""

from collections import defaultdict

from tests.chaos.evidence.history import GRACE_SECONDS, Breach
from tests.chaos.promises.attempts import claims_of, claims_with_executions, handled

# For a runner to connect again. Time under a fault, or with no CPU, is not counted at all.
SLACK = 10
_LEAST_GRACE = 0.5  # of a handler that has a process to itself


def timeouts_hold(history):
    """What follows from a timeout is judged with the attempts."""
    for run, key, work in handled(history):
        policy = history.policies[run.task]
        if policy.timeout:
            for claim in claims_with_executions(history, run, work):
                for promise in _judge(history, policy, claim):
                    yield Breach(promise, f"{run}, attempt {claim.taken.attempt}", run.id, key)


def bad_workers_are_replaced(history):
    """That they lose no work is judged with the attempts, and that they end, as the run settles."""
    last_claims = defaultdict(float)
    for _, _, work in handled(history):
        for claim in claims_of(work):
            worker = claim.taken.worker
            last_claims[worker] = max(last_claims[worker], claim.taken.began)
    for run, _, work in handled(history):
        for claim in claims_with_executions(history, run, work):
            leaks = (each for each in claim.executions if "leaks" in each.remarks)
            if any(_is_late(history, each, last_claims[claim.taken.worker], 0) for each in leaks):
                detail = f"process {claim.executions[0].pid} went on claiming"
                yield Breach("a worker over its memory limit claims nothing more", detail, run.id)


def _judge(history, policy, claim):
    if claim.timed_out:
        if claim.closed.at - claim.taken.began < policy.timeout:
            yield "a timeout is never early"
        is_in_grace = claim.closed.at - claim.taken.at < policy.timeout + _LEAST_GRACE
        is_lost = policy.transactional or history.crashed(claim)
        if claim.outcome == "ok" and is_in_grace and not is_lost:
            yield "a handler that returns within its grace succeeds"
    for each in () if history.crashed(claim) else claim.executions:
        if _is_late(history, each, claim.closed.at, policy.timeout + GRACE_SECONDS):
            yield "an attempt ends soon after its timeout"


def _is_late(history, execution, at, allowed):
    over = at - execution.began - allowed - SLACK
    span = execution.began, at
    return over > 0 and over > history.disturbed(execution.runner, *span) + history.starved(*span)
