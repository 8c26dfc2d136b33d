"""Shelter places, road repairs and sites for new facilities."""

from aftermap.agents.builtin.drafting import Draft, condition
from aftermap.agents.builtin.filters import with_facet
from aftermap.agents.builtin.hazards import NO_HAZARD
from aftermap.agents.builtin.query import Filter, Refusal, Task, Unclear
from aftermap.agents.builtin.reading import destination_words
from aftermap.agents.builtin.regions import origin
from aftermap.agents.builtin.spots import spot_at
from aftermap.agents.builtin.terms import Terms, misplaced
from aftermap.agents.builtin.topics.common import drop, lead_with, take_count
from aftermap.core.units import conversion
from aftermap.plans.references import literal

_ADVISING = ("advice", "traveller", "need", "ask:which", "ask:what", "preference:fastest", "plan:first")
_HEURISTIC = "Proved to be the best: {optimal}."


def _minutes(terms: Terms) -> float | None:
    """The limit in 'within 20 minutes'."""
    for term in with_facet(terms, "minutes"):
        span = term.filter.span if term.filter else None
        if span is None or [op[0] for op, _ in span.tests()] != ["<"] or not span.high:
            raise misplaced(term)
        terms.remove(term)
        return span.high * conversion(span.unit, "min")
    return None


def _network(draft: Draft) -> str:
    if draft.hazard is NO_HAZARD:
        draft.require_hazard()
    return "$network"


def read_shelter_places(terms: Terms, draft: Draft) -> Task | None:
    enough = terms.first("plan:enough") and terms.first("kind:shelter", "column:capacity")
    if not (terms.first("plan:placed", "plan:unplaced") or enough):
        return None
    able = any(term.text.lower() in ("can", "could", "fit") for term in terms)
    if terms.first("plan:placed") and not (able or enough):
        raise Refusal("Maps do not show who is in a shelter. Ask how many people can be placed in one.")
    short = [term.text.lower() for term in drop(terms, "plan:unplaced")]
    negated = bool(drop(terms, "not:not"))
    if short and negated:
        raise Unclear("Ask how many people can be placed in shelters, or how many cannot.")
    if not (terms.first("subject:people", "ask:who", "ask:count", "anyone") or enough or short):
        raise Unclear("Ask how many people can be placed in shelters, or how many cannot.")
    limit = _minutes(terms)
    drop(
        terms,
        "plan:placed",
        "plan:enough",
        "kind:shelter",
        "column:capacity",
        "subject:people",
        "state:affected",
        "haul",
        "need",
    )
    drop(terms, "hazard", "ask:count", "ask:who", "ask:what", "ask:size", "whole", "advice", "traveller")
    if not draft.event.has("roads") and not limit:
        return _capacity_against_people(terms, draft, short=bool(short or negated))
    draft.add(
        "placing",
        "assign_shelters",
        network=_network(draft),
        origins="@population",
        shelters="@shelters",
        within_minutes=limit,
    )
    fields = {
        name: f"$placing.{name}"
        for name in ("placed", "unplaced", "total", "capacity", "shortfall", "no_room", "need_rescue", "unreachable")
    }
    whom = f"people who are {draft.hazard.affected}"
    by_road = "by road" + (f" within {limit:g} min" if limit else "")
    if terms.yes_no:
        if negated or short or terms.first("anyone:people"):
            raise Unclear("Ask whether there is enough room in the shelters, or how many cannot be placed.")
        drop(terms, "anyone:all")
        value = draft.add(
            "value", "calculate", expression="unplaced < '0.5 people'", values={"unplaced": fields["unplaced"]}
        )
        reading = f"whether all {whom} can be placed in a shelter {by_road}"
    elif "shortfall" in short:
        value, reading = fields["shortfall"], f"the number of {whom}, less the capacity of the shelters"
    else:
        value = fields["unplaced" if short or negated else "placed"]
        reading = f"the number of {whom} and {'cannot' if short or negated else 'can'} be placed in a shelter {by_road}"
    lead_with(draft, value, **fields)
    sentences = (
        "{value}.",
        "Of {total}, {placed} can be placed, in shelters that hold {capacity}.",
        "The shortfall in capacity is {shortfall}.",
        "No room: {no_room}. In need of rescue: {need_rescue}. Without a route: {unreachable}.",
    )
    return Task(reading, sentences, yes_no=True)


