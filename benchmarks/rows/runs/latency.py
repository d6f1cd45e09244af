"""From a submit call to the start of its handler, on an idle system."""

import statistics
from collections.abc import Callable
from functools import partial

from benchmarks.ours import driver as ours
from benchmarks.peers.celery import driver as celery
from benchmarks.peers.dbos import driver as dbos
from benchmarks.peers.dramatiq import driver as dramatiq
from benchmarks.peers.oban import driver as oban
from benchmarks.peers.pgqueuer import driver as pgqueuer
from benchmarks.peers.procrastinate import driver as procrastinate
from benchmarks.row import Figures, Row, Target
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import SUBMIT_EVERY_SECONDS

COUNT = 150


def _latency(paced: Callable[[Turn, int], list[float]], turn: Turn) -> Figures:
    calls = paced(turn, turn.scaled(COUNT))
    starts = read_stamps(turn.folder, "stamped_run")
    verify("Handlers started", sorted(number for number, _ in starts), list(range(len(calls))))
    delays = [(at - calls[number]) * 1000 for number, at in starts]
    return {"median ms": statistics.median(delays), "worst ms": max(delays)}


ROW = Row(
    "latency",
    f"{COUNT} submits, {SUBMIT_EVERY_SECONDS * 1000:g} ms apart: call to handler start",
    {"Taskcore": partial(_latency, ours.paced), "PgQueuer": partial(_latency, pgqueuer.paced)},
    [
        Target(
            "median, to PgQueuer",
            ("Taskcore", "median ms"),
            "<=",
            1 / 1.2,
            over=("PgQueuer", "median ms"),
        )
    ],
    context={
        "Oban": partial(_latency, oban.paced),
        "Procrastinate": partial(_latency, procrastinate.paced),
        "DBOS": partial(_latency, dbos.paced),
        "Dramatiq": partial(_latency, dramatiq.paced),
        "Celery": partial(_latency, celery.paced),
    },
)
