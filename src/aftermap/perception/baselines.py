"""Which layers a raster may be compared with: not itself, the right month of a normal, the same season."""

import datetime
from collections.abc import Sequence

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import listing
from aftermap.layers.cards import Card
from aftermap.layers.vocabulary import NORMAL_ROLES

_SEASONAL_ROLES = ("vegetation", "temperature", "no2")
_YEAR_DAYS = 365.25


def choose_baseline(raster: Card, baseline: Sequence[Card], *, same_season: bool, season_days: float) -> list[int]:
    """Positions in `baseline`. Raises NotApplicableError if none will do."""
    normals = [n for n, card in enumerate(baseline) if card.role in NORMAL_ROLES]
    if normals and len(normals) < len(baseline):
        raise InputError("`baseline` mixes a normal with single dates. Give one or the other.")
    if normals:
        return _month_of_normal(raster, baseline)
    chosen = [n for n, card in enumerate(baseline) if not _is_itself(raster, card, in_series=len(baseline) > 1)]
    if not chosen:
        raise NotApplicableError(f"{raster.name}: there is no other date, and no normal, to compare it with.")
    if same_season:
        dates = listing((baseline[n].date for n in chosen), limit=4)
        chosen = [n for n in chosen if _same_season_of_another_year(raster.date, baseline[n].date, season_days)]
        if not chosen:
            raise NotApplicableError(
                f"{raster.name}: is of {raster.date}, and none of the other dates ({dates}) is within {season_days:g} "
                "days of that in another year (season_days). A difference between seasons is no anomaly. Give a "
                f"normal with --layer {raster.role}_normal=PATH, or the same season of other years."
            )
    return chosen


def season_doubts(raster: Card, baseline: Sequence[Card], *, season_days: float) -> list[str]:
    if raster.role not in _SEASONAL_ROLES:
        return []
    if baseline[0].role in NORMAL_ROLES:
        undated = f"{baseline[0].name}: names no month, and is taken as the normal for the season of {raster.name}."
        return [] if _month(baseline[0].date) else [undated]
    gaps = [_days_apart(raster.date, card.date) for card in baseline]
    if other := [card.date for card, gap in zip(baseline, gaps, strict=True) if gap and _in_season(gap) > season_days]:
        dates = listing(other, limit=4)
        return [f"{raster.date} is compared with another time of year ({dates}), so the change may be only seasonal."]
    if None in gaps and not all(len(card.date or "") == 4 for card in (raster, *baseline)):
        return [f"The dates do not say whether {raster.name} and its baseline are of the same season."]
    return []


def _is_itself(raster: Card, other: Card, *, in_series: bool) -> bool:
    return other.date == raster.date and (other.name == raster.name or (in_series and raster.date is not None))


def _month_of_normal(raster: Card, normals: Sequence[Card]) -> list[int]:
    months = [_month(card.date) for card in normals]
    if not any(months):
        return list(range(len(normals)))
    if (month := _month(raster.date)) is None:
        if len(raster.date or "") == 4 and len(set(months)) == 12:
            return list(range(len(normals)))
        raise NotApplicableError(
            f"{raster.name}: has no month, so the month of the normal cannot be chosen. "
            f"Date it, as in --layer {raster.role}@2020-07=PATH."
        )
    if month not in months:
        raise NotApplicableError(f"{raster.name}: is of {raster.date}, and the normal does not hold that month.")
    return [n for n, own in enumerate(months) if own == month]


def _month(date: str | None) -> int | None:
    parts = (date or "").replace("--", "0-").split("-")
    return int(parts[1][:2]) if len(parts) > 1 and parts[1][:2].isdigit() else None


def _days_apart(first: str | None, second: str | None) -> int | None:
    try:
        days = [datetime.date.fromisoformat(f"{date}-15"[:10]) for date in (first, second)]
    except ValueError:
        return None
    return abs((days[0] - days[1]).days)


def _in_season(days: int) -> float:
    return min(days % _YEAR_DAYS, -days % _YEAR_DAYS)


def _same_season_of_another_year(first: str | None, second: str | None, season_days: float) -> bool:
    """Dates that do not tell, such as before and after, pass with a warning."""
    days = _days_apart(first, second)
    return days is None or (days > _YEAR_DAYS / 2 and _in_season(days) <= season_days)
