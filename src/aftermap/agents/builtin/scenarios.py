"""Questions about a modelled flood, which say 'would' of what its map shows."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal
from aftermap.agents.builtin.terms import Terms


def read_scenario(terms: Terms, draft: Draft) -> None:
    """A depth map may be a model's. Any other map is taken for one only if the question says so."""
    named = list(terms.each("scenario"))
    modelled = draft.hazard.key == "flood" and (named or draft.event.has("flood_depth"))
    # 'Would' has its own meaning in advice and in needs, and no flood map tells what would be destroyed.
    plain = modelled and not terms.first("grade", "lost", "ask:where", "need", "traveller")
    asked = plain and terms.first("state", "hazard", "access", "passage", "deep", "ask:deep", "op")
    moods = [term for term in terms.each("advice") if asked and term.text.lower() == "would"]
    if not (named or moods):
        return
    sized = any(terms.before(term).is_("unit", "calendar", "more") for term in terms.each("hazard", "scenario"))
    if sized or any(term.text.lower() == "if" for term in terms[1:]) or terms[0].text.lower() == "if":
        raise Refusal("I can tell only what the given map shows: Aftermap makes no forecast and models no other case.")
    draft.notes.append(f"'{(named or moods)[0].text}' is read as what the given map shows")
    for term in moods if terms[0] in moods else ():
        term.kind, term.value = "verb", "be"
    terms[:] = [term for term in terms if term.is_("verb") or term not in (*named, *moods)]
    terms.yes_no |= bool(terms) and terms[0] in moods and not terms.first("ask", "not")
