"""Runs the load: a thread for each story, which is told over and over with new keys."""

import itertools
import random
import time
from contextlib import closing, suppress

from tests.chaos.load.callers import AWAY
from tests.chaos.load.hours import keep_hours
from tests.chaos.load.on_call import stay_on_call
from tests.chaos.load.receivers import Receivers
from tests.chaos.load.stories import STORIES


class Load:
    def __init__(self, cluster, callers, history):
        self._cluster = cluster
        self._callers = callers
        self._history = history
        self._keys = itertools.count()
        self._receivers = cluster.enter_context(closing(Receivers(cluster.fleet, history)))

    def start(self, threads, seed, over):
        """Returns the stories' threads, which end soon after `over` is set."""
        fleet = self._cluster.fleet
        threads.start(stay_on_call, fleet, self._callers, self._history, threads.stopping)
        threads.start(keep_hours, fleet, self._history, threads.stopping)
        threads.start(self._receivers.flap, threads.stopping)
        return [
            threads.start(self._tell, story, pause, f"{seed} {number}", over)
            for number, (story, pause) in enumerate(STORIES)
        ]

    def last_waits(self):
        """Promises to wait for once all runs have ended, each with what it still lacks."""
        return [
            ("each alert reaches its receivers", self._receivers.hurry),
            ("a stopped job is killed, with its children", self._surviving_jobs),
            ("a worker that hangs or leaks ends", self._surviving_workers),
        ]

    def _tell(self, story, pause, seed, over):
        """Until `over` is set, and it has been told to its end at least once."""
        dice, is_told = random.Random(seed), False
        while True:
            with suppress(*AWAY):
                story(self._callers, f"k{next(self._keys)}", dice)
                is_told = True
            if not is_told:
                time.sleep(1)
            elif over.wait(dice.uniform(0, 2 * pause)):
                return

    def _surviving_jobs(self):
        return [f"process {each.pid}" for each in self._cluster.endless_jobs()]

    def _surviving_workers(self):
        doomed = {line["pid"] for line in self._cluster.fleet.effects("doomed")}
        runners = [each.service for each in self._cluster.members if each.role == "runner"]
        return [f"process {x.pid}" for each in runners for x in each.workers() if x.pid in doomed]
