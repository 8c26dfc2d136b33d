"""'The first map' and 'the update': dates that are named by their order."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms


def read_editions(terms: Terms, draft: Draft) -> None:
    """One alone is a date. With a word of change or comparison, they stand for the whole series."""
    editions = list(terms.each("edition"))
    if not editions:
        return
    roles = ("buildings", "damage") if terms.first("grade", "group:grade") else draft.hazard.roles
    dates = max((draft.event.dates(role) for role in roles), key=len, default=[])
    if len(dates) < 2:
        raise Refusal(f"The layers hold one map of that, so there is no telling which is '{editions[0].text}'.")
    chosen = [dates[{"first": 0, "second": 1, "last": -1}[term.value]] for term in editions]
    more = terms.first("more:more", "more:less")
    than = terms.first("link:than")
    # 'More in A than in B in the update' compares places, on one map.
    of_others = bool(terms.first("ask:which")) or len(list(terms.each("name", "grade", "kind", "class"))) > 1
    of_others = of_others or bool(than and not terms.after(than, "link:in", "verb").is_("edition", "when"))
    compared = (more or terms.first("ask:difference")) and not of_others
    if not (compared or terms.first("change", "transition", "series")):
        if len(dates) == 2 and (way := _overlap(terms, editions, [dates.index(date) for date in chosen])):
            terms.append(Term("change", way, editions[-1].text))
            return
        if len(editions) > 1:
            raise Unclear("Ask about one map, or about the change between them.")
        editions[0].kind, editions[0].value = "date", chosen[0]
        if terms.before(editions[0]).is_("link:by", "link:from"):
            terms.remove(terms.before(editions[0]))
        draft.notes.append("on all the ground of that map, which may not be that of the others")
        return
    if len(dates) > 2 and set(chosen) != {dates[0], dates[-1]}:
        raise Unclear("Name the two dates that are to be compared.")
    if more and compared:
        # 'Larger in the first map' and 'larger than in the update' both mean that it shrank.
        against = terms.before(editions[0], "link:in", "verb").is_("link:than", "ask:compare")
        later = (chosen[0] == dates[-1]) != against
        more.kind, more.value = "change", "grow" if later == (more.value == "more") else "shrink"
    for term in (*editions, *terms.each("ask:difference", "ask:compare")):
        term.kind, term.value = "series", "all"


def _overlap(terms: Terms, editions: list[Term], positions: list[int]) -> str | None:
    """The ground in 'flooded in the first map but dry in the update'. Its terms give way to one state."""
    states = list(terms.each("state", "hazard"))
    if len(editions) == 1 and states and (common := terms.first("common")):
        terms[:] = [term for term in terms if term not in (common, *editions)]
        return ("first", "last")[positions[0]]
    lasting = "still" in terms.dropped or any(term.text.lower().startswith("remain") for term in terms)
    if positions == [1] and lasting and len(states) == 1 and states[0].is_("state:affected") and not terms.first("not"):
        terms.remove(editions[0])
        return "persistent"
    if positions == [0] and lasting and len(states) == 2:
        # 'How much of the first flood is still under water?'
        if terms.first("not", "state:unaffected", "state:observed", "state:unobserved"):
            raise Unclear("Ask how much has receded, or how much is flooded on both maps.")
        terms.remove(editions[0])
        return "persistent"
    if sorted(positions) != [0, 1] or len(states) not in (1, 2) or terms.first("link:or", "link:than"):
        return None
    if any(state.is_("state:observed", "state:unobserved") for state in states):
        return None
    marks = states if len(states) == 2 else [states[0], editions[1]]
    # Each state must stand beside its own map.
    if max(terms.index(marks[0]), terms.index(editions[0])) > min(terms.index(marks[1]), terms.index(editions[1])):
        return None
    denials = [terms.before(mark, "verb", "link:in") for mark in marks]
    if len(states) == 1 and (not denials[1].is_("not:not") or denials[0].is_("not")):
        return None
    wet = {
        position: state.is_("state:unaffected") == denial.is_("not:not")
        for position, state, denial in zip(positions, (states[0], states[-1]), denials, strict=True)
    }
    way = {(True, True): "persistent", (True, False): "receded", (False, True): "new"}.get((wet[0], wet[1]))
    if terms.first("ask:share", "unit:%") and positions[0]:
        return None
    if way:
        spent = (*editions, *states[1:], *(denial for denial in denials if denial.is_("not:not")))
        terms[:] = [term for term in terms if term not in spent]
        states[0].kind, states[0].value = "state", "affected"
    return way
