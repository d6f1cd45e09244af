"""What a row is: sides that each measure figures, and targets over those figures."""

import math
import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from benchmarks.turn import Turn

# By name. A name's last word is its unit.
Figures = dict[str, float]
Side = Callable[[Turn], Figures]
# From the server's URL and the scale to the name of a database that a turn starts as a copy of.
Template = Callable[[str, float], str]
# A side's name and one of its figures.
Figure = tuple[str, str]

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


class Verdict(NamedTuple):
    what: str
    unit: str
    figure: float
    against: float | None
    value: float
    is_ratio: bool
    comparison: str
    limit: float
    holds: bool


class Target(NamedTuple):
    """Bounds a figure: alone, `over` another or a constant, or `minus` another."""

    what: str
    figure: Figure
    comparison: Literal[">=", ">", "<=", "<"]
    limit: float
    over: Figure | float | None = None
    minus: Figure | None = None

    @property
    def sides(self) -> set[str]:
        figures = (self.figure, self.over, self.minus)
        return {each[0] for each in figures if isinstance(each, tuple)}

    def judge(self, medians: Mapping[str, Figures]) -> Verdict:
        side, name = self.figure
        value = figure = medians[side][name]
        other = self.over or self.minus
        against = medians[other[0]][other[1]] if isinstance(other, tuple) else other
        if against is not None:
            value = _ratio(figure, against) if self.over else figure - against
        return Verdict(
            what=self.what,
            unit=name.split()[-1],
            figure=figure,
            against=against,
            value=value,
            is_ratio=bool(self.over),
            comparison=self.comparison,
            limit=self.limit,
            holds=_COMPARISONS[self.comparison](value, self.limit),
        )


class Row(NamedTuple):
    name: str
    title: str
    sides: Mapping[str, Side]
    targets: Sequence[Target]
    # Peers that no target depends on. Each takes one turn, if it is asked for.
    context: Mapping[str, Side] = {}
    # Sides that take one turn, however many rounds there are.
    once: Collection[str] = ()
    # By side. Any other starts from an empty database.
    templates: Mapping[str, Template] = {}

    def only(self, names: Collection[str]) -> "Row":
        """With just these sides, and the targets that need no other."""
        return self._replace(
            sides={name: take for name, take in self.sides.items() if name in names},
            context={name: take for name, take in self.context.items() if name in names},
            targets=[target for target in self.targets if target.sides <= set(names)],
        )


def _ratio(figure: float, against: float) -> float:
    """A count or a coarse clock can read 0. Two zeros are equal, and anything else is endless."""
    if against:
        return figure / against
    return math.copysign(math.inf, figure) if figure else 1.0
