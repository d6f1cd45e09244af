"""The attempt that opens a batch: it calls the loader and streams its items into a ledger."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from typing import Any

from taskcore.execution.attempt import Attempt
from taskcore.execution.awaiting import finish
from taskcore.execution.calls import CallRules, call_user_code, run_raised
from taskcore.execution.context import Context
from taskcore.execution.forks import end_if_forked
from taskcore.execution.outcome import LOADED, LOST, REJECTED, Outcome
from taskcore.execution.ports import Disconnected, NoConnection
from taskcore.model.entries import Entry, entries_of
from taskcore.model.errors import InvalidInput
from taskcore.model.exceptions import Stopped
from taskcore.model.item import Item
from taskcore.model.sentences import sentence, sentence_of

# Stores the entries and returns the new ledger's id.
StoreEntries = Callable[[Iterable[Entry]], int]

# How many items to take from an async loader in one trip to the event loop.
_ASYNC_STRIDE = 200
_NOTE_EVERY = 10_000


def load(attempt: Attempt, store: StoreEntries) -> list[Outcome]:
    # A loader may be a generator, so its call lasts until its last item is stored.
    def call_loader(ctx: Context) -> int:
        return store(_entries(attempt, ctx))

    return finish(call_user_code(attempt, (), call_loader, (), {}, _FOR_LOAD))


def _loaded(attempt: Attempt, _: Sequence[Item], ledger: int) -> list[Outcome]:
    return [Outcome(attempt.run.id, attempt.run.attempt, LOADED, str(ledger))]


def _load_raised(attempt: Attempt, items: Sequence[Item], error: BaseException) -> list[Outcome]:
    if isinstance(error, InvalidInput):
        return attempt.each(REJECTED, error.sentence)
    if isinstance(error, NoConnection):
        return attempt.not_begun()
    if isinstance(error, Disconnected):
        return attempt.each(LOST, sentence_of(error))
    return run_raised(attempt, items, error)


_FOR_LOAD = CallRules(_loaded, _load_raised, awaits_value=False)


def _items(attempt: Attempt, ctx: Context) -> Any:
    loader = attempt.run.task.loader
    if loader is None:
        raise InvalidInput(
            sentence(
                "no_loader_and_no_items",
                "{task} has no loader, and was given no items.",
                task=attempt.run.task.name,
            )
        )
    items = loader(ctx, **attempt.run.params)
    end_if_forked(attempt)
    if inspect.isawaitable(items) and not hasattr(items, "__aiter__"):
        items = attempt.wait_for(attempt, items)
    return _read_async(attempt, aiter(items)) if hasattr(items, "__aiter__") else items


def _read_async(attempt: Attempt, items: AsyncIterator[object]) -> Iterator[object]:
    async def stride() -> list[object]:
        some = []
        async for item in items:
            some.append(item)
            if len(some) == _ASYNC_STRIDE:
                break
        return some

    while some := attempt.wait_for(attempt, stride()):
        yield from some


def _entries(attempt: Attempt, ctx: Context) -> Iterator[Entry]:
    """The loader is called only once the store is ready for its first item."""
    # A forked child must end here, before it reaches the store's connection.
    try:
        for entry in entries_of(_items(attempt, ctx)):
            if attempt.halt is not None:
                raise Stopped(attempt.halt)
            if entry[0] % _NOTE_EVERY == 0:
                progress = sentence("loading_items", "loading: {items:count} items", items=entry[0])
                attempt.run.notes.write(message=progress)
            end_if_forked(attempt)
            yield entry
    except GeneratorExit:
        raise
    except BaseException as error:
        end_if_forked(attempt, error)
        raise
    end_if_forked(attempt)
