"""Concurrency, shared limits and rates: across all runs and runners, and for each tenant."""

from collections import defaultdict

from tests.chaos.evidence.history import THROTTLED, Breach
from tests.chaos.promises.attempts import claims_of, handled

_ROUNDING = 0.001


def concurrency_holds(history):
    """With the rule for repeats, this is also why a crash redoes only one item a slot."""
    by_task = _claims(history)
    for task, policy in history.policies.items():
        # A transactional slot claims ahead, since nothing of that can be repeated.
        if policy.most_at_once and not policy.transactional:
            yield from _at_most(policy.most_at_once, task, by_task[task])
        if policy.tenant_concurrency:
            for tenant, claims in _by_tenant(by_task[task]).items():
                most = 1 if tenant == THROTTLED else policy.tenant_concurrency
                yield from _at_most(most, f"{task} for {tenant}", claims)
    for name, most in history.shared_limits.items():
        tasks = [task for task, policy in history.policies.items() if name in policy.uses]
        yield from _at_most(most, name, [claim for task in tasks for claim in by_task[task]])


def rates_hold(history):
    for task, claims in _claims(history).items():
        policy = history.policies[task]
        if policy.rate:
            yield from _no_faster(*policy.rate, task, claims)
        if policy.tenant_rate:
            for tenant, own in _by_tenant(claims).items():
                yield from _no_faster(*policy.tenant_rate, f"{task} for {tenant}", own)


def _at_most(most, name, claims):
    held = 0
    for _, change, run in sorted(
        (move.at, change, run.id)
        for run, claim in claims
        for move, change in ((claim.taken, 1), (claim.closed, -1))
    ):
        held += change
        if held > most:
            yield Breach("concurrency holds", f"{name} had {held} in flight", run)
            return


def _no_faster(most, seconds, name, claims):
    starts = sorted((claim.taken.at, run.id) for run, claim in claims)
    for (first, _), (last, run) in zip(starts, starts[most:], strict=False):
        if last - first < seconds - _ROUNDING:
            yield Breach("a rate holds", f"{name} started {most + 1} in {last - first:.3f}s", run)
            return


def _claims(history):
    claims = defaultdict(list)
    for run, _, work in handled(history):
        claims[run.task] += [(run, claim) for claim in claims_of(work)]
    return claims


def _by_tenant(claims):
    found = defaultdict(list)
    for run, claim in claims:
        if run.tenant:
            found[run.tenant].append((run, claim))
    return found
