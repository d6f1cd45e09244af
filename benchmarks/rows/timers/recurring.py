"""Recurring timers: what far ones cost, and a burst of them against one of one-off timers."""

from functools import partial

from benchmarks.ours import recurring
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.scale import idle
from benchmarks.turn import Turn

BURST = 100_000


def _burst(recurs: bool, turn: Turn) -> Figures:
    return recurring.burst(turn, Fleet(turn), turn.scaled(BURST), recurs)


_FAR = idle.row_beside("recurring", f"{recurring.COUNT:,} recurring timers", recurring.template)

_BURST = Row(
    "ticks",
    f"{BURST:,} recurring timers with one tick, against as many one-off timers: the last start",
    {"recurring": partial(_burst, True), "one-off": partial(_burst, False)},
    [
        Target(
            "last start, to one-off",
            ("recurring", "worst ms"),
            "<=",
            2,
            over=("one-off", "worst ms"),
        )
    ],
)

ROWS = (_FAR, _BURST)
