"""How long the last of many timers waits, when all are due at one instant."""

from benchmarks.ours import driver as ours
from benchmarks.ours import far_timers
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.celery import driver as celery
from benchmarks.peers.dramatiq import driver as dramatiq
from benchmarks.peers.oban import driver as oban
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.tuning import times_pgqueuer
from benchmarks.turn import Turn

COUNT = 10_000
SLOTS = 4_096


def _ours(turn: Turn, slots: int | None = None) -> Figures:
    return ours.timers(turn, Fleet(turn, slots=slots), turn.scaled(COUNT), 0)


_NONE, _FAR, _PGQUEUER = ((side, "worst ms") for side in ("default", far_timers.SIDE, "PgQueuer"))

ROW = Row(
    "burst",
    f"{COUNT:,} timers due at one instant: the last start",
    {
        "default": _ours,
        "tuned": lambda turn: _ours(turn, SLOTS),
        far_timers.SIDE: _ours,
        "PgQueuer": lambda turn: pgqueuer.timers(pgqueuer.BURST, turn, turn.scaled(COUNT), 0),
    },
    [
        *times_pgqueuer(default=2, tuned=3, figure="worst ms"),
        Target("far: last start, to PgQueuer", _FAR, "<=", 0.5, over=_PGQUEUER),
        Target("far: last start, to none", _FAR, "<=", 1.5, over=_NONE),
    ],
    context={
        "Oban": lambda turn: oban.timers(turn, turn.scaled(COUNT), 0),
        "Dramatiq": lambda turn: dramatiq.timers(turn, turn.scaled(COUNT), 0),
        "Celery": lambda turn: celery.timers(turn, turn.scaled(COUNT), 0),
    },
    templates={far_timers.SIDE: far_timers.template},
)
