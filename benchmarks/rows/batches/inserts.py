"""Items with an effect in the database: exactly once for Taskcore, at least once for a peer."""

from functools import partial

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.row import Figures, Row
from benchmarks.rows.tuning import times_pgqueuer
from benchmarks.turn import Turn, verify

COUNT = 30_000
# No unique index: a second effect must show, and not be refused.
_SINK = "create table sink (number integer not null, name text not null)"


def _taskcore(task: str, turn: Turn) -> Figures:
    turn.sql(_SINK)
    figures = ours.batch(turn, Fleet(turn), task, turn.scaled(COUNT))
    _verify_none_missing(turn)
    verify("Rows inserted", turn.value("select count(*) from sink"), turn.scaled(COUNT))
    return figures


def _pgqueuer(turn: Turn) -> Figures:
    turn.sql(_SINK)
    figures = pgqueuer.jobs(turn, "insert", turn.scaled(COUNT))
    _verify_none_missing(turn)
    return figures


def _verify_none_missing(turn: Turn) -> None:
    found = turn.value("select count(distinct number) from sink")
    verify("Items with a row", found, turn.scaled(COUNT))


ROW = Row(
    "inserts",
    f"{COUNT:,} items that each insert a row",
    {
        "default": partial(_taskcore, "insert"),
        "tuned": partial(_taskcore, "insert_tuned"),
        "PgQueuer": _pgqueuer,
    },
    times_pgqueuer(default=3, tuned=4),
)
