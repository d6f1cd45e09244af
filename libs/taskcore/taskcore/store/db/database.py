"""Connections to PostgreSQL, with timeouts. Errors name the URL's variable, never its value."""

import json
import os
import select
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import Any, Generic, TypeVar

import psycopg
from psycopg import errors, pq
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict

from taskcore import settings
from taskcore.model.errors import InvalidInput, ServerUnavailable
from taskcore.model.sentences import sentence
from taskcore.store.db import session_settings
from taskcore.store.db.causes import explanation
from taskcore.store.db.queries import Query
from taskcore.store.db.wire import Steps, answer, as_text, execute_directly

C = TypeVar("C", bound=psycopg.BaseConnection[Any])

_DEFAULTS = {
    "application_name": "taskcore",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 30_000,
}
# A pooler is detected by its process id, which differs from the server's. Behind one we set nothing
# for the session, since its other clients would inherit the settings.
_SESSION_SETUP = """
    set local statement_timeout = 0;
    select case when pg_backend_pid() <> {pid}
        then 'pooled'
        else left(set_config('tcp_keepalives_idle', '10', false)
                  || set_config('tcp_keepalives_interval', '5', false)
                  || set_config('tcp_user_timeout', '30000', false)
                  || set_config('default_transaction_isolation', 'read committed', false), 0) end
"""
# A pooler keeps a read-only session long after the database takes writes again, or after its
# address has moved from a standby to the primary. So we terminate such a session, and the pooler
# opens a new one. If a session under a second old is read-only, the database itself still is.
_END_STALE_SESSION = """
    select case when current_setting('transaction_read_only') = 'off' then true
                when backend_start < clock_timestamp() - interval '1s'
                then pg_terminate_backend(pid) end
    from pg_stat_get_activity(pg_backend_pid())
"""
_MOST_STALE_SESSIONS = 100
# So that a flood of notifications cannot keep a reader from its work.
_MOST_READS = 2_000
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_IDLE = pq.TransactionStatus.IDLE


class _StaleSession(errors.ReadOnlySqlTransaction):
    """A pooler gave us a read-only session. The next one that it gives may be writable."""


class _IsoTime(Loader):
    """Parses ISO timestamps, for use behind a pooler.

    psycopg's own loader follows the session's DateStyle, and does not see a transaction's setting.
    """

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(bytes(data).decode())


