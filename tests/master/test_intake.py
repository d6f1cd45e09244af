"""Messages become runs and timers: once, in order, and past any bad one."""

import itertools
import json
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pika
import pytest

from taskcore import App, Publisher
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.intake_queue import IntakeConsumer
from taskcore.store.db.database import Database
from taskcore.store.messages import messages
from taskcore_master.messages.intake import Intake
from tests.harness.proxy import Proxy
from tests.harness.waiting import until

app = App("intake")
USER = {"topic": "user.registered", "key": "{{ user }}", "cancel": "user.activated"}
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


@app.task(message="order.paid")
def ship(ctx, order: int, note: object = None):
    return order


@app.task(message={"topic": "order.*", "tenant": "{{ shop }}", "time": "{{ paid_at }}"})
def audit(ctx, order: int): ...


@app.task(message={**USER, "delay": "180d"})
def purge(ctx, user: int): ...


@app.task(message={"topic": "alarm.set", "key": "{{ n }}", "at": "{{ at }}", "cancel": "alarm.off"})
def ring(ctx): ...


@app.task(message={"topic": "job.keyed", "key": "{{ n }}"})
def keyed(ctx): ...


@app.task(message="tick")
def count(ctx, n: int, note: object = None): ...


@app.task
def private(ctx): ...


class Raw:
    """An AMQP client that knows nothing of Taskcore but the exchange's name."""

    def __init__(self, url):
        self.connection = pika.Connection(pika.URLParameters(url))
        self.channel = self.connection.channel()

    def send(self, topic, body, **properties):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.channel.basic_publish(
            "taskcore.triggers", topic, body, pika.BasicProperties(**properties)
        )


@pytest.fixture
def raw(own):
    topology.check(own.broker_url)
    client = Raw(own.broker_url)
    yield client
    for service in own.services:
        if "master" in service.process.args:
            service.kill()
    client.channel.queue_delete("taskcore.intake")
    client.connection.close()


@pytest.fixture
def publisher(own):
    with Publisher(own.broker_url) as made:
        yield made


@pytest.fixture
def intake(own, raw):
    """A master's intake, stepped by the test."""
    with closing(Database(own.database_url)) as database:
        made = Intake(database, own.broker_url)
        yield made
        disconnect(made)


@pytest.fixture
def drain(own, raw, intake):
    """Steps the intake until it has taken all that `raw` has sent."""

    def step_to_the_end():
        raw.send("the.end", {})
        ended = "delete from taskcore.rejected where topic = 'the.end' returning 1"
        until(lambda: intake.step() == 0 and own.sql(ended), every=0)

    return step_to_the_end


def disconnect(intake):
    if intake._consumer:
        intake._consumer.close()
        intake._consumer = None


def counted(fleet):
    rows = fleet.sql("select params from taskcore.runs where task = 'count' order by id")
    return [params["n"] for [params] in rows]


def timers(fleet):
    return sorted(int(key) for [key] in fleet.sql("select key from taskcore.timers"))


def reasons(fleet):
    return [reason for [reason] in fleet.sql("select reason from taskcore.rejected order by id")]


def test_a_message_from_before_any_master_starts_each_task_of_its_topic(own, raw, publisher):
    raw.channel.queue_delete("taskcore.intake")
    raw.channel.exchange_delete("taskcore.triggers")
    publisher.publish("order.paid", {"order": 7, "shop": "acme", "paid_at": NOON}, id="evt-1")
    master, _ = own.up()
    until(lambda: len(own.client.runs(state="succeeded")) == 2)
    [shipped], [audited] = own.client.runs(task="ship"), own.client.runs(task="audit")
    assert (shipped.params, shipped.result, shipped.trigger) == ({"order": 7}, 7, "message")
    assert (audited.tenant, audited.time) == ("acme", NOON)

    raw.send("alarm.set", {"n": 1, "at": "2020-01-01T00:00Z"})
    until(lambda: own.client.runs(task="ring", state="succeeded"))
    raw.send("alarm.off", {"n": 1})
    until(lambda: 'taskcore_messages_total{outcome="rejected"} 1.0' in master.get("/metrics")[1])
    assert 'taskcore_messages_total{outcome="taken"} 3.0' in master.get("/metrics")[1]
    [late] = json.loads(own.cli("rejected", "--json").stdout)
    assert "too late" in late["reason"] and late["reason_code"] == "cancel_too_late"
    assert late["reason_args"] == {"task": "ring", "key": "1"}


