"""The mean, highest or lowest value of a raster: somewhere, by zone, at a date or over time."""

from dataclasses import dataclass
from typing import Any

from aftermap.agents.builtin.dates import dates_in, take_period
from aftermap.agents.builtin.distances import origin_of
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal, Task, Unclear
from aftermap.agents.builtin.regions import origin
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.agents.builtin.topics.common import converted, drop, lead_with
from aftermap.agents.builtin.topics.cover import CANOPY_YEAR
from aftermap.agents.builtin.topics.series import WHEN, by_date, over_time
from aftermap.core.text import listing
from aftermap.plans.references import literal


@dataclass(frozen=True)
class _Variable:
    noun: str
    # The role that holds it as it is, and the role from which it can be derived.
    role: str | None
    source: str | None = None


_VARIABLES = {
    "depth": _Variable("depth of water", "flood_depth"),
    "mmi": _Variable("shaking intensity", "shaking"),
    "no2": _Variable("NO2", "no2"),
    "dnbr": _Variable("dNBR", "burn"),
    "ndvi": _Variable("NDVI", "vegetation", "optical"),
    "nbr": _Variable("NBR", None, "optical"),
    "ndwi": _Variable("NDWI", None, "optical"),
    "elevation": _Variable("elevation", "dem"),
    "slope": _Variable("slope", None, "dem"),
    "temperature": _Variable("temperature", "temperature"),
    "tree_cover": _Variable("tree cover", "tree_cover"),
    "people": _Variable("population", "population"),
}
_IMPLIED = {
    **dict.fromkeys(("deep:depth", "ask:deep", "rank:deepest"), "depth"),
    **dict.fromkeys(("ask:steep", "rank:steepest"), "slope"),
    **dict.fromkeys(("rank:hottest", "rank:coldest"), "temperature"),
    "rank:greenest": "ndvi",
}
_HIGH = tuple(
    f"rank:{r}" for r in ("most", "largest", "peak", "strongest", "deepest", "steepest", "hottest", "greenest")
)
_LOW = ("rank:least", "rank:smallest", "rank:coldest")
_WORDS = {"mean": "mean", "median": "median", "max": "highest", "min": "lowest", "sum": "total"}
_ZONES = ("subject:zone", "subject:zones")
_THINGS = tuple(f"subject:{s}" for s in ("people", "buildings", "houses", "facilities", "roads", "places"))


