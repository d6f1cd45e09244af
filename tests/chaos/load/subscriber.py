"""Another service, which listens to taskcore.events through a durable queue of its own."""

import json
import time
from contextlib import suppress

import pika

from taskcore.bus.topology import EVENTS

_QUEUE = "chaos.events"


class Subscriber:
    def __init__(self, broker, history):
        self._broker = broker
        self._history = history
        self.drained_at = 0.0  # it has read all that reached its queue before this

    def listen(self, over):
        while not over.wait(0.1):
            address = pika.URLParameters(self._broker.url)
            with suppress(pika.exceptions.AMQPError, OSError):
                try:
                    connection = pika.BlockingConnection(address)
                except pika.adapters.utils.connection_workflow.AMQPConnectorException:
                    continue
                with connection:
                    self._read(connection.channel(), over)

    def _read(self, channel, over):
        channel.exchange_declare(EVENTS.name, EVENTS.type, durable=True)
        channel.queue_declare(_QUEUE, durable=True)
        channel.queue_bind(_QUEUE, EVENTS.name, "#")
        self._history.unheard.append((self.drained_at, time.time()))
        while not over.is_set():
            asked_at = time.time()
            delivery, properties, body = channel.basic_get(_QUEUE)
            if delivery is None:
                self.drained_at = asked_at
                time.sleep(0.2)
            else:
                event = json.loads(body)
                self._history.heard.append((properties.message_id, event["run"], event["state"]))
                channel.basic_ack(delivery.delivery_tag)
