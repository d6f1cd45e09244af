"""Absurd's workers and its client. A worker has one connection, so a process runs several."""

import os
import sys
import threading
import time
from typing import Any

import psycopg
from absurd_sdk import Absurd, TaskContext
from absurdctl import BUNDLED_SCHEMA_SQL

from benchmarks.workloads import CHECKPOINTS, customer, greet

_WORKERS = 4


def _connect(conn: psycopg.Connection | None = None) -> Absurd:
    absurd = Absurd(conn or os.environ["DATABASE_URL"])

    @absurd.register_task("checkpoints")
    def checkpoints(params: dict[str, Any], ctx: TaskContext) -> list[str]:
        return [ctx.step("greet", lambda: greet(**params)) for _ in range(CHECKPOINTS)]

    return absurd


def install() -> None:
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as conn:
        conn.execute(BUNDLED_SCHEMA_SQL)
        _connect(conn).create_queue()


def work() -> None:
    for number in range(_WORKERS):
        settings = {"worker_id": f"{os.getpid()}-{number}", "batch_size": 16, "poll_interval": 0.01}
        threading.Thread(target=_connect().start_worker, kwargs=settings).start()
    print("listening", flush=True)


def spawn(count: str) -> None:
    """In one transaction, as it has no call for many."""
    with psycopg.connect(os.environ["DATABASE_URL"], autocommit=True) as conn:
        absurd = _connect(conn)
        print(time.time())
        with conn.transaction():
            for number in range(int(count)):
                absurd.spawn("checkpoints", customer(number))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
