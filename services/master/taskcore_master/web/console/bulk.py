"""Acts on the selected rows of a list, or on all that match its filters.

A GET counts them, and its form carries each one. So the POST reaches exactly those, on any master.
`back` is the list's address, and so has its filters.
"""

import base64
import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query
from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from taskcore.model.records.bulk import MOST_TARGETS, BulkFields
from taskcore.model.sizes import MB
from taskcore.store.timers.timers import CURSOR_FIELDS, position_of
from taskcore_master.web import limits
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console.rendering import OnScreen, Screen, Text
from taskcore_master.web.console.searches import (
    RUN_FILTERS,
    TIMER_FILTERS,
    as_arguments,
    typed_filters,
)
from taskcore_master.web.idempotency import OnceAfter

router = APIRouter(prefix="/ui")
RunAction = Literal["retry", "stop", "pause", "resume"]
Selected = Annotated[list[str] | None, Query(alias="row")]
_SAMPLE = 8
_UNPACKED_BYTES = 32 * MB


async def _form(request: Request, _: Caller) -> FormData:
    return await request.form(max_files=0, max_part_size=limits.BODY_BYTES)


Posted = Annotated[FormData, Depends(_form)]


@router.get("/runs/many/count")
def count_runs(access: Caller, screen: OnScreen, back: str = "", thorough: Text = "") -> Response:
    filters = as_arguments(_typed(back, RUN_FILTERS), screen.viewer)
    found = access.find_run_ids(MOST_TARGETS + 1, _steps(thorough), **filters)
    return screen.show("bulk/count", found=found, most=MOST_TARGETS)


@router.get("/timers/many/count")
def count_timers(access: Caller, screen: OnScreen, back: str = "", thorough: Text = "") -> Response:
    filters = as_arguments(_typed(back, TIMER_FILTERS), screen.viewer)
    found = access.find_timers(MOST_TARGETS + 1, _steps(thorough), **filters)
    return screen.show("bulk/count", found=found, most=MOST_TARGETS)


@router.get("/runs/many")
def ask_about_runs(
    access: Caller,
    screen: OnScreen,
    action: RunAction,
    rows: Selected = None,
    every: Text = "",
    how: Text = "",
    back: str = "",
) -> Response:
    typed = _typed(back, RUN_FILTERS)
    if every:
        filters = as_arguments(typed, screen.viewer)
    else:
        filters = {"ids": rows or [], "state": typed.get("state")}
    counted = _verb(access, action, how, "")(dry_run=True, **filters)
    sample = [run.record for run in access.runs(ids=counted.targets[-_SAMPLE:])]
    return _ask(screen, counted, sample, typed if every else {})


@router.post("/runs/many")
def act_on_runs(
    once: OnceAfter, screen: OnScreen, form: Posted, action: RunAction, how: Text = ""
) -> Response:
    def act(access: Access) -> Response:
        access.require("operator")
        counted = _counted(action, form, list)
        done = _verb(access, action, how, str(form.get("reason", "")).strip())(counted=counted)
        return screen.show("bulk/done", done=done)

    return once(act)


@router.get("/timers/many")
def ask_about_timers(
    access: Caller, screen: OnScreen, rows: Selected = None, every: Text = "", back: str = ""
) -> Response:
    typed = _typed(back, TIMER_FILTERS) if every else {}
    if every:
        counted = access.unschedule_many(dry_run=True, **as_arguments(typed, screen.viewer))
    else:
        targets = [_timer(json.loads(position_of(cursor))) for cursor in rows or ()]
        given = {"action": "unschedule", "targets": targets, "as_of": screen.viewer.now}
        counted = access.unschedule_many(dry_run=True, counted=given)
    return _ask(screen, counted, counted.targets[:_SAMPLE], typed)


@router.post("/timers/many")
def cancel_timers(once: OnceAfter, screen: OnScreen, form: Posted) -> Response:
    def act(access: Access) -> Response:
        access.require("submitter")
        counted = _counted("unschedule", form, lambda lines: [_timer(x.split("\t")) for x in lines])
        return screen.show("bulk/done", done=access.unschedule_many(counted=counted))

    return once(act)


def _verb(access: Access, action: str, how: str, reason: str) -> Callable[..., BulkFields]:
    verbs: dict[str, Callable[..., BulkFields]] = {
        "retry": lambda **given: access.retry_many(all=how == "all", **given),
        "stop": lambda **given: access.stop_many(reason=reason, **given),
        "pause": access.pause_many,
        "resume": access.resume_many,
    }
    return verbs[action]


def _typed(address: str, names: tuple[str, ...]) -> dict[str, str]:
    return typed_filters(dict(parse_qsl(address.partition("?")[2])), names)


def _steps(thorough: str) -> Iterable[int]:
    """A count looks as far as a list does, unless it is asked to go on."""
    return count() if thorough else range(1)


def _timer(fields: Sequence[str | None]) -> dict[str, str | None]:
    return {name: value or None for name, value in zip(CURSOR_FIELDS, fields, strict=False)}


def _ask(screen: Screen, counted: BulkFields, sample: list[Any], typed: dict[str, str]) -> Response:
    """A line for each target. No key or tenant has a tab or a line break."""
    lines = (
        str(each) if isinstance(each, int) else "\t".join(each[x] or "" for x in CURSOR_FIELDS)
        for each in counted.targets
    )
    packed = base64.urlsafe_b64encode(zlib.compress("\n".join(lines).encode())).decode()
    return screen.show("bulk/ask", counted=counted, packed=packed, sample=sample, typed=typed)


def _counted(action: str, form: FormData, read: Callable[[list[str]], Any]) -> dict[str, Any]:
    """The reverse of `_ask`."""
    unpacker = zlib.decompressobj()
    try:
        packed = base64.urlsafe_b64decode(str(form.get("targets", "")))
        text = unpacker.decompress(packed, _UNPACKED_BYTES).decode()
    except (ValueError, zlib.error):
        raise HTTPException(400) from None
    if not unpacker.eof or text.count("\n") >= MOST_TARGETS or text.count("\t") > 3 * MOST_TARGETS:
        raise HTTPException(400)
    return {"action": action, "targets": read(text.split("\n")), "as_of": form.get("as_of")}
