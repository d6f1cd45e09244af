"""Trials, brakes and amendments."""

import math
from collections import defaultdict
from itertools import pairwise

from tests.chaos.evidence.history import Breach
from tests.chaos.promises.attempts import amendments_of, claims_of, claims_with_executions


def trials_start_their_items_only(history):
    trials = {(x.task, x.key): x.first for x in history.calls if x.first}
    for run in history.runs:
        if not (first := trials.get((run.task, run.key))) or not run.items:
            continue
        paused = run.first("paused")
        resumed = next((move.at for move in run.moves if move.at > paused), math.inf)
        started = {key for key, item in run.items.items() if item.first("running") < resumed}
        ended = {x for x, item in run.items.items() if item.first("succeeded", "failed") < paused}
        if not started == ended == set(map(str, range(first))):
            detail = f"{run}, of {first}, started {sorted(started)} and ended {sorted(ended)}"
            yield Breach("a trial is exactly its first items", detail, run.id)
        if sum(move.state == "paused" for move in run.moves) > 1:
            yield Breach("a batch has its trial once", str(run), run.id)


def brakes_stop_claims(history):
    """These batches have fewer than 100 items, so all failures since the last opening count."""
    for run in history.runs:
        policy = history.policies[run.task]
        if not policy.brake:
            continue
        failures = sorted(_first_failures(history, run), key=lambda move: move.at)
        claims = [claim.taken for item in run.items.values() for claim in claims_of(item)]
        openings = [move.at for move in run.moves if move.state == "running"]
        for since, until in pairwise([*openings, math.inf]):
            counted = [move for move in failures if since < move.at < until]
            trip = counted[policy.brake - 1] if len(counted) >= policy.brake else None
            paused = [x.at for x in run.moves if x.state == "paused" and since < x.at < until]
            if paused and not (trip and trip.at < paused[0]):
                yield Breach("a brake trips only on enough failures", str(run), run.id)
            later = [move for move in claims if trip and trip.at < move.at < until]
            # Other workers' rounds may be under way as that one commits.
            if len(later) >= policy.most_at_once or any(x.xid == trip.xid for x in later):
                yield Breach("a brake stops all later claims", str(run), run.id)


def amendments_are_whole(history):
    """Each names items that have failed after all."""
    calls = defaultdict(list)
    for call in history.calls:
        if call.verb in ("amend", "retry") and call.fate != "undone":
            calls[call.verb, call.key].append(call)
    for run in history.runs:
        amends, retries = calls["amend", str(run.id)], calls["retry", str(run.id)]
        for promise, key in _judge_amendments(run, amends, retries):
            yield Breach(promise, f"{run}, item {key}", run.id, key)


def _first_failures(history, run):
    """The move of each item whose first try failed. A retry of the batch gives it another."""
    for item in run.items.values():
        is_first = True
        for claim in claims_with_executions(history, run, item):
            is_last = claim.closed.state == "failed"
            if is_last or (claim.outcome == "failed" and not history.crashed(claim)):
                if is_first:
                    yield claim.closed
                is_first = is_last


def _judge_amendments(run, amends, retries):
    for key, item in run.items.items():
        amended = amendments_of(item)
        for move in amended:
            calls = [x for x in amends if key in x.items and x.began < move.at]
            if not any(all(_is_failed(run.items.get(k), move) for k in x.items) for x in calls):
                yield "an amendment changes all the items that it names, or none", key
            if any(x.xid == move.xid for x in run.moves):
                yield "an amendment leaves its run as it is", key
            is_retried = any(x.fate == "done" and x.began > move.at for x in retries)
            if is_retried and not any(x.state == "running" and x.at > move.at for x in item.moves):
                yield "a retry resends what was amended as failed", key
        if amended and not _has_a_key_for_each_send(item, amended):
            yield "only an amendment gives an item a new idempotency key", key
    for call in amends:
        for key in call.items if call.fate == "done" else ():
            moves = run.items[key].moves if key in run.items else []
            earlier = [move for move in moves if move.at < call.began][-1:]
            during = [move for move in moves if call.began <= move.at <= call.ended]
            if not any(move.state == "failed" for move in (*earlier, *during)):
                yield "an amendment that is accepted takes effect", key


def _is_failed(item, at_move):
    """Whether it was failed once that move's transaction had ended."""
    moves = [x for x in item.moves if x.at <= at_move.at or x.xid == at_move.xid] if item else []
    return bool(moves) and moves[-1].state == "failed"


def _has_a_key_for_each_send(item, amended):
    """An execution's attempt tells which send it is of, however late it began."""
    pairs = {
        (sum(x.attempt < each.attempt for x in amended), each.token) for each in item.executions
    }
    return len(pairs) == len({send for send, _ in pairs}) == len({token for _, token in pairs})
