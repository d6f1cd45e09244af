"""What each feature costs through each interface, and whether that grows faster than the work."""

import time
from functools import partial

from benchmarks.ours import interfaces
from benchmarks.ours.fleet import Fleet
from benchmarks.ours.interfaces import TENANT, Interface, Python
from benchmarks.row import Figures, Row, Target
from benchmarks.turn import Turn

COUNT = 500
_INTERFACES = {
    "Python": Python,
    "SQL": interfaces.Sql,
    "CLI": interfaces.Commands,
    "HTTP": interfaces.Http,
    "AMQP": interfaces.Amqp,
}
# In the order in which they are used. Each is done when these rows are as many as the count.
_FEATURES = {
    "runs": "runs where task = 'job'",
    "timers": "timers where task = 'later'",
    "recurring": "timers where task = 'weekly'",
    "signals": "signals",
    "amend": "items where state = 'failed'",
    "stop": "runs where task = 'job' and state = 'stopped'",
    "cancel": "runs where task = 'job' and (select count(*) from taskcore.timers) = {count}",
}


def _costs(kind: type[Interface], count: int, turn: Turn) -> Figures:
    count = turn.scaled(count)
    fleet = Fleet(turn, source=interfaces.SOURCE)
    timed, python = kind(turn, fleet, count), Python(turn, fleet, count)
    batch = fleet.client.submit("send", {"count": count}, tenant=TENANT).wait(120)
    for task in "job", "flow":  # only the call is timed, so nothing is to run
        fleet.client.disable(task)
    fleet.client.submit_many("flow", [{}] * count, keys=python.keys, tenant=TENANT)
    figures = {}
    for feature, rows in _FEATURES.items():
        # What the interface lacks is done all the same, since the next features act on it.
        call = getattr(timed if hasattr(timed, feature) else python, feature)
        began = time.time()
        call(batch.id) if feature == "amend" else call()
        done = f"select count(*) = {count} from taskcore.{rows.format(count=count)}"
        ended = turn.when(feature, done)
        if hasattr(timed, feature):
            figures[f"{feature} µs"] = (ended - began) / count * 1e6
    return figures


ROW = Row(
    "features",
    f"each feature through each interface: the time for each of {COUNT:,} and of ten times as many",
    {
        f"{name}{size}": partial(_costs, kind, COUNT * times)
        for name, kind in _INTERFACES.items()
        for size, times in (("", 1), (" x10", 10))
    },
    [
        Target(
            f"{name}: {feature}",
            (f"{name} x10", f"{feature} µs"),
            "<=",
            1.5,
            over=(name, f"{feature} µs"),
        )
        for name, kind in _INTERFACES.items()
        for feature in _FEATURES
        if hasattr(kind, feature)
    ],
)
