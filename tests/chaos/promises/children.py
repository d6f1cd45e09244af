"""Children and `for_each`: who starts them, who waits for them, and what a stop reaches."""

import math
from collections import defaultdict

from taskcore.model.states import ENDED
from tests.chaos.evidence.history import Breach, parts_of

_ONCE = "a child is started once"


def children_start_once(history):
    """A submit is named by its children's label, and its value has their ids."""
    families = _families(history)
    for run in history.runs:
        policy = history.policies[run.task]
        if policy.for_each:
            continue
        started = defaultdict(list)
        for child in families[run.id]:
            started[child.label].append(child.id)
        works = (run, *run.items.values())
        submits = [
            (execution, step)
            for execution in (each for work in works for each in work.executions)
            for step in execution.steps
            if step.kind == "submit"
        ]
        if policy.transactional and submits and bool(started) != (run.last.state == "succeeded"):
            detail = f"{run} is {run.last.state}, with the children {dict(started)}"
            yield Breach("children commit with their transactional parent", detail, run.id)
        for label, ids in started.items():
            if len(ids) not in {step.count for _, step in submits if step.name == label}:
                yield Breach(_ONCE, f"{run} has {ids} for {label}", run.id)
        for execution, step in submits:
            # Until then, a child may be held back or rolled back.
            is_whole = execution.outcome in ("ok", "suspended") and not policy.transactional
            if is_whole and step.value and sorted(step.value) != sorted(started[step.name]):
                detail = f"{run} got {step.value} for {step.name}, and has {started[step.name]}"
                yield Breach("each attempt gets the same children", detail, run.id)


def waits_see_ended_children(history):
    """Each child returns its label."""
    runs = {run.id: run for run in history.runs}
    for run in history.runs:
        for step in (each for steps in run.steps_by_name("wait").values() for each in steps):
            if step.answered < math.inf and len(step.value) != step.count:
                yield Breach("a wait returns ended children", f"{run}: {step.value}", run.id)
            for id, state, result in step.value or ():
                child = runs[id]
                is_true = state in ENDED and child.first(state) <= step.answered
                if not is_true or result != (child.label if state == "succeeded" else None):
                    detail = f"{run} was told that {child} was {state}, with {result}"
                    yield Breach("a wait returns ended children", detail, run.id)


def families_stay_together(history):
    stopped = {x.key for x in history.calls if x.verb == "stop" and x.fate == "done"}
    runs = {run.id: run for run in history.runs}
    for run in history.runs:
        if run.ancestors and run.ancestors[0] not in runs:
            yield Breach("no child is orphaned", str(run), run.id)
        elif run.ancestors and run.first("deleted") < runs[run.ancestors[0]].last.at:
            yield Breach("retention keeps what an unfinished parent needs", str(run), run.id)
        if run.last.state not in ENDED and stopped.intersection(map(str, run.ancestors)):
            yield Breach("a stop reaches every descendant", f"{run} is {run.last.state}", run.id)


def each_element_runs_once(history):
    """Each element returns itself."""
    families = _families(history)
    for run in history.runs:
        if not history.policies[run.task].for_each or run.ancestors:
            continue
        elements, wanted = families[run.id], parts_of(run.key)
        states = {each.last.state for each in elements}
        if "Crashed 3" in (run.last.error or "") or run.last.state not in ENDED:
            continue
        if len(elements) != len(wanted):
            yield Breach("each element is one run", f"{run} has {len(elements)}", run.id)
        elif (run.last.state == "succeeded") != (states == {"succeeded"}) or any(
            each.last.at > run.last.at for each in elements
        ):
            detail = f"{run} is {run.last.state}, with elements {sorted(states)}"
            yield Breach("a for_each ends as its elements do", detail, run.id)
        elif run.last.state == "succeeded" and run.result != wanted:
            yield Breach("a for_each has its results in order", f"{run}: {run.result}", run.id)


def _families(history):
    families = defaultdict(list)
    for run in history.runs:
        if run.ancestors:
            families[run.ancestors[0]].append(run)
    return families
