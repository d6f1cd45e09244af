"""Whether a fan-out and its join cost the same for each edge, however wide they are."""

import statistics
import time

from benchmarks.hops import FLOWS
from benchmarks.ours import driver as ours
from benchmarks.ours import graphs
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify

WIDE, NARROW = 1_000, 100

_JOINED = "select count(*) >= %s from taskcore.runs where task = 'join' and state = 'succeeded'"


def _fan(turn: Turn, width: int) -> Figures:
    source = graphs.write_source(turn.folder, graphs.fan, width)
    client = Fleet(turn, source=source).client
    times = []
    for flow in range(1, FLOWS + 1):
        began = time.time()
        client.submit("root")
        times.append(turn.when("the join", _JOINED, flow) - began)
    ours.await_runs(turn, (width + 2) * FLOWS)
    seen = [run.result for run in client.runs(task="join")]
    verify("Results that each join saw", seen, [width] * FLOWS)
    took = statistics.median(times) * 1000
    return {"flow ms": took, "each edge ms": took / (2 * width)}


_WIDE, _NARROW = ((side, "each edge ms") for side in ("wide", "narrow"))

ROW = Row(
    "fan",
    f"a fan-out to {WIDE:,} tasks and their join, against {NARROW}",
    {
        "wide": lambda turn: _fan(turn, turn.scaled(WIDE)),
        "narrow": lambda turn: _fan(turn, turn.scaled(NARROW)),
    },
    [Target("each edge, to narrow", _WIDE, "<=", 1.5, over=_NARROW)],
)
