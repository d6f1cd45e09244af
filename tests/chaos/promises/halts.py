"""Pauses and stops."""

import math
from collections import defaultdict

from tests.chaos.evidence.history import Breach

# A run that fails while it is pausing is not resumed but retried.
_UNDONE_BY = {"pause": ("resume", "retry"), "stop": ("retry", "settle")}


def halts_hold(history):
    acts = defaultdict(list)
    for call in history.calls:
        if call.fate != "undone":
            acts[call.key].append(call)
    replaced = {run.replaces for run in history.runs}
    for run in history.runs:
        calls = acts[str(run.id)]
        for halt in calls:
            if halt.verb in _UNDONE_BY and halt.fate == "done":
                yield from _judge(run, halt, _undone_at(halt, calls))
        reaching = (call for id in (run.id, *run.ancestors) for call in acts[str(id)])
        asked = min((call.began for call in reaching if call.verb == "stop"), default=math.inf)
        if run.first("stopped") < asked and run.id not in replaced:
            yield Breach("a run is stopped only when asked", str(run), run.id)


def _undone_at(halt, calls):
    later = (x for x in calls if x.fate == "unknown" or x.ended > halt.began)
    return min((x.began for x in later if x.verb in _UNDONE_BY[halt.verb]), default=math.inf)


def _judge(run, halt, until):
    # A paused batch passes through `running` on its way to `stopped`.
    for key, work in (({None: run} if halt.verb == "stop" else {}) | run.items).items():
        if any(x.state == "running" and halt.ended < x.at < until for x in work.moves):
            detail = f"{run}{f', item {key},' if key else ''} after its {halt.verb}"
            yield Breach("nothing starts after a pause or a stop", detail, run.id, key)
    # A handler that returns has had its effect, however late.
    endings = {"stopped"} if run.items else {"stopped", "succeeded"}
    if halt.verb == "stop" and until == math.inf and run.last.state not in endings:
        yield Breach("a stop ends its run", f"{run} is {run.last.state}", run.id)
