"""Publishes each ending of a run on taskcore.events."""

import collections
import time
from collections.abc import Sequence

from prometheus_client import Counter

from taskcore.bus.publisher import BusPublisher
from taskcore.bus.topology import EVENTS
from taskcore.model.states import ENDED
from taskcore.store.db.database import Database
from taskcore.store.runs import outbox

_PUBLISHED = Counter("taskcore_events_published", "Endings published on taskcore.events.")
_ENDED = Counter("taskcore_runs_ended", "Endings of runs, as they are published.", ["state"])
_ENDED_AS = {state: _ENDED.labels(state) for state in sorted(ENDED)}
_MOST = 2_000


def publish_events(database: Database, publisher: BusPublisher) -> float | None:
    publisher.connect()
    began = time.monotonic()
    keys: collections.Counter[str] = collections.Counter()

    def publish(events: Sequence[outbox.Event]) -> None:
        publisher.store(EVENTS.name, events)
        keys.update(key for _, key, _ in events)

    count = outbox.publish_some(database, _MOST, publish)
    # After the commit, so that the masters together count each ending once.
    _PUBLISHED.inc(count)
    for key, ended in keys.items():
        _ENDED_AS[key.split(".")[1]].inc(ended)
    # A backlog of events rests as long as it works, so that it never crowds out dispatch.
    return time.monotonic() - began if count == _MOST else None
