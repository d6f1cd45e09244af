"""The transaction of a transactional handler, as `atomic` blocks on the test's own connection."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from taskcore.execution.outcome import Outcome

T = TypeVar("T")


def django_is_set_up() -> bool:
    """And has a default database."""
    if "django.db" not in sys.modules:
        return False
    from django.apps import apps
    from django.db import connections

    return apps.ready and not connections.settings["default"]["ENGINE"].endswith(".dummy")


class DjangoTransaction:
    """Inside a `TestCase` these are savepoints, and commit nothing."""

    def __init__(self) -> None:
        self.db: Any = None
        self._connection: Any = None
        self._blocks: list[Any] = []  # the transaction's, and then the call's

    async def begin(self, limit: float | None) -> None:
        await _on_orm_thread(self._begin)
        if hasattr(driver := self._connection.connection, "pgconn"):
            self.db = driver
            if asyncio._get_running_loop():
                self.db = self.async_db()

    async def mark(self) -> None:
        await _on_orm_thread(self._next_call)

    async def undo(self, failure: Outcome | None) -> None:
        self._connection.needs_rollback = True
        await _on_orm_thread(self._next_call)

    async def commit(self, batch: int | None, outcomes: Sequence[Outcome]) -> Exception | None:
        return await _on_orm_thread(self._commit)

    async def end(self, reusable: bool) -> None:
        await _on_orm_thread(self._roll_back)

    def is_aborted(self) -> bool:
        has_failed = self.db is not None and self.db.info.transaction_status.name == "INERROR"
        return bool(has_failed or self._connection.needs_rollback)

    def async_db(self) -> Any:
        from taskcore.store.claims.twins import twin_of

        return self.db and twin_of(self.db)

    def abort(self) -> None:
        if self.db is not None:
            self._connection.connection.cancel_safe(timeout=5)

    def _begin(self) -> None:
        from django.db import transaction

        self._connection = transaction.get_connection()
        for _ in range(2):
            self._blocks.append(transaction.atomic())
            self._blocks[-1].__enter__()

    def _next_call(self) -> None:
        self._blocks[-1].__exit__(None, None, None)
        self._blocks[-1].__enter__()

    def _commit(self) -> Exception | None:
        from django.db import Error

        try:
            self._connection.check_constraints()
        except Error as error:
            self._roll_back()
            return error
        while self._blocks:
            self._blocks.pop().__exit__(None, None, None)
        return None

    def _roll_back(self) -> None:
        while self._blocks:
            self._connection.needs_rollback = True
            self._blocks.pop().__exit__(None, None, None)


async def _on_orm_thread(function: Callable[[], T]) -> T:
    from asgiref.sync import sync_to_async

    return await sync_to_async(function)() if asyncio._get_running_loop() else function()
