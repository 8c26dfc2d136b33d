"""Which hazard a question is about."""

from aftermap.agents.builtin.hazards import HAZARDS, NO_HAZARD, Hazard, hazards_of, shows, why_not_shown
from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.core.text import listing
from aftermap.layers.event import Event

_OTHER_SUBJECTS = tuple(f"subject:{s}" for s in ("people", "buildings", "houses", "facilities", "roads", "bridges"))


def read_hazard(terms: Terms, event: Event, cues: list[str | None]) -> Hazard:
    """The one that the words name, or else the only one that the layers show."""
    _read_water_supply(terms)
    _read_forest_loss(terms, event)
    _read_other_causes(terms, event)
    named = set(filter(None, [*cues, *(term.cue for term in terms)]))
    if "flood" in named and ("tsunami" in named or hazards_of(event) == [HAZARDS["tsunami"]]):
        # A tsunami floods too, though a question about 'the flood' is not about it.
        spoken = "tsunami" in named or not any(t.text.lower() in ("flood", "floods") for t in terms)
        named = named - {"flood"} | {"tsunami"} if spoken else named
    if len(named) > 1:
        raise Unclear(f"That asks about {listing(sorted(HAZARDS[key].noun for key in named))}. Ask about one hazard.")
    if not named:
        shown = hazards_of(event)
        return shown[0] if len(shown) == 1 else NO_HAZARD
    hazard = HAZARDS[named.pop()]
    # What destroyed a building is not in its grade, so the name of the cause must not contradict the layers.
    if not shows(event, hazard) and (hazards_of(event) or not terms.first("grade", "group:grade")):
        index = terms.first("variable:dnbr") and event.has("optical")
        if not index:
            raise Refusal(why_not_shown(event, hazard))
    return hazard


def _read_other_causes(terms: Terms, event: Event) -> None:
    """A storm is the `hazard` layer if that bears its name, or the cause of damage where no hazard is mapped."""
    for term in terms.each("cause"):
        if any(layer.role == "hazard" and term.text.lower() in layer.name.lower() for layer in event.layers):
            term.cue = "hazard"
        elif hazards_of(event) or not terms.first("grade", "group:grade"):
            raise Refusal(f"No layer shows a {term.text}. Give one with --layer hazard=PATH, and ask what is affected.")
        term.kind, term.value = "hazard", "other"


def _read_water_supply(terms: Terms) -> None:
    """In 'how much water is needed', water is no flood."""
    if not terms.first("need", "unit:L"):
        return
    for term in terms.each("hazard:water"):
        if terms.before(term, "link:of", "empty").is_("ask", "unit:L", "unit:m3", "need") or terms.after(term).is_(
            "need"
        ):
            term.kind, term.cue = "supply", None


def _read_forest_loss(terms: Terms, event: Event) -> None:
    """'Forest' and 'lost' together mean deforested ground."""
    for term in terms.each("passage:closed") if terms.first("forest") and not terms.first("subject:roads") else ():
        term.kind = "lost" if term.text.lower() == "cut" else term.kind
    lost, forest = terms.first("lost"), terms.first("forest") or terms.first("variable:tree_cover")
    if forest and not lost and terms.first("calendar:year") and any(t.text.lower() == "worst" for t in terms):
        terms.append(lost := Term("lost", "lost", "lost"))
    if lost is None:
        lost = next((term for term in terms.each("state:affected") if term.cue == "forest_loss"), None)
    elif terms.first(*_OTHER_SUBJECTS, "kind", "anyone") and not forest:
        if terms.first("subject:people", "anyone"):
            raise Refusal(f"I cannot answer about '{lost.text}': maps show where people live, not what became of them.")
        return
    if lost is None or not (forest or hazards_of(event) == [HAZARDS["forest_loss"]]):
        return
    lost.kind, lost.value, lost.cue = "state", "affected", "forest_loss"
    # The forest stays in the question where it is the whole of a share, or what is averaged.
    whole = forest and terms.first("ask:share", "unit:%") and terms.before(forest).is_("link:of")
    if not forest or whole or (forest.is_("variable") and terms.first("ask:mean", "ask:median")):
        return
    if terms.first("subject:area", *_OTHER_SUBJECTS):
        terms.remove(forest)
    else:
        terms.merge(forest, forest, Term("subject", "area", ""))
