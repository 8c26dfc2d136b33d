"""A query to a plan. The first field of the plan's answer is the headline; the others give it context."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.entirety import entire_size, has_entire_size
from aftermap.agents.builtin.hazards import NO_HAZARD
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Query, Span, Spot, Task, Trip, Unclear
from aftermap.agents.builtin.regions import assessed_share
from aftermap.agents.builtin.selecting import Selection, select, within
from aftermap.agents.builtin.subjects import GROUPINGS, SUBJECTS
from aftermap.impact.flood import DEPTH_UNKNOWN
from aftermap.plans.plan import Plan
from aftermap.plans.references import literal
from aftermap.spatial.zones import OUTSIDE, UNLOCATED

_SOME = Span(low=0)
_COMPARISONS = {"gap": "abs({} - {})", "difference": "{} - {}", "greater": "{} > {}", "ratio": "{} / {}"}
# The workflows of hazards that put a shelter out of use.
_RUINOUS = ("flood", "hazard", "wildfire")
_CAPACITIES = {"usable_capacity": "unaffected", "exposed_capacity": "affected", "unobserved": "unobserved"}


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
    values = {"whole": draft.as_it_stands(_total("value", whole, select(whole, draft), draft), "_outer")}
    draft.amend("hazard", above=None, at_least=None)
    compile_query(replace(whole, filters=(*(x for x in query.filters if x.facet != "intensity"), *query.part)), draft)
    values["amount"] = draft.answer["value"]
    share = draft.add("share", "calculate", expression="amount / whole", values=values, unit="%")
    draft.answer |= {"value": share, **values}


def _of_entire_zone(query: Query, selection: Selection, draft: Draft) -> None:
    """Both figures are given. The wording settles which is the headline."""
    figure = entire = entire_size(query, draft)
    if query.part:
        values = {"part": _total("part", _summed(query), selection, draft), "entire": entire}
        figure = draft.add("entire_pct", "calculate", expression="part / entire", values=values, unit="%")
    assessed = _total("of_assessed", query, selection, draft)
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
        _MEASURES[query.measure](query, selection, draft)
        _context(query, selection, draft)
    bounded = query.needs_hazard or not (query.graded or query.find("near") or query.hazard is NO_HAZARD)
    if (zones := query.find("zone")) and not zones.negated and bounded:
        where = [condition("zone", zones.values)]
        draft.answer["zones_observed"] = draft.add("zones_observed", "filter_rows", table="$area.by_zone", where=where)
    if (outline := query.find("layer")) and not outline.negated and query.needs_hazard and draft.event.has("area"):
        assessed_share("outline", draft.add("outline", "footprint", layer=f"@{outline.values[0]}"), draft)
    return selection


def _total(
    name: str, query: Query, selection: Selection, draft: Draft, *, by: str | None = None, **changes: Any
) -> str:
    """The query's own figure: a share if it has a part, else a sum. With `by`, a table of it."""
    rows, where = selection.rows, selection.where(query.filters)
    counted = query.subject in ("patches", "bridges") and not query.column
    args = {"how": "count" if counted else "sum", "column": query.column, "unit": query.unit}
    if query.measure in ("mean", "max", "min"):
        args |= {
            "how": query.measure,
            "weight": "people" if (query.subject, query.measure) == ("people", "mean") else None,
        }
    if query.part:
        rows = draft.add(f"{name}_base", "filter_rows", table=rows, where=where) if where else rows
        # Repeated, so that a table keeps only the groups that were asked for.
        where = selection.where(query.part) + [each for each in where if each["column"] == by]
        args["how"] = "share"
    return draft.add(name, "group" if by else "total", table=rows, by=by, **({"where": where} | args | changes))


def _grouped(query: Query, selection: Selection, draft: Draft) -> str:
    assert query.group
    if query.part and query.group in ("band", "class", "year"):
        raise Unclear("I can give amounts by depth, class or year, and the share of one, but not a table of shares.")
    return _total("grouped", query, selection, draft, by=GROUPINGS[query.group].column)


def _amount(query: Query, selection: Selection, draft: Draft) -> None:
    draft.answer["value"] = _total("value", query, selection, draft)
    if query.part:
        draft.answer["amount"] = _total("amount", _summed(query), selection, draft)
    if query.group:
        draft.answer[f"by_{query.group}"] = _grouped(query, selection, draft)
    elif query.measure == "amount":
        several = [each for each in query.filters if each.facet in ("zone", "kind") and len(each.values) > 1]
        for each in (each for each in several if not each.negated):
            draft.answer[f"by_{each.facet}"] = _total(f"by_{each.facet}", query, selection, draft, by=each.facet)


