"""Keeps the cost of a notification from growing with the number of workers that receive it.

Every worker with a free slot tries to claim a new run, and only one gets it. So a worker whose
claim found nothing waits for a short, random time before it answers the next notification. This
does not apply to timers: every idle worker claims when one is due.
"""

import random
import time

# PostgreSQL wakes the backend of every listener for each notification.
_MOST_LISTENERS = 16
_SECONDS_FOR_EACH_RIVAL = 0.01
_LONGEST_SECONDS = 0.2


class ClaimBackoff:
    """`until` is the monotonic time before which a notification of runs causes no claim.

    Each heartbeat sets `workers`, which counts the whole fleet, and `alike`, which counts the
    workers that serve the same queues as this one.
    """

    def __init__(self) -> None:
        self.workers = self.alike = 1
        self.until = 0.0
        self._random = random.Random()

    @property
    def may_listen(self) -> bool:
        """Whether the fleet is small enough for each worker to LISTEN to PostgreSQL itself."""
        return self.workers <= _MOST_LISTENERS

    def record_claim(self, won: bool) -> None:
        """A worker that got a run does not wait. Among the others, one draws a very short wait."""
        longest = min((self.alike - 1) * _SECONDS_FOR_EACH_RIVAL, _LONGEST_SECONDS)
        self.until = 0 if won else time.monotonic() + longest * self._random.random()
