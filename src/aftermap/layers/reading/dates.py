"""Dates in names, tags and CF time axes."""

import datetime
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from aftermap.layers.reading.names import key, words

_YEAR = r"(?:19[5-9]\d|20[0-4]\d)"
_BEFORE = r"before|pre|pre(flood|fire|event|disaster)|vorher|avant|antes"
_AFTER = r"after|post|post(flood|fire|event|disaster)|nachher|apres|despues"
# These products give the day of sensing first, and then the day of processing.
_PRODUCT = re.compile(r"S[125][A-DP]_[A-Z]{2}|L[CETO]0\d_")
# A product's version, and the moment it was made.
_RELEASE = re.compile(r"GFC[-_]\d{4}|(?<!\d)\d{13}(?!\d)")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_DATE_TAGS = (
    *("acquisitiondate", "acquisitiondatetime", "dateacquired", "sensingtime", "sensingdate", "productstarttime"),
    *("rangebeginningdate", "timecoveragestart", "ncglobaltimecoveragestart", "date"),
)
_SECONDS = {"sec": 1, "min": 60, "hou": 3600, "day": 86400}
_DAYS_IN_MONTHS = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_EVEN_CALENDARS = {
    "360day": (30,) * 12,
    **dict.fromkeys(("noleap", "365day"), _DAYS_IN_MONTHS),
}


def days_in(text: str) -> list[str]:
    days = []
    for year, _, month, day in re.findall(
        r"(?<!\d)((?:19|20)\d\d)([-_.:/m]?)(\d\d)(?:\2|(?<=m\d\d))(\d\d)(?!\d)", text
    ):
        try:
            days.append(datetime.date(int(year), int(month), int(day)).isoformat())
        except ValueError:
            continue
    for year, day in re.findall(rf"(?:(?<![A-Za-z])A|doy)({_YEAR})([0-3]\d\d)(?!\d)", text):
        days.append((datetime.date(int(year), 1, 1) + datetime.timedelta(int(day) - 1)).isoformat())
    return list(dict.fromkeys(days))


def date_in(name: str) -> str | None:
    """'before', else the one day that a name holds, else 'after', else its one month or year."""
    name = _RELEASE.sub("", name)
    days, spaced = days_in(name), words(name)
    if re.search(rf"\b({_BEFORE})\b", spaced):
        return "before"
    if len(days) == 1 or (days and _PRODUCT.search(name)):
        return days[0]
    if re.search(rf"\b({_AFTER})\b", spaced):
        return "after"
    periods = set(re.findall(rf"(?<![^\W_])({_YEAR})(?:[-_.]?(0[1-9]|1[0-2]))?(?![^\W_])", name))
    if days or len(periods) != 1:
        return None
    year, month = periods.pop()
    month = month or _named_month(spaced)
    return f"{year}-{month}" if month else year


def _named_month(spaced: str) -> str:
    found = [at for at, month in enumerate(_MONTHS, start=1) if re.search(rf"\b({month}|{month[:3]})\b", spaced)]
    return f"{found[0]:02}" if len(found) == 1 else ""


def month_in(name: str) -> str | None:
    """The month of a climatology, as in ndvi_normal_03 or lst_march_climatology."""
    numbered = re.search(r"(?:^|[-_ ]|month|m)(0[1-9]|1[0-2])$", name)
    month = _named_month(words(name)) or (numbered[1] if numbered else "")
    return f"--{month}" if month else None


def date_of_folder(path: Path) -> str | None:
    """Only from a folder that is named for a date or a satellite product: most are named for the event."""
    folder = path.parent.name
    if re.fullmatch(rf"[-\d_.]+|({_BEFORE}|{_AFTER})([-_ ]?(event|flood|fire|disaster))?", folder.lower()):
        return date_in(folder)
    return next((date_in(part) for part in path.parts[-2:-7:-1] if _PRODUCT.match(part)), None)


def date_in_tags(tags: Mapping[str, str]) -> str | None:
    """TIFFTAG_DATETIME is left alone: it tells when the file was written."""
    by_key = {key(name): text for name, text in tags.items()}
    return next((days[0] for name in _DATE_TAGS if (days := days_in(by_key.get(name, "")))), None)


def axis_dates(values: Sequence[float], units: str, calendar: str = "") -> list[str] | None:
    """The dates of a time axis: months or years where the steps are. None if it cannot be read."""
    try:
        dates = [_axis_date(value, units.strip().lower(), key(calendar)) for value in values]
    except (ValueError, OverflowError):
        return None
    if len(dates) > 1 and all(len(date) == 10 for date in dates):
        months = [int(date[:4]) * 12 + int(date[5:7]) for date in dates]
        days = [int(date[8:]) for date in dates]
        steps = {later - earlier for earlier, later in pairwise(months)}
        if max(days) - min(days) <= 3 and steps in ({1}, {12}):
            yearly = steps == {12} and dates[0][5:] in ("01-01", "07-01", "07-02", "12-31")
            return [date[: 4 if yearly else 7 if steps == {1} else 10] for date in dates]
    return dates


def _axis_date(value: float, units: str, calendar: str) -> str:
    since = re.match(r"([a-z]+) +since +(\d+)-(\d+)(?:-(\d+))?(?:[ t]+(\d+):(\d+))?", units)
    if not since:
        digits = str(int(value))
        if not re.fullmatch(r"(1[89]|2[01])\d\d(\d\d){0,2}", digits):
            raise ValueError(units)
        return datetime.date.fromisoformat((digits + "0101")[:8]).isoformat()[: {4: 4, 6: 7, 8: 10}[len(digits)]]
    step = since[1][:3]
    year, month, day, hour, minute = (int(part or 0) for part in since.groups()[1:])
    if step in ("mon", "yea"):
        year, month = divmod(year * 12 + month - 1 + int(value) * (12 if step == "yea" else 1), 12)
        return f"{year:04}" if step == "yea" else f"{year:04}-{month + 1:02}"
    if step not in _SECONDS:
        raise ValueError(units)
    elapsed = int((value * _SECONDS[step] + hour * 3600 + minute * 60) // 86400) + max(day, 1) - 1
    if lengths := _EVEN_CALENDARS.get(calendar):
        years, left = divmod(sum(lengths[: month - 1]) + elapsed, sum(lengths))
        month = next(at for at in range(1, 13) if left < sum(lengths[:at]))
        return f"{year + years:04}-{month:02}-{left - sum(lengths[: month - 1]) + 1:02}"
    if calendar not in ("", "standard", "gregorian", "prolepticgregorian"):
        raise ValueError(calendar)
    if year < 1582 and calendar != "prolepticgregorian" and year * 365 + elapsed > 1583 * 365:
        # The standard calendar counts from a Julian date.
        elapsed += year // 100 - year // 400 - 2
    return (datetime.date(year, month, 1) + datetime.timedelta(elapsed)).isoformat()
