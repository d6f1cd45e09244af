"""Whether anything drifts in half an hour of steady work, with retention running."""

import statistics
import time
from datetime import UTC, datetime
from itertools import count
from typing import NamedTuple

import psutil

from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer, customers
from taskcore import settings

SECONDS = 1_800
_RETENTION_SECONDS = 60
_ITEMS, _RUNS, _TIMERS = 20_000, 2_000, 20
_FLAT = 1.25
_SIZE = """select sum(pg_total_relation_size(oid))::float8 / 1e6 from pg_class
           where relnamespace = 'taskcore'::regnamespace and relkind = 'r'"""


class Sample(NamedTuple):
    began: float
    seconds: float
    table_megabytes: float
    memory_megabytes: float


class Load:
    """Parcels of a batch and separate runs, with timers that fall due in the midst of them."""

    def __init__(self, turn: Turn) -> None:
        turn.environment[settings.RETENTION] = f"{turn.scaled(_RETENTION_SECONDS, least=2)}s"
        self._turn = turn
        self._fleet = Fleet(turn, slots=512)
        self._numbers = count()
        self.dues: list[float] = []

    def parcel(self, timers_over: float) -> Sample:
        client, began = self._fleet.client, time.time()
        first = len(self.dues)
        self.dues += [began + 0.2 + timers_over * n / _TIMERS for n in range(_TIMERS)]
        client.schedule_many(
            "stamped_run",
            [
                # As users' keys do, these come again.
                {"key": n % 1_000, "at": datetime.fromtimestamp(due, UTC), "params": customer(n)}
                for n, due in enumerate(self.dues[first:], first)
            ],
        )
        batch = client.submit("noop_tuned", {"count": _ITEMS, "first": next(self._numbers)})
        runs = client.submit_many("noop_run", customers(_RUNS))
        verify("The last run", runs[-1].wait(120).state, "succeeded")
        verify("Items that succeeded", batch.wait(120).items.succeeded, _ITEMS)
        return Sample(began, time.time() - began, self._turn.value(_SIZE), self._memory())

    def _memory(self) -> float:
        services = [psutil.Process(service.pid) for service in self._fleet.services]
        family = services + [child for each in services for child in each.children(recursive=True)]
        return sum(process.memory_info().rss for process in family) / 1e6


def _soak(turn: Turn) -> Figures:
    load, seconds = Load(turn), turn.scaled(SECONDS, least=6)
    # Top speed is that of the same parcels, back to back, once retention has as much to delete.
    began, flat_out = time.time(), []
    while time.time() < began + seconds / 12:
        flat_out.append(load.parcel(0))
    later = flat_out[len(flat_out) // 2 :]
    period = 2 * (time.time() - later[0].began) / len(later)

    began, samples = time.time(), []
    while (due := began + len(samples) * period) < began + seconds or len(samples) < 6:
        time.sleep(max(0, due - time.time()))
        samples.append(load.parcel(period))
    turn.until("the timers", lambda: len(read_stamps(turn.folder, "stamped_run")) >= len(load.dues))
    late = [(at, at - load.dues[n]) for n, at in read_stamps(turn.folder, "stamped_run")]
    sixth = len(samples) // 6
    return {
        "top speed, items and runs /s": 2 * (_ITEMS + _RUNS) / period,
        "pace kept %": 100 * min(1, len(samples) * period / (time.time() - began)),
        **_figures("early", samples[sixth : 2 * sixth], period, late),
        **_figures("late", samples[-sixth:], period, late),
    }


def _figures(
    name: str, samples: list[Sample], period: float, late: list[tuple[float, float]]
) -> Figures:
    start, end = samples[0].began, samples[-1].began + period + samples[-1].seconds
    lateness = sorted(seconds for at, seconds in late if start <= at < end)
    return {
        f"{name} rate /s": (_ITEMS + _RUNS) / statistics.median(s.seconds for s in samples),
        f"{name} p99 lateness ms": 1000 * lateness[int(0.99 * len(lateness))],
        f"{name} memory MB": max(s.memory_megabytes for s in samples),
        f"{name} tables MB": max(s.table_megabytes for s in samples),
    }


def _flat(what: str, unit: str, comparison: str = "<=", limit: float = _FLAT) -> Target:
    late, early = (("Taskcore", f"{when} {what} {unit}") for when in ("late", "early"))
    return Target(f"{what}, last sixth to second", late, comparison, limit, over=early)  # type: ignore[arg-type]


ROW = Row(
    "soak",
    f"{SECONDS // 60} minutes at half of top speed, with {_RETENTION_SECONDS} s of retention",
    {"Taskcore": _soak},
    [
        Target("pace kept", ("Taskcore", "pace kept %"), ">=", 99),
        _flat("rate", "/s", ">=", 1 / _FLAT),
        _flat("p99 lateness", "ms"),
        _flat("memory", "MB"),
        _flat("tables", "MB"),
    ],
    once={"Taskcore"},
)
