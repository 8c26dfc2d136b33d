"""Intensities and years, as thresholds of the hazard's footprint."""

import math

from aftermap.agents.builtin.drafting import Draft, Where, condition
from aftermap.agents.builtin.query import Filter, Query, Refusal, Span, Unclear
from aftermap.layers.vocabulary import MICROGRAMS_PER_M3

_THRESHOLDS = {">": "above", ">=": "at_least", "<": "below", "<=": "at_most"}
_LAYERS = {"earthquake": "@shaking", "air_pollution": "@no2"}
_YEARS = range(1900, 2101)
_AFFECTED = condition("state", "affected")


def where(each: Filter, query: Query, draft: Draft) -> Where:
    """Narrows the footprint, so that what is affected is what meets the condition."""
    others = [x for x in query.conditions if x != each and x.facet in ("state", "class", "depth", "intensity", "years")]
    if any(other != Filter("state", ("affected",)) for other in others):
        raise Unclear("I can apply one range of intensities or years at a time, to affected ground.")
    if each in query.part and any(other in query.filters for other in others):
        if each.facet != "years" or not each.span:
            raise Unclear("I can give the share of everything that lies at an intensity. Ask for the figures by class.")
        outside = [str(year) for year in _YEARS if not each.span.low <= year <= each.span.high]
        return [_AFFECTED, condition("band", outside, "!=")]
    if each.values == ("guideline",):
        draft.amend("hazard", layer="@no2", area="@area?")
    elif each.span is None:
        draft.add("shaking", "zonal_statistics", raster="@shaking", area="@area?")
        top = draft.add("top", "calculate", expression="floor(x / '1 MMI')", values={"x": "$shaking.max"})
        draft.amend("hazard", at_least=top)
        draft.answer_later["lowest_intensity"] = top
    elif each.facet == "years":
        limits: dict[str, float | str] = {_THRESHOLDS[op]: end for op, end in each.span.tests()}
        canopy = "@tree_cover?" if query.hazard.key == "forest_loss" else None
        draft.amend("hazard", layer=f"@{query.hazard.roles[0]}", years=None, tree_cover=canopy, area="@area?", **limits)
        draft.amend("hazard", min_canopy_pct=draft.least_canopy())
    else:
        if each.span.unit == "NO2":
            raise Refusal("Give the limit its unit: ug/m3 at ground level, or molec/cm2 or mol/m2 for a column.")
        limits = {_THRESHOLDS[op]: f"{end!r} {each.span.unit}" for op, end in _classes(each.span).tests()}
        layer = _LAYERS.get(query.hazard.key)
        draft.amend("hazard", **limits, **({"layer": layer, "area": "@area?"} if layer else {}))
    return [_AFFECTED]


def meaning_of_affected(draft: Draft) -> list[str]:
    """For the hazards that have no edge of their own, but a threshold."""
    key, event = draft.hazard.key, draft.event
    if key == "earthquake":
        return [f"shaken means MMI {draft.setting('min_mmi'):g} or more"]
    if key == "forest_loss":
        if draft.canopy or draft.setting("min_canopy_pct"):
            return [f"loss counts only where there was {draft.canopy_words('min_canopy_pct')}"]
        return ["all mapped loss counts, whatever the canopy was"]
    if key == "drought" and not event.has("drought"):
        return [f"drought means NDVI {draft.setting('drought_ndvi_drops')[0]:g} or more below its usual value"]
    if key == "air_pollution" and any(x.role == "no2" and x.card().unit != MICROGRAMS_PER_M3 for x in event.layers):
        ratio = draft.setting("no2_ratio_breaks")[0]
        return [f"polluted means {ratio:g} times the usual column or more, which is no health limit"]
    return ["polluted means above the WHO guideline"] if key == "air_pollution" else []


def _classes(span: Span) -> Span:
    """One intensity stands for its whole class."""
    return Span(span.low, math.floor(span.high) + 1, True, False, span.unit) if span.low == span.high else span
