"""The workflows that Taskcore's runners load."""

from typing import Any

from benchmarks.ours import tasks
from benchmarks.stamps import stamp
from benchmarks.workloads import CHECKPOINTS, customers, greet
from taskcore import App

app = App("workflows")
stamped_run = app.task(tasks.stamped_run.handler)
noop_run = app.task(tasks.noop_run.handler)


@app.workflow
def checkpoints(ctx: Any, number: int, name: str) -> list[str]:
    return [ctx.checkpoint("greet", lambda: greet(number, name)) for _ in range(CHECKPOINTS)]


@app.workflow
def fan_out(ctx: Any, count: int) -> int:
    stamp("fan_out", count)
    children = ctx.submit_many(noop_run, customers(count))
    return sum(len(child.result) for child in ctx.wait(children))


@app.workflow
def signalled(ctx: Any, number: int) -> str:
    payload = ctx.receive("go")
    stamp("signalled", number)
    return greet(**payload)


@app.workflow
def parent(ctx: Any, number: int) -> str:
    child = ctx.wait(ctx.submit(signalled, {"number": number}))
    stamp("parent", number)
    return child.result


@app.workflow
def sleeper(ctx: Any) -> None:
    ctx.sleep("30d")
