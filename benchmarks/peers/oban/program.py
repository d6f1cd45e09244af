"""Oban's worker and producers. Runs under the peer's own Python."""

import asyncio
import json
import os
import sys
import time
from datetime import UTC, datetime

import uvloop
from oban import Job, Oban, Record, schema, worker
from psycopg_pool import AsyncConnectionPool

from benchmarks.workloads import customer, due_times, greet, paced_awaits, stamp_and_greet

_CHUNK = 1_000


@worker()
class Noop:
    async def process(self, job: Job) -> Record:
        return Record(greet(**job.args))


@worker()
class StampedRun:
    async def process(self, job: Job) -> Record:
        return Record(stamp_and_greet(**job.args))


async def install(pool: AsyncConnectionPool) -> None:
    await schema.install(pool)


async def work(pool: AsyncConnectionPool, limit: str, staging_seconds: str) -> None:
    queues = {"default": {"limit": int(limit), "debounce_interval": 0}}
    async with Oban(pool=pool, queues=queues, stager={"interval": float(staging_seconds)}):
        print("listening", flush=True)
        await asyncio.Event().wait()


async def enqueue(pool: AsyncConnectionPool, count: str) -> None:
    oban = Oban(pool=pool)
    print(time.time())
    for first in range(0, int(count), _CHUNK):
        numbers = range(first, min(first + _CHUNK, int(count)))
        await oban.enqueue_many(Noop.new(customer(number)) for number in numbers)


async def pace(pool: AsyncConnectionPool, count: str) -> None:
    oban = Oban(pool=pool)
    calls = await paced_awaits(int(count), lambda n: oban.enqueue(StampedRun.new(customer(n))))
    print(json.dumps(calls))


async def set_timers(pool: AsyncConnectionPool, count: str, apart_ms: str) -> None:
    dues = due_times(int(count), int(apart_ms), ms_to_set_one=0.6)
    await Oban(pool=pool).enqueue_many(
        StampedRun.new(customer(number), scheduled_at=datetime.fromtimestamp(due, UTC))
        for number, due in enumerate(dues)
    )
    print(json.dumps(dues))


async def _main(verb: str, *arguments: str) -> None:
    async with await Oban.create_pool(os.environ["DATABASE_URL"]) as pool:
        await globals()[verb](pool, *arguments)


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
