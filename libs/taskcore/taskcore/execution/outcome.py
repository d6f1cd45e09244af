"""How one attempt at a run or an item ended."""

import time
from typing import NamedTuple

from taskcore.model import sizes
from taskcore.model.durations import to_seconds
from taskcore.model.errors import InvalidInput
from taskcore.model.exceptions import DELIBERATE, Fail, InDoubt, Later, Skip, Unavailable
from taskcore.model.sentences import Sentence, sentence, sentence_of
from taskcore.model.times import to_instant
from taskcore.model.values import output_text

SUCCEEDED = "succeeded"
FAILED = "failed"  # retried while `retries` last
REJECTED = "rejected"  # failed for good
IN_DOUBT = "in_doubt"
UNAVAILABLE = "unavailable"  # handed back, and the task's circuit breaker opens
SKIPPED = "skipped"
LATER = "later"  # handed back; `result` is when it is due, as a duration or a time in ISO 8601
RETURNED = "returned"  # handed back without spending the attempt
SUSPENDED = "suspended"  # handed back until a wait is over; `result` lists those steps
CHECKPOINT = "checkpoint"  # no ending: a transaction stores the checkpoint in `result`
LOST = "lost"  # counts as a crash
LOADED = "loaded"  # a batch's ledger is complete; `result` is its id
UNFIT = "unfit"  # the parameters failed validation; `result` is the code's signature

NO_RETRY = "no_retry"  # the `result` of a failure that `retry_on` leaves out
NOT_BEGUN = "not_begun"  # the `result` of work that is handed back before its handler was called

# The kinds that the log, Sentry, spans and `ctx.is_failure` count as failures.
FAILURES = frozenset({FAILED, REJECTED, IN_DOUBT, LOST, UNFIT})

DEADLOCK_DETECTED = "40P01"
DISK_FULL = "53100"
Classes = tuple[type[BaseException], ...]


class OutOfMemory:
    """After a MemoryError, any code in this process may have been left half done."""

    was_raised = False


class Outcome(NamedTuple):
    id: int
    attempt: int
    kind: str
    result: str | None = None
    error: str | None = None
    wait: float = 0.0
    sqlstate: str | None = None  # of a failure that PostgreSQL raised in the handler
    raised: Classes = ()  # the class of a failure's exception; of a group, then its members' too

    def is_retried_on(self, retry_on: Classes) -> bool:
        """Whether `retry_on` allows another attempt after this failure."""
        if not retry_on or not self.raised:
            return not retry_on
        whole, *members = (issubclass(each, retry_on) for each in self.raised)
        return whole or (bool(members) and all(members))


def success(id: int, attempt: int, result: str | None) -> Outcome:
    """The usual outcome, made without the slow constructor of a NamedTuple."""
    return tuple.__new__(Outcome, (id, attempt, SUCCEEDED, result, None, 0.0, None, ()))


def outcome_of_error(
    id: int, attempt: int, error: BaseException | str, zone: str | None = None
) -> Outcome:
    """`zone` is the task's, in which the time of a `Later` is read."""
    if isinstance(error, Later):
        return _later(id, attempt, error, zone)
    text = describe(error)
    if isinstance(error, Skip):
        return Outcome(id, attempt, SKIPPED, error=text)
    if isinstance(error, Fail):
        return Outcome(id, attempt, REJECTED, error=text)
    if isinstance(error, InDoubt):
        return Outcome(id, attempt, IN_DOUBT, error=text)
    if isinstance(error, Unavailable):
        wait = getattr(error, "wait", Unavailable().wait)  # a subclass may skip __init__
        return Outcome(id, attempt, UNAVAILABLE, error=text, wait=wait)
    raised = (type(error), *_members(error)) if isinstance(error, BaseException) else ()
    if any(issubclass(each, MemoryError) for each in raised):
        OutOfMemory.was_raised = True
    return Outcome(id, attempt, FAILED, error=text, sqlstate=_sqlstate_of(error), raised=raised)


def _sqlstate_of(error: BaseException | str) -> str | None:
    # An ORM raises its own exception from the driver's.
    causes = error, getattr(error, "__cause__", None)
    return next(filter(None, (getattr(type(x), "sqlstate", None) for x in causes)), None)


def _members(error: BaseException) -> set[type[BaseException]]:
    """The classes in an exception group, such as `asyncio.TaskGroup` raises, at any depth."""
    if not isinstance(error, BaseExceptionGroup):
        return set()
    return {found for each in error.exceptions for found in _members(each) or [type(each)]}


def _later(id: int, attempt: int, error: Later, zone: str | None) -> Outcome:
    when = getattr(error, "when", None)  # a subclass may skip __init__
    cause = stored_text(sentence_of(error)) or None
    if isinstance(when, float):
        return Outcome(id, attempt, LATER, f"PT{when:.6f}S", cause, when)
    try:
        at = to_instant(when, zone)
        wait = to_seconds(max(0, at.timestamp() - time.time()))
    except InvalidInput as fault:
        return outcome_of_error(id, attempt, fault)
    return Outcome(id, attempt, LATER, at.isoformat(), cause, wait)


def describe(error: BaseException | str) -> str:
    """The text to store for a failure. It has a code only if Taskcore wrote the message."""
    if not isinstance(error, BaseException):
        return stored_text(error)
    text = stored_text(sentence_of(error))
    if text and isinstance(error, DELIBERATE):
        return text
    if isinstance(error, Skip):
        return sentence("skipped_by_handler", "There was nothing to do.")
    return with_type(error, text)


def with_type(error: BaseException, text: str) -> str:
    name = type(error).__name__
    if isinstance(text, Sentence):
        return sentence("error_raised", "{type}: {cause}", type=name, cause=text)
    return f"{name}: {text}" if text else name


def stored_text(value: object, most_characters: int = sizes.ERROR_CHARACTERS) -> str:
    """`value` as text that PostgreSQL can hold. A `Sentence` keeps its code unless it is cut."""
    if isinstance(value, Sentence) and len(value) <= most_characters:
        return value
    return output_text(value, most_characters)
