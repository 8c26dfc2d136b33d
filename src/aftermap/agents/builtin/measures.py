"""Terms to a query: which figure is wanted."""

from dataclasses import replace

from aftermap.agents.builtin.filters import combined
from aftermap.agents.builtin.guards import require_travel
from aftermap.agents.builtin.query import IMPACT_FACETS, Filter, Measure, Query, Span, Unclear
from aftermap.agents.builtin.ranking import (
    AFFECTED,
    LOWEST,
    by_default_affected,
    compared_sides,
    read_comparison,
    read_ranking,
    read_top,
    require_like_with_like,
)
from aftermap.agents.builtin.shares import split_share
from aftermap.agents.builtin.spans import dimension
from aftermap.agents.builtin.subjects import SUBJECTS
from aftermap.agents.builtin.terms import Term, Terms, misplaced

_NONE = Span(high=0, high_closed=True)
_HARMLESS = (("unaffected",), ("connected",), ("open",), ("observed",))


def read_measure(terms: Terms, query: Query, *, yes_no: bool, of_groups: bool) -> Query:
    """`of_groups`: the question asks for groups, such as zones, rather than for a figure by group."""
    asks = {term.value: term for term in terms.each("ask")}
    unit = terms.one("unit")
    spans = terms.take("span")
    if len(spans) > 1:
        raise misplaced(spans[1])
    threshold = spans[0].span if spans else None
    share = "share" in asks or unit == "%" or bool(threshold and threshold.unit == "%")
    share_of_groups = (
        of_groups
        and "share" in asks
        and terms.after(asks["share"], "link:of", "quantifier").is_("subject:zones", "subject:zone")
        and not terms.first("rank")
    )
    zones = compared_sides(terms)
    comparing = bool(zones)
    if comparing:
        require_like_with_like(terms, zones[-1])
    if share and not share_of_groups:
        filters, part = split_share(terms, grouped=comparing or query.group is not None)
    else:
        filters, part = combined(terms, list(terms.each("filter"))), ()
    terms.take("filter", "ask:what", "ask:share", "ask:amount", "ask:count")
    query = replace(query, filters=filters, part=part, unit=None if unit == "%" else unit, threshold=threshold)
    query = _read_column(terms, query)
    if query.group in ("band", "class", "year"):
        query = by_default_affected(query)

    if query.subject == "patches":
        query = _of_patches(terms, query, yes_no)
    elif query.column in ("minutes", "minutes_before"):
        query = _of_travel_time(terms, query)
    elif comparing and not (of_groups and terms.first("rank")):
        query = read_comparison(terms, query, zones, asks, yes_no)
    elif query.group in ("zone", "year") and "mean" in asks and not (query.part or yes_no or terms.first("rank")):
        terms.take("ask:mean", "ask:size", "ask:length")
        query = replace(query, measure="group_mean")
    elif terms.first("rank") and (query.group or terms.take("ask:where")):
        query = read_ranking(terms, replace(query, group=query.group or "zone"), asks, yes_no)
    elif of_groups or (terms.first("ask:where") and not SUBJECTS[query.subject].named):
        terms.take("ask:where")
        counted = terms.after(asks["count"], "filter", "link:of", "quantifier") if "count" in asks else None
        if counted and not counted.is_(
            "subject:zone", "subject:zones", "subject:areas", "subject:places", "group", "calendar"
        ):
            raise Unclear(f"Ask for '{asks['count'].text} {counted.text}' by zone, or ask which zones have any.")
        measure: Measure = "group_any" if yes_no else "group_count" if "count" in asks else "groups"
        query = _of_groups(
            terms, replace(query, group=query.group or "zone"), "group_share" if share_of_groups else measure
        )
    elif yes_no:
        query = _yes_or_no(terms, query)
    else:
        query = _figure_or_list(terms, query, asks)
    if (
        threshold
        and query.measure not in ("exceeds", "groups", "group_count", "group_any", "group_share")
        and query.threshold
    ):
        raise misplaced(spans[0])
    fully = terms.first("quantifier:fully")
    if fully and query.measure != "all" and (query.group or not query.find("access", "passage")):
        raise misplaced(fully)
    _check_units(query)
    return query


def _read_column(terms: Terms, query: Query) -> Query:
    column = terms.one("column")
    timed = terms.first("ask:time") or (terms.first("ask:long") if query.destinations else None)
    if timed and not query.find("minutes"):
        require_travel(terms, query, timed)
        column = "minutes_before" if terms.take("when") else "minutes"
    if timed:
        terms.take("ask:time", "ask:long")
    before = bool(query.find("minutes") and terms.take("when"))
    if query.find("minutes") or column in ("minutes", "minutes_before"):
        # A travel time says more than that there is a route.
        query = replace(query, filters=_without_connected(query.filters), part=_without_connected(query.part))
    return replace(query, column=column, before=before)


def _without_connected(filters: tuple[Filter, ...]) -> tuple[Filter, ...]:
    return tuple(each for each in filters if each != Filter("access", ("connected",)))


