"""`ctx.checkpoint`: calls a function once, and gives every later attempt its stored result."""

import hashlib
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from json.encoder import encode_basestring as quote
from typing import Any

from taskcore.execution.attempt import Attempt
from taskcore.execution.journal import CALLING, Journal, Step, StepKey, journal_of, pause, step_of
from taskcore.execution.journal import on_event_loop as on_loop
from taskcore.execution.outcome import CHECKPOINT, LOST, RETURNED, describe, outcome_of_error
from taskcore.execution.ports import Disconnected, NoConnection, Transaction
from taskcore.execution.stored_errors import error_form, error_from
from taskcore.execution.transaction_scope import SWALLOWED, using
from taskcore.model import sizes, subjects
from taskcore.model.errors import InvalidInput, TaskcoreError
from taskcore.model.exceptions import Fail, Stopped, Suspended
from taskcore.model.sentences import sentence, sentence_of
from taskcore.model.values import checked_name, input_json, output_json

_ARGUMENTS = sentence("subject_checkpoint_arguments", "The checkpoint's arguments")
_RESULT = sentence("subject_checkpoint_result", "The checkpoint's result")
_sorted_json = json.JSONEncoder(sort_keys=True).encode
_FIRST_PAUSE, _LONGEST_PAUSE = 0.002, 0.25
# The handler's own transaction may hold the lock, and PostgreSQL cannot see that as a deadlock.
_LOCK_TIMEOUT = "set local lock_timeout = '30s'"


def checkpoint(
    attempt: Attempt,
    name: str,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    transactional: bool,
) -> Any:
    task = attempt.run.task
    if task.is_batch:
        raise Fail(
            sentence(
                "checkpoint_in_batch",
                "A batch has no checkpoints, because each of its items is stored already.",
            )
        )
    journal = journal_of(attempt)
    name = checked_name(name, subjects.NAME, sizes.STEP_NAME_BYTES)
    if not callable(function):
        raise InvalidInput(
            sentence(
                "checkpoint_needs_function",
                "The checkpoint {name:quoted} needs a function, and then its arguments. Write "
                'ctx.checkpoint("name", function, 1), not function(1).',
                name=name,
            )
        )
    digest = _digest(args, kwargs)
    call = _Call(journal, journal.next_key("checkpoint", name), digest)
    # In a transactional task, what the function wrote would otherwise be rolled back with a later
    # failure, while its checkpoint stayed.
    has_transaction = transactional or task.options.transactional
    return journal.call(call.result(partial(function, *args, **kwargs), has_transaction))


def idempotency_key(attempt: Attempt) -> str:
    """The logical time is part of it, because two databases give out the same run ids."""
    run, calling = attempt.run, CALLING.get()
    if calling is None or calling[0] != run.id:
        raise AttributeError(
            sentence(
                "key_needs_checkpoint",
                "ctx.idempotency_key exists only in the function of a checkpoint",
            )
        )
    identity = json.dumps([run.task.name, run.id, run.time, *calling[1]])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def db_of(attempt: Attempt) -> Any:
    """Async code that runs beside a transactional checkpoint is not in its transaction."""
    outer = attempt.journal and attempt.journal.outer_db
    if outer and on_loop() and CALLING.get() != (attempt.run.id, outer[0]):
        return outer[1]
    return attempt.db


