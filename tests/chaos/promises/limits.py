"""Concurrency, shared limits and rates, across all runs and runners."""

from collections import defaultdict

from tests.chaos.evidence.history import Breach
from tests.chaos.promises.attempts import claims_of, handled

_ROUNDING = 0.001


def concurrency_holds(history):
    """With the rule for repeats, this is also why a crash redoes only one item a slot."""
    claims = _claims(history)
    limits = [
        (task, policy.most_at_once, [task])
        for task, policy in history.policies.items()
        # A transactional slot claims ahead, since nothing of that can be repeated.
        if policy.most_at_once and not policy.transactional
    ] + [
        (name, most, [task for task, policy in history.policies.items() if name in policy.uses])
        for name, most in history.shared_limits.items()
    ]
    for name, most, tasks in limits:
        held = 0
        for _, change, run in sorted(
            (move.at, change, run)
            for task in tasks
            for run, claim in claims[task]
            for move, change in ((claim.taken, 1), (claim.closed, -1))
        ):
            held += change
            if held > most:
                yield Breach("concurrency holds", f"{name} had {held} in flight", run)
                break


def rates_hold(history):
    for task, claims in _claims(history).items():
        if rate := history.policies[task].rate:
            most, seconds = rate
            starts = sorted((claim.taken.at, run) for run, claim in claims)
            for (first, _), (last, run) in zip(starts, starts[most:], strict=False):
                if last - first < seconds - _ROUNDING:
                    detail = f"{task} started {most + 1} in {last - first:.3f}s"
                    yield Breach("a rate holds", detail, run)
                    break


def _claims(history):
    claims = defaultdict(list)
    for run, _, work in handled(history):
        claims[run.task] += [(run.id, claim) for claim in claims_of(work)]
    return claims
