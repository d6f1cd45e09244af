"""Taskcore's side of the workloads with workflows."""

import statistics
import time

from benchmarks.ours.driver import await_runs
from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures
from benchmarks.stamps import count_stamps, read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import CHECKPOINTS, customer, customers, length_of_greetings, paced_calls

SOURCE = "benchmarks.ours.workflow_tasks:app"


def checkpoints(turn: Turn, count: int) -> Figures:
    client = Fleet(turn, source=SOURCE).client
    began = time.time()
    client.submit_many("checkpoints", customers(count))
    ended = await_runs(turn, count)
    verify("Steps", turn.value("select count(*) from taskcore.steps"), count * CHECKPOINTS)
    return {"steps /s": count * CHECKPOINTS / (ended - began)}


def children(turn: Turn, count: int) -> Figures:
    client = Fleet(turn, source=SOURCE).client
    began = time.time()
    run = client.submit("fan_out", {"count": count})
    ended = turn.when("the parent", "select finished_at from taskcore.runs where id = %s", run.id)
    verify("The children's results", run.refresh().result, length_of_greetings(count))
    verify("The parent was replayed at most once", count_stamps(turn.folder, "fan_out") <= 2, True)
    await_runs(turn, count + 1)
    return {"children /s": count / (ended - began)}


def wake_ups(turn: Turn, count: int) -> Figures:
    """Each signal wakes a child, which then ends and so wakes its parent."""
    client = Fleet(turn, source=SOURCE).client
    client.submit_many("parent", [{"number": number} for number in range(count)])
    suspended = "select count(*) = %s from taskcore.suspensions"
    turn.when("the suspensions", suspended, 2 * count)
    ids = dict(
        turn.sql("select (params->>'number')::int, id from taskcore.runs where parent is not null")
    )
    calls = paced_calls(count, lambda number: client.signal(ids[number], "go", customer(number)))
    turn.until("the last parent", lambda: count_stamps(turn.folder, "parent") >= count)
    await_runs(turn, 2 * count)
    woken, parents = (sorted(read_stamps(turn.folder, name)) for name in ("signalled", "parent"))
    for stamps in (woken, parents):
        verify("Workflows that went on", [number for number, _ in stamps], list(range(count)))
    return {
        "signal ms": statistics.median((at - calls[n]) * 1000 for n, at in woken),
        "child's end ms": statistics.median((at - woken[n][1]) * 1000 for n, at in parents),
    }
