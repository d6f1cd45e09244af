"""How far batches had got at moments of their work, which their charts are drawn from."""

from typing import NamedTuple

from taskcore.store.db.database import Database
from taskcore.store.db.queries import Plan, Query


class Sample(NamedTuple):
    """`done` includes `failed`, which includes the items in doubt."""

    at: float
    done: int
    failed: int
    is_start: bool  # of an attempt, or after a pause


def take(database: Database) -> None:
    database.call("select taskcore.sample_open_batches()")


def latest(run: int, most: int) -> Plan[list[Sample]]:
    found = yield Query("select taskcore.batch_samples_of(?::bigint, ?::integer)", (run, most))
    return [Sample(*each) for each in found or ()]
