"""How long a newcomer waits while another's work fills every slot, and what turns cost."""

import time

from benchmarks.ours import tenants
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.tasks import HOG_SECONDS
from benchmarks.ours.tenant_tasks import RUN_SECONDS
from benchmarks.row import Figures, Row, Target
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import customer

SAMPLES = 5
BACKLOG = 200_000
RUNS = 50_000
TENANTS = 10_000
_LIMIT_MS = 2 * HOG_SECONDS * 1000 + 50
_FULL = """
    select coalesce(sum(running), 0) >= %s or
           (select finished_at is not null from taskcore.runs where id = %s)
    from taskcore.worker_counters where run_id = %s
"""


def _newcomers(turn: Turn) -> Figures:
    fleet = Fleet(turn, slots=32)
    samples = turn.scaled(SAMPLES)
    hog = fleet.client.submit("hog", {"count": 5_000 * samples})

    def delay(task: str, number: int, params: dict[str, object]) -> float:
        turn.when("every slot to be taken", _FULL, fleet.slots, hog.id, hog.id)
        called = time.time()
        run = fleet.client.submit(task, params)
        started = turn.until(task, lambda: dict(read_stamps(turn.folder, task)).get(number))
        verify("The small run", run.wait(60).state, "succeeded")
        verify("The batch that fills the slots", hog.refresh().state, "running")
        return (started - called) * 1000

    return {
        "run ms": max(delay("stamped_run", n, customer(n)) for n in range(samples)),
        "batch ms": max(
            delay("stamped_batch", n, {"count": 1, "first": n}) for n in range(samples)
        ),
    }


_NEWCOMERS = Row(
    "fairness",
    f"a small run while {HOG_SECONDS * 1000:g} ms items fill every slot, worst of {SAMPLES}",
    {"Taskcore": _newcomers},
    [
        Target("a plain run starts", ("Taskcore", "run ms"), "<=", _LIMIT_MS),
        Target("a one-item batch starts", ("Taskcore", "batch ms"), "<=", _LIMIT_MS),
    ],
)
_TURNS = Row(
    "turns",
    f"a small tenant's run behind {BACKLOG:,} of another's, of {RUN_SECONDS * 1000:g} ms each, "
    f"worst of {SAMPLES}",
    {"Taskcore": lambda turn: tenants.small_tenants(turn, turn.scaled(BACKLOG, 20_000), SAMPLES)},
    [Target("it starts", ("Taskcore", "start ms"), "<=", 2 * RUN_SECONDS * 1000 + 50)],
)
_TENANTS = Row(
    "tenants",
    f"{RUNS:,} queued no-op runs, spread over {TENANTS:,} tenants or none",
    {
        "none": lambda turn: tenants.spread(turn, turn.scaled(RUNS), 0),
        "tenants": lambda turn: tenants.spread(turn, turn.scaled(RUNS), turn.scaled(TENANTS)),
    },
    [Target("rate, to none", ("tenants", "rate /s"), ">=", 0.7, over=("none", "rate /s"))],
)

ROWS = (_NEWCOMERS, _TURNS, _TENANTS)