class Connection(psycopg.Connection[Any]):
    """For Taskcore's own statements, which run under its own settings.

    TCP keepalives do not detect a server that acknowledges packets but never answers. So each wait
    for an answer is limited to `timeout` seconds.
    """

    timeout: float | None = None
    is_pooled = False

    def wait(self, gen: Any, *args: Any, **kwargs: Any) -> Any:
        kwargs.setdefault("timeout", self.timeout)
        try:
            return super().wait(gen, *args, **kwargs)
        except errors.ReadOnlySqlTransaction as error:
            if self.close_read_only():
                raise _StaleSession(*error.args) from None
            raise

    def close_read_only(self) -> bool:
        """Closes after a refused write. Returns whether a pooler's next session may be writable."""
        is_stale = self.is_pooled
        if self.is_pooled:
            rollback = "" if self.pgconn.transaction_status == _IDLE else "rollback;"
            with suppress(psycopg.Error):
                ending = execute_directly(self, rollback + _END_STALE_SESSION)
                is_stale = bool(super().wait(ending, timeout=10))
        self.pgconn.finish()
        return is_stale

    def execute(self, query: Any, params: Any = None, **options: Any) -> psycopg.Cursor[Any]:
        if not self._needs_settings():
            return super().execute(query, params, **options)
        # Sent as one message, which the server runs as one transaction. So a client that freezes
        # cannot leave it open with its locks.
        cursor = psycopg.ClientCursor(self)
        text = query if isinstance(query, str) else query.as_string(self)
        cursor.execute(";".join([*session_settings.FOR_TRANSACTION, text]), params)
        for _ in session_settings.FOR_TRANSACTION:
            cursor.nextset()
        return cursor

    @contextmanager
    def transaction(self, *args: Any, **kwargs: Any) -> Iterator[psycopg.Transaction]:
        needs_settings = self._needs_settings()
        with super().transaction(*args, **kwargs) as transaction:
            if needs_settings:
                self.execute(";".join(session_settings.FOR_TRANSACTION))
            yield transaction

    def steps(self, sql: str, params: Sequence[object]) -> Steps:
        """As `execute_directly`, under Taskcore's settings."""
        if self._needs_settings():
            return self._local_settings.execute(self, sql, params)
        return execute_directly(self, sql, params)

    def _needs_settings(self) -> bool:
        return self.is_pooled and self.pgconn.transaction_status == _IDLE

    def json_value(self, sql: str, params: Sequence[object], prepare: bool = False) -> Any:
        """The one value that `sql` selects. Parameters are $1, $2..., and are sent as text.

        `prepare` is for a hot statement that only calls a function, and so has one possible plan.
        """
        if prepare and not self.is_pooled:
            text = self.wait(self._execute_prepared(sql, params))
        else:
            text = self.wait(self.steps(sql, params))
        return json.loads(text) if text else None

    def on_notification(self, on_payload: Callable[[str], None]) -> None:
        """`on_payload` is called during any later statement, and by the two methods below."""
        self.pgconn.notify_handler = lambda notification: on_payload(notification.extra.decode())

    def await_notifications(self, seconds: float, wake_up_pipe: int) -> None:
        """Waits for a notification, or until the file descriptor `wake_up_pipe` is readable.

        It waits at most `seconds`, rounded down to whole milliseconds.
        """
        poll = select.poll()
        for descriptor in (self.pgconn.socket, wake_up_pipe):
            poll.register(descriptor, select.POLLIN)
        poll.poll(int(seconds * 1000))
        self._read_once()

    def read_notifications(self) -> None:
        """Reads all that have arrived. One read gives only one buffer, or with TLS one record."""
        for _ in range(_MOST_READS):
            if not _is_readable(self):
                return
            self._read_once()

    def _read_once(self) -> None:
        self.pgconn.consume_input()
        while (notification := self.pgconn.notifies()) and self.pgconn.notify_handler:
            self.pgconn.notify_handler(notification)

    @cached_property
    def _local_settings(self) -> session_settings.LocalSettings:
        return session_settings.LocalSettings()

    @cached_property
    def _statements(self) -> dict[str, bytes]:
        return {}

    def _execute_prepared(self, sql: str, params: Sequence[object]) -> Steps:
        if (name := self._statements.get(sql)) is None:
            # Named after its function, for whoever reads the wire or the server's log.
            function = sql[sql.index("taskcore.") :].partition("(")[0]
            name = f"{function} {len(self._statements)}".encode()
            self.pgconn.send_prepare(name, sql.encode())
            yield from answer(self.pgconn)
            self._statements[sql] = name
        self.pgconn.send_query_prepared(name, as_text(params))
        return (yield from answer(self.pgconn))


def _is_read_only(connection: psycopg.BaseConnection[Any]) -> bool:
    """From the server's status reports. A pooler's are ignored: they may be another session's."""
    status = connection.pgconn.parameter_status
    reported = status(b"default_transaction_read_only"), status(b"in_hot_standby")
    return b"on" in reported and not getattr(connection, "is_pooled", False)


def _is_readable(connection: psycopg.BaseConnection[Any]) -> bool:
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    return bool(poll.poll(0))


def connection_options(url: str, setting: str = settings.DATABASE_URL) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
        # An unescaped @ or / in a password puts part of it in the host, which errors would show.
        if "@" in f"{given.get('host')}{given.get('dbname')}":
            raise ValueError
        if not str(given.get("port", "")).replace(",", "").isdigit() and given.get("port"):
            raise ValueError
    except (psycopg.Error, ValueError):
        raise InvalidInput(
            sentence(
                "not_a_database_url",
                "{setting} is not a PostgreSQL URL. Write it like "
                "postgresql://user:password@host:5432/database, with the password "
                "percent-encoded.",
                setting=setting,
            )
        ) from None
    # psycopg's prepared statements would break poolers, and the SQL functions keep their own plans.
    fixed = {"autocommit": True, "prepare_threshold": None, "client_encoding": "utf8"}
    options = {**_DEFAULTS, **given, **fixed}
    if setting in (settings.DATABASE_URL, settings.DATABASE_DIRECT_URL):
        options |= _verification(given)
        # Of several hosts libpq takes the first that answers, even if that is now a standby.
        if "," in f"{given.get('host')}{given.get('hostaddr')}":
            options.setdefault("target_session_attrs", "read-write")
    return options


