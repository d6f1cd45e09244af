"""What a flood of output, and many long jobs, on an SSH host cost a runner."""

import time

import psutil

from benchmarks.ours.fleet import Fleet
from benchmarks.ours.shell import apply_jobs, start_host
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.batches.size import peak_megabytes
from benchmarks.turn import Turn, verify

MEGABYTES = 100
COUNT = 200
SECONDS = 10


def _flood(turn: Turn) -> Figures:
    fleet = Fleet(turn)
    size = turn.scaled(MEGABYTES * 10**6)
    command = f"yes $(printf %080d 0) | head -c {size}; echo; echo '::result \"whole\"'"
    apply_jobs(turn, start_host(turn), flood={"shell": command})
    began = time.time()
    verify("The job's result", fleet.client.submit("flood").wait(600).result, "whole")
    seconds = time.time() - began
    peak = max(peak_megabytes(each.pid) for each in _runner(fleet))
    return {"peak MB": peak, "time s": seconds}


def _sleeping(turn: Turn) -> Figures:
    fleet, count, sshd = Fleet(turn), turn.scaled(COUNT), start_host(turn)
    apply_jobs(turn, sshd, sleep={"shell": "echo asleep; sleep 600"})
    fleet.client.submit_many("sleep", [{}] * count)
    turn.cleanup.callback(_stop_all, turn, fleet)
    turn.when("the jobs", "select count(*) = %s from taskcore.jobs where notes > 0", count)
    time.sleep(turn.scaled(3))  # young jobs are looked at more often
    sides = {"runner": _runner(fleet), "host": psutil.Process(sshd.pid).children(recursive=True)}
    before, began = {side: _cpu(each) for side, each in sides.items()}, time.monotonic()
    time.sleep(turn.scaled(SECONDS))
    seconds = time.monotonic() - began
    figures = {
        f"{side}'s share of a core %": 100 * (_cpu(each) - before[side]) / seconds
        for side, each in sides.items()
    }
    verify(
        "Running", turn.value("select count(*) from taskcore.runs where state = 'running'"), count
    )
    return figures


def _stop_all(turn: Turn, fleet: Fleet) -> None:
    for (run,) in turn.sql("select id from taskcore.runs where finished_at is null"):
        fleet.client.get(run).stop()
    turn.when("the stops", "select count(*) = 0 from taskcore.runs where finished_at is null")


def _runner(fleet: Fleet) -> list[psutil.Process]:
    supervisor = psutil.Process(fleet.runner.pid)
    return [supervisor, *supervisor.children()]


def _cpu(processes: list[psutil.Process]) -> float:
    """With that of their children which have ended."""
    return sum(sum(each.cpu_times()[:4]) for each in processes if each.is_running())


ROW = Row(
    "jobs",
    f"{MEGABYTES} MB of output from an SSH host; {COUNT} long jobs at once",
    {"flood": _flood, "sleeping": _sleeping},
    [
        Target("the runner's peak", ("flood", "peak MB"), "<=", 150),
        Target("share of a core", ("sleeping", "runner's share of a core %"), "<", 10),
    ],
)
