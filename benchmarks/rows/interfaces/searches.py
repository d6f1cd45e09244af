"""What a search costs as history grows, and what it costs to retry all that one finds."""

import time
from functools import partial

from benchmarks.ours import history
from benchmarks.ours.schema import install
from benchmarks.row import Figures, Row, Target
from benchmarks.rows.interfaces.pages import ITEMS, RUNS, page_times
from benchmarks.turn import Turn, verify
from taskcore import Client

RETRIED, MEDIUM = 100_000, 100_000
_TASK = f"step{history.TASKS - 1}"
# These fill their page, or have an index that leads to all that may match.
_QUICK = {
    "grid": "/ui/grid",
    "grid by hour": "/ui/grid?by=hour",
    "an error": "/ui/runs?error=FAILED",
    "a part of a key": "/ui/runs?key_contains=3",
    "a whole key": "/ui/runs?key=300",
    "failures before yesterday": "/ui/runs?state=failed&to={yesterday}",
    "blocked": "/ui/runs?state=blocked",
}
# With 1,000 runs these read them all. With more, they stop and say so.
_BOUNDED = {
    "an error that no run has": "/ui/runs?error=nowhere",
    "a parameter that no run has": "/ui/runs?param=n=1",
    "a part that no key has": "/ui/runs?key_contains=x",
    "a day with no such error": "/ui/runs?day={yesterday}&error=nowhere",
}
_FAIL_ALL = """update taskcore.runs
               set state = 'failed', error = 'It failed.', attempt = 1, finished_at = now()"""


def _searches(turn: Turn) -> Figures:
    with Client(turn.database_url) as client:
        is_long = turn.value("select count(*) > 50000 from taskcore.runs")
        verify("A search says where it stopped", bool(client.runs(error="x").searched_to), is_long)
    return page_times({None: _QUICK | _BOUNDED}, turn)


def _retry(turn: Turn) -> Figures:
    install(turn.database_url, history.SOURCE)
    params = [{}] * turn.scaled(RETRIED)
    with Client(turn.database_url) as client:
        began = time.perf_counter()
        client.submit_many(_TASK, params)
        submitted = time.perf_counter() - began
        turn.sql(_FAIL_ALL)
        turn.sql("vacuum analyze taskcore.runs")
        began = time.perf_counter()
        done = client.retry_many(task=_TASK, error="failed")
        retried = time.perf_counter() - began
    queued = turn.value("select count(*) from taskcore.runs where state = 'queued'")
    verify("Runs retried", (done.count, queued), (len(params), len(params)))
    return {"submit_many s": submitted, "retry s": retried}


def _against(side: str, name: str) -> Target:
    return Target(f"{name}, to {side}", ("large", f"{name} ms"), "<=", 3, over=(side, f"{name} ms"))


_SIZES = {"small": (1_000, 2_000), "medium": (MEDIUM, 2_000), "large": (RUNS, ITEMS)}

ROWS = [
    Row(
        "search",
        f"a search and the grid, with {RUNS:,} runs against 1,000, or {MEDIUM:,} if it is bounded",
        dict.fromkeys(_SIZES, _searches),
        [*map(partial(_against, "small"), _QUICK), *map(partial(_against, "medium"), _BOUNDED)],
        templates={side: history.template(*size) for side, size in _SIZES.items()},
    ),
    Row(
        "retry",
        f"retrying {RETRIED:,} runs by a filter, against submitting as many in one call",
        {"Taskcore": _retry},
        [
            Target(
                "to submit_many",
                ("Taskcore", "retry s"),
                "<=",
                3,
                over=("Taskcore", "submit_many s"),
            )
        ],
    ),
]
