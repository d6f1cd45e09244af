"""Waits in the branches of an async workflow, waits that are not awaited, and a retry of one."""

import asyncio
import weakref
from datetime import UTC, datetime, timedelta

import pytest

from taskcore import App, NoSignal
from taskcore.testing import run_workflow
from tests.harness.waiting import until

app = App()


@app.workflow
async def errand(ctx):
    return await ctx.receive("done")


@app.workflow
async def branches(ctx):
    async def then_note(name, wait):
        await wait
        await ctx.checkpoint(f"after {name}", str)

    async def parent():
        await ctx.wait(await ctx.submit(errand))

    await asyncio.gather(
        then_note("approval", ctx.receive("approval", "2d")),
        then_note("sleep", ctx.sleep("100ms")),
        then_note("child", parent()),
        then_note("reply", ctx.receive("reply")),
    )


def test_the_end_of_any_branchs_wait_resumes_the_run(shared):
    client = shared.client
    run = client.submit(branches)

    def goes_on_after(name):
        until(lambda: f"after {name}" in [step.name for step in client.steps(run)])
        until(lambda: run.refresh().state == "waiting")

    goes_on_after("sleep")
    run.signal("reply")
    goes_on_after("reply")
    [child] = client.runs(parent=run)
    child.signal("done")
    goes_on_after("child")
    run.signal("approval")
    assert (run.wait(60).state, run.attempt) == ("succeeded", 1)
    assert run.started_at == datetime.fromisoformat(client.steps(run)[0].started_at)


def test_in_a_test_the_branches_go_on_in_the_order_of_their_times():
    order = []

    async def flow(ctx):
        async def branch(hours):
            await ctx.sleep(f"{hours}h")
            await ctx.checkpoint(f"after {hours}", order.append, hours)

        await asyncio.gather(branch(3), branch(1), ctx.receive("never"), branch(2))

    run = run_workflow(flow)
    assert (order, run.state, run.waited) == ([1, 2, 3], "waiting", timedelta(hours=3))


@pytest.mark.parametrize(
    "call",
    [
        lambda ctx: ctx.receive("approval"),
        lambda ctx: ctx.sleep("1d"),
        lambda ctx: ctx.checkpoint("charge", str),
        lambda ctx: ctx.submit(errand),
    ],
)
def test_a_step_that_is_not_awaited_fails_the_run(call):
    async def flow(ctx):
        return bool(call(ctx))

    assert run_workflow(flow).error.code == "step_not_awaited"


def test_steps_may_be_made_first_and_awaited_later():
    async def flow(ctx):
        approval = ctx.receive("approval")
        await ctx.checkpoint("ask", str)
        await ctx.sleep("1h")
        return await approval

    assert run_workflow(flow, signals={"approval": 7}).result == 7


def test_steps_that_were_awaited_are_not_kept():
    async def flow(ctx):
        steps = weakref.WeakSet()
        for _ in range(50):
            steps.add(step := ctx.checkpoint("count", int))
            await step
        return len(steps)

    assert run_workflow(flow).result == 1


def test_a_time_that_comes_from_a_checkpoint_as_text_can_be_slept_until():
    def flow(ctx):
        ctx.sleep(ctx.checkpoint("when", lambda: datetime.now(UTC) + timedelta(days=2, hours=1)))

    assert run_workflow(flow).waited.days == 2


@app.workflow
def impatient(ctx, refunds: bool):
    try:
        return ctx.receive("approval", 0 if ctx.attempt == 1 else "1d")
    except NoSignal:
        if refunds:
            ctx.checkpoint("refund", str)
        raise


def test_a_retry_waits_again_for_a_signal_unless_the_run_has_acted_on_its_lack(shared):
    plain, refunded = shared.client.submit_many(impatient, [{"refunds": x} for x in (False, True)])
    for run in (plain, refunded):
        assert run.wait(60).error.startswith("NoSignal")
        shared.client.retry(run)
    assert (refunded.wait(60).state, refunded.attempt) == ("failed", 2)
    until(lambda: plain.refresh().state == "waiting")
    plain.signal("approval", "late")
    assert plain.wait(60).result == "late"
