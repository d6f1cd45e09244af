"""Routes that find runs and timers, and act on all that match."""

from typing import Annotated, Any

from fastapi import Query
from pydantic import BaseModel, Field
from starlette.responses import Response

from taskcore.model.records.searches import Found, params_of
from taskcore_master.web.api import shapes
from taskcore_master.web.api.answers import Cursor, Limit, NumberCursor, answer, new_router
from taskcore_master.web.api.inputs import (
    Body,
    Name,
    Tenant,
    TenantQuery,
    Time,
    TimeFrom,
    TimeTo,
    given,
)
from taskcore_master.web.api.shapes import SearchedState, SearchPage
from taskcore_master.web.auth import Caller
from taskcore_master.web.idempotency import OnceAfter

router = new_router("Finding, and acting on many")
_WHOLE_KEY, _PART = "The whole key.", "A part of it, in any case."
_DAY = "The logical day in the task's zone, such as 2027-01-01."
WholeKey = Annotated[str | None, Query(description=_WHOLE_KEY)]
Part = Annotated[str | None, Query(description=_PART)]
Param = Annotated[list[str] | None, Query(description="NAME=VALUE. It may be repeated.")]
Thorough = Annotated[bool, Query(description="Search on until the page is full, or to the end.")]


class Counted(BaseModel):
    """The answer to a dry run. Its other fields are ignored."""

    action: str
    targets: list[Any]
    as_of: str


class ManyTimers(Body):
    """Give at least one filter, or `counted`."""

    task: str | None = None
    tag: str | None = None
    tenant: Tenant = None
    key: Name | None = Field(None, description=_WHOLE_KEY)
    key_contains: Name | None = Field(None, description=_PART)
    params: dict[str, Any] | None = None
    start: Time | None = Field(None, alias="from")
    end: Time | None = Field(None, alias="to")
    dry_run: bool = False
    counted: Counted | None = Field(None, description="Act on exactly what a dry run counted.")


class ManyRuns(ManyTimers):
    """Give at least one filter, or `counted`."""

    state: SearchedState | None = None
    day: str | None = Field(None, description=_DAY)
    error: str | None = Field(None, description=_PART)
    parent: int | None = None
    ids: list[int] | None = None


class RetryMany(ManyRuns):
    all: bool = Field(False, description="Include what failed for good.")


class StopMany(ManyRuns):
    reason: str | None = None


@router.get("/runs", response_model=SearchPage[shapes.Run])
def list_runs(
    access: Caller,
    task: str | None = None,
    tag: str | None = None,
    state: SearchedState | None = None,
    key: WholeKey = None,
    key_contains: Part = None,
    tenant: TenantQuery = None,
    param: Param = None,
    start: TimeFrom = None,
    end: TimeTo = None,
    day: Annotated[str | None, Query(description=_DAY)] = None,
    error: Part = None,
    parent: int | None = None,
    thorough: Thorough = False,
    cursor: NumberCursor = None,
    limit: Limit = 50,
) -> Response:
    """The newest runs that match. `from` and `to` are about a run's end, or else its creation."""
    found = access.runs(
        task=task,
        tag=tag,
        state=state,
        key=key,
        key_contains=key_contains,
        tenant=tenant,
        params=params_of(param or ()),
        start=start,
        end=end,
        day=day,
        error=error,
        parent=parent,
        thorough=thorough,
        before=cursor,
        limit=limit,
    )
    return _page(found._make(run.as_dict() for run in found))


@router.get("/timers", response_model=SearchPage[shapes.Timer])
def list_timers(
    access: Caller,
    task: str | None = None,
    tag: str | None = None,
    key: WholeKey = None,
    key_contains: Part = None,
    tenant: TenantQuery = None,
    param: Param = None,
    start: TimeFrom = None,
    end: TimeTo = None,
    thorough: Thorough = False,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Response:
    """The timers that can still be cancelled, soonest first."""
    found = access.timers(
        task=task,
        tag=tag,
        key=key,
        key_contains=key_contains,
        tenant=tenant,
        params=params_of(param or ()),
        start=start,
        end=end,
        thorough=thorough,
        after=cursor,
        limit=limit,
    )
    return _page(found)


@router.post("/runs/retry", response_model=shapes.Bulk)
def retry_many(once: OnceAfter, body: RetryMany) -> Response:
    """Retry those that match. One in doubt, replaced, stopped or skipped needs that `state`."""
    return once(lambda access: answer(access.retry_many(**_arguments(body))))


@router.post("/runs/stop", response_model=shapes.Bulk)
def stop_many(once: OnceAfter, body: StopMany) -> Response:
    """Stop the runs that match."""
    return once(lambda access: answer(access.stop_many(**_arguments(body))))


@router.post("/runs/pause", response_model=shapes.Bulk)
def pause_many(once: OnceAfter, body: ManyRuns) -> Response:
    """Pause the runs that match."""
    return once(lambda access: answer(access.pause_many(**_arguments(body))))


@router.post("/runs/resume", response_model=shapes.Bulk)
def resume_many(once: OnceAfter, body: ManyRuns) -> Response:
    """Resume the runs that match."""
    return once(lambda access: answer(access.resume_many(**_arguments(body))))


# Not /timers/cancel, which sets the timers of a task with that name.
@router.post("/timers:cancel", response_model=shapes.Bulk)
def cancel_timers(once: OnceAfter, body: ManyTimers) -> Response:
    """Cancel the timers that match."""
    return once(lambda access: answer(access.unschedule_many(**_arguments(body))))


def _arguments(body: ManyTimers) -> dict[str, Any]:
    return given(body) | {"counted": body.counted and vars(body.counted)}


def _page(found: Found[Any]) -> Response:
    reached = found.searched_to and found.searched_to.isoformat()
    return answer({"data": found, "next": found.next and str(found.next), "searched_to": reached})
