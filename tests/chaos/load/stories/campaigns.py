"""Batches with a trial, a brake or late receipts. Whoever is on call resumes those that pause."""

import time
from functools import partial

from tests.chaos.load.stories.batches import small_batch


def trial(callers, key, dice):
    callers.submit_items("send_with_trial", key, 7, first=dice.choice([1, 2, 4]))


def receipts(callers, key, dice):
    """They come before their items' outcomes, while the batch runs, and after its end."""
    task = "send_for_receipts"
    run = callers.submit_items(task, key, 6)
    time.sleep(dice.uniform(0, 1))
    callers.amend(task, run, dice.sample("012345", 2))
    while not callers.client.get(run).ended:
        time.sleep(0.5)
    keys = dice.sample("012345", 2)
    for _ in range(dice.choice([1, 2])):
        callers.amend(task, run, keys)
    callers.act("retry", task, run)


STORIES = [(trial, 5), (partial(small_batch, "send_with_brake", 10), 6), (receipts, 4)]
