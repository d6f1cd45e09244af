"""The transaction in which a handler's effect and its outcome commit together."""

import asyncio
import os
import socket
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from taskcore.execution.outcome import DISK_FULL, Outcome, describe
from taskcore.execution.ports import Disconnected
from taskcore.model.errors import TaskcoreError
from taskcore.store.claims.joining import CURRENT_CALL, Orm, TransactionalCall
from taskcore.store.claims.outcomes import GIVEN_UP, outcome_arguments
from taskcore.store.claims.slot_connections import SlotConnections
from taskcore.store.claims.twins import NOT_YOURS, refuse_ending, twin_of
from taskcore.store.db.causes import cause_of
from taskcore.store.db.database import connection_options, is_pooled, session_setup
from taskcore.store.db.session_settings import RESET, LocalSettings
from taskcore.store.db.wire import execute_directly

_MARK = "savepoint taskcore_item"
# Without it a statement goes on, and keeps its locks, after its connection has been cut.
_POLL_THE_CLIENT = "set local client_connection_check_interval = 500; "
# The server's own time limit comes this much after the worker's.
_MARGIN_SECONDS = 2
_MOST_MILLISECONDS = 2**31 - 1
_CANCEL_SECONDS = 1


class WorkerTransaction:
    """For a `def` handler the connection is a blocking one, and no method here suspends.

    These connections serve handlers only, which may leave settings on them.
    """

    def __init__(self, source: SlotConnections, worker: int, is_async: bool, run: int) -> None:
        self.db: Any = None
        self._run = run
        self._source = source
        self._worker = worker
        self._is_async = is_async
        self._limit: float | None = None
        self._is_marked = False
        self._ended_by_handler = False
        self._outer_call = CURRENT_CALL.get()
        self._call: TransactionalCall | None = None
        self._orms: list[Orm] = []  # of the calls that will commit
        # Keeps a late abort from hitting the connection after it has gone to another attempt.
        self._lock = threading.Lock()
        self._is_aborted = self._has_ended = False

    async def begin(self, limit: float | None) -> None:
        self._limit = limit
        self.db = self.db or self._source.take(self._is_async)
        is_new = self.db is None
        try:
            if is_new:
                await self._connect()
            self.db.row_factory = tuple_row
            # What one run's handler left on the connection must not reach another's.
            last_run, self.db.taskcore_run = self.db.taskcore_run, self._run
            if last_run not in (None, self._run) and not self.db.is_pooled:
                await self._execute(f"{RESET}; {session_setup(self.db)}")
            await self._execute(
                "begin isolation level read committed; "
                f"select taskcore.begin_transactional({self._worker}); {self._guards()}{_MARK}"
            )
        except (psycopg.Error, TaskcoreError, OSError) as error:
            if self.db is not None:
                self.db.pgconn.finish()
            if is_new and not self._is_aborted:
                raise self._source.refused(cause_of(error)) from error
            raise Disconnected(describe(error)) from error
        if is_new:
            self._source.opened(self.db)
        self._is_marked, self._ended_by_handler = True, False
        self._begin_call()

    async def mark(self) -> None:
        await self._end_call()
        try:
            if self.db.pgconn.transaction_status == TransactionStatus.IDLE:
                await self._start_over()
            elif self._is_async and not self._is_marked:
                await self._execute(_MARK)
            # One blocking call to libpq releases the interpreter's lock once. psycopg would release
            # it at each step of the exchange.
            elif not self._is_marked and (
                fault := self.db.pgconn.exec_(_MARK.encode()).error_message
            ):
                raise Disconnected(fault.decode(errors="replace"))
        except psycopg.Error as error:
            raise Disconnected(describe(error)) from error
        self._is_marked = False
        self._begin_call()

    async def undo(self, failure: Outcome | None) -> None:
        await self._end_call(is_kept=False)
        if failure and failure.sqlstate == DISK_FULL:
            raise self._source.disk_is_full(failure.error or "")
        try:
            try:
                # Through psycopg, which then forgets statements that were prepared in vain.
                await self._done(self.db.execute(f"rollback to {_MARK}", prepare=False))
            except psycopg.errors.InvalidSavepointSpecification:
                await self._start_over()
        except psycopg.Error as error:
            raise Disconnected(describe(error)) from error

    def is_aborted(self) -> bool:
        if (
            self._call
            and self._call.orms
            and any(x.needs_rollback for x in self._call.orms.values())
        ):
            return True
        return bool(self.db.pgconn.transaction_status == TransactionStatus.INERROR)

    async def commit(
        self, batch: int | None, outcomes: Sequence[Outcome]
    ) -> Exception | str | None:
        refusal: Exception | str = NOT_YOURS
        await self._end_call()
        orms, self._orms = self._orms, []
        try:
            if outcomes and not self._ended_by_handler:
                if orms and (settings := "".join({each.reset for each in orms})):
                    await self._execute(f"set constraints all immediate; {settings}")
                record = "select taskcore.end_transactional($1, $2, $3, $4, $5, $6)"
                params = self._worker, batch, *outcome_arguments(outcomes)
                own: LocalSettings = self.db.taskcore_settings
                await self._done(self.db.wait(own.execute(self.db, record, params)))
                # A pooler gives the session to another client as soon as the transaction ends.
                reset = f"{RESET}; {own.again()}" if self.db.is_pooled else ""
                await self._execute(f"{reset}commit")
                for callback in filter(None, (each.on_commit_of_outcome() for each in orms)):
                    await asyncio.to_thread(callback) if self._is_async else callback()
                return None
        except psycopg.errors.InvalidCursorName:
            pass
        except psycopg.Error as error:
            if self.db.closed or error.sqlstate in (None, GIVEN_UP):
                raise Disconnected(describe(error)) from error
            if error.sqlstate == DISK_FULL:
                raise self._source.disk_is_full(describe(error)) from error
            refusal = error
        with suppress(psycopg.Error):
            await self._roll_back()
        return refusal

    async def end(self, reusable: bool) -> None:
        CURRENT_CALL.set(self._outer_call)
        await self._end_call(is_kept=False)
        with self._lock:
            self._has_ended = True
        if self.db is None:
            return
        if reusable and not self._is_aborted and not self.db.closed:
            self.db.taskcore_twin = None
            self._source.put(self._is_async, self.db)
        else:
            self.db.pgconn.finish()
            self._cut()

    def async_db(self) -> Any:
        self.db.taskcore_twin = self.db.taskcore_twin or twin_of(self.db)
        return self.db.taskcore_twin

    def abort(self) -> None:
        """Uses neither the handler's thread, nor a new session."""
        with self._lock:
            if self._has_ended:
                return
            self._is_aborted = True
        try:
            threading.Thread(target=self._cancel_and_cut, name="abort", daemon=True).start()
        except RuntimeError:
            self._cut()

    def _begin_call(self) -> None:
        self._call = TransactionalCall(self.db)
        CURRENT_CALL.set(self._call)

    async def _end_call(self, is_kept: bool = True) -> None:
        if call := self._call:
            await call.end(self._is_async)
            self._call = None
            if is_kept:
                self._orms += call.orms.values()

    def _cancel_and_cut(self) -> None:
        # The cancel goes first, because a pooler passes it on only for a client that it still has.
        try:
            with suppress(psycopg.Error):
                if db := self.db:
                    (twin_of(db) if self._is_async else db).cancel_safe(timeout=_CANCEL_SECONDS)
        finally:
            self._cut()

    def _cut(self) -> None:
        """Shuts the socket. PostgreSQL rolls back, and a pooler closes the session that it lent."""
        if link := getattr(self.db, "taskcore_socket", None):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def _guards(self) -> str:
        """Settings with which the server ends the transaction when this process cannot."""
        guards = _POLL_THE_CLIENT if self.db.can_poll else ""
        if self._limit:
            # PostgreSQL 17 brought transaction_timeout.
            is_recent = self.db.pgconn.server_version >= 170000
            name = "transaction_timeout" if is_recent else "idle_in_transaction_session_timeout"
            milliseconds = min(int((self._limit + _MARGIN_SECONDS) * 1000), _MOST_MILLISECONDS)
            guards += f"set local {name} = {milliseconds}; "
        return guards

    async def _connect(self) -> None:
        kind: Any = psycopg.AsyncConnection if self._is_async else psycopg.Connection
        # Without autocommit, whatever follows a handler's ROLLBACK stays uncommitted too.
        options = connection_options(self._source.url) | {"autocommit": False}
        self.db = await self._done(kind.connect(**options))
        self.db.taskcore_run = self.db.taskcore_twin = None
        # The handler's deferred triggers run before Taskcore's settings are applied, so that they
        # see the database's own.
        self.db.taskcore_settings = LocalSettings("set constraints all immediate")
        # libpq may close its descriptor at any time, and another file may then get that number.
        self.db.taskcore_socket = socket.socket(fileno=os.dup(self.db.pgconn.socket))
        weakref.finalize(self.db, self.db.taskcore_socket.close)
        self.db.commit = self.db.rollback = refuse_ending
        self.db.is_pooled = is_pooled(await self._execute(session_setup(self.db)))
        if not self.db.is_pooled:  # a pooler may lose prepared statements
            self.db.prepare_threshold = 5
        self.db.can_poll = False
        with suppress(psycopg.errors.InvalidParameterValue):  # from a server on Windows
            await self._execute(f"{_POLL_THE_CLIENT}select 1")
            self.db.can_poll = True

    async def _start_over(self) -> None:
        """A handler has ended the transaction. What follows is in one that never commits."""
        await self._roll_back()
        await self.begin(self._limit)
        self._ended_by_handler = True

    async def _roll_back(self) -> None:
        await self._execute(f"rollback; {RESET}" if self.db.is_pooled else "rollback")

    async def _execute(self, sql: str) -> Any:
        done = self.db.wait(execute_directly(self.db, sql))
        return await done if self._is_async else done

    async def _done(self, call: Any) -> Any:
        return await call if self._is_async else call
