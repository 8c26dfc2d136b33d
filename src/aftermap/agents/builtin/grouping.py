"""Terms to a query: how it is grouped."""

from aftermap.agents.builtin.filters import with_facet
from aftermap.agents.builtin.query import IMPACT_FACETS, Unclear
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.layers.event import Event

GROUND = ("subject:area", "subject:areas", "subject:zone")
_ZONES = ("subject:zone", "subject:zones", "subject:areas", "subject:area", "subject:places")
THINGS = tuple(f"subject:{s}" for s in ("people", "buildings", "houses", "facilities", "roads", "bridges", "patches"))
IMPLIED = {"kind": "facilities", "road_class": "roads", "road_name": "roads"}


def read_group(terms: Terms, event: Event, notes: list[str]) -> tuple[str | None, bool]:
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
    others = terms.first(*THINGS, "unit", "rank") or with_facet(terms, *IMPLIED)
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
    if term.is_(*GROUND) and (qualified or not terms.first("rank")) and not opening.is_("ask", "edge"):
        return False
    if term.is_("subject:areas") and opening.is_("ask:count", "edge") and not terms.first("rank"):
        return False
    if (
        term.is_("subject:zone")
        and not term.text.lower().endswith("s")
        and opening.is_("ask:size", "ask:share", "ask:amount")
    ):
        return False
    if terms.first(*THINGS) or with_facet(terms, *IMPLIED):
        within = terms.before(term, "filter", "quantifier").is_("link:in", "link:of", "link:within")
        if qualified or (
            within and not terms.first("rank") and not terms.before(term, "link:of", "link:in").is_("ask")
        ):
            raise Unclear(f"I cannot tell which '{term.text}' is meant. Name a zone, or ask for the figure by zone.")
    return True
