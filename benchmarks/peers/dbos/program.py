"""DBOS in one process. A workflow that sleeps needs no queue, and so waits for no poll.

Its other way, a delayed enqueue, is swept at a fixed interval and is far less exact.
"""

import asyncio
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

import sqlalchemy
from dbos import DBOS, DBOSClient

from benchmarks.stamps import stamp
from benchmarks.workloads import (
    CHECKPOINTS,
    customer,
    customers,
    due_times,
    greet,
    paced_calls,
    stamp_and_greet,
)

_QUEUE = "chain"
_flow_ended = threading.Semaphore(0)


@DBOS.workflow()
async def stamped_run(due: float, number: int, name: str) -> str:
    await DBOS.sleep_async(due - time.time())
    return stamp_and_greet(number, name)


@DBOS.workflow()
def queued_run(number: int, name: str) -> str:
    return stamp_and_greet(number, name)


@DBOS.workflow()
def queued_link(length: int, number: int, name: str) -> dict[str, Any]:
    result = link(length, number, name)
    if number + 1 < length:
        _enqueue(queued_link, length, **result)
    return result


@DBOS.workflow()
def steps(length: int, **payload: Any) -> None:
    for _ in range(length):
        payload = step(length, **payload)


def link(length: int, number: int, name: str) -> dict[str, Any]:
    stamp("link", number)
    if number + 1 == length:
        _flow_ended.release()
    return customer(number + 1)


step = DBOS.step()(link)
greet_step = DBOS.step()(greet)


@DBOS.workflow()
def checkpoints(number: int, name: str) -> list[str]:
    return [greet_step(number, name) for _ in range(CHECKPOINTS)]


@DBOS.workflow()
def noop_run(number: int, name: str) -> str:
    return greet(number, name)


@DBOS.workflow()
def fan_out(count: int) -> None:
    children = [DBOS.enqueue_workflow(_QUEUE, noop_run, **each) for each in customers(count)]
    stamp("fan_out", sum(len(child.get_result()) for child in children))


async def work(at_once: str, polling: str) -> None:
    _launch()
    await DBOS.register_queue_async(
        _QUEUE, worker_concurrency=int(at_once), polling_interval_sec=float(polling)
    )
    # It takes up to a second to find a new queue.
    await asyncio.sleep(2)
    print("listening", flush=True)
    await asyncio.Event().wait()


async def enqueue(workflow: str, count: str) -> None:
    """In one transaction, as it has no call for many."""
    url = os.environ["DATABASE_URL"]
    client = DBOSClient(system_database_url=url)
    options = {"queue_name": _QUEUE, "workflow_name": workflow}
    with sqlalchemy.create_engine(url.replace("://", "+psycopg://", 1)).begin() as conn:
        print(time.time())
        for payload in [{"count": int(count)}] if workflow == "fan_out" else customers(int(count)):
            client.enqueue_in_transaction(conn, options, **payload)
    client.destroy()


async def chain(workflow: str, length: str, flows: str) -> None:
    _launch()
    await DBOS.register_queue_async(_QUEUE, polling_interval_sec=0.01)
    for _ in range(int(flows)):
        await asyncio.to_thread(
            DBOS.enqueue_workflow, _QUEUE, globals()[workflow], int(length), **customer(0)
        )
        await asyncio.to_thread(_flow_ended.acquire)
    await asyncio.Event().wait()


async def pace(count: str) -> None:
    _launch()
    await DBOS.register_queue_async(_QUEUE, polling_interval_sec=0.01)
    # It takes up to a second to find a new queue, so one workflow goes ahead of the clock.
    await asyncio.to_thread(_enqueue, queued_link, 1, **customer(0))
    await asyncio.to_thread(_flow_ended.acquire)
    calls = await asyncio.to_thread(
        paced_calls, int(count), lambda n: _enqueue(queued_run, **customer(n))
    )
    print("set", json.dumps(calls), flush=True)
    await asyncio.Event().wait()


async def set_and_work(count: str, apart_ms: str) -> None:
    _launch()
    dues = due_times(int(count), int(apart_ms), ms_to_set_one=10)
    for number, due in enumerate(dues):
        await DBOS.start_workflow_async(stamped_run, due, **customer(number))
    print("set", json.dumps(dues), flush=True)
    await asyncio.Event().wait()


def _enqueue(workflow: Callable[..., object], *arguments: int, **payload: Any) -> None:
    DBOS.enqueue_workflow(_QUEUE, workflow, *arguments, **payload)
    DBOS.wake_queue(_QUEUE)  # quicker than any polling


def _launch() -> None:
    DBOS(config={"name": "benchmark", "system_database_url": os.environ["DATABASE_URL"]})
    DBOS.launch()


if __name__ == "__main__":
    asyncio.run(globals()[sys.argv[1]](*sys.argv[2:]))
