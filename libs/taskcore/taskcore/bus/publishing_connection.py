"""A publishing connection. A message counts as sent only once the broker confirms it."""

import ssl
import threading
import time
from collections.abc import Callable
from typing import Any

import pika

from taskcore.bus import topology
from taskcore.bus.address import Address, Node
from taskcore.model.sentences import sentence

_CONFIRM_SECONDS = 10
_POLL_SECONDS = 0.1


class PublishingConnection:
    """Safe to share between threads. After any fault it must be replaced by a new one."""

    def __init__(self, address: Address, declare: Callable[[Any], None]) -> None:
        self._sent = 0
        self._settled = 0  # every message up to this one is confirmed
        self._ahead: set[int] = set()
        self._fault: str | None = None
        self._has_persistent = False
        self._returned: list[object] | None = None  # only during a probe
        self._sending = threading.Lock()
        self._changed = threading.Condition()
        self._connection = address.connect(_connect)
        try:
            declare(self._connection)
            self._channel = self._connection.channel()
            self._channel.add_on_return_callback(self._on_return)
            self._channel.confirm_delivery(self._on_confirm)
        except BaseException:
            self.close()
            raise

    @property
    def is_open(self) -> bool:
        return self._fault is None and self._channel.is_open

    def publish(
        self, exchange: str, routing_key: str, body: str, properties: Any, mandatory: bool = False
    ) -> int:
        """Returns the message's number, which is its place in the order that the broker sees."""
        with self._sending:
            self._has_persistent |= properties.delivery_mode == 2
            try:
                self._channel.basic_publish(
                    exchange, routing_key, body.encode(), properties, mandatory
                )
            except BaseException:
                # The broker may or may not have numbered this message, so the numbers in later
                # confirms can no longer be matched to messages.
                self._fault = self._fault or sentence(
                    "broker_send_failed", "a message could not be sent"
                )
                raise
            self._sent += 1
            return self._sent

    def probe(self, exchange: str, routing_key: str, body: str, properties: Any) -> bool:
        """Publishes and waits. False only if the broker says that no queue took the message.

        No other thread may publish meanwhile.
        """
        returned = self._returned = []
        try:
            self.wait_for_confirms(self.publish(exchange, routing_key, body, properties, True))
        finally:
            self._returned = None
        return not returned

    def wait_for_confirms(self, up_to: int | None = None) -> str | None:
        """Returns the fault, if there is one."""
        last = self._sent if up_to is None else up_to
        ends = time.monotonic() + _CONFIRM_SECONDS
        with self._changed:
            while self._fault is None and self._settled < last:
                # pika silently drops a message that is published on a closed channel.
                if not self._channel.is_open:
                    self._fault = sentence("broker_closed_connection", "it closed the connection")
                elif time.monotonic() > ends:
                    self._fault = sentence(
                        "broker_confirmed_nothing",
                        "it confirmed nothing for {seconds}s",
                        seconds=_CONFIRM_SECONDS,
                    )
                else:
                    self._changed.wait(_POLL_SECONDS)
            return self._fault

    def close(self) -> None:
        self._connection.abort(timeout=1)

    def _on_return(self, *message: object) -> None:
        # A return comes before its confirm, and on the same thread.
        if (returned := self._returned) is not None:
            returned.append(message)
        else:
            self._fault = sentence("broker_routed_nowhere", "no queue took a message")

    def _on_confirm(self, frame: Any) -> None:
        tag = frame.method.delivery_tag
        with self._changed:
            # Ignore a nack if only notifications were sent. The broker nacks one whenever a
            # runner's queue is deleted at that moment, and that loses no work.
            if self._has_persistent and not isinstance(frame.method, pika.spec.Basic.Ack):
                self._fault = sentence(
                    "broker_refused_message",
                    "it refused a message, as it does when a queue is full",
                )
            self._ahead.update(
                range(self._settled + 1, tag + 1) if frame.method.multiple else [tag]
            )
            while self._settled + 1 in self._ahead:
                self._settled += 1
                self._ahead.remove(self._settled)
            self._changed.notify_all()


def _connect(node: Node) -> Any:
    tls = node.tls and pika.SSLOptions(ssl.create_default_context(cafile=node.ca_file), node.host)
    return pika.Connection(
        pika.ConnectionParameters(
            node.host,
            node.port,
            node.virtual_host,
            pika.PlainCredentials(node.user, node.password),
            ssl_options=tls or None,
            heartbeat=topology.HEARTBEAT_SECONDS,
            blocked_connection_timeout=_CONFIRM_SECONDS,
            stack_timeout=topology.CONNECT_SECONDS,
        )
    )
