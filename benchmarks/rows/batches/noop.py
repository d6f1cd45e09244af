"""What an item costs when its handler does nothing."""

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.celery import driver as celery
from benchmarks.peers.dramatiq import driver as dramatiq
from benchmarks.peers.oban import driver as oban
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Row
from benchmarks.rows.tuning import times_pgqueuer

COUNT = 200_000
SLOTS = 512

ROW = Row(
    "noop",
    f"{COUNT:,} no-op items",
    {
        "default": lambda turn: ours.batch(turn, Fleet(turn), "noop", turn.scaled(COUNT)),
        "tuned": lambda turn: ours.batch(
            turn, Fleet(turn, slots=SLOTS), "noop_tuned", turn.scaled(COUNT)
        ),
        "PgQueuer": lambda turn: pgqueuer.jobs(turn, "noop", turn.scaled(COUNT)),
    },
    times_pgqueuer(default=2, tuned=6),
    context={
        "Oban": lambda turn: oban.jobs(turn, turn.scaled(COUNT // 10)),
        "Dramatiq": lambda turn: dramatiq.jobs(turn, turn.scaled(COUNT // 4)),
        "Celery": lambda turn: celery.jobs(turn, turn.scaled(COUNT // 10)),
    },
)
