"""Matches what handlers did with what the database recorded, claim by claim."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise, zip_longest

from tests.chaos.evidence.history import LATER_SECONDS, Breach, Execution, Move

_CRASHES = 3
_ENDINGS = ("succeeded", "skipped", "failed", "stopped", "in doubt")
_FOLLOWS = {
    "ok": "succeeded",
    "skipped": "skipped",
    "rejected": "failed",
    "later": "put back",
    "suspended": "put back",
    "unavailable": "put back",
}


@dataclass
class Claim:
    taken: Move
    closed: Move
    executions: list[Execution] = field(default_factory=list)

    @property
    def outcome(self):
        """What the handler had come to when the claim was closed."""
        return next((x.outcome for x in self.executions if x.ended <= self.closed.at), None)

    @property
    def timed_out(self):
        """By the database's word. Work that is only handed back keeps its earlier error."""
        closed = self.closed
        return closed.code == "timed_out" and closed.attempt == self.taken.attempt


def each_attempt_is_accounted_for(history):
    acts = defaultdict(list)
    for call in history.calls:
        if call.fate != "undone":
            acts[call.verb, call.key].append(call.began)
    for run, key, work in handled(history):
        policy = history.policies[run.task]
        claims, mismatches = _match(history, policy, work)
        found = (
            *mismatches,
            *_effects(policy, work),
            *_judge(history, policy, work, claims),
            *_reopenings(run, work, acts),
            *_postponements(history, policy, claims),
            *_free_outcomes(history, claims),
        )
        for promise, detail in found:
            yield Breach(promise, f"{run}{f', item {key}' if key else ''}: {detail}", run.id, key)
    for stray in history.strays:
        yield Breach("nothing runs unclaimed", f"{stray} is of no run that was committed")


def handled(history):
    for run in history.runs:
        if history.policies[run.task].kind in ("python", "workflow"):
            yield run, None, run
        for key, item in run.items.items():
            yield run, key, item


def claims_of(work):
    return [Claim(*pair) for pair in pairwise(work.moves) if pair[0].state == "running"]


def claims_with_executions(history, run, work):
    return _match(history, history.policies[run.task], work)[0]


def amendments_of(item):
    """The moves that made it failed after all."""
    return [
        move
        for before, move in pairwise(item.moves)
        if before.state != "running" and (move.state, move.code) == ("failed", "item_amended")
    ]


def _match(history, policy, work):
    """The claims, each with its executions, and what is wrong with the other executions."""
    claims, found = claims_of(work), []
    for execution in work.executions:
        own = [
            claim
            for claim in claims
            if history.workers[claim.taken.worker].pid == execution.pid
            and claim.taken.attempt == execution.attempt
            and claim.taken.at <= execution.began
        ]
        if not own:
            found.append(("nothing runs unclaimed", f"process {execution.pid} had no claim"))
        elif own[-1].executions and not policy.transactional:
            found.append(("only a crash repeats work", f"attempt {execution.attempt} ran twice"))
        else:
            own[-1].executions.insert(0, execution)
    return claims, found


def _effects(policy, work):
    """The keys of an amended item are judged with the amendments."""
    if len({execution.token for execution in work.executions}) > 1 and not amendments_of(work):
        yield "a redo has the same idempotency key", "it had several"
    succeeded = any(move.state == "succeeded" for move in work.moves)
    if policy.transactional and work.payments != succeeded:
        detail = f"succeeded is {succeeded}, and its effect was committed {work.payments} times"
        yield "a transactional effect happens exactly once", detail


def _judge(history, policy, work, claims):
    failures = crashes = 0
    for claim in claims:
        worker, closed = history.workers[claim.taken.worker], claim.closed
        # A crash after the timeout counts as the timeout. Its runner may have killed the worker.
        crashed = history.crashed(claim) and not claim.timed_out
        if crashed and not (worker.past_lease or _was_struck(history, worker, closed.at)):
            yield "a live worker keeps its work", f"worker {worker.pid} was given up for no fault"
        crashes += crashed or (claim.outcome == "halted" and not claim.timed_out)
        failures += claim.timed_out or (claim.outcome == "failed" and not crashed)
        if closed.state == "stopped" and (crashed or claim.outcome != "ok"):
            continue
        state = "in doubt" if closed.in_doubt else closed.state
        came = state if state in _ENDINGS else "put back"
        if came not in (allowed := _allowed(policy, claim, crashed, failures, crashes)):
            cause = "a crash" if crashed else f"the outcome {claim.outcome} and no crash"
            detail = f"after {cause} it was {came}, not {' or '.join(sorted(allowed))}"
            yield _promise(policy, came, crashed), detail
        if came == "failed":
            failures = crashes = 0