def read_statistic(terms: Terms, draft: Draft) -> Task | None:
    if (key := _variable(terms, draft)) is None:
        return None
    variable, event = _VARIABLES[key], draft.event
    derived = variable.source and (not variable.role or (event.has(variable.source) and not event.has(variable.role)))
    role = str(variable.source if derived else variable.role)
    if key == "depth" and draft.hazard.key == "tsunami":
        role = "tsunami"
    if key == "dnbr" and not event.has(role) and event.has("optical"):
        draft.card(draft.add("index", "derive_raster", layer="@optical", what="nbr")[1:])
        raise Unclear("I can give the area by burn severity, or the NBR at one date, but not a statistic of dNBR.")
    if not event.has(role):
        raise Refusal(
            f"There is no {role} layer, so the {variable.noun} is not known. Give one with --layer {role}=PATH."
        )
    high, low = bool(drop(terms, *_HIGH)), bool(drop(terms, *_LOW))
    high |= bool(terms.first("ask:strong")) and not (low or terms.first("ask:mean", "ask:median"))
    middle = [term.value for term in drop(terms, "ask:mean", "ask:median")]
    if (high and low) or len(set(middle)) > 1:
        raise Unclear("Ask for one statistic at a time.")
    central = "sum" if key == "people" else middle[0] if middle else "mean"
    asks_where = bool(drop(terms, "ask:where"))
    period, unit = take_period(terms), terms.one("unit")
    place, where = _ground(terms, draft, key)
    drop(terms, "variable", "deep", "point", "whole", "subject:area", *(["subject:people"] * (key == "people")))
    drop(terms, *(f"ask:{a}" for a in ("what", "deep", "high", "steep", "strong", "how", "size", "amount", "count")))
    if key == "tree_cover" and period and period.moment == CANOPY_YEAR and not event.dates(role):
        draft.notes.append(f"the tree cover layer is taken to be of {CANOPY_YEAR}")
        period = None
    dates = dates_in(event, role, period)
    if terms.first(*WHEN, "change", "series") or (period and len(dates) > 1):
        raster = f"@{role}@all" if period is None else [f"@{role}@{date}" for date in dates]
        if len(dates) < 2:
            raise Refusal(f"That needs the {variable.noun} at two dates or more. It has {listing(dates)}.")
        if derived:
            raster = draft.add("index", "derive_raster", for_each=raster, layer="$item", what=key)
        what = f"{_WORDS[central]} {variable.noun}{where}"
        table = by_date(raster, central, place, draft)
        return over_time(terms, draft, table, what, "low" if low else "peak" if high else None, unit, dates)
    source = f"@{role}@{dates[0]}" if period else f"@{role}"
    source = draft.add("index", "derive_raster", layer=source, what=key) if derived else source
    if time := terms.one("band"):
        bands = [name for name in _bands(draft, role) if time in name.lower()]
        if len(bands) != 1:
            raise Refusal(f"The {role} layer has no band for the {time}.")
        source, where = draft.add("band", "derive_raster", layer=source, what=bands[0]), f"{where}, by {time}"
    elif not derived and len(bands := _bands(draft, role)) > 1:
        draft.notes.append(f"of the layer's first band, {bands[0]}")
    when = f", at {dates[0] if period else dates[-1]}" if len(event.dates(role)) > 1 or period else ""
    if terms.first(*_ZONES):
        return _by_zone(
            terms, draft, source, place, central if middle else None, high, low, f"{variable.noun}{where}{when}", unit
        )
    if middle and (high or low):
        raise Unclear("Ask for one statistic at a time.")
    statistic = "max" if high else "min" if low else central
    if asks_where and statistic != "max":
        raise Unclear("I can tell where a value is highest, but not where it is otherwise.")
    draft.add("statistics", "zonal_statistics", raster=source, **place)
    fields = {
        name: converted(f"$statistics.{name}", unit, draft, f"{name}_value")
        for name in ("mean", "min", "max", statistic)
    }
    if "zones" in place:
        lead_with(draft, fields["mean"])
        return Task(f"the {variable.noun}{where}{when}")
    peak = {
        axis: f"$statistics.max_{axis}" for axis in ("longitude", "latitude") if high and not _in_pixels(draft, role)
    }
    lead_with(draft, fields[statistic], **fields, **peak, observed_pct="$statistics.observed_pct")
    sentences = ("{value}.", "It ranges from {min} to {max}, with a mean of {mean}.")
    located = ("The highest lies at latitude {latitude}, longitude {longitude}.",)
    return Task(f"the {_WORDS[statistic]} {variable.noun}{where}{when}", sentences + located)


def _bands(draft: Draft, role: str) -> list[str]:
    return next((list(layer.card().bands) for layer in draft.event.layers if layer.role == role), [])


def _in_pixels(draft: Draft, role: str) -> bool:
    return any(frame.pixels for layer in draft.event.layers if layer.role == role and (frame := layer.card().frame))


