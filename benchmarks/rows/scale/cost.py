"""What one item, run or timer costs the database and the services, to size a deployment by."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import psutil

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer, customers, paced_calls
from taskcore import Item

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
        cpu = {
            "PostgreSQL µs": _cpu([server, *server.children()]),
            "runner µs": _cpu(psutil.Process(fleet.runner.pid).children()),
            "master µs": _cpu([psutil.Process(fleet.master.pid)]),
        }
        return {**cpu, "all CPU µs": sum(cpu.values()), "WAL bytes": wal, "stored bytes": stored}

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


def _one_by_one(turn: Turn, fleet: Fleet, count: int) -> None:
    for number in range(count):
        fleet.client.submit("noop_run", customer(number))
    ours.await_runs(turn, count)


def _in_threes(turn: Turn, fleet: Fleet, count: int) -> None:
    for number in range(batches := -(-count // 3)):
        items = [Item(str(n), customer(n)) for n in range(3 * number, 3 * number + 3)]
        fleet.client.submit("given", items=items)
    ours.await_runs(turn, batches)
    done = turn.value("select count(*) from taskcore.items where state = 'succeeded'")
    verify("Items that succeeded", done, 3 * batches)


def _far_timers(turn: Turn, fleet: Fleet, count: int) -> None:
    timers = [
        {"key": number, "delay": "30d", "params": customer(number)} for number in range(count)
    ]
    fleet.client.schedule_many("noop_run", timers)


def _at_most(times: float, side: str, other: str) -> Target:
    return Target(f"{side}: CPU", (side, "all CPU µs"), "<=", times, over=(other, "all CPU µs"))


COST = Row(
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
    [_at_most(1.5, "the same, with 20 workers", "run, 200 submits a second")],
)
SMALL = Row(
    "small",
    "the CPU time for each item of 1,000 batches of 3, and for each of 3,000 runs",
    {
        f"{name}, --processes {workers}": partial(_cost, work, 3_000, processes=workers)
        for workers in (1, 4)
        for name, work in (("batches", _in_threes), ("runs", _one_by_one))
    },
    [_at_most(2, f"batches, --processes {n}", f"runs, --processes {n}") for n in (1, 4)],
)
ROWS = (COST, SMALL)
