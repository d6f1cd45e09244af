"""A worker shapes a batch after its first items. The later ones may be different."""

import threading

import pytest

from taskcore import App
from taskcore.definitions.sources import load_sources
from taskcore.store.claims.rounds import WorkerStore
from taskcore.worker import pace, threads
from taskcore.worker.rounds import Capacity, Rounds
from tests.harness.waiting import until
from tests.worker.test_rounds import running

QUICK, SLOTS = 200, 4

app = App("quick_items")


def handler(ctx, item):
    if int(item.key) >= QUICK:
        threading.main_thread().meet()


app.batch(handler, name="plain", concurrency=SLOTS)
app.batch(handler, name="transactional", concurrency=SLOTS, transactional=True)


def loop(fleet, worker):
    tasks = {name: (x.task, x.parameters) for name, x in load_sources([__file__]).items()}
    return Rounds(tasks, WorkerStore(fleet.database_url, worker.id), Capacity(8, 8, 60), None)


@pytest.mark.parametrize("task", ["plain", "transactional"])
def test_slow_items_after_many_quick_ones_still_fill_every_slot(own, worker, monkeypatch, task):
    monkeypatch.setattr(threads, "_QUICK_SECONDS", 3600)
    monkeypatch.setattr(pace, "_QUICK_CPU_SECONDS", 3600)
    monkeypatch.setattr(pace, "_BUSY_SHARE", 0)
    monkeypatch.setattr("taskcore.worker.rounds.MOST_PER_SLOT", 4)
    go_on, waiting = threading.Event(), []
    meet = lambda: waiting.append(1) or go_on.wait()  # noqa: E731
    monkeypatch.setattr(threading.main_thread(), "meet", meet, raising=False)
    run, rounds = own.client.submit(task, items=range(QUICK + 40)), loop(own, worker())
    rounds.wake([(task, None, 0)])
    with running(rounds):
        try:
            until(lambda: len(waiting) == SLOTS)
            assert run.refresh().items.succeeded >= QUICK - 4 * SLOTS
        finally:
            go_on.set()
        assert run.wait(60).items.succeeded == QUICK + 40


@pytest.mark.parametrize(("count", "notified"), [(SLOTS, 0), (SLOTS + 1, 1)])
def test_other_workers_hear_only_of_a_batch_that_one_cannot_start_at_once(
    own, worker, count, notified
):
    run, rounds = own.client.submit("plain", items=range(count)), loop(own, worker())
    with own.connect(autocommit=True) as listener:
        listener.execute("listen taskcore")
        rounds.wake([("plain", None, 0)])
        with running(rounds):
            assert run.wait(60).items.succeeded == count
        own.sql("notify taskcore, 'last'")
        heard = iter((each.payload for each in listener.notifies()).__next__, "last")
        assert len(list(heard)) == notified
