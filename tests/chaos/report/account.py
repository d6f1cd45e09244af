"""A fault run in words: what was done, and the story of each broken promise."""

import math
from collections import defaultdict
from datetime import UTC, datetime

from tests.chaos.load.days import day_of
from tests.chaos.report.summary import Summary

_EXAMPLES = 5


def account(history, breaches):
    runs, by_promise = {run.id: run for run in history.runs}, defaultdict(list)
    for breach in breaches:
        by_promise[breach.promise].append(breach)
    lines = [str(Summary.of(history, breaches))]
    for promise, found in by_promise.items():
        lines.append(f"\n== {promise}")
        for number, breach in enumerate(found):
            lines.append(breach.detail)
            if number < _EXAMPLES and breach.run in runs:
                lines += _timeline(_story(history, runs[breach.run], breach.item))
    calms = [(each.began, f"CALM until {_clock(each.ended)}") for each in history.calms]
    every = _timeline([*map(_fault, history.faults), *calms])
    return "\n".join([*lines, "\n== every fault", *every, ""])


def _story(history, run, item):
    work = run.items[item] if item else run
    story = [(x.at, _move(history, x)) for x in work.moves]
    for each in work.executions:
        story.append((each.began, f"handler: process {each.pid} begins attempt {each.attempt}"))
        story.append((each.ended, f"handler: process {each.pid} ends, {each.outcome}"))
        story += [(x.asked, f"handler: {x.kind} {x.name}, answered {x.value}") for x in each.steps]
    day = history.policies[run.task].grain and day_of(run.time)
    for call in history.calls:
        if call.key in (run.key, run.label, str(run.id), day):
            text = f"caller: {call.verb} {call.task} is {call.fate}, answered {call.answer}"
            story.append((call.began, f"{text} at {_clock(call.ended)}"))
    story = [(at, text) for at, text in story if 0 < at < math.inf]
    since = min(at for at, _ in story)
    until = max(at for at, text in story if "deleted" not in text)
    return story + [_fault(x) for x in history.faults if x.began <= until and x.ended >= since]


def _move(history, move):
    worker = history.workers.get(move.worker)
    owner = f", process {worker.pid} of runner {worker.runner_pid}" if worker else ""
    return f"database: {move.state}, attempt {move.attempt}{owner} {move.error or ''}"


def _fault(fault):
    process = f" (process {fault.pid})" if fault.pid else ""
    return fault.began, f"FAULT {fault.kind}: {fault.target}{process}, until {_clock(fault.ended)}"


def _timeline(story):
    return [f"    {_clock(at)}  {text}" for at, text in sorted(story)]


def _clock(seconds):
    if seconds == math.inf:
        return "never"
    return datetime.fromtimestamp(seconds, UTC).time().isoformat("milliseconds")
