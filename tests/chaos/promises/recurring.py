"""Recurring timers. Each ticks every second, in order, and makes up for missed ticks."""

import math
from collections import defaultdict

from tests.chaos.evidence.history import Breach


def recurring_timers_tick_once(history):
    stories, ticks = defaultdict(list), defaultdict(list)
    for call in history.calls:
        if call.verb in ("recur", "end recurring"):
            stories[call.task, call.key].append(call)
    for run in history.runs:
        if not run.withdrawn:
            ticks[run.task, run.key].append(run)
    for (task, key), calls in stories.items():
        runs = sorted(ticks[task, key], key=lambda run: run.time)
        sets = [x for x in calls if x.verb == "recur" and x.fate != "undone"]
        cancel = next((x for x in calls if x.verb == "end recurring"), None)
        if not _is_whole(times := [run.time for run in runs], sets, cancel):
            detail, first = f"{task} {key} ticked at {times}", [run.id for run in runs[:1]]
            yield Breach("each tick of a recurring timer fires once", detail, *first)
        for run in runs:
            for promise in _judge(run, sets, cancel):
                yield Breach(promise, f"{run}, for {run.time}", run.id)


def _is_whole(times, sets, cancel):
    """A cancel deletes the ticks that are unclaimed, so it may cut the series at any place."""
    first, is_set = sets[0], sets[0].fate == "done"
    if not times:
        return bool(cancel) or not is_set or math.ceil(first.ended) > first.due
    last = times[-1] if cancel else first.due
    begins_well = first.began < times[0] and (not is_set or times[0] <= first.ended + 1)
    return begins_well and last <= first.due and times == list(range(int(times[0]), int(last) + 1))


def _judge(run, sets, cancel):
    if run.first("running") < run.time:
        yield "a tick is never early"
    if run.last.state == "skipped":
        yield "a tick is skipped only by policy, with a reason"
    if cancel and cancel.fate == "done" and run.first("running") > cancel.ended:
        yield "no tick comes after a cancel"
    # It has the parameters of the last change before it, or of a later one if it was made late.
    before = [x.fate == "done" and (x.committed or x.ended) < run.time for x in sets]
    last = max((place for place, is_before in enumerate(before) if is_before), default=0)
    if run.label not in [call.label for call in sets[last:]]:
        yield "a change holds from the next tick on, if it commits"