def _verification(given: Mapping[str, Any]) -> dict[str, str]:
    """A provider's URL often says sslmode=require, which checks nothing. A CA file overrules it.

    verify-ca is kept. It is for a certificate that does not name the address, as on Cloud SQL.
    """
    authority = settings.ca_file(settings.DATABASE_CA_FILE)
    if not authority or given.get("sslmode") == "disable":
        return {}
    by_authority = given.get("sslmode", os.environ.get("PGSSLMODE")) == "verify-ca"
    return {"sslmode": "verify-ca" if by_authority else "verify-full", "sslrootcert": authority}


def session_setup(connection: psycopg.BaseConnection[Any]) -> str:
    """The first statement on a new connection. Pass its result to `is_pooled`."""
    return _SESSION_SETUP.format(pid=connection.pgconn.backend_pid)


def is_pooled(reply: bytes) -> bool:
    return reply == b"pooled"


def connect(url: str, setting: str = settings.DATABASE_URL) -> Connection:
    with explained(setting):
        connection = Connection.connect(**connection_options(url, setting))
        try:
            connection.timeout = 10
            reply = connection.wait(execute_directly(connection, session_setup(connection)))
            connection.is_pooled = is_pooled(reply)
            if connection.is_pooled:
                connection.adapters.register_loader("timestamptz", _IsoTime)
            else:
                connection.execute(session_settings.FOR_SESSION)
            connection.timeout = None
        except BaseException:
            connection.close()
            raise
    return connection


@contextmanager
def explained(setting: str = settings.DATABASE_URL) -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        raise explanation(error, setting) from error


class IdleConnections(Generic[C]):
    """Connections between uses. It starts no thread, and a child process inherits none."""

    def __init__(self) -> None:
        self._idle: deque[tuple[int, C]] = deque()

    def take(self) -> C | None:
        while True:
            try:
                pid, connection = self._idle.pop()
            except IndexError:
                return None
            if pid != os.getpid():
                continue
            # An idle connection becomes readable only when the server has closed it.
            if not _is_readable(connection):
                return connection
            connection.pgconn.finish()

    def put(self, connection: C) -> None:
        # A read-only session stays so after its database has recovered, or its address has moved.
        if connection.pgconn.transaction_status == _IDLE and not _is_read_only(connection):
            self._idle.append((os.getpid(), connection))
        else:
            connection.pgconn.finish()

    def close(self) -> None:
        while connection := self.take():
            connection.pgconn.finish()


class Database:
    """Safe to share between threads. It holds as many connections as were ever in use at once."""

    def __init__(self, url: str | None = None, timeout: float | None = None) -> None:
        self._url = url
        self._timeout = timeout
        self._idle: IdleConnections[Connection] = IdleConnections()

    @property
    def url(self) -> str:
        # Read at each connect, so that a client follows a private stack that has restarted.
        return self._url or settings.database_url()

    def take(self) -> Connection:
        connection = self._idle.take() or connect(self.url)
        connection.timeout = self._timeout
        return connection

    def take_idle(self) -> Connection | None:
        return self._idle.take()

    def put(self, connection: Connection) -> None:
        self._idle.put(connection)

    @contextmanager
    def connection(self) -> Iterator[Connection]:
        connection = self.take()
        try:
            with explained():
                yield connection
        finally:
            self.put(connection)

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """For a service. If it freezes, PostgreSQL ends the transaction and frees its locks."""
        with self.connection() as connection, connection.transaction():
            connection.execute("set local idle_in_transaction_session_timeout = '20s'")
            yield connection

    def ask(self, query: Query) -> Any:
        sql = query.text("${}")
        return self._one_statement(lambda conn: conn.json_value(sql, query.params, query.prepare))

    def call(self, sql: str, params: Sequence[object] = ()) -> Any:
        """The one value of a statement's first row, or None."""

        def first_value(connection: Connection) -> Any:
            cursor = connection.execute(sql, params)
            row = cursor.fetchone() if cursor.description else None
            return row and row[0]

        return self._one_statement(first_value)

    def _one_statement(self, send: Callable[[Connection], Any]) -> Any:
        """Sends the statement again after a stale read-only session, which has changed nothing."""
        stale_sessions = 0
        while True:
            try:
                with self.connection() as connection:
                    return send(connection)
            except ServerUnavailable as error:
                stale_sessions += 1
                is_stale = isinstance(error.__cause__, _StaleSession)
                if not is_stale or stale_sessions > _MOST_STALE_SESSIONS:
                    raise

    def close(self) -> None:
        self._idle.close()


def as_json(value: object) -> str:
    return _ENCODER.encode(value)
