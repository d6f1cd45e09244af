"""How long after its time a timer starts, when timers fall due at a steady pace."""

from collections.abc import Callable
from functools import partial

from benchmarks.ours import driver as ours
from benchmarks.ours import far_timers
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.apscheduler import driver as apscheduler
from benchmarks.peers.celery import driver as celery
from benchmarks.peers.dbos import driver as dbos
from benchmarks.peers.oban import driver as oban
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.peers.procrastinate import driver as procrastinate
from benchmarks.row import Figures, Row, Side, Target
from benchmarks.turn import Turn

COUNT = 2_000
APART_MS = 5


def _side(timers: Callable[[Turn, int, int], Figures]) -> Side:
    return lambda turn: timers(turn, turn.scaled(COUNT), APART_MS)


def _ours(turn: Turn) -> Figures:
    return ours.timers(turn, Fleet(turn), turn.scaled(COUNT), APART_MS)


def _targets(side: str, prefix: str) -> list[Target]:
    p99 = (side, "p99 ms")
    return [
        Target(f"{prefix}p99, to PgQueuer", p99, "<=", 0.1, over=("PgQueuer", "p99 ms")),
        Target(f"{prefix}p99, to it polling", p99, "<=", 1, over=("PgQueuer polling", "p99 ms")),
    ]


ROW = Row(
    "lateness",
    f"{COUNT:,} timers over {COUNT * APART_MS / 1000:g} s: due time to handler start, none early",
    {
        "Taskcore": _ours,
        far_timers.SIDE: _ours,
        "PgQueuer": _side(partial(pgqueuer.timers, pgqueuer.DEFAULT)),
        "PgQueuer polling": _side(partial(pgqueuer.timers, pgqueuer.POLLING)),
    },
    [
        *_targets("Taskcore", ""),
        *_targets(far_timers.SIDE, "far: "),
        Target(
            "far: p99, to none", (far_timers.SIDE, "p99 ms"), "<=", 1.5, over=("Taskcore", "p99 ms")
        ),
    ],
    context={
        "Oban": _side(oban.timers),
        "Procrastinate": _side(procrastinate.timers),
        "APScheduler": _side(apscheduler.timers),
        "DBOS": _side(dbos.timers),
        "Celery": _side(celery.timers),
    },
    templates={far_timers.SIDE: far_timers.template},
)
