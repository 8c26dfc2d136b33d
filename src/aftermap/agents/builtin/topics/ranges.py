"""Ground picked by a raster that is no hazard: 'steeper than 30 degrees', 'elevation above 1500 m'."""

from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.hazards import Hazard
from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms
from aftermap.agents.builtin.topics.cover import CANOPY_YEAR

# Each variable's role, and the units that may be named. The first is the default, if there is one.
_RASTERS = {
    "elevation": ("dem", ("m", "ft")),
    "slope": ("dem", ("degrees",)),
    "tree_cover": ("tree_cover", ("%",)),
    "ndvi": ("vegetation", ("",)),
}
_THRESHOLDS = {">": "above", ">=": "at_least", "<": "below", "<=": "at_most"}


def read_canopy(terms: Terms, draft: Draft) -> None:
    """In 'forest with a canopy over 30 %', the range says what forest is."""
    if not (terms.first("forest", "lost") or any(term.cue == "forest_loss" for term in terms)):
        return
    for variable in terms.each("variable:tree_cover"):
        if (stretch := _stretch(terms, variable)) is None:
            continue
        first, last, sign, number = stretch
        unit = terms.after(number)
        if sign[0] != ">" or draft.canopy or not 0 <= number.number < 100 or (unit.is_("unit") and unit.value != "%"):
            raise Unclear("Give forest one least canopy, as in 'forest with a canopy over 30 %'.")
        if not draft.event.has("tree_cover"):
            raise Refusal("No layer shows the canopy. Give one with --layer tree_cover=PATH.")
        draft.canopy = (sign, number.number)
        named = terms.first("forest") or any(term.cue == "forest_loss" for term in terms)
        terms.merge(first, last, Term("link", "with", "") if named else Term("forest", "forest", ""))


def read_range(terms: Terms, draft: Draft) -> None:
    """The range takes the hazard's place, so the rest is an ordinary question."""
    for op in terms.each("op"):
        if op.text.lower().startswith("steeper") and not terms.first("variable:slope"):
            terms.insert(terms.index(op), Term("variable", "slope", "slope"))
    for variable in terms.each(*(f"variable:{key}" for key in _RASTERS)):
        stretch = _stretch(terms, variable)
        if stretch is None:
            continue
        first, last, sign, number = stretch
        role, units = _RASTERS[variable.value]
        unit = terms.after(number)
        if unit.is_("unit") and unit.value not in units:
            raise Refusal(f"The {variable.text} cannot be given in {unit.value}.")
        if (
            terms.first("state", "hazard", "access", "passage", "forest", "lost")
            or len(list(terms.each("variable"))) > 1
        ):
            raise Unclear(f"I can select ground by {variable.text} or by the hazard, but not by both at once.")
        for date in terms.each(f"date:{CANOPY_YEAR}") if role == "tree_cover" and not draft.event.dates(role) else ():
            terms.remove(date)
            draft.notes.append(f"the tree cover layer is taken to be of {CANOPY_YEAR}")
        amount = f"{number.number:g} {unit.value if unit.is_('unit') else units[0]}".strip()
        words = f"where the {variable.value.replace('_', ' ')} is {_THRESHOLDS[sign].replace('_', ' ')} {amount}"
        draft.focus(Hazard("hazard", "hazard", (role,), f"{role} layer", words, "elsewhere"))
        layer = (
            draft.add("slope", "derive_raster", layer="@dem", what="slope") if variable.value == "slope" else f"@{role}"
        )
        draft.add("hazard", "footprint", layer=layer, area="@area?", **{_THRESHOLDS[sign]: amount})
        terms.merge(first, last, Term("state", "affected", ""))


def _stretch(terms: Terms, variable: Term) -> tuple[Term, Term, str, Term] | None:
    """The first and last term of the condition, its sign and its number."""
    following = terms.after(variable, "verb", "link:of")
    if following.is_("op") and (number := terms.after(following)).is_("number"):
        last = terms.after(number) if terms.after(number).is_("unit") else number
        return variable, last, following.value.split()[0], number
    if following.is_("number") and (tail := terms.after(following, "unit")).is_("tail"):
        return variable, tail, tail.value.split()[0], following
    number = terms.before(variable, "unit", "link:of", "link:in")
    if number.is_("number") and (op := terms.before(number)).is_("op"):
        return op, variable, op.value.split()[0], number
    if number.is_("number") and (tail := terms.after(variable)).is_("tail"):
        return number, tail, tail.value.split()[0], number
    if (tail := terms.before(variable)).is_("tail") and (number := terms.before(tail, "unit")).is_("number"):
        return number, variable, tail.value.split()[0], number
    return None
