"""Forest that stands, and the share of it that was lost."""

from aftermap.agents.builtin.dates import take_period
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.hazards import HAZARDS
from aftermap.agents.builtin.query import Filter, Refusal, Task, Unclear
from aftermap.agents.builtin.reading import things_of
from aftermap.agents.builtin.severity import meaning_of_affected
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.agents.builtin.topics.common import drop, inner_query, lead_with

# Hansen's canopy layer is of this year, and its losses begin in the next.
CANOPY_YEAR = "2000"


def read_forest(terms: Terms, draft: Draft) -> Task | None:
    lost = terms.first("state:affected")
    shared = lost and terms.first("ask:share", "unit:%") and terms.first("variable:tree_cover")
    if not (terms.first("forest") or shared) or (terms.first("variable:tree_cover", "ask:mean") and not shared):
        return None
    if not draft.event.has("tree_cover"):
        raise Refusal("No layer shows where forest stands. Give one with --layer tree_cover=PATH.")
    if lost and (draft.hazard.key != "forest_loss" or not terms.first("ask:share", "unit:%")):
        raise Unclear(
            f"I can tell how much forest there is and how much was cleared, but not how much is '{lost.text}'."
        )
    draft.focus(HAZARDS["forest_loss"])
    drop(terms, "forest", "variable:tree_cover")
    canopy = draft.canopy_words("forest_canopy_pct")
    forest = draft.add("forest", "footprint", layer="@tree_cover", area="@area?", at_least=draft.least_canopy())
    task = _share_lost(terms, draft, forest, canopy) if lost else _standing(terms, draft, forest, canopy)
    # Here the canopy decides what counts, and the reading says so itself.
    draft.notes[:] = [note for note in draft.notes if note not in meaning_of_affected(draft)]
    return task


def _share_lost(terms: Terms, draft: Draft, forest: str, canopy: str) -> Task:
    drop(terms, "ask:share", "unit:%")
    query, _ = inner_query(terms, draft, "area")
    if query.group:
        raise Unclear("I can give the share of the forest that was lost in all, or in one zone.")
    figure, draft.answer = draft.answer["value"], {}
    cleared = draft.add("cleared", "overlay", first="$hazard", second=forest)
    values = {"lost": draft.on_ground(figure, cleared, "_lost"), "forest": draft.on_ground(figure, forest, "_forest")}
    lead_with(draft, draft.add("share", "calculate", expression="lost / forest", values=values, unit="%"), **values)
    reading = (
        f"the share of the forest ({canopy} before any loss) that lies on {things_of(query)}; "
        "loss under a thinner canopy is left out"
    )
    return Task(reading, ("{value}: {lost} of {forest}.",))


def _standing(terms: Terms, draft: Draft, forest: str, canopy: str) -> Task:
    period, layer = take_period(terms), draft.event.find("tree_cover")
    baseline = (layer.date if layer else None) or CANOPY_YEAR
    year = period.last if period else None
    if period and (not year or len(year) != 4 or year < baseline[:4] or period.first not in (year, None)):
        raise Unclear(f"I can tell how much forest stood in one year from {baseline[:4]} on, or how much was lost.")
    if verb := terms.first("verb:undergo"):
        raise misplaced(verb)
    drop(terms, "haul", "verb:stand")
    original = bool(drop(terms, "when")) or year == baseline[:4] or (not year and not draft.event.has("forest_loss"))
    when = f"in the tree cover layer, taken to be of {baseline}"
    if not original:
        if year:
            draft.amend("hazard", layer="@forest_loss", years=None, at_most=int(year))
        forest = draft.add("standing", "overlay", first=forest, second="$hazard", how="subtract")
        when = f"less what was lost {f'up to {year}' if year else 'in all mapped years'}, with no regrowth"
    if terms.first("state", "hazard", "filter"):
        raise Unclear("I can tell how much forest stands in all, or in one zone.")
    relative = drop(terms, "ask:share", "unit:%")
    terms.append(Term("state", "affected", "forest"))
    query, _ = inner_query(terms, draft, "area")
    if query.group or relative:
        raise Unclear("I can give the area of the forest in all or in one zone, or the mean tree cover.")
    figure, draft.answer = draft.answer["value"], {}
    lead_with(draft, draft.on_ground(figure, forest, "_forest"))
    where = things_of(query.beside(Filter("state", ("affected",))))
    return Task(f"the area of forest ({canopy}, {when}) on {where}")
