"""Measures that hold groups against each other: rankings and comparisons."""

from dataclasses import replace

from aftermap.agents.builtin.filters import with_facet
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Measure, Query, Unclear
from aftermap.agents.builtin.terms import Term, Terms, misplaced

LOWEST = ("rank:least", "rank:smallest", "rank:bottom", "more:less")
AFFECTED = Filter("state", ("affected",))


def compared_sides(terms: Terms) -> list[Term]:
    """The zones, years, grades, kinds or classes that the question holds against each other."""
    for facet in ("zone", "year", "grade", "class", "kind", "road_class"):
        sides = [term for term in with_facet(terms, facet) if term.filter and not term.filter.negated]
        cues = ("ask:compare", "rank") if facet == "zone" else ()
        if len(sides) > 1 and terms.first("more", "ask:difference", "ask:ratio", *cues):
            if any(term.filter and (len(term.filter.values) != 1 or "health" in term.filter.values) for term in sides):
                raise Unclear(f"'{sides[0].text}' and '{sides[1].text}' cannot be compared as two single classes.")
            return sides
    return []


def require_like_with_like(terms: Terms, second: Term) -> None:
    """'More flooded in A than live in B' holds two different figures against each other."""
    than = terms.first("link:than")
    if not than or not second.filter or second.filter.facet != "zone":
        return
    left, right = terms[: terms.index(than)], terms[terms.index(than) : terms.index(second)]
    impacts = with_facet(terms, *IMPACT_FACETS)
    first_has, second_has = ({term.filter for term in side if term in impacts} for side in (left, right))
    restated = any(term.is_("subject") or term.text.lower().startswith(("live", "reside")) for term in right)
    later = any(term not in left for term in impacts)
    if first_has != second_has and (second_has or (restated and not later)):
        raise Unclear(f"Ask for the same figure on both sides of '{than.text}'.")


def read_comparison(terms: Terms, query: Query, zones: list[Term], asks: dict[str, Term], yes_no: bool) -> Query:
    lowest = bool(terms.first(*LOWEST))
    if query.group and zones[0].filter and query.group != zones[0].filter.facet:
        raise Unclear("I can compare two things in all, but not group by group.")
    than = terms.first("link:than")
    query = replace(
        by_default_affected(query)
        if query.subject == "area"
        and terms.first("more:more")
        and any(t.text.lower() in ("worse", "harder") for t in terms)
        else query,
        group=zones[0].filter.facet if zones[0].filter else None,
        lowest=lowest,
    )
    terms.take("more:more", "more:less", "rank:most", "rank:least", "rank:largest", "rank:smallest", "rank:longest")
    terms.take("ask:compare", "ask:difference", "ask:which", "ask:where", "ask:size", "ask:length", "ask:who")
    measure: Measure = "rank"
    if not yes_no and not lowest and terms.take("ask:ratio"):
        measure = "ratio"
    elif "difference" in asks and not yes_no:
        measure = "gap"
    elif than and yes_no:
        measure = "greater"
    elif than and asks.keys() & {"count", "amount"}:
        measure = "difference"
    elif yes_no and not terms.first("link:or"):
        raise Unclear("Ask whether one zone has more than the other, or which has more.")
    if measure != "rank" and len({term.filter for term in zones}) != 2:
        raise Unclear("I can take the difference between two things only.")
    return replace(query, measure=measure)


def by_default_affected(query: Query) -> Query:
    """'The worst district' is the worst affected."""
    return (
        query
        if query.find(*IMPACT_FACETS) or query.group == "grade"
        else replace(query, filters=(*query.filters, AFFECTED))
    )


def read_top(terms: Terms) -> int | None:
    for number in terms.each("number"):
        beside = terms.before(number).is_("rank") or terms.after(number, "filter").is_(
            "rank", "subject", "group", "calendar", "quadrant"
        )
        if beside and number.number >= 1 and number.number % 1 == 0:
            number.taken = True
            return int(number.number)
    return None


def read_ranking(terms: Terms, query: Query, asks: dict[str, Term], yes_no: bool) -> Query:
    ranks = list(terms.each("rank"))
    lowest = bool(terms.first(*LOWEST))
    if yes_no or (lowest and terms.first("rank:most", "rank:largest", "rank:longest")):
        raise misplaced(ranks[-1])
    top = read_top(terms)
    if (ordinal := terms.first("ordinal")) and terms.after(ordinal).is_("rank") and not top:
        terms.remove(ordinal)
        query = replace(query, place=int(ordinal.value))
    terms.take("rank", "ask:which", "ask:list", "ask:size", "ask:length", "ask:where")
    if any(term.text.lower() in ("worst", "hardest") for term in ranks):
        query = by_default_affected(query)
    nouns = [
        term
        for term in terms
        if term.is_("subject:zone", "subject:zones", "subject:areas", "subject:places", "calendar", "quadrant")
    ]
    several = any(term.is_("rank:order") for term in ranks) or any(t.text.lower().endswith("s") for t in nouns[:1])
    asked_first = any(
        terms.index(asks[ask]) < terms.index(ranks[0]) for ask in ("count", "amount", "share", "size") if ask in asks
    )
    in_one = (
        bool(nouns)
        and terms.before(nouns[0], "rank", "filter", "quantifier").is_("link:in")
        and not asks.keys() & {"which", "list"}
    )
    if (asked_first or in_one) and (top or several) and "which" not in asks and asked_first:
        raise Unclear("I can rank zones, but not add up the leading ones. Ask which they are.")
    # A `top` of 0 keeps every group.
    top = top or (0 if (several and not _with_named_zones(query)) or any(t.is_("rank:order") for t in ranks) else None)
    if query.place > 1 and top is not None:
        raise Unclear("Ask for one place in the ranking, or for the leading ones.")
    return replace(
        query,
        measure="rank",
        top=top,
        lowest=lowest,
        figure_first=(asked_first or in_one) and top is None and "which" not in asks,
    )


def _with_named_zones(query: Query) -> bool:
    return any(each.facet == "zone" and not each.negated for each in query.conditions)
