"""Runs that Taskcore starts by itself: ticks and joins, and the order of those in one line."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from taskcore.model.states import ENDED
from tests.chaos.evidence.history import Breach


def ticks_fire_once(history):
    for task, policy in history.policies.items():
        if not (period := policy.period):
            continue
        runs = [run for run in history.runs if run.task == task]
        times = Counter(run.time for run in runs)
        first = int(min([math.ceil(history.applied_at / period) * period, *times]))
        wanted = Counter(range(first, int(history.calm_at) + 1, period))
        for tick in (wanted - times) + (times - wanted):
            yield Breach("each tick is one run", f"{task} has {times[tick]} for {tick}")
        for run in runs:
            if run.first("running") < run.time:
                yield Breach("a tick is never early", str(run), run.id)
            if run.last.state == "skipped" and (policy.missed == "all" or not run.last.error):
                yield Breach("a tick is skipped only by policy, with a reason", str(run), run.id)


def joins_fire_once(history):
    """In this load a flow or a business join has a key of its own, which each run returns."""
    runs = defaultdict(lambda: defaultdict(list))
    for run in history.runs:
        if not run.ancestors:  # the graph sees a `for_each` as one run
            runs[run.task][run.key].append(run)
    for task, policy in history.policies.items():
        if policy.grain:
            continue
        for key in {key for name in policy.after for key in (*runs[name], *runs[task])}:
            ready = max(
                min((run.first("succeeded") for run in runs[name][key]), default=math.inf)
                for name in policy.after
            )
            own = runs[task][key]
            if len(own) > 1 or (ready < math.inf and not own):
                yield Breach("a join fires once", f"{task} has {len(own)} runs for {key}")
            for run in own:
                if run.first("running") < ready:
                    yield Breach("a join waits for all its upstream runs", str(run), run.id)
                if run.last.state == "skipped":
                    yield Breach("a join fires once", f"{run} was skipped", run.id)
                if any(x.upstream != dict.fromkeys(policy.after, key) for x in run.executions):
                    yield Breach("flows never mix", str(run), run.id)


def lines_go_in_order(history):
    lines = defaultdict(list)
    recurring = {(call.task, call.key) for call in history.calls if call.verb == "recur"}
    for run in history.runs:
        policy = history.policies[run.task]
        if run.first("running") < math.inf:
            if policy.serial:
                lines[policy.serial, run.key].append(run)
            elif policy.period and policy.overlap == "queue":
                lines[run.task].append(run)
            elif (run.task, run.key) in recurring:
                lines[run.task, run.key].append(run)
    for line in lines.values():
        for before, after in pairwise(sorted(line, key=lambda run: run.time)):
            if after.first("running") < before.first(*ENDED):
                detail = f"{after} started before {before} had ended"
                yield Breach("a line goes one at a time, in due order", detail, after.id)
