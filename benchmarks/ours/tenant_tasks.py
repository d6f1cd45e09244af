"""The tasks of the rows about tenants."""

import time
from typing import Any

from benchmarks.ours import tasks
from benchmarks.stamps import stamp
from benchmarks.workloads import greet
from taskcore import App

RUN_SECONDS = 0.05

app = App("benchmarks")
app.task(tasks.noop_run.handler)


@app.task
def slow_run(ctx: Any, number: int, name: str, stamped: bool = False) -> str:
    if stamped:
        stamp("slow_run", number)
    time.sleep(RUN_SECONDS)
    return greet(number, name)
