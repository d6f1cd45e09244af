"""Taskcore's side of the rows about tenants."""

import time

from benchmarks.ours.driver import await_runs
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer, customers

_SOURCE = "benchmarks.ours.tenant_tasks:app"
_SUBMIT = """
    select count(taskcore.submit(
        'noop_run', jsonb_build_object('number', n, 'name', 'Customer ' || n),
        tenant => 'tenant ' || n %% nullif(%s, 0)))
    from generate_series(1, %s) n
"""
_RUNNING = "select count(*) >= %s from taskcore.runs where state = 'running'"
_WAITING = "select exists (select from taskcore.runs where state = 'queued' and tenant = 'big')"


def small_tenants(turn: Turn, backlog: int, samples: int) -> Figures:
    fleet = Fleet(turn, slots=32, source=_SOURCE)
    fleet.client.submit_many("slow_run", customers(backlog), tenant="big")

    def delay(number: int) -> float:
        turn.when("every slot to be taken", _RUNNING, fleet.slots)
        called = time.time()
        params = customer(number) | {"stamped": True}
        run = fleet.client.submit("slow_run", params, tenant=f"{'az'[number % 2]}mall")
        started = turn.until("it", lambda: dict(read_stamps(turn.folder, "slow_run")).get(number))
        verify("The small tenant's run", run.wait(60).state, "succeeded")
        verify("The big tenant still has a backlog", turn.value(_WAITING), True)
        return (started - called) * 1000

    return {"start ms": max(map(delay, range(samples)))}


def spread(turn: Turn, count: int, tenants: int) -> Figures:
    """From a full queue to the last outcome. With 0 tenants, the runs have none."""
    client = Fleet(turn, source=_SOURCE).client
    client.disable("noop_run")
    turn.value(_SUBMIT, tenants, count)
    began = time.time()
    client.enable("noop_run")
    ended = await_runs(turn, count)
    verify("Tenants", turn.value("select count(distinct tenant) from taskcore.runs"), tenants)
    return {"rate /s": count / (ended - began)}
