"""The load's tasks that have checkpoints, children or waits."""

import random
import time

from taskcore import App
from tests.chaos.evidence.history import parts_of
from tests.chaos.load.handlers.common import RETRY
from tests.chaos.load.handlers.recording import Planned, recorded, skip_or_wait, step
from tests.chaos.load.handlers.steps import Steps

app = App("chaos_workflows")


@app.task(**RETRY)
def wrap(ctx, label: str, failures: int = 0):
    with recorded(ctx, failures=failures):
        time.sleep(0.05)
        skip_or_wait()
    return label


@app.workflow
def crate(ctx, label: str):
    with recorded(ctx) as execution:
        steps = Steps(ctx, execution)
        steps.wait("contents", [steps.submit(wrap, "contents")])
    return label


@app.workflow(
    concurrency=3,
    message={"topic": "order.noted", "key": "{{ order }}", "signal": "note"},
    **RETRY,
)
def fulfil(ctx, label: str, nap: float, failures: int, child_failures: int):
    """The notes race its timeouts. Without its approval, or a wake-up, it would never end."""
    with recorded(ctx, failures=failures) as execution:
        steps = Steps(ctx, execution)
        steps.checkpoint("reserve")
        steps.checkpoint("debit", transactional=True)
        children = [
            *steps.submit_many(wrap, "boxes", 2),
            steps.submit(wrap, "fragile", failures=child_failures),
            steps.submit(crate, "crate"),
        ]
        steps.receive_notes("early note", 0.5)
        steps.wait("first", children, first=True)
        if any(child.state == "failed" for child in steps.wait("all", children)):
            raise Planned
        steps.sleep(nap)
        steps.receive("approval", "approval")
        steps.receive_notes("last note", 0)
        steps.checkpoint("credit", transactional=True)
        skip_or_wait()


@app.workflow(on_crash="fail")
def transfer(ctx, label: str):
    with recorded(ctx) as execution:
        steps = Steps(ctx, execution)
        steps.checkpoint("withdraw")
        steps.sleep(0.2)
        steps.checkpoint("deposit")


@app.workflow(serial="power")
def cut_power_slowly(ctx, label: str, failures: int):
    with recorded(ctx) as execution:
        Steps(ctx, execution).sleep(0.5)


@app.task(**RETRY)
def spawn(ctx, label: str):
    """Its children outlive it. A redo asks for them in another order."""
    with recorded(ctx, failures=1) as execution:
        steps = Steps(ctx, execution)
        for name in random.sample("ab", 2):
            steps.submit(wrap, name)
            steps.checkpoint(name)


@app.task(transactional=True, **RETRY)
def spawn_and_pay(ctx, label: str):
    with recorded(ctx, failures=1) as execution:
        ctx.db.execute("insert into witness.payments values (%s)", [ctx.run_id])
        Steps(ctx, execution).submit(wrap, "paid")
        time.sleep(0.1)


@app.batch(concurrency=2, **RETRY)
def spawn_each(ctx, item):
    with recorded(ctx, item, failures=int(item.key) % 2) as execution:
        Steps(ctx, execution, item).submit(wrap, "item")
        time.sleep(0.1)


@app.workflow
def brood(ctx, label: str):
    """It and its descendants end only by a stop, which may come while they start others."""
    with recorded(ctx) as execution:
        steps = Steps(ctx, execution)
        for number in range(3):
            steps.submit(hold, number, depth=1)
            time.sleep(0.3)
        steps.receive("never", "never")


@app.workflow
async def hold(ctx, label: str, depth: int):
    with recorded(ctx) as execution:
        if depth:
            with step(execution, "submit", f"{ctx.run_id}.below") as answer:
                child = await ctx.submit("hold", {"label": f"{ctx.run_id}.below", "depth": 0})
                answer.value = [child.id]
        with step(execution, "receive", "never"):
            await ctx.receive("never")


@app.task
def list_parts(ctx, label: str):
    with recorded(ctx):
        return parts_of(ctx.key)
