"""Timers that are set, moved and cancelled."""

import time
from contextlib import suppress
from functools import partial

from taskcore import InvalidInput


def timer(task, callers, key, dice):
    """Moves and cancels come close to the due time, before and after it becomes a run."""
    for step in range(dice.randrange(1, 5)):
        with callers.maybe_transaction(dice) as inside:
            if step and dice.random() < 0.4:
                callers.unschedule(task, key, inside)
            else:
                due = round(time.time() + dice.choice([-1, 0.2, 0.5, 1.2, 2.5]), 3)
                callers.schedule(task, key, due, inside, failures=dice.choice([0, 0, 1]))
        time.sleep(dice.uniform(0, 0.7))


def expiries(callers, key, dice):
    """Some are overdue at once, and some wait for a scanner. All precede the next telling's."""
    now = time.time()
    dues = [round(now + after + 0.002 * n, 3) for after in (0, 1.5) for n in range(4)]
    dice.shuffle(dues)
    try:
        with callers.transaction() as inside:
            by_key = {f"{key}.{number}": due for number, due in enumerate(dues)}
            callers.schedule_many("expire", by_key, inside)
    finally:
        time.sleep(2)


def power_cut(callers, key, dice):
    due = round(time.time() + dice.uniform(0, 2), 3)
    with callers.transaction() as inside:
        callers.schedule("restore_power", key, due + 0.01, inside)
        cut = dice.choice(["cut_power", "cut_power_slowly"])
        callers.schedule(cut, key, due, inside, failures=dice.choice([0, 1]))


def recurring(callers, key, dice):
    """It ticks each second, while it is set again and perhaps cancelled."""
    until = int(time.time()) + 5.5
    with suppress(InvalidInput):  # a fault has held the call up until no tick was left
        callers.recur("digest", key, until)
        for _ in range(2):
            time.sleep(dice.uniform(0, 1.5))
            with callers.maybe_transaction(dice) as inside:
                callers.recur("digest", key, until, inside)
    time.sleep(dice.uniform(0, 1.5))
    if dice.random() < 0.5:
        callers.end_recurring("digest", key)


STORIES = [
    (recurring, 1),
    *((partial(timer, task), 0.5) for task in ("remind", "remind", "charge")),
    (expiries, 2),
    (power_cut, 1),
]
