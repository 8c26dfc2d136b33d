"""Dates and periods in a question."""

import re
from dataclasses import dataclass

from aftermap.agents.builtin.query import Refusal, Unclear
from aftermap.agents.builtin.terms import Term, Terms, misplaced
from aftermap.core.text import listing
from aftermap.layers.event import Event


@dataclass(frozen=True)
class Period:
    """Both ends belong to it. An end is `2020`, `2020-07` or `2020-07-18`, with `-` for a year that was not given."""

    first: str | None
    last: str | None

    @property
    def moment(self) -> str | None:
        return self.first if self.first == self.last else None

    def holds(self, date: str) -> bool:
        def cut(end: str) -> str:
            return (f"-{date[4:]}" if end.startswith("-") else date)[: len(end)]

        if date == self.moment:
            return True
        after_first = not self.first or cut(self.first) >= self.first
        return date[0].isdigit() and after_first and (not self.last or cut(self.last) <= self.last)

    def __str__(self) -> str:
        first, last = (_spoken(end) if end else None for end in (self.first, self.last))
        if self.moment in _UNDATED:
            return f"in {_UNDATED[self.moment]}"
        if self.moment:
            return f"{'on' if len(self.moment) in (7, 10) and self.moment.count('-') > 1 else 'in'} {first}"
        return f"from {first} to {last} inclusive" if first and last else f"from {first} on" if first else f"by {last}"


_UNDATED = {"before": "the earlier map", "after": "the later map"}
_MONTHS = "January February March April May June July August September October November December"


def _spoken(date: str) -> str:
    return f"{date[5:]} {_MONTHS.split()[int(date[2:4]) - 1]}".strip() if date.startswith("-") else date


def read_dates(terms: Terms, event: Event) -> None:
    """Years, months and days become terms of the kind `date`."""
    dated = any(layer.date or layer.role in ("forest_loss", "built_up") for layer in event.layers)
    for month in terms.each("month"):
        _gather(terms, month)
    for term in terms.each("number", "whole:event"):
        if not _is_year(term) or (term.is_("whole") and not dated):
            continue
        counted = terms.after(term, "state").is_("unit", "subject:people", "subject:buildings", "tail")
        compared = terms.before(term).is_("op", "link:within") and terms.before(term).text.lower() != "up to"
        if not (counted or compared or (term.is_("whole") and terms.after(term).is_("hazard"))):
            term.kind, term.value = "date", term.text
            if terms.before(term).is_("calendar:year"):
                terms.remove(terms.before(term))


def _is_year(term: Term) -> bool:
    return term.is_("number", "whole") and bool(re.fullmatch(r"(19|20)\d\d", term.text))


def _gather(terms: Terms, month: Term) -> None:
    def is_day(term: Term) -> bool:
        return term.is_("number") and term.text.isdigit() and 1 <= term.number <= 31

    first = last = month
    day = ""
    if is_day(lead := terms.before(month, "link:of")):
        first, day = lead, f"-{lead.number:02.0f}"
    elif is_day(following := terms.after(month)):
        last, day = following, f"-{following.number:02.0f}"
    year = terms.after(last, "link:of")
    if month.text.lower() == "may" and not (day or _is_year(year) or terms.before(month).is_("link", "bound")):
        raise Refusal("I cannot answer about 'may': Aftermap makes no forecast.")
    date = Term("date", f"{year.text if _is_year(year) else '-'}-{month.value}{day}", "")
    terms.merge(first, year if _is_year(year) else last, date)
    # 'Between 18 and 20 July'.
    joint = terms.before(date)
    if day and joint.is_("link:and", "link:to") and is_day(other := terms.before(joint)):
        other.kind, other.value = "date", f"{date.value[:-2]}{other.number:02.0f}"


def take_period(terms: Terms) -> Period | None:
    """The one date or period of the question, whose terms are removed."""
    dates = list(terms.each("date"))
    if not dates:
        return None
    first, last, lead = dates[0], dates[-1], terms.before(dates[0])
    if len(dates) > 1:
        joint = terms.after(first)
        ranged = joint.is_("link:to", "bound:until") or (joint.is_("link:and") and lead.is_("link:between"))
        if len(dates) > 2 or not ranged or terms.after(joint) is not last:
            raise Unclear(f"Ask about one date, or about a period, as in 'from {first.text} to {last.text}'.")
        start = last.value[:4] + first.value[1:] if first.value[0] == "-" != last.value[0] else first.value
        period = Period(*sorted((start, last.value)))
        terms.take("both_ends")
        led = lead.is_("link:between", "link:from", "bound:during")
    elif (tail := terms.after(first)).is_("onward", "backward") and not lead.is_("bound:after", "when"):
        period = Period(first.value, None) if tail.is_("onward") else Period(None, first.value)
        last, led = tail, lead.is_("bound:since", "bound:during", "link:from", "link:in")
    elif lead.is_("bound:after", "when"):
        if len(first.value) != 4:
            raise misplaced(lead)
        year = int(first.value)
        period, led = Period(str(year + 1), None) if lead.is_("bound") else Period(None, str(year - 1)), True
    elif lead.is_("bound:since", "link:from"):
        period, led = Period(first.value, None), True
    elif lead.is_("bound:until", "link:by", "link:to", "op:<="):
        period, led = Period(None, first.value), True
    else:
        period, led = Period(first.value, first.value), lead.is_("bound:during", "link:in", "link:for")
    if terms.before(lead).is_("not"):
        raise misplaced(terms.before(lead))
    del terms[terms.index(lead if led else first) : terms.index(last) + 1]
    return period


def dates_in(event: Event, role: str, period: Period | None) -> list[str]:
    held = event.dates(role)
    chosen = [date for date in held if period is None or period.holds(date)]
    if period and not chosen:
        has = f"Its dates are {listing(held, limit=24)}." if held else "It has no date."
        raise Refusal(f"There is no {role} layer {period}. {has}")
    return chosen
