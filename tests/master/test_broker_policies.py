"""No policy of the broker's loses a confirmed message in silence, even while PostgreSQL is away."""

import json
from contextlib import ExitStack, closing, suppress

import psycopg
import pytest

from taskcore import App, Publisher, ServerUnavailable, TaskcoreError
from taskcore.bus import permissions, topology
from taskcore.bus.address import Address
from taskcore.bus.canary import Canary
from taskcore.bus.intake_queue import IntakeConsumer
from taskcore.stack.rabbitmq import RabbitMQ
from taskcore.store.db.database import Database
from taskcore_master.messages import dropped as dropped_module
from taskcore_master.messages import intake as intake_module
from taskcore_master.messages.canary import check_canary
from taskcore_master.messages.dropped import Dropped
from taskcore_master.messages.intake import Intake
from tests.harness import production
from tests.harness.fleet import as_role
from tests.harness.proxy import Proxy
from tests.harness.waiting import until

app = App("policies")


@app.task(message="tick")
def count(ctx, n: int): ...


HARSH = {"message-ttl": 1, "max-length": 1, "overflow": "drop-head", "delivery-limit": 0}
ARGUMENTS_OF_0_1 = {
    "x-queue-type": "quorum",
    "x-single-active-consumer": True,
    "x-delivery-limit": -1,
}
# Each virtual host's policy on every queue. With a limit of 0, one spent delivery drops a message.
POLICIES = {
    "strict": {"delivery-limit": 0},
    "lenient": {"delivery-limit": 20},
    "spent": {"delivery-limit": 0},
    "short": {"max-length": 2},
    "dropping": {"max-length": 2, "overflow": "drop-head", "dead-letter-exchange": "elsewhere"},
    "ttl": {"message-ttl": 100},
    "expires": {"expires": 1_000},
    "imported": HARSH,
    "upgraded": {"delivery-limit": 20},
}


