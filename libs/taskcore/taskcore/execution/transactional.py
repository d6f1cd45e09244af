"""Handlers whose effect commits together with their outcome.

Quick items share a transaction, each behind a savepoint, because the commit is most of their cost.
"""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

from taskcore.execution.attempt import Attempt, RunFacts
from taskcore.execution.calls import call_items, call_run
from taskcore.execution.outcome import (
    DEADLOCK_DETECTED,
    FAILED,
    LATER,
    LOST,
    RETURNED,
    SKIPPED,
    SUCCEEDED,
    Outcome,
    outcome_of_error,
)
from taskcore.execution.ports import Disconnected, Transaction
from taskcore.execution.transaction_scope import SWALLOWED, using
from taskcore.model.item import Item
from taskcore.model.sentences import sentence_of

# PostgreSQL slows down past 64 savepoints in a transaction.
_MOST_SHARING = 60
# A slot claims for a few transactions at once, because a claim costs as much as a commit.
MOST_PER_SLOT = 4 * _MOST_SHARING
# A shared transaction keeps its locks and delays a pause, so no further item joins it after this
# long.
SHARING_SECONDS = 0.06
_SET_ASIDE = (SKIPPED, LATER)


@dataclass
class Transacted:
    committed: list[Outcome] = field(default_factory=list)
    unrecorded: list[Outcome] = field(default_factory=list)
    deadlocked: bool = False


async def transact(attempt: Attempt, transaction: Transaction) -> Transacted:
    """Interrupting the attempt ends its transaction, whatever the handler is doing then."""
    options = attempt.run.task.options
    whole = options.chunk is not None or not attempt.items
    calls: list[Sequence[Item]] = [attempt.items] if whole else [[item] for item in attempt.items]
    groups = deque(calls[at : at + _MOST_SHARING] for at in range(0, len(calls), _MOST_SHARING))
    limit = options.item_timeout if attempt.items else options.timeout
    began = time.monotonic()
    done = Transacted()
    in_progress: list[Sequence[Item]] = []
    try:
        with using(attempt, transaction):
            while groups and attempt.halt is None:
                await transaction.begin(limit)
                in_progress, attempt.db = groups.popleft(), transaction.db
                to_redo = await _share(
                    attempt, transaction, in_progress, began + SHARING_SECONDS, done
                )
                in_progress = []
                groups.extendleft([call] for call in reversed(to_redo))
    except (Disconnected, asyncio.CancelledError) as error:
        # A handler that holds the interpreter's lock keeps the worker from enforcing the time
        # limit. The server then ends the transaction, which arrives here.
        if limit and time.monotonic() - began > limit:
            attempt.time_out()
        # The commit may have gone through. These outcomes then name an attempt that has ended, and
        # change nothing.
        known = {each.id for each in done.unrecorded}
        undone = (each for call in in_progress for each in _undone(attempt, call, error))
        done.unrecorded += [each for each in undone if each.id not in known]
    finally:
        await transaction.end(reusable=attempt.halt is None)
    for call in chain.from_iterable(groups):
        done.unrecorded += attempt.not_begun(call)
    return done


def _undone(attempt: Attempt, items: Sequence[Item], error: BaseException) -> list[Outcome]:
    """The outcomes of a call whose transaction has been cut off."""
    if attempt.halt is None:
        return attempt.each(LOST, sentence_of(error), items)
    if items and items is not attempt.calling:
        return attempt.each(RETURNED, items=items)
    return attempt.interrupted(items)


async def _share(
    attempt: Attempt,
    transaction: Transaction,
    calls: list[Sequence[Item]],
    closes_at: float,
    done: Transacted,
) -> list[Sequence[Item]]:
    """Makes the calls in one transaction, and returns those that must each be redone alone."""
    succeeded: list[Outcome] = []
    to_redo: list[Sequence[Item]] = []
    for number, items in enumerate(calls):
        shares = number or (len(calls) > 1 and done.committed)
        if attempt.halt is not None or (
            shares and (done.deadlocked or time.monotonic() > closes_at)
        ):
            done.unrecorded += attempt.not_begun(items)
            continue
        await transaction.mark()
        attempt.calling = items
        outcomes = await (call_items(attempt, items) if items else call_run(attempt))
        others = [each for each in outcomes if each.kind != SUCCEEDED]
        failure = min(others, key=lambda each: each.kind in _SET_ASIDE) if others else None
        if failure is None and attempt.halt is not None:
            outcomes = attempt.interrupted(items)
            failure = outcomes[0]
        if failure is None and not transaction.is_aborted():
            succeeded += outcomes
            continue
        try:
            await transaction.undo(failure)
        except Disconnected:
            # A lost connection is not the handler's failure. After a halt it is expected, since the
            # halt cuts the connection.
            if attempt.halt is None:
                raise
        if failure is None:
            done.unrecorded += attempt.each(FAILED, SWALLOWED, items)
        elif failure.sqlstate == DEADLOCK_DETECTED:
            # The locks of an earlier item in this transaction may have caused the deadlock, so it
            # does not count as this item's failure.
            done.deadlocked = True
            done.unrecorded += attempt.each(RETURNED, items=items)
        elif failure.kind in _SET_ASIDE:
            # Nothing has failed, so the rest of the chunk is redone without these items.
            done.unrecorded += others
            left = {each.id for each in outcomes if each.kind == SUCCEEDED}
            to_redo += [[item for item in items if item.id in left]] if left else []
        else:
            # The whole chunk was rolled back, so its items that succeeded fail too.
            done.unrecorded += [
                failure._replace(id=each.id, attempt=each.attempt)
                if each.kind == SUCCEEDED
                else each
                for each in outcomes
            ]

    if attempt.halt is not None:
        raise Disconnected(attempt.halt)
    if not attempt.items:
        await _notes_stored(attempt.run)
    refusal = await transaction.commit(attempt.run.id if attempt.items else None, succeeded)
    if refusal is None:
        done.committed += succeeded
    elif attempt.halt is not None:
        raise Disconnected(attempt.halt)
    elif len(calls) == 1:
        done.unrecorded += [outcome_of_error(each.id, each.attempt, refusal) for each in succeeded]
    else:
        # One of the items made the commit fail, for example through a deferred constraint. Redoing
        # each alone finds which.
        undone = {each.id for each in succeeded}
        to_redo += [items for items in calls if items[0].id in undone]
    return to_redo


async def _notes_stored(run: RunFacts) -> None:
    """This transaction ends the run, whose log must be complete by then."""
    if not run.has_notes:
        return
    if run.task.is_async:
        await asyncio.to_thread(run.notes.flush)
    else:
        run.notes.flush()
