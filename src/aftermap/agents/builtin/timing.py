"""What the dates of a question select: years of the hazard, or layers."""

from aftermap.agents.builtin.dates import take_period
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Filter, Refusal, Span, Unclear
from aftermap.agents.builtin.terms import Term, Terms

YEARLY = ("forest_loss", "urban_growth")


def read_time(terms: Terms, draft: Draft) -> None:
    """A period selects years of a hazard that is mapped by year, and otherwise the layers of a date."""
    if all(len(draft.event.dates(role)) < 2 for role in draft.hazard.roles):
        terms.take("throughout")
    if draft.hazard.key == "forest_loss" and terms.first("state", "hazard") and _read_single_years(terms, draft):
        return
    period = take_period(terms)
    if not (draft.hazard.key in YEARLY and draft.mapped_by_year() and terms.first("state", "hazard")):
        draft.period = period
        return
    first, last = (period.first, period.last) if period else (None, None)
    if any(end and len(end) != 4 for end in (first, last)):
        raise Refusal(f"The {draft.hazard.noun} is mapped by year, so I cannot tell what happened {period}.")
    low, high = float(first or "-inf"), float(last or "inf")
    if draft.hazard.key == "urban_growth":
        grown = terms.first("hazard", "calendar:year") or any("new" in term.text.lower() for term in terms)
        high = high if last else draft.setting("projected_from_year") - 1
        if first and first != last:
            # An epoch holds what was built up to it, so growth since 2000 begins after that one.
            low += 1
        elif not grown:
            low = float("-inf")
        elif not first:
            # The first epoch is what stood already.
            if last:
                raise Unclear("Say from when, as in 'between 2000 and 2020'.")
            return
    elif period is None:
        return
    terms.append(Term("filter", "", str(period), filter=Filter("years", span=Span(low, high, True, True))))


def _read_single_years(terms: Terms, draft: Draft) -> bool:
    """'In 2015 and 2017', and 'more in 2019 than in 2020'."""
    dates = list(terms.each("date"))
    between = terms.first("link:between") and not terms.first("ask:difference")
    ranged = bool(between or terms.first("link:from", "bound:since", "bound:until", "bound:after", "when"))
    ranged = ranged or (any(terms.after(date).is_("link:to") for date in dates) and not terms.first("ask:ratio"))
    if len(dates) < 2 or ranged or any(len(date.value) != 4 for date in dates) or not draft.mapped_by_year():
        return False
    for date in dates:
        date.kind, date.filter = "filter", Filter("year", (date.value,))
    terms.take("bound:during")
    return True
