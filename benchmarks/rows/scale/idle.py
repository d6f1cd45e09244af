"""What the three services cost while there is nothing to do."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

import psutil

from benchmarks.ours import driver
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.schema import SOURCE
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.timers import lateness
from benchmarks.statements import StatementCounter
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer

SECONDS = 10
_SESSIONS = """
    select pid from pg_stat_activity
    where datname = current_database() and backend_type = 'client backend'
"""


def costs(turn: Turn, source: str = SOURCE) -> Figures:
    statements = turn.cleanup.enter_context(closing(StatementCounter(turn.database_url)))
    fleet = Fleet(turn, through=statements.url, source=source)
    _verify_alive(fleet)
    turn.when("the last event", "select max(id) is null from taskcore.outbox")
    services = [psutil.Process(service.pid) for service in fleet.services]
    processes = services + [child for each in services for child in each.children(recursive=True)]
    sessions = [psutil.Process(pid) for (pid,) in turn.sql(_SESSIONS)]

    def readings() -> tuple[float, int, float, float]:
        return time.monotonic(), statements.count, _cpu(processes), _cpu(processes + sessions)

    before = readings()
    time.sleep(turn.scaled(SECONDS))
    seconds, count, cpu, all_cpu = (
        now - then for now, then in zip(readings(), before, strict=True)
    )
    counted = statements.count
    _verify_alive(fleet)
    verify("A run's statements are counted", statements.count > counted, True)
    return {
        "statements /s": count / seconds,
        "share of a core %": 100 * cpu / seconds,
        "with PostgreSQL %": 100 * all_cpu / seconds,
    }


def row_beside(name: str, rows: str, template: Callable[..., object], source: str = SOURCE) -> Row:
    """Idle cost and timers' lateness beside the `rows` that `template` stores, against none."""
    takes = {"idle": partial(costs, source=source), "timers": partial(_timers, source=source)}
    return Row(
        name,
        f"idle cost and timers' lateness, with {rows} against none",
        {side + end: take for side, take in takes.items() for end in ("", f", {name}")},
        [
            Target(f"{what}, to none", (f"{side}, {name}", figure), "<=", 1.5, over=(side, figure))
            for what, side, figure in (
                ("statements", "idle", "statements /s"),
                ("CPU with PostgreSQL's", "idle", "with PostgreSQL %"),
                ("median lateness", "timers", "median ms"),
                ("p99 lateness", "timers", "p99 ms"),
            )
        ],
        templates={f"{side}, {name}": template for side in takes},
    )


def _timers(turn: Turn, source: str) -> Figures:
    fleet = Fleet(turn, source=source)
    return driver.timers(turn, fleet, turn.scaled(lateness.COUNT), lateness.APART_MS)


def _cpu(processes: list[psutil.Process]) -> float:
    return sum(times.user + times.system for times in (each.cpu_times() for each in processes))


def _verify_alive(fleet: Fleet) -> None:
    verify("A run", fleet.client.submit("noop_run", customer(0)).wait(60).state, "succeeded")


ROW = Row(
    "idle",
    f"a master, a scanner and a runner, idle for {SECONDS} s",
    {"Taskcore": costs},
    [
        Target("statements", ("Taskcore", "statements /s"), "<", 10),
        Target("share of a core", ("Taskcore", "share of a core %"), "<", 2),
    ],
)
