"""Deals faults from a shuffled deck, so that every kind has its turn."""

import random
import time
from collections import defaultdict, deque

from tests.chaos.evidence.history import Fault
from tests.chaos.faults.blows import Blow

_LONGEST_PAUSE = 0.2  # between two faults
_MOST_AT_ONCE = 16
# So that work flows between faults, a target rests for this many times as long as its fault took.
_REST = {"postgres": 1, "rabbitmq": 2, "deploy": 4, "master": 2, "scanner": 2, "runner": 2}
_REST_OF_A_LINK = 0.25
# The kind, what it does, what it falls on, and how many cards the deck has of it.
DECK = [
    ("kill -9 master", Blow.kill, "master", 2),
    ("kill -9 scanner", Blow.kill, "scanner", 1),
    ("kill -9 runner", Blow.kill, "runner", 2),
    ("kill -9 worker", Blow.kill_worker, "runner", 2),
    ("SIGTERM master", Blow.terminate, "master", 1),
    ("SIGTERM scanner", Blow.terminate, "scanner", 1),
    ("SIGTERM runner", Blow.terminate, "runner", 2),
    ("SIGTERM worker", Blow.terminate_worker, "runner", 1),
    ("SIGSTOP master", Blow.stop, "master", 1),
    ("SIGSTOP scanner", Blow.stop, "scanner", 1),
    ("SIGSTOP runner", Blow.stop, "runner", 2),
    ("SIGSTOP worker", Blow.stop_worker, "runner", 1),
    ("rolling deploy", Blow.deploy, "deploy", 1),
    ("PostgreSQL crash", Blow.crash, "postgres", 1),
    ("PostgreSQL restart", Blow.shut_down, "postgres", 1),
    ("PostgreSQL failover", Blow.fail_over, "postgres", 1),
    ("PostgreSQL read-only", Blow.read_only, "postgres", 1),
    ("PostgreSQL disk full", Blow.fill_disk, "postgres", 1),
    ("PostgreSQL out of connections", Blow.take_connections, "postgres", 1),
    ("RabbitMQ kill", Blow.crash, "rabbitmq", 1),
    ("RabbitMQ wipe", Blow.wipe, "rabbitmq", 1),
    ("RabbitMQ memory alarm", Blow.memory_alarm, "rabbitmq", 1),
    ("database link cut", Blow.cut, "to postgres", 6),
    ("database link frozen", Blow.freeze, "to postgres", 4),
    ("commit's answer lost", Blow.lose_answer, "to postgres", 6),
    ("commit's answer lost", Blow.lose_answer, "runners' links", 6),
    ("commit delivered late", Blow.delay_request, "to postgres", 3),
    ("commit delivered late", Blow.delay_request, "runners' links", 4),
    ("reconnection delivered late", Blow.delay_reconnection, "runners' links", 2),
    ("broker link cut", Blow.cut, "to rabbitmq", 3),
    ("broker link frozen", Blow.freeze, "to rabbitmq", 2),
    ("broker's confirm lost", Blow.lose_answer, "publishing", 2),
    ("SSH link cut", Blow.cut, "to sshd", 2),
    ("SSH link frozen", Blow.freeze, "to sshd", 1),
    ("procedure's link cut", Blow.cut, "to warehouse", 1),
    ("procedure's link frozen", Blow.freeze, "to warehouse", 1),
    ("procedure's answer lost", Blow.lose_answer, "to warehouse", 1),
]
KINDS = list(dict.fromkeys(card[0] for card in DECK))


class Nemesis:
    """The seed fixes the deck and each fault's dice. Timing is still the machine's."""

    def __init__(self, cluster, history, seed, threads, kinds=()):
        self._cluster = cluster
        self._history = history
        self._threads = threads
        self._deck = [card for card in DECK if not kinds or card[0] in kinds]
        self._dice = random.Random(seed)
        self._pauses = random.Random(seed)
        self._busy = set()
        self._rests_until = defaultdict(float)
        self._cards = deque()

    def strike_until(self, is_enough):
        """Returns once all have healed. `is_enough` gets how many have taken effect, or may."""
        while not self._threads.stopping.is_set():
            under_way = len(self._busy)
            if is_enough(len(self._history.faults) + under_way):
                if not under_way:
                    return
            elif under_way < _MOST_AT_ONCE and not self._deal():
                self._add_deck()
                self._deal()
            time.sleep(self._pauses.uniform(0, _LONGEST_PAUSE))

    def _add_deck(self):
        """Without the cards that still wait for their targets, which would pile up."""
        waiting = {card[:3] for card in self._cards}
        deck = [x[:3] for x in self._deck if x[:3] not in waiting for _ in range(x[3])]
        self._dice.shuffle(deck)
        self._cards += [(*card, self._dice.random()) for card in deck]

    def _deal(self):
        # A card whose targets are all busy keeps its place.
        for card in self._cards:
            kind, act, where, seed = card
            if free := list(filter(self._is_free, self._targets(where))):
                dice = random.Random(seed)
                target = dice.choice(free)
                self._cards.remove(card)
                self._busy.add(target)
                rest = _REST.get(where, _REST_OF_A_LINK)
                self._threads.start(self._strike, kind, act, target, dice, rest)
                return True
        return False

    def _is_free(self, target):
        return target not in self._busy and self._rests_until[target] < time.time()

    def _targets(self, where):
        links = self._cluster.links
        if where == "publishing":
            return [x for x in self._targets("to rabbitmq") if x[0].startswith(("master", "call"))]
        if where == "runners' links":
            return [x for x in self._targets("to postgres") if x[0].startswith("runner")]
        if where.startswith("to "):
            # Scanners never use the broker.
            to = where.removeprefix("to ")
            return [x for x in links if x[1] == to and not (to == "rabbitmq" and "scanner" in x[0])]
        return [each for each in self._cluster.members if each.role == where] or [where]

    def _strike(self, kind, act, target, dice, rest):
        name = " to ".join(target) if isinstance(target, tuple) else getattr(target, "name", target)
        fault = Fault(kind, name, time.time())
        try:
            if Blow(self._cluster, target, dice, fault, self._history).strike(act):
                self._rests_until[target] = fault.ended + rest * (fault.ended - fault.began)
        finally:
            self._busy.remove(target)
