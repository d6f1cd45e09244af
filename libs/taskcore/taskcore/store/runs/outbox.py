"""Runs' endings, kept until a master has published them."""

import time
from collections.abc import Callable, Sequence

from taskcore.store.db.database import Database

# The message id, the routing key and the body.
Event = tuple[str, str, str]
_CURSOR_SECONDS = 2.0


class Outbox:
    """During a backlog it keeps a cursor, since an old snapshot leaves dead rows at the start.

    An ending may be committed behind the cursor. So the cursor lapses, even if the backlog goes on.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._after = 0
        self._lapses_at = 0.0

    def publish_some(self, most: int, publish: Callable[[Sequence[Event]], None]) -> int:
        """An event is deleted only once `publish` has returned, so each goes out at least once."""
        after, self._after = self._after if time.monotonic() < self._lapses_at else 0, 0
        if not after:
            if (first := self._database.call("select min(id) from taskcore.outbox")) is None:
                return 0
            after, self._lapses_at = first - 1, time.monotonic() + _CURSOR_SECONDS
        with self._database.transaction() as conn:
            taken = conn.execute(
                """select id, routing_key, body, place
                   from taskcore.take_events(%s::integer, %s::bigint)""",
                [most, after],
            ).fetchall()
            if taken:
                publish([row[:3] for row in taken])
        if len(taken) == most:
            self._after = max(row[3] for row in taken)
        return len(taken)
