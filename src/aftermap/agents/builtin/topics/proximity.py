"""The nearest thing in a straight line, and how far it is. Distances by road are trips."""

from aftermap.agents.builtin.distances import origin_of
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Task, Unclear
from aftermap.agents.builtin.reading import origin_words, things_of
from aftermap.agents.builtin.regions import origin
from aftermap.agents.builtin.terms import Terms
from aftermap.agents.builtin.topics.common import converted, drop, inner_query, lead_with
from aftermap.agents.builtin.trips import asks_for_name

_ENDS = ("name", "position", "hazard", "layer")


def read_nearest(terms: Terms, draft: Draft) -> Task | None:
    driven = any(term.text.lower() not in ("away", "apart") for term in terms.each("route"))
    by_road = (
        driven
        or terms.first("access", "ask:time", "preference", "passage")
        or any(term.text.lower().startswith(("road", "driving", "travel", "route")) for term in terms.each("ask:far"))
    )
    to_hazard = any(terms.before(t).is_("link:to", "link:from") for t in terms.each("hazard", "state:affected"))
    straight = terms.first("straight") or (not by_road and (to_hazard or not draft.event.has("roads")))
    if not (straight and terms.first("nearest", "ask:far")):
        return None
    ends = [term for term in terms.each(*_ENDS, "state:affected") if not term.is_("state", "hazard") or to_hazard]
    if not ends or len(ends) > 2:
        raise Unclear("Say from where, as in 'Which hospital is nearest to X in a straight line?'")
    named = asks_for_name(terms)
    for term in ends:
        if term.is_("state", "hazard") and terms.after(term).is_("subject:area", "subject:zone"):
            terms.remove(terms.after(term))
        terms.remove(term)
    terms[:] = [term for term in terms if not (term.is_("route") and not driven)]
    far, unit = not named and bool(terms.first("ask:far", "unit")), terms.one("unit")
    terms[:] = [term for term in terms if not term.is_("unit")]
    drop(terms, "straight", "nearest", "ask:far", "ask:which", "ask:what", "ask:where", "ask:count", "ask:list")
    ends.sort(key=lambda term: term.is_("hazard", "state", "position"))
    target = origin_of(ends[-1], draft.event)
    query = None
    if len(ends) == 2:
        source = origin_of(ends[0], draft.event)
        rows = origin(source, draft, "start")
        if not isinstance(rows, str) or rows == "$hazard":
            raise Unclear("One end of a straight line must be a named place.")
        far, what = True, origin_words(source, draft.hazard)
    else:
        if not terms.first("subject", "kind"):
            raise Unclear("Say what to find, as in 'the nearest hospital'.")
        for noun in terms.each("subject"):
            noun.text += "s"
        query, selection = inner_query(terms, draft, "facilities", "shelters", "places", "buildings", named=True)
        where = selection.where(query.filters)
        rows = draft.add("candidates", "filter_rows", table=selection.rows, where=where) if where else selection.rows
        what = f"the nearest of the {things_of(query)}"
    draft.add("nearest", "nearest", layer=rows, to=origin(target, draft))
    distance = converted("$nearest.distance_m", unit or "km", draft)
    lead_with(draft, distance if far else "$nearest.name", name="$nearest.name", distance=distance)
    place = origin_words(target, draft.hazard)
    reading = (
        f"the straight-line distance from {place} to {what}" if far else f"{what}, in a straight line from {place}"
    )
    return Task(reading, ("{value}.", "{name} is {distance} away in a straight line."), query)
