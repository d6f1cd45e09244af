"""Procrastinate's worker and producer. The first argument names the function to run."""

import json
import os
import sys
from datetime import UTC, datetime

import uvloop
from procrastinate import App, PsycopgConnector

from benchmarks.workloads import customer, due_times, paced_awaits, stamp_and_greet

_CONCURRENCY = 8

app = App(
    connector=PsycopgConnector(conninfo=os.environ["DATABASE_URL"], max_size=_CONCURRENCY + 2)
)


@app.task(name="stamped_run")
async def stamped_run(number: int, name: str) -> str:
    return stamp_and_greet(number, name)


async def install() -> None:
    await app.schema_manager.apply_schema_async()


async def work(poll_seconds: str) -> None:
    print("listening", flush=True)
    await app.run_worker_async(
        concurrency=_CONCURRENCY, fetch_job_polling_interval=float(poll_seconds)
    )


async def pace(count: str) -> None:
    print(
        json.dumps(await paced_awaits(int(count), lambda n: stamped_run.defer_async(**customer(n))))
    )


async def set_timers(count: str, apart_ms: str) -> None:
    dues = due_times(int(count), int(apart_ms), ms_to_set_one=0.5)
    jobs = [
        stamped_run.configure(schedule_at=datetime.fromtimestamp(due, UTC)).make_new_job(
            **customer(n)
        )
        for n, due in enumerate(dues)
    ]
    await app.job_manager.batch_defer_jobs_async(jobs)
    print(json.dumps(dues))


async def _main(verb: str, *arguments: str) -> None:
    async with app.open_async():
        await globals()[verb](*arguments)


if __name__ == "__main__":
    uvloop.run(_main(*sys.argv[1:]))
