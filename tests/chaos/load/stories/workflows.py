"""Workflows with their signals, and runs that start children."""

import time
from contextlib import nullcontext, suppress
from functools import partial

from tests.chaos.load.callers import AWAY
from tests.chaos.load.stories.batches import small_batch
from tests.chaos.load.stories.runs import job, submit


def fulfilment(callers, key, dice):
    """The longer nap is ended by a master. Whoever is on call approves what this does not."""
    params = {
        "label": key,
        "nap": dice.choice([0.3, 0.3, 3.2]),
        "failures": dice.choice([0, 0, 1]),
        "child_failures": dice.choice([0, 0, 1, 2]),
    }
    run = callers.submit("fulfil", key, params)
    # The first note is always sent twice, and the second in a transaction that may roll back.
    with suppress(*AWAY):
        callers.signal("fulfil", key, "note 1", run)
    for number in (1, 2, dice.choice([1, 2, 3]), 4):
        around = callers.maybe_transaction(dice) if number == 2 else nullcontext()
        with around as inside:
            to = dice.choice([run, None])
            callers.signal("fulfil", key, f"note {number}", to, inside)
        time.sleep(dice.uniform(0, 0.6))
    for _ in range(dice.randrange(3)):
        callers.signal_by_message("fulfil", key, "note by message")
    if verb := dice.choice(["pause", "stop", None, None, None]):
        callers.act(verb, "fulfil", run)
    if dice.random() < 0.85:
        callers.signal("fulfil", key, "approval")


STORIES = [
    *[(fulfilment, 1.5)] * 2,
    (partial(submit, "transfer"), 1.5),
    (partial(submit, "spawn"), 3),
    (partial(submit, "spawn_and_pay"), 3),
    (partial(small_batch, "spawn_each", 3), 5),
    *((partial(job, task), 4) for task in ("evolve", "requote")),
    (partial(submit, "brood"), 4),
    (partial(submit, "list_parts"), 5),
]
