"""Calls a handler or a loader, and turns what it returns or raises into outcomes.

A call is a coroutine, so that `def` and `async def` handlers share the code. With a `def` handler
it never suspends, and `finish` runs it without an event loop. If a `def` handler returns something
to await, as a plain decorator on an `async def` does, its thread waits for the loop.
"""

import traceback
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterator,
    Mapping,
    Sequence,
)
from typing import Any, NamedTuple

from taskcore.execution.attempt import Attempt, RunFacts
from taskcore.execution.awaiting import NotBegun
from taskcore.execution.context import Context
from taskcore.execution.forks import end_if_forked
from taskcore.execution.hooks import BUILT_IN, Entered, enter, leave
from taskcore.execution.outcome import (
    IN_DOUBT,
    REJECTED,
    SUCCEEDED,
    Outcome,
    outcome_of_error,
    success,
)
from taskcore.model import sizes, subjects
from taskcore.model.errors import InvalidInput
from taskcore.model.exceptions import DELIBERATE
from taskcore.model.item import Item
from taskcore.model.sentences import sentence
from taskcore.model.values import output_json

_ITEM_RESULT = sentence("subject_item_result", "Its result")
# Asking whether a value can be awaited costs more than a quick handler, and none of these can.
_PLAIN = frozenset({type(None), dict, list, tuple, str, int, float, bool})


class CallRules(NamedTuple):
    """How one sort of call ends: each function gives its outcomes.

    With `awaits_value`, a value that can be awaited is part of the call.
    """

    returned: Callable[[Attempt, Sequence[Item], Any], list[Outcome]]
    raised: Callable[[Attempt, Sequence[Item], BaseException], list[Outcome]]
    awaits_value: bool = True


async def call_user_code(
    attempt: Attempt,
    items: Sequence[Item],
    function: Callable[..., Any],
    args: Sequence[object],
    params: Mapping[str, Any],
    rules: CallRules,
) -> list[Outcome]:
    """Every handler and loader is called through here, and the `try` spans all of its work."""
    if attempt.halt is not None:
        return attempt.not_begun(items)
    ctx, task = Context(attempt), attempt.run.task
    entered: list[Entered] = []
    try:
        if task.hooks.around or BUILT_IN.around:
            await enter(attempt, ctx, task.is_async and rules.awaits_value, entered)
        value = function(ctx, *args, **params)
        if type(value) not in _PLAIN and rules.awaits_value:
            value = await _completed(attempt, value)
    except BaseException as error:
        end_if_forked(attempt, error)
        return await _ended(attempt, items, rules, None, await leave(entered, error))
    end_if_forked(attempt)
    if entered or attempt.journal is not None:
        return await _ended(attempt, items, rules, value, await leave(entered, None))
    return rules.returned(attempt, items, value)


async def _ended(
    attempt: Attempt,
    items: Sequence[Item],
    rules: CallRules,
    value: object,
    error: BaseException | None,
) -> list[Outcome]:
    """A suspension, or a fault in the run's steps, stands even if the handler has caught it."""
    if journal := attempt.journal:
        await journal.calls_ended()
    if journal and (ending := journal.close(error)):
        outcomes = [ending._replace(id=x.id, attempt=x.attempt) for x in items or (attempt.run,)]
    elif error is None:
        outcomes = rules.returned(attempt, items, value)
    else:
        outcomes = rules.raised(attempt, items, error)
    if items:  # the slot may go on to other items
        attempt.journal = None
    return outcomes


def call_run(attempt: Attempt) -> Coroutine[Any, Any, list[Outcome]]:
    run = attempt.run
    return call_user_code(attempt, (), run.task.handler, (), run.params, _FOR_RUN)


def call_items(attempt: Attempt, items: Sequence[Item]) -> Coroutine[Any, Any, list[Outcome]]:
    """Calls the handler with one item or, if the task takes chunks, with all of `items`."""
    run, task = attempt.run, attempt.run.task
    if (params := run.item_arguments) is None:
        params = run.item_arguments = task.handler_arguments(run.params)
    if task.options.chunk is None:
        return call_user_code(attempt, items, task.handler, (items[0],), params, _FOR_ITEM)
    return call_user_code(attempt, items, task.handler, (list(items),), params, _FOR_CHUNK)


def _run_returned(attempt: Attempt, _: Sequence[Item], value: Any) -> list[Outcome]:
    try:
        result = None if value is None else output_json(value, subjects.RESULT, sizes.RESULT_BYTES)
    except InvalidInput as error:
        return attempt.each(REJECTED, error.sentence)
    return [success(attempt.run.id, attempt.run.attempt, result)]


