"""Which conditions of a share are its whole, and which its part."""

from aftermap.agents.builtin.contradictions import excludes
from aftermap.agents.builtin.filters import combined, with_facet
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Unclear
from aftermap.agents.builtin.terms import Term, Terms

_MAKING_UP = ("account", "make", "made", "making", "represent", "constitut", "contribut", "compris", "amount")


def split_share(terms: Terms, *, grouped: bool) -> tuple[tuple[Filter, ...], tuple[Filter, ...]]:
    """The whole and the part."""
    cue = next((term for term in terms if term.is_("ask:share", "unit:%", "span")), terms[0])
    chosen = (
        _part_named_first(terms, cue, grouped) or _part_as_a_share(terms, cue) or _part_named_last(terms, cue, grouped)
    )
    whole, part = (
        combined(terms, [term for term in terms.each("filter") if term not in chosen]),
        combined(terms, chosen),
    )
    if any(excludes(one, other) or excludes(other, one) for one in whole for other in part):
        raise Unclear("As I read it, the whole and the part of that share exclude each other. Ask it another way.")
    if set(part) <= set(whole):
        raise Unclear("As I read it, the whole and the part of that share are the same. Ask it another way.")
    return whole, part


def _part_named_first(terms: Terms, cue: Term, grouped: bool) -> list[Term]:
    """'Y accounts for what share of X', 'does Y have more than half of the flooded X'."""
    verb = terms.before(cue, "ask:what", "rank", "link:for")
    if not (verb.is_("verb") and terms.after(cue).is_("link:of")):
        return []
    earlier = [term for term in terms.each("filter") if terms.index(term) < terms.index(verb)]
    later = [term for term in terms.each("filter") if terms.index(term) > terms.index(cue)]
    impacts = with_facet(terms, *IMPACT_FACETS)
    equated = verb.text.lower() in ("is", "are", "was", "were") and terms.before(cue).is_("ask:what")
    if equated and not grouped and earlier and later:
        # 'The flooded people in Y are what share of all flooded people?'
        return [term for term in earlier if term.filter not in [other.filter for other in later]]
    if not verb.text.lower().startswith(_MAKING_UP):
        # 'Y has half of its people flooded' is a share of Y, and 'Y has half of the flooded people' is not.
        describing = [term for term in later if term in impacts]
        if grouped or not describing or not all(_names_the_whole(terms, term) for term in describing):
            return []
    elif grouped:
        raise Unclear("I can give each zone's amount, or the share of its own that is affected. Ask for one of those.")
    if earlier and terms[0].is_("link:in", "link:within", "link:for") and terms[1] is earlier[0]:
        earlier.pop(0)
    if any(term in impacts for term in earlier) and not all(term in impacts for term in earlier) and not later:
        raise Unclear("Say what the whole is, as in 'What share of the people in X are affected?'")
    return earlier


def _part_as_a_share(terms: Terms, cue: Term) -> list[Term]:
    """'Y as a share of X'."""
    if "as" not in terms.dropped or terms.before(cue).is_("ask", "link") or terms[0].is_("link:of") or terms.yes_no:
        return []
    earlier = [term for term in terms.each("filter") if terms.index(term) < terms.index(cue)]
    later = [term.filter for term in terms.each("filter") if term not in earlier]
    impacts = [term for term in with_facet(terms, *IMPACT_FACETS) if term in earlier]
    if not terms.after(cue).is_("link:of") or not impacts:
        return []
    if any(term.filter in later for term in impacts):
        return [term for term in earlier if term.filter not in later]
    placed = any(term in earlier and term.filter not in later for term in with_facet(terms, "zone"))
    own = terms.dropped & {"its", "their"} or terms.after(cue, "link:of").is_("subject:zones")
    if placed and not own and (terms.first("quantifier:all", "whole") or "total" in terms.dropped):
        raise Unclear("Say what the whole is, as in 'What share of the people in X are affected?'")
    return impacts


def _names_the_whole(terms: Terms, impact: Term) -> bool:
    return terms.before(impact, "filter", "quantifier").is_("link:of")


def _part_named_last(terms: Terms, cue: Term, grouped: bool) -> list[Term]:
    """'What share of X is Y'. A zone belongs to the whole unless it is all that Y says."""
    conditions = list(terms.each("filter"))
    impacts = with_facet(terms, *IMPACT_FACETS)
    nouns = [t for t in terms[terms.index(cue) :] if t.is_("subject", "filter")] or [cue]
    verbs = [t for t in terms[terms.index(nouns[0]) :] if t.is_("verb") and not terms.before(t).is_("link:and")]
    part: list[Term] = []
    if (terms[0].is_("link:of") or terms[0].text.lower().startswith("among")) and any(
        t in conditions for t in terms[: terms.index(cue)]
    ):
        # 'Of the flooded people, what share is in X?'
        verbs, nouns = [], []
        part = [term for term in conditions if terms.index(term) > terms.index(cue)]
    for divide in (*reversed(verbs), *(term for term in nouns if term.is_("subject"))):
        later = [term for term in conditions if terms.index(term) > terms.index(divide)]
        # In 'are half of the flooded people in X', the verb has gone before.
        predicate = divide.is_("verb") or (terms.yes_no and terms.before(divide) in impacts)
        part = [term for term in later if term in impacts] or (later if predicate and not grouped else [])
        if part:
            break
    owner = terms.before(cue)
    if not part and owner in conditions and not terms.before(owner).is_("link:in", "link:for"):
        part = [term for term in conditions if term.filter and owner.filter and term.filter.facet == owner.filter.facet]
    part = part or impacts or ([] if grouped else conditions)
    if not part:
        raise Unclear("Say which share is meant, as in 'What share of the people are affected?'")
    return part
