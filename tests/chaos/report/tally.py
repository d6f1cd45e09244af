"""Counts what a history gave the checker to judge, so that a pass is seen not to be an idle one."""

from collections import Counter

from tests.chaos.promises.attempts import claims_of


def tally(history):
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

    claims = [claim for work in works(history.runs) for claim in claims_of(work)]
    jobs = [x for x in runs(lambda x: x.kind == "shell") if not is_for_each(x)]
    periods = runs(lambda x: x.grain)
    answers = [call.answer for call in calls("schedule", "unschedule")]
    steps = [step for each in executions(history.runs) for step in each.steps]
    signals = [call.answer for call in calls("signal")]
    children = [run for run in history.runs if run.ancestors]
    found = {
        "runs": history.runs,
        "items": [item for run in history.runs for item in run.items],
        "executions": executions(history.runs),
        "claims ended by a crash": [x for x in claims if history.crashed(x)],
        "claims left in doubt": [x for x in claims if x.closed.in_doubt],
        "runs and items skipped": [x for x in claims if x.closed.state == "skipped"],
        "runs and items postponed": [x for x in claims if x.closed.postponed_until],
        "transactional effects": [x for x in works(history.runs) if x.payments],
        "checkpoints stored": [name for run in history.runs for name in run.stored],
        "checkpoints with a transactional effect": [x for run in history.runs for x in run.debits],
        "calls of checkpoints": [step for step in steps if step.result],
        "suspensions": [step for step in steps if step.suspended],
        "signals": signals,
        "signals told duplicate": [x for x in signals if x == "duplicate"],
        "children": children,
        "children stopped with a parent": [x for x in children if x.last.state == "stopped"],
        "elements of a for_each": [x for x in children if history.policies[x.task].for_each],
        "starts under a rate": executions(runs(lambda x: x.rate)),
        "starts under a shared limit": executions(runs(lambda x: x.uses)),
        "calls": history.calls,
        "calls with no answer": [call for call in history.calls if call.answer is None],
        "timers set": calls("schedule"),
        "timers set together, for their order": calls("schedule_many"),
        "timers moved or cancelled": [x for x in answers if x in ("moved", "cancelled")],
        "cancels told too late": [x for x in answers if x == "too_late"],
        "ticks": runs(lambda x: x.period),
        "joins by flow or key": runs(lambda x: x.after and not x.grain),
        "joins by hour or day": runs(lambda x: x.after and x.grain),
        "later generations": [run for run in periods if run.replaces],
        "runs in a serial line": runs(lambda x: x.serial),
        "pauses": calls("pause"),
        "stops": calls("stop"),
        "retries and settlements": calls("retry", "settle"),
        "messages": calls("publish"),
        "messages rejected": history.rejected,
        "events": history.heard,
        "shell jobs": jobs,
        "shell jobs attached again": [x for x in jobs if len(claims_of(x)) > len(x.executions) > 0],
        "shell jobs launched again for a Later": [x for x in jobs if len(x.executions) > 1],
        "calls of procedures": executions(runs(lambda x: x.kind == "procedure")),
        "runs deleted by retention": [x for x in history.runs if x.is_forgotten],
    }
    return Counter({name: len(each) for name, each in found.items()})
