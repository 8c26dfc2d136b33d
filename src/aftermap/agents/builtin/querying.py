"""Terms to a query: the order in which its parts are read."""

from dataclasses import replace

from aftermap.agents.builtin.counted import read_subject
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.filters import read_filters, with_facet
from aftermap.agents.builtin.grades import read_grades, read_intact_as_unexposed, read_losses, read_ungraded
from aftermap.agents.builtin.grouping import IMPLIED, THINGS, read_group
from aftermap.agents.builtin.guards import refuse_bare_amounts
from aftermap.agents.builtin.intensities import read_severity
from aftermap.agents.builtin.measures import read_measure
from aftermap.agents.builtin.names import flood_classes
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Query, Refusal, Unclear
from aftermap.agents.builtin.severity import meaning_of_affected
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.agents.builtin.timing import YEARLY, read_time
from aftermap.agents.builtin.uses import read_uses

_OF_WHEREABOUTS = ("stay", "remain", "found")
_BY_AMOUNT = ("most", "least", "common", "rar", "predom", "domin", "large", "big", "small", "rank", "sort", "order")


def read_query(terms: Terms, draft: Draft, *, yes_no: bool = False) -> Query:
    """Of the terms that are not yet taken."""
    event, notes = draft.event, draft.notes
    refuse_bare_amounts(terms)
    read_time(terms, draft)
    read_uses(terms, draft)
    _read_severity_or_grades(terms, draft)
    destinations = _read_destinations(terms)
    for term in terms.each("anyone"):
        terms.insert(terms.index(term), Term("quantifier", "all" if term.value == "all" else "any", term.text))
        term.kind, term.value = "subject", "people"
    if terms.first("subject:bridges"):
        terms.take("over", "op:>")
    read_filters(terms)
    group, of_groups = read_group(terms, event, notes)
    if group == "year" and draft.hazard.key not in YEARLY:
        raise Refusal("Only forest loss and urban growth are mapped by year. Ask how it changed over time.")
    if (with_facet(terms, "grade") or group == "grade") and not (terms.first(*THINGS) or with_facet(terms, *IMPLIED)):
        terms.append(Term("subject", "buildings", "buildings"))
    _read_footprint_area(terms)
    subject = read_subject(terms, event, notes, grouped=group is not None)
    if group == "road_class" and subject == "area" and not any(term.is_("subject:area") for term in terms):
        subject = "roads"
    if group == "kind" and subject in ("roads", "area", "people"):
        group = "road_class" if subject == "roads" else "class" if flood_classes(event) else group
    if subject == "facilities" and not destinations and with_facet(terms, "access", "minutes"):
        raise Unclear("Say from where or to where, as in 'How many people are cut off from a hospital?'")
    for whole in terms.take("whole"):
        if terms.before(whole).is_("link:to", "link:from", "access:connected"):
            raise misplaced(whole)
        notes.append(f"'{whole.text}' is read as the whole assessed area")
    if subject == "people" and with_facet(terms, "state") and with_facet(terms, "access", "minutes"):
        notes.append("whether they are affected is judged at the points where their trips start")
    if with_facet(terms, "state", "years") and not with_facet(terms, "intensity"):
        notes += meaning_of_affected(draft)
    query = Query(measure="amount", subject=subject, group=group, destinations=destinations or (), hazard=draft.hazard)
    query = read_measure(terms, query, yes_no=yes_no, of_groups=of_groups)
    if any(x.facet == "grade" and x.values for x in query.part) and not any(x.facet == "grade" for x in query.filters):
        # What has no grade is neither damaged nor sound, so it is no part of the whole.
        query = replace(query, filters=(*query.filters, Filter("grade", negated=True)))
    if query.graded and subject == "roads":
        notes.append("a bridge drawn on top of a way counts once, with the worse grade; a railway's bridge is no road")
    if query.travels or query.find("passage"):
        terms.take("route:drive", "nearest")
    _check_verbs(terms, query)
    terms.require_all_taken()
    return query


def _check_verbs(terms: Terms, query: Query) -> None:
    """'How many buildings fell?' does not ask how many there are."""
    for verb in terms.each("verb:undergo", "verb:stand") if query.subject == "people" else ():
        # People may stay dry, but who stayed in a place or was found there is not known.
        following = terms.after(verb).filter
        if verb.text.lower().startswith(_OF_WHEREABOUTS) and not (following and following.facet in IMPACT_FACETS):
            raise Refusal(f"I cannot answer about '{verb.text}': maps show where people live, not what became of them.")
    if query.find(*IMPACT_FACETS) or query.needs_hazard or query.graded:
        return
    for verb in terms.each("verb:undergo", "verb:stand"):
        if verb.is_("verb:undergo") or not terms.after(verb).is_("link:in", "link:within", "filter"):
            raise misplaced(verb)


