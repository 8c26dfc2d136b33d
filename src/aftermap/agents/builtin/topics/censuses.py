"""Whether more people lived somewhere at one date than at another."""

from aftermap.agents.builtin.dates import Period, dates_in
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Refusal, Task, Unclear
from aftermap.agents.builtin.reading import figure_of
from aftermap.agents.builtin.terms import Terms
from aftermap.agents.builtin.topics.common import drop, inner_query, lead_with


def read_two_censuses(terms: Terms, draft: Draft) -> Task | None:
    dates, than = list(terms.each("date")), terms.first("link:than")
    more = list(terms.each("more:more", "more:less"))
    if not (terms.yes_no and than and len(dates) == 2 and len(more) == 1 and terms.first("subject:people")):
        return None
    if terms.after(than, "link:in", "verb") is not dates[1] or terms[-1] is not dates[1]:
        return None
    first, second = (_layer_date(term.value, draft) for term in dates)
    drop(terms, "date", "more", "link:than")
    query, _ = inner_query(terms, draft, "people")
    if query.needs_hazard or query.group:
        raise Unclear("Between two dates, I can compare the whole population of one place.")
    figure, draft.answer = draft.answer["value"], {}
    values = {"first": draft.at_date(figure, first, "_first"), "second": draft.at_date(figure, second, "_second")}
    sign, word = (">", "higher") if more[0].value == "more" else ("<", "lower")
    lead_with(draft, draft.add("verdict", "calculate", expression=f"first {sign} second", values=values), **values)
    reading = f"whether the {figure_of(query)} was {word} in {first} than in {second}"
    return Task(reading, (f"{{value}}: {{first}} in {first}, and {{second}} in {second}.",), yes_no=True)


def _layer_date(date: str, draft: Draft) -> str:
    chosen, *others = dates_in(draft.event, "population", Period(date, date))
    if others:
        raise Refusal(f"Several population layers are of {date}. Name one by its full date.")
    return chosen
