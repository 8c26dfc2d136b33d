"""A zone that was only partly assessed has two sizes: that of the assessed part, and its own."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Query
from aftermap.agents.builtin.subjects import SUBJECTS
from aftermap.agents.builtin.terms import Terms
from aftermap.plans.references import literal

_SIZES = ("area", "land", "land area", "surface", "surface area", "territory", "population")
_OF_THE_HAZARD = ("state", "depth", "class", "intensity", "years", "year")


def names_entire_zone(terms: Terms) -> bool:
    """As in 'X's land area', 'the population of X' and 'the entire district of X'."""
    if terms.first("whole:area", "state:observed"):
        return False
    for name in terms.each("name"):
        for noun in (terms.after(name, "quantifier"), terms.before(name, "link:of", "quantifier", "subject:zones")):
            if noun.text.lower() in _SIZES and not terms.before(noun).is_("state", "hazard"):
                return True
    return "total" in terms.dropped or any(term.text.lower() in ("entire", "whole") for term in terms)


def has_entire_size(query: Query, draft: Draft) -> bool:
    """Whether the figure is the area or population of named zones, or a share of it."""
    return (
        query.subject in ("area", "people")
        and query.measure in ("amount", "share", "exceeds")
        and not (query.group or query.column)
        and [(each.facet, each.negated) for each in query.filters] == [("zone", False)]
        and all(each.facet in _OF_THE_HAZARD and "unobserved" not in each.values for each in query.part)
        and draft.event.has("area")
    )


def entire_size(query: Query, draft: Draft) -> str:
    sizes = {}
    for n, zone in enumerate(query.filters[0].values):
        outline = draft.add(f"entire_zone{n}", "find_place", name=literal(zone), layers=["@zones"])
        ground = draft.add(f"entire_ground{n}", "footprint", layer=outline)
        if query.subject == "area":
            size = draft.add(f"entire{n}", "hazard_area", hazard=ground)
        else:
            size = draft.add(f"entire{n}", "exposure", hazard=ground, layer=f"@{SUBJECTS[query.subject].role}")
        sizes[f"zone{n}"] = f"{size}.exposed"
    return draft.add("entire", "calculate", expression=" + ".join(sizes), values=sizes, unit=query.unit)
