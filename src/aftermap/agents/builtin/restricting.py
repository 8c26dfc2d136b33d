"""'Among the districts that flooded': a condition on which zones compete, and not on what is measured in them."""

from dataclasses import replace

from aftermap.agents.builtin.query import Filter, Query, Unclear
from aftermap.agents.builtin.terms import GRAMMAR, Term, Terms

_CONDITIONS = ("state", "hazard", "access", "passage", "grade", "class", "not", "degree", "rank")
_NAMING = ("name", "whole", "not:outside", "layer", "direction", "quadrant")
_IDLE = (*GRAMMAR, "empty")
_RELATIVES = ("that", "which", "where", "with", "having", "containing")
_PLURAL_VERBS = ("have", "are", "were")
_AFFECTED = Filter("state", ("affected",))


def unrestricted() -> Unclear:
    return Unclear("I cannot apply that choice of zones to this question. Ask which zones they are, then name them.")


def read_restriction(terms: Terms) -> bool:
    """Takes the restriction out, and tells whether only affected zones are meant. Any other is refused."""
    for noun in terms.each("subject:zones", "subject:zone", *["subject:places"] * bool(terms.first("rank"))):
        lead = terms.before(noun, "empty", "quantifier", "number", *_CONDITIONS)
        if not noun.text.lower().endswith("s") or not (lead.is_("link:of") or lead.text.lower().startswith("among")):
            continue
        opens = terms.before(lead, "empty", "link").is_("edge")
        clause = _clause(terms, noun, opens)
        before = terms[terms.index(lead) + 1 : terms.index(noun)]
        adjectives = [term for term in before if term.is_(*_CONDITIONS)]
        said = [term for term in (*adjectives, *clause) if not term.is_(*_IDLE, "ask:which", "ask:where")]
        if said and all(term.is_(*_NAMING) for term in said):
            continue
        rest = [term for term in terms if term not in (*said, *before, *clause, noun)]
        if all(term.is_(*_IDLE, *_NAMING, "ask", "unit:%") and not term.is_("ask:mean") for term in rest):
            # 'A list of the flooded districts' asks nothing more of them.
            continue
        if not all(term.is_("state:affected", "hazard", "subject:area") for term in said):
            raise unrestricted()
        terms[:] = [term for term in terms if term not in (*adjectives, *clause)]
        ask = terms.after(noun) if opens else terms.before(lead)
        if ask.is_("ask:which"):
            _ask_which(terms, ask, lead, noun)
        return bool(said)
    return False


def _clause(terms: Terms, noun: Term, opens: bool) -> list[Term]:
    """What follows the noun and describes it."""
    later = terms[terms.index(noun) + 1 :]
    if opens and (asks := [term for term in later if term.is_("ask")]):
        return later[
            : later.index(
                asks[1] if asks[1:] and later[0].text.lower() in _RELATIVES[1:] and asks[0] is later[0] else asks[0]
            )
        ]
    if not later or not (later[0].text.lower() in _RELATIVES or later[0].is_("state")):
        return []
    begun = False
    for end, term in enumerate(later):
        if begun and term.is_("verb", "ask", "link:stop"):
            return later[:end]
        if term.is_("rank") and not begun:
            break
        begun |= not term.is_(*_IDLE, "ask", "not")
    # In 'which of the districts flooded most', the state is the question itself.
    return [] if (later[0].is_("state") and any(term.is_("rank", "number") for term in later)) or not begun else later


def _ask_which(terms: Terms, ask: Term, lead: Term, noun: Term) -> None:
    """'Among the districts, which has' is 'which district has'."""
    del terms[terms.index(lead) : terms.index(noun) + 1]
    last = terms.after(ask) if terms.after(ask).is_("number") else ask
    if last is ask and terms.after(ask).text.lower() not in _PLURAL_VERBS and not ask.text.lower().endswith("ones"):
        noun.text = noun.text[:-3] + "y" if noun.text.endswith("ies") else noun.text[:-1]
    if not terms.after(last).is_(f"subject:{noun.value}"):
        terms.insert(terms.index(last) + 1, noun)


def among_affected(query: Query) -> Query:
    """The query over the affected zones alone."""
    if query.group != "zone" or not (_AFFECTED in query.conditions or query.find("depth")):
        raise unrestricted()
    plain = all(each == _AFFECTED or each.facet == "zone" for each in query.conditions)
    if plain and query.subject == "area" and query.measure in ("rank", "group_mean"):
        return replace(query, above_zero=True, notes=(*query.notes, "only zones with affected ground take part"))
    # Whatever has some of an affected thing is affected, so the restriction changes nothing.
    some = (
        not query.threshold or query.threshold.low > 0 or (query.threshold.low == 0 and not query.threshold.low_closed)
    )
    if query.measure in ("groups", "group_count", "group_any") and some:
        return query
    if query.measure == "rank" and not query.lowest:
        return replace(query, above_zero=True, notes=(*query.notes, "only zones that have any take part"))
    raise unrestricted()
