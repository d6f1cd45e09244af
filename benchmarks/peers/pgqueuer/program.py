"""PgQueuer's workers and producers. The first argument names the function to run."""

import asyncio
import json
import os
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, Queries, QueueManager
from pgqueuer.errors import FailingListenerError
from pydantic_core import from_json, to_json  # it comes with PgQueuer, and is quicker than `json`

from benchmarks.stamps import stamp
from benchmarks.workloads import (
    WAIT_SECONDS,
    WAITING_AT_ONCE,
    customer,
    due_times,
    greet,
    paced_awaits,
    stamp_and_greet,
)

_URL = os.environ["DATABASE_URL"]
_CHUNK = 5_000
_POOL_SIZE = 10


async def install() -> None:
    await (await _connect()).install()


async def enqueue(task: str, count: str) -> None:
    queries = await _connect()
    print(time.time())
    for first in range(0, int(count), _CHUNK):
        payloads = [_payload(number) for number in range(first, min(first + _CHUNK, int(count)))]
        await queries.enqueue([task] * len(payloads), payloads, [0] * len(payloads))
    _leave()


async def pace(count: str) -> None:
    queries = await _connect()
    calls = await paced_awaits(int(count), lambda n: queries.enqueue("stamped_run", _payload(n)))
    print(json.dumps(calls))
    _leave()


async def start_chain(length: str) -> None:
    await (await _connect()).enqueue("link", _payload(0, length=int(length)))
    _leave()


async def set_timers(count: str, apart_ms: str) -> None:
    connection = await asyncpg.connect(_URL)
    queries = Queries(AsyncpgDriver(connection))
    dues = due_times(int(count), int(apart_ms))
    # It takes delays, and adds them to now(), which one transaction holds still.
    async with connection.transaction():
        now = await connection.fetchval("select now()")
        await queries.enqueue(
            ["stamped_run"] * len(dues),
            [_payload(number) for number in range(len(dues))],
            [0] * len(dues),
            [datetime.fromtimestamp(due, UTC) - now for due in dues],
        )
    print(json.dumps(dues))
    _leave()


async def work(
    task: str, processes: str, batch_size: str, max_concurrent_tasks: str, poll_ms: str
) -> None:
    manager = QueueManager(await _connect())
    if int(poll_ms):
        manager.min_dequeue_poll_interval = timedelta(milliseconds=int(poll_ms))
    # Shared out here, because PgQueuer's own fleet-wide `concurrency_limit` costs it more.
    turnstile = asyncio.Semaphore(WAITING_AT_ONCE // int(processes))
    size = _POOL_SIZE if task == "insert" else 0
    pool = await asyncpg.create_pool(_URL, min_size=size, max_size=_POOL_SIZE, reset=_keep_session)
    producer = await _connect()

    # PgQueuer keeps no result: it drops what these return.
    async def noop(job: Job) -> str:
        return greet(**from_json(job.payload))

    async def insert(job: Job) -> str:
        payload = from_json(job.payload)
        await pool.execute("insert into sink values ($1, $2)", payload["number"], payload["name"])
        return greet(**payload)

    async def wait(job: Job) -> str:
        async with turnstile:
            await asyncio.sleep(WAIT_SECONDS)
        return greet(**from_json(job.payload))

    async def stamped_run(job: Job) -> str:
        return stamp_and_greet(**from_json(job.payload))

    async def link(job: Job) -> None:
        payload = from_json(job.payload)
        number, length = payload["number"], payload["length"]
        stamp("link", number)
        if number + 1 < length:
            await producer.enqueue("link", _payload(number + 1, length=length))

    # Only the one, since each entrypoint adds to every dequeue.
    handlers = {each.__name__: each for each in (noop, insert, wait, stamped_run, link)}
    manager.entrypoint(task)(handlers[task])
    await asyncio.gather(
        manager.run(batch_size=int(batch_size), max_concurrent_tasks=int(max_concurrent_tasks)),
        _announce(manager),
    )


def _payload(number: int, **more: int) -> bytes:
    return to_json(customer(number) | more)


async def _connect() -> Queries:
    return Queries(AsyncpgDriver(await asyncpg.connect(_URL)))


async def _keep_session(connection: asyncpg.Connection) -> None:
    """By default asyncpg would spend a second round trip on each insert, to reset the session."""


async def _announce(manager: QueueManager) -> None:
    while True:
        with suppress(FailingListenerError):
            await manager.listener_healthy(timedelta(milliseconds=50))
            return print("listening", flush=True)


def _leave() -> None:
    # The clock may be running, and tearing the interpreter down is no part of the work.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    verbs = {
        each.__name__: each for each in (install, enqueue, pace, start_chain, set_timers, work)
    }
    uvloop.run(verbs[sys.argv[1]](*sys.argv[2:]))
