"""Whether any command, route, SQL function or duty costs more than its work as the data grow."""

import json
import sys
from functools import partial

from benchmarks.growth.calls import CALLS
from benchmarks.growth.filling import USUAL, fill
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn
from taskcore import settings

# Fewer take about a millisecond, and their ratio says nothing.
_LEAST_READS = 1_000
# Twice the work: until a table is vacuumed, each index entry also costs a visit to its row.
_LIMITS = {"=": 2, "*": 20}
_MEASURED = [call for call in CALLS if call.growth in _LIMITS]


def _costs(times: int, statistics: str, turn: Turn) -> Figures:
    turn.environment |= {
        settings.DATABASE_URL: turn.database_url,
        settings.BROKER_URL: turn.broker_url,
        settings.HOME: str(turn.folder / "home"),
    }
    fill(turn, times, statistics)
    turn.sql("select pg_stat_force_next_flush()")  # or the first calls would be charged for it
    turn.run(sys.executable, "-m", "benchmarks.growth.program")
    taken = json.loads((turn.folder / "figures.json").read_text())
    figures = {}
    for call in _MEASURED:
        seconds, reads = taken[call.text]
        figures[f"{call.text} ms"] = seconds * 1000
        figures[f"{call.text} reads"] = max(reads, _LEAST_READS)
    return figures


_TENFOLD = {
    "tenfold": partial(_costs, 10, "fresh"),
    "stale statistics": partial(_costs, 10, "stale"),
    "no statistics": partial(_costs, 10, "none"),
}
_SIDES = {"usual": partial(_costs, 1, "fresh"), **_TENFOLD}

ROW = Row(
    "growth",
    f"every command, route, SQL function and duty, with {USUAL['runs']:,} runs and ten times that",
    _SIDES,
    [
        Target(
            f"{side}: {call.text[:60]}",
            (side, f"{call.text} reads"),
            "<=",
            _LIMITS[call.growth],
            over=("usual", f"{call.text} reads"),
        )
        for side in _TENFOLD
        for call in _MEASURED
    ],
    once=_SIDES,
)
