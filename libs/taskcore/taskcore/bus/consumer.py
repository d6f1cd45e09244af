"""Receives notifications of work and of halts from RabbitMQ, for a runner."""

import json
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import kombu
from amqp.exceptions import NotFound

from taskcore.bus import topology
from taskcore.bus.address import Address


class NotificationConsumer:
    """Its queue is deleted with its connection. The heartbeat finds any work that it misses."""

    def __init__(
        self,
        url: str,
        queues: Sequence[str] | None,
        on_notification: Callable[[dict[str, Any]], None],
    ) -> None:
        self._address = Address(url)
        self._queues = queues or ["#"]
        self._on_notification = on_notification
        self._connection: kombu.Connection | None = None

    def listen(self, seconds: float) -> None:
        """Passes on the messages that come in `seconds`, or else only connects."""
        try:
            if self._connection is None:
                return self._subscribe()
            until = time.monotonic() + seconds
            while (left := until - time.monotonic()) > 0:
                with suppress(TimeoutError):
                    self._connection.drain_events(timeout=left)
            self._connection.heartbeat_check()
        except Exception as error:
            if self._connection is not None:
                topology.abandon(self._connection)
                self._connection = None
            raise topology.unavailable(error) from error

    def _subscribe(self) -> None:
        self._connection = topology.kombu_connection(self._address)
        try:
            self._consume(self._connection.default_channel)
        except NotFound:
            # The exchanges are declared only when they are missing, because a runner's user may
            # lack the right. Then this fails, until a master has declared them.
            channel = self._connection.channel()
            for exchange in topology.EXCHANGES:
                exchange(channel).declare()
            self._consume(channel)

    def _consume(self, channel: Any) -> None:
        name = f"{topology.RUNNER_QUEUES}{uuid.uuid4().hex}"
        queue = kombu.Queue(name, durable=False, exclusive=True, max_length=10_000)(channel)
        queue.declare()
        queue.bind_to(topology.CONTROL)
        for routing_key in self._queues:
            queue.bind_to(topology.DISPATCH, routing_key)
        consumer = kombu.Consumer(
            channel, [queue], no_ack=True, auto_declare=False, on_message=self._on_message
        )
        consumer.consume()

    def _on_message(self, message: Any) -> None:
        with suppress(ValueError, TypeError, KeyError):
            if isinstance(fields := json.loads(message.body), dict):
                self._on_notification(fields)
