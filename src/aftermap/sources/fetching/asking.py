"""Reading the area, the dates and the layers that a fetch is asked for."""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

import shapely

from aftermap.core.arrays import Geometry
from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.sources.fetching.request import Period

ROLES = ("sar", "optical", "dem", "population", "roads", "buildings", "facilities", "places", "zones")
# One and three repeats of a Sentinel-1 satellite's orbit.
_DAYS_AFTER, _DAYS_BEFORE = 12, 36
_MOST_KM2 = 250_000
_KM_PER_DEGREE = 111.2


def box_of(text: str) -> Geometry:
    try:
        west, south, east, north = map(float, re.split(r"[,\s]+", text.strip()))
    except ValueError:
        raise InputError(f"--bbox {text}: write it as WEST,SOUTH,EAST,NORTH, such as 6.9,50.4,7.3,50.6.") from None
    if not (-90 <= south < north <= 90 and abs(west) <= 180 and abs(east) <= 180):
        raise InputError(f"--bbox {text}: must be WEST,SOUTH,EAST,NORTH in degrees, with south below north.")
    if west >= east:
        raise InputError(f"--bbox {text}: west must be less than east. Across longitude 180, fetch each side apart.")
    return shapely.box(west, south, east, north)


def checked_area(area: Geometry, flag: str) -> Geometry:
    if area.is_empty or not area.area > 0:
        raise InputError(f"{flag}: encloses no ground. Give polygons, or --bbox.")
    west, south, east, north = area.bounds
    if east - west > 180:
        raise InputError(f"{flag}: lies on both sides of longitude 180. Fetch each side apart, with --bbox.")
    km2 = (east - west) * (north - south) * _KM_PER_DEGREE**2 * math.cos(math.radians((south + north) / 2))
    if km2 > _MOST_KM2:
        raise InputError(f"{flag}: its box has about {km2:,.0f} km2, and one fetch takes {_MOST_KM2:,}. Split it.")
    return area


def periods_of(first: str, until: str | None, before: str | None) -> tuple[Period, Period]:
    """Before, and after."""
    start = _day(first, "--date")
    # It is already tomorrow in the east.
    if start > datetime.now(UTC).date() + timedelta(days=1):
        raise InputError(f"--date {first}: is in the future.")
    after = Period(start, _day(until, "--until") if until else start + timedelta(days=_DAYS_AFTER))
    if after.last < after.first:
        raise InputError(f"--until {until}: is earlier than --date {first}.")
    if not before:
        return Period(start - timedelta(days=_DAYS_BEFORE), start - timedelta(days=1)), after
    begins, _, ends = before.partition("/")
    earlier = Period(_day(begins, "--before"), _day(ends, "--before") if ends else start - timedelta(days=1))
    if not earlier.first <= earlier.last < start:
        raise InputError(f"--before {before}: write FIRST/LAST, in that order and both earlier than --date {first}.")
    return earlier, after


def roles_of(only: Sequence[str], skip: Sequence[str]) -> list[str]:
    kept, skipped = words_in(only), words_in(skip)
    for flag, words in (("--only", kept), ("--skip", skipped)):
        if unknown := [word for word in words if word not in ROLES]:
            raise InputError(f"{flag} {unknown[0]}: cannot be fetched. {suggest(unknown[0], ROLES)}")
    if roles := [role for role in ROLES if role in (kept or ROLES) and role not in skipped]:
        return roles
    raise InputError("--skip leaves nothing to fetch.")


def words_in(flags: Sequence[str]) -> list[str]:
    return [word for text in flags for word in text.lower().replace(",", " ").split()]


def _day(text: str, flag: str) -> date:
    try:
        if (day := date.fromisoformat(text.strip())).year >= 1900:
            return day
    except ValueError:
        pass
    raise InputError(f"{flag} {text}: is not a day. Write it as 2021-07-14.")
