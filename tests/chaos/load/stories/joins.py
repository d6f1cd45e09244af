"""Runs that other tasks wait for."""

import time
from contextlib import suppress
from functools import partial

from tests.chaos.load.callers import AWAY, until_answered
from tests.chaos.load.days import starts
from tests.chaos.load.stories.runs import submit

_REDONE = [*[("hourly", "hour")] * 2, ("by_hour", "hour"), ("nightly", "day"), ("by_day", "day")]


def order(callers, key, dice):
    with callers.transaction() as inside:
        callers.submit("paid", key, {"failures": dice.choice([0, 0, 1, 2])}, inside)
        callers.submit("packed", key, {}, inside)


def past_day(callers, key, dice):
    """Backfills a day, and redoes parts of it while its joins wait, run or have ended."""
    if (day := next(callers.days, None)) is None:
        return
    for task in dice.sample(["hourly", "nightly"], 2):
        _backfill(callers, task, day, downstream=dice.random() < 0.4)
    for _ in range(3):
        time.sleep(dice.uniform(0, 2.5))
        if dice.random() < 0.1:
            callers.backfill("hourly", day, downstream=True)
        else:
            task, grain = dice.choice(_REDONE)
            callers.rerun(task, dice.choice(starts(grain, day)))


def _backfill(callers, task, day, downstream):
    """Until it is answered, or else the day would wait for ever."""
    with suppress(*AWAY):
        return callers.backfill(task, day, downstream)
    return until_answered(lambda: callers.backfill(task, day, downstream=True))


STORIES = [
    (partial(submit, "split"), 1.5),
    (order, 1),
    (past_day, 6),
]