def _summed(query: Query) -> Query:
    return replace(query, measure="amount", filters=query.conditions, part=())


def _any(query: Query, selection: Selection, draft: Draft) -> None:
    draft.answer["value"] = _total("value", query, selection, draft, how="any")
    draft.answer["amount"] = _total("amount", query, selection, draft)


def _all(query: Query, selection: Selection, draft: Draft) -> None:
    values = {"amount": _total("amount", query, selection, draft), "whole": _whole(query, selection, draft)}
    # Two sums of the same rows may differ in the last digit.
    test = "amount >= whole * 0.999999999"
    possibly = {}
    if query.graded and not query.needs_hazard:
        values |= {"hidden": _beside("unobserved", query, selection, draft, condition("grade", None))}
        possibly["possibly"] = draft.add("possibly", "calculate", expression=f"hidden + {test}", values=values)
    elif not query.travels and query.find("state") != Filter("state", ("observed",)):
        values |= {"hidden": _beside("unobserved", query, selection, draft, condition("state", "unobserved"))}
        possibly["possibly"] = draft.add("possibly", "calculate", expression=f"hidden + {test}", values=values)
        # Reprojection leaves slivers of unobserved ground along the edges of a grid.
        test = f"min(hidden, whole * 0.00001) + {test}"
    value = draft.add("value", "calculate", expression=test, values=values)
    draft.answer |= {"value": value, "amount": "$amount", **possibly}
    if possibly:
        draft.answer["hidden"] = values["hidden"]


