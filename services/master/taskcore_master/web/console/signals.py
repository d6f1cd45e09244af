"""The form that sends a signal to a workflow."""

from typing import Annotated, Any

from fastapi import APIRouter, Form
from starlette.responses import Response

from taskcore.model.errors import InvalidInput, WrongState
from taskcore.model.jsontext import parse_json
from taskcore.model.sentences import sentence
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console.rendering import OnScreen, Screen, Text, go_to
from taskcore_master.web.console.run_actions import obstacle
from taskcore_master.web.idempotency import Once

router = APIRouter(prefix="/ui/runs")
Field = Annotated[str, Form()]


@router.get("/{run}/signal")
def ask_signal(access: Caller, screen: OnScreen, run: Text, name: Text = "") -> Response:
    access.require("submitter")
    return _form(access, screen, run, name, "", None)


@router.post("/{run}/signal")
def send_signal(
    access: Caller, once: Once, screen: OnScreen, run: Text, name: Field = "", value: Field = ""
) -> Response:
    def send(within: Access) -> Response:
        within.signal(run, name.strip(), _parsed(value))
        return go_to(f"/ui/runs/{run}")

    access.require("submitter")
    try:
        return once(send)
    except (InvalidInput, WrongState) as error:
        return _form(access, screen, run, name, value, error.sentence)


def _form(
    access: Access, screen: Screen, run: str, name: str, value: str, refusal: str | None
) -> Response:
    found = access.get(run)
    closed = obstacle(access, found.id, "signal")
    return screen.show(
        "signal",
        (409 if closed else 422) if refusal else 200,
        run=found.record,
        name=name,
        value=value,
        refusal=closed or refusal,
        is_open=not closed,
    )


def _parsed(value: str) -> Any:
    try:
        return parse_json(value) if value.strip() else None
    except ValueError:
        raise InvalidInput(
            sentence(
                "signal_value_not_json",
                'Write the value as JSON, like {{"by": "finance"}}. Text needs its own quotes.',
            )
        ) from None
