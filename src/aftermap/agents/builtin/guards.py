"""Questions that look like ones the planner knows, but ask for something that no layer holds."""

from aftermap.agents.builtin.query import Query, Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms

_OF_TRAVEL = ("travel", "driv", "journey", "trip")
_WATERS = ("water", "flood", "flooding", "floodwater")
_SETTING = ("link:in", "link:within", "link:by", "link:with", "link:from", "link:to", "link:of", "bound", "when", "not")


def refuse_currents(terms: Terms) -> None:
    """'Current' is an empty word only before a noun."""
    for term in terms.each("empty"):
        following = terms.after(term, "empty")
        if term.text.lower() == "current" and following.is_("edge", "link", "verb", "op", "more", "ask"):
            raise Refusal(f"I cannot answer about the '{term.text}': no layer shows how water flows.")


def refuse_look_alikes(terms: Terms) -> None:
    """Wording that would otherwise pass for an area or for exposure."""
    for term in terms:
        lead = terms.before(term)
        if term.text.lower() == "out of" and lead.text.lower() in ("get", "gets", "got", "gotten", "go", "went"):
            raise Refusal("Maps show where people live, not who has left or been moved.")
        owned = lead.text.lower() in ("have", "has", "had") and terms.first("subject:people", "anyone")
        supplied = term.text.lower() == "water" and (lead.is_("lost") or owned)
        if supplied and not terms.first("number", "deep", "need"):
            raise Refusal("No layer shows the water supply. Ask what is flooded instead.")
        if term.text.lower() == "trees" and lead.is_("ask:count"):
            raise Refusal("No layer counts trees. Ask for the area of forest.")
        quake = term.is_("hazard") and term.cue == "earthquake" and not terms.first("subject", "unit")
        if quake and terms.before(term, "verb", "link:of", "whole").is_("ask:size"):
            raise Refusal("No layer gives the magnitude. Ask how much land was shaken, or how strongly.")
        plural = term.is_("subject:zone", "subject:zones") and term.text.lower().endswith("s")
        if plural and lead.is_("link:in") and terms.after(term).is_("link:with") and not terms.first("rank"):
            raise Unclear(f"Ask which {term.text} those are, and then name them.")


def refuse_moving_hazard(terms: Terms) -> None:
    """A trip may be made in a flood, but not by one."""
    for term in (term for term in terms if term.is_("hazard") or (term.filter and term.text.lower() in _WATERS)):
        lead = terms.before(term, "whole")
        owned = lead.is_("link:of") and terms.before(lead).is_("ask")
        if owned or not lead.is_(*_SETTING):
            raise Refusal(f"Routes are for vehicles, and tell nothing of how far or fast the {term.text} goes.")


def require_travel(terms: Terms, query: Query, ask: Term) -> None:
    """'How fast' and 'how long' ask for a travel time only if something else speaks of a trip."""
    access = query.find("access")
    if access and "connected" not in access.values:
        raise Refusal(f"I cannot answer '{ask.text}' of those without a route: maps do not show how long that lasts.")
    going = query.destinations or access or any(term.is_("nearest", "route", "subject:facilities") for term in terms)
    if not (going or any(word in ask.text.lower() for word in _OF_TRAVEL)):
        raise Unclear(f"I can answer '{ask.text}' only of a trip, as in 'How long does it take to reach a hospital?'")
    refuse_moving_hazard(terms)


def refuse_bare_amounts(terms: Terms) -> None:
    """'How much water' is a volume and 'how much is the damage' a cost."""
    for ask in terms.each("ask:amount") if not terms.first("unit") else ():
        following = terms.after(ask, "link:of")
        if following.is_("hazard:water"):
            raise Unclear("I cannot give a volume of water. Ask how much land is flooded, or how deep.")
        noun = terms.after(ask, "verb:be", "hazard")
        if following.is_("verb:be") and noun.text.lower() in ("damage", "damages") and not terms.first("subject"):
            raise Refusal("No layer holds costs or values. Ask how many buildings are damaged.")


def read_sightings(terms: Terms) -> None:
    """'Flooding was mapped' speaks of the flood, and not of the ground that was observed."""
    for term in terms.each("state:observed", "state:unobserved"):
        seen = term.is_("state:observed") and not terms.before(term, "verb").is_("not")
        earlier = terms[: terms.index(term)]
        hazard = next((each for each in reversed(earlier) if each.is_("hazard")), None)
        graded = any(each.filter and each.filter.facet == "grade" for each in earlier)
        shared = terms.first("ask:share", "unit:%")
        if seen and graded and not shared:
            terms.remove(term)
        elif hazard and not terms.before(hazard, "whole").is_("link:for", "link:by", "bound"):
            lead = terms.before(hazard, "whole")
            partitive = lead.is_("link:of") and terms.before(lead).is_("ask", "unit:%")
            if not seen or partitive or terms.after(hazard, "verb", "subject", "link:in", "name") is not term:
                raise Unclear(f"Ask either what the {hazard.text} reached, or what was not observed.")
            terms.remove(term)
        elif seen and terms.after(term, "verb", "link:to", "link:with", "quantifier:any", "not:none").is_("hazard"):
            terms.remove(term)
