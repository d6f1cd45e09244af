from datetime import UTC, datetime
from zoneinfo import ZoneInfo, available_timezones

import psycopg
import pytest

from taskcore.model.errors import InvalidInput
from taskcore.model.options import read_zone

ZONES = {zone for zone in available_timezones() if not zone.endswith("localtime")}


def test_every_zone_of_iana_is_accepted():
    assert len(set(map(read_zone, ZONES))) > 400


@pytest.mark.parametrize(
    "name", ["localtime", "right/UTC", "Asia", "Asia/" * 1000], ids=lambda n: n[:9]
)
def test_what_is_no_zone_on_every_machine_is_refused(name):
    with pytest.raises(InvalidInput, match="not a time zone"):
        read_zone(name)


@pytest.mark.parametrize("slip", ["Asia/Shangai", "Shanghai", "Asai/Shanghai", "asia/shanghai"])
def test_a_slip_at_either_end_gets_its_hint(slip):
    with pytest.raises(InvalidInput, match='Did you mean "Asia/Shanghai"'):
        read_zone(slip)


def test_a_zone_that_is_an_abbreviation_too_means_the_same_to_postgresql(servers):
    summer = datetime(2020, 7, 1, tzinfo=UTC)
    with psycopg.connect(servers.database_url) as conn:
        both = ZONES & {name for (name,) in conn.execute("select abbrev from pg_timezone_abbrevs")}
        assert "CET" in both
        for name in both:
            [(wall,)] = conn.execute("select %s at time zone %s", [summer, read_zone(name)])
            assert wall == summer.astimezone(ZoneInfo(name)).replace(tzinfo=None), name
