"""The connections of a worker's transactional handlers and loads, and how many can be had."""

import math
import random
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import psycopg

from taskcore.execution import stalls
from taskcore.execution.ports import Disconnected, NoConnection
from taskcore.model.errors import TaskcoreError
from taskcore.model.sentences import Sentence, sentence
from taskcore.store.db.database import Connection, Database, IdleConnections

_STALL = "no_connection"
_FIRST_BACKOFF = 0.25
_LONGEST_BACKOFF = 5.0
# The shortage is over if no slot has tried to connect for this long after the backoff ended.
_UNWANTED_SECONDS = 10.0
_ANSWER_SECONDS = 5.0
_TAKES_WRITES = "select to_json(current_setting('transaction_read_only') = 'off')"


class SlotConnections:
    """Keeps idle connections for reuse, and backs off when the server refuses a new one.

    During such a shortage, work uses only the connections that are open. After each backoff, one
    more is tried.
    """

    def __init__(self, url: str) -> None:
        self.url = url
        self._idle: dict[bool, IdleConnections[Any]] = {
            is_async: IdleConnections() for is_async in (False, True)
        }
        self._idle_for_loads: IdleConnections[Connection] = IdleConnections()
        self._lock = threading.Lock()
        self._open: list[Any] = []
        self._most = 0
        self._backoff = 0.0
        self._retry_at: float | None = None
        self._paused_until = 0.0

    def room(self, most: int) -> tuple[int, float]:
        """How many slots may use a connection now, and the monotonic time when one more may."""
        self._most = most
        if time.monotonic() < self._paused_until:
            return 0, self._paused_until
        if self._retry_at is None:
            return most, math.inf
        with self._lock:
            now, retry_at = time.monotonic(), self._retry_at
            if retry_at is None or now > retry_at + _UNWANTED_SECONDS:
                self._end_shortage()
                return most, math.inf
            still_open = sum(not each.closed for each in self._open)
            if now < retry_at:
                return min(most, still_open), retry_at
            return min(most, still_open + 1), math.inf

    def take(self, is_async: bool) -> Any:
        """An idle connection. With None, the caller connects and calls `opened` or `refused`."""
        connection = self._idle[is_async].take()
        if connection is None:
            self._close_one_idle()
        return connection

    def put(self, is_async: bool, connection: Any) -> None:
        self._idle[is_async].put(connection)

    def opened(self, connection: Any) -> None:
        with self._lock:
            self._open = [*(each for each in self._open if not each.closed), connection]
            self._end_shortage()

    def refused(self, cause: str) -> NoConnection:
        detail = sentence(
            "stall_no_connection",
            "Transactional work and loads wait for a connection to the database ({cause}). "
            "If it has none free, raise its limit or lower the runners' --connections.",
            cause=cause if isinstance(cause, Sentence) else cause.rstrip("."),
        )
        with self._lock:
            now = time.monotonic()
            stalls.begin(_STALL, None, detail)
            # Slots that were refused together count once.
            if self._retry_at is None or now >= self._retry_at:
                self._backoff = min(2 * self._backoff or _FIRST_BACKOFF, _LONGEST_BACKOFF)
                self._retry_at = now + self._backoff * random.uniform(0.75, 1)
        return NoConnection(cause)

    def disk_is_full(self, cause: str) -> Disconnected:
        """A full disk is no failure of the work that meets it, so it counts as a lost connection.

        No such work starts for a while, or else every item of a batch would meet it within seconds.
        """
        self._paused_until = time.monotonic() + _LONGEST_BACKOFF
        return Disconnected(cause)

    @contextmanager
    def for_load(self) -> Iterator[Database]:
        """Connects before the load begins, so that none is cut short for want of a connection."""
        with closing(Database(self.url)) as database:
            if kept := self._kept_for_load():
                database.put(kept)
            else:
                self._close_one_idle()
                try:
                    with database.connection() as connection:
                        self.opened(connection)
                except TaskcoreError as error:
                    raise self.refused(error.sentence) from error
            yield database
            # A new connection costs more than all else in a small batch.
            if idle := database.take_idle():
                self._idle_for_loads.put(idle)

    def _kept_for_load(self) -> Connection | None:
        """One that still answers, because a load that loses its connection counts as a crash."""
        while connection := self._idle_for_loads.take():
            connection.timeout = _ANSWER_SECONDS
            with suppress(psycopg.Error):
                if connection.json_value(_TAKES_WRITES, ()):
                    return connection
            connection.pgconn.finish()
        return None

    def _close_one_idle(self) -> None:
        """In a shortage or at the limit, closes an idle one, so that the needed sort can open."""
        if self._retry_at is not None or sum(not x.closed for x in self._open) >= self._most:
            for idle in (self._idle_for_loads, *self._idle.values()):
                if connection := idle.take():
                    connection.pgconn.finish()
                    return

    def _end_shortage(self) -> None:
        if self._retry_at is not None:
            self._retry_at, self._backoff = None, 0
            stalls.end(_STALL, None)
