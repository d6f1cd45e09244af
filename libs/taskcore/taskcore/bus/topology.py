"""The exchanges and queues, and how kombu reaches the broker."""

import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import kombu
from amqp.exceptions import AccessRefused

from taskcore import settings
from taskcore.bus.address import Address, Node
from taskcore.model.errors import ServerUnavailable
from taskcore.model.sentences import sentence

HEARTBEAT_SECONDS = 5
CONNECT_SECONDS = 5
_ANSWER_SECONDS = 10
# Each runner's own queue begins with this.
RUNNER_QUEUES = "taskcore.runner."

# Routed by queue: a task has runs to claim, or a batch has items.
DISPATCH = kombu.Exchange("taskcore.dispatch", "topic")
# To every runner: a run is to pause or stop.
CONTROL = kombu.Exchange("taskcore.control", "fanout")
# Public: each ending of a run, as run.<state>.<task>.
EVENTS = kombu.Exchange("taskcore.events", "topic")
# Public: messages that start runs, and set or cancel timers.
TRIGGERS = kombu.Exchange("taskcore.triggers", "topic")
EXCHANGES = (DISPATCH, CONTROL, EVENTS, TRIGGERS)

# A quorum queue that by itself drops nothing. A policy can overrule each of these.
_DROP_NOTHING = {
    "x-queue-type": "quorum",
    # Otherwise a message is dropped once masters have reconnected 20 times.
    "x-delivery-limit": -1,
    # If a policy limits its length, senders are refused. Otherwise the oldest messages would go.
    "x-overflow": "reject-publish",
    # 23 days, for a master to hold messages while PostgreSQL is away.
    "x-consumer-timeout": 2_000_000_000,
}


def _fed_by_own_exchange(name: str) -> kombu.Queue:
    return kombu.Queue(name, kombu.Exchange(name, "fanout"), queue_arguments=_DROP_NOTHING)


# Whatever RabbitMQ drops from the intake queue.
DROPPED = _fed_by_own_exchange("taskcore.dropped")
# Holds one message for ever, unless RabbitMQ deletes messages that wait.
CANARY = _fed_by_own_exchange("taskcore.canary")
# Bound to every topic, so that a message which no task takes is stored as rejected, not dropped.
INTAKE = kombu.Queue(
    "taskcore.intake",
    TRIGGERS,
    "#",
    queue_arguments={
        **_DROP_NOTHING,
        "x-single-active-consumer": True,
        "x-dead-letter-exchange": DROPPED.name,
        "x-dead-letter-strategy": "at-least-once",
    },
)
QUEUES = (INTAKE, DROPPED, CANARY)
# A queue's arguments cannot be changed. An intake queue that release 0.1 declared has only these,
# and the policy from `permissions.policies` adds the rest.
_ARGUMENTS_OF_0_1 = ("x-queue-type", "x-single-active-consumer", "x-delivery-limit")
ACCESS_REFUSED = 403
_PRECONDITION_FAILED = 406
_MORE_RIGHTS = sentence(
    "broker_rights_hint", ". Import the rabbitmq.json that this release's `taskcore roles` writes."
)


def kombu_connection(address: Address) -> kombu.Connection:
    """Connected, to the first node that answers."""
    try:
        return address.connect(_connect)
    except ConnectionError as error:
        raise unavailable(error) from error


def _connect(node: Node) -> kombu.Connection:
    # Without server_hostname, kombu would not check the name in the certificate.
    tls = {"server_hostname": node.host, "cert_reqs": ssl.CERT_REQUIRED, "ca_certs": node.ca_file}
    connection = kombu.Connection(
        hostname=node.host,
        port=node.port,
        userid=node.user,
        password=node.password,
        virtual_host=node.virtual_host,
        transport="pyamqp",
        ssl=tls if node.tls else False,
        heartbeat=HEARTBEAT_SECONDS,
        connect_timeout=CONNECT_SECONDS,
        transport_options={"max_retries": 0},
    )
    connection.ensure_connection(max_retries=0)
    # py-amqp's own read_timeout does not help: once a frame has begun, it retries for ever.
    _limit_waits(connection, _ANSWER_SECONDS)
    _ = connection.default_channel
    return connection


def abandon(connection: kombu.Connection) -> None:
    """Drops the connection. An orderly close of AMQP or TLS would wait if the broker is frozen."""
    if connection.connected:
        _limit_waits(connection, 0.1)
    connection.collect()


def _limit_waits(connection: Any, seconds: float) -> None:
    connection.connection.transport.sock.settimeout(seconds)


@contextmanager
def visit(address: Address) -> Iterator[kombu.Connection]:
    """A connection for a few requests."""
    connection = kombu_connection(address)
    try:
        yield connection
        connection.close()
    except Exception as error:
        abandon(connection)
        raise unavailable(error) from error


def declare(connection: Any, queue: Any) -> None:
    """With its exchange and its binding. The connection is kombu's or pika's."""
    arguments = queue.queue_arguments
    try:
        _declare(connection.channel(), queue, arguments)
    except Exception as error:
        if queue is not INTAKE or reply_code(error) != _PRECONDITION_FAILED:
            raise
        _declare(connection.channel(), queue, {name: arguments[name] for name in _ARGUMENTS_OF_0_1})


def _declare(channel: Any, queue: Any, arguments: Mapping[str, object]) -> None:
    exchange = queue.exchange
    channel.exchange_declare(exchange.name, exchange.type, durable=True, auto_delete=False)
    channel.queue_declare(queue.name, durable=True, auto_delete=False, arguments=arguments)
    channel.queue_bind(queue.name, exchange.name, queue.routing_key)
    channel.close()


def reply_code(error: object) -> int | None:
    """The broker's reason for closing a channel, in either library's error."""
    return getattr(error, "reply_code", None)


def check(url: str) -> None:
    """Logs in, or says why it cannot. Declares the exchanges and the queues, if it may."""
    with visit(Address(url)) as connection, suppress(AccessRefused):
        for exchange in EXCHANGES:
            exchange(connection.default_channel).declare()
        for queue in QUEUES:
            declare(connection, queue)


def unavailable(cause: object) -> ServerUnavailable:
    if isinstance(cause, ServerUnavailable):
        return ServerUnavailable(*cause.args)
    remedy = _MORE_RIGHTS if reply_code(cause) == ACCESS_REFUSED else ""
    return ServerUnavailable(
        sentence(
            "broker_unavailable",
            "RabbitMQ at {setting} is not available: {cause}{remedy}",
            setting=settings.BROKER_URL,
            cause=cause if str(cause) else repr(cause),
            remedy=remedy,
        )
    )
