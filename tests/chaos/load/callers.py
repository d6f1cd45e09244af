"""Makes calls as a user would, and records what each was told."""

import json
import time
import uuid
from contextlib import contextmanager, nullcontext, suppress
from datetime import UTC, datetime

import pika
import psycopg

from taskcore import Client, Item, Publisher
from taskcore.bus.topology import TRIGGERS
from taskcore.model.errors import DuplicateRun, ServerUnavailable, UnknownRun, WrongState
from tests.chaos.evidence.history import Breach, Bulk, Call
from tests.chaos.load.connections import Connections
from tests.chaos.load.days import day_of, past_days

AWAY = (ServerUnavailable, psycopg.OperationalError, psycopg.errors.ReadOnlySqlTransaction)


def until_answered(call):
    while True:
        with suppress(*AWAY):
            return call()
        time.sleep(0.5)


class Callers:
    """A call that meets a fault raises one of AWAY, and its fate stays unknown."""

    def __init__(self, database_url, broker_url, history):
        self._url = database_url
        self._history = history
        self._connections = Connections()
        self.client = Client(database_url)
        self.publisher = Publisher(broker_url)
        self.days = iter(past_days())  # those that are yet to be backfilled

    def submit(self, task, key, params, inside=None, count=0, **options):
        def ask(conn):
            return self.client.submit(task, params, key=key, conn=conn, **options).id

        call = Call("submit", task, key, count=count, first=options.get("first"))
        return self._call(call, ask, inside)

    def submit_items(self, task, key, count, **options):
        items = [Item(number) for number in range(count)]
        return self.submit(task, key, {}, count=count, items=items, **options)

    def submit_again(self, task, key, params):
        """It makes a run only if the first submit of that key did not."""
        call = Call("submit again", task, key)
        self._call(call, lambda _: self.client.submit(task, params, key=key).id)

    def schedule(self, task, key, due, inside=None, **params):
        label = uuid.uuid4().hex[:12]

        def ask(conn):
            return self.client.schedule(task, key, _instant(due), params | named, conn=conn)

        named = {"label": label}
        return self._call(Call("schedule", task, key, label=label, due=due), ask, inside)

    def schedule_many(self, task, dues, inside):
        """`dues` is by key."""
        conn, transaction, together = inside
        calls = [
            Call("schedule_many", task, key, label=key, due=due, transaction=transaction)
            for key, due in dues.items()
        ]
        together += calls
        self._history.calls += calls
        timers = [{"key": x.key, "at": _instant(x.due), "params": {"label": x.key}} for x in calls]
        answers = self.client.schedule_many(task, timers, conn=conn)
        for call, answer in zip(calls, answers, strict=True):
            call.answer = answer

    def unschedule(self, task, key, inside=None):
        call = Call("unschedule", task, key)
        return self._call(call, lambda conn: self.client.unschedule(task, key, conn=conn), inside)

    def recur(self, task, key, until, inside=None):
        """Sets a timer for every second, with a new label each time."""
        call = Call("recur", task, key, label=uuid.uuid4().hex[:12], due=until)
        timer = {"params": {"label": call.label}, "every": "1s", "until": _instant(until)}
        self._call(call, lambda conn: self.client.schedule(task, key, conn=conn, **timer), inside)

    def end_recurring(self, task, key):
        self._call(Call("end recurring", task, key), lambda _: self.client.unschedule(task, key))

    def signal(self, task, key, id, run=None, inside=None):
        """To `run`, or else by key. The id begins with the signal's name."""

        def ask(conn):
            to = {"run": run} if run else {"run": task, "key": key}
            return self.client.signal(**to, name=id.split()[0], value={"id": id}, id=id, conn=conn)

        self._call(Call("signal", task, key, label=id), ask, inside)

    def signal_by_message(self, task, key, id):
        def ask(_):
            return self.publisher.publish("order.noted", {"order": key, "id": id}, id=f"{key} {id}")

        self._call(Call("signal by message", task, key, label=id), ask)

    def act(self, verb, task, run, *args):
        call = Call(verb, task, str(run))
        # Retention may delete the run before the verb, or between it and its answer.
        with suppress(UnknownRun):
            self._call(call, lambda _: getattr(self.client, verb)(run, *args).state)

    def amend(self, task, run, keys):
        def ask(_):
            self.client.amend(run, "failed", keys, reason="It did not arrive.")
            return "amended"

        with suppress(UnknownRun):
            self._call(Call("amend", task, str(run), items=keys), ask)

    def count(self, verb, task, group, **filters):
        """The first half of an action on many. The keys of its targets begin with `group`."""
        began, action = time.time(), getattr(self.client, f"{verb}_many")
        counted = action(task=task, key_contains=f"{group}.", dry_run=True, **filters)
        return Bulk(verb, task, group, _targets(counted), began, time.time()), counted

    def confirm(self, bulk, counted):
        """Sends the count again after each cut. Each target gets a call of its own on record."""
        calls = [Call(bulk.verb, bulk.task, target, time.time()) for target in bulk.counted]
        self._history.calls += calls
        self._history.bulks.append(bulk)

        def ask():
            bulk.tries += 1
            return getattr(self.client, f"{bulk.verb}_many")(counted=counted)

        bulk.began = time.time()
        report = until_answered(ask)
        bulk.ended, bulk.changed = time.time(), _targets(report)
        bulk.refused = [target for each in report["refused"] for target in _targets(each)]
        for call in calls:
            call.ended = time.time()
            if call.key in bulk.changed:
                call.fate, call.answer = (
                    "done",
                    "cancelled" if bulk.verb == "unschedule" else "done",
                )
            elif bulk.tries == 1:
                call.fate, call.answer = "undone", "refused"

    def backfill(self, task, day, downstream):
        def ask(_):
            return len(self.client.backfill(task, day, day, downstream=downstream).runs)

        self._call(Call("backfill" if downstream else "backfill alone", task, day), ask)

    def rerun(self, task, at):
        def ask(_):
            return len(self.client.rerun(task, time=_instant(at), downstream=True).runs)

        self._call(Call("rerun", task, day_of(at)), ask)

    def publish(self, topic, label, body=None, stamp=None):
        def ask(_):
            sent, when = body or {"label": label}, stamp and _instant(stamp)
            return self.publisher.publish(topic, sent, id=f"{topic} {label}", timestamp=when)

        self._call(Call("publish", topic, label), ask)

    def publish_without_id(self, topic, label):
        """Once, as another client would: `Publisher` gives each message an id."""

        def ask(_):
            link, properties = self.publisher._connect(), pika.BasicProperties(delivery_mode=2)
            try:
                body = json.dumps({"label": label})
                number = link.publish(TRIGGERS.name, topic, body, properties, mandatory=True)
                fault = link.wait_for_confirms(number)
            except Exception as error:
                fault = error
            if fault:
                raise ServerUnavailable(str(fault))
            return "confirmed"

        self._call(Call("publish", topic, label), ask)

    def close(self):
        self.client.close()
        self.publisher.close()
        self._connections.close()

    @contextmanager
    def transaction(self, commit=True):
        """For `inside`. It leaves a row of its own, which tells later whether it committed."""
        name, calls = uuid.uuid4().hex, []
        with self._connections.borrow(self._url) as conn:
            conn.execute("insert into witness.commits values (%s)", [name])
            yield conn, name, calls
            conn.commit() if commit else conn.rollback()
        for call in calls:
            if call.fate == "unknown":
                call.fate, call.committed = "done" if commit else "undone", time.time()

    def maybe_transaction(self, dice):
        """None, one that commits or one that rolls back. It stays open for a moment."""
        roll = dice.random()
        return nullcontext() if roll < 0.4 else self._lingering(roll < 0.8, dice.uniform(0, 0.4))

    @contextmanager
    def _lingering(self, commit, seconds):
        with self.transaction(commit) as inside:
            yield inside
            time.sleep(seconds)

    def _call(self, call, ask, inside=None):
        conn, call.transaction, together = inside or (None, None, [])
        together.append(call)
        self._history.calls.append(call)
        call.began = time.time()
        try:
            call.answer = ask(conn)
        except (WrongState, DuplicateRun, UnknownRun) as refusal:
            if call.verb == "submit":  # each has a key of its own
                raise
            if isinstance(refusal, UnknownRun) and call.verb != "signal":
                raise
            call.fate, call.answer = "undone", str(refusal)
            return None
        except AWAY as error:
            if isinstance(error.__cause__ or error, psycopg.errors.DeadlockDetected):
                breach = Breach("no service deadlocks a caller", f"{call}: {error}")
                self._history.incidents.append(breach)
            raise
        finally:
            call.ended = time.time()
        if inside is None:
            call.fate = "done"
        return call.answer


def _targets(report):
    """The ids of runs, or the keys of timers, as a call names them."""
    return [str(each) if isinstance(each, int) else each["key"] for each in report["targets"]]


def _instant(seconds):
    return datetime.fromtimestamp(seconds, UTC)
