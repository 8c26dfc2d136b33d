"""Terms to filters: states, zones, kinds and classes, each with its negation."""

from dataclasses import replace
from itertools import pairwise

from aftermap.agents.builtin.guards import read_sightings
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.core.text import listing
from aftermap.spatial.zones import OUTSIDE

_FACETS = ("state", "access", "passage", "class", "kind", "road_class")
_OPPOSITES = {
    "state": {
        "affected": "unaffected",
        "unaffected": "affected",
        "observed": "unobserved",
        "unobserved": "observed",
    },
    "access": {"cut_off": "connected", "connected": "cut_off never_connected", "cut_off never_connected": "connected"},
    "passage": {"closed": "open", "open": "closed"},
}
_BEFORE = {"connected": "connected cut_off", "cut_off never_connected": "never_connected", "cut_off": "never_connected"}
_THINGS = ("subject:people", "subject:buildings", "subject:roads", "subject:places", "subject:facilities", "kind")
# Classes of road only when a road is spoken of.
_ADJECTIVES = ("main", "major", "primary", "secondary", "tertiary", "residential", "trunk", "unclassified", "unclassed")
_ZONE_NOUNS = ("subject:zone", "subject:zones", "subject:places", "subject:area", "whole:area")
_PASSED_BY_NEGATION = ("verb", "link:in", "link:within", "link:of", "link:by", "quantifier:any", "route:drive")


def absorb_name_nouns(terms: Terms) -> None:
    """'The municipality of X' and 'X district' are just X."""
    for term in terms.each("name", "whole:event"):
        before, after = terms.before(term, "link:of"), terms.after(term)
        opening = terms.before(before)
        if before.is_("subject:zone", "subject:zones", "subject:places", "whole:area") and not opening.is_("ask", "by"):
            named_together = terms.after(term).is_("link:and", "link:or") and not before.is_("subject:places")
            if (named_together or not before.text.lower().endswith("s")) and not opening.is_("state", "rank"):
                del terms[terms.index(before) : terms.index(term)]
        elif before.is_("kind") and terms.before(term) is before and _is_facility(term):
            terms.remove(before)
        if after.is_(*_ZONE_NOUNS) and not after.text.lower().endswith("s"):
            terms.remove(after)


def _is_facility(term: Term) -> bool:
    return bool(term.name and any(spot.role != "places" for spot in term.name.spots))


def read_filters(terms: Terms) -> None:
    """Every condition becomes a term of the kind `filter`, where it stood."""
    for term in terms.each("link:of"):
        leaving = terms.after(term).is_("state", "hazard", "name", "layer") and not terms.after(terms.after(term)).is_(
            *_THINGS
        )
        if term.text.lower() == "out of" and term is not terms[0] and leaving:
            term.kind, term.value = "not", "outside"
    for term in terms.each("road_class"):
        if term.text.lower() in _ADJECTIVES and not terms.first("subject:roads", "subject:bridges"):
            raise misplaced(term)
    read_sightings(terms)
    _read_hazard_nouns(terms)
    for term in terms.each("layer", "direction"):
        if term.is_("direction") and (noun := terms.after(term)).is_("quadrant", "subject:area"):
            terms.remove(noun)
        term.filter = Filter("layer" if term.is_("layer") else "quadrant", (term.value,))
        term.kind = "filter"
    for term in terms.each("name", "outside_zones"):
        _read_name(terms, term)
    for term in terms.each(*_FACETS):
        term.filter = Filter(term.kind, (term.value,) if term.kind in ("class", "kind") else tuple(term.value.split()))
        term.kind = "filter"
    for negation in reversed(list(terms.each("not:not", "not:outside"))):
        _negate(terms, negation)
    if terms.first("when") and (access := with_facet(terms, "access")) and not with_facet(terms, "minutes"):
        for term in access:
            assert term.filter
            now = " ".join(term.filter.values)
            if now == "cut_off" or len(access) > 1:
                raise misplaced(next(terms.each("when")))
            term.filter = Filter("access", tuple(_BEFORE.get(now, now).split()))
        terms.take("when")
    _check_alternatives(terms)
    _check_lists(terms)


