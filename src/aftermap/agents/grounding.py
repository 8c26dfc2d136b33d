"""Checks that tie numbers to their source: the question's to steps, and a model's to the question or the evidence."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aftermap.core.display import is_number
from aftermap.core.units import Unit, UnitError, conversion
from aftermap.plans.plan import Step
from aftermap.plans.references import is_reference
from aftermap.plans.tool import Toolset

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_WORDS: dict[str, float] = {word: n for n, word in enumerate(f"{_SMALL} seventeen eighteen nineteen".split())}
_WORDS |= {
    word: 10 * n
    for n, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
}
_WORDS |= {"half": 0.5, "dozen": 12}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_WORD = "|".join(
    sorted([*_WORDS, *(f"{scale}s?" for scale in _SCALES if scale != "k"), "dozens"], key=len, reverse=True)
)
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d+)?|\.\d+"
# Not the digit in km2 or NO2, nor in a handle such as exposure_1.
_NUMBER = re.compile(
    rf"(?<![\w.^])(?P<digits>{_DIGITS})(?:\s?(?P<scale>{'|'.join(_SCALES)})\b)?"
    rf"|\b(?P<words>(?:{_WORD})(?:[ -](?:{_WORD}))*)\b",
    re.IGNORECASE,
)
_UNIT_AFTER = re.compile(r"[ -]?(?:an? )?(%|per ?cent|[A-Za-z]+[23²³]?)")
_ONE_OF = re.compile(r"\b(?:for|within|than|over|under|least) (an? ([a-z]+))", re.IGNORECASE)
_COMPARED = re.compile(
    r"\b(than|above|below|over|under|least|most|within|exceed\w*|between|beyond|intensity|mmi)\s*(of\s*)?$|[<>≤≥]=?\s*$",
    re.IGNORECASE,
)
_PRONOUN = re.compile(
    r"\b(?:the|this|that|which|each|any|every) one\b|(?<![\w-])one(?= of\b| another\b|-way)", re.IGNORECASE
)
# Amounts without a numeral. A step gives a share or a ratio as a figure.
_RATIO = re.compile(
    r"\b(?:(?:an?|one|two|three|four|nine)[ -](?:third|quarter|fifth|sixth|eighth|tenth)s?"
    r"|twice|(?:doubl|tripl|quadrupl|halv)ed?|\w{3,}fold)\b",
    re.IGNORECASE,
)
# Counting, halving and per cent need no source.
_ARITHMETIC = (0, 1, 2, 100)


@dataclass(frozen=True)
class Number:
    text: str
    value: float
    # How far the true value may be from it, given the digits that were written.
    slack: float
    # Of length, area, volume, time, mass or share.
    unit: str | None
    is_limit: bool


def numbers_in(text: str) -> Iterator[Number]:
    for found in _NUMBER.finditer(text):
        if found["digits"]:
            digits, scale = found["digits"].replace(",", ""), _SCALES.get((found["scale"] or "").lower(), 1)
            mantissa, _, exponent = digits.lower().partition("e")
            places = len(mantissa.partition(".")[2]) or -(len(mantissa) - len(mantissa.rstrip("0")))
            value = float(digits) * scale
            slack = min(0.5 * 10.0 ** min(int(exponent or 0) - places, 300) * scale, max(0.05 * value, 0.5))
        else:
            value, slack = _spelt(found["words"].lower()), 0.0
        after = _UNIT_AFTER.match(text, found.end())
        unit = _measuring(after[1].replace(" ", "")) if after else None
        written = text[found.start() : after.end() if after and unit else found.end()]
        yield Number(
            written, value, slack, unit, bool(_COMPARED.search(text[max(0, found.start() - 20) : found.start()]))
        )


def unsupported(prose: str, figures: Iterable[Any], question: str) -> list[str]:
    """The numbers in `prose` that are in neither the question nor `figures`, at the precision they are written to."""
    known, asked = [value for figure in figures for value in _values(figure)], _asked(question)
    ratios = [found[0] for found in _RATIO.finditer(prose) if found[0].lower() not in question.lower()]
    return ratios + [
        number.text
        for number in numbers_in(_PRONOUN.sub(" ", prose))
        if not any(abs(abs(x) - number.value) <= number.slack * (1 + 1e-9) for x in known)
        and not any(_repeats(number, each) for each in asked)
    ]


def _repeats(number: Number, asked: Number) -> bool:
    """With its unit: the 300 of "within 300 m" is no source for "300 people"."""
    if asked.unit and number.unit:
        return _same(number, asked.value, asked.unit)
    return asked.unit == number.unit and math.isclose(number.value, asked.value)


def unused_conditions(question: str, steps: Iterable[Step], settings: Mapping[str, Any]) -> list[str]:
    """The distances, durations and thresholds of the question that no step was given."""
    steps = list(steps)
    # A date is used by naming a layer, where no number is looked for.
    for date in re.findall(r"@(\d{4}(?:-\d\d){0,2})", " ".join(str([x.args, x.for_each]) for x in steps)):
        question = re.sub(rf"\b{date}\b(?!-\d)", "then", question)
    given = [
        pair
        for name, value in [*settings.items(), *(x for s in steps for x in s.args.items())]
        for pair in _stated(name, value)
    ]
    return [
        number.text
        for number in _asked(question)
        if (number.unit or number.is_limit) and not any(_same(number, value, unit) for value, unit in given)
    ]


def invented_inputs(question: str, steps: Iterable[Step], toolset: Toolset) -> list[str]:
    """Numbers that a model put where data belongs, such as in an expression or in place of a count, and that the
    question does not give."""
    asked = _asked(question)
    invented = []
    for step in steps:
        for name, argument in step.args.items():
            parameter = toolset.tools[step.tool].parameters.get(name)
            if parameter is None or (parameter.or_plain is None and name not in toolset.data_arguments):
                continue
            invented += [
                f"{value:g} in `{name}` of ${step.id}"
                for value, unit in _stated(name, argument)
                if not (value in _ARITHMETIC and name == "expression")
                and value not in toolset.free_numbers
                and not any(_same(n, value, unit) for n in asked)
            ]
    return invented


def _asked(question: str) -> list[Number]:
    """With the amounts that have no numeral, as in "for a week" or "within a mile"."""
    singles = [Number(found[1], 1, 0, _measuring(found[2]), False) for found in _ONE_OF.finditer(question)]
    return [*numbers_in(question), *(number for number in singles if number.unit)]


def _stated(name: str, argument: Any) -> Iterator[tuple[float, str | None]]:
    """Each number in an argument, with the unit that it or the argument's name gives."""
    unit = _measuring(name.rpartition("_")[2].replace("pct", "%"))
    if isinstance(argument, dict):
        named = argument["column"] if isinstance(argument.get("column"), str) else None
        for key, item in argument.items():
            yield from _stated(named or (key if key[:1].isalpha() else name), item)
    elif isinstance(argument, list):
        for item in argument:
            yield from _stated(name, item)
    elif isinstance(argument, str) and not is_reference(argument):
        yield from ((number.value, number.unit or unit) for number in numbers_in(argument))
    elif is_number(argument):
        yield abs(argument), unit