def test_sets_and_cancels_of_one_key_take_effect_in_order(own, raw, drain):
    for user in range(200):
        for topic in ["registered", "activated", "registered", "activated"][: 1 + user % 4]:
            raw.send(f"user.{topic}", {"user": user})
    drain()
    assert timers(own) == list(range(0, 200, 2))
    [timer] = own.client.timers(key="0")
    assert timer.params == {"user": 0}
    due_in = datetime.fromisoformat(timer.at) - datetime.now(UTC)
    assert abs(due_in - timedelta(180)) < timedelta(minutes=1)


def test_a_repeated_message_neither_sets_nor_cancels_again(own, raw, drain):
    first = [("registered", 1, "a"), ("activated", 1, "b"), ("activated", 2, "c")]
    for topic, user, id in [*first, ("registered", 2, "d"), *first]:
        raw.send(f"user.{topic}", {"user": user}, message_id=id)
    drain()
    assert timers(own) == [2]
    for topic, user, id in reversed(first):
        raw.send(f"user.{topic}", {"user": user}, message_id=id)
    drain()
    assert timers(own) == [2]


def test_a_cancel_defeats_an_event_that_it_overtook(own, raw, drain):
    at = int(NOON.timestamp())
    for user, stamp in enumerate([at - 1, at, (at - 1) * 1000, at + 1, None]):
        raw.send("user.activated", {"user": user}, timestamp=at)
        raw.send("user.registered", {"user": user}, timestamp=stamp)
    drain()
    assert timers(own) == [3, 4]


def test_a_batch_that_was_stored_but_not_acknowledged_takes_effect_once(
    own, raw, intake, drain, monkeypatch
):
    for n in (1, 1, 1, 2, "bad"):
        raw.send("tick", {"n": n})
    for n in (3, "bad"):
        raw.send("tick", {"n": n}, message_id=f"id-{n}")

    def cut_off(consumer, count):
        consumer.close()
        raise ConnectionError

    for stored in (1, 7):
        with monkeypatch.context() as patch, pytest.raises(ConnectionError):
            patch.setattr(IntakeConsumer, "acknowledge", cut_off)
            intake.step()
            until(lambda: len(intake._consumer.peek(7, 1)) == 7)
            intake._size = stored
            intake.step()
    raw.send("tick", {"n": 1})
    drain()
    assert counted(own) == [1, 1, 1, 2, 3, 1]
    assert len(reasons(own)) == 2


def test_a_message_outlives_any_number_of_reconnects(own, raw, drain):
    raw.send("tick", {"n": 1})
    for _ in range(25):
        with closing(IntakeConsumer(Address(own.broker_url))) as consumer:
            until(lambda: consumer.peek(1, 1))
    drain()
    assert counted(own) == [1]


def test_a_master_that_lost_its_turn_stores_nothing_more(own, raw, intake, drain):
    drain()
    raw.send("tick", {"n": 1})
    until(lambda: intake._consumer.peek(1, 1))
    own.sql("update taskcore.intake set epoch = epoch + 1")
    with pytest.raises(Exception, match="taken over"):
        intake.step()
    assert counted(own) == []
    drain()
    assert counted(own) == [1]


def test_each_message_takes_effect_once_while_masters_die(own, raw):
    masters = [master.ready() for master in [own.master() for _ in range(3)]]
    idle = 'taskcore_messages_total{outcome="taken"} 0.0'
    sent = itertools.count()

    def send(how_many):
        for n in itertools.islice(sent, how_many):
            raw.send("tick", {"n": n}, message_id=str(n) if n % 2 else None)

    def active():
        send(500)
        return next((each for each in masters if idle not in each.get("/metrics")[1]), None)

    for _ in range(2):
        send(2_000)
        master = until(active)
        master.kill()
        masters.remove(master)
    send(2_000)
    raw.send("the.end", {})
    until(lambda: reasons(own))
    assert counted(own) == list(range(next(sent)))
    assert own.sql("select epoch from taskcore.intake")[0][0] >= 3


