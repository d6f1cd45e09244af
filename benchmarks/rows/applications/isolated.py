"""How late timers start while CPU-bound runs are at work, on threads and in isolation."""

from functools import partial

from benchmarks.ours import busy, driver
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.stamps import count_stamps
from benchmarks.turn import Turn, verify

BUSY_RUNS = 16
TIMERS = 200
APART_MS = 50
_RUNNING = "select count(*) from taskcore.runs where task = %s and state = 'running'"


def _timers_beside(task: str, turn: Turn) -> Figures:
    fleet = Fleet(turn, source=busy.__file__)
    count = turn.scaled(BUSY_RUNS)
    fleet.client.submit_many(task, [{"number": number} for number in range(count)])
    turn.until("the busy runs", lambda: count_stamps(turn.folder, "busy") >= count)
    figures = driver.timer_starts(turn, fleet, turn.scaled(TIMERS), APART_MS)
    verify("Runs that were busy to the end", turn.value(_RUNNING, task), count)
    return figures


ROW = Row(
    "isolated",
    f"{TIMERS} timers beside {BUSY_RUNS} CPU-bound runs: due time to handler start",
    {
        "isolated": partial(_timers_beside, "busy_isolated"),
        "threads": partial(_timers_beside, "busy_thread"),
    },
    [
        Target(
            "median, to threads",
            ("isolated", "median ms"),
            "<=",
            0.1,
            over=("threads", "median ms"),
        )
    ],
)
