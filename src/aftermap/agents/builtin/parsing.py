"""A question to a query, a trip or a task: the order in which its terms are read."""

from dataclasses import replace

from aftermap.agents.builtin.asides import without_introduction
from aftermap.agents.builtin.dates import read_dates
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.editions import read_editions
from aftermap.agents.builtin.entirety import names_entire_zone
from aftermap.agents.builtin.filters import absorb_name_nouns
from aftermap.agents.builtin.focusing import read_hazard
from aftermap.agents.builtin.intensities import read_bare_intensities, read_intensities
from aftermap.agents.builtin.names import names_of
from aftermap.agents.builtin.query import Query, Refusal, Span, Task, Trip, Unclear
from aftermap.agents.builtin.querying import read_query
from aftermap.agents.builtin.rephrasing import rephrase
from aftermap.agents.builtin.restricting import among_affected, read_restriction, unrestricted
from aftermap.agents.builtin.scanning import scan
from aftermap.agents.builtin.scenarios import read_scenario
from aftermap.agents.builtin.spans import read_spans
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.agents.builtin.timing import read_time
from aftermap.agents.builtin.topics import TOPICS
from aftermap.agents.builtin.topics.ranges import read_canopy, read_range
from aftermap.agents.builtin.trips import is_trip, read_spot_question, read_trip


def parse(question: str, draft: Draft) -> Query | Trip | Task:
    """Raises Refusal unless every word has found its place."""
    event = draft.event
    terms, draft.notes = scan(without_introduction(question), names_of(event))
    spoken = Terms(terms)
    restricted = read_restriction(terms)
    rephrase(terms, draft.notes)
    yes_no = terms.yes_no = _read_opening(terms)
    if yes_no:
        _read_superlatives(terms)
    read_canopy(terms, draft)
    if draft.canopy:
        terms[:] = [term for term in terms if not term.is_("dense")]
    read_dates(terms, event)
    read_intensities(terms)
    # Words that were dropped on the way may still name the hazard.
    draft.focus(read_hazard(terms, event, [term.cue for term in spoken if term not in terms]))
    read_scenario(terms, draft)
    yes_no = terms.yes_no
    read_editions(terms, draft)
    read_range(terms, draft)
    read_spans(terms, event)
    read_bare_intensities(terms)
    _read_plain_verbs(terms)
    entire = names_entire_zone(terms)
    absorb_name_nouns(terms)
    for topic in TOPICS:
        if task := topic(terms, draft):
            if restricted:
                raise unrestricted()
            if yes_no and not task.yes_no:
                raise Unclear("I cannot give a yes or no to that. Ask how much, how many or which.")
            terms.require_all_taken()
            return task
    if advice := terms.first("advice"):
        raise Refusal(f"I cannot answer about '{advice.text}' here: Aftermap makes no forecast and gives no advice.")
    if restricted:
        return among_affected(read_query(terms, draft, yes_no=yes_no))
    if is_trip(terms):
        read_time(terms, draft)
        return replace(read_trip(terms, event, yes_no), hazard=draft.hazard)
    if spot := read_spot_question(terms, yes_no):
        return replace(spot, hazard=draft.hazard)
    return replace(read_query(terms, draft, yes_no=yes_no), entire=entire)


def _read_superlatives(terms: Terms) -> None:
    """'Most' is more than half, and a greatest value is above a limit if any value is."""
    for term in terms.each("majority", "rank:most", "rank:peak"):
        following = terms.after(term)
        if term.is_("majority") or (term.text.lower() == "most" and term is terms[1]):
            terms.merge(term, term, Term("span", "", "", span=Span(low=50, unit="%")))
        elif following.is_("variable:mmi", "variable:intensity", "deep") and terms.first("op:>", "op:>="):
            terms.remove(term)


def _read_plain_verbs(terms: Terms) -> None:
    """In 'reached MMI 8' and 'how deep does it get', nobody travels."""
    measured = ("intensity", "depth")
    for term in terms.each("access:connected", "route:drive"):
        following = terms.after(term, "link:to", "link:of", "deep")
        level = following.filter and following.filter.facet in measured
        sized = terms.first("ask:deep", "ask:strong", "rank:deepest", "rank:strongest", "variable", "deep")
        last = following.is_("edge", "link:in") and sized
        if (level or last) and term.text.lower().startswith(("reach", "get", "go")):
            # What something gets to is its greatest value.
            term.kind, term.value = ("verb", "lie") if level or terms.first("rank") else ("rank", "most")


def _read_opening(terms: Terms) -> bool:
    """Whether the question wants a yes or no. Two questions in one are refused."""
    while terms and terms[-1].is_("link:stop"):
        terms.pop()
    while terms and terms[0].is_("link:stop", "link:and"):
        terms.pop(0)
    if not terms:
        raise Refusal("There is no question here.")
    for term in terms.each("ask:which", "ask:who", "ask:where"):
        # A relative pronoun: 'people who are cut off'.
        if terms.before(term, "link:in").is_("subject", "kind", "road_class"):
            terms.remove(term)
        elif term.is_("ask:where") and terms.before(term).is_(
            "verb", "state", "lost", "unit", "layer", "name", "deep", "ask:deep"
        ):
            term.kind, term.value = "link", "in"
    for joint in terms.each("link:and", "link:stop", "link:or"):
        following = terms.after(joint, "link", "verb") if joint.is_("link:stop") else terms.after(joint, "link")
        asked = any(term.is_("ask") for term in terms[: terms.index(joint)]) or terms[0].is_("verb:be")
        again = following.is_("ask") or (joint.is_("link:stop") and terms.after(joint).is_("verb:be"))
        if asked and (again or (joint.is_("link:and") and following.is_("unit:%"))):
            raise Unclear(f"'{following.text}' begins a second question. Ask one at a time.")
    openers = [term for term in terms.each("ask") if term.text.lower().startswith("how m")]
    if len(openers) > 1:
        raise Unclear(f"'{openers[1].text}' begins a second question. Ask one at a time.")
    opening = next((term for term in terms if not term.is_("link", "name", "whole")), terms[0])
    if not opening.is_("verb:be") or any(term.text.lower().startswith(("how", "wh")) for term in terms.each("ask")):
        return False
    if terms.after(opening).is_("not"):
        raise Unclear("A yes or no to a negative question can be misread. Ask it without the 'not'.")
    return not terms.first("ask:list")