def test_intake_goes_on_after_the_database_was_away(own, raw):
    with (
        closing(Proxy(own.database_url)) as proxy,
        closing(Database(f"{proxy.url}?sslmode=disable")) as database,
    ):
        intake = Intake(database, own.broker_url)
        proxy.lose_answers(b"COMMIT", every=3)
        for n in range(20):
            raw.send("tick", {"n": n})
        raw.send("the.end", {})
        while not reasons(own):
            try:
                intake.step()
            except ConnectionError as error:
                assert "TASKCORE_DATABASE_URL" in str(error)
        disconnect(intake)
    assert proxy.answers_lost
    assert counted(own) == list(range(20))


BAD = [
    ("tick", b"{not json", "not JSON"),
    ("tick", b"", "not JSON"),
    ("tick", b'{"n": NaN}', "not JSON"),
    ("tick", b'{"n": ' + b"9" * 5000 + b"}", "not JSON"),
    ("tick", b"[1]", "not a JSON object"),
    ("tick", b'{"n": "\xff"}', "not UTF-8"),
    ("tick", b'{"n": "' + b"x" * 3_000_000 + b'"}', "larger than"),
    ("tick", b"[" * 100_000, "nested"),
    ("tick", b'{"n": 1, "note": ' + b"[" * 99 + b"]" * 99 + b"}", "nested"),
    ("tick", b'{"n": 1, "note": "\\u0000"}', "NUL"),
    ("tick", b'{"n": 1, "note": "\\ud800"}', "surrogate"),
    ("tick", b'{"n": 1, "note": 1e999}', "not JSON"),
    ("tick", b'{"n": "one"}', 'parameter "n"'),
    ("tick", b"{}", '"n" is required'),
    ("tikc", b"{}", 'Did you mean "tick"?'),
    ("private", b"{}", "No task takes"),
    (b"\xff\0", b"{}", "No task takes"),
    ("user.registered", b"{}", 'there is no "user"'),
    ("user.activated", b'{"user": null}', "key is empty"),
    ("job.keyed", b'{"n": "' + b"k" * 600 + b'"}', "longer than"),
    ("job.keyed", b'{"n": "held"}', "already has the key"),
    ("alarm.set", b'{"n": 1, "at": "soon"}', "not a time"),
]


def test_a_bad_message_is_set_aside_whole_and_holds_up_no_other(own, raw, drain):
    own.client.submit("keyed", key="held")
    for n, (topic, body, _) in enumerate(BAD):
        raw.send(topic, body, message_id=f"bad-{n}")
        raw.send("tick", {"n": n})
        raw.send("job.keyed", {"n": n})
    drain()
    assert counted(own) == list(range(len(BAD)))
    assert len(own.client.runs(task="keyed")) == len(BAD) + 1
    stored = own.sql("select message_id, body, reason from taskcore.rejected order by id")
    for n, ((id, body, reason), (_, sent, said)) in enumerate(zip(stored, BAD, strict=True)):
        assert (id, body == sent) == (f"bad-{n}", True)
        assert said in reason