def with_facet(terms: Terms, *facets: str) -> list[Term]:
    return [term for term in terms.each("filter") if term.filter and term.filter.facet in facets]


def combined(terms: Terms, chosen: list[Term]) -> tuple[Filter, ...]:
    """One filter for each facet. Zones, kinds and classes add up; states do only if 'or' joins them."""
    filters: dict[tuple[str, bool], Filter] = {}
    for term in chosen:
        assert term.filter
        new, key = term.filter, (term.filter.facet, term.filter.negated)
        old = filters.setdefault(key, new)
        if old == new:
            continue
        loose = (
            new.facet in ("grade", "class")
            and not terms.before(term, "verb", "link:with").is_(
                "link:or", "link:and", "filter", "link:than", "ask:compare"
            )
            and not terms.first("ask:ratio", "link:than", "ask:difference")
        )
        if (
            new.span
            or loose
            or (new.facet == "grade" and not (old.values and new.values))
            or new.facet == "layer"
            or (new.facet in _OPPOSITES and not terms.before(term, *_PASSED_BY_NEGATION).is_("link:or"))
        ):
            raise Unclear(f"'{term.text}' makes two questions of this one. Ask for one figure at a time.")
        filters[key] = replace(old, values=tuple(dict.fromkeys((*old.values, *new.values))))
    return tuple(filters.values())


def _read_hazard_nouns(terms: Terms) -> None:
    """In 'cut off by the flood' the flood is the cause; in 'people in the flood' it is the condition."""
    graded = with_facet(terms, "grade") or terms.first("group:grade")
    stated = terms.first("state", "access", "passage") or with_facet(terms, "minutes") or graded
    for term in terms.each("hazard"):
        lead = terms.before(term, "link:of")
        located = lead.is_("link:in", "link:within") and (term.value == "water" or not terms.before(lead).is_("access"))
        if located and graded and lead.text.lower() == "in" and term.value != "water":
            located = _says_where(terms, lead, term)
        compound = terms.after(term).is_("subject") and not lead.is_("link:by")
        # 'Access to water' and 'water facilities' are about supply.
        supply = term.value == "water" and terms.after(term).is_("subject:facilities", "subject:buildings", "kind")
        if supply or (terms.first("access") and lead.is_("link:to", "link:from", "access")):
            raise misplaced(term)
        meant = lead.is_("not") or (not terms.first("state") and (located or compound))
        if not stated or meant:
            term.kind, term.value = "state", "affected"
        else:
            term.taken = True
    # 'Mapped as flooded' and 'the observed flood' say no more than flooded.
    for term in terms.each("state:observed"):
        if terms.after(term, "link:to", "verb").is_("state:affected", "state:unaffected") and not terms.before(
            term, "verb"
        ).is_("not"):
            terms.remove(term)
        elif terms.after(term).is_("hazard") and not terms.before(term, "verb").is_("not"):
            term.value = "affected"


def _says_where(terms: Terms, lead: Term, hazard: Term) -> bool:
    """'Buildings in the flood that are destroyed' says where, and 'destroyed in the flood' says when."""
    noun = terms.before(lead, "verb")
    things = noun.is_("subject", "kind", "road_class") or noun in with_facet(terms, "kind", "road_class", "use")
    if not things or hazard.cue in (None, "earthquake"):
        return False
    if terms.before(lead) is noun and terms.before(noun) in with_facet(terms, "grade"):
        raise Unclear(
            f"'{lead.text} the {hazard.text}' may say when or where. Leave it out, or say 'in the affected area'."
        )
    return True


