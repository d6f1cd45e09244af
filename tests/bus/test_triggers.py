"""What `Publisher` promises with only a broker."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from taskcore import InvalidInput, Publisher, ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.intake_queue import IntakeConsumer
from tests.harness.proxy import Proxy
from tests.harness.waiting import until


@pytest.fixture
def queue(servers):
    with topology.kombu_connection(Address(servers.broker_url)) as connection:
        bound = topology.INTAKE(connection.default_channel)
        bound.declare()
        bound.purge()  # of what an earlier module's master was killed before acknowledging
        yield bound
        bound.delete()


def received(servers, count):
    with closing(IntakeConsumer(Address(servers.broker_url))) as consumer:
        until(lambda: len(consumer.peek(count, 1)) == count)
        return consumer.peek(count + 1, 0)


def test_threads_may_share_a_publisher(servers, queue):
    with Publisher(servers.broker_url) as publisher, ThreadPoolExecutor(8) as pool:
        ids = list(pool.map(lambda n: publisher.publish("a.b", {"n": n}), range(200)))
    assert sorted(message.id for message in received(servers, 200)) == sorted(set(ids))


def test_many_messages_keep_their_order_ids_and_times(servers, queue):
    with Publisher(servers.broker_url) as publisher:
        publisher.publish_many(
            {"topic": "a", "body": {}, "id": n, "timestamp": "1970-01-02T00:00Z"} for n in range(99)
        )
    assert [(m.id, m.timestamp) for m in received(servers, 99)] == [
        (str(n), 86_400) for n in range(99)
    ]


def test_a_message_is_not_lost_when_the_queue_has_gone(servers, queue):
    with Publisher(servers.broker_url) as publisher:
        publisher.publish("a", {})
        queue.delete()
        publisher.publish("a", {}, id="second")
    assert [message.id for message in received(servers, 1)] == ["second"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_process_connects_for_itself(servers, queue):
    with Publisher(servers.broker_url) as publisher:
        publisher.publish("a", {}, id="before")
        if (child := os.fork()) == 0:
            try:
                publisher.publish("a", {}, id="child")
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        publisher.publish("a", {}, id="after")
    assert [message.id for message in received(servers, 3)] == ["before", "child", "after"]


def test_a_broker_that_is_away_is_named_by_its_setting(servers, queue):
    with closing(Proxy(servers.broker_url)) as proxy, Publisher(proxy.url) as publisher:
        publisher.publish("a", {})
        proxy.lose_answers(b"", every=1)
        with pytest.raises(ServerUnavailable, match="TASKCORE_BROKER_URL"):
            publisher.publish("a", {})
        proxy.lose_answers(b"", every=0)
        assert publisher.publish("a", {}, id="back") == "back"


@pytest.mark.parametrize(
    ("message", "said"),
    [
        ({"topic": "", "body": {}}, "topic is empty"),
        ({"topic": "a" * 256, "body": {}}, "longer than 255"),
        ({"topic": "a", "body": [1]}, "not list"),
        ({"topic": "a", "body": {"a": "\0"}}, "NUL"),
        ({"topic": "a", "body": {}, "id": 1.5}, "The id"),
        ({"topic": "a", "bdy": {}}, 'Did you mean "body"'),
    ],
)
def test_bad_input_is_refused_before_anything_is_sent(servers, message, said):
    with pytest.raises(InvalidInput, match=f"At position 1: .*{said}"):
        Publisher(servers.broker_url).publish_many([{"topic": "a", "body": {}}, message])