def _read_severity_or_grades(terms: Terms, draft: Draft) -> None:
    for term in terms.each("variable:mmi", "variable:no2", "variable:intensity"):
        lead = terms.before(term)
        if lead.is_("rank:strongest") or (lead.is_("rank:most") and lead.text.lower() != "most"):
            if draft.hazard.key == "earthquake" and not terms.first("ask:which"):
                terms.merge(lead, term, Term("filter", "", "", filter=Filter("intensity")))
        elif terms.before(term).is_("by", "link:by", "ask:which") and not terms.before(terms.before(term)).is_("state"):
            term.kind, term.value = "group", "severity"
        elif term.value != "intensity" and not terms.before(term).is_("rank"):
            term.kind = "hazard"
    for term in terms.each("calendar:when") if draft.hazard.key in YEARLY and terms.first("rank") else ():
        terms.insert(terms.index(term), Term("ask", "which", term.text))
        term.value = "year"
    for term in terms.each("group:grade", "group:severity", "group:band"):
        # 'The worst grade' is not the commonest.
        if (lead := terms.before(term)).is_("rank") and not lead.text.lower().startswith(_BY_AMOUNT):
            raise Unclear(f"Name the class that '{lead.text} {term.text}' means, or ask which is the most common.")
    things = terms.first(*THINGS, "kind", "road_class")
    of_ground = draft.hazard.key == "wildfire" and not things
    if things:
        read_ungraded(terms, draft)
        read_losses(terms, draft)
        read_intact_as_unexposed(terms, draft)
    for graded in terms.each("graded") if things and not terms.first("grade", "group:grade") else ():
        if graded.text.lower() == "graded" and not terms.after(graded).is_("state", "class"):
            graded.kind, graded.value = "grade", "any"
    if terms.first("grade", "group:grade") and not of_ground:
        if terms.first("subject:people") or (not things and terms.first("unit") and not terms.first("subject:area")):
            raise Refusal("Only buildings, facilities, roads and bridges have a damage grade.")
        read_grades(terms, draft)
    if terms.first("degree", "grade"):
        read_severity(terms, draft.legend())
    for term in terms.each("group:severity", *(["group:grade"] if of_ground else [])):
        term.value = "class"


def _read_footprint_area(terms: Terms) -> None:
    """'The area of the destroyed buildings' measures buildings."""
    if not with_facet(terms, "grade") and not any(term.is_("group:grade") for term in terms):
        return
    nouns = [t for t in terms.each("subject:area") if not terms.before(t, "filter").is_("link:in", "link:within")]
    nouns = [t for t in nouns if terms.before(t) not in with_facet(terms, "state") and not terms.first("ask:count")]
    sized = nouns or any(dimension(unit.value) == "area" for unit in terms.each("unit"))
    if sized and terms.first("subject:buildings", "subject:houses"):
        terms[:] = [*(term for term in terms if term not in nouns), Term("column", "area_m2", "area")]
        terms.take("ask:size")


def _read_destinations(terms: Terms) -> tuple[str, ...] | None:
    """The kinds in 'cut off from a hospital or clinic'."""
    cues = [*terms.each("access", "ask:time", "ask:long"), *with_facet(terms, "minutes")]
    if not cues:
        return None
    kinds, start = [], min(terms.index(cue) for cue in cues)
    for term in terms.each("kind", "subject:facilities"):
        lead = terms.before(term, "nearest", "quantifier", "passage:open", "route:drive")
        chained = lead.is_("link:or") and terms.before(lead).taken
        if terms.index(term) > start and (chained or lead.is_("link:from", "link:to", "link:of", "access", "filter")):
            term.taken = True
            kinds += [term.value] if term.kind == "kind" else []
            if (adjective := terms.before(term)).is_("passage:open"):
                terms.remove(adjective)
            if chained:
                terms.remove(lead)
    for term in terms.each("subject:roads"):
        if terms.before(term).is_("link:by", "link:in") and terms.first(*THINGS, "subject:places") is not term:
            terms.remove(term)
    return tuple(dict.fromkeys(kinds))
