"""Checkpoints, children and waits with no server."""

import asyncio
import itertools
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from taskcore import App, Client, Fail, InvalidInput, Item, Later, NoSignal
from taskcore.model import sizes
from taskcore.testing import capture, engine, run_batch, run_task, run_workflow, run_workflow_async

app = App()


@app.task(retries=1)
def double(ctx, number: int):
    if number < 0:
        raise ValueError("negative")
    return 2 * number


@app.workflow
def doze(ctx, hours: int):
    ctx.sleep(f"{hours}h")
    return hours


@app.workflow
def approve(ctx, timeout: str | None = None):
    try:
        return ctx.receive("approval", timeout)
    except NoSignal:
        return "nobody"


def test_each_wait_replays_so_an_effect_outside_a_checkpoint_shows():
    inside, outside = [], []

    def flow(ctx):
        outside.append(ctx.attempt)
        ctx.checkpoint("once", inside.append, 1)
        doubled = ctx.wait(ctx.submit(double, {"number": 2})).result
        answer = ctx.receive("go")
        ctx.sleep("30d")
        return doubled, answer

    run = run_workflow(flow, signals={"go": ("a", 1)})
    assert (run.state, run.result, run.attempt) == ("succeeded", [4, ["a", 1]], 1)
    assert (inside, outside) == ([1], [1, 1, 1, 1])
    assert run.waited == timedelta(days=30)
    assert [(child.task, child.parent) for child in run.children] == [("double", run.id)]


def test_signals_are_received_in_order_and_once():
    def flow(ctx):
        return [ctx.receive("vote"), ctx.receive("other"), ctx.receive("vote")]

    signals = [("other", 0), ("vote", 1), ("vote", 2)]
    assert run_workflow(flow, signals=signals).result == [1, 0, 2]


def test_without_its_signal_a_run_times_out_or_is_left_waiting():
    late, endless = run_workflow(approve, {"timeout": "3d"}), run_workflow(approve)
    assert (late.result, late.waited) == ("nobody", timedelta(days=3))
    assert (endless.state, endless.ended, endless.exception) == ("waiting", False, None)
    assert (
        run_workflow(approve, {"timeout": "3d"}, signals={"approval": None}).waited == timedelta()
    )


def test_a_sleep_until_a_time_is_skipped():
    def flow(ctx):
        ctx.sleep(ctx.checkpoint("when", lambda: "1h"))
        ctx.sleep(when)

    when = datetime.now(UTC) + timedelta(days=10)
    assert run_workflow(flow).waited.days == 9


def test_a_workflow_that_never_ends_is_left_waiting(monkeypatch):
    def flow(ctx):
        while True:
            ctx.sleep("1d")

    monkeypatch.setattr(engine, "MOST_WAITS", 30)
    run = run_workflow(flow)
    assert (run.state, run.waited) == ("waiting", timedelta(days=30))


def test_the_first_child_is_the_one_that_would_end_first():
    def flow(ctx):
        children = ctx.submit_many(doze, [{"hours": 5}, {"hours": 2}, {"hours": 3}])
        return ctx.wait(children, first=True).result

    run = run_workflow(flow)
    assert (run.result, run.waited) == (2, timedelta(hours=2))


def test_a_failed_child_is_returned_and_a_child_may_take_a_signal():
    def flow(ctx):
        bad, asked = ctx.wait([ctx.submit("double", {"number": -1}), ctx.submit(approve)])
        return bad.state, bad.error, asked.result, ctx.tenant

    run = run_workflow(flow, signals={"approval": "yes"}, tenant="acme")
    assert run.result == ["failed", "ValueError: negative", "yes", "acme"]
    assert [(x.attempt, x.tenant) for x in run.children] == [(2, "acme"), (1, "acme")]
    assert isinstance(run.children[0].exception, ValueError)


def test_a_name_means_the_task_of_the_parents_own_app():
    mine, other = App(), App()
    mine.task(lambda ctx: "mine", name="twin")
    other.task(lambda ctx: "other", name="twin")
    flow = mine.workflow(lambda ctx: ctx.wait(ctx.submit("twin")).result, name="parent_of_twin")
    assert run_workflow(flow).result == "mine"


def test_an_argument_or_a_child_that_changes_between_replays_fails_the_run():
    counter = itertools.count()

    def changing_argument(ctx):
        ctx.checkpoint("step", str, next(counter))
        ctx.sleep(1)

    def changing_child(ctx):
        ctx.wait(ctx.submit(double, {"number": next(counter)}))

    assert run_workflow(changing_argument).error.code == "checkpoint_arguments_differ"
    run = run_workflow(changing_child)
    assert (run.error.code, len(run.children)) == ("child_left_out", 1)


def test_a_retry_of_a_task_has_the_same_checkpoints_and_children():
    calls = []

    def flaky(ctx):
        ctx.checkpoint("call", lambda: calls.append(ctx.idempotency_key))
        child = ctx.submit(double, {"number": 4})
        if ctx.attempt < 3:
            raise OSError
        return child.id

    run = run_task(App().task(flaky, retries=2))
    assert len(calls) == 1
    assert [(child.id, child.result) for child in run.children] == [(run.result, 8)]


def test_a_failed_checkpoint_is_called_again_only_if_it_failed_its_attempt():
    calls = []

    def call(name):
        calls.append(name)
        if calls.count(name) == 1:
            raise KeyError(name)

    def flow(ctx):
        with pytest.raises(KeyError):
            ctx.checkpoint("caught", call, "caught")
        ctx.checkpoint("retried", call, "retried")
        ctx.sleep(1)

    run = run_workflow(App().workflow(flow, retries=1))
    assert (run.state, run.attempt, calls) == ("succeeded", 2, ["caught", "retried", "retried"])


