"""Differences, comparisons and thresholds of numbers."""

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.parts import measures

_COMPARABLE = (measures.area_km2, measures.people_inside, measures.buildings_inside, measures.road_km_inside)
# Two numbers closer than this share of the larger are as good as tied.
_CLEAR_GAP = 0.05


def _require_apart(a: float, b: float, tolerance: float) -> None:
    if abs(a - b) <= max(_CLEAR_GAP * max(abs(a), abs(b)), 10 * tolerance):
        raise Unfit


def _pair(draft: Draft) -> tuple[Term, Term]:
    """One measure of two grounds."""
    measure = draft.pick([each for each in _COMPARABLE if draft.scene.roles.issuperset(each.roles)])
    a, b = draft.use(measure), draft.use(measure)
    _require_apart(a.truth, b.truth, a.tolerance + b.tolerance)
    return a, b


@part("number", dimension="t2", weight=0.5)
def difference_of_two(draft: Draft) -> Term:
    a, b = _pair(draft)
    if a.truth < b.truth:
        raise Unfit
    asked = draft.say(
        f"How much greater is {a.words} than {b.words}?",
        f"What is {a.words} minus {b.words}?",
        f"By how much does {a.words} exceed {b.words}?",
        f"Take {a.words} and subtract {b.words}.",
    )
    reference = draft.step("calculate", expression="a - b", values={"a": a.reference, "b": b.reference})
    return Term(f"{a.words} minus {b.words}", reference, a.truth - b.truth, a.unit, a.tolerance + b.tolerance, asked)


@part("verdict", dimension="t2", weight=0.6)
def greater_of_two(draft: Draft) -> Term:
    a, b = _pair(draft)
    asked = draft.say(
        f"Is {a.words} greater than {b.words}?",
        f"Does {a.words} exceed {b.words}?",
        f"Is {a.words} more than {b.words}?",
        f"Would {a.words} be higher than {b.words}?",
    )
    reference = draft.step("calculate", expression="a > b", values={"a": a.reference, "b": b.reference})
    return Term(f"whether {a.words} exceeds {b.words}", reference, bool(a.truth > b.truth), asked=asked)


@part("verdict")
def past_a_threshold(draft: Draft) -> Term:
    number = draft.need("number")
    limit = float(f"{number.truth * draft.pick([0.5, 0.7, 1.4, 2]):.2g}")
    counted = number.unit not in ("km2", "ha", "km", "m", "%", "min")
    if counted and number.unit not in ("people", "buildings", "facilities"):
        raise Unfit
    limit = round(limit) if counted else limit
    if limit < (2 if counted else 0.01) or (number.unit == "%" and limit >= 100):
        raise Unfit
    _require_apart(number.truth, limit, number.tolerance)
    amount = f"{limit:g}" if counted else f"{limit:g} {number.unit}"
    sign = draft.pick([">", "<"])
    phrasings = {">": ("more than", "above", "over", "in excess of"), "<": ("less than", "below", "under", "short of")}
    claim = f"{draft.say(*phrasings[sign])} {amount}"
    expression = f"a {sign} '{limit:g} {number.unit}'"
    reference = draft.step("calculate", expression=expression, values={"a": number.reference})
    truth = bool(number.truth > limit) == (sign == ">")
    return Term(f"whether {number.words} is {claim}", reference, truth, asked=f"Is {number.words} {claim}?")
