"""A query as one plain sentence that shows every condition."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aftermap.agents.builtin.dates import Period
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.hazards import Hazard
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Query, Span, Task, Trip
from aftermap.agents.builtin.subjects import GROUPINGS, SUBJECTS
from aftermap.core.text import listing
from aftermap.spatial.zones import OUTSIDE

_SIGNS = {">": "more than", ">=": "at least", "<": "less than", "<=": "at most"}
_STATES = {
    "affected": "{0.affected}",
    "unaffected": "observed to be {0.unaffected}",
    "unobserved": "not observed",
    "observed": "observed",
    "closed": "closed to traffic",
    "open": "not known to be closed",
    "unverified": "over floodwater and unverified",
}
_ACCESS = {
    ("cut_off",): "newly cut off by road from {}",
    ("connected",): "still able to reach {} by road",
    ("never_connected",): "without a road to {} even before the event",
    ("cut_off", "never_connected"): "unable to reach {} by road now (cut off, or never connected)",
    ("connected", "cut_off"): "able to reach {} by road before the event",
}
_KINDS = {"health": "health facility", "doctors": "doctor's practice", "police": "police station"}
_PLACES = {2: "second", 3: "third", 4: "fourth", 5: "fifth"}
_STATISTICS = {"mean": "average", "max": "greatest", "min": "smallest"}


def reading_of(query: Query | Trip | Task, draft: Draft) -> str:
    notes = draft.notes
    if isinstance(query, Task):
        sentence = query.reading
    else:
        sentence = (_trip(query) if isinstance(query, Trip) else _query(query)) + f", in {query.unit}" * bool(
            query.unit
        )
        notes = [*query.notes, *notes]
    when = f", as mapped {draft.period}" if draft.period else ""
    aside = f" ({'; '.join(dict.fromkeys(notes))})" if notes else ""
    return f"{sentence[0].upper()}{sentence[1:]}{when}{aside}."


def span_words(span: Span) -> str:
    return " and ".join(f"{_SIGNS[op]} {end:,.10g} {span.unit or ''}".rstrip() for op, end in span.tests())


def _kinds(kinds: Iterable[str]) -> str:
    return listing((_KINDS.get(kind, kind.replace("_", " ")) for kind in kinds), joiner="or")


def destination_words(kinds: Sequence[str]) -> str:
    return _kinds(kinds) if kinds else "health facility (or other default destination)"


def _destination(query: Query | Trip) -> str:
    return destination_words(query.destinations)


def origin_words(near: Filter, hazard: Hazard) -> str:
    sort, *_, which = near.values * 2
    if near.spot:
        return near.spot.label
    if sort == "hazard":
        return f"the {hazard.noun}"
    if sort in ("kind", "roads", "facilities"):
        return f"a {_kinds([which]) if sort == 'kind' else 'road' if sort == 'roads' else 'facility'}"
    return f"the {'outline' if sort == 'layer' else sort} {which}"


def _condition(each: Filter, query: Query) -> str:
    no, either = "not " if each.negated else "", listing(each.values, joiner="or", limit=80)
    if each.span and each.facet == "minutes":
        return f"{no}{span_words(each.span)} by road from a {_destination(query)}{' before the event' * query.before}"
    if each.span and each.facet == "near":
        reach = "more than {} from" if each.negated else "within {} of"
        inside = ", or inside it" if each.values == ("hazard",) and not each.negated else ""
        return (
            f"{reach.format(f'{each.span.high:,.10g} m')} {origin_words(each, query.hazard)} in a straight line{inside}"
        )
    if each.span and each.facet == "years":
        ends = (f"{end:.0f}" if math.isfinite(end) else None for end in (each.span.low, each.span.high))
        return f"{query.hazard.affected} {Period(*ends)}"
    if each.span and each.facet == "intensity":
        exact = each.span.low == each.span.high
        whole_class = f"MMI {each.span.low:g} to under {each.span.low + 1:g}"
        return f"at an intensity of {whole_class if exact else span_words(each.span)}"
    if each.facet == "intensity" and each.values:
        return "in air with more NO2 than the WHO guideline"
    if each.facet == "intensity":
        return "in the highest whole class of intensity that was reached"
    if each.facet == "year":
        return f"{no}{query.hazard.affected} in {either}"
    if each.facet == "grade":
        return f"graded {either}" if each.values else "graded" if each.negated else "without a grade"
    if each.facet in ("layer", "quadrant"):
        return f"{no}in the {'outline' if each.facet == 'layer' else 'quadrant'} {either}"
    if each.span:
        return f"flooded {span_words(each.span)} deep" if each.facet == "depth" else f"{span_words(each.span)} in size"
    if each.facet == "access":
        return _ACCESS.get(tuple(sorted(each.values)), either.replace("_", " ") + " ({})").format(
            f"a {_destination(query)}"
        )
    if each.facet == "state" and query.subject == "bridges":
        return _STATES["unverified"]
    if each.facet in ("state", "passage"):
        return " or ".join(_STATES[value].format(query.hazard) for value in each.values)
    if each.facet == "zone":
        return f"{no}{either}" if each.values == (OUTSIDE,) else f"{no}in the zone {either}"
    label = {"class": "in the class", "use": "of the use", "road_class": "of the class", "road_name": "named"}.get(
        each.facet
    )
    return f"{no}{label} {either}" if label else f"{no}of the kind {_kinds(each.values)}"


def _conditions(filters: Iterable[Filter], query: Query) -> str:
    filters = list(filters)
    if any(each.facet in ("depth", "class", "intensity", "years", "year") for each in filters):
        filters = [each for each in filters if each != Filter("state", ("affected",))]
    return " and ".join(_condition(each, query) for each in filters)


def things_of(query: Query) -> str:
    noun, filters = SUBJECTS[query.subject].noun, list(query.filters)
    if kind := next((each for each in filters if each.facet == "kind" and not each.negated), None):
        noun = listing(re.sub(r"y$", "ie", _kinds([value])).removesuffix("s") + "s" for value in kind.values)
        filters.remove(kind)
    if not filters:
        return f"{noun}{f' of {query.hazard.noun}' * (query.subject == 'patches')} in the assessed area"
    return f"{noun} that {'is' if query.subject == 'area' else 'are'} {_conditions(filters, query)}"


def figure_of(query: Query) -> str:
    things = things_of(query)
    if query.part:
        return f"share, of the {things}, that is {_conditions(query.part, query)}"
    if query.column in ("minutes", "minutes_before"):
        when = " before the event" if query.column == "minutes_before" else ""
        return f"travel time{when} to the nearest {_destination(query)} of the {things}, where there is a route"
    own = (
        {"area_km2": "area", "area_m2": "footprint area"}.get(query.column or "", query.column)
        or SUBJECTS[query.subject].dimension
        or "number"
    )
    return f"{own} of {things}"


def _query(query: Query) -> str:
    figure, things = figure_of(query), things_of(query)
    group = GROUPINGS[query.group or "zone"]
    if query.spot:
        return f"whether {query.spot.label}, in the {query.spot.role} layer, is {_conditions(query.filters, query)}"
    match query.measure:
        case "any":
            return f"whether there {'is' if query.subject == 'area' else 'are'} any {things}"
        case "all":
            impacts = [each for each in query.filters if each.facet in IMPACT_FACETS]
            every = things_of(replace(query, filters=tuple(each for each in query.filters if each not in impacts)))
            return f"whether all the {every} {'is' if query.subject == 'area' else 'are'} {_conditions(impacts, query)}"
        case "exceeds" if query.threshold:
            return f"whether the {figure} is {span_words(query.threshold)}"
        case "list":
            return f"the names of the {things}"
        case "rank" if query.subject == "patches":
            return f"the areas of the {query.top} {'smallest' if query.lowest else 'largest'} {things}"
        case "rank":
            which = (
                group.noun
                if query.top is None
                else f"{query.top} {group.plural}"
                if query.top
                else f"{group.plural}, starting"
            )
            place = f"{_PLACES[query.place]} " if query.place > 1 else ""
            return f"the {which} with the {place}{'lowest' if query.lowest else 'highest'} {figure}"
        case "groups" | "group_count" | "group_share" | "group_any":
            opening = {"groups": "the", "group_count": "the number of", "group_share": "the share of"}
            test = (
                "zero" if query.threshold and query.threshold.high == 0 else span_words(query.threshold or Span(low=0))
            )
            return f"{opening.get(query.measure, 'whether there are any')} {group.plural} where the {figure} is {test}"
        case "group_mean":
            return f"the mean, over the {group.plural} listed, of the {figure}"
        case "gap" | "difference" | "greater" | "ratio" if sides := query.find(str(query.group)):
            (first, second), more = sides.values, "lower" if query.lowest else "higher"
            if query.measure == "ratio":
                return f"the ratio of {first} to {second} in the {figure}"
            if query.measure == "gap":
                return f"the difference between {first} and {second} in the {figure}"
            asked = "whether" if query.measure == "greater" else "by how much"
            return f"{asked} {first} is {more} than {second} in the {figure}"
    statistic = f"{_STATISTICS[query.measure]} " if query.measure in _STATISTICS else ""
    return f"the {statistic}{figure}{f', in all and by {group.noun}' if query.group else ''}"


def _trip(trip: Trip) -> str:
    end = trip.end.label if trip.end else f"the nearest {_destination(trip)} that can be reached"
    way = f"by road from {trip.start.label} to {end}, {'before the event' if trip.before else 'now'}"
    return {
        "km": f"the length of the {trip.preference} route {way}",
        "minutes": f"the driving time of the {trip.preference} route {way}",
        "extra_km": f"the length that the {trip.hazard.noun} adds to the {trip.preference} route {way}",
        "extra_minutes": f"the time that the {trip.hazard.noun} adds to the {trip.preference} route {way}",
        "reachable": f"whether there is a route {way}",
        "cut_off": f"whether there was a route before the {trip.hazard.noun}, but is none {way}",
        "destination": f"the end of the {trip.preference} route {way}",
    }[trip.wanted]
