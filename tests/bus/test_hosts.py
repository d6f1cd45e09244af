"""A list of broker hosts. Each here is a proxy in front of the one real broker."""

from contextlib import closing, suppress

import pytest

from taskcore import InvalidInput, Publisher, ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.consumer import NotificationConsumer
from taskcore.bus.publisher import BusPublisher
from tests.harness.proxy import Proxy
from tests.harness.waiting import until


@pytest.fixture
def hosts(servers):
    with closing(Proxy(servers.broker_url)) as first, closing(Proxy(servers.broker_url)) as second:
        yield first, second, f"{first.url};{second.url}"
    with topology.kombu_connection(Address(servers.broker_url)) as connection:
        topology.INTAKE(connection.default_channel).purge()


def test_a_publisher_goes_on_at_the_next_host_and_names_all_once_none_is_left(hosts):
    first, second, url = hosts
    with Publisher(url) as publisher:
        publisher.publish("a", {})
        first.close()
        assert publisher.publish("a", {}, id="second") == "second"
        second.close()
        with pytest.raises(ServerUnavailable) as raised:
            publisher.publish("a", {})
    assert str(raised.value).count("127.0.0.1:") >= 2


def test_notifications_flow_again_through_the_next_host(hosts):
    first, _, url = hosts
    heard = []
    consumer = NotificationConsumer(url, ["hosts"], heard.append)

    def is_heard(word):
        with suppress(ServerUnavailable):
            publisher.tell(topology.DISPATCH.name, "hosts", f'{{"word": "{word}"}}')
            publisher.confirm()
        with suppress(ServerUnavailable):
            consumer.listen(0.05)
        return {"word": word} in heard

    with closing(BusPublisher(url)) as publisher:
        until(lambda: is_heard("before"))
        first.close()
        until(lambda: is_heard("after"))


@pytest.mark.parametrize("url", ["amqp://u:p@a,b/v", "amqp://u:p@a:1,b:2/v", "amqp://a;b"])
def test_another_way_to_list_hosts_is_refused(url):
    with pytest.raises(InvalidInput, match="join whole URLs with semicolons"):
        Address(url)
