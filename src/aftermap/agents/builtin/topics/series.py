"""A statistic of a raster over its dates: when it was highest, and how it changed."""

from typing import Any

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal, Task, Unclear
from aftermap.agents.builtin.terms import Terms
from aftermap.agents.builtin.topics.common import converted, drop, lead_with
from aftermap.core.text import listing

WHEN = ("calendar:when", "calendar:date", "calendar:day", "calendar:month", "calendar:year")


def by_date(rasters: Any, statistic: str, place: dict[str, Any], draft: Draft) -> str:
    each = draft.add("statistics", "zonal_statistics", for_each=rasters, raster="$item", **place)
    return draft.add("by_date", "group", table=each, by="item", how="max", column=statistic)


def over_time(
    terms: Terms, draft: Draft, table: str, what: str, end: str | None, unit: str | None, dates: list[str]
) -> Task:
    asks_when = bool(terms.first("calendar:when") or (terms.first(*WHEN) and not terms.first("by", "link:by")))
    steps = [term.value for term in drop(terms, *WHEN)]
    ways = {term.value for term in drop(terms, "change:change", "change:grow", "change:shrink")}
    listed = bool(drop(terms, "series", "by")) or (bool(steps) and not asks_when)
    drop(terms, "ask:which")
    length = {"year": 4, "month": 7}.get(steps[0] if steps else "", 10)
    if len({date[:length] for date in dates}) < len(dates):
        raise Refusal(f"The layer has several dates in one {steps[0]}. Ask for the date instead.")
    draft.add("trend", "trend", table=table)
    span, series = f"of the {len(dates)} dates from {dates[0]} to {dates[-1]}", "By date: {by_date}."
    if end and asks_when:
        if ways:
            window = "fall" if "shrink" in ways else "rise"
            if end == "low" or "change" in ways:
                raise Unclear("I can tell when it rose or fell most.")
            lead_with(draft, f"$trend.{window}_to", start=f"$trend.{window}_from", amount=f"$trend.largest_{window}")
            return Task(
                f"the end of the largest {window} in the {what}, {span}", ("From {start} to {value}: {amount}.",)
            )
        lead_with(draft, f"$trend.{end}_date", amount=converted(f"$trend.{end}", unit, draft), by_date=table)
        extreme = "lowest" if end == "low" else "highest"
        return Task(f"the date at which the {what} was {extreme}, {span}", ("{value}: {amount}.", series))
    if end or asks_when or not (ways or listed):
        raise Refusal(f"Name one date, or ask when it was highest or how it changed. The dates are {listing(dates)}.")
    ends = {"first": "$trend.first", "last": "$trend.last"}
    sign = "first - last" if "shrink" in ways else "last - first"
    value = draft.add(
        "difference", "calculate", expression=f"({sign}) / first" if unit == "%" else sign, values=ends, unit=unit
    )
    lead_with(draft, value, **ends, by_date=table)
    asked = "fall (first minus last)" if "shrink" in ways else "change (last minus first)"
    return Task(f"the {asked} in the {what}, {span}", ("{value}: from {first} to {last}.", series))
