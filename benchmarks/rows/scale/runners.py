"""Whether throughput follows slots as runners are added, and what each costs in connections."""

import time
from functools import partial

from psycopg.conninfo import make_conninfo

from benchmarks.ours.fleet import Fleet
from benchmarks.ours.tasks import SLOW_SECONDS
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from taskcore import settings

MANY, FEW = 30, 2
_SLOTS, _SLOTS_THAT_FILL_THE_MACHINE = 32, 512
_SECONDS = 10
# Four each, and one more for whichever loads the batch.
_MOST_EACH = (4 * (MANY - 1) + 1) / (MANY - 1)
_CONNECTIONS = "select count(*) from pg_stat_activity where application_name = 'added'"


def _batch(runners: int, slots: int, turn: Turn) -> Figures:
    fleet = Fleet(turn, processes=1, slots=slots)
    ceiling = runners * slots / SLOW_SECONDS
    fleet.client.submit("slow_wait", {"count": slots}).wait(60)
    # Named, so that a connection which the master opens meanwhile is not counted as theirs.
    turn.environment[settings.DATABASE_URL] = make_conninfo(
        turn.database_url, application_name="added"
    )
    fleet.add_runners(runners - 1)
    count = turn.scaled(round(min(ceiling, 20_000) * _SECONDS))
    began, most = time.time(), 0
    run = fleet.client.submit("slow_wait", {"count": count, "first": 1})
    while run.refresh().finished_at is None:
        most = max(most, turn.value(_CONNECTIONS))
        time.sleep(0.05)
    rate = count / (time.time() - began)
    verify("The added runners' connections are seen", most > 0, True)
    verify("Items that succeeded", run.items.succeeded, count)
    return {
        "rate /s": rate,
        "share of the ceiling %": 100 * rate / ceiling,
        "each runner's connections": most / (runners - 1),
    }


_SHARE = "share of the ceiling %"
ROW = Row(
    "runners",
    f"{MANY} runners against {FEW}, on items that wait {SLOW_SECONDS * 1000:g} ms",
    {
        "few": partial(_batch, FEW, _SLOTS),
        "many": partial(_batch, MANY, _SLOTS),
        "many, machine full": partial(_batch, MANY, _SLOTS_THAT_FILL_THE_MACHINE),
    },
    [
        Target("rate for each slot, to few", ("many", _SHARE), ">=", 0.9, over=("few", _SHARE)),
        Target(
            "full, to many", ("many, machine full", "rate /s"), ">=", 1, over=("many", "rate /s")
        ),
        Target(
            "connections", ("many, machine full", "each runner's connections"), "<=", _MOST_EACH
        ),
    ],
)
