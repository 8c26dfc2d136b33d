"""The steps that sum a query's rows, and the figures that give the headline its context."""

from dataclasses import replace
from typing import Any

from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.query import IMPACT_FACETS, Query, Unclear
from aftermap.agents.builtin.selecting import Selection
from aftermap.agents.builtin.subjects import GROUPINGS
from aftermap.impact.flood import DEPTH_UNKNOWN

# The workflows of hazards that put a shelter out of use.
_RUINOUS = ("flood", "hazard", "wildfire")
_CAPACITIES = {"usable_capacity": "unaffected", "exposed_capacity": "affected", "unobserved": "unobserved"}


def add_total(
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


def add_grouped(query: Query, selection: Selection, draft: Draft) -> str:
    assert query.group
    if query.part and query.group in ("band", "class", "year"):
        raise Unclear("I can give amounts by depth, class or year, and the share of one, but not a table of shares.")
    return add_total("grouped", query, selection, draft, by=GROUPINGS[query.group].column)


def as_sum(query: Query) -> Query:
    return replace(query, measure="amount", filters=query.conditions, part=())


def add_whole(query: Query, selection: Selection, draft: Draft) -> str:
    filters = query.filters if query.part else tuple(f for f in query.filters if f.facet not in IMPACT_FACETS)
    return add_total("whole", replace(query, measure="amount", filters=filters, part=()), selection, draft)


def add_beside(name: str, query: Query, selection: Selection, draft: Draft, instead: dict[str, Any]) -> str:
    """How much of the same things meets another condition in place of the query's impacts."""
    where = [*selection.where(each for each in query.conditions if each.facet not in IMPACT_FACETS), instead]
    timed = query.column in ("minutes", "minutes_before")
    plain = replace(
        query, measure="amount", part=(), column=None if timed else query.column, unit=None if timed else query.unit
    )
    return add_total(name, plain, selection, draft, where=where)


def add_context(query: Query, selection: Selection, draft: Draft) -> None:
    if query.find("grade") and query.measure in ("amount", "share") and not query.group:
        graded = replace(query, measure="amount", filters=query.conditions, part=())
        others = selection.where(each for each in query.conditions if each.facet != "grade")
        draft.answer["by_grade"] = add_total("by_grade", graded, selection, draft, by="grade", where=others)
    if query.column == "capacity" and query.measure == "amount" and not query.find(*IMPACT_FACETS, "near", "layer"):
        for name, state in _CAPACITIES.items() if draft.hazard.workflow in _RUINOUS and draft.hazard.key else ():
            draft.answer[name] = add_beside(name, query, selection, draft, condition("state", state))
    if query.subject in ("patches", "bridges") or query.find("passage", "near"):
        return
    if (query.part or query.find(*IMPACT_FACETS)) and query.measure in ("amount", "share", "any", "all", "list"):
        draft.answer["whole"] = add_whole(query, selection, draft)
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
        draft.answer[name] = add_beside(name, query, selection, draft, instead)
