"""Forest loss, canopy and optical indices."""

from itertools import combinations

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.benchmarks.suite.composing import Draft, Term, Unfit, part
from aftermap.benchmarks.suite.scenes.deforestation import Forest
from aftermap.benchmarks.suite.scenes.town import cell_boxes, shape_of

_FAMILY = "deforestation"
# Images are stored as 32-bit numbers.
_INDEX_TOLERANCE = 1e-4
_CANOPY_TOLERANCE_PCT = 0.01


def _forest(draft: Draft) -> Forest:
    forest: Forest = draft.scene.facts
    return forest


def _span(draft: Draft) -> tuple[int, int, str]:
    first, last = draft.pick(list(combinations(_forest(draft).years, 2)))
    words = draft.say("from {} to {}", "in {} to {}", "from {} through {}", "over the years {} to {}")
    return first, last, words.format(first, last)


@part("ground", _FAMILY, weight=3)
def forest_loss(draft: Draft) -> Term:
    """In a year, in a span of years, or ever."""
    forest, period = _forest(draft), draft.pick(["year", "year", "span", "span", "ever"])
    if period == "ever":
        words = draft.say("the deforested area", "the forest loss", "the cleared forest", "the area of lost forest")
        return Term(words, draft.step("footprint", layer="@forest_loss"), draft.scene.hazards["forest_loss"])
    if period == "year":
        first = last = draft.pick(forest.years)
        when = f"in {first}"
    else:
        first, last, when = _span(draft)
    what = draft.say("the forest lost", "the area deforested", "the forest cleared", "the woodland felled")
    reference = draft.step("footprint", layer="@forest_loss", years=[first, last])
    return Term(f"{what} {when}", reference, shape_of(forest.lost(first, last)))


@part("ground", _FAMILY, weight=0.5)
def dense_canopy(draft: Draft) -> Term:
    least = draft.pick([50, 60, 70, 75])
    if not (dense := _forest(draft).canopy_pct >= least).any():
        raise Unfit
    words = draft.say(
        f"the area with at least {least} % tree cover",
        f"the land with a canopy of {least} % or more",
        f"the forest of at least {least} % canopy",
        f"the ground with no less than {least} % tree cover",
    )
    return Term(words, draft.step("footprint", layer="@tree_cover", at_least=least), shape_of(dense))


def _index(draft: Draft, name: str, date: str) -> str:
    return draft.step("derive_raster", layer=f"@optical@{date}", what=name)


@part("ground", _FAMILY, dimension="t4", weight=0.6)
def index_drop(draft: Draft) -> Term:
    forest, name, limit = _forest(draft), draft.pick(["ndvi", "nbr"]), draft.pick([0.2, 0.25, 0.3, 0.4])
    before, after = draft.pick(list(combinations(forest.images, 2)))
    drop = forest.index(name, before) - forest.index(name, after)
    if not (drop > limit).any() or np.abs(drop - limit).min() < _INDEX_TOLERANCE:
        raise Unfit
    words = draft.say(
        "the area where {} fell by more than {} from {} to {}",
        "the land whose {} dropped by over {} between {} and {}",
        "the area with a drop in {} above {} from {} to {}",
        "the ground where {} went down by more than {} between {} and {}",
    ).format(name.upper(), limit, before, after)
    baseline, raster = _index(draft, name, before), _index(draft, name, after)
    change = draft.step("compare_rasters", raster=raster, baseline=[baseline], how="drop")
    return Term(words, draft.step("footprint", layer=change, above=limit), shape_of(drop > limit))


@part("name", _FAMILY, dimension="t4", weight=0.8)
def worst_year(draft: Draft) -> Term:
    forest = _forest(draft)
    years, when, chosen = forest.years, "", {}
    if draft.rng.random() < 0.7:
        first, last, span = _span(draft)
        years, when, chosen = [x for x in years if first <= x <= last], f" {span}", {"years": [first, last]}
    cells = {year: int(forest.lost(year, year).sum()) for year in years}
    second, worst = sorted(cells, key=cells.__getitem__)[-2:]
    if cells[worst] == cells[second]:
        raise Unfit
    asked = draft.say(
        f"In which year{when} was most forest lost?",
        f"Which year{when} had the most forest loss?",
        f"What was the worst year for deforestation{when}?",
        f"Name the year{when} that saw the heaviest clearing.",
    )
    area = draft.step("hazard_area", hazard=draft.step("footprint", layer="@forest_loss", **chosen))
    reference = draft.step("rank", table=f"{area}.by_band") + ".first"
    return Term(f"the year of most forest loss{when}", reference, str(worst), asked=asked)


def _mean(draft: Draft, what: str, raster: str, values: NDArray[np.generic], unit: str | None, within: float) -> Term:
    """Over the whole scene, or over some ground."""
    weights, where, chosen = np.ones(values.shape), "over the whole scene", {}
    if draft.rng.random() < 0.7:
        ground = draft.need("ground")
        weights = shapely.area(shapely.intersection(cell_boxes(values.shape), ground.truth))
        where, chosen = f"in {ground.words}", {"footprint": ground.reference}
    asked = draft.say(
        f"What is the mean {what} {where}?",
        f"What is the average {what} {where}?",
        f"Give the mean {what} {where}.",
        f"On average, how high is the {what} {where}?",
    )
    reference = draft.step("zonal_statistics", raster=raster, **chosen) + ".mean"
    truth = float(np.average(values.astype(float), weights=weights))
    return Term(f"the mean {what} {where}", reference, truth, unit, within, asked)


@part("number", _FAMILY, weight=0.7)
def mean_canopy(draft: Draft) -> Term:
    what = draft.say("tree cover", "canopy cover", "canopy", "canopy density")
    return _mean(draft, what, "@tree_cover", _forest(draft).canopy_pct, "%", _CANOPY_TOLERANCE_PCT)


@part("number", _FAMILY, weight=0.7)
def mean_index(draft: Draft) -> Term:
    forest = _forest(draft)
    name, date = draft.pick(["ndvi", "ndvi", "nbr"]), draft.pick(list(forest.images))
    raster = _index(draft, name, date)
    return _mean(draft, f"{name.upper()} on {date}", raster, forest.index(name, date), None, _INDEX_TOLERANCE)


@part("wrong_sensor", _FAMILY)
def backscatter_without_radar(draft: Draft) -> Term:
    band, date = draft.pick(["VV", "VH"]), draft.pick(list(_forest(draft).images))
    where = draft.need("ground").words
    return Term(
        draft.say(
            f"What is the mean {band} backscatter on {date} in {where}?",
            f"What is the average radar backscatter in {where}?",
            f"By how many dB did {band} backscatter fall in {where}?",
            f"How strong is the {band} radar return in {where}?",
        )
    )
