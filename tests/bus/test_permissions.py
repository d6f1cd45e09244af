"""What each of the broker's users may do."""

import kombu
import pytest
from amqp import Message
from amqp.exceptions import AccessRefused

from taskcore import Publisher, ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.topology import CONTROL, DISPATCH, EVENTS, INTAKE, TRIGGERS
from taskcore.stack.logins import with_login
from tests.harness.fleet import as_role


def publish_to(exchange):
    def act(channel):
        channel.confirm_select()
        channel.basic_publish_confirm(Message("{}"), exchange, "nothing.here")

    return act


def subscribe(queue, exchange):
    return lambda channel: kombu.Queue(
        queue,
        bindings=[kombu.binding(kombu.Exchange(exchange.name, no_declare=True), "#")],
        exclusive=True,
        durable=False,
    )(channel).declare()


ACTS = {
    "send a trigger": (publish_to(TRIGGERS.name), "publisher caller runner master"),
    "send a work notification": (publish_to(DISPATCH.name), "master"),
    "halt a run": (publish_to(CONTROL.name), "master"),
    "send an event": (publish_to(EVENTS.name), "master"),
    "write to any queue": (publish_to(""), ""),
    "take triggers": (lambda channel: channel.basic_consume(INTAKE.name), "master"),
    "copy triggers as a caller": (subscribe("taskcore.caller.a", TRIGGERS), ""),
    "copy triggers as a runner": (subscribe("taskcore.runner.a", TRIGGERS), ""),
    "receive work notifications": (subscribe("taskcore.runner.b", DISPATCH), "runner"),
    "hear events": (subscribe("taskcore.caller.b", EVENTS), "caller"),
    "declare an exchange": (lambda channel: DISPATCH(channel).declare(), "master"),
}


@pytest.fixture(autouse=True)
def intake(servers):
    topology.check(servers.broker_url)
    yield
    with topology.kombu_connection(Address(servers.broker_url)) as connection:
        INTAKE(connection.default_channel).purge()


@pytest.mark.parametrize("kind", ["publisher", "caller", "runner", "master"])
def test_each_user_can_do_its_own_work_and_no_other(servers, kind):
    address = Address(as_role(servers.broker_url, kind))
    done = set()
    for name, (act, _) in ACTS.items():
        with topology.kombu_connection(address) as connection:
            try:
                act(connection.default_channel)
            except AccessRefused:
                continue
        done.add(name)
    assert done == {name for name, (_, kinds) in ACTS.items() if kind in kinds.split()}


def test_a_publisher_needs_no_more_than_its_own_user(servers):
    url = as_role(servers.broker_url, "publisher")
    topology.check(url)
    with Publisher(url) as publisher:
        assert publisher.publish("a", {}, id="one") == "one"


def test_a_wrong_password_is_named_as_the_cause(servers):
    url = with_login(servers.broker_url, "taskcore_runner", "wr0ng")
    for use in (topology.check, lambda url: Publisher(url).publish("a", {})):
        with pytest.raises(ServerUnavailable, match="ACCESS_REFUSED") as raised:
            use(url)
        assert "wr0ng" not in str(raised.value)
