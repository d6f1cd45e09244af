"""What a run of its own costs, as opposed to an item."""

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.oban import driver as oban
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Row
from benchmarks.rows.tuning import times_pgqueuer

COUNT = 50_000
SLOTS = 512

ROW = Row(
    "runs",
    f"{COUNT:,} separate no-op runs, by submit_many",
    {
        "default": lambda turn: ours.runs(turn, Fleet(turn), turn.scaled(COUNT)),
        "tuned": lambda turn: ours.runs(turn, Fleet(turn, slots=SLOTS), turn.scaled(COUNT)),
        "PgQueuer": lambda turn: pgqueuer.jobs(turn, "noop", turn.scaled(COUNT)),
    },
    times_pgqueuer(default=2, tuned=3),
    context={"Oban": lambda turn: oban.jobs(turn, turn.scaled(COUNT))},
)
