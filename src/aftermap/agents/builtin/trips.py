"""Questions about one place: routes from it, and whether it is flooded or cut off."""

from aftermap.agents.builtin.filters import combined, read_filters
from aftermap.agents.builtin.guards import refuse_moving_hazard
from aftermap.agents.builtin.query import Query, Trip, Unclear, Wanted
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.spots import spot_at, spot_of
from aftermap.agents.builtin.terms import EDGE, Term, Terms, misplaced
from aftermap.layers.event import Event

_ENDS = ("name", "position")


def is_trip(terms: Terms) -> bool:
    ends = list(terms.each(*_ENDS))
    if not ends or terms.first("subject:people", "subject:buildings", "subject:houses", "subject:places", "anyone"):
        return False
    if terms.first("route:route", "ask:far", "ask:time", "preference", "nearest"):
        return True
    if (
        len(ends) == 2
        and terms.first("passage:open")
        and terms.first("link:from", "link:between")
        and not terms.first("ask")
    ):
        return True
    two_ends = len(ends) > 1 or bool(terms.first("kind", "subject:facilities"))
    if terms.first("state", "passage", "ask:count", "ask:which", "ask:list") and not terms.first("unit"):
        return False
    moving = terms.first("access", "route", "ask:long") or (terms.first("unit") and terms.first("link:from"))
    return two_ends and bool(moving) and not terms.first("state", "passage")


def read_trip(terms: Terms, event: Event, yes_no: bool) -> Trip:
    refuse_moving_hazard(terms)
    start, end = _ends(terms)
    kinds = tuple(dict.fromkeys(term.value for term in terms.take("kind")))
    if end and kinds:
        raise Unclear("A route has one start and one end. Name two places, or one place and a kind of facility.")
    if not (end or kinds or terms.take("subject:facilities")):
        raise Unclear(f"Say where to, as in 'from {start.text} to the nearest hospital'.")
    if len(kinds) > 1 and terms.first("link:and"):
        raise Unclear("That is two routes. Ask for one at a time.")
    unit, preference = terms.one("unit"), terms.one("preference")
    notes = []
    for term in terms.each("state:unaffected", "passage:open"):
        if terms.after(term).is_("kind"):
            notes.append("facilities that are out of use are passed over")
        elif terms.after(term).is_("route") and term.text.lower() == "safe":
            preference = preference or "safest"
            notes.append("'safe' is read as the open route of least risk")
        elif term.kind == "state":
            raise misplaced(term)
        term.taken = True
    if not (end or yes_no) and asks_for_name(terms):
        # A distance or a time only says how the nearest is chosen.
        by_length = terms.first("ask:far", "ask:length") or dimension(unit) == "length"
        preference, unit = preference or ("shortest" if by_length else None), None
        terms.take(*(f"ask:{ask}" for ask in _TRIP_ASKS))
        wanted: Wanted = "destination"
    else:
        wanted = _wanted(terms, unit, preference, yes_no)
    if dimension(unit) not in (None, "time" if "minutes" in wanted else "length") or (unit and yes_no):
        raise Unclear(f"That cannot be given in {unit}.")
    before = bool(terms.take("when")) and not wanted.startswith("extra")
    if before and any(term.is_("link:and", "link:than") for term in terms[terms.index(end or start) :]):
        raise Unclear("Ask for the route now: the answer gives the route before the flood too.")
    terms.take("route", "traveller", "nearest", "subject:roads", "hazard", "whole", "access:connected")
    terms.require_all_taken()
    return Trip(
        wanted=wanted,
        start=spot_at(start, event),
        end=spot_at(end, event) if end else None,
        destinations=kinds,
        preference=preference or ("shortest" if "km" in wanted else "fastest"),
        before=before,
        unit=unit,
        notes=tuple(notes),
    )


