"""The round loop, when a round's answer is lost, or its claim brings nothing."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from taskcore import App
from taskcore.definitions.sources import load_sources
from taskcore.execution.outcome import FAILED
from taskcore.execution.ports import Disconnected
from taskcore.store.claims.rounds import WorkerStore
from taskcore.worker.rounds import Capacity, Rounds
from tests.harness.waiting import until

app = App("loop")
app.task(lambda ctx: None, name="launch", on_crash="fail")
app.task(lambda ctx: None, name="taken_by_others")
# A limit makes a worker ask for more in the round that records an outcome.
app.task(lambda ctx: 1 / (ctx.attempt - 1), name="run", retries=1, backoff=0, concurrency=1)
app.batch(lambda ctx, item: 1 / (item.attempt - 1), name="batch", retries=1, backoff=0)


class Forgetful(WorkerStore):
    """Loses the answer to the first round whose outcomes `loses` accepts."""

    loses = None

    def _round(self, outcomes, statement):
        reply = super()._round(outcomes, statement)
        if self.loses and self.loses(outcomes):
            self.loses = None
            raise Disconnected
        return reply


@pytest.fixture
def store(own, worker):
    return Forgetful(own.database_url, worker().id)


def loop(store, slots=4):
    tasks = {name: (x.task, x.parameters) for name, x in load_sources([__file__]).items()}
    return Rounds(tasks, store, Capacity(slots, 1, 1), None)


@contextmanager
def running(rounds):
    with ThreadPoolExecutor() as pool:
        ended = pool.submit(rounds.run)
        try:
            yield
        finally:
            rounds.drain()
            ended.result()


def test_a_draining_worker_first_hands_back_what_the_round_had_claimed(own, store):
    run, rounds = own.client.submit("launch"), loop(store)
    store.loses = lambda _: rounds.drain() or True
    rounds.notify([("launch", None, None)])
    rounds.run()
    assert (store.loses, run.refresh().state, run.attempt) == (None, "queued", 0)


@pytest.mark.parametrize(("task", "given"), [("run", {}), ("batch", {"items": [1]})])
def test_work_that_the_round_had_failed_and_claimed_again_does_not_hang(own, store, task, given):
    def has_succeeded():
        state = run.refresh().state
        rounds.wake([(task, run.id if state == "running" else None, 0)])  # as a heartbeat would
        return state == "succeeded"

    run, rounds = own.client.submit(task, **given), loop(store)
    store.loses = lambda outcomes: any(each.kind == FAILED for each in outcomes)
    with running(rounds):
        until(has_succeeded)
    assert store.loses is None


def test_notifications_of_work_that_it_never_gets_do_not_hold_up_a_workers_last_slot(own, store):
    runs, rounds, asked = own.client.submit_many("launch", [{}] * 5), loop(store, slots=1), []

    def run_round(outcomes, requests, call=store.run_round):
        asked.extend(each.task for each in requests)
        if len(asked) < 100:
            rounds.wake([("taken_by_others", None, 0)])
        return call(outcomes, requests)

    store.run_round = run_round
    rounds.wake([("launch", None, 0)])
    with running(rounds):
        assert runs[-1].wait(60).state == "succeeded"
    assert asked[:9] == ["launch", "taken_by_others"] * 4 + ["launch"]
