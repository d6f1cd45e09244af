"""A broker that falls silent and keeps its sockets open."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from taskcore import ServerUnavailable
from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.intake_queue import IntakeConsumer
from tests.harness.proxy import Proxy
from tests.harness.waiting import until


class Halving(Proxy):
    """Once told to, it freezes in the middle of the server's next answer."""

    halving = False

    def _chunks(self, source):
        for data in super()._chunks(source):
            if self.halving and source.getpeername()[1] == self.port:
                self.freeze()
                data = data[:7]  # a frame's header
            yield data


def test_an_answer_that_stops_halfway_is_not_awaited_for_ever(servers, monkeypatch):
    monkeypatch.setattr(topology, "_ANSWER_SECONDS", 0.3)
    with ThreadPoolExecutor() as pool, closing(Halving(servers.broker_url)) as proxy:

        def connected():
            with suppress(ServerUnavailable):
                return topology.kombu_connection(Address(proxy.url))

        connection = until(connected)
        proxy.halving = True
        asked = pool.submit(connection.channel)
        assert isinstance(asked.exception(timeout=30), TimeoutError)
        topology.abandon(connection)


def test_closing_twice_leaves_the_time_out_of_other_sockets_alone(servers, monkeypatch):
    defaults = set()
    monkeypatch.setattr(socket, "setdefaulttimeout", defaults.add)
    consumer = IntakeConsumer(Address(servers.broker_url))
    consumer.close()
    with pytest.raises(ServerUnavailable):
        consumer.check()
    assert defaults <= {None}
