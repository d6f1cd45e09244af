"""The cursor with which a master reads a backlog of endings."""

import json

import pytest

from taskcore import App
from taskcore.store.db.database import Database
from taskcore.store.runs import outbox

app = App("outbox")
app.task(lambda ctx: None, name="ended")


@pytest.fixture
def take(own):
    """Twelve endings wait. It takes some, and gives their runs' places in the order of ending."""
    runs = [own.client.submit("ended").id for _ in range(12)]
    for run in runs:
        own.client.stop(run)
    database = Database(own.database_url)
    box = outbox.Outbox(database)

    def take(most):
        events = []
        assert box.publish_some(most, events.extend) == len(events)
        return sorted(runs.index(json.loads(body)["run"]) for _, _, body in events)

    yield take
    database.close()


def hold_the_second(conn):
    conn.execute(
        """select from taskcore.outbox
           where id = (select id from taskcore.outbox order by id offset 1 limit 1) for update"""
    )


@pytest.mark.parametrize(
    ("seconds", "later"),
    [(3600, [[5, 6, 7, 8], [9, 10, 11], [1], []]), (0, [[1, 5, 6, 7], [8, 9, 10, 11], [], []])],
    ids=["at the end of the backlog", "when the cursor lapses"],
)
def test_an_ending_behind_the_cursor_is_still_published(own, take, monkeypatch, seconds, later):
    monkeypatch.setattr(outbox, "_CURSOR_SECONDS", seconds)
    with own.connect() as conn:
        hold_the_second(conn)
        assert take(4) == [0, 2, 3, 4]

    assert [take(4) for _ in later] == later
