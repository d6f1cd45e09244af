"""What the callers do. Each story has a thread, and is told over and over with new keys."""

import itertools
import random
import time
from contextlib import contextmanager, nullcontext, suppress
from functools import partial

from taskcore import Item
from tests.chaos.load.callers import AWAY
from tests.chaos.load.days import past_days, starts

_REDONE = [*[("hourly", "hour")] * 2, ("by_hour", "hour"), ("nightly", "day"), ("by_day", "day")]


class Load:
    def __init__(self, callers):
        self._callers = callers
        self._keys = itertools.count()
        self._days = iter(past_days())

    def stories(self):
        """Each with the seconds between its tellings."""
        batches = ("send", "send_slowly", "send_carefully", "send_in_bulk", "pay")
        return [
            *((partial(self.batch, task), 0.5) for task in batches),
            *((partial(self.batch, task), 2) for task in ("sift", "pay_some")),
            (partial(self.submit, "sense"), 0.7),
            (partial(self.job, "sensor_job"), 3),
            *((partial(self.timer, task), 0.1) for task in ("remind", "remind", "charge")),
            (partial(self.submit, "charge"), 0.7),
            (partial(self.submit, "launch"), 0.7),
            (self.report, 0.7),
            (self.pings, 4),
            (partial(self.submit, "split"), 1.5),
            (partial(self.job, "local_job"), 3),
            (partial(self.job, "ssh_job"), 1.2),
            (partial(self.job, "endless_job"), 3),
            (partial(self.job, "post"), 1),
            (partial(self.job, "post_again"), 2),
            *((self.fulfilment, 1.5) for _ in range(2)),
            (partial(self.submit, "transfer"), 1.5),
            (partial(self.submit, "spawn"), 3),
            (partial(self.submit, "spawn_and_pay"), 3),
            (self.batch_of_parents, 5),
            (partial(self.submit, "brood"), 4),
            (partial(self.submit, "list_parts"), 5),
            (self.expiries, 0.5),
            (self.past_day, 2),
            (self.power_cut, 1),
            (self.order, 1),
            (self.message, 0.5),
            (self.registration, 0.5),
            (self.overtaken_registration, 1.5),
        ]

    def tell(self, story, pause, seed, over):
        """At least once, and then until `over` is set."""
        dice = random.Random(seed)
        while True:
            with suppress(*AWAY):
                story(f"k{next(self._keys)}", dice)
            if over.wait(dice.uniform(0, 2 * pause)):
                return

    def batch(self, task, key, dice):
        latest = self._callers.client.runs(task=task, limit=10)
        if sum(not run.ended for run in latest) >= 2:
            return
        count = dice.randrange(10, 60)
        if task == "send_carefully":
            items = [Item(number) for number in range(count)]
            run = self._callers.submit(task, key, {}, count=count, items=items)
        else:
            try:
                run = self._callers.submit(task, key, {"count": count}, count=count)
            finally:
                self._callers.submit_again(task, key, {"count": count})
        # A stop would cancel the handlers of send_carefully, and so leave them in doubt.
        for verb, chance in (("pause", 0.4), ("stop", 0.2 * (task != "send_carefully"))):
            if dice.random() < chance:
                time.sleep(dice.uniform(0, 2))
                self._callers.act(verb, task, run)

    def report(self, key, dice):
        run = self._callers.submit("report", key, {"label": key})
        if dice.random() < 0.4:
            time.sleep(dice.uniform(0, 2.2))
            self._callers.act("stop", "report", run)

    def fulfilment(self, key, dice):
        """The longer nap is ended by a master. Whoever is on call approves what this does not."""
        params = {
            "label": key,
            "nap": dice.choice([0.3, 0.3, 3.2]),
            "failures": dice.choice([0, 0, 1]),
            "child_failures": dice.choice([0, 0, 1, 2]),
        }
        run = self._callers.submit("fulfil", key, params)
        # The first note is always sent twice, and the second in a transaction that may roll back.
        with suppress(*AWAY):
            self._callers.signal("fulfil", key, "note 1", run)
        for number in (1, 2, dice.choice([1, 2, 3]), 4):
            around = self._maybe_transaction(dice) if number == 2 else nullcontext()
            with around as inside:
                to = dice.choice([run, None])
                self._callers.signal("fulfil", key, f"note {number}", to, inside)
            time.sleep(dice.uniform(0, 0.6))
        for _ in range(dice.randrange(3)):
            self._callers.signal_by_message("fulfil", key, "note by message")
        if verb := dice.choice(["pause", "stop", None, None, None]):
            self._callers.act(verb, "fulfil", run)
        if dice.random() < 0.85:
            self._callers.signal("fulfil", key, "approval")

    def batch_of_parents(self, key, dice):
        self._callers.submit("spawn_each", key, {}, count=3, items=[Item(n) for n in range(3)])

    def pings(self, key, dice):
        with self._callers.transaction() as inside:
            for number in range(5):
                self._callers.submit("ping", f"{key}.{number}", {}, inside)

    def expiries(self, key, dice):
        """Some are overdue at once, and some wait for a scanner. All precede the next telling's."""
        now = time.time()
        dues = [round(now + after + 0.002 * n, 3) for after in (0, 1.5) for n in range(4)]
        dice.shuffle(dues)
        try:
            with self._callers.transaction() as inside:
                by_key = {f"{key}.{number}": due for number, due in enumerate(dues)}
                self._callers.schedule_many("expire", by_key, inside)
        finally:
            time.sleep(2)

    def past_day(self, key, dice):
        """Backfills a day, and redoes parts of it while its joins wait, run or have ended."""
        if (day := next(self._days, None)) is None:
            return
        for task in dice.sample(["hourly", "nightly"], 2):
            self._backfill(task, day, downstream=dice.random() < 0.4)
        for _ in range(3):
            time.sleep(dice.uniform(0, 2.5))
            if dice.random() < 0.1:
                self._callers.backfill("hourly", day, downstream=True)
            else:
                task, grain = dice.choice(_REDONE)
                self._callers.rerun(task, dice.choice(starts(grain, day)))

    def timer(self, task, key, dice):
        """Moves and cancels come close to the due time, before and after it becomes a run."""
        for step in range(dice.randrange(1, 5)):
            with self._maybe_transaction(dice) as inside:
                if step and dice.random() < 0.4:
                    self._callers.unschedule(task, key, inside)
                else:
                    due = round(time.time() + dice.choice([-1, 0.2, 0.5, 1.2, 2.5]), 3)
                    self._callers.schedule(task, key, due, inside, failures=dice.choice([0, 0, 1]))
            time.sleep(dice.uniform(0, 0.7))

    def submit(self, task, key, dice):
        with self._maybe_transaction(dice) as inside:
            self._callers.submit(task, key, {"label": key}, inside)

    def job(self, task, key, dice):
        self._callers.submit(task, key, {})

    def power_cut(self, key, dice):
        due = round(time.time() + dice.uniform(0, 2), 3)
        with self._callers.transaction() as inside:
            self._callers.schedule("restore_power", key, due + 0.01, inside)
            cut = dice.choice(["cut_power", "cut_power_slowly"])
            self._callers.schedule(cut, key, due, inside, failures=dice.choice([0, 1]))

    def order(self, key, dice):
        with self._callers.transaction() as inside:
            self._callers.submit("paid", key, {"failures": dice.choice([0, 0, 1, 2])}, inside)
            self._callers.submit("packed", key, {}, inside)

    def message(self, key, dice):
        if dice.random() < 0.3:
            self._callers.publish_without_id("order.placed", key)
            return
        body = {"label": ["not", "text"]} if dice.random() < 0.2 else None
        for _ in range(dice.choice([1, 2])):
            with suppress(*AWAY):
                self._callers.publish("order.placed", f"bad-{key}" if body else key, body)

    def registration(self, key, dice):
        now = time.time()
        self._callers.publish("user.registered", key, stamp=now)
        if dice.random() < 0.7:
            time.sleep(dice.uniform(0, 1.3))
            self._callers.publish("user.activated", key, stamp=now + 1)

    def overtaken_registration(self, key, dice):
        now = time.time()
        self._callers.publish("user.activated", key, stamp=now)
        self._callers.publish("user.registered", key, stamp=now - 1)

    def _backfill(self, task, day, downstream):
        """Until it is answered, or else the day would wait for ever."""
        while True:
            with suppress(*AWAY):
                return self._callers.backfill(task, day, downstream)
            downstream = True
            time.sleep(0.5)

    def _maybe_transaction(self, dice):
        roll = dice.random()
        return nullcontext() if roll < 0.4 else self._lingering(roll < 0.8, dice.uniform(0, 0.4))

    @contextmanager
    def _lingering(self, commit, seconds):
        with self._callers.transaction(commit) as inside:
            yield inside
            time.sleep(seconds)
