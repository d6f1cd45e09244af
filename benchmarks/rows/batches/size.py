"""Whether rate and memory stay as they are when a batch is ten times the size."""

from functools import partial
from pathlib import Path

import psutil

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.batches.noop import COUNT, SLOTS
from benchmarks.turn import BrokenTurn, Turn

_PROCESSES = ("master", "supervisor", "worker")
# Room for the allocator. Keeping even 16 bytes for each item would exceed it.
_MOST_GROWTH = 1.2


def _batch(count: int, turn: Turn) -> Figures:
    fleet = Fleet(turn, slots=SLOTS)
    return ours.batch(turn, fleet, "noop_tuned", turn.scaled(count)) | {
        "master MB": peak_megabytes(fleet.master.pid),
        "supervisor MB": peak_megabytes(fleet.runner.pid),
        "worker MB": max(
            peak_megabytes(child.pid)
            for child in psutil.Process(fleet.runner.pid).children(recursive=True)
        ),
    }


def peak_megabytes(pid: int) -> float:
    """The kernel's own high-water mark, which no spike slips past."""
    if not psutil.LINUX:
        raise BrokenTurn("Peak memory is read from /proc, so this row needs Linux.")
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


ROW = Row(
    "size",
    f"{10 * COUNT:,} no-op items against {COUNT:,}",
    {"small": partial(_batch, COUNT), "large": partial(_batch, 10 * COUNT)},
    [
        Target("rate, to small", ("large", "rate /s"), ">=", 0.8, over=("small", "rate /s")),
        *(Target(f"{name}'s peak", ("large", f"{name} MB"), "<=", 150) for name in _PROCESSES),
        *(
            Target(
                f"{name}'s peak, to small",
                ("large", f"{name} MB"),
                "<=",
                _MOST_GROWTH,
                over=("small", f"{name} MB"),
            )
            for name in _PROCESSES
        ),
    ],
)
