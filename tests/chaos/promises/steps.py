"""Checkpoints and waits: what each execution of a run was told, against what was stored."""

import math
from collections import Counter, defaultdict

from tests.chaos.evidence.history import Breach
from tests.chaos.promises.attempts import claims_of

_TRANSACTIONAL = "transactional checkpoint"
_WAITS = ("wait", "sleep", "receive")


def checkpoints_are_called_once(history):
    for run in history.runs:
        tokens = defaultdict(set)
        for name, steps in run.steps_by_name("checkpoint", _TRANSACTIONAL).items():
            for promise, detail in _judge_checkpoint(history, run, name, steps):
                yield Breach(promise, f"{run}, checkpoint {name}: {detail}", run.id)
            tokens[name] = {step.token for step in steps if step.token}
        if any(len(x) > 1 for x in tokens.values()) or _has_repeats(tokens.values()):
            yield Breach("each checkpoint has one idempotency key of its own", str(run), run.id)


def waits_end_once(history):
    for run in history.runs:
        # A resume or a retry replays the run, whether or not its wait is over.
        replays = sum(move.state in ("paused", "failed") for move in run.moves)
        suspensions = _suspensions(history, run)
        for name, steps in run.steps_by_name(*_WAITS).items():
            for promise, detail in _judge_wait(run, steps, suspensions[name] - replays):
                yield Breach(promise, f"{run}, at {name}: {detail}", run.id)


def _has_repeats(sets):
    return sum(map(len, sets)) > len(set().union(*sets))


def _judge_checkpoint(history, run, name, steps):
    stored_at, stored = run.stored.get(name, (math.inf, None))
    calls = [step for step in steps if step.result]
    # An execution that began earlier may be on a runner that was given up, and cannot know.
    if any(step.execution_began > stored_at for step in calls):
        yield "a stored checkpoint is never called again", f"it was stored at {stored_at}"
    answers = {step.value for step in steps if step.answered < math.inf}
    if answers - {stored} or stored not in (None, *(step.result for step in calls)):
        yield "a checkpoint returns what it has stored", f"{answers}, and it stored {stored}"
    debits = [result for each, result in run.debits if each == name]
    if steps[0].kind == _TRANSACTIONAL and debits != [stored] * bool(stored):
        detail = f"it stored {stored}, and committed {debits}"
        yield "a transactional checkpoint takes effect exactly once", detail
    doubts = sum(claim.closed.in_doubt for claim in claims_of(run))
    if history.policies[run.task].on_crash == "fail" and len(calls) > doubts + 1:
        yield "on_crash=fail leaves a checkpoint in doubt", f"it had {len(calls)} calls"


def _judge_wait(run, steps, suspensions):
    answered = [step for step in steps if step.answered < math.inf]
    if suspensions > 1:
        yield "a wait resumes its run once", f"it was suspended {suspensions} times"
    if not answered:
        return
    first = min(answered, key=lambda step: step.answered)
    # A retry waits again for the children that it has retried.
    is_renewed = first.kind == "wait" and run.first("failed") < math.inf
    if not is_renewed and any(step.value != first.value for step in answered):
        yield "a replay gets the same answers", str([step.value for step in answered])
    due = min(step.asked for step in steps) + (first.seconds or 0)
    if first.value is None and first.answered < due:
        yield "a sleep or a timeout is never early", f"it ended {due - first.answered:.3f}s early"


def _suspensions(history, run):
    """How many were recorded at each wait."""
    found = Counter()
    for claim in claims_of(run):
        if claim.closed.state not in ("waiting", "scheduled", "queued") or history.crashed(claim):
            continue
        pid = history.workers[claim.taken.worker].pid
        found.update(
            step.name
            for each in run.executions
            if each.pid == pid and claim.taken.at <= each.began and each.ended <= claim.closed.at
            for step in each.steps
            if step.suspended
        )
    return found
