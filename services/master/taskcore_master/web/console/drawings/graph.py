"""The drawn graph, with each task's state on a chosen day."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date

from fastapi import APIRouter
from starlette.requests import Request
from starlette.responses import Response

from taskcore.model.errors import InvalidInput
from taskcore.model.sentences import sentence_of
from taskcore.scheduling.cycles import Graph
from taskcore.scheduling.neighbours import neighbours
from taskcore.store.reports import spans, summaries
from taskcore_master.web.access import Access
from taskcore_master.web.auth import Caller
from taskcore_master.web.console.drawings.cadence import DAY, Cadence, day_span, read_day
from taskcore_master.web.console.drawings.cells import NEEDS_ATTENTION
from taskcore_master.web.console.drawings.layout import (
    LEAST_SCALE,
    NODE_HEIGHT,
    Edge,
    Size,
    lay_out,
    parts,
)
from taskcore_master.web.console.rendering import OnScreen, Position, Text

router = APIRouter()
_MOST_TASKS = 500
_MOST_RUNS = 30  # of one task in a day
_MOST_LETTERS = 30
_LETTER_WIDTH, _PADDING = 7.3, 38
_USUAL_WINDOW = 1_000, 520
_MOST_LAG = 2 * DAY


@router.get("/ui/graph")
def graph_page(
    request: Request,
    access: Caller,
    screen: OnScreen,
    task: Text = "",
    depth: Position = 2,
    day: Text = "",
    fit: bool = False,
) -> Response:
    """A depth of 0 shows every task upstream and downstream of `task`.

    Without `day`, each unconnected part is shown on its own latest day. `fit` shrinks it
    to the window, however small that makes it.
    """
    now, chosen, refusal = screen.viewer.now, read_day(day), None
    edges = access.read(lambda _: summaries.edges())
    # An edge to the previous cycle may form a loop, so the layout leaves it out.
    links = sorted({(up, down) for up, down, _, previous in edges if not previous})
    every = sorted({name for edge in edges for name in edge[:2]})
    try:
        task = task and access.task(task).name
    except InvalidInput as error:
        task, refusal = "", sentence_of(error)
    wanted = _around(task, depth, links) if task else _by_part(every, links)
    triggers = access.read(lambda _: spans.triggers(wanted[:_MOST_TASKS]))
    labels = {name: _label(name) for name in sorted(wanted[:_MOST_TASKS]) if name in triggers}
    links = [link for link in links if link[0] in labels and link[1] in labels]
    window = _window(request.cookies.get("taskcore_pane", ""))
    widths = tuple((name, _width(label)) for name, label in labels.items())
    layout = lay_out(widths, tuple(links), window)

    graph = Graph(triggers)
    cadences = {name: Cadence(name, graph, now) for name in labels}
    groups = parts(list(labels), links)
    if chosen:
        days = [_flow_day(chosen, cadences.get(task))] * len(groups)
    else:
        days = _latest_days(access, groups, cadences)
    day_spans = {
        name: cadences[name].span_of_day(its_day)
        for group, its_day in zip(groups, days, strict=True)
        for name in group
    }
    found = access.read(lambda tenant: spans.runs_by_span(tenant, day_spans, _MOST_RUNS))
    states = {
        name: dict(zip(("run", "state"), each[0]["worst"], strict=True))
        for name, each in found.items()
        if each and each[0]["worst"]
    }
    own_days = {
        name: start.astimezone(cadences[name].zone).date() for name, (start, _) in day_spans.items()
    }
    corners = (min((layout.boxes[n] for n in group), key=lambda b: (b.y, b.x)) for group in groups)
    return screen.show(
        "graph",
        focus=task,
        depth=depth,
        day=chosen or own_days.get(task) or max(days, default=now.date()),
        one_day=DAY,
        captions=list(zip(corners, days, strict=True)) if len(set(days)) > 1 else [],
        own_days={name: f"{own_days[name]} {each.zone.key}" for name, each in cadences.items()},
        scale=max(0 if fit else LEAST_SCALE, layout.scale(window)),
        overflows=layout.scale(window) < LEAST_SCALE,
        refusal=refusal,
        names=every[:_MOST_TASKS],
        wanted=len(wanted),
        layout=layout,
        node_height=NODE_HEIGHT,
        labels=labels,
        when={(up, down): when for up, down, when, previous in edges if not previous},
        looks_back={down for _, down, _, previous in edges if previous},
        states=states,
        totals=Counter(each["state"] for each in states.values()),
        attention=[
            n for bad in NEEDS_ATTENTION for n, each in states.items() if each["state"] == bad
        ],
    )


def _flow_day(day: date, focus: Cadence | None) -> date:
    """The day that was asked for is the focused task's own. A join's may not be its schedule's."""
    if focus and focus.paced and focus.paced["per"] == "day":
        return day + (day - focus.span_of_day(day)[0].astimezone(focus.zone).date())
    return day


def _latest_days(
    access: Access, groups: Sequence[set[str]], cadences: Mapping[str, Cadence]
) -> list[date]:
    """For each group, the last day with a run, among those that its schedules have all reached.

    A schedule that is far behind the others, such as one for the month before, is not waited for.
    """
    reached = []
    for group in groups:
        scheduled = [cadences[name].current_day for name in group if cadences[name].schedule]
        days = scheduled or [max(cadences[name].current_day for name in group)]
        reached.append(min(day for day in days if max(days) - day <= _MOST_LAG))
    before = {
        name: day_span(day, cadences[name].flow_zone)[1]
        for group, day in zip(groups, reached, strict=True)
        for name in group
        # A join in another zone does not tell which day its flow is on.
        if cadences[name].zone == cadences[name].flow_zone
    }
    latest = access.read(lambda tenant: spans.latest_times(tenant, before))
    last_day = {name: at.astimezone(cadences[name].zone).date() for name, at in latest.items()}
    return [
        max((last_day[name] for name in group if name in last_day), default=day)
        for group, day in zip(groups, reached, strict=True)
    ]


def _window(reported: str) -> Size:
    """The room for the drawing, as console.js reports it."""
    if size := re.fullmatch(r"([1-9][0-9]{2,3})x([1-9][0-9]{2,3})", reported):
        return int(size[1]), int(size[2])
    return _USUAL_WINDOW


def _around(task: str, depth: int | None, links: Sequence[Edge]) -> list[str]:
    return [name for name, away in neighbours(task, links).items() if not depth or away <= depth]


def _by_part(names: Sequence[str], links: Sequence[Edge]) -> list[str]:
    return [name for part in parts(names, links) for name in sorted(part)]


def _label(name: str) -> str:
    half = _MOST_LETTERS // 2
    return name if len(name) <= _MOST_LETTERS else f"{name[: half - 1]}…{name[-half:]}"


def _width(label: str) -> int:
    cells = sum(1.7 if unicodedata.east_asian_width(each) in "WF" else 1 for each in label)
    return round(cells * _LETTER_WIDTH) + _PADDING