def _of_patches(terms: Terms, query: Query, yes_no: bool) -> Query:
    filters = tuple(each for each in query.filters if each != AFFECTED)
    if query.part:
        raise Unclear("I can count patches and give their sizes, but not their shares.")
    if query.threshold and dimension(query.threshold.unit) == "area":
        filters, query = (*filters, Filter("size", span=query.threshold)), replace(query, threshold=None)
    query = replace(query, filters=filters)
    sized = terms.take("ask:size") or query.unit or any(term.is_("subject:area") for term in terms)
    lowest = bool(terms.first(*LOWEST))
    if terms.take("rank:largest", "rank:smallest", "rank:most", "rank:least", "rank:top") and not yes_no:
        terms.take("ask:which", "ask:list")
        top = read_top(terms)
        measure: Measure = "rank" if top else "min" if lowest else "max"
        return replace(query, measure=measure, column="area_km2", top=top, lowest=lowest, figure_first=True)
    if terms.take("ask:mean"):
        return replace(query, measure="mean", column="area_km2")
    if yes_no:
        return _yes_or_no(terms, query)
    counted = any(term.is_("ask:count") for term in terms) and not query.unit
    return replace(query, column="area_km2" if sized and not counted else None)


def _of_travel_time(terms: Terms, query: Query) -> Query:
    if query.part or (query.group and terms.first("rank")):
        raise Unclear("I can give the average or the longest travel time, in all or by zone.")
    if terms.take("rank:longest", "rank:most"):
        return replace(query, measure="max")
    terms.take("ask:mean")
    return replace(query, measure="mean")


def _of_groups(terms: Terms, query: Query, measure: Measure) -> Query:
    terms.take("ask:which", "ask:list", "ask:size", "ask:length")
    for every in terms.each("quantifier:all"):
        if measure == "group_any" or not terms.after(every, "filter", "link:of").is_(
            "subject:zone", "subject:zones", "subject:areas"
        ):
            raise misplaced(every)
    if none := terms.take("not:none"):
        if query.threshold:
            raise misplaced(none[0])
        return replace(query, measure=measure, threshold=_NONE)
    harmless = next((each for each in query.filters if each.values in (("unaffected",), ("connected",))), None)
    itself = not any(term.is_("subject:people", "subject:area") for term in terms) and query.subject in (
        "area",
        "people",
    )
    if harmless and itself and not query.threshold:
        # A dry zone is one with no flooded ground, not one with some dry ground.
        harm = AFFECTED if harmless.facet == "state" else Filter("access", ("cut_off",))
        filters = tuple(harm if each is harmless else each for each in query.filters)
        terms.take("quantifier:fully")
        return replace(query, measure=measure, filters=filters, threshold=_NONE)
    if fully := terms.first("quantifier:fully"):
        raise misplaced(fully)
    return replace(query, measure=measure)


def _yes_or_no(terms: Terms, query: Query) -> Query:
    if query.group:
        raise Unclear("A yes or no cannot be given by group. Ask how many instead.")
    if query.threshold:
        terms.take("ask:size", "ask:length")
        return replace(query, measure="exceeds")
    if query.part or query.unit or any(term.is_("ask") for term in terms):
        raise Unclear("Ask how much it is, or whether it is more than a stated amount.")
    harmless = any(each.values in _HARMLESS for each in query.filters)
    every = terms.first("quantifier:all", "quantifier:fully") or (harmless and not terms.first("quantifier:any"))
    return replace(query, measure="all" if every and query.find(*IMPACT_FACETS) else "any")


def _figure_or_list(terms: Terms, query: Query, asks: dict[str, Term]) -> Query:
    subject = SUBJECTS[query.subject]
    if subject.dimension == "length":
        # 'How long have they been closed' asks for a time.
        lasting = "long" in asks and terms.after(asks["long"]).text.lower() not in ("is", "are")
        # So may 'how long are the roads closed', unlike 'how long are the closed roads'.
        stated = any(terms.before(t, "verb:lie", "verb:stand").is_("subject") for t in terms if _is_impact(t))
        lasting = lasting or (stated and not query.unit)
        terms.take("ask:length", *([] if lasting else ["ask:long"]))
    if subject.dimension or query.subject == "people":
        terms.take("ask:size")
    compared = query.find("kind", "class", "road_class")
    if query.group is None and terms.first("ask:compare") and compared and len(compared.values) > 1:
        query = replace(query, group=compared.facet)
    if query.group:
        terms.take("ask:compare", "ask:list")
    if query.part:
        return replace(query, measure="share")
    figure = asks.keys() & {"count", "amount", "size", "length", "long"} or query.unit or query.column or query.group
    what = "what" in asks and (
        terms.after(asks["what"], "filter").is_("subject") or terms.after(asks["what"]).is_("filter")
    )
    what |= "what" in asks and terms.after(asks["what"]).text.lower() == "are"
    if subject.named and not figure and (terms.take("ask:which", "ask:list", "ask:where") or what):
        return replace(query, measure="list")
    if query.subject == "roads" and "count" in asks and not query.unit:
        return replace(query, notes=(*query.notes, "roads are measured by length, not counted"))
    return query


def _is_impact(term: Term) -> bool:
    return bool(term.filter and term.filter.facet in ("state", "passage"))


def _check_units(query: Query) -> None:
    subject = SUBJECTS[query.subject]
    own = {"area_km2": "area", "minutes": "time", "minutes_before": "time", "area_m2": "area"}.get(
        query.column or "", subject.dimension
    )
    if query.unit and (dimension(query.unit) != own or query.part):
        raise Unclear(f"That figure of {subject.noun} cannot be given in {query.unit}.")
    if query.threshold and query.threshold != _NONE:
        wanted = "share" if query.part else own
        if dimension(query.threshold.unit) != wanted:
            raise Unclear(f"Give the limit in a unit that fits {'a share' if query.part else subject.noun}.")
