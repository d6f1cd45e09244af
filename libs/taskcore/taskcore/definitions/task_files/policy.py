"""A task's keys: those that it may have, those that it inherits, and the options among them."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from taskcore.definitions.kinds import installed
from taskcore.definitions.task_files.keys import OPTION_KEYS, task_keys
from taskcore.definitions.task_files.nodes import Entry, Node, Report, suggestion
from taskcore.model.errors import InvalidInput
from taskcore.model.kind import Key
from taskcore.model.options import OPTIONS, read_options
from taskcore.model.text import quoted

_PYTHON_ONLY = {"items", *OPTIONS} - OPTION_KEYS.keys()
_OTHER_WORDS = {"command": "shell", "run": "shell", "schedule": "cron", "depends_on": "after"}
# A faulty option is replaced by one of these, so that the options which need it are not reported
# as faulty too.
_STAND_INS = {"timezone": "UTC", "cron": "@daily", "every": "1d", "per": "day"}


def known_keys(
    entries: Mapping[str, Entry], known: Collection[str], report: Report
) -> dict[str, Entry]:
    for key, entry in entries.items():
        if key not in known:
            report.add(entry.line, _refusal(key, known))
    return {key: entry for key, entry in entries.items() if key in known}


def _refusal(key: str, known: Collection[str]) -> str:
    if why := installed().broken.get(key):
        return f"the kind {key} is installed, but cannot be loaded. {why}"
    if known is not task_keys():
        if key in task_keys():
            hint = " Put it under `defaults` or a task."
        else:
            hint = suggestion(key, known, f"Use {', '.join(known)}.")
        return f"{quoted(key)} is not a key of a task file.{hint}"
    if key in _PYTHON_ONLY:
        return f"{key} does not apply to a task in a file. Remove it, or write the task in Python."
    hint = suggestion(_OTHER_WORDS.get(key, key), known, "`taskcore schema` lists them.")
    return f"{quoted(key)} is not an option.{hint}"


def with_defaults(
    own: Mapping[str, Entry], defaults: Mapping[str, Entry], keys: Mapping[str, Key]
) -> dict[str, Entry]:
    """`keys` are those of the task's kind. Defaults for other kinds do not reach it."""
    inherited = {key: e for key, e in defaults.items() if key in keys or key in OPTION_KEYS}
    if "cron" in own or "every" in own:
        _drop(inherited, ("cron", "every"))
    given = {key for key, entry in {**inherited, **own}.items() if entry.node.value is not None}
    needing = {key: OPTIONS[key].only_with for key in inherited if key in OPTION_KEYS}
    _drop(inherited, [key for key, others in needing.items() if others and not given & {*others}])
    entries = {**inherited, **own}
    for key in own.keys() & inherited.keys() & keys.keys() - {"params"}:
        (line, node), common = own[key], inherited[key].node
        if isinstance(node.value, dict) and isinstance(common.value, dict):
            merged = Node(common.value | node.value, line, node.size + common.size)
            entries[key] = Entry(line, merged)
    return {key: entry for key, entry in entries.items() if entry.node.value is not None}


def _drop(entries: dict[str, Entry], keys: Collection[str]) -> None:
    for key in keys:
        entries.pop(key, None)


def valid_options(
    entries: Mapping[str, Entry], report: Report, assumed: Collection[str] = ()
) -> dict[str, Any]:
    """Reports each faulty option, and returns the others. `assumed` options count as given."""
    given = {key: entry.node.data(key) for key, entry in entries.items() if key in OPTION_KEYS}
    with suppress(InvalidInput):
        read_options(given, batch=False)
        return given
    context = {key: value for key, value in _STAND_INS.items() if given.get(key) or key in assumed}
    valid = dict(context)
    for key, value in given.items():
        try:
            read_options(context | {key: value}, batch=False)
            valid[key] = value
        except InvalidInput as error:
            report.add(entries[key].line, str(error))
    return valid
