"""The cells of one task's row in the grid: its runs, and the ticks or periods that have none."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import Any, NamedTuple

from taskcore.scheduling.cycles import Span
from taskcore_master.web.console.drawings.cadence import Cadence

NEEDS_ATTENTION = ("in_doubt", "failed", "blocked", "stopped", "missed")


class Cell(NamedTuple):
    """A run, or a cycle with none: a `gap` if it should have one, and otherwise `no_run`."""

    state: str
    at: datetime
    run: int | None = None


class Slot(NamedTuple):
    """A day or an hour. If it `is_cut`, it has more than was read, and `cells` has only some."""

    span: Span
    cells: list[Cell]
    state: str = "no_run"  # the worst among its cells
    is_cut: bool = False

    @property
    def runs(self) -> int:
        return sum(cell.run is not None for cell in self.cells)

    @property
    def gaps(self) -> int:
        return sum(cell.state == "gap" for cell in self.cells)


def slots(
    edges: Sequence[datetime],
    found: Sequence[Mapping[str, Any]],
    cadence: Cadence | None,
    most: int,
    kept: timedelta,
) -> list[Slot]:
    """`found` is from `runs_by_span`. Without `cadence`, there are cells only for runs."""
    by_place = {each["place"]: each for each in found}
    first_run = None
    if found:
        first = by_place[min(by_place)]
        first_run = (
            datetime.fromtimestamp(first["runs"][0][2], UTC)
            if first["runs"]
            else edges[first["place"] + 1]
        )
    made = []
    for place, span in enumerate(pairwise(edges)):
        each = by_place.get(place, {"runs": [], "worst": None})
        worst_run, state = each["worst"] or (None, "no_run")
        if each["runs"] is None:
            made.append(Slot(span, [Cell(state, span[0], worst_run)], state, is_cut=True))
            continue
        cells = [Cell(shown, datetime.fromtimestamp(at, UTC), id) for id, shown, at in each["runs"]]
        cycles = list(islice(cadence.cycles(*span), most)) if cadence else []
        for cycle in _without_run(cycles, cells):
            is_gap = cadence and cadence.should_have_run(cycle, first_run, kept)
            cells.append(Cell("gap" if is_gap else "no_run", cycle[0]))
            state = "gap" if is_gap and state not in NEEDS_ATTENTION else state
        cells.sort(key=lambda cell: cell.at)
        made.append(Slot(span, cells, state, is_cut=len(cycles) == most))
    return made


def _without_run(cycles: Sequence[Span], runs: Sequence[Cell]) -> list[Span]:
    """A run by hand counts for the cycle before it or, failing that, for the first."""
    starts = [start for start, _ in cycles]
    taken = {max(0, bisect_right(starts, run.at) - 1) for run in runs}
    return [cycle for place, cycle in enumerate(cycles) if place not in taken]
