"""How a worker shapes the work of a transactional batch, from the pace of its handler.

Quick items share a transaction. They are also fastest in one slot, because threads that keep the
process busy only take the interpreter's lock from each other. Items that wait need every slot.
"""

import math
import time
from collections.abc import Sequence

from taskcore.execution.transactional import SHARING_SECONDS
from taskcore.model.item import Item

# About how much item data one slot may be given at once.
_SLOT_CHARACTERS = 1_000_000
# One slot is enough if it computes for this share of the time. The rest is mostly the database's.
_BUSY_SHARE = 0.25
# An item that computes for longer may do so in code that runs in parallel.
_QUICK_CPU_SECONDS = 0.001
_LEAST_ITEMS = 4  # with fewer, the commit is most of what is measured
_IDLE_IN_A_ROW = 3
# The one slot is taken to have met a slow item if it has not ended after this long.
STALLED_SECONDS = 2 * SHARING_SECONDS
# After one slot has proved too few, the next try waits for a pause, which doubles each time.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0


class Pace:
    """Slots report to it from their threads. It starts with every slot, and one item in each."""

    def __init__(self, most_per_slot: int) -> None:
        self.per_slot = 1
        self.has_one_slot = False
        self._most_per_slot = most_per_slot
        self._idle_in_a_row = 0
        self._pause = _FIRST_PAUSE
        self._next_try = -math.inf

    def stop_sharing(self) -> None:
        self._most_per_slot = 1

    def fit(self, items: Sequence[Item], done: int, seconds: float) -> None:
        """Has a slot claim as many as can share a transaction, if `done` items took `seconds`."""
        fitting = int((done or 1) / seconds * SHARING_SECONDS * 0.6)
        light = _SLOT_CHARACTERS // len(str(items[0].data))
        self.per_slot = max(1, min(fitting, light, 4 * len(items), self._most_per_slot))

    def weigh(self, done: int, seconds: float, cpu_seconds: float, slots: int) -> None:
        """A thread has computed for `cpu_seconds` of `seconds`, while `slots` were in use.

        With many slots, the figures only show that one may be enough. With one, they decide.
        """
        is_quick = done >= _LEAST_ITEMS and cpu_seconds < done * _QUICK_CPU_SECONDS
        is_busy = is_quick and cpu_seconds * slots >= seconds * _BUSY_SHARE
        if not self.has_one_slot:
            self.has_one_slot = is_busy and time.monotonic() >= self._next_try
        elif slots == 1:
            self._idle_in_a_row = 0 if is_busy else self._idle_in_a_row + 1
            if self._idle_in_a_row == _IDLE_IN_A_ROW:
                self.use_every_slot()

    def use_every_slot(self) -> None:
        self.has_one_slot, self._idle_in_a_row = False, 0
        self._next_try = time.monotonic() + self._pause
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
