"""Batches in each mode, some of them paused or stopped."""

import time
from functools import partial

_BUSY = ("send", "send_slowly", "send_carefully", "send_in_bulk", "pay")


def batch(task, callers, key, dice):
    count = dice.randrange(10, 40)
    if task == "send_carefully":
        run = callers.submit_items(task, key, count)
    else:
        try:
            run = callers.submit(task, key, {"count": count}, count=count)
        finally:
            callers.submit_again(task, key, {"count": count})
    # A stop would cancel the handlers of send_carefully, and so leave them in doubt.
    for verb, chance in (("pause", 0.4), ("stop", 0.2 * (task != "send_carefully"))):
        if dice.random() < chance:
            time.sleep(dice.uniform(0, 2))
            callers.act(verb, task, run)


def small_batch(task, count, callers, key, dice):
    callers.submit_items(task, key, count)


STORIES = [
    (partial(small_batch, "overrun_items", 3), 6),
    (partial(small_batch, "book_each", 8), 4),
    *((partial(batch, task), 2) for task in _BUSY),
    *((partial(batch, task), 4) for task in ("sift", "pay_some")),
]