def _variable(terms: Terms, draft: Draft) -> str | None:
    keys = {term.value for term in terms.each("variable")} | {
        key for kind, key in _IMPLIED.items() if terms.first(kind)
    }
    if "intensity" in keys or (terms.first("ask:strong", "rank:strongest") and draft.hazard.key == "earthquake"):
        keys = keys - {"intensity"} | {"mmi"}
    if not keys and terms.first("ask:high", "point") and terms.first("ask:high", "rank"):
        keys = (
            {"elevation"} if not terms.first("hazard", "state") else {"depth"} if terms.first("hazard:water") else keys
        )
    timed = terms.first(*WHEN, "change", "series")
    if not keys and timed and terms.first("subject:people") and not terms.first("state", "hazard", "access", "need"):
        return "people"
    if not keys or terms.first(*_THINGS, "kind", "use", "filter", "road_class", "anyone"):
        return None
    by = any(terms.before(term).is_("by", "link:by") for term in terms.each("variable", "deep"))
    sized = terms.first("unit:km2", "unit:ha", "unit:acre", "ask:size", "ask:share") or (
        terms.first("ask:amount") and terms.first("subject:area")
    )
    placed = ("link", "state", "name", "whole", "quantifier")
    ground = any(not terms.before(term).is_(*placed) for term in terms.each("subject:area", "subject:areas"))
    if (by and not terms.first("rank")) or sized or ground:
        return None
    if len(keys) > 1:
        raise Unclear("Ask about one measure at a time.")
    return keys.pop()


def _ground(terms: Terms, draft: Draft, key: str) -> tuple[dict[str, Any], str]:
    """The arguments that say where, and the words for them."""
    place: dict[str, Any] = {"area": "@area?"}
    words = " in the assessed area" if draft.event.has("area") else " over the whole layer"
    named = drop(terms, "layer", "name", "position")
    if len(named) > 1:
        raise Unclear("Ask about one place at a time, or for the figure by zone.")
    for term in named:
        if term.is_("layer"):
            place, words = {"area": f"@{term.value}"}, f" in the outline {term.value}"
        elif term.name and len(term.name.zones) == 1:
            zone = term.name.zones[0]
            area = draft.add("zone", "find_place", name=literal(zone), layers=["@zones"])
            place, words = {"area": area}, f" in the zone {zone}"
        else:
            return _point(term, draft, terms)
    own = draft.hazard.roles and _VARIABLES[key].role in draft.hazard.roles
    nouns = drop(terms, "hazard")
    if drop(terms, "state:affected") or key == "depth" or (nouns and not own):
        place["footprint"] = "$hazard"
        words += f", on ground that is {draft.hazard.affected}"
    return place, words


def _point(term: Term, draft: Draft, terms: Terms) -> tuple[dict[str, Any], str]:
    near = origin_of(term, draft.event)
    if near.spot is None:
        raise Unclear(f"I cannot measure along '{term.text}'. Name a zone or a place.")
    point = origin(near, draft)
    if isinstance(point, list):
        point = draft.add("origin", "find_place", name=f"{point[0]}, {point[1]}")
    drop(terms, "hazard", "state:affected")
    return {"zones": point}, f" at the point {near.spot.label}"


def _by_zone(
    terms: Terms,
    draft: Draft,
    raster: str,
    place: dict[str, Any],
    central: str | None,
    high: bool,
    low: bool,
    what: str,
    unit: str | None,
) -> Task:
    which = bool(drop(terms, "ask:which")) or not terms.first("by", "link:by")
    drop(terms, *_ZONES, "by")
    if "zones" in place or (which and not (high or low)):
        raise Unclear("Ask for the figure by zone, or which zone has the highest or lowest.")
    statistic = central or ("max" if high else "min" if low else "mean")
    draft.add("statistics", "zonal_statistics", raster=raster, zones="@zones", **place)
    table = draft.add("by_zone", "group", table="$statistics.rows", by="zone", how="max", column=statistic, unit=unit)
    if not which:
        lead_with(draft, converted(f"$statistics.{statistic}", unit, draft), by_zone=table)
        return Task(f"the {_WORDS[statistic]} {what}, in all and by zone", ("{value}.", "By zone: {by_zone}."))
    draft.add("ranked", "rank", table=table, order="lowest" if low else "highest", top=1)
    lead_with(draft, "$ranked.first", amount="$ranked.first_value", by_zone=table)
    noun = {"max": "maximum", "min": "minimum"}.get(statistic, statistic)
    reading = f"the zone with the {'lowest' if low else 'highest'} {noun} {what}"
    return Task(reading, ("{value}: {amount}.",))
