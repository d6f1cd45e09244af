"""Recurring timers: a database full of far ones for turns to copy, and many with one tick."""

import math
import sys
from datetime import UTC, datetime, timedelta

import psycopg

from benchmarks.ours import driver
from benchmarks.ours.callers import TASK
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.schema import install
from benchmarks.punctuality import await_starts
from benchmarks.row import Figures
from benchmarks.turn import Turn, url_of, verify
from benchmarks.workloads import customer, due_times
from taskcore import Client

COUNT = 1_000_000
_AT_ONCE = 50_000


def template(server_url: str, scale: float) -> str:
    count = max(1, round(COUNT * scale))
    name = f"recurring_{count}"
    with psycopg.connect(server_url, autocommit=True) as conn:
        if not conn.execute("select from pg_database where datname = %s", [name]).rowcount:
            print(f"Storing {count:,} recurring timers (once)...", file=sys.stderr)
            conn.execute(f"create database {name}".encode())
            _fill(url_of(name, server_url), count)
    return name


def _fill(url: str, count: int) -> None:
    """Weekly timers of the measured task, all over a day that is three days off."""
    install(url)
    weekday = f"{datetime.now(UTC) + timedelta(days=3):%w}"
    with Client(url) as client, psycopg.connect(url, autocommit=True) as conn:
        for first in range(0, count, _AT_ONCE):
            timers = (
                {
                    "key": f"{n}-weekly",
                    "cron": f"{n % 60} {n // 60 % 24} * * {weekday}",
                    "params": customer(n),
                }
                for n in range(first, min(count, first + _AT_ONCE))
            )
            client.schedule_many(TASK, timers)
        # Or autovacuum would do it in every copy, while the clock runs.
        conn.execute("vacuum (freeze, analyze) taskcore.timers")


def burst(turn: Turn, fleet: Fleet, count: int, recurs: bool) -> Figures:
    """Either sort is set equally far ahead. A recurring timer fires daily, at that second."""
    due = math.ceil(due_times(count, 0, ms_to_set_one=0.3)[0])
    at = datetime.fromtimestamp(due, UTC)
    when = {"cron": f"spring:{at:%S %M %H} * * *"} if recurs else {"at": at}
    fleet.client.schedule_many(
        TASK, ({"key": n, "params": customer(n), **when} for n in range(count))
    )
    figures = await_starts(turn, [due] * count)
    verify("Timers that started early", figures["early timers"], 0)
    driver.await_runs(turn, count)
    set_again = "select count(*) from taskcore.timers where run_id is null and due_at = %s"
    verify("Timers set again", turn.value(set_again, at + timedelta(days=1)), count * recurs)
    return figures
