"""A subject to the steps that give its rows, and filters to conditions on them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

from aftermap.agents.builtin import grades, regions, severity, uses
from aftermap.agents.builtin.contradictions import refuse_contradictions
from aftermap.agents.builtin.drafting import Draft, Where, condition
from aftermap.agents.builtin.names import features_of, flood_classes, levels_of
from aftermap.agents.builtin.query import Filter, Query, Refusal, Span, Unclear
from aftermap.agents.builtin.subjects import GROUPINGS, SUBJECTS
from aftermap.core.text import listing
from aftermap.core.units import conversion
from aftermap.layers.vocabulary import HEALTH_KINDS
from aftermap.plans.references import literal
from aftermap.spatial.bands import Bands

_COLUMNS = {
    "class": "band",
    "year": "band",
    "place_kind": "kind",
    "road_name": "name",
    "size": "area_km2",
    "quadrant": "zone",
}
# Moves a depth past itself in single precision, to put it on the other side of a break.
_HAIR = 1e-6
_NO_DEPTH = "There is no depth layer, so depths are not known. Give one with --layer flood_depth=PATH."


@dataclass(frozen=True)
class Selection:
    """A reference to rows, and the conditions that each filter puts on them."""

    rows: str
    conditions: dict[Filter, Where] = field(default_factory=dict)

    def where(self, filters: Iterable[Filter]) -> Where:
        return [condition for each in filters for condition in self.conditions[each]]


def within(column: str, span: Span) -> Where:
    return [condition(column, f"{end!r} {span.unit}" if span.unit else end, op) for op, end in span.tests()]


def select(query: Query, draft: Draft) -> Selection:
    _check_fit(query, draft)
    draft.about_hazard = query.needs_hazard
    regions.divide(query, draft)
    step, rows = _rows(query, draft)
    conditions = {}
    for each in query.conditions:
        if each.facet == "minutes":
            rows, conditions[each] = _minutes(each, rows, "minutes_before" if query.before else "minutes", draft)
        elif each.facet == "near":
            rows, conditions[each] = regions.near(each, query, step, rows, draft)
        elif each.facet in ("intensity", "years"):
            conditions[each] = severity.where(each, query, draft)
        elif each.facet == "use":
            conditions[each] = uses.of_use(each, draft)
        elif each.facet == "layer":
            conditions[each] = regions.in_outline(each)
        else:
            conditions[each] = _where(each, query, draft)
    refuse_contradictions(query)
    if query.spot:
        rows = draft.add("named", "filter_rows", table=rows, where=[condition(query.spot.column, query.spot.key)])
    return Selection(rows, conditions)


def _check_fit(query: Query, draft: Draft) -> None:
    subject, event = SUBJECTS[query.subject], draft.event
    for each in query.conditions:
        if each.facet not in subject.facets:
            what = listing(each.values).replace("_", " ") if each.values else each.facet
            hint = " Ask which roads are closed instead." if query.subject == "roads" else ""
            raise Unclear(f"I cannot select {subject.noun} by '{what}'.{hint}")
    if query.group and not set(GROUPINGS[query.group].facets) & set(subject.facets):
        raise Unclear(f"I cannot group {subject.noun} by {GROUPINGS[query.group].noun}.")
    if (
        (query.find("depth") or query.group == "band")
        and not event.has("flood_depth")
        and query.hazard.key != "tsunami"
    ):
        raise Refusal(_NO_DEPTH)
    if query.group == "class" and not (flood_classes(event) if query.hazard.key == "flood" else draft.legend()[1:]):
        raise Refusal(f"The {query.hazard.noun} layer has no classes.")
    if (query.group == "zone" or query.find("zone")) and not event.has("zones"):
        raise Refusal("There is no zones layer. Give one with --layer zones=PATH.")
    banded = query.find("depth", "class", "intensity", "years", "year") or query.group in ("band", "class", "year")
    if banded and (query.travels or query.find("passage")):
        raise Unclear(
            "I cannot combine a depth, intensity, class or year with access or closures. Ask about each in turn."
        )


def _rows(query: Query, draft: Draft) -> tuple[str, str]:
    """The step that gives them, and the reference."""
    subject = SUBJECTS[query.subject]
    step, origins = subject.step, f"@{subject.role}"
    if query.subject == "facilities":
        origins = "@facilities" if query.spot else "$all_facilities"
        kinds = [kind for each in query.filters if each.facet == "kind" and not each.negated for kind in each.values]
        if kinds:
            draft.amend("all_facilities", shelters="@shelters?", kinds=[literal(kind) for kind in kinds])
        draft.amend(step, layer=origins)
    if query.graded and query.subject in ("buildings", "facilities", "shelters"):
        alone = not (query.needs_hazard or query.find("near"))
        origins = grades.graded(origins, str(subject.role), draft, zones=alone)
        if alone:
            return step, origins
        if query.travels:
            raise Unclear("I cannot combine damage grades with access. Ask about each in turn.")
        draft.amend(step, layer=origins)
    if query.travels:
        if query.destinations:
            draft.amend("destinations", destinations=[literal(kind) for kind in query.destinations])
        draft.amend("people_access", origins=origins)
        step = "places_access" if query.subject == "places" else "people_access"
    if query.subject == "bridges":
        return step, _bridges(query, draft)
    if query.subject == "roads":
        asked = [
            name for each in query.conditions if each.facet == "road_class" and not each.negated for name in each.values
        ]
        if not set(asked) <= set(draft.setting("road_classes")):
            if query.find("passage") or any(each.facet == "road_class" for each in query.part):
                raise Refusal(f"Not counted as roads: {listing(asked)}. Add them with --set road_classes=...")
            draft.amend(step, road_classes=asked)
    if query.subject != "patches" and not query.travels:
        regions.free_of_hazard(query, step, draft)
    return step, f"${step}.rows"


def _bridges(query: Query, draft: Draft) -> str:
    roads = features_of(draft.event, "roads")
    if roads is not None and not roads.column("bridge").any():
        raise Refusal(f"{roads.title} marks no bridge, so nothing is known of bridges.")
    graded = roads is not None and "grade" in roads.header
    if query.graded or (graded and not query.needs_hazard):
        if query.needs_hazard:
            raise Unclear("Ask for bridges by damage grade, or for those that are unverified, but not both at once.")
        bridges = draft.add("bridges", "filter_rows", table="@roads", where=[condition("bridge", True)])
        draft.notes.append("each line that is marked as a bridge counts as one")
        return grades.graded(bridges, "roads", draft, zones=True)
    if query.find("zone", "quadrant") or query.group in ("zone", "quadrant"):
        raise Unclear("I can tell bridges apart by zone only by their damage grade.")
    asked = {value for each in query.conditions if each.facet != "road_class" for value in each.values}
    # A bridge that is graded as damaged is closed, and so is not among the unverified.
    if query.part or not asked or not asked <= {"unverified", "affected"} or (graded and "unverified" not in asked):
        raise Refusal(
            "Of bridges, I can tell only which stand over floodwater with their state unknown, or their grade. "
            "Ask 'How many bridges are unverified?' or 'How many bridges are destroyed?'"
        )
    return "$closures.unverified_bridges"


def _where(each: Filter, query: Query, draft: Draft) -> Where:
    column, values = _COLUMNS.get(each.facet, each.facet), each.values
    if each.facet == "grade":
        return [condition("grade", values or None, "!=" if each.negated else "=")]
    if each.facet == "depth" and query.hazard.key == "tsunami":
        return severity.where(each, query, draft)
    if each.span:
        return (
            [condition("band", _depth_bands(each.span, query, draft))]
            if each.facet == "depth"
            else within(column, each.span)
        )
    if each.facet == "passage" or (each.facet == "state" and query.subject == "bridges"):
        return []
    if each.facet == "kind":
        if each in query.filters and not each.negated:
            return []
        values = tuple(kind for value in values for kind in (HEALTH_KINDS if value == "health" else (value,)))
        held = [*levels_of(draft.event, "facilities", "kind"), *levels_of(draft.event, "buildings", "kind")]
        values = _present(values, held, "facility of the kind")
    if each.facet == "road_class" and draft.event.has("roads"):
        values = _present(values, levels_of(draft.event, "roads", "road_class"), "road of the class")
    if each.facet == "state" and "observed" in values:
        values = tuple(dict.fromkeys(["affected", "unaffected", *(value for value in values if value != "observed")]))
    flooded = [condition("state", "affected")] if each.facet == "class" and each.negated else []
    return [condition(column, values, "!=" if each.negated else "="), *flooded]


def _present(values: tuple[str, ...], held: list[str], noun: str) -> tuple[str, ...]:
    if not (present := tuple(value for value in values if value in held)):
        raise Refusal(f"The layers hold no {noun} {listing(values, joiner='or')}. They have: {listing(held)}.")
    return present


def _minutes(each: Filter, rows: str, column: str, draft: Draft) -> tuple[str, Where]:
    assert each.span
    if not each.negated:
        return rows, within(column, each.span)
    # Those with no route at all have no time, and are not within it either.
    test = " and ".join(f"{column} {op} '{end!r} {each.span.unit}'" for op, end in each.span.tests())
    return draft.add("timed", "add_column", table=rows, name="in_time", expression=test), [
        condition("in_time", True, "!=")
    ]


def _depth_bands(span: Span, query: Query, draft: Draft) -> tuple[str, ...]:
    """Cuts the flood at the span's ends, and gives the bands between them."""
    if sum(each.facet == "depth" for each in query.conditions) > 1:
        raise Unclear("I can apply one range of depths at a time.")
    if any(each.facet == "state" and each.values != ("affected",) for each in query.conditions):
        raise Refusal("Only flooded ground has a depth. Ask about the depth and the other state in turn.")
    factor, floor = conversion(span.unit, "m"), draft.setting("min_depth_m")
    low, high = round(span.low * factor, 9), round(span.high * factor, 9)
    if any(end * factor > 100 for _, end in span.tests()):
        raise Refusal("A depth can be at most 100 m.")
    from_break = span.low_closed if low > floor else math.isfinite(high) and not span.high_closed
    if math.isfinite(high) and span.high_closed == from_break:
        high *= 1 + _HAIR if from_break else 1 - _HAIR
    if math.isfinite(low) and (low < floor or (low == floor and span.low_closed)):
        low = floor = low * (1 - _HAIR) if span.low_closed else low
        draft.amend("hazard", min_depth_m=floor)
    if high <= floor:
        raise Refusal(
            f"Water no deeper than {floor:g} m does not count as flood. Change that with --set min_depth_m=0."
        )
    ends = [end for end in (low, high) if floor < end < math.inf]
    breaks = draft.setting("depth_bands_m")
    if not set(ends) <= set(breaks):
        breaks = sorted(
            {*ends, *(each for each in breaks if query.group == "band" and all(abs(each - end) > 1e-4 for end in ends))}
        )
        draft.amend("hazard", depth_bands_m=breaks)
    if from_break:
        draft.amend("hazard", band_edges="from")
    bands = Bands.above(floor, breaks, "m", from_break=from_break)
    return tuple(label for label, start in zip(bands.labels, bands.breaks, strict=True) if low <= start < high)
