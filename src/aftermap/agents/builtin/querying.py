"""Terms to a query: what the question is about, and how it is grouped."""

from dataclasses import replace

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.filters import read_filters, with_facet
from aftermap.agents.builtin.grades import read_grades, read_intact_as_unexposed, read_losses
from aftermap.agents.builtin.guards import refuse_bare_amounts
from aftermap.agents.builtin.intensities import read_severity
from aftermap.agents.builtin.measures import read_measure
from aftermap.agents.builtin.names import flood_classes, levels_of
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Query, Refusal, Unclear
from aftermap.agents.builtin.severity import meaning_of_affected
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.agents.builtin.timing import YEARLY, read_time
from aftermap.agents.builtin.uses import read_uses
from aftermap.layers.event import Event

_GROUND = ("subject:area", "subject:areas", "subject:zone")
_ZONES = ("subject:zone", "subject:zones", "subject:areas", "subject:area", "subject:places")
_THINGS = tuple(f"subject:{s}" for s in ("people", "buildings", "houses", "facilities", "roads", "bridges", "patches"))
_SINGULARS = ("building", "house", "home", "street", "bridge", "village", "town", "place", "settlement")
_OF_WHEREABOUTS = ("stay", "remain", "found")
_BY_AMOUNT = ("most", "least", "common", "rar", "predom", "domin", "large", "big", "small", "rank", "sort", "order")
_IMPLIED = {"kind": "facilities", "road_class": "roads", "road_name": "roads"}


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
    group, of_groups = _read_group(terms, event, notes)
    if group == "year" and draft.hazard.key not in YEARLY:
        raise Refusal("Only forest loss and urban growth are mapped by year. Ask how it changed over time.")
    if (with_facet(terms, "grade") or group == "grade") and not (terms.first(*_THINGS) or with_facet(terms, *_IMPLIED)):
        terms.append(Term("subject", "buildings", "buildings"))
    _read_footprint_area(terms)
    subject = _read_subject(terms, event, notes, grouped=group is not None)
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
    things = terms.first(*_THINGS, "kind", "road_class")
    of_ground = draft.hazard.key == "wildfire" and not things
    if things:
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
        if terms.before(term).is_("link:by", "link:in") and terms.first(*_THINGS, "subject:places") is not term:
            terms.remove(term)
    return tuple(dict.fromkeys(kinds))


def _read_group(terms: Terms, event: Event, notes: list[str]) -> tuple[str | None, bool]:
    """The grouping, and whether the question asks for the groups themselves, as 'which districts' does."""
    found: dict[str, bool] = {}
    for term in terms.each("group", "deep", "quadrant", "calendar:year", *_ZONES):
        lead = terms.before(term)
        if term.is_("group:kind") and any(
            side.filter and side.filter.facet == "class" for side in (lead, terms.after(term))
        ):
            term.taken = True
            continue
        marked = lead.is_("by", "link:by") or terms.after(term).is_("by") or (lead.text.lower() == "every")
        marked |= term.text.lower().startswith(("by ", "yearly", "annual"))
        marked |= lead.is_("link:and") and bool(found)
        ranked_by = lead.is_("link:by") and bool(terms.first("rank")) and term.is_("subject:area")
        if ranked_by or (term.is_("subject:area") and terms.after(term).is_("by") and not lead.is_("by", "link:by")):
            continue
        if term.is_("subject:places") and not (event.has("zones") and _measures_another(terms, term)):
            continue
        if not marked and not _asks_for_groups(terms, term):
            continue
        if term.is_("subject:places"):
            notes.append(f"'{term.text}' is read as zone")
        term.taken = True
        key = term.value if term.is_("group", "quadrant", "calendar") else "band" if term.kind == "deep" else "zone"
        found[key] = found.get(key, False) or not marked
    if len(found) > 1:
        raise Unclear("I can group by one thing at a time.")
    for term in terms.each("by"):
        if (
            not found
            or (
                term.text.lower() in ("per", "each")
                and terms.after(term).is_("unit", "subject")
                and not terms.after(term).taken
            )
        ) and (len(with_facet(terms, "zone", "kind")) < 2 or term.text.lower() == "per"):
            raise misplaced(term)
        term.taken = True
    return next(iter(found.items()), (None, False))


def _measures_another(terms: Terms, term: Term) -> bool:
    others = terms.first(*_THINGS, "unit", "rank") or with_facet(terms, *_IMPLIED)
    ground = any(
        not terms.before(each, "filter").is_("link:in", "link:within", "link:of") for each in terms.each("subject:area")
    )
    return bool(others or ground or terms.before(term).is_("by", "link:by"))