def _exceeds(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.threshold
    amount = _total("amount", query, selection, draft)
    subject = SUBJECTS[query.subject]
    unit = query.threshold.unit or (
        "" if query.subject in ("patches", "bridges") else "people" if query.column else subject.noun
    )
    test = " and ".join(f"amount {op} '{end!r} {unit}'" for op, end in query.threshold.tests())
    draft.answer |= {
        "value": draft.add("value", "calculate", expression=test, values={"amount": amount}),
        "amount": amount,
    }


def _list(query: Query, selection: Selection, draft: Draft) -> None:
    rows, where = selection.rows, selection.where(query.filters)
    if query.subject == "roads":
        # A road is many rows, so they are gathered by name.
        rows = draft.add("chosen", "filter_rows", table=rows, where=where) if where else rows
        rows, where = draft.add("by_name", "group", table=rows, by="name"), within("value", _SOME)
    draft.answer["value"] = draft.add("value", "total", table=rows, how="list", column="name", where=where)
    draft.answer["amount"] = _total("amount", query, selection, draft)


def _rank(query: Query, selection: Selection, draft: Draft) -> None:
    order = "lowest" if query.lowest else "highest"
    if query.subject == "patches":
        where = selection.where(query.filters)
        rows = draft.add("chosen", "filter_rows", table=selection.rows, where=where) if where else selection.rows
        rows = draft.add("sized", "add_column", table=rows, name="size", expression="area_km2", unit=query.unit)
        draft.add("ranked", "rank", table=rows, by="size", order=order, top=query.top)
        draft.answer["value"] = "$ranked.values"
        return
    table = _grouped(query, selection, draft)
    ranked = table
    if query.place > 1:
        # The last of the leading ones.
        ranked = draft.add("leading", "rank", table=table, order=order, top=query.place) + ".rows"
        order = "highest" if query.lowest else "lowest"
    draft.add("ranked", "rank", table=ranked, order=order, top=1 if query.top is None else query.top or None)
    if query.top is not None:
        draft.answer |= {"value": "$ranked.names", "values": "$ranked.values"}
    elif query.figure_first:
        draft.answer |= {"value": "$ranked.first_value", "name": "$ranked.first"}
    else:
        draft.answer |= {"value": "$ranked.first", "amount": "$ranked.first_value"}
    draft.answer[f"by_{query.group}"] = table


def _groups(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.group
    column, table = GROUPINGS[query.group].column, _grouped(query, selection, draft)
    real = [condition(column, [OUTSIDE, UNLOCATED], "!=")] if column == "zone" else []
    where = real + within("value", query.threshold or _SOME)
    names = draft.add("names", "total", table=table, how="list", column=column, where=where)
    count = draft.add("count", "total", table=table, how="count", where=where)
    values = {"count": count, "groups": draft.add("groups", "total", table=table, how="count", where=real)}
    if query.measure == "group_share":
        draft.answer["value"] = draft.add("value", "calculate", expression="count / groups", values=values, unit="%")
    elif query.measure == "group_any":
        draft.answer["value"] = draft.add("value", "calculate", expression="count > 0", values={"count": count})
    else:
        draft.answer["value"] = names if query.measure == "groups" else count
    draft.answer |= {"names": names, **values, f"by_{query.group}": table}


def _group_mean(query: Query, selection: Selection, draft: Draft) -> None:
    assert query.group
    column, table = GROUPINGS[query.group].column, _grouped(query, selection, draft)
    real = [condition(column, [OUTSIDE, UNLOCATED], "!=")] if column == "zone" else []
    draft.answer["value"] = draft.add("value", "total", table=table, how="mean", where=real)
    draft.answer[f"by_{query.group}"] = table


def _two_sides(query: Query, selection: Selection, draft: Draft) -> None:
    sides = query.find(str(query.group))
    assert sides and query.group
    values = {}
    for name, side in zip(("first", "second"), sides.values, strict=True):
        one = Selection(
            selection.rows, selection.conditions | {sides: [condition(GROUPINGS[query.group].column, side)]}
        )
        values[name] = _total(name, query, one, draft)
    a, b = reversed(values) if query.lowest else values
    expression = {"gap": f"abs({a} - {b})", "difference": f"{a} - {b}", "greater": f"{a} > {b}", "ratio": f"{a} / {b}"}[
        query.measure
    ]
    draft.answer |= {"value": draft.add("value", "calculate", expression=expression, values=values), **values}


def _whole(query: Query, selection: Selection, draft: Draft) -> str:
    filters = query.filters if query.part else tuple(f for f in query.filters if f.facet not in IMPACT_FACETS)
    return _total("whole", replace(query, measure="amount", filters=filters, part=()), selection, draft)


def _beside(name: str, query: Query, selection: Selection, draft: Draft, instead: dict[str, Any]) -> str:
    """How much of the same things meets another condition in place of the query's impacts."""
    where = [*selection.where(each for each in query.conditions if each.facet not in IMPACT_FACETS), instead]
    timed = query.column in ("minutes", "minutes_before")
    plain = replace(
        query, measure="amount", part=(), column=None if timed else query.column, unit=None if timed else query.unit
    )
    return _total(name, plain, selection, draft, where=where)


def _context(query: Query, selection: Selection, draft: Draft) -> None:
    if query.find("grade") and query.measure in ("amount", "share") and not query.group:
        graded = replace(query, measure="amount", filters=query.conditions, part=())
        others = selection.where(each for each in query.conditions if each.facet != "grade")
        draft.answer["by_grade"] = _total("by_grade", graded, selection, draft, by="grade", where=others)
    if query.column == "capacity" and query.measure == "amount" and not query.find(*IMPACT_FACETS, "near", "layer"):
        for name, state in _CAPACITIES.items() if draft.hazard.workflow in _RUINOUS and draft.hazard.key else ():
            draft.answer[name] = _beside(name, query, selection, draft, condition("state", state))
    if query.subject in ("patches", "bridges") or query.find("passage", "near"):
        return
    if (query.part or query.find(*IMPACT_FACETS)) and query.measure in ("amount", "share", "any", "all", "list"):
        draft.answer["whole"] = _whole(query, selection, draft)
    asides = {}
    if query.find("grade") and "by_grade" not in draft.answer:
        asides["ungraded"] = condition("grade", None)
    if query.travels:
        asides = {name: condition("access", name) for name in ("cut_off", "never_connected")}
    if query.find("state", "depth", "class", "intensity", "years"):
        asides["unobserved"] = condition("state", "unobserved")
    if query.find("depth") and draft.event.has("flood"):
        asides["depth_unknown"] = condition("band", DEPTH_UNKNOWN)
    for name, instead in asides.items():
        draft.answer[name] = _beside(name, query, selection, draft, instead)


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
    summed = _summed(query)
    values = {
        "closed": _total("closed_length", summed, closed, draft),
        "whole": _total("whole", summed, selection, draft),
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


_MEASURES: dict[str, Callable[[Query, Selection, Draft], None]] = {
    **dict.fromkeys(("amount", "share", "mean", "max", "min"), _amount),
    **dict.fromkeys(("groups", "group_count", "group_share", "group_any"), _groups),
    **dict.fromkeys(("gap", "difference", "greater", "ratio"), _two_sides),
    "group_mean": _group_mean,
    "any": _any,
    "all": _all,
    "exceeds": _exceeds,
    "list": _list,
    "rank": _rank,
}