def test_later_goes_on_after_the_checkpoints():
    tries = []

    def flow(ctx):
        ctx.checkpoint("first", tries.append, "first")
        tries.append("try")
        if len(tries) < 3:
            raise Later("1h")

    assert (run_workflow(flow).state, tries) == ("succeeded", ["first", "try", "try"])


def test_each_item_has_its_own_children_and_a_child_may_be_a_batch():
    @app.batch
    def fan(ctx, item):
        ctx.submit(double, {"number": 1})

    def flow(ctx):
        return ctx.wait(ctx.submit(fan, items=[Item("a"), Item("b")])).result["succeeded"]

    assert [child.result for child in run_batch(fan, items=["a", "b", "c"]).children] == [2] * 3
    assert run_workflow(flow).result == 2


@pytest.mark.parametrize(
    ("step", "said"),
    [
        (lambda ctx: ctx.sleep(1), "Only a workflow has ctx.sleep"),
        (lambda ctx: ctx.submit(double, {"numbr": 1}), 'Did you mean "number"'),
        (lambda ctx: ctx.submit("duoble"), 'Did you mean "double"'),
        (lambda ctx: ctx.checkpoint("write", int, transactional=True), "as db="),
    ],
)
def test_what_a_server_refuses_is_refused(step, said):
    run = run_task(App().task(step, name="refused"))
    assert said in run.error


def test_children_have_the_servers_limit_on_depth():
    @app.workflow
    def nest(ctx):
        return ctx.wait(ctx.submit("nest")).state

    run, depth = run_workflow(nest), 0
    while run.children:
        [run], depth = run.children, depth + 1
    assert (depth, run.state) == (sizes.CHILD_DEPTH, "failed")


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: run_task(approve), "is a workflow. Use run_workflow"),
        (lambda: run_workflow(double), "is not a workflow. Use run_task"),
        (lambda: run_workflow(approve, signals=["approval"]), "a list of .name, value."),
        (lambda: run_workflow(approve, signals={"": 1}), "name"),
        (lambda: run_workflow(approve, signal={}), 'Did you mean "signals"'),
    ],
)
def test_a_wrong_call_says_why(call, said):
    with pytest.raises(InvalidInput, match=said):
        call()


def test_an_async_workflow_runs_on_its_own_loop_or_on_the_callers():
    loops = []

    async def flow(ctx):
        loops.append(asyncio.get_running_loop())
        one, two = await asyncio.gather(
            *(ctx.checkpoint("wake", asyncio.sleep, 0, n) for n in "ab")
        )
        child = await ctx.wait(await ctx.submit(double, {"number": 1}))
        await ctx.sleep("1d")
        return one, two, child.result

    async def inside():
        return await run_workflow_async(flow), asyncio.get_running_loop()

    run, loop = asyncio.run(inside())
    assert loops == [loop] * 3
    assert run.result == run_workflow(flow).result == ["a", "b", 2]


def test_hooks_see_no_failure_in_a_wait():
    hooked, failures = App(), []

    @hooked.around
    def watch(ctx):
        try:
            yield
        except BaseException as error:
            failures.append(ctx.is_failure(error))
            raise

    assert run_workflow(hooked.workflow(doze.handler), {"hours": 1}).result == 1
    assert failures == [False]


@pytest.fixture
def db(servers):
    with psycopg.connect(servers.database_url) as conn:
        conn.execute("create temp table written (what text)")
        yield conn


def write(ctx, what, fails=False):
    ctx.db.execute("insert into written values (%s)", [what])
    if fails:
        raise Fail(what)


def test_a_transactional_checkpoint_writes_once_and_a_failed_one_not_at_all(db):
    def flow(ctx):
        ctx.checkpoint("good", lambda: write(ctx, "good"), transactional=True)
        ctx.sleep(1)
        ctx.checkpoint("bad", lambda: write(ctx, "bad", fails=True), transactional=True)

    assert run_workflow(flow, db=db).error == "bad"
    assert db.execute("select * from written").fetchall() == [("good",)]


def test_a_transactional_handler_is_rolled_back_at_a_wait_and_with_its_children(db):
    def flow(ctx):
        write(ctx, "outside")
        ctx.submit(double, {"number": ctx.attempt})
        ctx.sleep(1)
        assert ctx.attempt == 2

    run = run_workflow(App().workflow(flow, transactional=True, retries=1), db=db)
    assert [child.result for child in run.children] == [4]
    assert db.execute("select * from written").fetchall() == [("outside",)]


def test_in_a_capture_a_workflow_waits_until_the_code_under_test_signals():
    with capture(app, inline=True) as seen, Client() as client:
        run = client.submit(approve, {"timeout": "1d"}, key=7)
        other = client.submit(approve, {"timeout": "1d"}, key=8)
        assert run.state == "waiting"
        client.signal(approve, "approval", "yes", key=7)
        assert (run.refresh().result, other.refresh().state) == ("yes", "waiting")
        seen.run(timers=True)
        assert other.refresh().result == "nobody"


def test_in_a_capture_children_are_among_the_runs():
    def flow(ctx):
        ctx.submit("backup")
        return ctx.wait(ctx.submit(double, {"number": 3})).result

    with capture(app, "backup") as seen, Client() as client:
        parent = client.submit(App().workflow(flow))
        seen.run()
        assert parent.refresh().result == 6
        states = {run.task: run.state for run in client.runs(parent=parent)}
        assert states == {"backup": "queued", "double": "succeeded"}


def test_a_checkpoint_raises_an_error_that_holds_a_huge_number():
    def refuse():
        raise ValueError(10**5000)

    def careful(ctx):
        try:
            return ctx.checkpoint("refuse", refuse)
        except ValueError as error:
            return type(error).__name__

    assert run_workflow(App().workflow(careful)).result == "ValueError"