def _asks_for_groups(terms: Terms, term: Term) -> bool:
    lead = terms.before(term)
    if term.kind != "subject":
        opening = terms.before(term, "filter", "verb")
        counted = term.is_("calendar") and lead.is_("ask:count")
        return bool(counted or terms.first("rank", "ask:which", "ask:what")) and opening.is_("ask", "number", "rank")
    opening = terms.before(term, "filter", "number", "rank", "link:of", "verb", "quantifier")
    if term.is_("subject:area"):
        return opening.is_("ask:which") and not terms.before(term, "filter").is_("rank:largest", "rank:smallest")
    qualified = lead.filter is not None and lead.filter.facet in IMPACT_FACETS and not terms.before(lead).is_("rank")
    if term.is_(*_GROUND) and (qualified or not terms.first("rank")) and not opening.is_("ask", "edge"):
        return False
    if term.is_("subject:areas") and opening.is_("ask:count", "edge") and not terms.first("rank"):
        return False
    if (
        term.is_("subject:zone")
        and not term.text.lower().endswith("s")
        and opening.is_("ask:size", "ask:share", "ask:amount")
    ):
        return False
    if terms.first(*_THINGS) or with_facet(terms, *_IMPLIED):
        within = terms.before(term, "filter", "quantifier").is_("link:in", "link:of", "link:within")
        if qualified or (
            within and not terms.first("rank") and not terms.before(term, "link:of", "link:in").is_("ask")
        ):
            raise Unclear(f"I cannot tell which '{term.text}' is meant. Name a zone, or ask for the figure by zone.")
    return True


def _read_subject(terms: Terms, event: Event, notes: list[str], *, grouped: bool) -> str:
    if terms.first("column:capacity") and with_facet(terms, "kind"):
        # In 'how many people can the shelters hold', people are the unit.
        terms[:] = [term for term in terms if not term.is_("subject:people")]
    for term in terms.each("subject:buildings"):
        if (lead := terms.before(term)).filter and lead.filter.facet == "kind":
            terms.remove(term)
    named = [term for term in terms.take("subject") if not term.is_(*_GROUND)]
    subjects = {{"houses": "buildings"}.get(term.value, term.value): term for term in named}
    subjects |= {_IMPLIED[term.filter.facet]: term for term in with_facet(terms, *_IMPLIED) if term.filter}
    if len(subjects) > 1:
        first, second, *_ = sorted(subjects.values(), key=terms.index)
        raise Unclear(f"I cannot measure '{first.text}' and '{second.text}' in one question. Ask about one of them.")
    ground = [term for term in terms if term.is_(*_GROUND) and not (grouped and not term.is_("subject:area"))]
    if not subjects:
        return _subject_of_ground(terms, ground, grouped)
    subject, noun = next(iter(subjects.items()))
    for term in ground if subject != "patches" else ():
        placed = terms.before(term, "filter", "quantifier", "link:of").is_("link:in", "link:within", "link:from")
        qualifier = terms.before(term).filter
        whose = bool(qualifier and qualifier.facet not in _IMPLIED) and (
            terms.index(term) > terms.index(noun) or terms.after(term, "verb") is noun
        )
        if not (placed or whose or terms.before(term).is_("ask:which")) or terms.before(term, "filter").is_("link:and"):
            raise Unclear(f"I cannot measure '{term.text}' and '{noun.text}' in one question. Ask about one of them.")
    if (
        noun.text.lower() in _SINGULARS
        and not terms.first("quantifier", "ask:count", "ask:which", "ask:what", "unit")
        and not _asks_how_much(terms, noun)
    ):
        raise Unclear(f"I cannot tell which {noun.text} is meant. Name it, or ask about all of them.")
    if noun.is_("subject:houses"):
        notes.append(f"'{noun.text}' is read as buildings of any use")
    if subject == "places":
        _read_place_kinds(terms, named, event, notes)
    return subject


def _asks_how_much(terms: Terms, noun: Term) -> bool:
    """'How much building', for how many."""
    return terms.before(noun).is_("ask:amount")


def _subject_of_ground(terms: Terms, ground: list[Term], grouped: bool) -> str:
    measured = any(dimension(term.value) == "area" for term in terms.each("unit"))
    if with_facet(terms, "passage"):
        return "roads"
    if with_facet(terms, "access", "minutes") and not measured and not any(t.is_("subject:area") for t in ground):
        return "people"
    if terms.first("ask:time") or terms.take("ask:who"):
        return "people"
    if not grouped and ground and terms.first("rank:largest", "rank:smallest") and len(with_facet(terms, "zone")) < 2:
        return "patches"
    counting = terms.first("ask:count") and not measured and not terms.first("unit:%")
    if counting and any(term.is_("subject:areas") for term in ground):
        return "patches"
    if counting and not ground and not grouped:
        if terms.after(next(terms.each("ask:count"))).is_("verb"):
            return "people"
        raise Unclear("Say what to count: people, buildings, facilities, places or roads.")
    assessed = any(term.text.lower().endswith(("area", "interest", "aoi", "region")) for term in terms.each("whole"))
    if not (ground or grouped or measured or (assessed and terms.first("ask:size")) or terms.first("filter")):
        raise Unclear("Say what to measure: area, people, buildings, facilities, places or roads.")
    return "area"


def _read_place_kinds(terms: Terms, named: list[Term], event: Event, notes: list[str]) -> None:
    """In everyday speech every settlement is a village; the rarer words are meant as kinds."""
    kinds = levels_of(event, "places", "kind")
    for term in named:
        kind = term.name.place_kind if term.name else None
        if kind and (kind != "village" or len(named) > 1):
            terms.insert(terms.index(term), Term("filter", "", term.text, filter=Filter("place_kind", (kind,))))
        elif len(kinds) > 1 and term.text.lower().startswith(("village", "town", "hamlet")):
            notes.append(f"'{term.text}' is read as places of every kind")
