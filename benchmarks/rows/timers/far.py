"""Whether far timers slow a scan or a caller. `lateness` and `burst` have such a side too."""

import statistics
import time

from benchmarks.ours import far_timers
from benchmarks.ours.callers import TASK, Caller
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify

_EMPTY_SCANS = 200
_FULL_SCANS = 5
# As a scanner calls it by default.
_MOST = 2_000
_SCAN = f"select converted from taskcore.scan_timers(30, 60, {_MOST})"
# `schedule` would turn these into runs itself. Here they are as if they had been set long ago.
_COME_NEAR = """
    insert into taskcore.timers (task, key, tenant, due_at, params)
    select %s, n::text, '', now() + interval '45s',
           json_build_object('number', n, 'name', 'Customer ' || n)
    from generate_series(%s::integer, %s::integer) n
"""


def _costs(turn: Turn) -> Figures:
    caller = Caller(turn)

    def scan(number: int, near: int) -> float:
        turn.sql(_COME_NEAR, TASK, number * near + 1, (number + 1) * near)
        began = time.perf_counter()
        with caller.conn.transaction():
            converted = caller.conn.execute(_SCAN).fetchone()
        took = time.perf_counter() - began
        verify("Timers that a scan converted", converted, (near,))
        return took * 1000

    near = min(_MOST, turn.scaled(_MOST))
    return {
        "empty scan ms": statistics.median(scan(n, 0) for n in range(_EMPTY_SCANS)),
        "full scan ms": statistics.median(scan(n, near) for n in range(_FULL_SCANS)),
        "schedule ms": caller.time_each(caller.by_python, "taskcore.timers")["call ms"],
    }


ROW = Row(
    "far",
    f"scans and schedule, with {far_timers.COUNT:,} far timers against none",
    {"Taskcore": _costs, far_timers.SIDE: _costs},
    [
        Target(
            f"{name}, to none",
            (far_timers.SIDE, f"{name} ms"),
            "<=",
            1.5,
            over=("Taskcore", f"{name} ms"),
        )
        for name in ("empty scan", "full scan", "schedule")
    ],
    templates={far_timers.SIDE: far_timers.template},
)
