"""What may start, and when: windows, `expires`, circuit breakers, and tenants' turns."""

import math
from bisect import bisect
from collections import Counter, defaultdict
from itertools import accumulate, pairwise

from tests.chaos.evidence.history import UNAVAILABLE_SECONDS, Breach
from tests.chaos.promises.attempts import claims_of, claims_with_executions, handled

_PROBE_SECONDS = 30  # then another follows


def windows_hold(history):
    """A claim reads the clock at some time between its transaction's start and its move."""
    windows = sorted(history.windows)
    open_until = [-math.inf, *accumulate((closes for _, closes in windows), max)]
    for run, key, work in handled(history):
        if history.policies[run.task].has_window:
            for taken in (claim.taken for claim in claims_of(work)):
                if taken.began > open_until[bisect(windows, (taken.at, math.inf))]:
                    yield Breach("nothing starts outside its window", str(run), run.id, key)


def late_runs_expire(history):
    dues = {call.label: call.due for call in history.calls if call.verb == "schedule"}
    for run in history.runs:
        if not (expires := history.policies[run.task].expires):
            continue
        end = dues[run.label] + expires
        # A claim that was handed back before its handler began has started nothing.
        starts = [
            claim.taken.began
            for claim in claims_with_executions(history, run, run)
            if claim.executions or claim.closed.attempt == claim.taken.attempt
        ]
        if starts and starts[0] > end:
            yield Breach("a late run expires", f"{run} was {starts[0] - end:.3f}s late", run.id)
        skipped = run.first("skipped")
        if skipped < end or (starts and skipped < math.inf):
            yield Breach("only a run that is late and has not started expires", str(run), run.id)


def circuit_breakers_hold(history):
    refusing = {
        run.task
        for run, _, work in handled(history)
        if any(each.outcome == "unavailable" for each in work.executions)
    }
    by_task = defaultdict(list)
    for run, key, work in handled(history):
        if run.task in refusing:
            by_task[run.task] += [(run, key, x) for x in claims_with_executions(history, run, work)]
    for found in by_task.values():
        claims = sorted((claim for *_, claim in found), key=lambda claim: claim.taken.at)
        for run, key, claim in found:
            if claim.outcome == "unavailable" and not history.crashed(claim):
                for promise in _judge_refusal(claim, claims):
                    yield Breach(promise, f"{run}, refused at {claim.closed.at}", run.id, key)


def tenants_take_turns(history):
    """For a task that runs one at a time, so that claims cannot tie. Redos take no turn."""
    committed = {x.key: x.committed for x in history.calls if x.verb == "submit" and x.committed}
    runs = [run for run in history.runs if run.task == "by_turns"]
    firsts = sorted((run.first("running"), run.tenant or "") for run in runs)
    by_tenant = defaultdict(list)
    for run in runs:
        by_tenant[run.tenant].append(run)
    for own in by_tenant.values():
        turns = sorted([0, *(claim.taken.at for run in own for claim in claims_of(run))])
        for run in own:
            start = run.first("running")
            since = max(committed.get(run.key, math.inf), turns[bisect(turns, start - 1e-6) - 1])
            between = firsts[bisect(firsts, (since + 1e-6,)) : bisect(firsts, (start,))]
            others = Counter(tenant for _, tenant in between)
            if max(others.values(), default=0) > 1:
                yield Breach("tenants take turns", f"{run} waited for {dict(others)}", run.id)
        for older, newer in pairwise(sorted(own, key=lambda run: run.id)):
            was_there = committed.get(older.key, math.inf) <= committed.get(newer.key, 0) < math.inf
            if was_there and newer.first("running") < older.first("running"):
                yield Breach("a tenant's runs start oldest first", f"{newer} overtook", newer.id)


def _judge_refusal(refusal, claims):
    """The breaker opens before the refusal is recorded. Any later outcome may be a probe's."""
    refused = refusal.executions[0].ended
    later = [claim for claim in claims if claim.taken.began > refusal.closed.at]
    others = [x for x in claims if x is not refusal and x.closed.at > refused]
    closed = min((_end(x) for x in others if x.outcome != "unavailable"), default=math.inf)
    if later and later[0].taken.at < min(closed, refused + UNAVAILABLE_SECONDS):
        yield "nothing starts while the circuit breaker is open"
    answered = min(map(_end, others), default=math.inf)
    if later[1:] and later[1].taken.at < min(answered, later[0].taken.began + _PROBE_SECONDS):
        yield "an open circuit breaker lets one probe start"


def _end(claim):
    return min([claim.closed.at, *(each.ended for each in claim.executions)])