def _capacity_against_people(terms: Terms, draft: Draft, *, short: bool) -> Task:
    if terms.yes_no and (short or terms.first("anyone:people")):
        raise Unclear("Ask whether there is enough room in the shelters, or how many cannot be placed.")
    drop(terms, "anyone:all")
    values = {"total": "$people.exposed"}
    for name, state in (("capacity", "unaffected"), ("exposed_capacity", "affected"), ("unobserved", "unobserved")):
        where = [condition("state", state)]
        values[name] = draft.add(name, "total", table="$shelters.rows", column="capacity", where=where)
    both = {name: values[name] for name in ("total", "capacity")}
    values["placed"] = draft.add("placed", "calculate", expression="min(total, capacity)", values=both)
    values["shortfall"] = draft.add("shortfall", "calculate", expression="total - min(total, capacity)", values=both)
    whom, room = f"people who are {draft.hazard.affected}", f"the shelters that are {draft.hazard.unaffected}"
    value = values["shortfall" if short else "placed"]
    reading = f"the number of {whom} and {'do not ' * short}fit in {room}"
    if terms.yes_no:
        value = draft.add("value", "calculate", expression="total - capacity < '0.5 people'", values=both)
        reading = f"whether {room} can hold all the {whom}"
    lead_with(draft, value, **values)
    draft.notes.append("by capacity alone: without a roads layer, it is not known who can get there")
    sentences = (
        "{value}.",
        "For {total}, the usable shelters hold {capacity}. The shortfall in capacity is {shortfall}.",
        f"Left out: room for {{exposed_capacity!s}} in shelters that are {draft.hazard.affected}.",
        "Left out: room for {unobserved!s} in shelters that were not observed.",
    )
    return Task(reading, sentences, yes_no=True)


def read_repairs(terms: Terms, draft: Draft) -> Task | None:
    if not terms.first("plan:repair", "plan:reconnect"):
        return None
    if terms.first("subject:bridges") and not terms.first("subject:roads"):
        raise Unclear(
            "Repairs are chosen among all closed roads and bridges. Ask which repair reconnects the most people."
        )
    counted = take_count(terms, "plan:repair", "subject:roads")
    kinds = [term.value for term in drop(terms, "kind")]
    if kinds:
        draft.amend("destinations", destinations=[literal(kind) for kind in kinds])
    ends = drop(terms, "name", "position")
    if len(ends) > 2 or (len(ends) == 2 and (kinds or not terms.first("link:to", "link:with"))) or (ends and counted):
        raise Unclear("Ask about the repairs that reconnect one place.")
    count, people = terms.first("ask:count"), terms.first("subject:people")
    wants_people = bool(count and terms.after(count) is people)
    spots = [spot_at(term, draft.event) for term in ends]
    points = [origin(Filter("near", ("spot",), spot=spot), draft, f"end_{n}") for n, spot in enumerate(spots)]
    goal = spots[1].label if len(spots) > 1 else f"a {destination_words(kinds)}"
    shared = {"network": _network(draft), "destinations": points[1] if len(points) > 1 else "$destinations"}
    reconnecting = terms.first("plan:reconnect", "access", "plan:first", "plan:priority", "rank:most")
    if not reconnecting:
        raise Unclear("Ask which repair reconnects the most people, or how many repairs reconnect a place.")
    drop(
        terms,
        "plan:repair",
        "plan:reconnect",
        "plan:priority",
        "subject:roads",
        "subject:bridges",
        "subject:facilities",
    )
    drop(
        terms,
        *_ADVISING,
        "ask:count",
        "ask:list",
        "access:connected",
        "access:cut_off",
        "nearest",
        "passage:closed",
        "route:drive",
    )
    if spots:
        drop(terms, "rank:least")
        draft.add("repairs", "plan_repairs", **shared, place=points[0])
        fields = {name: f"$repairs.{name}" for name in ("repairs", "names", "km", "possible")}
        lead_with(draft, fields["repairs" if count else "names"], **fields)
        sentences = ("{repairs}, {km} in all.", "They are: {names}.")
        return Task(
            f"the {'least number of' if count else 'fewest'} repairs that reconnect {spots[0].label} to {goal}",
            sentences,
        )
    if count and not wants_people:
        raise Unclear("Name the place to reconnect, as in 'How many repairs reconnect X?'")
    drop(terms, "rank:most", "rank:largest", "rank:top", "subject:people")
    k = int(counted[0]) if counted else 1
    draft.add("repairs", "plan_repairs", **shared, origins="@population", k=k)
    fields = {name: f"$repairs.{name}" for name in ("names", "reconnected", "cut_off", "km", "optimal")}
    lead_with(
        draft, fields["reconnected"] if wants_people else "$repairs.best" if k == 1 else fields["names"], **fields
    )
    which = "repair that reconnects" if k == 1 else f"{k} repairs that together reconnect"
    what = f"the {which} the most people to {goal}"
    sentences = ("{names}: {km} of road, reconnecting {reconnected} of the {cut_off} cut off.", _HEURISTIC)
    return Task(f"the number of people reconnected by {what}" if wants_people else what, sentences)