def test_odd_properties_and_headers_do_no_harm(own, raw, drain):
    odd = [
        {"headers": {"compression": "nonsense", "__type__": "x", b"\xff": {"deep": [b"\xfe"]}}},
        {"content_type": "application/x-python-serialize", "content_encoding": "utf-16"},
        {"message_id": b"\xff\0", "correlation_id": b"\xfe", "priority": 3, "reply_to": "r"},
        {"timestamp": 2**63 // 1000, "message_id": "", "expiration": "600000"},
        {"message_id": ""},
    ]
    for n, properties in enumerate(odd):
        raw.send("tick", {"n": n, "other": "ignored"}, **properties)
    drain()
    assert counted(own) == list(range(len(odd)))


def test_a_value_that_only_the_database_refuses_is_set_aside_too(own, raw, drain):
    own.sql("alter table taskcore.runs add check (1 / coalesce((params ->> 'n')::int, 1) > -9)")
    for n in (1, 2, 3, 0, 4):
        raw.send("tick", {"n": n})
    drain()
    assert counted(own) == [1, 2, 3, 4]
    assert "division by zero" in reasons(own)[0]


def test_a_caller_is_never_the_victim_of_a_deadlock_with_the_intake(own, raw, intake, drain):
    for _ in range(3):
        drain()
    waiting = "select from pg_stat_activity where wait_event_type = 'Lock' and datname = %s"
    with own.connect() as conn:
        own.client.schedule("purge", key="2", delay="1d", params={"user": 0}, conn=conn)
        for user in (1, 2):
            raw.send("user.registered", {"user": user})
        until(lambda: len(intake._consumer.peek(2, 1)) == 2)
        taking = threading.Thread(target=drain)
        taking.start()
        until(lambda: own.sql(waiting, conn.info.dbname), every=0)
        own.client.schedule("purge", key="1", delay="1d", params={"user": 0}, conn=conn)
    taking.join()
    assert own.client.timers(key="2")[0].params == {"user": 2}
    assert (timers(own), reasons(own)) == ([1, 2], [])


def test_ids_digests_and_tombstones_are_pruned_in_their_time(own, raw, drain):
    raw.send("user.activated", {"user": 1}, message_id="a")
    drain()
    ages = {"message_digests": "at", "message_ids": "at", "tombstones": "arrived"}
    with closing(Database(own.database_url)) as database:
        for age, left in (("4 min", 3), ("6 days", 2), ("29 days", 1), ("31 days", 0)):
            for table, column in ages.items():
                own.sql(f"update taskcore.{table} set {column} = now() - interval '{age}'")
            while messages.prune(database, 1):
                pass
            assert sum(bool(own.sql(f"select from taskcore.{table}")) for table in ages) == left


def test_a_rejected_message_is_listed_once_and_can_be_sent_again(own, raw, drain):
    held = own.client.submit("keyed", key="1")
    assert own.cli("publish", "job.keyed", '{"n": 1}', "--id", "evt-1").stdout == "evt-1\n"
    raw.send("job.keyed", b'{"n":1}', message_id="evt-1")
    drain()
    [listed] = json.loads(own.cli("rejected", "--json").stdout)
    assert (listed["id"], listed["task"], listed["body"]) == ("evt-1", "keyed", '{"n":1}')
    assert (listed["reason_code"], listed["reason_args"]["run"]) == ("duplicate_key", held.id)
    assert "already has the key" in own.cli("rejected").stdout
    assert own.cli("rejected", listed["number"], "--resend").returncode == 1

    held.stop()
    again = own.cli("rejected", listed["number"], "--resend", "--json")
    assert json.loads(again.stdout)[0]["result"] == "taken"
    own.client.runs(task="keyed", state="queued")[0].stop()
    raw.send("job.keyed", {"n": 1}, message_id="evt-1")
    raw.send("nobody", {})
    drain()
    assert len(own.client.runs(task="keyed")) == 2
    assert own.cli("rejected", "--discard").returncode == 2
    assert own.cli("rejected", "--discard", "--topic", "nobody").returncode == 0
    assert reasons(own) == []


def test_sending_again_repeats_no_other_task_and_undoes_no_later_cancel(own, raw, drain):
    own.sql("update taskcore.tasks set message = null where name = 'purge'")
    own.sql(
        """update taskcore.tasks set params_schema = '{"required": ["x"]}' where name = 'ship'"""
    )
    raw.send("order.paid", {"order": 7, "shop": "acme", "paid_at": NOON.isoformat()})
    for user in (1, 2):
        raw.send("user.registered", {"user": user})
    drain()
    own.apply(__file__)
    raw.send("user.activated", {"user": 1})
    drain()
    answers = json.loads(own.cli("rejected", "--resend", "--all", "--json").stdout)
    assert [each["result"] for each in answers] == ["taken", "defeated", "taken"]
    assert sorted(run.task for run in own.client.runs()) == ["audit", "ship"]
    assert (timers(own), reasons(own)) == ([2], [])
