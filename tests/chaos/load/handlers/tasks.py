"""The load's plain tasks and batches, and those that timers, ticks, joins and messages start."""

import asyncio
import time

from taskcore import App, Item, Later, Skip
from tests.chaos.load.days import MONTHS, ZONE
from tests.chaos.load.handlers.common import RETRY, work
from tests.chaos.load.handlers.recording import Planned, recorded, skip_or_wait

app = App("chaos", limits={"gateway": {"concurrency": 4}})
_PAY_ITEM = "insert into witness.payments values (%s, %s)"


def numbers(ctx, count: int):
    """One item in ten fails once, and one in fifty until its run is retried."""
    with recorded(ctx):
        for number in [*range(count), 0]:
            time.sleep(0.002)
            yield Item(number, 2 if number % 50 == 7 else int(number % 10 == 3))


@app.batch(items=numbers, concurrency=4, uses=["gateway"], **RETRY)
def send(ctx, item):
    with recorded(ctx, item, item.data):
        time.sleep(0.15)


@app.batch(items=numbers, concurrency=4, rate="20/s", **RETRY)
def send_slowly(ctx, item):
    with recorded(ctx, item, item.data):
        time.sleep(0.01)


@app.batch(concurrency=3, on_crash="fail")
async def send_carefully(ctx, item):
    with recorded(ctx, item):
        await asyncio.sleep(0.2)


# With no backoff, one round records a failure and claims its retry.
@app.batch(items=numbers, concurrency=2, chunk=3, retries=1, backoff=0)
def send_in_bulk(ctx, items):
    for item in items:
        try:
            with recorded(ctx, item, item.data):
                time.sleep(0.1)
        except Planned:
            item.fail("Planned")


@app.batch(items=numbers, concurrency=2, transactional=True, **RETRY)
def pay(ctx, item):
    with recorded(ctx, item, item.data):
        ctx.db.execute(_PAY_ITEM, [ctx.run_id, item.key])
        # Most are quick enough to share a commit.
        time.sleep(0.4 if int(item.key) % 6 == 5 else 0.002)


@app.batch(items=numbers, concurrency=3, **RETRY)
def sift(ctx, item):
    with recorded(ctx, item, item.data):
        time.sleep(0.1)
        skip_or_wait()


@app.batch(items=numbers, concurrency=2, chunk=3, transactional=True)
def pay_some(ctx, items):
    for item in items:
        try:
            with recorded(ctx, item):
                ctx.db.execute(_PAY_ITEM, [ctx.run_id, item.key])
                time.sleep(0.02)
                skip_or_wait()
        except (Skip, Later) as raised:
            item.fail(raised)


@app.task
def sense(ctx, label: str):
    with recorded(ctx):
        time.sleep(0.1)
        skip_or_wait()


@app.task(transactional=True, **RETRY)
def charge(ctx, label: str, failures: int = 0):
    with recorded(ctx, failures=failures):
        ctx.db.execute("insert into witness.payments values (%s)", [ctx.run_id])
        time.sleep(0.1)


@app.task(on_crash="fail")
def launch(ctx, label: str):
    with recorded(ctx):
        time.sleep(0.5)


@app.task
def report(ctx, label: str):
    with recorded(ctx):
        for _ in range(10):
            time.sleep(0.2)
            ctx.step()


@app.task(cron=f"0 * * {MONTHS} *", timezone=ZONE, overlap="allow")
def hourly(ctx):
    """One hour of each day fails, and blocks its joins until it is retried."""
    work(ctx, failures=int(ctx.time.hour == 9))


app.task(work, name="nightly", cron=f"0 0 * {MONTHS} *", timezone=ZONE)
app.task(work, name="by_hour", after=["hourly"], per="hour", timezone=ZONE)
app.task(work, name="by_day", after=["hourly", "by_hour", "nightly"], per="day", timezone=ZONE)

app.task(work, name="ping", rate="3/s", uses=["gateway"])
app.task(work, name="expire", concurrency=1)
app.task(work, name="remind", **RETRY)
app.task(work, name="digest", missed="all")
app.task(work, name="chore")
app.task(work, name="errand")
app.task(work, name="cut_power", serial="power", **RETRY)
app.task(work, name="restore_power", serial="power")

app.task(work, name="every_second", every="1s", missed="all", overlap="allow")
app.task(work, name="in_turn", every="2s", missed="latest", overlap="queue")
app.task(work, name="every_minute", cron="* * * * *", missed="all")

app.task(work, name="split")
app.task(work, name="left", after=["split"])
app.task(work, name="right", after=["split"])
app.task(work, name="merge", after=["left", "right"])
app.task(work, name="paid", retries=1, backoff=0)
app.task(work, name="packed")
app.task(work, name="ship", after=["paid", "packed"], per="key")

app.task(work, name="invoice", message="order.placed")
app.task(
    work,
    name="purge",
    message={
        "topic": "user.registered",
        "key": "{{ label }}",
        "delay": "1s",
        "cancel": "user.activated",
    },
)
