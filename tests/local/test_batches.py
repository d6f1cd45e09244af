import asyncio
import threading
import time

import pytest

from taskcore import App, Fail, InDoubt, InvalidInput, Item, Unavailable
from taskcore.local import Manager
from taskcore.model.item import BadRow
from tests.harness.waiting import until


def judged(ctx, item):
    if signal := {"bad": Fail, "doubt": InDoubt}.get(item.data):
        raise signal(item.data)
    return item.key


def test_an_async_loader_feeds_weighted_items_and_a_repeat_goes_once(manager):
    async def customers(ctx, count):
        for number in [*range(count), 0]:
            yield Item(number, weight=2)

    run = manager.submit(App().batch(judged, items=customers), {"count": 500}).wait(10)
    assert (run.state, run.items.succeeded, run.items.duplicates) == ("succeeded", 500, 1)
    assert run.weight == {"done": 1000, "total": 1000}
    assert [item.result for item in run.ledger.values()] == list(map(str, range(500)))


def test_a_key_with_different_data_refuses_the_load_unless_the_first_is_to_be_kept(manager):
    items = [Item("a", 1), Item("a", 2)]
    with pytest.raises(InvalidInput, match='item 2: the key "a" came before'):
        manager.submit(judged, items=items)
    loaded = manager.submit(App().batch(judged, items=lambda ctx: items)).wait(5)
    assert (loaded.state, loaded.ledger) == ("failed", {})
    assert manager.submit(judged, items=items, duplicates="first").wait(5).ledger["a"].data == 1


@pytest.mark.parametrize(
    ("data", "tolerate", "error"),
    [
        (["bad", None], 0, "1 of 2 items failed."),
        (["bad", None], 1, None),
        (["bad", None], "50%", None),
        (["bad", None], "49%", "1 of 2 items failed."),
        (["bad", "doubt"], 2, "1 of 2 items failed. 1 of 2 items are in doubt."),
        ([], 0, None),
    ],
)
def test_a_batch_succeeds_only_within_its_tolerance(manager, data, tolerate, error):
    items = [Item(*each) for each in enumerate(data)]
    run = manager.submit(judged, items=items, tolerate=tolerate).wait(5)
    assert (run.state, run.error) == ("failed" if error else "succeeded", error)


def test_keep_failed_drops_the_items_that_succeed(manager):
    run = manager.submit(judged, items=["a", Item("b", "bad")], keep="failed").wait(5)
    assert (list(run.ledger), run.items.succeeded) == (["b"], 1)


def test_concurrency_is_reached_and_holds_across_a_tasks_runs(manager):
    together, inside, seen = threading.Barrier(3), set(), []

    def meeting(ctx, item):
        inside.add(item)
        together.wait(5)
        seen.append(len(inside))
        inside.remove(item)

    runs = [manager.submit(meeting, items=range(30), concurrency=3) for _ in range(2)]
    assert [run.wait(10).items.succeeded for run in runs] == [30, 30]
    assert max(seen) == 3


def test_rate_spaces_the_items_out(manager):
    began = time.monotonic()
    run = manager.submit(judged, items=range(11), rate="100/s").wait(5)
    assert run.items.succeeded == 11 and time.monotonic() - began >= 0.1


def test_a_chunk_retries_only_its_failed_item_under_the_same_idempotency_key(manager):
    calls = []

    def bulk(ctx, items):
        calls.append({item.key: item.idempotency_key for item in items})
        if items[0].key == "0":
            items[1].fail("busy")

    options = {"chunk": 3, "retries": 1, "backoff": 0, "concurrency": 1}
    run = manager.submit(bulk, items=range(6), **options).wait(5)
    assert [list(call) for call in calls] == [["0", "1", "2"], ["3", "4", "5"], ["1"]]
    assert calls[2]["1"] == calls[0]["1"] != calls[0]["0"]
    assert (run.state, run.ledger["1"].attempt, run.ledger["1"].error) == ("succeeded", 2, None)


def test_an_outage_fails_nobody(manager):
    outage = iter(range(12))

    def sending(ctx, item):
        if next(outage, None) is not None:
            raise Unavailable(wait="5ms")

    run = manager.submit(sending, items=range(20)).wait(5)
    assert {(item.state, item.attempt) for item in run.ledger.values()} == {("succeeded", 1)}


def test_stop_lets_the_items_in_flight_finish_and_leaves_the_rest_pending(manager, gate):
    began = threading.Semaphore(0)

    def sending(ctx, item):
        began.release()
        gate.wait(5)

    run = manager.submit(sending, items=range(10), concurrency=2)
    assert began.acquire(timeout=5) and began.acquire(timeout=5)
    assert run.stop("wrong text").state == "running"
    gate.set()
    assert (run.wait(5).state, run.error) == ("stopped", "wrong text")
    assert (run.items.succeeded, run.items.pending, run.progress) == (2, 8, 0.2)


def test_stop_cancels_an_async_loader(manager):
    async def endless(ctx):
        ctx.log("loading")
        await asyncio.sleep(600)

    run = manager.submit(App().batch(judged, items=endless))
    until(lambda: run.log)
    assert run.stop().wait(5).state == "stopped"


@pytest.mark.parametrize(("on_crash", "state"), [("retry", "failed"), ("fail", "in_doubt")])
def test_an_item_past_its_time_limit_is_cut_short(manager, on_crash, state):
    async def hanging(ctx, item):
        await asyncio.sleep(600)

    run = manager.submit(hanging, items=["a"], item_timeout="20ms", on_crash=on_crash).wait(5)
    assert (run.ledger["a"].state, run.ledger["a"].error) == (state, "Timed out after 0.02s.")


def test_a_batch_past_its_timeout_fails_with_its_items_pending(manager):
    run = manager.submit(judged, items=range(3), rate="1/h", timeout="2s").wait(30)
    assert (run.state, run.error, run.items.pending) == ("failed", "Timed out after 2s.", 2)


def test_a_large_batch_does_not_keep_another_task_waiting():
    with Manager(2) as manager:
        batch = manager.submit(lambda ctx, item: time.sleep(0.005), name="big", items=range(5_000))
        until(lambda: batch.items.succeeded)
        assert manager.submit(lambda ctx: "ran", name="small").wait(5).result == "ran"
        assert batch.stop().items.pending


def test_a_bad_row_never_takes_the_place_of_an_item(manager):
    items = [Item("bad row 2"), BadRow(3, "It has no key."), Item("c")]

    counts = manager.submit(judged, items=items).wait(10).items

    assert (counts.total, counts.succeeded, counts.skipped) == (3, 2, 1)
