"""How full the slots are kept when items wait, as they do on a gateway."""

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Row, Target
from benchmarks.workloads import WAIT_SECONDS, WAITING_AT_ONCE

COUNT = 30_000
_RATE = ("Taskcore", "rate /s")

ROW = Row(
    "waits",
    f"{COUNT:,} items that each wait {WAIT_SECONDS * 1000:g} ms, {WAITING_AT_ONCE} at once",
    {
        "Taskcore": lambda turn: ours.batch(turn, Fleet(turn), "wait", turn.scaled(COUNT)),
        "PgQueuer": lambda turn: pgqueuer.jobs(turn, "wait", turn.scaled(COUNT)),
    },
    [
        Target("rate, to PgQueuer", _RATE, ">", 1, over=("PgQueuer", "rate /s")),
        Target("rate, to the ceiling", _RATE, ">=", 0.75, over=WAITING_AT_ONCE / WAIT_SECONDS),
    ],
)
