"""'The first map' and 'the update': dates that are named by their order."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Terms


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
