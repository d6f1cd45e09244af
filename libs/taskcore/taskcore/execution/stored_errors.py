"""An exception as JSON and back, so that a replay raises what a checkpoint first raised."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

from taskcore.model import sizes
from taskcore.model.values import output_text

_MOST_VALUES = 50
_MOST_BITS = 10_000  # Python refuses to write a much larger number in digits


def error_form(error: Exception) -> dict[str, Any]:
    """Its classes, and those of its arguments and attributes that are text or numbers."""
    attributes = [each for each in vars(error).items() if _is_plain(each[1])]
    return {
        "classes": [[each.__module__, each.__qualname__] for each in type(error).__mro__],
        "args": [_kept(each) for each in error.args[:_MOST_VALUES]],
        "attributes": {name: _kept(value) for name, value in attributes[:_MOST_VALUES]},
    }


def error_from(form: Mapping[str, Any]) -> Exception:
    """Of the first of its classes that this process has. No module is imported for it."""
    for module, name in form["classes"]:
        with suppress(Exception):
            found: Any = reduce(getattr, name.split("."), sys.modules[module])
            if issubclass(found, Exception):
                # Not through __init__, whose parameters need not be the exception's `args`.
                error: Exception = found.__new__(found, *form["args"])
                error.args = tuple(form["args"])
                vars(error).update(form["attributes"])
                return error
    return Exception(*form["args"])


def _is_plain(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _kept(value: object) -> object:
    is_number = _is_plain(value) and not isinstance(value, str)
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        is_number = False
    return value if is_number else output_text(value, sizes.ERROR_CHARACTERS)
