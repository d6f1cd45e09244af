"""Messages that start runs, set timers and cancel them."""

import time
from contextlib import suppress

from tests.chaos.load.callers import AWAY


def message(callers, key, dice):
    if dice.random() < 0.3:
        callers.publish_without_id("order.placed", key)
        return
    body = {"label": ["not", "text"]} if dice.random() < 0.2 else None
    for _ in range(dice.choice([1, 2])):
        with suppress(*AWAY):
            callers.publish("order.placed", f"bad-{key}" if body else key, body)


def registration(callers, key, dice):
    now = time.time()
    callers.publish("user.registered", key, stamp=now)
    if dice.random() < 0.7:
        time.sleep(dice.uniform(0, 1.3))
        callers.publish("user.activated", key, stamp=now + 1)


def overtaken_registration(callers, key, dice):
    now = time.time()
    callers.publish("user.activated", key, stamp=now)
    callers.publish("user.registered", key, stamp=now - 1)


STORIES = [(message, 0.5), (registration, 0.5), (overtaken_registration, 1.5)]
