"""What one item, run or timer costs the database and the services, to size a deployment by."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row
from benchmarks.turn import Turn
from benchmarks.workloads import customer, customers, paced_calls

_WRITTEN = """
    select (pg_current_wal_insert_lsn() - '0/0')::float8, sum(pg_total_relation_size(oid))::float8
    from pg_class where relnamespace = 'taskcore'::regnamespace and relkind = 'r'
"""
Work = Callable[[Turn, Fleet, int], object]


def _cost(work: Work, full_count: int, turn: Turn, **flags: Any) -> Figures:
    fleet, count = Fleet(turn, **flags), turn.scaled(full_count)
    server = psutil.Process(turn.value("select pg_backend_pid()")).parent()
    assert server is not None

    def readings() -> dict[str, float]:
        [(wal, stored)] = turn.sql(_WRITTEN)
        return {
            "PostgreSQL µs": _cpu([server, *server.children()]),
            "runner µs": _cpu(psutil.Process(fleet.runner.pid).children()),
            "master µs": _cpu([psutil.Process(fleet.master.pid)]),
            "WAL bytes": wal,
            "stored bytes": stored,
        }

    before = readings()
    work(turn, fleet, count)
    turn.when("the last event", "select max(id) is null from taskcore.outbox")
    turn.sql("vacuum taskcore.runs, taskcore.items, taskcore.timers, taskcore.outbox")
    return {name: (now - before[name]) / count for name, now in readings().items()}


def _cpu(processes: Iterable[psutil.Process]) -> float:
    """In microseconds, with that of their children that have ended."""
    seconds = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds * 1e6


def _batch(task: str, turn: Turn, fleet: Fleet, count: int) -> None:
    ours.batch(turn, fleet, task, count)


def _in_bulk(turn: Turn, fleet: Fleet, count: int) -> None:
    fleet.client.submit_many("noop_run", customers(count))
    ours.await_runs(turn, count)


def _singly(turn: Turn, fleet: Fleet, count: int) -> None:
    paced_calls(count, lambda n: fleet.client.submit("noop_run", customer(n)), apart=0.005)
    ours.await_runs(turn, count)


def _far_timers(turn: Turn, fleet: Fleet, count: int) -> None:
    timers = [
        {"key": number, "delay": "30d", "params": customer(number)} for number in range(count)
    ]
    fleet.client.schedule_many("noop_run", timers)


ROW = Row(
    "cost",
    "the CPU time, WAL and space for each item, run and timer, with its event and a vacuum",
    {
        "item": partial(_cost, partial(_batch, "noop"), 100_000),
        "item, 1,024 at once": partial(_cost, partial(_batch, "noop_tuned"), 200_000, slots=512),
        "item that waits, 256 at once": partial(_cost, partial(_batch, "wait"), 30_000),
        "run, in bulk": partial(_cost, _in_bulk, 50_000),
        "run, 200 submits a second": partial(_cost, _singly, 1_000),
        "the same, with 20 workers": lambda turn: _cost(
            _singly, 1_000, turn, processes=turn.scaled(20)
        ),
        "far timer, in bulk": partial(_cost, _far_timers, 100_000),
    },
    [],
)
