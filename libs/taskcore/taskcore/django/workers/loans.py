"""Which thread has which connections, and until when.

A thread borrows when Django first connects in it. It gives back when its call ends, when its job
ends if it belongs to the event loop's executor, or when the handler closes its connections.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg
from asgiref.sync import SyncToAsync, ThreadSensitiveContext
from django.db import connections
from psycopg import pq
from psycopg.conninfo import make_conninfo
from psycopg.errors import ConnectionTimeout

from taskcore.django.workers.connection_set import ConnectionSet
from taskcore.django.workers.pool import POLL_SECONDS, Pool
from taskcore.execution import stalls
from taskcore.model.exceptions import Stopped
from taskcore.model.sentences import sentence
from taskcore.store.claims.joining import CURRENT_CALL
from taskcore.store.db.causes import cause_of
from taskcore.worker.connection_gate import GATE
from taskcore.worker.work_source import ClaimedAttempt

_TIDY_SECONDS = 0.25
# A thread that keeps its connections this long after its attempt was given up counts no more.
_WRITE_OFF_SECONDS = 5.0
# A login that has never worked may be wrong, so a call waits only this long for it.
_FIRST_LOGIN_SECONDS = 20.0
_PING_SECONDS = 2
_ADDRESS = ("host", "hostaddr", "port", "service", "user", "dbname", "sslmode")


class Call(ThreadSensitiveContext):
    """One call of a handler or a loader. As for a request, `sync_to_async` keeps to one thread."""

    def __init__(self, attempt: ClaimedAttempt) -> None:
        super().__init__()
        self.attempt = attempt
        self.loans: list[Loan] = []
        self.held = self.waited = 0.0


class _Thread(threading.local):
    """`is_managed` is false in a thread that the application has started, which never borrows."""

    is_managed = False
    is_job = False
    loan: "Loan | None" = None


THREAD = _Thread()


def current_call() -> Call | None:
    found = SyncToAsync.thread_sensitive_context.get(None)
    return found if isinstance(found, Call) else None


class Loan:
    def __init__(self, pool: Pool, borrowed: ConnectionSet, call: Call | None) -> None:
        self.pool = pool
        self.connections = borrowed
        self.call = call
        self.wrappers: set[Any] = set()
        self.since = time.monotonic()
        self.given_up_at: float | None = None


class Lender:
    """A thread that has a set may wait for another thread, or for a row that another has locked.

    So whatever such a thread may be waiting for does not queue for `main`, but for `spare`.
    """

    def __init__(self, main: Pool, spare: Pool) -> None:
        self._main = main
        self._spare = spare
        self._loans: set[Loan] = set()
        self._have_connected: set[str] = set()
        self._has_lent = threading.Event()
        threading.Thread(target=self._tidy_for_ever, name="django pool", daemon=True).start()

    def connect(self, wrapper: Any, params: dict[str, Any], connect: Callable[[], Any]) -> Any:
        """The driver's connection for `wrapper`. It waits while the server has no room for one."""
        call, gives_up_at = current_call(), None
        while True:
            loan = THREAD.loan = THREAD.loan or self._borrow(call)
            try:
                connection = loan.connections.take(wrapper, connect)
            except psycopg.OperationalError as error:
                gives_up_at = gives_up_at or time.monotonic() + _FIRST_LOGIN_SECONDS
                is_early = time.monotonic() < gives_up_at
                may_wait = is_early or wrapper.alias in self._have_connected
                has_answered = is_early and not isinstance(error, ConnectionTimeout)
                if not (call and may_wait and server_is_up(params, if_slow=has_answered)):
                    raise
                _report_refusal(call, wrapper.alias, error)
                loan.pool.back_off()
            else:
                loan.wrappers.add(wrapper)
                self._have_connected.add(wrapper.alias)
                return connection
            finally:
                self._end_if_unused(loan)
            _wait(call, threading.Event())

    def close(self, wrapper: Any) -> bool:
        """False if the wrapper's connection is not borrowed."""
        if (loan := THREAD.loan) is None or wrapper not in loan.wrappers:
            return False
        loan.wrappers.remove(wrapper)
        try:
            loan.connections.put(wrapper)
        finally:
            self._end_if_unused(loan)
        return True

    def end_loan(self) -> None:
        """Closes this thread's connections, as Django does at the end of a request."""
        for wrapper in list(THREAD.loan.wrappers if THREAD.loan else ()):
            self.close(wrapper)
            wrapper.connection, wrapper.run_on_commit = None, []
            wrapper.queries_log.clear()
            if wrapper.in_atomic_block:  # it was never left, and is now rolled back
                with suppress(AttributeError):
                    del connections[wrapper.alias]

    def _borrow(self, call: Call | None) -> Loan:
        if call:
            GATE.note_demand(call.attempt)
        pool = self._main
        if not (borrowed := pool.take_if_free()):
            if THREAD.is_job or CURRENT_CALL.get() or not call or call.loans:
                pool = self._spare
            borrowed = pool.take(lambda served: _wait(call, served))
        loan = Loan(pool, borrowed, call)
        self._loans.add(loan)
        if call:
            call.loans.append(loan)
        if not self._has_lent.is_set():
            self._has_lent.set()
        return loan

    def _end_if_unused(self, loan: Loan) -> None:
        if loan.wrappers:
            return
        THREAD.loan = None
        if loan.call:
            loan.call.loans.remove(loan)
            loan.call.held += time.monotonic() - loan.since
        if self._forget(loan):
            loan.pool.put(loan.connections)
        else:
            loan.connections.close()

    def _forget(self, loan: Loan) -> bool:
        """True for only one caller."""
        try:
            self._loans.remove(loan)
        except KeyError:
            return False
        return True

    def _tidy_for_ever(self) -> None:
        while self._has_lent.wait():
            time.sleep(_TIDY_SECONDS)
            for loan in list(self._loans):
                self._recall_if_given_up(loan)
            self._main.tidy()
            self._spare.tidy()
            self._has_lent.clear()
            if not (self._main.is_empty and self._spare.is_empty):
                self._has_lent.set()

    def _recall_if_given_up(self, loan: Loan) -> None:
        attempt = loan.call and loan.call.attempt
        if not attempt or attempt.halt is None or attempt in attempt.source.running:
            return
        loan.given_up_at = loan.given_up_at or time.monotonic()
        loan.connections.cancel(if_still=lambda: loan in self._loans)
        if time.monotonic() > loan.given_up_at + _WRITE_OFF_SECONDS and self._forget(loan):
            loan.pool.write_off()


