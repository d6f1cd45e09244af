"""Business code that sets timers inside its own transactions. No service takes part."""

import json
import random
import statistics
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import psycopg

from benchmarks.ours import far_timers
from benchmarks.ours.schema import install
from benchmarks.row import Figures
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer
from taskcore import Client

TASK = "stamped_run"
CALLS = 1_000

# As `schedule_many` takes it: "key", "at" and "params".
Timer = dict[str, Any]


class Caller:
    def __init__(self, turn: Turn) -> None:
        install(turn.database_url)
        self._turn = turn
        self.conn = turn.cleanup.enter_context(psycopg.connect(turn.database_url))
        self.client = turn.cleanup.enter_context(Client(turn.database_url))

    def by_python(self, timer: Timer) -> None:
        self.client.schedule(TASK, **timer, conn=self.conn)

    def by_sql(self, timer: Timer) -> None:
        self.conn.execute("select taskcore.schedule(%s, %s, %s, %s)", as_row(timer)).fetchone()

    def time_each(self, store: Callable[[Timer], object], table: str) -> Figures:
        """Medians, with a transaction for each timer."""
        timers = scattered_timers(self._turn.scaled(CALLS, least=20), "one")
        calls, wholes = [], []
        for timer in timers:
            opened = time.perf_counter()
            with self.conn.transaction():
                began = time.perf_counter()
                store(timer)
                calls.append(time.perf_counter() - began)
            wholes.append(time.perf_counter() - opened)
        self._verify_stored(timers, table)
        return {
            "call ms": statistics.median(calls) * 1000,
            "transaction ms": statistics.median(wholes) * 1000,
        }

    def time_all(self, store: Callable[[], object], timers: list[Timer], table: str) -> float:
        """Milliseconds, with the commit."""
        began = time.perf_counter()
        with self.conn.transaction():
            store()
        took = time.perf_counter() - began
        self._verify_stored(timers, table)
        return took * 1000

    def _verify_stored(self, timers: list[Timer], table: str) -> None:
        stored = f"select count(*) from {table} where task = %s and key = any(%s)"
        keys = [timer["key"] for timer in timers]
        verify("Timers stored", self._turn.value(stored, TASK, keys), len(timers))


def scattered_timers(count: int, mark: str) -> list[Timer]:
    """Far ones, alike in every turn, whose keys lie all over those of `far_timers`."""
    at = datetime.now(UTC) + timedelta(days=90)
    numbers = random.Random(0).sample(range(max(count, far_timers.COUNT)), count)
    return [
        {"key": f"{n}-{mark}", "at": at + timedelta(milliseconds=place), "params": customer(n)}
        for place, n in enumerate(numbers)
    ]


def as_row(timer: Timer) -> tuple[str, str, datetime, str]:
    return TASK, timer["key"], timer["at"], json.dumps(timer["params"])