def _read_name(terms: Terms, term: Term) -> None:
    name, lead = term.name, terms.before(term)
    if name is None:
        term.kind, term.filter = "filter", Filter("zone", (OUTSIDE,))
    elif name.zones:
        if len(name.zones) > 1:
            raise Refusal(f"Several zones are called '{name.label}': {listing(name.zones)}. Name one by its code.")
        by_road = terms.first("access", "subject:roads", "road_class", "route") or with_facet(terms, "minutes")
        comparing = terms.first("ask:compare", "ask:difference", "ask:ratio")
        leads = ["access:connected", *["link:between"] * (not comparing), *["link:to"] * (not terms.first("ask:ratio"))]
        if lead.is_(*leads) or (lead.is_("link:from") and by_road and not terms.before(lead).is_("subject:people")):
            raise Unclear(f"I can count what is in {name.label}, but not what is '{lead.text} {term.text}'.")
        term.kind, term.filter = "filter", Filter("zone", (name.zones[0],))
    elif name.whole:
        term.kind = "whole"
    elif name.road and not name.spots:
        term.kind, term.filter = "filter", Filter("road_name", (name.road,))
    else:
        raise Refusal(
            f"'{name.label}' is a point in the {name.spots[0].role} layer, not a zone, so nothing can be counted in "
            "it. Ask whether it is affected or cut off, or what is within 500 m of it, or give its outline with "
            "--layer zones=PATH."
        )


def _negate(terms: Terms, negation: Term) -> None:
    target = terms.after(negation, *_PASSED_BY_NEGATION)
    if target.is_("subject:area", "subject:areas", "subject:zone"):
        target = terms.after(target, *_PASSED_BY_NEGATION)
    if target.filter is None:
        raise misplaced(negation)
    facet, times = target.filter.facet, with_facet(terms, "minutes")
    if facet == "access" and target.filter.values == ("connected",) and times:
        # 'Cannot reach a hospital within 30 minutes' denies the time, not the reaching.
        terms.remove(target)
        target, facet = times[0], "minutes"
    assert target.filter
    if facet in _OPPOSITES:
        opposite = _OPPOSITES[facet].get(" ".join(target.filter.values))
        if opposite is None or terms.after(target).is_("link:or"):
            raise misplaced(negation)
        target.filter = Filter(facet, tuple(opposite.split()))
    elif facet in ("depth", "intensity", "grade", "years"):
        raise misplaced(negation)
    else:
        while target.filter and target.filter.facet == facet:
            target.filter = replace(target.filter, negated=facet != "near" or not target.filter.negated)
            target = terms.after(target, "link:and", "link:or", "link:in")
    terms.remove(negation)


def _check_lists(terms: Terms) -> None:
    """Zones or kinds add up only in one list: 'flooded in A and cut off in B' is two questions."""
    for facet in ("zone", "kind", "road_class"):
        for first, second in pairwise(with_facet(terms, facet)):
            between = terms[terms.index(first) + 1 : terms.index(second)]
            compared = any(term.is_("link:than", "ask:compare", "more") for term in between)
            others = [term for term in between if term.filter]
            if (others and not compared) or (
                compared and len({t.filter for t in with_facet(terms, *IMPACT_FACETS)}) > 1 and others
            ):
                raise Unclear(f"'{second.text}' makes two questions of this one. Ask for one figure at a time.")
    for noun in terms.each("subject"):
        repeated = any(other.value == noun.value for other in terms[: terms.index(noun)] if other.is_("subject"))
        if repeated and terms.before(noun, "filter", "quantifier").is_("link:and") and not noun.is_("subject:places"):
            raise Unclear(f"'{noun.text}' makes two questions of this one. Ask for one figure at a time.")


def _check_alternatives(terms: Terms) -> None:
    """Filters are joined by 'and', so an 'or' between two facets cannot be honoured."""
    for term in terms.each("link:or"):
        sides = [side(term, "verb", "link", "subject", "quantifier", "hazard") for side in (terms.before, terms.after)]
        if (
            len({side.filter.facet if side.filter else side.kind for side in sides}) > 1
            and term.text.lower() != "either"
        ):
            raise Unclear(f"I cannot join two different conditions by '{term.text}'. Ask about each in turn.")
