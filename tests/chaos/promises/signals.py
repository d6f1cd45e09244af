"""What callers were told about signals, against what workflows received."""

import math
from collections import Counter, defaultdict
from itertools import combinations

from tests.chaos.evidence.history import Breach


def signals_are_received_once(history):
    """A call's `label` is its signal's id. Each id begins with its signal's name."""
    sent = defaultdict(lambda: defaultdict(list))
    for call in history.calls:
        if call.verb.startswith("signal") and call.fate != "undone":
            sent[call.task, call.key][call.label].append(call)
    for run in history.runs:
        waits = run.steps_by_name("receive").values()
        received = [id for steps in waits if (id := _answer(steps))]
        calls = sent[run.task, run.key]
        found = (*_judge_answers(calls), *_judge_received(calls, received, _last_look(waits)))
        for promise, detail in found:
            yield Breach(promise, f"{run}: {detail}", run.id)


def _answer(steps):
    return next((step.value for step in steps if step.answered < math.inf), None)


def _last_look(waits):
    """When the run first asked for the last note that it did not get."""
    timed_out = (x for x in waits if not _answer(x) and any(s.answered < math.inf for s in x))
    return max((min(step.asked for step in steps) for steps in timed_out), default=-math.inf)


def _judge_answers(calls):
    for id, sends in calls.items():
        answers = Counter(call.answer for call in sends if call.fate == "done")
        if answers["sent"] > 1 or answers["duplicate"] == len(sends):
            yield "a signal's id makes resending harmless", f"{id} was answered {dict(answers)}"


def _judge_received(calls, received, last_look):
    for id, count in Counter(received).items():
        if count > 1 or id not in calls:
            yield "a signal is received once, if it commits", f"{id} came {count} times"
    notes = [id for id in received if id.startswith("note") and id in calls]
    for first, second in combinations(notes, 2):
        if _confirmed(calls[second]) < min(call.began for call in calls[first]):
            yield "signals are received in order", f"{first} overtook {second}"
    for id, sends in calls.items():
        if id.startswith("note") and id not in received and _confirmed(sends) < last_look:
            yield "no signal is lost", id


def _confirmed(sends):
    """A message is confirmed by the broker, long before its signal exists."""
    done = (x for x in sends if x.fate == "done" and x.verb == "signal")
    return min((call.committed or call.ended for call in done), default=math.inf)