def _same(number: Number, value: float, unit: str | None) -> bool:
    try:
        factor = conversion(number.unit, unit) if number.unit and unit else 1
    except UnitError:
        return False
    # A bare number is in its layer's own unit, such as metres of depth or a fraction.
    sizes = [factor, Unit.parse(number.unit).size] if unit is None else [factor]
    return any(math.isclose(number.value * size, value, rel_tol=5e-3) for size in sizes)


def _values(value: Any) -> Iterator[float]:
    if isinstance(value, dict | list):
        if isinstance(value, list):
            yield len(value)
        for item in value.values() if isinstance(value, dict) else value:
            yield from _values(item)
    elif isinstance(value, str):
        yield from (number.value for number in numbers_in(value))
    elif is_number(value):
        yield value


def _measuring(word: str) -> str | None:
    """The word, if it is a unit of measurement. `in`, `s` and `t` are likelier to be something else."""
    word = word if word == "L" else word.lower()
    dimensions = Unit.parse(word).dimensions
    return word if word and word not in ("in", "s", "t") and set(dimensions) <= {"m", "s", "kg"} else None


def _spelt(words: str) -> float:
    total = current = 0.0
    for word in re.split("[ -]", words):
        scale = _SCALES.get(word.removesuffix("s"))
        if scale is None:
            current += _WORDS[word if word in _WORDS else word.removesuffix("s")]
        elif scale == 100:
            current = (current or 1) * scale
        else:
            total, current = total + (current or 1) * scale, 0
    return total + current
