"""Numbers with their comparisons and units, and the part that each plays."""

import re
from dataclasses import replace

from aftermap.agents.builtin.distances import read_distance
from aftermap.agents.builtin.intensities import INTENSITY_UNITS
from aftermap.agents.builtin.query import Filter, Refusal, Span, Unclear
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.core.units import Unit, conversion
from aftermap.layers.event import Event

_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_DEPTH_UNITS = ("mm", "cm", "m", "ft", "in")
_WATER = ("hazard", "deep", "state:affected")


def dimension(unit: str | None) -> str | None:
    powers = Unit.parse(unit).dimensions
    return (
        "share" if unit == "%" else {1: "length", 2: "area"}.get(powers.get("m", 0), "time" if "s" in powers else None)
    )


def read_spans(terms: Terms, event: Event) -> None:
    """Depths, intensities, distances and travel times become filters, other ranges spans. Bare numbers stay."""
    for number in terms.each("number"):
        _gather(terms, number)
    for term in terms.each("span"):
        # 'Less than 2 km2 flooded but more than 1'.
        other = terms.after(term, "link:and", "link:of", "state:affected", "subject")
        if other.is_("span") and terms.before(other).is_("link:and") and terms.after(other).is_("edge"):
            terms.remove(terms.before(other))
            terms.remove(other)
            terms.insert(terms.index(term) + 1, other)
    for term in terms.each("span"):
        if term in terms and (other := terms.after(term, "link:and", "deep", "hazard:water", "verb")).is_("span"):
            if terms.before(other).is_("verb") and not terms.before(other, "verb").is_("link:and"):
                continue
            _join(terms, term, other)
    for term in terms.each("span"):
        assert term.span
        if term.span.unit in INTENSITY_UNITS:
            # Classes are whole numbers, and both ends of 'VI to VIII' are meant.
            ranged = term.span.unit == "MMI" and term.value == "range"
            span = replace(term.span, low_closed=True) if ranged else term.span
            if span.high_closed and re.search(r"\b[ivx]+\b", term.text.lower()):
                span = replace(span, high=span.high + 1, high_closed=False)
            term.kind, term.filter = "filter", Filter("intensity", span=span)
        elif not (dimension(term.span.unit) == "length" and read_distance(terms, term, event)):
            ranged, term.value = term.value == "range", term.value.replace("range", "")
            _assign(terms, term)
            if ranged and term.is_("span"):
                # Unlike bands of depth, 'between 5 and 10 buildings' holds both its ends.
                term.span = replace(term.span, low_closed=True)
    for article in terms.each("number:article"):
        if not terms.after(article).is_("calendar"):
            terms.remove(article)


def _amount(terms: Terms, number: Term) -> tuple[str | None, Term]:
    unit = terms.after(number)
    return (unit.value, unit) if unit.is_("unit") else (None, number)