class Broker(RabbitMQ):
    def _write_configuration(self, identity):
        super()._write_configuration(identity)
        path = self.directory / "definitions.json"
        definitions = json.loads(path.read_text())
        rights = [each for each in definitions["permissions"] if each["vhost"] == "taskcore"]
        for host, policy in POLICIES.items():
            definitions["vhosts"].append({"name": host})
            definitions["permissions"] += [each | {"vhost": host} for each in rights]
            broad = {"vhost": host, "name": "all", "pattern": ".*", "apply-to": "queues"}
            definitions["policies"].append(broad | {"priority": 0, "definition": policy})
        for part, ours in permissions.topology("imported").items():
            definitions[part] = definitions.get(part, []) + ours
        definitions["policies"] += permissions.policies("upgraded")
        old = {"vhost": "upgraded", "name": "taskcore.intake", "arguments": ARGUMENTS_OF_0_1}
        definitions["queues"].append(old | {"durable": True, "auto_delete": False})
        operators = {
            "pattern": "intake",
            "priority": 0,
            "apply-to": "queues",
            "definition": {"message-ttl": 1},
        }
        definitions["parameters"] = [
            {"vhost": "upgraded", "component": "operator_policy", "name": "op", "value": operators}
        ]
        path.write_text(json.dumps(definitions))
        (self.directory / "advanced.config").write_text(
            "[{rabbit, [{consumer_timeout, 300}, {channel_tick_interval, 100},"
            " {quorum_tick_interval, 500}]}]."
        )


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """Gives a master's URL for a virtual host."""
    broker = Broker(tmp_path_factory.mktemp("broker"), fetch=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("TASKCORE_BROKER_CA_FILE", raising=False)  # it has no TLS
        try:
            broker.start()
            yield lambda name: f"{as_role(broker.url, 'master').rpartition('/')[0]}/{name}"
        finally:
            broker.kill()
            broker.stop()


class Master:
    """The duties for messages, stepped by the test, behind a link to PostgreSQL that can fail."""

    def __init__(self, fleet, url):
        self.link = Proxy(fleet.database_url)
        self.database = Database(self.link.url, timeout=30)
        self.intake, self.dropped = Intake(self.database, url), Dropped(self.database, url)

    def step(self):
        """Whether it went well."""
        with suppress(TaskcoreError):
            self.dropped.step()
        with suppress(TaskcoreError):
            self.intake.step()
            return True
        return False

    def lose_database(self):
        self.link.refusing = True
        self.link.cut()

    def close(self):
        for duty in (self.intake, self.dropped):
            if duty._consumer:
                duty._consumer.close()
        self.database.close()
        self.link.close()


@pytest.fixture
def start(own, monkeypatch):
    for module in (intake_module, dropped_module):
        monkeypatch.setattr(module, "RECEIVE_SECONDS", 0.05)
        monkeypatch.setattr(module, "CHECK_SECONDS", 0)
    monkeypatch.setattr(intake_module, "_HAND_OVER_SECONDS", 0.1)
    with ExitStack() as stack:
        yield lambda url: stack.enter_context(closing(Master(own, url)))


def publish(url, numbers):
    with Publisher(url) as publisher:
        for n in numbers:
            publisher.publish("tick", {"n": n})


def counted(fleet):
    return [each["n"] for [each] in fleet.sql("select params from taskcore.runs order by id")]


def alerts(fleet):
    return fleet.sql("select kind, task from taskcore.alerts")


def take(fleet, masters, how_many):
    until(lambda: [each.step() for each in masters] and len(counted(fleet)) == how_many, every=0)


def set_read_only(fleet, is_on):
    [(name,)] = fleet.sql("select current_database()")
    with fleet.connect(autocommit=True) as conn:
        conn.execute("set default_transaction_read_only = off")
        conn.execute(f'alter database "{name}" set default_transaction_read_only = {is_on}')
    if production.IS_ON:  # only new sessions get the setting, and a pooler keeps its old ones
        with suppress(psycopg.OperationalError):
            fleet.sql(
                "select pg_terminate_backend(pid) from pg_stat_activity "
                "where datname = current_database() and pg_has_role(usesysid, 'usage') "
                "order by pid = pg_backend_pid()"
            )


@pytest.mark.parametrize("outage", ["away", "read-only"])
def test_an_outage_spends_no_delivery(own, host, start, outage):
    url = host("strict")
    masters = [start(url), start(url)]
    assert all(each.step() for each in masters)
    publish(url, range(10))
    until(lambda: len(masters[0].intake._consumer.peek(10, 1)) == 10)
    set_read_only(own, outage == "read-only")
    for each in masters:
        each.link.refusing = outage == "away"
        each.link.cut()
    publish(url, range(10, 20))
    for each in masters:
        with suppress(TaskcoreError):
            each.dropped.step()
    for _ in range(25):
        with closing(Master(own, url)) as restarted:
            restarted.link.refusing = outage == "away"
            assert not any(each.step() for each in [*masters, restarted])
    set_read_only(own, False)
    for each in masters:
        each.link.refusing = False
    take(own, masters, 20)
    assert counted(own) == list(range(20))


def test_nor_do_masters_that_start_during_one(own, host, start):
    publish(url := host("strict"), range(10))
    for _ in range(3):
        with closing(Master(own, url)) as restarted:
            restarted.lose_database()
            assert not any(restarted.step() for _ in range(3))
    take(own, [start(url)], 10)


def test_nor_does_a_frozen_database_that_outlasts_heartbeats_and_the_consumer_timeout(
    own, host, start, monkeypatch
):
    monkeypatch.setattr(topology, "HEARTBEAT_SECONDS", 2)
    topology.check(host("strict"))
    url = host("strict")
    master = start(url)
    assert master.step()
    publish(url, range(3))
    # It is left without a step, as if in a statement, until RabbitMQ has dropped a silent client.
    with topology.visit(Address(url)) as watcher:
        silent = topology.kombu_connection(Address(url))
        queue = silent.default_channel.queue_declare("taskcore.canary", passive=True)[0]
        silent.default_channel.basic_consume(queue)
        ask = watcher.default_channel.queue_declare
        until(lambda: ask(queue, passive=True).consumer_count)
        until(lambda: not ask(queue, passive=True).consumer_count, every=0.2)
        topology.abandon(silent)
    take(own, [master], 3)


def test_a_master_that_alone_has_lost_the_database_hands_over(own, host, start):
    url = host("lenient")
    first, second = start(url), start(url)
    assert first.step() and second.step()
    publish(url, range(5))
    until(lambda: first.intake._consumer.peek(1, 1))
    first.lose_database()
    take(own, [first, second], 5)
    assert counted(own) == list(range(5))


def test_a_full_queue_refuses_its_senders_and_keeps_what_it_confirmed(own, host, start):
    confirmed = []
    with (
        pytest.raises(ServerUnavailable, match="queue is full"),
        Publisher(host("short")) as sender,
    ):
        for n in range(100):
            sender.publish("tick", {"n": n})
            confirmed.append(n)
    master = start(host("short"))
    until(lambda: master.step() and len(counted(own)) >= len(confirmed), every=0)
    assert counted(own)[: len(confirmed)] == confirmed != []


def rescue(fleet, master, how_many):
    until(lambda: master.dropped.step() == 0 and len(fleet.client.rejected()) == how_many, every=0)
    assert alerts(fleet) == [("messages_dropped", "count")]
    assert "RabbitMQ dropped it" in fleet.client.rejected()[0]["reason"]
    assert {each["result"] for each in fleet.owner.resend(None)} == {"taken"}


def test_what_a_policy_drops_is_kept_as_rejected(own, host, start):
    publish(host("dropping"), range(4))
    master = start(host("dropping"))
    rescue(own, master, 2)
    take(own, [master], 4)
    assert counted(own) == list(range(4))


def test_so_is_a_message_whose_master_died_with_its_last_delivery(own, host, start):
    publish(url := host("spent"), [7])
    with closing(IntakeConsumer(Address(url))) as consumer:
        until(lambda: consumer.peek(1, 1))
    rescue(own, start(url), 1)
    assert counted(own) == [7]


def test_and_one_that_an_operator_policy_drops_from_the_queue_that_0_1_made(own, host, start):
    publish(url := host("upgraded"), range(3))
    master = start(url)
    rescue(own, master, 3)
    assert master.step() and counted(own) == [0, 1, 2]


def test_the_imported_definitions_keep_a_broad_policy_away(own, host, start):
    publish(url := host("imported"), range(5))
    with closing(IntakeConsumer(Address(url))) as consumer:
        until(lambda: len(consumer.peek(5, 1)) == 5)
    take(own, [start(url)], 5)
    assert counted(own) == list(range(5))


@pytest.mark.parametrize("policy", ["ttl", "expires"])
def test_a_policy_that_deletes_waiting_messages_alerts_before_any_is_sent(own, host, policy):
    canary = Canary(Address(host(policy)))

    def is_told():
        with suppress(ServerUnavailable):  # the queue may expire at any moment
            check_canary(database, canary)
        return alerts(own)

    with closing(Database(as_role(own.database_url, "master"))) as database:
        assert until(is_told, every=0.3) == [("broker_loses", "count")]


def test_a_broker_that_keeps_messages_raises_no_alert(own, host):
    canary = Canary(Address(host("imported")))
    with closing(Database(own.database_url)) as database:
        for _ in range(3):
            check_canary(database, canary)
    assert canary.is_there() and alerts(own) == []
