"""Messages in and events out. Only a wipe may lose one, and only while the broker holds it."""

import math
from collections import Counter, defaultdict
from itertools import pairwise

from tests.chaos.evidence.history import Breach

_WIPE = "RabbitMQ wipe"
_PURGE_DELAY = 1


def messages_take_effect_once(history):
    sent, runs, rejected = _sent(history), _runs(history), Counter(history.rejected)
    effects = {}
    for topic, key in sent:
        if topic == "user.activated":
            effects[topic, key] = int(key in history.cancels)
        elif key.startswith("bad"):
            effects[topic, key] = rejected[f"{topic} {key}"]
        else:
            effects[topic, key] = len(runs[key])
    # Intake keeps the order. So what was confirmed before one that was taken in is safe from wipes.
    taken = [sent[each] for each, count in effects.items() if count]
    wipes = [
        (
            max((x[0].began for x in taken if _all_ended(x) < wipe.began), default=-math.inf),
            wipe.ended,
        )
        for wipe in _wipes(history)
    ]
    for (topic, key), count in effects.items():
        confirmed = [call for call in sent[topic, key] if call.fate == "done"]
        is_safe = any(
            not any(since <= call.ended and call.began <= until for since, until in wipes)
            for call in confirmed
        )
        is_cancelled = topic == "user.registered" and key in history.cancels
        if count > 1 or (not count and is_safe and not is_cancelled):
            detail = f"{topic} {key} took effect {count} times"
            yield Breach("a message takes effect once", detail, *[x.id for x in runs[key][:1]])


def messages_keep_their_order(history):
    """One caller sends all the orders, so each is confirmed before the next is sent."""
    runs, sent = _runs(history), _sent(history)
    taken = [
        (calls, runs[key][0])
        for (topic, key), calls in sent.items()
        if topic == "order.placed" and runs[key]
    ]
    for (earlier, first), (later, second) in pairwise(taken):
        if _all_ended(earlier) < later[0].began and second.id < first.id:
            yield Breach("messages are taken in order", f"{second} overtook {first}", second.id)


def cancels_win(history):
    sent = _sent(history)
    for key, runs in _runs(history).items():
        for run in runs:
            claimed, cancelled = run.first("running"), history.cancels.get(key, math.inf)
            is_late = cancelled < run.first("deleted")
            if claimed > cancelled:
                yield Breach("a cancel defeats its message", f"{run} for {key}", run.id)
            elif is_late and f"user.activated {key}" not in history.rejected:
                yield Breach("a late cancel is reported", f"{run} for {key}", run.id)
            for call in sent.get(("user.registered", key), ()):
                if claimed < call.began + _PURGE_DELAY:
                    yield Breach("a timer is never early", f"{run} for {key}", run.id)


def endings_are_published(history):
    wipes = _wipes(history)
    outages = [
        (since, until)
        for since, until in history.unheard
        if any(since <= wipe.ended and wipe.began <= until for wipe in wipes)
    ]
    excused = Counter(
        (event.run, event.state)
        for event in history.published
        if any(since <= event.confirmed and event.taken <= until for since, until in outages)
    )
    heard = Counter((run, state) for _, run, state in set(history.heard))
    for run in history.runs:
        for state in ("succeeded", "failed", "stopped", "skipped"):
            endings, ids = sum(move.state == state for move in run.moves), heard[run.id, state]
            if not endings - excused[run.id, state] <= ids <= endings:
                detail = f"{run} {state} {endings} times, and events came with {ids} ids"
                yield Breach("each ending is published, with a stable id", detail, run.id)


def _sent(history):
    sent = defaultdict(list)
    for call in history.calls:
        if call.verb == "publish":
            sent[call.task, call.key].append(call)
    return sent


def _runs(history):
    runs = defaultdict(list)
    for run in history.runs:
        if run.task in ("invoice", "purge") and not run.withdrawn:
            runs[run.label].append(run)
    return runs


def _wipes(history):
    return [fault for fault in history.faults if fault.kind == _WIPE]


def _all_ended(calls):
    return max(call.ended if call.fate == "done" else math.inf for call in calls)