def _was_struck(history, worker, by):
    return any(x.pid in (worker.pid, worker.runner_pid) and x.began < by for x in history.faults)


def _allowed(policy, claim, crashed, failures, crashes):
    if claim.timed_out and policy.on_crash == "fail":
        return {"in doubt"}
    if claim.timed_out:
        return {"failed" if failures > policy.retries else "put back"}
    if policy.transactional:
        # Losing its connection is a crash too, and may come after the handler has ended.
        spent = failures > policy.retries or f"Crashed {_CRASHES}" in (claim.closed.error or "")
        done = claim.outcome == "ok" and not crashed
        skipped = claim.outcome == "skipped" and not crashed
        return {"put back", *["failed"] * spent, *["succeeded"] * done, *["skipped"] * skipped}
    steps = [step for each in claim.executions for step in each.steps]
    # A step is halted by a pause, a drain or the loss of its transaction, which counts as a crash.
    is_halted = steps and claim.outcome == "halted"
    if policy.on_crash == "fail" and policy.kind == "workflow" and (crashed or is_halted):
        # Whether a checkpoint was rightly redone is judged with the checkpoints.
        return {
            "put back",
            *["in doubt"] * _was_calling(steps),
            *["failed"] * (crashes >= _CRASHES),
        }
    if crashed and policy.on_crash == "fail":
        return {"in doubt"}
    if crashed or is_halted:
        return {"put back", *["failed"] * (crashes >= _CRASHES)}
    if came := _FOLLOWS.get(claim.outcome):
        return {came}
    if claim.outcome == "failed":
        return {"failed" if failures > policy.retries else "put back"}
    # The answer to the claim was lost. Had the handler started, nothing would be in order.
    return {"left to its handler" if claim.executions else "put back"}


def _was_calling(steps):
    return any(step.kind == "checkpoint" and step.answered == math.inf for step in steps)


def _promise(policy, came, crashed):
    if crashed and policy.on_crash == "fail":
        return "on_crash=fail leaves work in doubt"
    return "only a crash repeats work" if came == "put back" else "an outcome is the handler's"


def _postponements(history, policy, claims):
    for claim, following in zip_longest(claims, claims[1:]):
        closed = claim.closed
        # A transactional handler's Later is lost with its connection.
        is_lost = history.crashed(claim) or (policy.transactional and not closed.postponed_until)
        if claim.outcome != "later" or is_lost or closed.state == "stopped":
            continue
        if closed.attempt != claim.taken.attempt - 1:
            yield "Later spends no attempt", f"attempt {closed.attempt} was spent"
        if following and following.taken.at < claim.executions[0].ended + LATER_SECONDS:
            yield "what was postponed is never early", f"it was claimed at {following.taken.at}"


def _free_outcomes(history, claims):
    names = {"suspended": "a wait", "unavailable": "Unavailable"}
    for claim in claims:
        is_recorded = not history.crashed(claim) and claim.closed.state != "stopped"
        is_spent = claim.closed.attempt != claim.taken.attempt - 1
        if claim.outcome in names and is_recorded and is_spent:
            detail = f"attempt {claim.closed.attempt} was spent"
            yield f"{names[claim.outcome]} spends no attempt", detail


def _reopenings(run, work, acts):
    for before, after in pairwise(work.moves):
        if after.state == "deleted" or after in amendments_of(work):
            continue
        if after.state in ("succeeded", "failed", "in_doubt") and before.state != "running":
            yield "an outcome is the handler's", f"it went from {before.state} to {after.state}"
        elif before.state == "skipped" and work is not run:
            yield "what has ended is redone only when asked", "it was skipped"
        elif before.state in ("succeeded", "failed", "in_doubt"):
            verb = "settle" if before.in_doubt else "retry"
            asked = [at for id in (run.id, *run.ancestors) for at in acts[verb, str(id)]]
            # A batch that has succeeded can be retried once its items are amended.
            is_amended = work is run and any(map(amendments_of, run.items.values()))
            is_final = before.state == "succeeded" and not is_amended
            if is_final or not any(at < after.at for at in asked):
                yield "what has ended is redone only when asked", f"it was {before.state}"