def _gather(terms: Terms, number: Term) -> None:
    unit, last = _amount(terms, number)
    value, lead = number.number, terms.before(number)
    joint = terms.after(last)
    second = terms.after(joint)
    if second.is_("number:half") and joint.is_("link:and") and not lead.is_("link:between"):
        value, last = value + second.number, second
    elif second.is_("number") and (joint.is_("link:to") or (joint.is_("link:and") and lead.is_("link:between"))):
        high_unit, last = _amount(terms, second)
        if unit and high_unit and dimension(unit) != dimension(high_unit):
            raise misplaced(second)
        low, high = sorted((value * conversion(unit, high_unit) if unit and high_unit else value, second.number))
        span = Span(low, high, high_closed=True, unit=high_unit or unit)
        if (beneath := terms.before(number, "link:between")).text.lower() == "under":
            beneath.kind, beneath.value = "link", "in"
        terms.merge(
            lead if lead.is_("link:between", "link:from") else number, last, Term("span", "range", "", span=span)
        )
        return
    if unit is None and number.value == "half":
        value, unit = value * 100, "%"
    tail = terms.after(last, "deep", "link:of", "hazard:water")
    if lead.is_("op", "link:within"):
        first, sign = lead, "<= reach" if lead.kind == "link" else lead.value
    elif tail.is_("tail"):
        first, sign = number, tail.value
        terms.remove(tail)
    else:
        return
    op, _, hint = sign.partition(" ")
    if (negation := terms.before(first)).is_("not:not") and hint != "reach":
        first, op = negation, _OPPOSITE[op]
    if (beneath := terms.before(first)).text.lower() == "under":
        beneath.kind, beneath.value = "link", "in"
        hint = hint or ("depth" if unit in _DEPTH_UNITS and terms.after(last).is_("edge", "link:in") else "")
    elif first.text.lower() == "under" and unit in _DEPTH_UNITS and terms.after(last).is_("link:of"):
        raise Unclear("'Under' that much water may mean more of it or less. Say 'at least' or 'less than'.")
    if op[0] == ">":
        span = Span(low=value, low_closed=op == ">=", unit=unit)
    else:
        span = Span(high=value, high_closed=op == "<=", unit=unit)
    terms.merge(first, last, Term("span", hint, "", span=span))


def _join(terms: Terms, first: Term, second: Term) -> None:
    """'More than 1 m but less than 2 m'."""
    assert first.span and second.span
    lower, upper = sorted((first.span, second.span), key=lambda span: -span.low)
    unit = lower.unit or upper.unit
    if len(lower.tests()) + len(upper.tests()) != 2 or lower.tests()[0][0][0] == upper.tests()[0][0][0]:
        return
    if dimension(unit) == dimension(upper.unit or unit):
        high = upper.high * conversion(upper.unit or unit, unit)
        span = replace(lower, high=high, high_closed=upper.high_closed, unit=unit)
        terms.merge(first, second, Term("span", first.value or second.value, "", span=span))


def _assign(terms: Terms, term: Term) -> None:
    span = term.span
    assert span
    if span.low >= span.high or any(end < 0 for _, end in span.tests()):
        raise Refusal(f"Nothing can be '{term.text}'.")
    following = terms.after(term, "link:of", "route:drive")
    leading = terms.before(term, "verb", "link:in", "link:by", "link:with", "link:to", "link:of", "link:for")
    of_road = terms.after(term, "link:of", "state", "passage").is_("subject:roads", "road_class")
    of_water = following.is_("hazard:water", "deep") or (
        terms.after(term).is_("link:of") and following.is_("hazard") and following.text.lower().endswith("ing")
    )
    lengthwise = of_road or terms.before(term).is_("link:for") or following.is_("link:from")
    if dimension(span.unit) == "time":
        going = terms.first("kind", "subject:facilities", "route", "ask:time", "access:connected")
        if not going or terms.before(term).is_("link:for"):
            raise Unclear(f"I can apply '{term.text}' only as a travel time, as in 'within 30 minutes of a hospital'.")
        term.kind, term.filter = "filter", Filter("minutes", span=span)
    elif term.value == "depth" or (
        term.value == ""
        and (span.unit in _DEPTH_UNITS or (span.unit is None and leading.is_("deep")))
        and (of_water or (leading.is_(*_WATER) and not lengthwise))
    ):
        if span.unit not in (*_DEPTH_UNITS, None):
            raise misplaced(term)
        term.kind, term.filter = "filter", Filter("depth", span=replace(span, unit=span.unit or "m"))
        for neighbour in (leading, following, terms.after(following, "link:of")):
            if neighbour.is_("deep") and neighbour in terms:
                terms.remove(neighbour)
    elif dimension(span.unit) == "length" and not of_road:
        raise Unclear(
            f"I cannot apply '{term.text}': say from what it is measured, as in 'within 500 m of a hospital', "
            "or that it is a depth of water."
        )
