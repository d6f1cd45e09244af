"""What Taskcore raises at its callers. Each message says what was wrong and what to do."""

from bisect import bisect
from collections.abc import Collection, Iterable
from typing import Any

from taskcore.model.sentences import Sentence, from_json, reason, sentence, sentence_of, to_json


class TaskcoreError(Exception):
    """The action could not be done. The wording may change, so test `code` instead."""

    @property
    def sentence(self) -> str:
        """The message. Unlike `str(error)` it keeps its code, so it can be translated."""
        return sentence_of(self)

    @property
    def code(self) -> str | None:
        """Such as "unknown_task". None for a message that only a developer is shown."""
        said = self.sentence
        return said.code if isinstance(said, Sentence) else None

    @property
    def arguments(self) -> dict[str, Any]:
        """The values in the message, by name, as JSON. Empty if the message has no code."""
        return dict(to_json(self.sentence).get("args", {}))


class InvalidInput(TaskcoreError, ValueError):
    """The caller gave something that can never work: a name, a parameter, a file, a setting."""


class UnknownTask(InvalidInput):
    """No task of that name has been applied."""

    @classmethod
    def among(cls, name: str, known: Iterable[str]) -> "UnknownTask":
        hint = did_you_mean(name, known) or sentence(
            "see_tasks", " `taskcore tasks` lists those that are applied."
        )
        return cls(
            sentence("unknown_task", "There is no task {name:quoted}.{hint}", name=name, hint=hint)
        )


class UnknownRun(TaskcoreError, LookupError):
    """No run has that id."""


class DuplicateRun(TaskcoreError):
    """The run `run_id` already has the key."""

    def __init__(self, message: str, run_id: int | None) -> None:
        super().__init__(message, run_id)
        self.run_id = run_id

    def __str__(self) -> str:
        return str(self.args[0])


class DuplicateTimer(DuplicateRun):
    """The key has a timer, and `replace` was off. There is no run to name yet."""


class WrongState(TaskcoreError):
    """The run is in a state that does not allow the action."""


class NoResult(WrongState):
    """The run of a typed call has not succeeded, or its result is not of the handler's type."""


class ServerUnavailable(TaskcoreError, ConnectionError):
    """PostgreSQL or RabbitMQ cannot do it now, and may later. The message says why."""


class WaitTimeout(TaskcoreError, TimeoutError):
    """The run had not ended when the wait timed out. The run itself continues."""


class Stale(TaskcoreError):
    """Something changed after the call was checked. It is safe to check and send it again."""


_DUPLICATES = {"duplicate": DuplicateRun, "duplicate timer": DuplicateTimer}
_OTHERS = {"invalid": InvalidInput, "state": WrongState, "stale": Stale, "unknown": UnknownRun}


def raise_refusal(reply: object) -> None:
    """SQL functions return their refusals, so that a caller's transaction stays usable."""
    if not isinstance(reply, dict) or "refused" not in reply:
        return
    if reply["refused"] in _DUPLICATES:
        raise _DUPLICATES[reply["refused"]](from_json(reply["reason"]), reply["run"])
    raise _OTHERS[reply["refused"]](from_json(reply["reason"]))


def at_position(position: int, error: InvalidInput) -> InvalidInput:
    """The refusal of one element of a list, with its index."""
    return InvalidInput(
        sentence("at_position", "At position {position}: {cause}", position=position, cause=error)
    )


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append that names the closest known word, or nothing."""
    from difflib import get_close_matches

    word = word[:200].casefold()
    by_folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(word, _worth_comparing(word, by_folded), n=1)
    return reason("did_you_mean", name=by_folded[close[0]]) if close else ""


def _worth_comparing(word: str, known: Collection[str]) -> Collection[str]:
    """Comparing is slow, so of many words take those that begin or end like `word`.

    A typing mistake usually leaves one end of a word correct.
    """
    if len(known) <= 100:
        return known
    near = []
    for step in (1, -1):
        ordered = sorted(each[::step] for each in known)
        at = bisect(ordered, word[::step])
        near += [each[::step] for each in ordered[max(at - 10, 0) : at + 10]]
    return near
