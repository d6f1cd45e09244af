"""Publishes with confirms, and reconnects when it is next used."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pika

from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.publishing_connection import PublishingConnection

_NOTIFICATION = pika.BasicProperties(content_type="application/json")
# A probe waits for its confirm, which takes about as long as sending this many messages.
_WORTH_A_PROBE = 50


class BusPublisher:
    """For one thread. A message counts as sent only once the broker confirms it.

    pika silently drops a message that is published on a closed channel.
    """

    def __init__(self, url: str) -> None:
        self._address = Address(url)
        self._connection: PublishingConnection | None = None

    def connect(self) -> PublishingConnection:
        if self._connection is None or not self._connection.is_open:
            self.close()
            try:
                self._connection = PublishingConnection(self._address, _declare)
            except Exception as error:
                raise topology.unavailable(error) from error
        return self._connection

    def tell(self, exchange: str, routing_key: str, body: str) -> None:
        """Sends without waiting. The next `confirm` raises if the broker did not get it."""
        with self._sending() as connection:
            connection.publish(exchange, routing_key, body, _NOTIFICATION)

    def store(self, exchange: str, messages: Sequence[tuple[str, str, str]]) -> None:
        """Sends persistent messages, each an id, a routing key and a body, and confirms them.

        The broker drops a message that no queue takes. So if it returns the first of many with one
        routing key, the others are not sent. The next call asks again.
        """
        counts = Counter(routing_key for _, routing_key, _ in messages)
        unrouted = set()
        with self._sending() as connection:
            for message_id, routing_key, body in messages:
                if routing_key in unrouted:
                    continue
                properties = pika.BasicProperties(
                    content_type="application/json", delivery_mode=2, message_id=message_id
                )
                if counts.pop(routing_key, 0) < _WORTH_A_PROBE:
                    connection.publish(exchange, routing_key, body, properties)
                elif not connection.probe(exchange, routing_key, body, properties):
                    unrouted.add(routing_key)
        self.confirm()

    def confirm(self) -> None:
        if self._connection is not None and (fault := self._connection.wait_for_confirms()):
            self.close()
            raise topology.unavailable(fault)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is not None:
            connection.close()

    @contextmanager
    def _sending(self) -> Iterator[PublishingConnection]:
        connection = self._connection or self.connect()
        try:
            yield connection
        except Exception as error:
            self.close()
            raise topology.unavailable(error) from error


def _declare(connection: Any) -> None:
    channel = connection.channel()
    for exchange in topology.EXCHANGES:
        channel.exchange_declare(exchange.name, exchange.type, durable=True)
    channel.close()
