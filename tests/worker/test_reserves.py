"""A worker with four slots, which may claim up to eight quick runs for each."""

import threading

import pytest

from taskcore import App, Unavailable
from taskcore.definitions.sources import load_sources
from taskcore.execution.calls import run_raised
from taskcore.store.claims.rounds import WorkerStore
from taskcore.worker import reserves
from taskcore.worker.rounds import Capacity, Rounds
from tests.harness.waiting import until
from tests.worker.test_rounds import running

COUNT = 120
MOST_CLAIMED = "select max(count) from (select count(*) from taskcore.runs group by started_at) x"
HANDED_BACK = """select count(*) from taskcore.runs
                 where state = 'queued' and attempt = 0 and started_at is not null"""
RUNNING = "select count(*) from taskcore.runs where state = 'running'"
RESULTS = "select result from taskcore.runs where state = 'succeeded' and attempt = 1 order by id"

app = App("reserves")


def handler(ctx, number: int):
    return number


app.task(handler, name="quick")
app.task(handler, name="unsafe", on_crash="fail")
app.task(handler, name="rated", rate="100000/s")


class Bench:
    """`before` is called in the slot, before each handler."""

    def __init__(self, fleet, worker, task, before=lambda: None):
        declared = load_sources([__file__])[task]
        store = WorkerStore(fleet.database_url, worker.id)
        tasks = {task: (declared.task, declared.parameters)}
        self.rounds = Rounds(tasks, store, Capacity(4, 1, 60, runs_per_slot=8), None)
        self.fleet, self.calls = fleet, []
        self.rounds._sources.wake([(task, None, 0)])
        source = self.rounds._sources.of_runs[task]
        call = source.call

        async def watched(attempt):
            self.calls.append(attempt.run.id)
            try:
                before()
            except Unavailable as error:
                return run_raised(attempt, (), error)
            return await call(attempt)

        source.call = watched
        fleet.client.submit_many(task, [{"number": number} for number in range(COUNT)])

    @property
    def has_reserve(self):
        return bool(self.rounds._reserves._held)

    def count(self, sql):
        return self.fleet.sql(sql)[0][0]

    def finish(self):
        until(lambda: len(self.fleet.sql(RESULTS)) == COUNT)
        assert [result for (result,) in self.fleet.sql(RESULTS)] == list(range(COUNT))
        assert len(self.calls) == COUNT


@pytest.fixture(autouse=True)
def all_runs_count_as_quick(monkeypatch):
    monkeypatch.setattr(reserves, "_AIM_SECONDS", 3600)
    monkeypatch.setattr(reserves, "_LONGEST_SECONDS", 3600)


@pytest.mark.parametrize(
    ("task", "reserve"), [("quick", True), ("unsafe", False), ("rated", False)]
)
def test_quick_runs_share_a_round_unless_that_would_weaken_a_promise(own, worker, task, reserve):
    bench = Bench(own, worker(), task)
    with running(bench.rounds):
        bench.finish()
    assert bench.count(MOST_CLAIMED) in (range(5, 33) if reserve else [4])


def test_slow_runs_are_claimed_one_for_each_slot(own, worker, monkeypatch):
    monkeypatch.setattr(reserves, "_AIM_SECONDS", 0)
    bench = Bench(own, worker(), "quick")
    with running(bench.rounds):
        bench.finish()
    assert bench.count(MOST_CLAIMED) == 4


@pytest.mark.parametrize("cause", ["time", "drain", "halt"])
def test_a_reserve_behind_slow_runs_goes_back_for_other_workers(own, worker, cause):
    go_on, waiting = threading.Event(), []
    bench = Bench(
        own, worker(), "quick", lambda: bench.has_reserve and (waiting.append(1) or go_on.wait())
    )
    rounds = bench.rounds
    with running(rounds):
        try:
            until(lambda: len(waiting) == 4)
            [reserve] = rounds._reserves._held.values()
            held = len(reserve.attempts)
            if cause == "time":
                reserve.ends_at = 0
                rounds.wake([])
            elif cause == "drain":
                rounds.drain()
            else:
                rounds.halt(reserve.attempts[0].run.id, 1, "Halted.")
            until(lambda: bench.count(HANDED_BACK) == held)
            assert bench.count(RUNNING) == len(waiting) == 4
        finally:
            go_on.set()
        if cause != "drain":
            bench.finish()


def test_a_reserve_does_not_go_on_calling_a_service_that_is_unavailable(own, worker):
    refused = []

    def refuse():
        if refused or bench.has_reserve:
            refused.append(1)
            raise Unavailable("Down.", "1h")

    bench = Bench(own, worker(), "quick", refuse)
    with running(bench.rounds):
        until(lambda: refused and not bench.count(RUNNING))
    assert 1 <= len(refused) <= 4


def test_large_parameters_and_results_travel_in_smaller_rounds(own, worker, monkeypatch):
    monkeypatch.setattr("taskcore.worker.work_source._CLAIM_CHARACTERS", 100)
    monkeypatch.setattr("taskcore.store.claims.outcomes._PART_CHARACTERS", 4)
    bench = Bench(own, worker(), "quick")
    with running(bench.rounds):
        bench.finish()
    assert bench.count(MOST_CLAIMED) in range(5, 10)
    assert bench.count(MOST_CLAIMED.replace("started_at", "finished_at")) <= 4
