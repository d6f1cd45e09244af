"""Names of time zones."""

import re
from contextlib import suppress
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from taskcore.model.errors import InvalidInput, did_you_mean
from taskcore.model.sentences import sentence

# IANA's names. Other files among the zones, such as `localtime`, differ between machines.
_ZONE = re.compile(r"[A-Z][\w+-]{0,30}(?:/[A-Z][\w+-]{0,30}){0,2}", re.ASCII)
# PostgreSQL reads these as fixed offsets. Each stands for the place that IANA links it to.
_AMBIGUOUS_ZONES = {
    "CET": "Europe/Brussels",
    "EET": "Europe/Athens",
    "MET": "Europe/Brussels",
    "WET": "Europe/Lisbon",
}


def read_zone(value: object) -> str:
    if _ZONE.fullmatch(name := str(value)):
        with suppress(KeyError, ValueError, OSError):
            return ZoneInfo(_AMBIGUOUS_ZONES.get(name, name)).key
    hint = did_you_mean(name, _places()) or sentence(
        "name_a_place", " Name a place, such as Asia/Shanghai."
    )
    raise InvalidInput(
        sentence("not_a_zone", "{value:quoted} is not a time zone.{hint}", value=value, hint=hint)
    )


@cache
def _places() -> list[str]:
    return ["UTC", *(x for x in available_timezones() if "/" in x and _ZONE.fullmatch(x))]
