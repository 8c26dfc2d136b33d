"""Which zones come first, and where there is clear ground."""

from aftermap.agents.builtin.distances import origin_of
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.filters import with_facet
from aftermap.agents.builtin.grades import grading
from aftermap.agents.builtin.hazards import NO_HAZARD
from aftermap.agents.builtin.query import Filter, Refusal, Task, Unclear
from aftermap.agents.builtin.reading import origin_words
from aftermap.agents.builtin.regions import origin
from aftermap.agents.builtin.terms import Terms
from aftermap.agents.builtin.topics.common import drop, lead_with, take_count
from aftermap.core.text import listing

_ZONES = ("subject:zone", "subject:zones", "subject:areas", "subject:area", "subject:places")
_SEARCH_M = 1000


def read_priorities(terms: Terms, draft: Draft) -> Task | None:
    if not (terms.first("plan:priority") or (terms.first("plan:first") and terms.first("plan:serve"))):
        return None
    event = draft.event
    if not event.has("zones"):
        raise Refusal("There is no zones layer. Give one with --layer zones=PATH.")
    counted = take_count(terms, *_ZONES, "plan:priority")
    nouns = drop(terms, *_ZONES)
    several = bool(drop(terms, "rank:order", "ask:list")) or any(noun.text.lower().endswith("s") for noun in nouns)
    drop(terms, "plan:priority", "plan:first", "plan:serve", "rank:most", "rank:top", "advice", "traveller", "need")
    drop(terms, "ask:which", "ask:what", "ask:where", "route:drive")
    mapped = draft.hazard is not NO_HAZARD
    reachable = event.has("roads") and (event.has("facilities") or event.has("shelters"))
    criteria = {
        "people affected": ("$people.by_zone", mapped and event.has("population")),
        "people cut off": ("$people_access.by_zone", mapped and event.has("population") and reachable),
        "severely damaged buildings": ("$graded.by_zone", grading(event, "buildings") is not None),
        "buildings affected": (
            "$buildings.by_zone",
            mapped and event.has("buildings") and not grading(event, "buildings"),
        ),
    }
    tables = {name: table for name, (table, held) in criteria.items() if held} or {"area affected": "$area.by_zone"}
    draft.add("graded", "damage", layer="@buildings", zones="@zones", area="@area?")
    named = {name.replace(" ", "_"): table for name, table in tables.items()}
    draft.add("priorities", "prioritise", tables=named, top=int(counted[0]) if counted else None)
    scores = draft.add("scores", "group", table="$priorities.rows", by="name", column="score")
    lead_with(
        draft,
        "$priorities.names" if several or counted else "$priorities.first",
        scores=scores,
        weights="$priorities.weights",
    )
    what = "the zones in order of priority" if several or counted else "the zone of highest priority"
    reading = f"{what}, giving equal weight to {listing(tables)}, each scaled from 0 to 1"
    return Task(reading, ("{value}.", "Scores: {scores}."))


def read_landing(terms: Terms, draft: Draft) -> Task | None:
    if not terms.first("plan:helicopter"):
        return None
    if not (terms.first("ask:where", "ask:count", "ask:list", "ask:which") or terms.yes_no or not terms.first("ask")):
        raise Unclear("Of helicopters, I can tell only where one may land.")
    if not any(t.is_("subject:area") or "land" in t.text.lower() or "pad" in t.text.lower() for t in terms):
        raise Unclear("Of helicopters, I can tell only where one may land.")
    near: Filter | None = None
    for term in with_facet(terms, "near")[:1] or list(terms.each("name", "position"))[:1]:
        near = term.filter or origin_of(term, draft.event)
        if near.negated or near.values == ("hazard",):
            raise Unclear("I can look for a landing site within a distance of a place.")
        terms.remove(term)
    metres = near.span.high if near and near.span else _SEARCH_M
    counting = bool(drop(terms, "ask:count"))
    drop(terms, "plan:helicopter", "plan:site", "subject:area", "subject:places", "ask:where", "ask:list", "ask:which")
    drop(terms, "advice", "traveller", "state:unaffected", "preference:fastest", "nearest", "near", "route:drive")
    layers = {role: f"@{role}?" for role in ("buildings", "roads", "dem", "land_cover")}
    draft.add(
        "clear", "clear_ground", hazard="$hazard", **layers, near=origin(near, draft) if near else None, within_m=metres
    )
    fields = {name: f"$clear.{name}" for name in ("count", "latitude", "longitude", "diameter_m")}
    found = draft.add("found", "calculate", expression="count > '0 sites'", values={"count": fields["count"]})
    names = draft.add("names", "total", table="$clear.rows", how="list", column="name")
    lead_with(draft, found if terms.yes_no else fields["count"] if counting else names, **fields)
    where = f" within {metres:,.10g} m of {origin_words(near, draft.hazard)}" if near else ""
    sentences = (
        "Found: {count}.",
        f"The {'nearest' if near else 'largest'} is at latitude {{latitude}}, longitude {{longitude}}.",
        "It is clear for {diameter_m} across.",
        "Only mapped obstacles are known: a site must be checked on the ground or from the air.",
    )
    return Task(f"unaffected ground{where} that is clear for a helicopter to land", sentences, yes_no=True)