def _wait(call: Call | None, event: threading.Event) -> None:
    """Waits a moment, which does not count towards the attempt's time limit."""
    if call is None:
        event.wait(POLL_SECONDS)
        return
    if (halt := call.attempt.halt) is not None:
        raise Stopped(halt)
    # The start is moved before the wait, since the limit is checked by another thread meanwhile.
    began = time.monotonic()
    call.attempt.began_at += POLL_SECONDS
    event.wait(POLL_SECONDS)
    waited = time.monotonic() - began
    call.attempt.began_at += waited - POLL_SECONDS
    call.waited += waited


def server_is_up(params: dict[str, Any], if_slow: bool) -> bool:
    """libpq gives no code for a refused connection, so this tells a full server from a dead one.

    A full server may also be too slow to answer. The result is then `if_slow`.
    """
    address, began = {k: params[k] for k in _ADDRESS if k in params}, time.monotonic()
    answer = pq.PGconn.ping(make_conninfo(connect_timeout=_PING_SECONDS, **address).encode())
    # Before version 17, libpq counts in whole seconds, so it may give up one second early.
    return answer == pq.Ping.OK or (if_slow and time.monotonic() - began > _PING_SECONDS - 1)


def _report_refusal(call: Call, alias: str, error: Exception) -> None:
    task = call.attempt.run.task.name
    detail = sentence(
        "stall_no_django_connection",
        "{task} waits for a connection to Django's database {alias:quoted} ({cause}). If it has "
        "none free, raise its limit or lower the runners' TASKCORE_DJANGO_CONNECTIONS.",
        task=task,
        alias=alias,
        cause=cause_of(error).rstrip("."),
    )
    stalls.seen("no_connection", task, detail)