def asks_for_name(terms: Terms) -> bool:
    """Whether the nearest thing itself is asked for, as in 'the shelter that is the shortest drive from A'."""
    naming = ("ask:which", "ask:list")
    leading = (*naming, "ask:what", "link:of", "verb", "nearest", "state", "grade", "passage")
    head = next((term for term in terms if not term.is_(*leading)), EDGE)
    chosen = any(term.is_("nearest", "preference") for term in terms)
    if (
        not (chosen and head.is_("kind", "subject"))
        or head.is_("subject:roads")
        or terms.after(head).is_("route", "ask")
    ):
        return False
    figures = [term for term in terms if term.is_("ask", "unit") and not term.is_(*naming, "ask:what")]
    if any(term.is_("ask") and not _is_criterion(terms, term) for term in figures):
        return False
    return terms[0].is_(*naming) or not any(term.is_("unit") for term in figures)


def _is_criterion(terms: Terms, ask: Term) -> bool:
    if terms.before(ask).text.lower().startswith("by "):
        return True
    lead = terms.before(ask, "straight", "route", "subject:roads")
    return lead.is_("link:by", "link:in", "by", "preference") and not ask.text.lower().startswith("how")


def read_spot_question(terms: Terms, yes_no: bool) -> Query | None:
    """'Is X flooded?' and 'Is X cut off?'. A name that is both a zone and a place is the place only for access."""
    named = list(terms.each("name"))
    ground = [t for t in terms.each("subject:area", "subject:zone") if terms.before(t).is_("state", "hazard")]
    others = terms.each("subject", "anyone", "kind", "use", "road_class", "span", "unit", "grade")
    if not yes_no or len(named) != 1 or any(term not in ground for term in others):
        return None
    name = named[0].name
    if not name or not name.spots or (name.zones and not terms.first("access")):
        return None
    spot = spot_of(named[0])
    terms[:] = [term for term in terms if term not in ground]
    terms.take("name", "whole", *(["route:drive", "traveller"] if terms.first("access") else []))
    read_filters(terms)
    filters = combined(terms, terms.take("filter"))
    terms.require_all_taken()
    if not filters or terms.first("quantifier:fully"):
        raise Unclear(f"Ask whether {spot.label} is affected, or whether it is cut off.")
    return Query(measure="any", subject=str(spot.role), filters=filters, spot=spot)


def _ends(terms: Terms) -> tuple[Term, Term | None]:
    first, *others = terms.take(*_ENDS)
    if len(others) > 1 or (terms.first("link:or") and others):
        raise Unclear("A route has one start and one end. Ask for one route at a time.")
    if not others:
        kind = terms.first("kind")
        towards = terms.before(first).is_("link:to", "access") and not terms.first("nearest")
        if kind and towards and terms.before(kind).is_("link:from"):
            raise Unclear(f"A route starts at one place. Name the {kind.text} that it starts from.")
        return first, None
    second = others[0]
    if terms.before(second).is_("link:and") and not terms.first("link:between", "route:drive", "access:connected"):
        raise Unclear("Ask about one place at a time.")
    measured_from = terms.first("ask:far", "access:cut_off") and terms.before(first).is_("verb")
    backwards = terms.before(second).is_("link:from") and not measured_from
    return (second, first) if backwards else (first, second)


def _wanted(terms: Terms, unit: str | None, preference: str | None, yes_no: bool) -> Wanted:
    asks = {term.value for term in terms.take(*(f"ask:{a}" for a in _TRIP_ASKS))}
    if yes_no:
        return "cut_off" if terms.take("access:cut_off") else "reachable"
    timed: bool | None = None
    if unit or asks & {"time", "far", "length"}:
        timed = dimension(unit) == "time" if unit else "time" in asks
    elif "long" in asks:
        timed = not terms.first("route:route") or any(t.text.lower().startswith("take") for t in terms.each("route"))
    if terms.take("more:longer", "more:more"):
        return "extra_minutes" if timed or (timed is None and terms.first("route:drive")) else "extra_km"
    if timed is None and not preference and not terms.first("route:route") and terms.first("nearest"):
        return "destination"
    if timed is None and "which" in asks and not terms.first("route:route"):
        raise Unclear("I can name the nearest facility that can be reached, but not list all that can.")
    if timed is None and ("count" in asks or not (preference or terms.first("route:route"))):
        raise Unclear("Ask how far it is, how long it takes, or whether there is a route.")
    return "minutes" if timed or (timed is None and preference == "fastest") else "km"


_TRIP_ASKS = ("what", "which", "where", "far", "time", "long", "length", "count", "amount", "list")
