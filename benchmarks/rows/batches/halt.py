"""How long items go on starting after a pause or a stop."""

import time
from collections.abc import Callable

from benchmarks.ours.fleet import Fleet
from benchmarks.row import Figures, Row, Target
from benchmarks.stamps import read_stamps
from benchmarks.turn import Turn, verify
from benchmarks.workloads import WAITING_AT_ONCE

COUNT = 30_000
_LIMIT_MS = 100
# That nothing more starts is no event to wait for, so we watch for a few times the limit.
_WATCH_SECONDS = 3 * _LIMIT_MS / 1000
_SUCCEEDED = """
    select coalesce((select succeeded from taskcore.ledger_counts(ledger_id)), 0)
    from taskcore.runs where id = %s
"""


def _halts(turn: Turn) -> Figures:
    run = Fleet(turn).client.submit("stamped_wait", {"count": turn.scaled(COUNT, least=10_000)})

    def overrun(halt: Callable[[], object], state: str) -> float:
        warm = turn.value(_SUCCEEDED, run.id) + 4 * WAITING_AT_ONCE
        turn.until("full speed", lambda: turn.value(_SUCCEEDED, run.id) >= warm)
        called = time.time()
        halt()
        turn.until(state, lambda: run.refresh().state != "running")
        time.sleep(_WATCH_SECONDS)
        verify("The run", run.refresh().state, state)
        verify("Items were left to start", bool(run.items and run.items.pending), True)
        return (max(at for _, at in read_stamps(turn.folder, "stamped_wait")) - called) * 1000

    paused = overrun(run.pause, "paused")
    run.resume()
    return {"pause ms": paused, "stop ms": overrun(run.stop, "stopped")}


ROW = Row(
    "halt",
    "pause and stop at full speed: from the call to the last item's start",
    {"Taskcore": _halts},
    [
        Target("last start after pause", ("Taskcore", "pause ms"), "<=", _LIMIT_MS),
        Target("last start after stop", ("Taskcore", "stop ms"), "<=", _LIMIT_MS),
    ],
)
