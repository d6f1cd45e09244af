"""The past days that the load backfills. No tick of theirs falls due while a run goes on."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

ZONE = "America/New_York"
# Retention spares a year for the sake of periods, and any 285 days hold a change of the clocks.
_DAYS = [datetime.now(UTC).date() - timedelta(ago) for ago in range(320, 35, -1)]
MONTHS = ",".join(map(str, sorted({day.month for day in _DAYS})))


def past_days():
    """In order, from a day of 23 or 25 hours."""
    first = next(place for place, day in enumerate(_DAYS) if len(starts("hour", day)) != 24)
    return _DAYS[first:]


def starts(grain, day):
    """Of each hour of the day, or of the day itself, in seconds."""
    first, end = (
        int(datetime.combine(each, time(), ZoneInfo(ZONE)).timestamp())
        for each in (day, day + timedelta(1))
    )
    return range(first, end, 3600) if grain == "hour" else [first]


def day_of(seconds):
    return datetime.fromtimestamp(seconds, ZoneInfo(ZONE)).date()