def read_siting(terms: Terms, draft: Draft) -> Task | None:
    new = any(terms.after(term).is_("kind", "subject:facilities") for term in terms.each("change:new", "more:longer"))
    if not (
        terms.first("ask:where", "preference:fastest")
        and (new or (terms.first("plan:site", "plan:placed") and terms.first("advice", "preference", "link:to")))
    ):
        return None
    if terms.first("plan:helicopter", "plan:camp"):
        return None
    counted = take_count(terms, "kind", "subject:facilities")
    k, limit = int(counted[0]) if counted else 1, _minutes(terms)
    kinds = list(dict.fromkeys(term.value for term in drop(terms, "kind")))
    if not (kinds or terms.first("subject:facilities")) or len(kinds) > 1:
        raise Unclear("Say what is to be placed, as in 'Where should two new clinics go?'")
    if kinds and kinds[0] not in ("hospital", "clinic", "doctors", "health"):
        draft.amend("destinations", destinations=[literal(kinds[0])])
    elif kinds:
        kinds = ["health"]
        draft.amend("destinations", destinations=kinds)
    drop(terms, *_ADVISING, "ask:where", "plan:site", "plan:placed", "change:new", "more:longer", "subject:facilities")
    drop(
        terms,
        "route:drive",
        "subject:people",
        "rank:most",
        "access:connected",
        "subject:places",
        "passage:open",
        "plan:serve",
    )
    draft.add(
        "sites",
        "site_facilities",
        network=_network(draft),
        origins="@population",
        k=k,
        within_minutes=limit,
        existing="$destinations?",
    )
    fields = {name: f"$sites.{name}" for name in ("newly_covered", "covered_pct", "covered_before_pct", "optimal")}
    axes = {f"{axis}s": f"$sites.rows.{axis}" for axis in ("latitude", "longitude")}
    lead_with(draft, "$sites.names", **fields, **axes)
    reading = (
        f"the best {'site' if k == 1 else f'{k} sites'} on open roads to bring the most people within "
        f"{limit or 30:g} min of a {destination_words(kinds)}"
    )
    sentences = (
        "{value}.",
        "At {positions}.",
        "Newly covered: {newly_covered}, from {covered_before_pct} to {covered_pct}.",
        _HEURISTIC,
    )
    return Task(reading, sentences)
