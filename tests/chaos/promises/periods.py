"""Joins by the hour and by the day, through backfills and reruns."""

import math
from collections import defaultdict
from itertools import pairwise

from tests.chaos.evidence.history import Breach
from tests.chaos.load.days import day_of, starts

_ONCE = "a cycle has one run in each generation"


def periods_join_once(history):
    asked = [call for call in history.calls if call.verb.startswith("backfill")]
    # Without `downstream`, one that comes late may rightly leave stale and skipped runs behind it.
    unsure = {x.key for x in asked if (x.verb, x.fate) == ("backfill alone", "unknown")}
    cycles = defaultdict(list)
    for run in sorted(history.runs, key=lambda run: run.id):
        if not history.policies[run.task].grain:
            continue
        if run.last.state != "skipped":
            cycles[run.task, run.time].append(run)
        elif day_of(run.time) not in unsure:
            yield Breach(_ONCE, f"{run} was skipped: {run.last.error}", run.id)

    for day in {call.key for call in asked if call.fate == "done"}:
        for task, policy in history.policies.items():
            for start in starts(policy.grain, day) if policy.grain else ():
                if (task, start) not in cycles:
                    yield Breach(_ONCE, f"{task} has no run for {start}, on {day}")
    for (_, time), generations in cycles.items():
        for before, after in pairwise(generations):
            if after.replaces != before.id:
                yield Breach(_ONCE, f"{after} does not replace {before}", after.id)
        needs = [cycles.get(each, []) for each in _needs(history, generations[0])]
        for run in generations:
            released = run.first("queued")
            if released < math.inf and not all(_is_met(each, released) for each in needs):
                yield Breach("a period waits for all its upstream runs", str(run), run.id)
        latest = generations[-1]
        is_stale = any(x[-1].first("succeeded") > latest.first("queued") for x in needs if x)
        if is_stale and day_of(time) not in unsure:
            yield Breach("no join is left on a stale success", str(latest), latest.id)


def _needs(history, run):
    policy = history.policies[run.task]
    for name in policy.after:
        times = starts(history.policies[name].grain, day_of(run.time))
        yield from ((name, time) for time in (times if policy.grain == "day" else [run.time]))


def _is_met(generations, at):
    """Whether the one that was then the latest had succeeded."""
    made = [run for run in generations if run.moves[0].at <= at]
    return made and made[-1].first("succeeded") <= at