def run_raised(attempt: Attempt, _: Sequence[Item], error: BaseException) -> list[Outcome]:
    if not isinstance(error, DELIBERATE):
        if attempt.halt is not None:
            return _cut_short(attempt, error)
        attempt.run.notes.write(line=_Traceback(error))
    return [_raised(attempt, attempt.run, error)]


def _items_raised(attempt: Attempt, items: Sequence[Item], error: BaseException) -> list[Outcome]:
    if attempt.halt is not None and not isinstance(error, DELIBERATE):
        return _cut_short(attempt, error, items)
    # An item that the handler has already failed keeps its own reason.
    return [
        _raised(attempt, item, error if item.failure is None else item.failure) for item in items
    ]


def _raised(attempt: Attempt, unit: RunFacts | Item, error: BaseException | str) -> Outcome:
    if isinstance(error, BaseException):
        attempt.raised = attempt.raised or {}
        attempt.raised[unit.id] = error
    return outcome_of_error(unit.id, unit.attempt, error, attempt.run.task.options.timezone)


def _item_returned(attempt: Attempt, items: Sequence[Item], value: Any) -> list[Outcome]:
    # A halt is ignored here. The handler has had its effect, and failing the item would repeat it.
    return [_returned(attempt, items[0], value)]


def _chunk_returned(attempt: Attempt, items: Sequence[Item], value: Any) -> list[Outcome]:
    """The value is a dict by key, a list in the order of the items, or one result for them all."""
    if isinstance(value, dict) and value.keys() <= {item.key for item in items}:
        return [_returned(attempt, item, value.get(item.key)) for item in items]
    if isinstance(value, list | tuple) and len(value) == len(items):
        return [_returned(attempt, *pair) for pair in zip(items, value, strict=True)]
    # If failures cannot be matched to items, any item may be the one that failed.
    parts = value.values() if isinstance(value, dict) else value
    many = isinstance(value, list | tuple | set | dict)
    kind = IN_DOUBT if many and any(isinstance(p, BaseException) for p in parts) else SUCCEEDED
    if kind == SUCCEEDED and not isinstance(value, list | tuple):
        return [_returned(attempt, item, value) for item in items]
    if isinstance(value, dict):
        mismatch = sentence(
            "chunk_keys_mismatch",
            "The handler returned failures under keys that are not its items' keys.",
        )
    else:
        mismatch = sentence(
            "chunk_count_mismatch",
            "The handler returned {results} results for a chunk of {items} items.",
            results=len(value),
            items=len(items),
        )
    return [
        Outcome(item.id, item.attempt, kind, error=mismatch)
        if item.failure is None
        else _returned(attempt, item, None)
        for item in items
    ]


_FOR_RUN = CallRules(_run_returned, run_raised)
_FOR_ITEM = CallRules(_item_returned, _items_raised)
_FOR_CHUNK = CallRules(_chunk_returned, _items_raised)


async def _completed(attempt: Attempt, value: Any) -> Any:
    """Awaits what the handler returned, if that can be awaited."""
    if attempt.run.task.is_async:
        value = await value
    elif isinstance(value, Awaitable):
        end_if_forked(attempt)
        attempt.awaits_loop = attempt.run.task.wraps_async
        value = attempt.wait_for(attempt, value)
    if type(value) not in _PLAIN and isinstance(value, Iterator | AsyncIterator | Awaitable):
        raise TypeError(
            sentence(
                "handler_returned_lazy_value",
                "the handler returned a {type}, whose work may not have been done. "
                "Await it, or make a list of it.",
                type=type(value).__name__,
            )
        )
    return value


def _cut_short(attempt: Attempt, error: BaseException, items: Sequence[Item] = ()) -> list[Outcome]:
    # Only the decorators of an `async def` have run, so there was no effect. Any other `def` may
    # have had one before it returned its coroutine.
    if isinstance(error, NotBegun) and attempt.run.task.wraps_async:
        return attempt.not_begun(items)
    return attempt.interrupted(items)


def _returned(attempt: Attempt, item: Item, value: object) -> Outcome:
    if item.failure is not None:
        return _raised(attempt, item, item.failure)
    if value is None:
        return success(item.id, item.attempt, None)
    if isinstance(value, BaseException):
        return _raised(attempt, item, value)
    try:
        result = output_json(value, _ITEM_RESULT, sizes.ITEM_RESULT_BYTES)
    except InvalidInput as error:
        note = sentence("result_not_kept", "{cause} It was not kept.", cause=error)
        return Outcome(item.id, item.attempt, SUCCEEDED, error=note)
    return success(item.id, item.attempt, result)


class _Traceback:
    """The handler's own frames. The notes format them, and survive if that fails."""

    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __str__(self) -> str:
        frames = self._error.__traceback__
        lines = traceback.format_exception(
            type(self._error), self._error, frames and frames.tb_next, limit=-20
        )
        return "".join(lines).rstrip()
