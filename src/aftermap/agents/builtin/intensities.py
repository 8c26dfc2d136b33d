"""How hard a hazard struck: intensities, classes of severity and years."""

from aftermap.agents.builtin.query import Filter, Refusal, Span
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.core.text import fold, listing

# The units of intensities, with the hazard that each measures.
INTENSITY_UNITS = {
    "MMI": "earthquake",
    "dNBR": "wildfire",
    **dict.fromkeys(("ug/m3", "molec/cm2", "mol/m2", "NO2"), "air_pollution"),
}
_SCALES = {"mmi": "MMI", "intensity": "MMI", "dnbr": "dNBR", "no2": "NO2"}
_VARIABLES = tuple(f"variable:{name}" for name in _SCALES)
# The words of the USGS ShakeMap legend.
_FELT = {"moderate": 5, "strong": 6, "very strong": 7, "severe": 8, "violent": 9}
_BETWEEN = ("op", "link:of", "link:between", "link:from", "link:in", "verb", "point", "empty")
# Whether the daily or the annual guideline applies is for the layer's date to say.
_WHO = [f"who {kind}{noun}" for kind in ("", "air quality ") for noun in ("limit", "limits", "guideline", "guidelines")]


def read_intensities(terms: Terms) -> None:
    """'MMI VII' becomes the number 7 with the unit MMI, ready to be read as a span."""
    for term in terms.each("numeral"):
        term.kind, term.number, term.value = "number", int(term.value), "numeral"
    for degree in terms.each("degree"):
        if degree.value in _FELT and terms.after(degree, "tail").is_("variable:mmi"):
            degree.kind, degree.number, degree.value = "number", _FELT[degree.value], "felt"
    for limit in terms.each("limit"):
        op = terms.before(limit)
        if limit.text.lower() not in _WHO or not op.is_("op:>"):
            raise Refusal(f"Give '{limit.text}' as a number, as in 'above 40 ug/m3', or say 'above the WHO guideline'.")
        terms.merge(op, limit, Term("filter", "", "", filter=Filter("intensity", ("guideline",)), cue="air_pollution"))
    for variable in terms.each(*_VARIABLES):
        number = terms.after(variable, *_BETWEEN, *_VARIABLES)
        number = number if number.is_("number") else terms.before(variable, "tail", "unit", "link:of", "link:for")
        if not number.is_("number") or terms.before(number).is_("rank") or number.value == "article":
            continue
        if terms.after(number, "empty").is_("link:to", "link:and") and terms.after(terms.after(number)).is_("number"):
            number = terms.after(terms.after(number))
        if not terms.after(number).is_("unit"):
            terms.insert(terms.index(number) + 1, Term("unit", _SCALES[variable.value], ""))
        terms.remove(variable)
    for unit in terms.each("unit"):
        unit.cue = INTENSITY_UNITS.get(unit.value)
    for number in terms.each("number:numeral", "number:felt"):
        unit, joint = terms.after(number), terms.after(number, "link:to", "link:and")
        if not unit.is_("unit:MMI") and not joint.is_("number"):
            raise misplaced(number)


def read_bare_intensities(terms: Terms) -> None:
    """After the spans: 'intensity 7' is that class alone, but what reached it may have passed it."""
    for number in terms.each("number"):
        if (unit := terms.after(number)).is_("unit:MMI") and number.number % 1 == 0:
            value = number.number
            span = Span(low=value, low_closed=True, unit="MMI")
            span = span if number.value == "felt" or _reached(terms, number) else Span(value, value, True, True, "MMI")
            terms.merge(number, unit, Term("filter", "", "", filter=Filter("intensity", span=span)))


def _reached(terms: Terms, number: Term) -> bool:
    verb = terms.before(number, "link:to", "link:of", "variable")
    word = verb.text.lower()
    rose = word.startswith(("reach", "attain")) or (word == "hit" and terms.before(verb).is_("variable", "hazard"))
    rose = rose or (word in ("get", "gets", "got", "go", "goes", "went") and terms.after(verb).is_("link:to"))
    return rose and "exactly" not in terms.dropped


def read_severity(terms: Terms, legend: tuple[str, ...]) -> None:
    """Words of degree become the classes of the hazard's own legend."""
    for term in terms.each("degree", "grade"):
        word = {"just_damaged": "damaged", "severe": "high", "possibly": "possibly damaged"}.get(term.value, term.value)
        exact = [name for name in legend if fold(name).removesuffix(" severity").replace("_", "-") == word]
        classes = exact or [name for name in legend if term.kind == "degree" and fold(name).startswith(word)]
        classes = classes or [name for name in legend if fold(name) == term.value]
        if not classes:
            raise Refusal(f"'{term.text}' is not a class of this layer. It has: {listing(legend)}.")
        for noun in (terms.after(term, "state:affected", "hazard", "tail"), terms.before(term, "verb", "link:of")):
            if noun.is_("group:severity") and not terms.before(noun).is_("by", "link:by"):
                terms.remove(noun)
        term.kind, term.filter = "filter", Filter("class", widened(terms, term, tuple(classes), legend))


def widened(terms: Terms, term: Term, classes: tuple[str, ...], scale: tuple[str, ...]) -> tuple[str, ...]:
    """With the worse classes, after 'at least' or before 'or worse'."""
    for side in (terms.before(term), terms.after(term, "state:affected")):
        if side.is_("op:>=", "tail:>="):
            terms.remove(side)
            return scale[min(map(scale.index, classes)) :]
    if (side := terms.before(term)).is_("op:>", "op:<", "op:<=") and len(classes) == 1:
        rank = scale.index(classes[0])
        if others := {">": scale[rank + 1 :], "<": scale[:rank], "<=": scale[: rank + 1]}[side.value]:
            terms.remove(side)
            return others
    return classes
