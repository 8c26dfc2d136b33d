"""Conditions that nothing can meet together. Their answer would be a zero that says nothing of the event."""

from itertools import permutations

from aftermap.agents.builtin.query import Filter, Query, Unclear

_WITHIN = {"observed": ("affected", "unaffected"), "health": ("hospital", "clinic", "doctors", "pharmacy")}


def refuse_contradictions(query: Query) -> None:
    for one, other in permutations(query.conditions, 2):
        if excludes(one, other) or _excludes_in(query, one, other):
            raise Unclear("As I read it, two conditions of that question exclude each other. Ask about each in turn.")


def _excludes_in(query: Query, one: Filter, other: Filter) -> bool:
    if one.facet == "state" and one.values == ("unobserved",):
        return other.facet in ("class", "intensity") or (other.facet == "grade" and bool(other.values))
    if one.facet == "state" and other.facet == "class" and query.hazard.key == "flood":
        return not {"affected", "observed"} & set(one.values)
    if one.facet == "access" and other.facet == "minutes":
        return "connected" not in one.values and not other.negated and not query.before
    if one.facet == other.facet == "near" and one.span and other.span and other.negated and not one.negated:
        alike = (one.values, one.spot, one.span.unit) == (other.values, other.spot, other.span.unit)
        return alike and one.span.high <= other.span.high
    return False


def excludes(one: Filter, other: Filter) -> bool:
    if one.facet == "state" and other.facet in ("depth", "years", "year"):
        return not {"affected", "observed"} & set(one.values)
    if one.facet != other.facet or other.negated:
        return False
    if one.span and other.span:
        apart = one.span.unit == other.span.unit and one.span.high <= other.span.low
        return (
            apart and not one.negated and one.facet != "near" and not (one.span.high_closed and other.span.low_closed)
        )
    mine, theirs = ({x for value in each.values for x in _WITHIN.get(value, (value,))} for each in (one, other))
    return bool(mine and theirs) and (theirs <= mine if one.negated else not mine & theirs)
