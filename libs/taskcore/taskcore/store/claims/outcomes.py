"""Outcomes in the form that the SQL functions read."""

from collections.abc import Sequence
from json.encoder import encode_basestring as quote
from operator import itemgetter

from taskcore.execution.outcome import SUCCEEDED, UNAVAILABLE, Outcome
from taskcore.model.sentences import to_json
from taskcore.store.db.database import as_json

GIVEN_UP = "TC001"  # the SQLSTATE with which the database fences a worker
_PART_CHARACTERS = 16_000_000
_ID = itemgetter(0)


def in_parts(outcomes: Sequence[Outcome]) -> list[Sequence[Outcome]]:
    """At least one part. A statement takes several times its results' size in memory."""
    half, size = len(outcomes) // 2, sum([len(each.result) for each in outcomes if each.result])
    if size <= _PART_CHARACTERS or not half:
        return [outcomes]
    return in_parts(outcomes[:half]) + in_parts(outcomes[half:])


def _outcomes_json(outcomes: Sequence[Outcome]) -> str:
    # Most outcomes are plain successes, which are sent with nothing but their id and attempt.
    records = [
        f'{{"id":{id},"attempt":{attempt}}}'
        if kind == SUCCEEDED and result is None and error is None
        else f'{{"id":{id},"attempt":{attempt},"reason":{_reason(error)},'
        f'"result":{_text(str(wait) if kind == UNAVAILABLE else result)},'
        f'"outcome":{_text(None if kind == SUCCEEDED else kind)}}}'
        for id, attempt, kind, result, error, wait, _, _ in outcomes
    ]
    return f"[{','.join(records)}]"


def outcome_arguments(outcomes: Sequence[Outcome]) -> tuple[str | None, ...]:
    """The last four arguments of `taskcore.record_items` and `taskcore.record_runs`."""
    if not outcomes:
        return None, None, None, None
    ids, attempts, kinds, results, errors, *_ = zip(*sorted(outcomes, key=_ID), strict=True)
    if kinds.count(SUCCEEDED) + errors.count(None) < 2 * len(outcomes):
        return _outcomes_json(outcomes), None, None, None
    lines = "\n".join([result or "" for result in results])
    return None, _array(ids), _array(attempts), lines


def _array(numbers: Sequence[int]) -> str:
    return f"{{{str(list(numbers))[1:-1]}}}"


def _text(value: str | None) -> str:
    return "null" if value is None else quote(value)


def _reason(error: str | None) -> str:
    return "null" if error is None else as_json(to_json(error))
