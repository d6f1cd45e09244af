"""Taskcore's side of the workloads that it shares with peers."""

import time
from datetime import UTC, datetime

from benchmarks.ours.fleet import Fleet
from benchmarks.punctuality import await_starts
from benchmarks.row import Figures
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer, customers, due_times, greet, paced_calls
from taskcore import Publisher

# While the last run is unfinished, this reads one row by its key.
_ALL_ENDED = """
    select case when (select finished_at is null from taskcore.runs where id = %s) then false
           else not exists (select from taskcore.runs where state in ('queued', 'scheduled'))
            and not exists (select from taskcore.runs where state = 'running') end
"""
_NEWEST_IF_NUMBER = """
    select id from (select id, params from taskcore.runs order by id desc limit 1) newest
    where (params->>'number')::integer = %s
"""
_SUCCEEDED_ONCE = "select count(*) from taskcore.{} where state = 'succeeded' and attempt = 1"


def batch(turn: Turn, fleet: Fleet, task: str, count: int) -> Figures:
    began = time.time()
    run = fleet.client.submit(task, {"count": count})
    figures = _finish(turn, began, run.id, count)
    verify("The run's state and error", (run.refresh().state, run.error), ("succeeded", None))
    verify("Items that succeeded", turn.value(_SUCCEEDED_ONCE.format("items")), count)
    result = turn.value("select result from taskcore.items where key = '0'")
    verify("The first item's result", result, greet(**customer(0)))
    return figures


def runs(turn: Turn, fleet: Fleet, count: int) -> Figures:
    began = time.time()
    submitted = fleet.client.submit_many("noop_run", customers(count))
    figures = _finish(turn, began, submitted[-1].id, count)
    verify("Runs that succeeded", turn.value(_SUCCEEDED_ONCE.format("runs")), count)
    verify("The first run's result", submitted[0].refresh().result, greet(**customer(0)))
    return figures


def orm(turn: Turn, count: int) -> Figures:
    turn.environment["DATABASE_URL"] = turn.database_url
    client = Fleet(turn, source="benchmarks.ours.orm_tasks:app").client
    began = time.time()
    submitted = client.submit_many("sell", [{"number": number} for number in range(count)])
    figures = _finish(turn, began, submitted[-1].id, count)
    verify("Runs that succeeded", turn.value(_SUCCEEDED_ONCE.format("runs")), count)
    return figures


def paced(turn: Turn, count: int) -> list[float]:
    """The time of each submit call."""
    client = Fleet(turn).client
    calls = paced_calls(count, lambda number: client.submit("stamped_run", customer(number)))
    await_runs(turn, count)
    return calls


def timers(turn: Turn, fleet: Fleet, count: int, apart_ms: int) -> Figures:
    figures = timer_starts(turn, fleet, count, apart_ms)
    await_runs(turn, count)
    return figures


def timer_starts(turn: Turn, fleet: Fleet, count: int, apart_ms: int) -> Figures:
    dues = due_times(count, apart_ms)
    fleet.client.schedule_many(
        "stamped_run",
        [
            {"key": number, "at": datetime.fromtimestamp(due, UTC), "params": customer(number)}
            for number, due in enumerate(dues)
        ],
    )
    figures = await_starts(turn, dues)
    # A median of rounds could hide one.
    verify("Timers that started early", figures["early timers"], 0)
    return figures


def messages(turn: Turn, count: int) -> Figures:
    Fleet(turn)
    publisher = turn.cleanup.enter_context(Publisher(turn.broker_url))
    # The first connects, as a peer's producer does before its clock starts.
    publisher.publish("noop", customer(0))
    turn.until("the first message", lambda: turn.sql(_NEWEST_IF_NUMBER, 0))
    began = time.time()
    publisher.publish_many({"topic": "noop", "body": customer(n + 1)} for n in range(count))
    published = time.time()
    [(last,)] = turn.until("the last message", lambda: turn.sql(_NEWEST_IF_NUMBER, count))
    figures = _finish(turn, began, last, count)
    await_runs(turn, count + 1)
    numbers = "select count(distinct params->>'number') from taskcore.runs"
    verify("Messages that became runs", turn.value(numbers), count + 1)
    return {**figures, "publishing s": published - began}


def await_runs(turn: Turn, count: int) -> float:
    """Call it once the last run exists. Returns when they had all ended."""
    ended = turn.when("the last run", _ALL_ENDED, turn.value("select max(id) from taskcore.runs"))
    verify("Runs that succeeded", turn.value(_SUCCEEDED_ONCE.format("runs")), count)
    return ended


def _finish(turn: Turn, began: float, last_run: int, count: int) -> Figures:
    ended = turn.when("the last outcome", _ALL_ENDED, last_run)
    published = turn.when("the last event", "select max(id) is null from taskcore.outbox")
    return {"rate /s": count / (ended - began), "events trail by s": published - ended}
