"""`capture` records submits and timers. No test here has a server."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

import taskcore
from taskcore import App, AsyncClient, Client, InvalidInput, Item, TaskcoreError, WrongState
from taskcore.testing import capture, run_batch, run_task

app = App("captured")
client = Client()  # made before any block, as an application makes its own


@app.task
def invoice(ctx, order: int, day: date = date(2030, 1, 1)) -> date:
    return day


@app.task
async def checkout(ctx, order: int):
    await invoice.using(key=order).submit_async(order)
    await remind.using(key=order, delay="3d").schedule_async(order)
    return id(asyncio.get_running_loop())


@app.task
def remind(ctx, order: int):
    remind.using(key=order, delay="3d").schedule(order)
    return ctx.time


@app.batch
def greet(ctx, item, text: str = "Hi"):
    return f"{text}, {item.key}"


@app.task(after=[invoice, "rates"])
def report(ctx):
    return dict(ctx.upstream)


@app.task
def for_ever(ctx):
    for_ever.submit()


@pytest.fixture(autouse=True)
def no_stack(monkeypatch, tmp_path):
    monkeypatch.setenv("TASKCORE_HOME", str(tmp_path))
    for name in ("TASKCORE_DATABASE_URL", "TASKCORE_BROKER_URL"):
        monkeypatch.delenv(name, raising=False)


def test_submits_of_every_client_and_thread_are_recorded_and_not_run():
    with capture() as seen, ThreadPoolExecutor() as pool:
        first = client.submit("invoice", {"order": 1}, key=1, tenant="acme", metadata={"a": 1})
        client.submit_many(invoice, ({"order": n} for n in (2, 3)), keys=iter("ab"))
        asyncio.run(AsyncClient().submit("invoice", {"order": 4}))
        pool.submit(invoice.submit, order=5).result()
        greet.using(items=map(Item, "xy")).submit()
        assert (first.refresh().state, first.id) == ("queued", seen.runs[0].id)
    assert [run.params.get("order") for run in seen.runs] == [1, 2, 3, 4, 5, None]
    assert [(run.key, run.tenant) for run in seen.runs[:2]] == [("1", "acme"), ("a", None)]
    assert seen.runs[0].metadata == {"a": 1}
    assert list(seen.runs[-1].ledger) == ["x", "y"]
    assert {run.state for run in seen.runs} == {"queued"}
    with pytest.raises(taskcore.ServerUnavailable):
        invoice.submit(order=6)


def test_timers_are_set_moved_and_cancelled():
    with capture() as seen:
        assert client.schedule("remind", 1, delay="1h", params={"order": 1}) == "created"
        many = [{"key": n, "at": "2099-01-01T00:00Z", "params": {"order": 9}} for n in (1, 2, 3)]
        assert client.schedule_many(remind, iter(many)) == ["moved", "created", "created"]
        with pytest.raises(taskcore.DuplicateTimer):
            remind.using(key=1, delay=1, replace=False).schedule(1)
        remind.using(key=1, tenant="acme", delay="2h").schedule(1)
        assert [remind.unschedule(2), remind.unschedule(2)] == ["cancelled", "absent"]
        assert client.timer(remind, 3).params == {"order": 9}
    assert [(each.key, each.tenant, each.delay) for each in seen.timers] == [
        ("1", "acme", timedelta(hours=2)),
        ("1", None, None),
        ("3", None, None),
    ]
    assert seen.runs == []


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: client.submit("invoice", {"order": "seven"}), "order"),
        (lambda: client.submit("invoice", {"ordr": 7}), 'Did you mean "order"'),
        (lambda: client.submit("invoise"), 'Did you mean "invoice"'),
        (lambda: client.submit_many(invoice, [{"order": 1}, {}]), "At position 1"),
        (lambda: client.submit_many(invoice, [{"order": 1}], keys=[1, 2]), "2 keys for 1"),
        (lambda: client.schedule(remind, 1, params={"order": 1}), "needs either a time"),
        (lambda: remind.using(key=1, delay="soon").schedule(1), "not a duration"),
        (lambda: remind.using(key=1, delay=1).schedule(), "order"),
        (lambda: greet.submit(), "no loader"),
        (lambda: greet.using(items=[Item(1, 1), Item(1, 2)]).submit(), "key"),
    ],
)
def test_what_a_real_client_refuses_is_refused(call, why):
    with capture() as seen, pytest.raises(InvalidInput, match=why):
        call()
    assert seen.runs == seen.timers == []


def test_a_key_is_taken_until_its_run_ends_and_a_batchs_stays_taken():
    with capture() as seen:
        held = invoice.using(key=1).submit(1)
        greet.using(key=1, items=[Item(1)]).submit()
        with pytest.raises(taskcore.DuplicateRun) as refused:
            client.submit_many(invoice, [{"order": 1}] * 2, keys=[2, 1])
        assert (refused.value.run_id, len(seen.run())) == (held.id, 2)
        invoice.using(key=1).submit(1)
        with pytest.raises(taskcore.DuplicateRun, match="has ended"):
            greet.using(key=1, items=[Item(1)]).submit()
        greet.using(key=1, items=[Item(1)], again=True).submit()


def test_run_takes_runs_and_their_followers_to_their_ends_and_fires_timers_once():
    with capture() as seen:
        run = checkout.submit(7)
        with pytest.raises(WrongState, match="inline=True"):
            run.wait()
        assert [each.task for each in seen.run()] == ["checkout", "invoice"]
        assert run.wait().state == "succeeded"
        due = seen.timers[0].at
        [reminded] = seen.run(timers=True)
        assert abs(datetime.fromisoformat(reminded.result) - due) < timedelta(milliseconds=1)
        assert due > datetime.now(UTC) + timedelta(days=2) and len(seen.timers) == 1
    with pytest.raises(WrongState, match="inside the block"):
        seen.run(timers=True)


def test_a_recurring_timer_fires_one_tick_at_a_time_until_its_end():
    with capture() as seen:
        end = datetime.now(UTC) + timedelta(days=14)
        invoice.using(key=1, cron="0 9 * * MON", until=end).schedule(7)
        with pytest.raises(taskcore.DuplicateTimer, match="recurs"):
            invoice.using(key=1, delay="1h").schedule(7)
        with pytest.raises(InvalidInput, match="wrong hour"):
            invoice.using(key=1, cron="0 24 * * MON").schedule(7)
        [timer] = seen.timers
        assert client.timer(invoice, 1).cron == timer.cron == ["0 9 * * MON"]
        times = [[run.time for run in seen.run(timers=True)] for _ in range(3)]
    assert times == [[timer.at], [timer.at + timedelta(days=7)], []]
    assert (timer.at.weekday(), timer.at.hour, seen.timers) == (0, 9, [])


def test_inline_runs_at_the_submit_and_on_the_callers_loop():
    async def on_a_loop():
        run = await checkout.submit_async(1)
        assert (await run.wait()).result == id(asyncio.get_running_loop())

    with capture(inline=True) as seen:
        assert invoice.submit(2, date(2031, 2, 3)).wait().result == date(2031, 2, 3)
        asyncio.run(on_a_loop())
    assert [run.state for run in seen.runs] == ["succeeded"] * 3


def test_runs_that_submit_for_ever_are_cut_off():
    with capture() as seen, pytest.raises(WrongState, match="generations"):
        for_ever.submit()
        seen.run()


def test_a_task_whose_code_is_elsewhere_is_recorded_once_it_is_named():
    with capture("backup", inline=True) as seen:
        client.submit("backup", {"any": 1})
        client.submit("backup", items=[Item(1)])
        assert seen.run() == []
    assert [(run.params, run.state) for run in seen.runs] == [
        ({"any": 1}, "queued"),
        ({}, "queued"),
    ]


def test_the_apps_that_are_given_come_first_and_an_inner_block_hides_the_outer():
    App().task(lambda ctx: None, name="greet")
    with capture(app) as outer:
        with capture() as inner:
            client.submit("greet")
        client.submit("greet", {"text": "Ho"}, items=[Item(1)])
    assert [[run.params for run in seen.runs] for seen in (outer, inner)] == [
        [{"text": "Ho"}],
        [{}],
    ]


@pytest.mark.parametrize(
    "call",
    [
        lambda: client.stop(1),
        lambda: client.disable("invoice"),
        lambda: list(client.items(1)),
        lambda: asyncio.run(AsyncClient().runners()),
        lambda: taskcore.Publisher().publish("order.paid", {}),
    ],
)
def test_no_other_call_reaches_a_server(call):
    with capture(), pytest.raises(TaskcoreError, match="lets no call reach one"):
        call()


def test_upstream_results_arrive_as_json():
    given = {invoice: date(2030, 1, 1), "rates": (7.25,)}
    assert run_task(report, upstream=given).result == {"invoice": "2030-01-01", "rates": [7.25]}
    with pytest.raises(InvalidInput, match=r'does not wait for "rate"\. Did you mean "rates"'):
        run_task(report, upstream={"rate": 1})

    @App().batch(items=lambda ctx: map(Item, ctx.upstream["tables"]))
    def copy(ctx, item):
        return len(ctx.upstream["tables"])

    run = run_batch(copy, upstream={"tables": ["a", "b"]})
    assert [item.result for item in run.ledger.values()] == [2, 2]


def test_run_async_takes_runs_to_their_ends_on_the_callers_loop():
    async def main():
        with capture() as seen:
            await checkout.submit_async(7)
            return await seen.run_async(), id(asyncio.get_running_loop())

    runs, loop = asyncio.run(main())

    assert [(run.task, run.state) for run in runs] == [
        ("checkout", "succeeded"),
        ("invoice", "succeeded"),
    ]
    assert runs[0].result == loop
