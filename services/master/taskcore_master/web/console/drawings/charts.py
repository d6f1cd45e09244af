"""The bars of the charts of a task and of a batch. Places and sizes are percentages of the plot."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from statistics import median
from typing import Any, NamedTuple

from taskcore.store.batches.samples import Sample
from taskcore_master.web.console.viewer import Viewer

Row = Mapping[str, Any]
BARS = 40
RUNS = 500  # the chart of outcomes counts this many of a task's latest
SAMPLES = 2_000
# The possible tops of an axis, in seconds. Half of each is also round, for the middle line.
_TOPS = (
    *(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 4, 10, 20, 40),
    *(60 * minutes for minutes in (1, 2, 4, 10, 20, 40)),
    *(3_600 * hours for hours in (1, 2, 4, 8, 12, 24, 48)),
)
_STEPS = [timedelta(minutes=n) for n in (1, 5, 15, 60, 360, 1_440, 7 * 1_440, 28 * 1_440)]
_A_MONDAY = datetime(2001, 1, 1)  # noqa: DTZ001
_STACKED = ("failed", "stopped", "skipped", "succeeded")
_LEAST_HEIGHT = 2


class Part(NamedTuple):
    state: str
    y: float
    height: float


class Bar(NamedTuple):
    left: float
    width: float
    parts: list[Part]
    about: Row


class Chart(NamedTuple):
    bars: list[Bar]
    top: float


class Timings(NamedTuple):
    chart: Chart
    median: float


class Outcomes(NamedTuple):
    chart: Chart
    step: timedelta
    totals: Counter[str]


class BatchCharts(NamedTuple):
    rate: Chart
    failures: Chart | None
    per_minute: bool
    seconds_a_bar: float
    since: datetime
    until: datetime
    restarts: list[tuple[float, datetime]]


def timings(runs: Sequence[Row], field: str) -> Timings | None:
    """A bar for each of the latest runs, as high as the seconds in its `field`."""
    if not (timed := [run for run in runs if run[field] is not None][-BARS:]):
        return None
    longest = max(run[field] for run in timed)
    top = next((each for each in _TOPS if each >= longest), longest)
    bars = [
        _bar(place, BARS, {run["state"]: run[field]}, top, run)
        for place, run in enumerate(timed, BARS - len(timed))
    ]
    return Timings(Chart(bars, top), median(run[field] for run in timed))


def outcomes(runs: Sequence[Row], viewer: Viewer) -> Outcomes | None:
    """How many runs ended in each state, in equal steps of the viewer's wall time."""
    if not runs:
        return None
    ends = [viewer.local(run["at"]).replace(tzinfo=None) - _A_MONDAY for run in runs]
    latest, earliest = max(ends), min(ends)
    step = next((s for s in _STEPS if latest // s - earliest // s < BARS), _STEPS[-1])
    first = latest // step - BARS + 1
    counts = defaultdict[int, Counter[str]](Counter)
    for run, end in zip(runs, ends, strict=True):
        if end // step >= first:
            counts[end // step][run["state"]] += 1
    top = _round_top(max(each.total() for each in counts.values()))
    bars = []
    for number, count in sorted(counts.items()):
        start = (_A_MONDAY + number * step).replace(tzinfo=viewer.zone)
        stacked = {state: count[state] for state in _STACKED if count[state]}
        about = {"at": start, "until": start + step, "counts": stacked}
        bars.append(_bar(number - first, BARS, stacked, top, about))
    return Outcomes(Chart(bars, top), step, sum(counts.values(), Counter()))


class _Stretch(NamedTuple):
    """From one sample to the next. `start` and `end` are seconds of the batch's work so far."""

    start: float
    end: float
    first: Sample
    last: Sample


def of_batch(samples: Sequence[Sample]) -> BatchCharts | None:
    """Pauses and the time between attempts are left out, so that a long break hides nothing."""
    if not (stretches := list(_stretches(samples))):
        return None
    whole = stretches[-1].end
    count = max(1, min(BARS, round(whole)))
    seconds = whole / count
    slices = [_slice(stretches, place * seconds, (place + 1) * seconds) for place in range(count)]
    fastest = max(each["done"] for each in slices) / seconds
    unit = 60 if fastest < 1 else 1
    rate_top = _round_top(fastest * unit)
    failures_top = _round_top(max(each["failed"] for each in slices))
    rates, failures = [], []
    for place, each in enumerate(slices):
        each["rate"] = each["done"] / seconds * unit
        if each["done"]:
            rates.append(_bar(place, count, {"succeeded": each["rate"]}, rate_top, each))
        if each["failed"]:
            failures.append(_bar(place, count, {"failed": each["failed"]}, failures_top, each))
    restarts = [
        (round(100 * each.start / whole, 2), datetime.fromtimestamp(each.first.at, UTC))
        for each in stretches[1:]
        if each.first.is_start
    ]
    failure_chart = Chart(failures, failures_top) if failures else None
    span = slices[0]["at"], datetime.fromtimestamp(stretches[-1].last.at, UTC)
    return BatchCharts(Chart(rates, rate_top), failure_chart, unit == 60, seconds, *span, restarts)


def _stretches(samples: Sequence[Sample]) -> Iterator[_Stretch]:
    worked = 0.0
    for first, last, later in zip_longest(samples[:-1], samples[1:], samples[2:]):
        # A paused batch that is stopped leaves a start after which nothing has happened.
        is_idle = worked and first.is_start and not later and last.done == first.done
        if last.is_start or last.at <= first.at or is_idle:
            continue
        if later and later.is_start:  # items that were in flight at a pause have ended since
            last = last._replace(
                done=max(last.done, later.done), failed=max(last.failed, later.failed)
            )
        yield _Stretch(worked, worked := worked + last.at - first.at, first, last)


def _slice(stretches: Sequence[_Stretch], start: float, end: float) -> dict[str, Any]:
    """The items that ended in this part of the work, in whole numbers that add up."""
    inside = [each for each in stretches if each.start < end and each.end > start]
    at = inside[0].first.at + max(0, start - inside[0].start)

    def gained(name: str) -> int:
        total = 0
        for each in inside:
            # A count falls when a person settles items.
            gain = max(0, getattr(each.last, name) - getattr(each.first, name))
            before, upto = (
                round(gain * min(1, max(0, (moment - each.start) / (each.end - each.start))))
                for moment in (start, end)
            )
            total += upto - before
        return total

    return {
        "at": datetime.fromtimestamp(at, UTC),
        "done": gained("done"),
        "failed": gained("failed"),
    }


def _bar(place: int, places: int, values: Mapping[str, float], top: float, about: Row) -> Bar:
    parts, y = [], 100.0
    for state, value in values.items():
        height = round(max(_LEAST_HEIGHT, 100 * value / top), 2)
        parts.append(Part(state, y := round(y - height, 2), height))
    pitch, gap = 100 / places, 0.25 * 100 / BARS
    return Bar(round(place * pitch + gap / 2, 2), round(pitch - gap, 2), parts, about)


def _round_top(highest: float) -> int:
    """The least round number that is high enough, and whose half is a whole number."""
    power = int(10 ** math.floor(math.log10(max(1, highest))))
    return next(n * power for n in (2, 4, 6, 8, 10) if n * power >= highest)
