"""What one hook costs a no-op handler, and what tracing costs when it samples nothing."""

from collections.abc import Callable
from functools import partial
from unittest import mock

from opentelemetry import trace

from benchmarks.ours import driver as ours
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.observed import sampling_nothing
from benchmarks.ours.schema import SOURCE
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify

ITEMS = 200_000
RUNS = 50_000
_UNSAMPLED = "select bool_and(metadata ->> 'traceparent' ~ '-0[02]$') from taskcore.runs"
Workload = Callable[[Turn, str], Figures]


def _items(turn: Turn, source: str) -> Figures:
    return ours.batch(turn, Fleet(turn, source=source), "noop", turn.scaled(ITEMS))


def _runs(turn: Turn, source: str) -> Figures:
    return ours.runs(turn, Fleet(turn, source=source), turn.scaled(RUNS))


def _plain(workload: Workload, turn: Turn) -> Figures:
    return workload(turn, SOURCE)


def _hooked(workload: Workload, turn: Turn) -> Figures:
    return workload(turn, "benchmarks.ours.observed:hooked")


def _traced(workload: Workload, turn: Turn) -> Figures:
    # The caller traces too. A provider that is set in the usual way would stay for the other sides.
    with mock.patch.object(trace, "_TRACER_PROVIDER", sampling_nothing()):
        figures = workload(turn, "benchmarks.ours.observed:traced")
    verify("Every run has a trace that is not sampled", turn.value(_UNSAMPLED), True)
    return figures


_WORKLOADS = {"items": _items, "runs": _runs}
_WAYS = {"": _plain, ", one hook": _hooked, ", traced": _traced}

ROW = Row(
    "hooks",
    f"{ITEMS:,} no-op items and {RUNS:,} no-op runs, with a hook and with tracing",
    {
        name + way: partial(take, workload)
        for name, workload in _WORKLOADS.items()
        for way, take in _WAYS.items()
    },
    [
        Target(f"rate of {name}{way}", (name + way, "rate /s"), ">=", 0.9, over=(name, "rate /s"))
        for name in _WORKLOADS
        for way in _WAYS
        if way
    ],
)
