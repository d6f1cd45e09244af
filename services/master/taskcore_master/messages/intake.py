"""Takes messages in from taskcore.triggers, in order, and acknowledges them after the commit."""

import time
import uuid
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import prometheus_client
import structlog

from taskcore.bus import topology
from taskcore.bus.address import Address
from taskcore.bus.intake_queue import PREFETCH, IntakeConsumer
from taskcore.client.intake import Outcome, Router
from taskcore.model.errors import InvalidInput, TaskcoreError
from taskcore.model.message import Message
from taskcore.store.db.database import Database
from taskcore.store.messages import messages

log = structlog.get_logger()
MESSAGES = prometheus_client.Counter(
    "taskcore_messages", "Trigger messages, once for each task that they reach.", ["outcome"]
)
# Half, so that the broker sends the next batch while this one is stored.
_LARGEST_BATCH = PREFETCH // 2
RECEIVE_SECONDS = 1.0
_RETRY_SECONDS = 0.05
_TIMEOUT_SECONDS = 30.0
_PRUNE_SECONDS = 60.0
CHECK_SECONDS = 2.0
# How long a master without its database waits before it hands the intake to another. It is longer
# than the database timeout, so that the other has noticed if it has lost the database too.
_HAND_OVER_SECONDS = 40.0


class _TakenOver(TaskcoreError):
    pass


class _Batch(NamedTuple):
    """The oldest `size` unacknowledged messages. `matched` has the digests of the repeats."""

    id: str
    size: int
    matched: Counter[str]


class Intake:
    """Subscribes only while it can write to the database.

    During an outage of the database it keeps the messages that it has received. Returning them to
    RabbitMQ would count as a delivery, and a policy may allow only a few.
    """

    def __init__(self, database: Database, broker_url: str) -> None:
        self._database = database
        self._address = Address(broker_url)
        self._router = Router()
        self._consumer: IntakeConsumer | None = None
        for outcome in ("taken", "repeated", "defeated", "rejected"):
            MESSAGES.labels(outcome)

    def _connect(self) -> float:
        messages.check_writable(self._database)
        self._consumer = IntakeConsumer(self._address)
        self._size = 1
        self._epoch: int | None = None
        self._blocked_since: float | None = None
        self._other_master_since: float | None = None
        self._unconfirmed: _Batch | None = None
        self._next_check = time.monotonic() + CHECK_SECONDS
        self._postpone_pruning()
        return 0

    def _postpone_pruning(self) -> None:
        """After an outage, old digests are needed until the redeliveries are in."""
        self._next_pruning = time.monotonic() + _PRUNE_SECONDS

    def step(self) -> float:
        if self._consumer is None:
            return self._connect()
        try:
            if time.monotonic() > self._next_check:
                self._check_database(self._consumer)
            self._resolve_lost_commit(self._consumer)
            if batch := self._consumer.peek(self._size, RECEIVE_SECONDS):
                self._take(self._consumer, batch)
            if time.monotonic() > self._next_pruning:
                more = messages.prune(self._database, 5_000)
                self._next_pruning = time.monotonic() + (0 if more else _PRUNE_SECONDS)
        except messages.Contended:
            # Try the same message again, because later ones may be about the same key.
            self._size, self._blocked_since = 1, self._blocked_since or time.monotonic()
            if time.monotonic() - self._blocked_since > _TIMEOUT_SECONDS:
                raise
            return _RETRY_SECONDS
        except Exception as error:
            self._next_check = 0
            self._postpone_pruning()
            if isinstance(error, _TakenOver) or self._consumer.is_closed:
                self._consumer.close()
                self._consumer = None
            raise
        return 0

    def _check_database(self, consumer: IntakeConsumer) -> None:
        try:
            messages.check_writable(self._database)
        except TaskcoreError:
            consumer.close_if_empty()
            if not consumer.is_closed and self._should_hand_over(consumer):
                consumer.close()
            raise
        self._next_check, self._other_master_since = time.monotonic() + CHECK_SECONDS, None

    def _should_hand_over(self, consumer: IntakeConsumer) -> bool:
        """Whether another master has been able to reach the database for long enough.

        Each master that can reach it consumes the queue of dropped messages.
        """
        now, others = time.monotonic(), consumer.count_consumers(topology.DROPPED)
        self._other_master_since = (self._other_master_since or now) if others else None
        return now - (self._other_master_since or now) > _HAND_OVER_SECONDS

    def _resolve_lost_commit(self, consumer: IntakeConsumer) -> None:
        """Finds out whether the last batch was committed, if the answer to its commit was lost.

        Messages without an id would otherwise be stored twice.
        """
        if self._unconfirmed and messages.was_stored(self._database, self._unconfirmed.id):
            self._finish(consumer, self._unconfirmed)
        self._unconfirmed = None

    def _take(self, consumer: IntakeConsumer, batch: Sequence[Message]) -> None:
        if self._epoch is None:
            self._epoch, digests = messages.take_over(self._database, PREFETCH)
            self._just_taken = Counter(digests)
            consumer.check()
        fresh, matched = self._without_redeliveries(batch)
        storing = self._unconfirmed = _Batch(uuid.uuid4().hex, len(batch), matched)
        try:
            outcome = self._store(fresh, storing.id)
        except InvalidInput as error:
            if len(batch) > 1:
                self._size = 1
                return
            outcome = self._store(fresh, storing.id, refusal=error.sentence)
        self._size, self._blocked_since = min(2 * self._size, _LARGEST_BATCH), None
        for name, count in outcome.counts.items():
            MESSAGES.labels(name).inc(count)
        if outcome.rejections:
            MESSAGES.labels("rejected").inc(len(outcome.rejections))
            log.warning("rejected messages; see `taskcore rejected`", count=len(outcome.rejections))
        self._finish(consumer, storing)

    def _finish(self, consumer: IntakeConsumer, stored: _Batch) -> None:
        self._unconfirmed = None
        self._just_taken.subtract(stored.matched)
        MESSAGES.labels("repeated").inc(stored.matched.total())
        consumer.acknowledge(stored.size)

    def _without_redeliveries(self, batch: Sequence[Message]) -> tuple[list[Message], Counter[str]]:
        """Leaves out redelivered messages with no id that an earlier connection has stored.

        Each stored digest matches only one message, since a sender may publish the same body twice.
        """
        fresh, matched = [], Counter[str]()
        for message in batch:
            digest = message.digest() if message.redelivered and not message.id else ""
            if digest and matched[digest] < self._just_taken[digest]:
                matched[digest] += 1
            else:
                fresh.append(message)
        return fresh, matched

    def _store(self, batch: Sequence[Message], id: str, refusal: str | None = None) -> Outcome:
        with messages.intake_transaction(self._database) as transaction:
            if transaction.epoch != self._epoch:
                raise _TakenOver("Another master has taken over the messages.")
            transaction.remember_digests([each.digest() for each in batch if not each.id], id)
            if refusal is None:
                return self._router.take(transaction, batch)
            rejections = [messages.Rejection(0, message, None, refusal) for message in batch]
            transaction.reject(rejections)
            return Outcome(Counter(), rejections)
