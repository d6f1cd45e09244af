"""The tasks that Taskcore's runners load."""

import time
from collections.abc import Iterator
from typing import Any

from benchmarks.stamps import stamp
from benchmarks.workloads import WAIT_SECONDS, WAITING_AT_ONCE, customer, greet, stamp_and_greet
from taskcore import App, Item

HOG_SECONDS = 0.05
SLOW_SECONDS = 0.2

app = App("benchmarks")


def load_customers(ctx: Any, count: int, first: int = 0, greeting: str = "Hello") -> Iterator[Item]:
    for number in range(first, first + count):
        yield Item(str(number), customer(number))


def _greet(ctx: Any, item: Item) -> str:
    return greet(item.data["number"], item.data["name"], ctx.params["greeting"])


@app.batch(items=load_customers)
def noop(ctx: Any, item: Item) -> str:
    return _greet(ctx, item)


@app.batch
def given(ctx: Any, item: Item) -> str:
    return greet(item.data["number"], item.data["name"])


@app.batch(items=load_customers, transactional=True)
def insert(ctx: Any, item: Item) -> str:
    ctx.db.execute("insert into sink values (%s, %s)", [item.data["number"], item.data["name"]])
    return _greet(ctx, item)


app.batch(noop.handler, name="noop_tuned", items=load_customers, concurrency=1024)
app.batch(
    insert.handler, name="insert_tuned", items=load_customers, transactional=True, concurrency=2
)


@app.batch(items=load_customers, concurrency=WAITING_AT_ONCE)
def wait(ctx: Any, item: Item) -> str:
    time.sleep(WAIT_SECONDS)
    return _greet(ctx, item)


@app.batch(items=load_customers, concurrency=WAITING_AT_ONCE)
def stamped_wait(ctx: Any, item: Item) -> str:
    stamp("stamped_wait", item.key)
    time.sleep(WAIT_SECONDS)
    return _greet(ctx, item)


@app.batch(items=load_customers, concurrency=1024)
def hog(ctx: Any, item: Item) -> str:
    time.sleep(HOG_SECONDS)
    return _greet(ctx, item)


@app.batch(items=load_customers, concurrency=20_000)
def slow_wait(ctx: Any, item: Item) -> str:
    time.sleep(SLOW_SECONDS)
    return _greet(ctx, item)


@app.batch(items=load_customers)
def stamped_batch(ctx: Any, item: Item) -> str:
    stamp("stamped_batch", item.key)
    return _greet(ctx, item)


@app.task
def noop_run(ctx: Any, number: int, name: str) -> str:
    return greet(number, name)


app.task(noop_run.handler, name="noop_message", message="noop")


@app.task
def stamped_run(ctx: Any, number: int, name: str) -> str:
    return stamp_and_greet(number, name)
