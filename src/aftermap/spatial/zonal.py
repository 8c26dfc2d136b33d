"""A raster's statistics over pieces of ground, or at points."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, sum_by
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.spatial.coverage import Coverage, map_coverage
from aftermap.spatial.distribution import Counts, Moments, usable, weighted_percentile
from aftermap.spatial.metric import ELLIPSOID, Metric, Planar

# Percentiles are exact up to this many distinct values, over all groups. Past it, values are rounded to fit.
MOST_VALUES = 2_000_000
_FEWEST_STEPS, _MOST_STEPS = 256, 65_536


@dataclass(frozen=True, eq=False)
class Described:
    """A row for each group, and a last one for them all. `peak` is the index of a cell, or of a point."""

    rows: pd.DataFrame
    # Into how many steps each group's range was cut for its percentiles; None where they are exact.
    steps: int | None = None


def describe_ground(
    raster: Raster, shapes: Geometries, groups: Ints, count: int, *, percent: float, runner: Runner = IN_PROCESS
) -> Described:
    """Cells are weighted by the fraction covered. Shapes must not overlap; None stands for the whole raster."""
    nothing = np.empty(0, dtype=int)
    empty = Coverage(nothing, nothing, nothing, np.empty(0), np.empty(0))
    gather = partial(_gather, raster.grid.shape[1], count)
    moments, exact = gather(empty)
    counts: Counts | None = exact
    for more_moments, more_counts in map_coverage(raster, shapes, groups, gather, runner=runner):
        moments = moments.plus(more_moments)
        counts = counts.plus(more_counts) if counts is not None else None
        if counts is not None and len(counts.value) > MOST_VALUES:
            counts = None
    steps = None
    if counts is None:
        steps = int(np.clip(MOST_VALUES // (count + 1), _FEWEST_STEPS, _MOST_STEPS))
        rounded = partial(_gather_rounded, count, moments.low, (moments.high - moments.low) / steps)
        counts = reduce(Counts.plus, map_coverage(raster, shapes, groups, rounded, runner=runner))
    return Described(_rows(moments, counts, percent, _share_on_grid(raster, shapes, groups, count)), steps)


def describe_values(values: Floats, *, percent: float) -> Described:
    """One row, for values of equal weight."""
    group, weight = np.zeros(len(values), dtype=int), np.ones(len(values))
    known = ~np.isnan(values)
    moments = Moments.of(group, values, weight, np.arange(len(values)), 1)
    return Described(_rows(moments, Counts.of(group[known], values[known], weight[known]), percent, np.ones(1)))


def as_stored(values: Floats) -> Floats:
    """Through text, so that a stored 8.72 is reported as 8.72."""
    return values.astype(np.float32).astype(str).astype(float)


def _with_whole(count: int, cells: Coverage) -> tuple[Ints, Floats, Floats]:
    """Each cell twice: in its own group, and in the last, which holds all."""
    group = np.r_[cells.group, np.full(len(cells.group), count)].astype(int)
    return group, np.tile(cells.value, 2), np.tile(cells.fraction, 2)


def _gather(width: int, count: int, cells: Coverage) -> tuple[Moments, Counts]:
    group, value, weight = _with_whole(count, cells)
    known = usable(value, weight)
    moments = Moments.of(group, value, weight, np.tile(cells.row * width + cells.col, 2), count + 1)
    return moments, Counts.of(group[known], value[known], weight[known])


def _gather_rounded(count: int, low: Floats, step: Floats, cells: Coverage) -> Counts:
    group, value, weight = _with_whole(count, cells)
    known = usable(value, weight)
    group, value, weight = group[known], value[known], weight[known]
    size = np.where(step > 0, step, 1)[group]
    return Counts.of(group, low[group] + np.round((value - low[group]) / size) * size, weight)


def _share_on_grid(raster: Raster, shapes: Geometries, groups: Ints, count: int) -> Floats:
    metric: Metric = Planar(1) if raster.frame.pixels else ELLIPSOID
    outline = raster.grid.outline()
    shapely.prepare(outline)
    shapes = np.where(shapely.is_missing(shapes), outline, shapes)
    whole = metric.areas(shapes)
    inside, crossing = whole.copy(), ~shapely.covers(outline, shapes)
    inside[crossing] = metric.areas(shapely.intersection(shapes[crossing], outline))
    inside, whole = (np.r_[sum_by(groups, areas, count), areas.sum()] for areas in (inside, whole))
    return np.divide(inside, whole, out=np.full(count + 1, np.nan), where=whole > 0)


def _rows(moments: Moments, counts: Counts, percent: float, on_grid: Floats) -> pd.DataFrame:
    groups = list(counts.by_group(len(on_grid)))
    rows = pd.DataFrame(
        {
            "mean": moments.mean,
            "min": as_stored(moments.low),
            "max": as_stored(moments.high),
            "sum": moments.total,
            "std": moments.std,
            "median": [weighted_percentile(*group, 50) for group in groups],
            "percentile": [weighted_percentile(*group, percent) for group in groups],
            "commonest": [values[weights.argmax()] if len(values) else np.nan for values, weights in groups],
            "peak": moments.peak,
        }
    )
    rows.loc[moments.weight == 0] = np.nan
    observed = 100 * on_grid * moments.weight / np.maximum(moments.covered, 1e-300)
    # Cell fractions come in single precision.
    return rows.assign(observed_pct=np.where(observed > 99.9999, 100, observed))
