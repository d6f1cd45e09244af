"""Builds small histories by hand, for the checker's own tests."""

import math

from tests.chaos.evidence.history import Execution, Fault, History, Move, Policy, Run, Work
from tests.chaos.evidence.history import Worker as Process

LIVE, KILLED, SILENT, WRONGED = 1, 2, 3, 4
CRASH = 99  # the transaction in which all but the first of these were given up
OK = (LIVE, "ok", "succeeded")


def history(*made, policy=None, faults=(), **fields):
    workers = {
        LIVE: Process(LIVE, 10),
        KILLED: Process(KILLED, 20, CRASH),
        SILENT: Process(SILENT, 30, CRASH, past_lease=True),
        WRONGED: Process(WRONGED, 40, CRASH),
    }
    policies = {run.task: policy or Policy() for run in made} | fields.pop("policies", {})
    faults = [Fault("kill -9 runner", "runner 1", 0, 1, pid=20), *faults]
    return History(policies, runs=list(made), workers=workers, faults=faults, **fields)


def work(*tries, at=10, payments=0):
    """Each try is a worker, what its handler came to, and the state that followed."""
    made = Work(payments=payments)
    for attempt, (worker, outcome, state) in enumerate(tries, 1):
        xid = 0 if worker == LIVE else CRASH
        made.moves += [
            Move(at, "running", worker, attempt, began=at),
            Move(at + 3, state, worker, attempt, xid, state == "in_doubt"),
        ]
        if outcome != "never began":
            ended = at + 2 if outcome else math.inf
            made.executions.append(Execution(at + 1, worker, attempt, outcome, ended))
        at += 4
    return made


def run(*tries, at=10, payments=0, id=1, task="t", **fields):
    made = work(*tries or [OK], at=at)
    moves = [Move(0, "queued"), *made.moves]
    return Run(moves, made.executions, payments, id=id, task=task, **fields)


def broken(rule, *made, **fields):
    return [breach.promise for breach in rule(history(*made, **fields))]
