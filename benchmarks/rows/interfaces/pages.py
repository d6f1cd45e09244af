"""Whether a long history, or a large batch, slows any page of the console."""

import http.client
import json
import statistics
import time
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

from benchmarks.ours import history
from benchmarks.ours.fleet import COMMAND
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn, verify
from taskcore import settings
from taskcore.store.access import tokens
from taskcore.store.db.database import Database

RUNS, ITEMS = 5_000_000, 2_000_000
_WARMING, _TIMED = 3, 21
_FOR_ALL = {
    "overview": "/",
    "tasks": "/ui/tasks",
    "task": "/ui/tasks/step1",
    "runs": "/ui/runs",
    "runs of a task": "/ui/runs?task=step1",
    "failed runs": "/ui/runs?state=failed",
    "run": "/ui/runs/{run}",
    "graph": "/ui/graph?day={yesterday}",
    "timers": "/ui/timers",
    "audit": "/ui/audit",
}
_FOR_THE_FLEET = {
    "batch": "/ui/runs/{batch}",
    "items": "/ui/runs/{batch}/items",
    "item search": "/ui/runs/{batch}/items?key=1",
    "runners": "/ui/runners",
    "rejected": "/ui/rejected",
}
# By the token's tenant: none, one with three runs in seven, and one with only the oldest.
_PAGES = {None: _FOR_ALL | _FOR_THE_FLEET, "busy": _FOR_ALL, "rare": _FOR_ALL}


def _figure(page: str, tenant: str | None) -> str:
    return f"{page}, {tenant} tenant" if tenant else page


def page_times(by_tenant: Mapping[str | None, Mapping[str, str]], turn: Turn) -> Figures:
    turn.environment |= {
        settings.DATABASE_URL: turn.database_url,
        settings.BROKER_URL: turn.broker_url,
    }
    master = turn.start(COMMAND, "master")
    line = turn.until(
        "the master",
        lambda: next((s for s in turn.log(master).split("\n")[:-1] if '"listening"' in s), None),
    )
    server = http.client.HTTPConnection(urlsplit(json.loads(line)["url"]).netloc, timeout=60)
    database = Database(turn.database_url)
    figures = {}
    with closing(server), closing(database):
        for tenant, pages in by_tenant.items():
            token = tokens.create(database, tenant or "fleet", "operator", tenant)
            known = {
                "run": 303 if tenant == "busy" else 1,
                "batch": turn.value("select run_id from taskcore.ledgers"),
                "yesterday": (datetime.now(UTC) - timedelta(days=1)).date(),
            }
            for page, path in pages.items():
                count = turn.scaled(_WARMING + _TIMED)
                took = [_fetch(server, path.format_map(known), token) for _ in range(count)]
                figures[f"{_figure(page, tenant)} ms"] = statistics.median(took[-_TIMED:])
    return figures


def _fetch(server: http.client.HTTPConnection, path: str, token: str) -> float:
    began = time.perf_counter()
    server.request("GET", path, headers={"Authorization": f"Bearer {token}"})
    reply = server.getresponse()
    reply.read()
    verify(f"The status of {path}", reply.status, 200)
    return (time.perf_counter() - began) * 1000


ROW = Row(
    "pages",
    f"each page, with {RUNS:,} runs and a batch of {ITEMS:,} against 1,000 and 2,000",
    dict.fromkeys(("small", "large"), partial(page_times, _PAGES)),
    [
        Target(f"{name}, to small", ("large", f"{name} ms"), "<=", 2, over=("small", f"{name} ms"))
        for name in (_figure(page, tenant) for tenant, pages in _PAGES.items() for page in pages)
    ],
    templates={"small": history.template(1_000, 2_000), "large": history.template(RUNS, ITEMS)},
)
