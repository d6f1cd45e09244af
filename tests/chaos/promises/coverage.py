"""Counts what a history gave the checker to judge, so that a pass is seen not to be an idle one."""

import math
from collections import Counter

from tests.chaos.evidence.history import Breach
from tests.chaos.promises.alerts import raised_alerts
from tests.chaos.promises.attempts import claims_of

# From this many faults on, a run must also have met all that is left to chance.
LONG_RUN = 400


def each_kind_of_work_is_exercised(history):
    """Each story is told to its end at least once, so even the shortest run has the sure kinds."""
    sure, by_chance = _found(history)
    for name, each in (sure | by_chance if len(history.faults) >= LONG_RUN else sure).items():
        if not each:
            yield Breach("each kind of work is exercised", f"there were no {name}")


def tally(history):
    sure, by_chance = _found(history)
    return Counter({name: len(each) for name, each in (sure | by_chance).items()})


def _found(history):
    def runs(is_of):
        return [run for run in history.runs if is_of(history.policies[run.task])]

    def calls(*verbs):
        return [x for x in history.calls if x.verb.startswith(verbs) and x.fate == "done"]

    def is_for_each(run):
        return history.policies[run.task].for_each and not run.ancestors

    def works(runs):
        return [work for run in runs for work in (run, *run.items.values())]

    def executions(runs):
        return [each for work in works(runs) for each in work.executions]

    def of(prefix):
        return [run for run in history.runs if run.task.startswith(prefix)]

    def remarked(words):
        return [each for each in everything if words in each.remarks]

    everything = executions(history.runs)
    claims = [claim for work in works(history.runs) for claim in claims_of(work)]
    jobs = [x for x in runs(lambda x: x.kind == "shell") if not is_for_each(x)]
    periods = runs(lambda x: x.grain)
    answers = [call.answer for call in calls("schedule", "unschedule")]
    steps = [step for each in everything for step in each.steps]
    signals = [call.answer for call in calls("signal")]
    children = [run for run in history.runs if run.ancestors]
    sure = {
        "runs": history.runs,
        "items": [item for run in history.runs for item in run.items],
        "executions": everything,
        "runs and items postponed": [x for x in claims if x.closed.postponed_until],
        "transactional effects": [x for x in works(history.runs) if x.payments],
        "checkpoints stored": [name for run in history.runs for name in run.stored],
        "checkpoints with a transactional effect": [x for run in history.runs for x in run.debits],
        "calls of checkpoints": [step for step in steps if step.result],
        "suspensions": [step for step in steps if step.suspended],
        "signals": signals,
        "children": children,
        "elements of a for_each": [x for x in children if history.policies[x.task].for_each],
        "starts under a rate": executions(runs(lambda x: x.rate)),
        "starts under a shared limit": executions(runs(lambda x: x.uses)),
        "calls": history.calls,
        "timers set": calls("schedule"),
        "timers set together, for their order": calls("schedule_many"),
        "ticks": runs(lambda x: x.period),
        "joins by flow or key": runs(lambda x: x.after and not x.grain),
        "joins by hour or day": runs(lambda x: x.after and x.grain),
        "runs in a serial line": runs(lambda x: x.serial),
        "stops": calls("stop"),
        "retries and settlements": calls("retry", "settle"),
        "messages": calls("publish"),
        "events": history.heard,
        "shell jobs": jobs,
        "calls of procedures": executions(runs(lambda x: x.kind == "procedure")),
        "handlers that overran": remarked("overruns"),
        "handlers that returned late": remarked("is late"),
        "handlers that hung": remarked("hangs"),
        "handlers that leaked": remarked("leaks"),
        "starts in a window": executions(runs(lambda x: x.has_window)),
        "runs expired": [x for x in runs(lambda x: x.expires) if x.last.state == "skipped"],
        "refusals by Unavailable": [x for x in everything if x.outcome == "unavailable"],
        "starts under a tenant's limits": executions(runs(lambda x: x.tenant_concurrency)),
        "starts by turns": executions(of("by_turns")),
        "alerts": list(raised_alerts(history).elements()),
        "messages with alerts": history.notices,
        "Django sessions": remarked("has a clean session"),
        "transactional effects by Django": [x for x in works(of("book")) if x.payments],
        "recurring timers set": calls("recur"),
        "actions on many": history.bulks,
        "trials": [call for call in calls("submit") if call.first],
        "batches with a brake": runs(lambda x: x.brake),
    }
    by_chance = {
        "claims ended by a crash": [x for x in claims if history.crashed(x)],
        "claims left in doubt": [x for x in claims if x.closed.in_doubt],
        "runs and items skipped": [x for x in claims if x.closed.state == "skipped"],
        "signals told duplicate": [x for x in signals if x == "duplicate"],
        "children stopped with a parent": [x for x in children if x.last.state == "stopped"],
        "calls with no answer": [call for call in history.calls if call.answer is None],
        "timers moved or cancelled": [x for x in answers if x in ("moved", "cancelled")],
        "cancels told too late": [x for x in answers if x == "too_late"],
        "later generations": [run for run in periods if run.replaces],
        "pauses": calls("pause"),
        "messages rejected": history.rejected,
        "shell jobs attached again": [x for x in jobs if len(claims_of(x)) > len(x.executions) > 0],
        "shell jobs launched again for a Later": [x for x in jobs if len(x.executions) > 1],
        "runs deleted by retention": [x for x in history.runs if x.is_forgotten],
        "timeouts": [claim for claim in claims if claim.timed_out],
        "starts before an expiry": executions(runs(lambda x: x.expires)),
        "callbacks on commit": remarked("is told of its commit"),
        "recurring timers cancelled": calls("end recurring"),
        "recurring ticks": executions(of("digest")),
        "targets changed by them": [x for each in history.bulks for x in each.changed or ()],
        "targets refused by them": [x for each in history.bulks for x in each.refused],
        "brakes tripped": [x for x in runs(lambda x: x.brake) if x.first("paused") < math.inf],
        "amendments": calls("amend"),
        "runs with a new parameter": executions(of("greet")),
        "runs replayed by other code": [
            run for run in history.runs if len({x.version for x in run.executions if x.steps}) > 1
        ],
    }
    return sure, by_chance
