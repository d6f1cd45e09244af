"""What occupies one slot: an attempt at a run, or at one or more items of it."""

import math
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextvars import Context, ContextVar
from types import MappingProxyType
from typing import Any

from taskcore.execution.notes import Notes
from taskcore.execution.outcome import FAILED, IN_DOUBT, NOT_BEGUN, RETURNED, Outcome
from taskcore.execution.ports import Steps
from taskcore.model.item import Item
from taskcore.model.sentences import reason
from taskcore.model.task import Task

_NOTHING: Mapping[str, Any] = MappingProxyType({})
# The id and the task of the run that this code works for, for logs.
CURRENT_RUN: ContextVar[tuple[int, str]] = ContextVar("taskcore_run")


class ThisProcess:
    """Its id is read twice for each attempt, and `os.getpid` is a system call."""

    pid = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(ThisProcess, "pid", os.getpid()))


class RunFacts:
    """What a handler may know of its run. A batch's items share one in each process."""

    __slots__ = (
        "_notes",
        "_on_note",
        "attempt",
        "id",
        "item_arguments",
        "key",
        "metadata",
        "params",
        "pid",
        "task",
        "tenant",
        "time",
        "upstream",
        "variables",
    )

    def __init__(
        self,
        task: Task,
        id: int,
        attempt: int,
        key: str | None,
        tenant: str | None,
        time: float,
        on_note: Callable[[Notes], None],
    ) -> None:
        self.task = task
        self.id = id
        self.attempt = attempt
        self.key = key
        self.tenant = tenant
        self.time = time
        self.pid = ThisProcess.pid
        self.params = self.upstream = self.metadata = _NOTHING
        self.item_arguments: Mapping[str, Any] | None = None  # worked out at the first item
        self.variables = Context()
        self.variables.run(CURRENT_RUN.set, (id, task.name))
        self._on_note = on_note
        # Most runs write no notes, so theirs are made on first use. A batch's are made now, because
        # several threads could make them at the same time.
        self._notes = Notes(id, on_note) if task.is_batch else None

    @property
    def has_notes(self) -> bool:
        return self._notes is not None

    @property
    def notes(self) -> Notes:
        if self._notes is None:
            self._notes = Notes(self.id, self._on_note)
        return self._notes


class Attempt:
    """`items` is empty for a run's own attempt. Another thread may `interrupt` it.

    `halt` is None until then, and afterwards the reason.
    """

    __slots__ = (
        "abort",
        "awaits_loop",
        "calling",
        "cancel",
        "db",
        "deadline",
        "halt",
        "items",
        "journal",
        "raised",
        "run",
        "steps",
        "timed_out",
        "wait_for",
    )

    # Set by the executor. It awaits something on the event loop, and blocks until that has a value.
    wait_for: Callable[["Attempt", Awaitable[Any]], Any]

    def __init__(
        self, run: RunFacts, items: Sequence[Item] = (), deadline: float = math.inf
    ) -> None:
        self.run = run
        self.items = items
        self.deadline = deadline
        self.halt: str | None = None
        self.timed_out = False
        # The exception behind each outcome that has one, by the id of its run or item.
        self.raised: dict[int, BaseException] | None = None
        self.cancel: Callable[[], object] | None = None
        # For transactional work: its connection, a function that ends its transaction, and the
        # items whose handler is being called now.
        self.db: Any = None
        self.abort: Callable[[], object] | None = None
        self.calling: Sequence[Item] = ()
        # True while its thread has passed the handler's coroutine to the event loop, and the loop
        # has not begun it.
        self.awaits_loop = False
        # Set by an executor that can store steps. The `Journal` is made at the first step.
        self.steps: Steps | None = None
        self.journal: Any = None

    def interrupt(self, reason: str) -> None:
        """`ctx.step` raises from now on, what the handler awaits is cancelled, and its
        transaction is ended.
        """
        if self.halt is None:
            self.halt = reason
            if abort := self.abort:
                abort()
            if cancel := self.cancel:
                cancel()

    def time_out(self) -> None:
        options = self.run.task.options
        if self.halt is None:
            self.timed_out = True
            limit = options.item_timeout if self.items else options.timeout
            self.interrupt(reason("timed_out", seconds=limit))

    def each(
        self, kind: str, error: str | None = None, items: Sequence[Item] = ()
    ) -> list[Outcome]:
        """The same outcome for `items`, else for all that this attempt covers."""
        units = items or self.items or (self.run,)
        return [Outcome(unit.id, unit.attempt, kind, error=error) for unit in units]

    def not_begun(self, items: Sequence[Item] = ()) -> list[Outcome]:
        return [each._replace(result=NOT_BEGUN) for each in self.each(RETURNED, None, items)]

    def interrupted(self, items: Sequence[Item] = ()) -> list[Outcome]:
        """The outcomes when the handler was cut short, so that its effect is unknown."""
        if (calling := self.calling) and not items:
            # Only `calling` was cut short. The other items shared its transaction, so they are
            # handed back.
            others = [item for item in self.items if item not in calling]
            return self.interrupted(calling) + (self.each(RETURNED, None, others) if others else [])
        options = self.run.task.options
        # Only items and timed-out runs can be in doubt. A run that was stopped ends as stopped, and
        # a load has had no effect.
        had_effect = self.items or (self.timed_out and not self.run.task.is_batch)
        if self.run.task.is_workflow:  # its code is made to be replayed, but for its checkpoints
            had_effect = self.timed_out and self.journal is not None and bool(self.journal.begun)
        if had_effect and options.on_crash == "fail" and not options.transactional:
            return self.each(IN_DOUBT, self.halt, items)
        if not self.timed_out:
            return self.each(RETURNED, None, items)
        return [x._replace(raised=(TimeoutError,)) for x in self.each(FAILED, self.halt, items)]
