"""Terms to a query: what is counted or measured."""

from aftermap.agents.builtin.filters import with_facet
from aftermap.agents.builtin.grouping import GROUND, IMPLIED
from aftermap.agents.builtin.names import levels_of
from aftermap.agents.builtin.query import Filter, Unclear
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.layers.event import Event

_SINGULARS = ("building", "house", "home", "street", "bridge", "village", "town", "place", "settlement")


def read_subject(terms: Terms, event: Event, notes: list[str], *, grouped: bool) -> str:
    if terms.first("column:capacity") and with_facet(terms, "kind"):
        # In 'how many people can the shelters hold', people are the unit.
        terms[:] = [term for term in terms if not term.is_("subject:people")]
    for term in terms.each("subject:buildings"):
        if (lead := terms.before(term)).filter and lead.filter.facet == "kind":
            terms.remove(term)
    named = [term for term in terms.take("subject") if not term.is_(*GROUND)]
    subjects = {{"houses": "buildings"}.get(term.value, term.value): term for term in named}
    subjects |= {IMPLIED[term.filter.facet]: term for term in with_facet(terms, *IMPLIED) if term.filter}
    if len(subjects) > 1:
        first, second, *_ = sorted(subjects.values(), key=terms.index)
        raise Unclear(f"I cannot measure '{first.text}' and '{second.text}' in one question. Ask about one of them.")
    ground = [term for term in terms if term.is_(*GROUND) and not (grouped and not term.is_("subject:area"))]
    if not subjects:
        return _subject_of_ground(terms, ground, grouped)
    subject, noun = next(iter(subjects.items()))
    for term in ground if subject != "patches" else ():
        placed = terms.before(term, "filter", "quantifier", "link:of").is_("link:in", "link:within", "link:from")
        qualifier = terms.before(term).filter
        whose = bool(qualifier and qualifier.facet not in IMPLIED) and (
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
