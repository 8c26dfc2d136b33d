"""A query to a plan. The first field of the plan's answer is the headline; the others give it context."""

import math
from dataclasses import replace

from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.entirety import entire_size, has_entire_size
from aftermap.agents.builtin.figures import MEASURES
from aftermap.agents.builtin.hazards import NO_HAZARD
from aftermap.agents.builtin.query import Filter, Query, Spot, Task, Trip, Unclear
from aftermap.agents.builtin.regions import assessed_share
from aftermap.agents.builtin.selecting import Selection, select
from aftermap.agents.builtin.totals import add_context, add_total, as_sum
from aftermap.plans.plan import Plan
from aftermap.plans.references import literal


def compile_plan(query: Query | Trip | Task, draft: Draft) -> Plan:
    if isinstance(query, Trip):
        _trip(query, draft)
    elif isinstance(query, Query) and _is_nested(query):
        _nested_share(query, draft)
    elif isinstance(query, Query):
        selection = compile_query(query, draft)
        if has_entire_size(query, draft):
            _of_entire_zone(query, selection, draft)
        elif query.part and query.group == "zone" and draft.event.has("area"):
            draft.notes.append("each share is of the zone's assessed part")
    return draft.plan()


def _is_nested(query: Query) -> bool:
    """As in 'of the ground at MMI 6 or more, the share at 7 or more'."""
    spans = [each.span for each in query.conditions if each.facet == "intensity" and each.span]
    if query.measure != "share" or query.group or len(spans) != 2 or [x.span for x in query.part] != spans[1:]:
        return False
    whole, part = spans
    return whole.unit == part.unit and -math.inf < whole.low < part.low and whole.high == math.inf


def _nested_share(query: Query, draft: Draft) -> None:
    whole = replace(query, measure="amount", part=())
    values = {"whole": draft.as_it_stands(add_total("value", whole, select(whole, draft), draft), "_outer")}
    draft.amend("hazard", above=None, at_least=None)
    compile_query(replace(whole, filters=(*(x for x in query.filters if x.facet != "intensity"), *query.part)), draft)
    values["amount"] = draft.answer["value"]
    share = draft.add("share", "calculate", expression="amount / whole", values=values, unit="%")
    draft.answer |= {"value": share, **values}


def _of_entire_zone(query: Query, selection: Selection, draft: Draft) -> None:
    """Both figures are given. The wording settles which is the headline."""
    figure = entire = entire_size(query, draft)
    if query.part:
        values = {"part": add_total("part", as_sum(query), selection, draft), "entire": entire}
        figure = draft.add("entire_pct", "calculate", expression="part / entire", values=values, unit="%")
    assessed = add_total("of_assessed", query, selection, draft)
    draft.answer_later |= {"of_assessed": assessed, "of_entire": figure}
    if not query.entire:
        return
    reach = "as far as the population layer covers it" if query.subject == "people" else "assessed or not"
    draft.notes.append(f"the zone is taken whole, {reach}")
    if query.measure == "exceeds":
        draft.amend("value", values={"amount": figure})
        draft.answer["amount"] = figure
    else:
        draft.answer["value"] = figure
        draft.answer.pop("by_zone", None)
        draft.answer |= {"whole": entire} if query.part else {}


def compile_query(query: Query, draft: Draft) -> Selection:
    if query.subject == "facilities" and draft.event.has("shelters") and Filter("kind", ("shelter",)) in query.filters:
        query = replace(query, subject="shelters", filters=tuple(f for f in query.filters if f.facet != "kind"))
    selection = select(query, draft)
    if query.subject == "roads" and (passage := query.find("passage")):
        selection = _closed_roads(query, passage, selection, draft)
    if not draft.answer:
        MEASURES[query.measure](query, selection, draft)
        add_context(query, selection, draft)
    bounded = query.needs_hazard or not (query.graded or query.find("near") or query.hazard is NO_HAZARD)
    if (zones := query.find("zone")) and not zones.negated and bounded:
        where = [condition("zone", zones.values)]
        draft.answer["zones_observed"] = draft.add("zones_observed", "filter_rows", table="$area.by_zone", where=where)
    if (outline := query.find("layer")) and not outline.negated and query.needs_hazard and draft.event.has("area"):
        assessed_share("outline", draft.add("outline", "footprint", layer=f"@{outline.values[0]}"), draft)
    return selection


def _closed_roads(query: Query, passage: Filter, selection: Selection, draft: Draft) -> Selection:
    """Closed stretches are rows of their own, so a share of the roads, or what is open, takes both sets."""
    rows = "$closures.closed_roads"
    if query.find("zone", "state") or query.group == "zone":
        rows = draft.add("closed", "exposure", hazard="$hazard", layer=rows, zones="@zones?") + ".rows"
    closed = Selection(rows, selection.conditions)
    if passage.values == ("closed",) and not query.part and query.measure != "all":
        return closed
    if (
        passage.values not in (("closed",), ("open",))
        or query.group
        or query.measure not in ("amount", "share", "all")
        or query.part not in ((), (passage,))
    ):
        raise Unclear("Of open roads I can give only the length or share. Ask about closed roads instead.")
    summed = as_sum(query)
    values = {
        "closed": add_total("closed_length", summed, closed, draft),
        "whole": add_total("whole", summed, selection, draft),
    }
    length = "closed" if passage.values == ("closed",) else "(whole - closed)"
    expression = {"amount": length, "share": f"{length} / whole", "all": f"{length} >= whole * 0.999999"}[query.measure]
    value = draft.add("value", "calculate", expression=expression, values=values, unit="%" if query.part else None)
    draft.answer |= {"value": value, **values}
    return closed


def _trip(trip: Trip, draft: Draft) -> None:
    if trip.destinations:
        draft.amend("destinations", destinations=[literal(kind) for kind in trip.destinations])
    start, end = _end("start", trip.start, draft), _end("end", trip.end, draft) if trip.end else "$destinations"
    when = "before" if trip.before else "now"
    draft.add("route", "route", network="$network", start=start, end=end, preference=trip.preference, when=when)
    figures = {name: f"$route.{name}" for name in ("km", "minutes", "km_before", "minutes_before", "reachable")}
    expression = {
        "cut_off": "reachable == 0 and km_before >= 0",
        "extra_km": "km - km_before",
        "extra_minutes": "minutes - minutes_before",
    }.get(trip.wanted, trip.wanted if trip.unit else None)
    value = f"$route.{trip.wanted}"
    if expression:
        value = draft.add("value", "calculate", expression=expression, values=figures, unit=trip.unit)
    draft.answer |= {"value": value, **figures, "destination": "$route.destination", "reason": "$route.reason"}


def _end(name: str, spot: Spot, draft: Draft) -> str | list[float]:
    if spot.position:
        return list(spot.position)
    return draft.add(name, "filter_rows", table=f"@{spot.role}", where=[condition(spot.column, spot.key)])
