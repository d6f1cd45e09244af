"""What may be done to a run. A GET says what the action will do, and a POST does it."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form
from starlette.exceptions import HTTPException
from starlette.responses import Response

from taskcore.store.runs import actions
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console.confirmations import CONFIRMATIONS, ActionRequest
from taskcore_master.web.console.rendering import OnScreen, Text
from taskcore_master.web.idempotency import Once

router = APIRouter(prefix="/ui/runs")


def offered(access: Access, run: int) -> list[str]:
    """The actions that the token and the run's state allow, the likeliest first."""
    return access.read_run(run, actions.allowed) if access.may("operator") else []


def obstacle(
    access: Access, run: int | str, action: str, how: str = "", by_key: bool = False
) -> str | None:
    """Why the run's state does not allow the action, or None if it does."""
    return access.read_run(run, lambda id: actions.obstacle(id, action, how, by_key))


@router.get("/{run}/{action}")
def ask(
    access: Caller, screen: OnScreen, run: Text, action: str, how: Text = "", key: Text = ""
) -> Response:
    access.require("operator")
    if action not in CONFIRMATIONS:
        raise HTTPException(404)
    # Review first, so that everything else on the page is at least as new as its `as_of`.
    review = access.review(run)
    request = ActionRequest(access, screen.viewer, access.get(run), review, how, key)
    confirmation = CONFIRMATIONS[action](request)
    if why := obstacle(access, run, action, how, bool(key)):
        confirmation = confirmation._replace(effects=[screen.viewer.render(why)], button=None)
    return screen.show("confirmation", confirmation=confirmation)


@router.post("/{run}/{action}")
def act(
    once: Once,
    screen: OnScreen,
    run: Text,
    action: str,
    how: Text = "",
    key: str = "",
    as_of: Text = "",
    digest: Text = "",
    reason: Annotated[str, Form()] = "",
) -> Response:
    answer = _Answer(how, key, as_of or None, digest or None, reason)
    return once(lambda access: screen.go_back(_act(access, run, action, answer)))


class _Answer(NamedTuple):
    how: str
    key: str
    as_of: str | None
    digest: str | None
    reason: str


def _act(access: Access, run: str, action: str, answer: _Answer) -> str:
    """Returns the address of the run that shows the outcome."""
    how, key, as_of, digest, reason = answer
    match action:
        case "pause":
            access.pause(run)
        case "resume":
            access.resume(run, as_of=as_of)
        case "stop":
            access.stop(run, reason.strip())
        case "retry":
            access.retry(run, all=how == "all", as_of=as_of)
        case "settle":
            access.settle(run, how, [key] if key else None, as_of=as_of)
        case "mark":
            access.mark(run, how, as_of=as_of)
        case "rerun":
            task = access.get(run).task
            started = access.rerun(
                run, downstream=how == "downstream", again=True, digest=digest
            ).runs
            run = next((str(each.id) for each in started if each.task == task), run)
        case _:
            raise HTTPException(404)
    return f"/ui/runs/{run}"
