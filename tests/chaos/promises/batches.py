"""Loads and endings of batches."""

import math

from tests.chaos.evidence.history import Breach


def ledgers_are_whole(history):
    counts = {(x.task, x.key): x.count for x in history.calls if x.verb == "submit"}
    for run in history.runs:
        if history.policies[run.task].kind != "batch":
            continue
        states = {key: _state_at_end(run, item) for key, item in run.items.items() if item.moves}
        loads = [each.ended for each in run.executions if each.outcome == "ok"]
        loaded = min(loads, default=math.inf if run.executions else 0)
        if any(item.first("running") < loaded for item in run.items.values()):
            yield Breach("no item runs until the load is complete", str(run), run.id)
        if run.is_forgotten:
            yield Breach("retention spares a batch's key", str(run), run.id)
        if run.last.state == "stopped" or (not states and "Crashed 3" in (run.last.error or "")):
            continue
        wanted = set(map(str, range(counts.get((run.task, run.key), 0))))
        ended = {key for key, state in states.items() if state not in ("pending", "running")}
        if ended != wanted:
            yield Breach("no item is lost", f"{run}: {sorted(ended ^ wanted)}", run.id)
        elif (run.last.state == "succeeded") != (set(states.values()) <= {"succeeded", "skipped"}):
            detail = f"{run} is {run.last.state}, with items {sorted(set(states.values()))}"
            yield Breach("a batch succeeds if its items do", detail, run.id)
        tokens = [item.executions[0].token for item in run.items.values() if item.executions]
        if len(set(tokens)) < len(tokens):
            yield Breach("each item has its own idempotency key", str(run), run.id)


def _state_at_end(run, item):
    """An amendment after the end leaves the run as it is."""
    moves = [x for x in item.moves if x.code != "item_amended" or x.at <= run.last.at]
    return next(move.state for move in reversed(moves) if move.state != "deleted")
