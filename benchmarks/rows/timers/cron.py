"""How long the last of many scheduled tasks waits, when all have the same tick."""

import itertools
import math
import time

from benchmarks.ours import driver as ours
from benchmarks.ours import graphs
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.schema import install
from benchmarks.punctuality import await_starts
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.timers import burst
from benchmarks.turn import Turn, verify

# A master makes runs 5 s ahead of their tick, as it would for a schedule applied long before.
_NOTICE_SECONDS = 6
# Too long to tick twice in a turn, and short of a day, which would keep to midnight.
_PERIODS = range(3_600, 86_400)


def first_tick(earliest: float) -> tuple[int, int]:
    """An instant soon after `earliest`, and a period for `every` that has a tick then."""
    instants = itertools.count(math.ceil(earliest))
    return next((at, period) for at in instants for period in _PERIODS if at % period == 0)


def _ticks(turn: Turn) -> Figures:
    count = turn.scaled(burst.COUNT)
    began = time.time()
    unscheduled = graphs.write_source(turn.folder, graphs.ticking, count, None)
    Fleet(turn, source=unscheduled)
    # Applying the tasks again takes less than applying them and starting the services did.
    allowance = time.time() - began
    tick, period = first_tick(time.time() + allowance + _NOTICE_SECONDS)
    install(
        turn.database_url, graphs.write_source(turn.folder, graphs.ticking, count, f"{period}s")
    )
    verify("The schedules were applied in good time", time.time() < tick - _NOTICE_SECONDS, True)
    figures = await_starts(turn, [tick] * count)
    verify("Ticks that started early", figures["early timers"], 0)
    ours.await_runs(turn, count)
    return figures


ROW = Row(
    "cron",
    f"{burst.COUNT:,} scheduled tasks with one tick, against as many timers: the last start",
    {"ticks": _ticks, "timers": burst.ROW.sides["default"]},
    [Target("last start, to timers", ("ticks", "worst ms"), "<=", 3, over=("timers", "worst ms"))],
)
