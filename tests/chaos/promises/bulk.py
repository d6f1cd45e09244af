"""Actions on many. Each target has a call of its own, so the rules for single actions also hold.

Those rules catch a change to anything that was not counted, or that was reported as refused.
"""

from collections import defaultdict
from itertools import pairwise

from tests.chaos.evidence.history import Breach


def actions_reach_what_they_counted(history):
    groups, moved = defaultdict(list), defaultdict(list)
    for run in history.runs:
        groups[run.task, str(run.key).partition(".")[0]].append(run)
    for call in history.calls:
        if call.verb == "schedule" and call.fate == "done":
            moved[call.task, call.key].append(call.began)
    for bulk in history.bulks:
        if bulk.changed is None:
            continue
        name = f"{bulk.verb}_many of {bulk.task} {bulk.group}"
        if sorted(bulk.changed + bulk.refused) != sorted(bulk.counted):
            detail = f"{name} counted {bulk.counted}, and reported {bulk.changed}, {bulk.refused}"
            yield Breach("an action on many reports each target once", detail)
        if bulk.verb == "unschedule":
            for key in bulk.changed:
                if any(bulk.count_ended < at < bulk.began for at in moved[bulk.task, key]):
                    yield Breach("a timer that has moved since the count stays", f"{name}: {key}")
        if bulk.verb == "retry":
            for run in groups[bulk.task, bulk.group]:
                for promise in _judge_retry(bulk, run):
                    yield Breach(promise, f"{name}: {run}", run.id)


def _judge_retry(bulk, run):
    """Whoever retries one of these runs alone does so after the count."""
    is_counted = str(run.id) in bulk.counted
    # The caller has seen the first of them end. Any other ending may not have committed yet.
    is_sure = run.key == f"{bulk.group}.0" and run.first("deleted") > bulk.count_ended
    if is_sure and not is_counted:
        yield "an action on many counts all that match"
    if is_counted and run.first("failed") > bulk.count_ended:
        yield "an action on many counts only what matches"
    retries = sum(a.state == "failed" and b.state != "deleted" for a, b in pairwise(run.moves))
    if retries > 1:
        yield "a retry of many leaves a run that was acted on since the count"
    is_gone = str(run.id) in bulk.refused and run.first("deleted") < bulk.ended
    if is_counted and not retries and not is_gone:
        yield "an action on many reaches all that it counted"
