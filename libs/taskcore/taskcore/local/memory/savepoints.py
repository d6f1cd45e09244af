"""The transaction of a transactional handler, on a psycopg connection that the caller owns."""

import inspect
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from typing import Any, cast

from taskcore.execution.outcome import Outcome
from taskcore.model.errors import InvalidInput
from taskcore.model.task import Task


def is_async_connection(db: object) -> bool:
    return inspect.iscoroutinefunction(getattr(db, "execute", None))


class CallersTransaction:
    """If the caller has a transaction open, this is a savepoint in it, and commits nothing."""

    def __init__(self, task: Task, db: Any, twin_of: Callable[[Any], Any]) -> None:
        if not hasattr(db, "pgconn") or is_async_connection(db) != task.is_async:
            kind = "AsyncConnection" if task.is_async else "Connection"
            raise InvalidInput(f"{task.name} is transactional. Give it a psycopg.{kind} as db=.")
        self.db = db
        self._twin_of = twin_of
        self._is_async = task.is_async
        self._block = AsyncExitStack()

    async def begin(self, limit: float | None) -> None:
        # Within this block psycopg refuses the handler's commit() and rollback(), as a runner does.
        if self._is_async:
            await self._block.enter_async_context(self.db.transaction())
        else:
            self._block.enter_context(self.db.transaction())

    async def mark(self) -> None:
        await self._execute("savepoint taskcore_item")

    async def undo(self, failure: Outcome | None) -> None:
        await self._execute("rollback to savepoint taskcore_item")

    async def commit(
        self, batch: int | None, outcomes: Sequence[Outcome]
    ) -> Exception | str | None:
        try:
            # Deferred constraints are checked as at a commit, then deferred again for the caller.
            await self._execute(
                "savepoint taskcore_check; set constraints all immediate; "
                "rollback to savepoint taskcore_check"
            )
        except self.db.Error as error:
            await self.undo(None)
            return cast(Exception, error)
        return None

    async def end(self, reusable: bool) -> None:
        await self._block.aclose()

    def is_aborted(self) -> bool:
        return bool(self.db.info.transaction_status.name == "INERROR")

    def async_db(self) -> Any:
        return self._twin_of(self.db)

    def abort(self) -> None:
        """Cancels the running statement, but leaves the caller's connection open.

        On an async connection, psycopg does that itself when the asyncio task is cancelled.
        """
        if not self._is_async:
            self.db.cancel_safe(timeout=5)

    async def _execute(self, sql: str) -> None:
        done = self.db.execute(sql, prepare=False)
        if self._is_async:
            await done
