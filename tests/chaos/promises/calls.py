"""What callers were told about submits and timers, against the runs that came of them."""

from collections import defaultdict
from itertools import pairwise

from tests.chaos.evidence.history import Breach

_TIMES = {"done": {1}, "undone": {0}, "unknown": {0, 1}}


def submits_run_once(history):
    runs = defaultdict(list)
    for run in history.runs:
        runs[run.task, run.key].append(run)
    for call in history.calls:
        if call.verb == "submit":
            ids = [run.id for run in runs[call.task, call.key] if not run.withdrawn]
            if len(ids) not in _TIMES[call.fate] or (call.fate == "done" and ids != [call.answer]):
                detail = f"{call.task} {call.key} was {call.fate}, and has the runs {ids}"
                yield Breach("a submit makes one run if it commits, else none", detail, *ids[:1])


def timers_fire_once(history):
    """A caller leaves a timer alone after a lost answer, so only its last call can be unknown."""
    fired, stories = defaultdict(list), defaultdict(list)
    for run in history.runs:
        if not run.withdrawn or run.executions:
            fired[run.label].append(run)
    for call in history.calls:
        if call.verb in ("schedule", "schedule_many", "unschedule"):
            if call.fate != "undone":
                stories[call.task, call.key].append(call)
            elif call.label and fired[call.label]:
                yield _breach("a timer rolls back with its caller", call, fired[call.label])
    for calls in stories.values():
        for before, call, after in zip([None, *calls], calls, [*calls[1:], None], strict=False):
            if call.answer in ("moved", "cancelled") and not (before and before.label):
                yield _breach("a caller is told the truth", call, [])
            if call.label:
                yield from _judge(call, after, fired[call.label], fired[after and after.label])


def timers_fire_oldest_first(history):
    """Among those set together, for a task that runs one at a time so that claims cannot tie."""
    runs, sets = {run.label: run for run in history.runs}, defaultdict(list)
    for call in sorted(history.calls, key=lambda call: call.due):
        if call.verb == "schedule_many" and call.label in runs:
            sets[call.transaction].append(runs[call.label])
    for older, newer in (pair for each in sets.values() for pair in pairwise(each)):
        if newer.first("running") < older.first("running"):
            yield Breach("timers fire oldest first", f"{newer} overtook {older}", newer.id)


def _judge(call, after, runs, successors):
    claimed = min((run.first("running") for run in runs), default=None)
    if after and after.fate == "unknown":
        # It stays unless the lost call took its place.
        times = {1} if after.label and not successors else {0, 1}
    elif after and after.answer in ("moved", "cancelled"):
        times = {0}
    else:
        times = _TIMES[call.fate]
        if after and runs and claimed > after.ended:
            yield _breach("a cancel or move before the claim wins", after, runs)
    if len(runs) not in times:
        promise = "a cancel or move before the claim wins" if times == {0} else "a timer fires once"
        yield _breach(promise, call, runs)
    if runs and claimed < call.due:
        yield _breach("a timer is never early", call, runs)


def _breach(promise, call, runs):
    ids = [run.id for run in runs]
    detail = f"{call.verb} {call.task} {call.key} ({call.fate}, {call.answer}) has the runs {ids}"
    return Breach(promise, detail, *ids[:1])
