"""Runs the load: a thread for each story, which is told over and over with new keys.

A story waits while its earlier work is unfinished. So no backlog grows on a slow machine, and work
that does not move has stalled.
"""

import itertools
import random
import time
from contextlib import closing, suppress

from tests.chaos.load.callers import AWAY
from tests.chaos.load.hours import keep_hours
from tests.chaos.load.on_call import stay_on_call
from tests.chaos.load.receivers import Receivers
from tests.chaos.load.stories import STORIES

_MOST_UNFINISHED = 2  # tellings of one story
_UNFINISHED_KEYS = (
    "select distinct split_part(key, '.', 1) from taskcore.runs where finished_at is null"
)


class Load:
    def __init__(self, cluster, callers, history):
        self._cluster = cluster
        self._callers = callers
        self._history = history
        self._keys = itertools.count()
        self._unfinished = set()
        self._receivers = cluster.enter_context(closing(Receivers(cluster.fleet, history)))

    def start(self, threads, seed, over):
        """Returns the stories' threads, which end soon after `over` is set."""
        fleet = self._cluster.fleet
        threads.start(stay_on_call, fleet, self._callers, self._history, threads.stopping)
        threads.start(keep_hours, fleet, self._history, threads.stopping)
        threads.start(self._receivers.flap, threads.stopping)
        threads.start(self._watch_keys, over)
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
        dice, is_told, keys = random.Random(seed), False, set()
        while True:
            if not is_told or len(keys & self._unfinished) < _MOST_UNFINISHED:
                keys.add(key := f"k{next(self._keys)}")
                with suppress(*AWAY):
                    story(self._callers, key, dice)
                    is_told = True
            if not is_told:
                time.sleep(1)
            elif over.wait(dice.uniform(0, 2 * pause)):
                return

    def _watch_keys(self, over):
        while not over.wait(0.5):
            with suppress(*AWAY):
                self._unfinished = {key for [key] in self._cluster.fleet.sql(_UNFINISHED_KEYS)}

    def _surviving_jobs(self):
        return [f"process {each.pid}" for each in self._cluster.endless_jobs()]

    def _surviving_workers(self):
        """A later process may have the same id."""
        doomed = {line["pid"]: line["at"] for line in self._cluster.fleet.effects("doomed")}
        runners = [each.service for each in self._cluster.members if each.role == "runner"]
        workers = (worker for each in runners for worker in each.workers())
        return [f"process {x.pid}" for x in workers if x.create_time() < doomed.get(x.pid, 0)]
