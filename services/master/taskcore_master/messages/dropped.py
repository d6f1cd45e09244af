"""Stores as rejected the messages that RabbitMQ has dropped from the intake queue."""

import time

import structlog

from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.intake_queue import IntakeConsumer
from taskcore.model.errors import TaskcoreError
from taskcore.model.sentences import sentence
from taskcore.store.db.database import Database
from taskcore.store.messages import messages
from taskcore_master.messages.intake import CHECK_SECONDS, MESSAGES, RECEIVE_SECONDS

log = structlog.get_logger()
_MOST = 500
_REASON = sentence(
    "message_dropped_by_broker",
    "RabbitMQ dropped it before a master took it in, by its own expiration or "
    "by a policy's message-ttl, max-length or delivery-limit.",
)
_WARNING = sentence(
    "broker_dropped_messages",
    "RabbitMQ has dropped trigger messages before a master took them in. They "
    "are kept as rejected, and can be sent again. Exclude Taskcore's queues "
    "from the policy that drops them.",
)


class Dropped:
    """Rejects them instead of taking them in, since later messages may have used the same keys.

    It consumes its queue only while it can write to the database, or has unacknowledged messages.
    So the number of consumers tells another master whether it can hand the intake over.
    """

    def __init__(self, database: Database, broker_url: str) -> None:
        self._database = database
        self._address = Address(broker_url)
        self._consumer: IntakeConsumer | None = None
        self._next_check = 0.0

    def step(self) -> float:
        if self._consumer is None or self._consumer.is_closed:
            messages.check_writable(self._database)
            self._consumer = IntakeConsumer(self._address, topology.DROPPED)
        elif batch := self._consumer.peek(_MOST, RECEIVE_SECONDS):
            with messages.intake_transaction(self._database) as transaction:
                transaction.reject(
                    [messages.Rejection(n, each, None, _REASON) for n, each in enumerate(batch)]
                )
                transaction.alert("messages_dropped", _WARNING)
            MESSAGES.labels("rejected").inc(len(batch))
            log.warning("the broker dropped messages; see `taskcore rejected`", count=len(batch))
            self._consumer.acknowledge(len(batch))
        elif time.monotonic() > self._next_check:
            self._check_database(self._consumer)
        return 0

    def _check_database(self, consumer: IntakeConsumer) -> None:
        try:
            messages.check_writable(self._database)
        except TaskcoreError:
            consumer.close_if_empty()
            raise
        self._next_check = time.monotonic() + CHECK_SECONDS
