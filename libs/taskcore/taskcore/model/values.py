"""Users' values as text that PostgreSQL accepts.

Input (keys, parameters, item data) is refused if it cannot be stored as it is. Output (results,
errors, logs) is cleaned instead, because the work that made it has already happened.
"""

import dataclasses
import json
import math
import re
from collections.abc import Callable, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from json.encoder import encode_basestring as _quote
from pathlib import PurePath
from typing import Any
from uuid import UUID

from taskcore.model import sizes, subjects
from taskcore.model.equality import (
    changed,
    differences,
    is_model,
    is_secret,
    secret_refused,
    secrets_in,
)
from taskcore.model.errors import InvalidInput
from taskcore.model.sentences import Sentence, reason, sentence, sentence_of
from taskcore.model.text import UNSTORABLE, as_text, storable

Encoder = Callable[[Any], str]
# Names in a run's metadata that hold its trace context. Records and handlers do not show them.
TRACE_FIELDS = ("traceparent", "tracestate")
_MASK = "**********"  # what pydantic writes for a secret
_CONTROL = re.compile("[\0-\x1f\x7f\ud800-\udfff]")
_TRACEPARENT = re.compile("[0-9a-f]{2}-[0-9a-f]{32}-[0-9a-f]{16}-[0-9a-f]{2}")
_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')


def checked_name(value: object, what: str, most_bytes: int = sizes.KEY_BYTES) -> str:
    """A key or a tenant: a whole number, or one line of text."""
    text = str(value) if type(value) is int or isinstance(value, UUID) else value
    if not isinstance(text, str):
        raise InvalidInput(
            sentence(
                "name_not_text",
                "{what} must be text or a whole number, not {type}.",
                what=what,
                type=type(value).__name__,
            )
        )
    if not text.strip():
        raise InvalidInput(sentence("name_is_empty", "{what} is empty.", what=what))
    if not text.isprintable() and _CONTROL.search(text):
        raise InvalidInput(
            sentence(
                "name_has_control_character",
                "{what} {value:quoted} holds a control character.",
                what=what,
                value=text,
            )
        )
    if len(text) * 4 > most_bytes and len(text.encode()) > most_bytes:
        raise InvalidInput(
            sentence(
                "name_too_long",
                "{what} {value:quoted} is longer than {most} bytes.",
                what=what,
                value=text,
                most=most_bytes,
            )
        )
    return text


def checked_tenant(tenant: object) -> str | None:
    return None if tenant is None else checked_name(tenant, subjects.TENANT, sizes.TENANT_BYTES)


def json_encoder(form_of: Callable[[Any], object]) -> Encoder:
    """`form_of` converts a value whose type JSON does not have."""
    make = getattr(json.encoder, "c_make_encoder", None)
    if make is None:
        return json.JSONEncoder(
            ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=form_of
        ).encode

    # JSONEncoder's own C encoder. Its layers of Python are most of a small value's cost.
    def encode(value: object) -> str:
        if type(value) is str:
            return _quote(value)
        return "".join(make({}, form_of, _quote, None, ":", ",", False, False, False)(value, 0))

    return encode


