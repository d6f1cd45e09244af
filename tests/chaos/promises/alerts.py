"""What the receivers were sent, against what became of the runs."""

import math
from collections import Counter
from itertools import pairwise

from tests.chaos.evidence.history import RECEIVERS, Breach

_KINDS = ("failed", "expired", "trial", "braked")


def alerts_reach_their_receivers(history):
    """A message is rightly sent again if its master could not record that it was sent."""
    raised = raised_alerts(history)
    for receiver in RECEIVERS:
        notices = [each for each in history.notices if each.receiver == receiver]
        sends = {at for name, at in history.sends if name == receiver}
        heard, recorded = Counter(), Counter()
        for notice, following in pairwise([*notices, None]):
            heard.update(notice.counts)
            if any(notice.at < at < (following.at if following else math.inf) for at in sends):
                recorded.update(notice.counts)
        if (lost := raised - heard).total() > sum(each.unnamed for each in notices):
            yield Breach("each alert reaches its receivers", f"{receiver} lacks {dict(lost)}")
        if extra := {x: count for x, count in (recorded - raised).items() if x[1] in _KINDS}:
            yield Breach("an alert has a cause, and is sent once", f"{receiver} also got {extra}")


def raised_alerts(history):
    """By task and kind. Nobody pauses the runs of a task that has receivers."""
    raised = Counter()
    for run in history.runs:
        policy = history.policies[run.task]
        pause = "braked" if policy.brake else "trial"
        kinds = {"failed": "failed", "skipped": "expired", "paused": pause}
        if policy.notifies:
            raised.update((run.task, kinds[x.state]) for x in run.moves if x.state in kinds)
    return raised
