"""What runs cost while an old snapshot keeps the dead rows of earlier runs."""

import statistics
from functools import partial

import psycopg

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn
from benchmarks.workloads import customer, customers

COUNT = 50_000
EARLIER = 3  # times as many
LONE = 50
# A session reports what it has read at the latest when it ends. The services connect again.
_END_SESSIONS = """
    select pg_terminate_backend(pid, 10000) from pg_stat_activity
    where datname = current_database() and usename = current_user
      and pid not in (pg_backend_pid(), %s)
"""
_READS = """
    select (select sum(idx_tup_read) from pg_stat_user_indexes)::float8
         + (select sum(seq_tup_read) from pg_stat_user_tables)::float8
"""


def _reads(is_open: bool, turn: Turn) -> Figures:
    client, count, lone = Fleet(turn).client, turn.scaled(COUNT), turn.scaled(LONE)
    old = turn.cleanup.enter_context(psycopg.connect(turn.database_url, autocommit=True))
    if is_open:
        old.execute("begin isolation level repeatable read; select from taskcore.runs")

    def reads_so_far() -> float:
        turn.when("the last event", "select max(id) is null from taskcore.outbox")
        turn.sql(_END_SESSIONS, old.info.backend_pid)
        return float(turn.value(_READS))

    def in_bulk(times: int) -> None:
        client.submit_many("noop_run", customers(count))
        ours.await_runs(turn, times * count)

    for times in range(1, EARLIER + 1):
        in_bulk(times)
    before = reads_so_far()
    in_bulk(EARLIER + 1)
    reads = reads_so_far() - before
    ended = [client.submit("noop_run", customer(n)).wait(60) for n in range(lone + 1)]
    took = [(run.finished_at - run.created_at).total_seconds() for run in ended if run.finished_at]
    return {"each run reads": reads / count, "a lone run ms": statistics.median(took) * 1000}


ROW = Row(
    "snapshot",
    f"{COUNT:,} runs after {EARLIER * COUNT:,} under one open snapshot, against none",
    {"open": partial(_reads, True), "none": partial(_reads, False)},
    [Target("reads, to none", ("open", "each run reads"), "<=", 3, ("none", "each run reads"))],
)
