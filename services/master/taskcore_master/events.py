"""Publishes each ending of a run on taskcore.events."""

import collections
import time
from collections.abc import Sequence

from prometheus_client import Counter

from taskcore.bus.publisher import BusPublisher
from taskcore.bus.topology import EVENTS
from taskcore.model.states import ENDED
from taskcore.store.runs.outbox import Event, Outbox

_PUBLISHED = Counter("taskcore_events_published", "Endings published on taskcore.events.")
_ENDED = Counter("taskcore_runs_ended", "Endings of runs, as they are published.", ["state"])
_ENDED_AS = {state: _ENDED.labels(state) for state in sorted(ENDED)}
_MOST = 2_000


def publish_events(outbox: Outbox, publisher: BusPublisher) -> float | None:
    publisher.connect()
    began, cpu_before = time.monotonic(), time.process_time()
    keys: collections.Counter[str] = collections.Counter()

    def publish(events: Sequence[Event]) -> None:
        publisher.store(EVENTS.name, events)
        keys.update(key for _, key, _ in events)

    count = outbox.publish_some(_MOST, publish)
    # After the commit, so that the masters together count each ending once.
    _PUBLISHED.inc(count)
    for key, ended in keys.items():
        _ENDED_AS[key.split(".")[1]].inc(ended)
    if count < _MOST:
        return None
    # With a backlog, it rests long enough to keep the process idle for half of the time, so that it
    # never crowds out dispatch. Waiting for the database or the broker counts as rest.
    took, cpu = time.monotonic() - began, time.process_time() - cpu_before
    return min(took, max(0, 2 * cpu - took))
