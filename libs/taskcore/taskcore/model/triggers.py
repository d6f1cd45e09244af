"""The shapes of the options that start a task: `cron`, `after`, `message` and the related ones.

What needs a library or other tasks to check, such as a cron expression or a loop, is checked by
`definitions.checks`.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from taskcore.model.durations import to_seconds
from taskcore.model.errors import InvalidInput, did_you_mean
from taskcore.model.sentences import sentence
from taskcore.model.states import one_of
from taskcore.model.text import quoted

PERIODS = ("hour", "day", "week", "month")
# The most edges that a worker follows in the round that records their endings.
EDGES_IN_ROUND = 16
MOST_TICKS = 50_000  # of one upstream task, in one period
OUTCOMES = ("succeeded", "failed", "ended")  # what an edge may wait for
RECURRENCE_FIELDS = ("cron", "every", "timezone", "calendar", "until")  # of a recurring timer
MESSAGE_FIELDS = ("topic", "key", "tenant", "time", "at", "delay", "cancel", "signal", "again")


class Edge(NamedTuple):
    task: str
    when: str = "succeeded"
    previous: bool = False


def read_texts(value: object) -> tuple[str, ...]:
    """One text, or a list of them."""
    listed: Any = value if isinstance(value, list | tuple) else [value]
    for each in listed:
        if not isinstance(each, str) or not each.strip():
            raise InvalidInput(f"{quoted(each)} is not text. Put it in quotes.")
    return tuple(dict.fromkeys(each.strip() for each in listed))


def read_every(value: object) -> float:
    if (seconds := to_seconds(value)) < 1:
        raise InvalidInput(
            sentence(
                "period_too_short",
                "{value:quoted} is too short a period. Use 1s or more.",
                value=value,
            )
        )
    return seconds


def read_offset(value: object) -> str:
    """Kept as text: `-1d` follows the wall clock, and `-24h` does not."""
    if isinstance(value, str):
        to_seconds(value.strip().removeprefix("-").removeprefix("+"))
        return value.strip()
    seconds = value.total_seconds() if hasattr(value, "total_seconds") else value
    if not isinstance(seconds, int | float) or isinstance(seconds, bool):
        raise InvalidInput(f"{quoted(value)} is not a duration. Write it like -1d or 30m.")
    sign, size = "-" * (seconds < 0), to_seconds(abs(seconds))
    return f"{sign}{size / 86_400:.0f}d" if size % 86_400 == 0 else f"{sign}{size:f}s"


def read_calendar(value: object) -> str | dict[str, Any]:
    if isinstance(value, str):
        return value
    if not isinstance(value, Mapping):
        raise InvalidInput(f"{quoted(value)} is neither a country's code nor a calendar.")
    return {name: _calendar_field(given) for name, given in value.items()}


def _calendar_field(given: object) -> object:
    if isinstance(given, set | frozenset):
        # A set's order differs between processes, so each `apply` would see a new schedule.
        given = sorted(given, key=str)
    if isinstance(given, list | tuple):
        return [each if type(each) is int else str(each) for each in given]
    return given


def read_edges(value: object) -> tuple[Edge, ...]:
    edges: dict[tuple[str, bool], Edge] = {}
    for each in value if isinstance(value, list | tuple) else [value]:
        fields = _fields(each, Edge._fields, "task")
        if not isinstance(previous := fields.get("previous", False), bool):
            raise InvalidInput(f"previous is true or false, not {quoted(previous)}.")
        [name] = read_texts([getattr(fields["task"], "name", fields["task"])])
        when = one_of(fields.get("when", "succeeded"), OUTCOMES)
        if edges.setdefault((name, previous), Edge(name, when, previous)).when != when:
            raise InvalidInput(
                f"{quoted(name)} is named twice. For either outcome, use when: ended."
            )
    return tuple(edges.values())


def read_message(value: object) -> dict[str, Any]:
    """`signal` becomes a topic for each name. One name alone is sent by the messages of `topic`."""
    if isinstance(value, Mapping) and isinstance(topics := value.get("signal"), Mapping):
        value = {"topic": next(iter(topics.values()), None), **value}
    fields = _fields(value, MESSAGE_FIELDS, "topic")
    if not isinstance(signals := fields.pop("signal", {}), Mapping):
        signals = {signals if isinstance(signals, str) else None: fields["topic"]}
    if not all(isinstance(each, str) and each.strip() for each in (*signals, *signals.values())):
        raise InvalidInput("signal is a signal's name, or a mapping from names to topics.")
    if not isinstance(fields.get("delay", ""), str):
        fields["delay"] = f"{to_seconds(fields['delay']):f}s"
    if not isinstance(again := fields.pop("again", False), bool):
        raise InvalidInput(f"again is true or false, not {quoted(again)}.")
    for name, given in fields.items():
        if not isinstance(given, str) or not given.strip():
            raise InvalidInput(f"{name} must be text, not {quoted(given)}. Put it in quotes.")
    given = {"again": again, "signal": dict(signals)}
    return fields | {name: each for name, each in given.items() if each}


def _fields(value: object, known: tuple[str, ...], short_form: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        return {short_form: value}
    for name in value.keys() - set(known):
        hint = did_you_mean(str(name), known) or f" Use {', '.join(known)}."
        raise InvalidInput(f"{quoted(name)} is not one of its keys.{hint}")
    if value.get(short_form) is None:
        raise InvalidInput(f"its long form needs `{short_form}`.")
    return {name: given for name, given in value.items() if given is not None}
