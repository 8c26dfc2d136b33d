"""What several topics read alike."""

from dataclasses import replace

from aftermap.agents.builtin.compiling import compile_query
from aftermap.agents.builtin.drafting import Draft
from aftermap.agents.builtin.query import Query, Unclear
from aftermap.agents.builtin.querying import read_query
from aftermap.agents.builtin.selecting import Selection
from aftermap.agents.builtin.terms import Term, Terms

# Fields of an inner question's answer that the outer one repeats as asides.
_ASIDES = ("unobserved", "depth_unknown", "never_connected", "zones_observed", "ungraded")


def drop(terms: Terms, *patterns: str) -> list[Term]:
    """As `take`, but the terms leave the row, so that they do not stand between others."""
    found = terms.take(*patterns)
    terms[:] = [term for term in terms if term not in found]
    return found


def take_count(terms: Terms, *nouns: str) -> tuple[float, Term] | None:
    """The number before one of these nouns."""
    for number in terms.each("number"):
        noun = terms.after(number, "change:new", "more")
        if noun.is_(*nouns) and number.number > 0:
            terms.remove(number)
            return number.number, noun
    return None


def inner_query(terms: Terms, draft: Draft, *subjects: str, named: bool = False) -> tuple[Query, Selection]:
    """Plans the rest of the question as an amount of one of these subjects, the first if it names none."""
    if not named and not terms.first(
        "anyone", "subject:people", "subject:buildings", "subject:houses", "subject:roads", "kind", "use"
    ):
        terms.insert(0, Term("subject", subjects[0], subjects[0]))
    query = read_query(terms, draft)
    if query.subject not in subjects or query.measure != "amount" or query.column:
        raise Unclear(f"I can work that out for {' or '.join(subjects)}, in all or by zone, but not in that form.")
    selection = compile_query(query, draft)
    draft.answer = {name: text for name, text in draft.answer.items() if name in ("value", *_ASIDES)} | {
        name: text for name, text in draft.answer.items() if name == f"by_{query.group}"
    }
    return replace(query, notes=()), selection


def lead_with(draft: Draft, value: str, **fields: str) -> None:
    draft.answer = {"value": value, **fields} | {k: v for k, v in draft.answer.items() if k not in ("value", *fields)}


def converted(figure: str, unit: str | None, draft: Draft, name: str = "converted") -> str:
    # Units are factors, and Celsius is an offset.
    expression = "(x - '273.15 K') / '1 K' * '1 °C'" if unit == "°C" else "x"
    return draft.add(name, "calculate", expression=expression, values={"x": figure}, unit=unit) if unit else figure