def checked_metadata(given: object, copies: int = 1) -> dict[str, Any] | None:
    """None if it is empty. A value such as a UUID or a date becomes text.

    `copies` is how many runs will store it.
    """
    if given is None:
        return None
    refusal = InvalidInput(reason("metadata_invalid", most=sizes.METADATA_BYTES))
    if not isinstance(given, Mapping) or not all(isinstance(name, str) for name in given):
        raise refusal
    most = sizes.METADATA_BYTES + 4 * sizes.TRACESTATE_BYTES
    metadata: dict[str, Any] = json.loads(input_json(dict(given), "metadata", most))
    size = _stored_size(untraced(metadata))
    is_flat = not any(type(each) in (dict, list) for each in metadata.values())
    if not is_flat or size > sizes.METADATA_BYTES or _stored_size(metadata) > most:
        raise refusal
    if size * copies > sizes.CALL_BYTES:
        raise too_large("metadata", sizes.CALL_BYTES // copies)
    return metadata or None


def _stored_size(flat: Mapping[str, Any]) -> int:
    """As PostgreSQL writes it: with spaces, and with every digit of a number such as 1e300."""
    floats = [repr(each) for each in flat.values() if type(each) is float]
    zeros = sum(len(f"{Decimal(each):f}") - len(each) for each in floats)
    return len(json.dumps(flat, ensure_ascii=False).encode()) + zeros


def untraced(metadata: Mapping[str, Any] | None) -> dict[str, Any]:
    return {k: v for k, v in metadata.items() if k not in TRACE_FIELDS} if metadata else {}


def with_trace(
    metadata: dict[str, Any] | None, headers: Mapping[str, str]
) -> dict[str, Any] | None:
    """Adds the trace context of a request or a message. As W3C says, a bad one is ignored."""
    parent = headers.get("traceparent")
    if parent is None or not _TRACEPARENT.fullmatch(parent):
        return metadata
    fields, state = {"traceparent": parent}, headers.get("tracestate", "")
    if 0 < len(state) <= sizes.TRACESTATE_BYTES and state.isascii() and state.isprintable():
        fields["tracestate"] = state
    return {**untraced(metadata), **fields}


def input_json(value: object, what: str, most_bytes: int, encoder: Encoder | None = None) -> str:
    text = _encode(encoder or _encode_input, value, what)
    if "\\u0000" in text and _ESCAPED_NUL.search(text):
        raise InvalidInput(
            sentence(
                "value_has_nul",
                "{what} holds a NUL character, which PostgreSQL cannot store.",
                what=what,
            )
        )
    if not text.isascii() and UNSTORABLE.search(text):
        raise InvalidInput(
            sentence(
                "value_has_surrogate",
                "{what} holds a lone surrogate, which is not valid Unicode.",
                what=what,
            )
        )
    return text if len(text) <= 2 * sizes.NESTING else _bounded(text, what, most_bytes)


def output_json(value: object, what: str, most_bytes: int) -> str:
    """Raises InvalidInput only for a value that is too large, too deep or circular."""
    try:
        return input_json(value, what, most_bytes, _encode_strictly)
    except InvalidInput:
        return _bounded(_encode(_encode_leniently, value, what), what, most_bytes)


def output_text(value: object, most_characters: int) -> str:
    """A `Sentence` that is short enough is returned as it is, and so keeps its code."""
    if isinstance(value, Sentence) and len(value) <= most_characters:
        return value
    text = as_text(value)
    if len(text) > most_characters:
        text = f"{text[:most_characters]}... ({len(text) - most_characters:,} more characters)"
    return storable(text)


def json_form(value: Any) -> object:
    """For input that arrives as plain JSON, such as an item's data. A model must lose nothing."""
    if is_secret(value):
        raise secret_refused(sentence("subject_it", "it"))
    form = _plain(value)
    if is_model(value):
        text = json.dumps(form)
        try:
            fault = next(differences(value, value.model_validate_json(text), _is_form_of), None)
        except ValueError:
            # Allowed, unless a secret was masked: a handler that validates the model gets a clear
            # error, and a handler that reads the plain JSON has all the data.
            fault = next(secrets_in(value), None) if _MASK in text else None
        if fault:
            raise changed(value, *fault)
    return form


def _is_form_of(given: object, read: object) -> bool:
    try:
        return bool(json.loads(_encode_input(given)) == read)
    except (TypeError, ValueError, InvalidInput):
        return False


def _plain(value: Any) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, timedelta):
        return _iso_duration(value) if value.days >= 0 else f"-{_iso_duration(-value)}"
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    raise TypeError(
        sentence("type_has_no_json_form", "{type} has no JSON form", type=type(value).__name__)
    )


def _iso_duration(span: timedelta) -> str:
    return f"P{span.days}DT{span.seconds}.{span.microseconds:06}S"


def _nearest_json(value: object, within: tuple[int, ...] = ()) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if value is None or isinstance(value, str | int | float):
        return value
    if id(value) in within:
        raise ValueError("Circular reference detected")
    within = (*within, id(value))
    if isinstance(value, list | tuple):
        return [_nearest_json(each, within) for each in value]
    if isinstance(value, dict):
        keys = (_nearest_json(key, within) for key in value)
        named = (key if isinstance(key, str) else _encode_strictly(key) for key in keys)
        return {
            name: _nearest_json(v, within) for name, v in zip(named, value.values(), strict=True)
        }
    try:
        return _nearest_json(_plain(value), within)
    except TypeError:
        return repr(value)


_encode_strictly = json_encoder(_plain)
_encode_input = json_encoder(json_form)


def _encode_leniently(value: object) -> str:
    text = _encode_strictly(_nearest_json(value))
    if "\\u0000" in text:
        text = _ESCAPED_NUL.sub("\\1\ufffd", text)
    return storable(text)


def _encode(encoder: Encoder, value: object, what: str) -> str:
    try:
        return encoder(value)
    except RecursionError:
        raise too_deep(what) from None
    except InvalidInput as error:
        raise InvalidInput(
            sentence("in_value", "{what}: {fault}", what=what, fault=error)
        ) from None
    except Exception as error:
        cause = output_text(sentence_of(error), 200)
        raise InvalidInput(
            sentence("value_not_json", "{what} is not JSON: {cause}.", what=what, cause=cause)
        ) from None


def _bounded(text: str, what: str, most_bytes: int) -> str:
    if len(text) * 4 > most_bytes and len(text.encode()) > most_bytes:
        raise too_large(what, most_bytes)
    if text.count("[") + text.count("{") > sizes.NESTING:
        depth = 0
        for token in _STRING_OR_BRACKET.findall(text):
            depth += (token in "[{") - (token in "]}")
            if depth > sizes.NESTING:
                raise too_deep(what)
    return text


def too_large(what: str, most_bytes: int) -> InvalidInput:
    return InvalidInput(
        sentence(
            "value_too_large",
            "{what} is larger than {kilobytes:count} KB.",
            what=what,
            kilobytes=most_bytes // sizes.KB,
        )
    )


def too_deep(what: str) -> InvalidInput:
    return InvalidInput(
        sentence(
            "value_too_deep",
            "{what} is nested more than {most} levels deep.",
            what=what,
            most=sizes.NESTING,
        )
    )
