"""Runs the load: a thread for each story, which is told over and over with new keys."""

import itertools
import random
from contextlib import suppress

from tests.chaos.load.callers import AWAY
from tests.chaos.load.on_call import stay_on_call
from tests.chaos.load.stories import STORIES


class Load:
    def __init__(self, cluster, callers, history):
        self._cluster = cluster
        self._callers = callers
        self._history = history
        self._keys = itertools.count()

    def start(self, threads, seed, over):
        """Returns the stories' threads, which end soon after `over` is set."""
        fleet = self._cluster.fleet
        threads.start(stay_on_call, fleet, self._callers, self._history, threads.stopping)
        return [
            threads.start(self._tell, story, pause, f"{seed} {number}", over)
            for number, (story, pause) in enumerate(STORIES)
        ]

    def last_waits(self):
        """Promises to wait for once all runs have ended, each with what it still lacks."""
        return [("a stopped job is killed, with its children", self._surviving_jobs)]

    def _tell(self, story, pause, seed, over):
        """At least once, and then until `over` is set."""
        dice = random.Random(seed)
        while True:
            with suppress(*AWAY):
                story(self._callers, f"k{next(self._keys)}", dice)
            if over.wait(dice.uniform(0, 2 * pause)):
                return

    def _surviving_jobs(self):
        return [f"process {each.pid}" for each in self._cluster.endless_jobs()]