def _digest(args: Sequence[Any], kwargs: Mapping[str, Any]) -> str:
    """Only this is stored, so arguments take no room and leak no secret."""
    if not args and not kwargs:
        return ""
    text = input_json([args, kwargs], _ARGUMENTS, sizes.PARAMS_BYTES)
    if text.count("{") > 1 or kwargs:  # the order of keys may differ between two processes
        text = _sorted_json(json.loads(text))
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class _Call:
    """One checkpoint of one attempt."""

    def __init__(self, journal: Journal, key: StepKey, digest: str) -> None:
        self._journal = journal
        self._attempt = journal.attempt
        self._key = key
        self._digest = digest
        self._began = 0.0

    async def result(self, function: Callable[[], Any], has_transaction: bool) -> Any:
        journal = self._journal
        journal.calls += 1
        try:
            step = await journal.stored(self._key)
            if step is None:
                self._begin()
                step = await (self._in_transaction if has_transaction else self._alone)(function)
        finally:
            journal.calls -= 1
        if step.args != self._digest:
            raise journal.fail(
                sentence(
                    "checkpoint_arguments_differ",
                    "Call {number} of the checkpoint {name:quoted} was stored with other "
                    "arguments, so its result is not for this call. Either the code has changed, "
                    "or an argument comes from outside a checkpoint, as the time does. Rerun "
                    "starts afresh.",
                    name=self._key.name,
                    number=self._key.number,
                )
            )
        if step.failed:
            journal.failures[self._key] = error = error_from(step.value)
            raise error
        return step.value

    def _begin(self) -> None:
        journal = self._journal
        journal.check()
        journal.grow(0)
        # Between two checkpoints a workflow moves at no cost. Later, the drain might cut one short.
        if journal.store.is_draining and journal.has_called and self._attempt.run.task.is_workflow:
            raise journal.end(journal.outcome(RETURNED), Suspended())
        journal.has_called = True
        self._began = time.monotonic()

    async def _alone(self, function: Callable[[], Any]) -> Step:
        journal, task = self._journal, self._attempt.run.task
        if task.is_workflow and task.options.on_crash == "fail":
            await journal.ask("begin", json.dumps(self._key._asdict()))
            journal.begun.add(self._key)
        try:
            result = await self._call(function)
        except Exception as error:
            if self._key in journal.begun and self._attempt.halt is None:
                journal.begun.remove(self._key)
                journal.forget(self._key)
            self._note_failure(error)
            raise
        earlier = await journal.ask("checkpoint", self._body(result))
        journal.begun.discard(self._key)
        return step_of(earlier) if earlier else Step(self._digest, json.loads(result))

    async def _in_transaction(self, function: Callable[[], Any]) -> Step:
        """A run has one `ctx.db`, so its checkpoints take turns. So do a worker's, past a limit."""
        journal, wait = self._journal, _FIRST_PAUSE
        while True:
            if journal.in_transaction.acquire(blocking=False):
                try:
                    with journal.store.transaction(on_loop(), self._attempt.run.id) as transaction:
                        return await self._commit(transaction, function)
                except NoConnection:
                    pass
                finally:
                    journal.in_transaction.release()
            await pause(wait)
            wait = min(2 * wait, _LONGEST_PAUSE)
            journal.check()

    async def _commit(self, transaction: Transaction, function: Callable[[], Any]) -> Step:
        journal, attempt = self._journal, self._attempt
        is_nested, is_clean = attempt.db is not None, False
        try:
            try:
                await transaction.begin(attempt.run.task.options.timeout)
            except Disconnected as error:
                raise NoConnection from error
            with self._apart_from(attempt.db), using(attempt, transaction):
                if is_nested:
                    await self._completed(transaction.db.execute(_LOCK_TIMEOUT))
                try:
                    result = await self._call(function)
                    if transaction.is_aborted():
                        raise TaskcoreError(SWALLOWED)
                except Exception as error:
                    await transaction.undo(outcome_of_error(0, 0, error))
                    await transaction.commit(None, ())  # with nothing to record, it rolls back
                    is_clean = True
                    self._note_failure(error)
                    raise
                stored = journal.outcome(CHECKPOINT, self._body(result))
                refusal = await transaction.commit(None, [stored])
                is_clean = True
        except NoConnection:
            raise
        except Disconnected as error:
            # The commit may have gone through. Only the next attempt can tell, from the journal.
            journal.check()
            lost = journal.outcome(LOST, error=sentence_of(error))
            raise journal.end(lost, Stopped(lost.error)) from error
        finally:
            await transaction.end(reusable=is_clean)
        if refusal is not None:
            self._note_failure(failure := TaskcoreError(refusal))
            raise failure
        return Step(self._digest, json.loads(result))

    @contextmanager
    def _apart_from(self, outer: Any) -> Iterator[None]:
        """Keeps the function from the handler's own transaction, which may be rolled back later."""

        def cursor(*args: Any, **kwargs: Any) -> Any:
            if CALLING.get() != (self._attempt.run.id, self._key):
                return type(outer).cursor(outer, *args, **kwargs)
            raise self._journal.fail(
                sentence(
                    "checkpoint_uses_outer_db",
                    "The checkpoint {name:quoted} used a ctx.db that was read outside it. It has "
                    "a transaction of its own, so read ctx.db inside its function.",
                    name=self._key.name,
                )
            )

        self._journal.outer_db = self._key, outer
        if outer is not None:
            outer.cursor = cursor
        try:
            yield
        finally:
            self._journal.outer_db = None
            if outer is not None:
                del outer.cursor

    async def _call(self, function: Callable[[], Any]) -> str:
        """The function's result, as JSON."""
        token = CALLING.set((self._attempt.run.id, self._key))
        try:
            value = function()
            if value is None:
                return "null"
            value = await self._completed(value)
        finally:
            CALLING.reset(token)
        try:
            if isinstance(value, Iterator | AsyncIterator):
                raise InvalidInput(
                    sentence(
                        "checkpoint_returned_lazy_value",
                        "Its function returned a {type}, whose work has not been done. Make a "
                        "list of it.",
                        type=type(value).__name__,
                    )
                )
            result = output_json(value, _RESULT, sizes.RESULT_BYTES)
        except InvalidInput as error:
            raise self._journal.fail(
                sentence(
                    "checkpoint_not_stored",
                    "The checkpoint {name:quoted} was called, but not stored. {cause}",
                    name=self._key.name,
                    cause=error,
                )
            ) from None
        self._journal.size += len(result.encode())
        return result

    async def _completed(self, value: Any) -> Any:
        if not isinstance(value, Awaitable):
            return value
        return await value if on_loop() else self._attempt.wait_for(self._attempt, value)

    def _note_failure(self, error: Exception) -> None:
        """It is stored only if the handler goes on, because a replay must take the same way."""
        if self._attempt.halt is None:
            form = output_json(error_form(error), _RESULT, sizes.RESULT_BYTES)
            self._journal.size += len(form)
            self._journal.failures[self._key] = error
            self._journal.unstored_failures.append(self._body(form, quote(describe(error))))

    def _body(self, value: str, error: str = "null") -> str:
        return (
            f'{{"name":{quote(self._key.name)},"number":{self._key.number},"args":"{self._digest}",'
            f'"value":{value},"error":{error},"seconds":{time.monotonic() - self._began:.6f}}}'
        )
