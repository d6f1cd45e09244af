"""Single runs of Python tasks, shell jobs and procedures."""

import time
from contextlib import suppress
from functools import partial

from taskcore import InvalidInput


def submit(task, callers, key, dice):
    with callers.maybe_transaction(dice) as inside:
        callers.submit(task, key, {"label": key}, inside)


def job(task, callers, key, dice):
    callers.submit(task, key, {})


def report(callers, key, dice):
    run = callers.submit("report", key, {"label": key})
    if dice.random() < 0.4:
        time.sleep(dice.uniform(0, 2.2))
        callers.act("stop", "report", run)


def pings(callers, key, dice):
    with callers.transaction() as inside:
        for number in range(5):
            callers.submit("ping", f"{key}.{number}", {}, inside)


def greeting(callers, key, dice):
    """Only version 2 of the task has this parameter."""
    with suppress(InvalidInput):
        callers.submit("greet", key, {"tone": "warm"})


STORIES = [
    (greeting, 3),
    *((partial(job, task), 3) for task in ("book", "book_async", "fragile")),
    (partial(job, "look_up"), 1),
    *((partial(job, task), 5) for task in ("overrun", "overrun_carefully", "overrun_paying")),
    (partial(job, "finish_late"), 5),
    # Each of these costs a new process.
    *((partial(job, task), 25) for task in ("hang", "hang_paying", "leak")),
    *((partial(submit, task), 1) for task in ("sense", "charge", "launch")),
    (report, 2),
    (pings, 4),
    *((partial(job, task), 3) for task in ("sensor_job", "local_job", "endless_job")),
    (partial(job, "ssh_job"), 2),
    (partial(job, "post"), 1),
    (partial(job, "post_again"), 2),
]
