"""The checker of period joins, on one day of 23 hours."""

from datetime import date

import pytest

from tests.chaos.evidence.history import Call, Move, Policy
from tests.chaos.load.days import past_days, starts
from tests.chaos.promises.periods import periods_join_once
from tests.chaos.promises.tests.examples import LIVE, broken, run

DAY = date(2026, 3, 8)
HOURS = list(starts("hour", DAY))
ONCE = "a cycle has one run in each generation"
WAITS = "a period waits for all its upstream runs"
STALE = "no join is left on a stale success"


def hour(place, made=0, replaces=None):
    """It succeeds 13 s after it is made."""
    each = run(task="hourly", id=made + place, time=HOURS[place], at=made + 10, replaces=replaces)
    each.moves[0].at = made
    return each


def day(made, released, replaces=None, state="succeeded"):
    each = run((LIVE, "ok", state), task="daily", id=made, time=HOURS[0], at=released + 1)
    each.moves[:1], each.replaces = [Move(made, "waiting"), Move(released, "queued")], replaces
    return each


def found(*made, hours=23, late_backfill=False):
    policies = {"hourly": Policy(grain="hour"), "daily": Policy(grain="day", after=["hourly"])}
    calls = [Call("backfill", "hourly", DAY, fate="done")]
    calls += [Call("backfill alone", "hourly", DAY)] * late_backfill
    first = map(hour, range(hours))
    return broken(periods_join_once, *first, *made, policies=policies, calls=calls)


@pytest.mark.parametrize(
    ("made", "expected"),
    [
        ([day(1, 20)], []),
        ([], [ONCE]),
        ([day(1, 20), day(2, 20)], [ONCE]),
        ([day(1, 20), day(2, 20, state="skipped")], [ONCE]),
        ([day(1, 12)], [WAITS, STALE]),
        ([day(1, 20), hour(5, 100, replaces=5), day(100, 120, replaces=1)], []),
        ([day(1, 20), hour(5, 100), day(100, 120, replaces=1)], [ONCE]),
        ([day(1, 20), hour(5, 100, replaces=5)], [STALE]),
        ([day(1, 105), hour(5, 100, replaces=5), day(110, 120, replaces=1)], [WAITS]),
    ],
)
def test_a_day_runs_once_in_each_generation_on_the_latest_run_of_every_hour(made, expected):
    assert found(*made) == expected


def test_a_day_is_never_released_with_an_hour_missing():
    assert found(day(1, 20), hours=22) == [ONCE, WAITS]


def test_a_backfill_that_may_have_come_late_excuses_what_it_would_leave_behind():
    made = day(1, 20), hour(5, 100, replaces=5), day(2, 20, state="skipped")
    assert found(*made, late_backfill=True) == []


def test_the_load_begins_on_a_day_when_the_clocks_change():
    assert len(HOURS) == 23
    assert len(starts("hour", past_days()[0])) in (23, 25) and len(past_days()) > 40
