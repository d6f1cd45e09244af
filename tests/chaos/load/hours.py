"""Opens and closes the `window` of some tasks every few seconds.

A definition gives a window in whole minutes, and it opens once a day. That is too slow for a fault
run, so this writes the hours into the task's row, where `apply` puts them.
"""

import time
from contextlib import suppress

from tests.chaos.load.callers import AWAY

_SET = """
    update taskcore.tasks
    set window_opens = to_timestamp(%s) at time zone timezone,
        window_closes = to_timestamp(%s) at time zone timezone
    where name = %s"""
_CLOSED_SECONDS, _OPEN_SECONDS = 1.5, 2.5


def keep_hours(fleet, history, over):
    """Once the faults are over, the window stays open."""
    while True:
        opens = history.calm_at or time.time() + _CLOSED_SECONDS
        closes = opens + (3600 if history.calm_at else _OPEN_SECONDS)
        history.windows.append((opens, closes))
        with suppress(*AWAY):
            for task in ("in_hours", "send_in_hours"):
                fleet.sql(_SET, opens, closes, task)
        if over.wait(_CLOSED_SECONDS + _OPEN_SECONDS):
            return
