"""What a master's publisher makes of a refusal, and of messages that no queue takes."""

from contextlib import closing

import kombu
import pika
import pytest

from taskcore import ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.publisher import BusPublisher


def test_refused_news_is_no_fault_but_a_refused_event_is(servers):
    full = {"x-max-length": 0, "x-overflow": "reject-publish"}
    queue = kombu.Queue("full", topology.EVENTS, "#", exclusive=True, queue_arguments=full)
    with (
        topology.kombu_connection(Address(servers.broker_url)) as connection,
        closing(BusPublisher(servers.broker_url)) as publisher,
    ):
        queue(connection.default_channel).declare()
        publisher.tell(topology.EVENTS.name, "a", "{}")
        publisher.confirm()
        with pytest.raises(ServerUnavailable, match="refused a message"):
            publisher.store(topology.EVENTS.name, [("id", "a", "{}")])


def test_only_the_first_of_many_events_that_no_queue_takes_is_sent(servers):
    events = [(str(n), ("heard", "heard.too", "later")[n % 3], "{}") for n in range(300)]
    with (
        topology.kombu_connection(Address(servers.broker_url)) as connection,
        closing(BusPublisher(servers.broker_url)) as publisher,
    ):
        publisher.connect()
        queue = kombu.Queue("some", topology.EVENTS, "heard.#", exclusive=True)(connection)
        queue.declare()

        def received():
            taken = iter(lambda: queue.get(no_ack=True), None)
            return [message.properties["message_id"] for message in taken]

        publisher.store(topology.EVENTS.name, events)
        assert received() == [id for id, key, _ in events if key != "later"]
        assert publisher.connect().publish("", "", "{}", pika.BasicProperties()) == 200 + 1 + 1
        queue.bind_to(topology.EVENTS, "later")
        publisher.store(topology.EVENTS.name, events)
        assert received() == [id for id, _, _ in events]
