"""The forms that move a run's start, and that amend a batch's items."""

from collections.abc import Callable, Mapping
from typing import Annotated

from fastapi import APIRouter, Form
from starlette.responses import Response

from taskcore.client.start import Start
from taskcore.model.errors import InvalidInput, WrongState
from taskcore.model.records import TaskFields
from taskcore.model.times import to_instant
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console.rendering import OnScreen, Screen, Text, go_to
from taskcore_master.web.console.run_actions import obstacle
from taskcore_master.web.console.viewer import Viewer
from taskcore_master.web.idempotency import Once

router = APIRouter(prefix="/ui/runs")
Field = Annotated[str, Form()]


def allows(access: Access, run: int, action: str) -> bool:
    return access.may("operator") and not obstacle(access, run, action)


def start_zone(task: TaskFields, viewer: Viewer) -> str:
    """The zone in which a form's start is read. The form names it beside the field."""
    return str(task.timezone or viewer.zone.key)


def start_of(given: Mapping[str, str], zone: str) -> Start:
    """From the start form, which asks for the brake as a number of items in 100."""
    at, first, brake = (given.get(name, "") for name in ("at", "first", "pause_on_failures"))
    return Start(
        at=to_instant(at, zone) if at else None,
        first=int(first) if first.isdecimal() and len(first) < 19 else first or None,
        pause_on_failures=f"{brake.removesuffix('%')}%" if brake else None,
    )


@router.get("/{run}/move")
def ask_move(access: Caller, screen: OnScreen, run: Text) -> Response:
    access.require("operator")
    return _form(access, screen, run, "move", {})


@router.post("/{run}/move")
def move(
    access: Caller, once: Once, screen: OnScreen, run: Text, at: Field = "", now: Field = ""
) -> Response:
    def act(within: Access) -> None:
        if now:
            within.move(run, delay=0)
        else:
            zone = start_zone(within.task(within.get(run).task), screen.viewer)
            within.move(run, to_instant(at, zone) if at else None)

    return _done(access, once, screen, run, "move", act, {"at": at})


@router.get("/{run}/amend")
def ask_amend(
    access: Caller, screen: OnScreen, run: Text, key: Text = "", how: Text = ""
) -> Response:
    access.require("operator")
    return _form(access, screen, run, "amend", {"keys": key, "how": how})


@router.post("/{run}/amend")
def amend(
    access: Caller,
    once: Once,
    screen: OnScreen,
    run: Text,
    keys: Field = "",
    how: Field = "",
    reason: Field = "",
) -> Response:
    def act(within: Access) -> None:
        named = [key for line in keys.split("\n") if (key := line.strip())]
        within.amend(run, how, named or [""], reason=reason)

    given = {"keys": keys, "how": how, "reason": reason}
    return _done(access, once, screen, run, "amend", act, given)


def _done(
    access: Access,
    once: Once,
    screen: Screen,
    run: str,
    action: str,
    act: Callable[[Access], None],
    given: dict[str, str],
) -> Response:
    def answer(within: Access) -> Response:
        act(within)
        return go_to(f"/ui/runs/{run}")

    access.require("operator")
    try:
        return once(answer)
    except (InvalidInput, WrongState) as error:
        return _form(access, screen, run, action, given, error)


def _form(
    access: Access,
    screen: Screen,
    run: str,
    action: str,
    given: dict[str, str],
    error: InvalidInput | WrongState | None = None,
) -> Response:
    found = access.get(run)
    closed = obstacle(access, found.id, action)
    return screen.show(
        f"batch/{action}",
        (409 if isinstance(error, WrongState) else 422) if error else 200,
        run=found.record,
        given=given,
        refusal=closed or (error and error.sentence),
        is_open=not closed,
        zone=None if closed else start_zone(access.task(found.task), screen.viewer),
    )
