"""The footprint of a flood, from polygons, a mask or a depth grid."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.hazard import GAP, PERMANENT, footprint_of_polygons, footprint_of_raster, limit
from aftermap.impact.overlap import far_away, require_near
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import DRY, NOT_OBSERVED, PERMANENT_WATER
from aftermap.spatial.bands import Bands
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import intersect, subtract
from aftermap.spatial.regions import marked_ground

FLOODED, DEPTH_UNKNOWN = "flooded", "depth unknown"
_UNFLOODED_CLASSES = {DRY: 0, NOT_OBSERVED: GAP, PERMANENT_WATER: PERMANENT}


def flood_footprint(
    *,
    flood: Raster | Features | None = None,
    depth: Raster | Features | None = None,
    bands: Bands,
    area: Raster | Features | None = None,
    not_observed: Raster | Features | None = None,
    permanent_water: Raster | Features | None = None,
    runner: Runner = IN_PROCESS,
) -> Footprint:
    """`bands` starts at the depth, in metres, that water must exceed to count as a flood."""
    if flood is not None:
        footprint = _from_extent(flood, runner)
        if depth is not None:
            require_near(depth, footprint)
            footprint = _with_depths(
                footprint, _from_depth(depth, replace(bands, breaks=(0, *bands.breaks)), runner), bands
            )
    elif depth is not None:
        footprint = _from_depth(depth, bands, runner)
        footprint = footprint.noting(assumptions=[f"Flooded means deeper than {bands.breaks[0]:g} m (min_depth_m)."])
    else:
        raise InputError("A flood needs an extent or a depth layer. State one with --layer flood=PATH.")
    if permanent_water is not None:
        footprint = _without(footprint, permanent_water, runner)
    return limit(footprint, area=area, not_observed=not_observed, runner=runner)


def with_estimated_depth(footprint: Footprint, depth: Raster, bands: Bands, runner: Runner = IN_PROCESS) -> Footprint:
    """The same flood, in depth bands. `depth` is unknown, never shallow, where it would contradict the flood."""
    graded = _with_depths(footprint, _from_depth(depth, replace(bands, breaks=(0, *bands.breaks)), runner), bands)
    return replace(graded, assumptions=footprint.assumptions).noting(
        assumptions=depth.assumptions, warnings=depth.warnings
    )


def flood_legend(extent_classes: tuple[str, ...] | None, bands: Bands | None) -> tuple[str, ...]:
    """The classes of a flood, from those of its extent layer and from its depth bands; None for a layer not given."""
    if bands is not None:
        return bands.labels if extent_classes is None else (DEPTH_UNKNOWN, *bands.labels)
    classes = tuple(name for name in extent_classes or () if name not in _UNFLOODED_CLASSES)
    return classes if len(classes) > 1 else (FLOODED,)


def _from_extent(flood: Raster | Features, runner: Runner) -> Footprint:
    if isinstance(flood, Raster):
        classes = flood.legend or {0: DRY, 1: FLOODED}
        legend = flood_legend(tuple(dict.fromkeys(classes.values())), None)
        codes = {
            value: _UNFLOODED_CLASSES.get(name, legend.index(name) + 1 if name in legend else 1)
            for value, name in classes.items()
        }
        return footprint_of_raster(flood, partial(_mask_codes, flood.title, codes), "flood", legend, runner=runner)
    column = flood.card().columns.get("class")
    legend = flood_legend(column.levels if column else (), None)
    # A polygon without a class falls in the first.
    indices = [legend.index(name) if name in legend else 0 for name in flood.texts("class")]
    return footprint_of_polygons(flood, np.array(indices, dtype=int), "flood", legend)


def _from_depth(depth: Raster | Features, bands: Bands, runner: Runner) -> Footprint:
    if isinstance(depth, Raster):
        footprint = footprint_of_raster(depth, partial(_depth_codes, bands), "flood", bands.labels, runner=runner)
    else:
        # In single precision, as for a raster, so that a stored 0.1 equals a threshold of 0.1.
        depths = depth.rows["depth_m"].to_numpy(dtype=np.float32)
        if (unknown := int(np.isnan(depths).sum())) > 0:
            raise InputError(
                f"{depth.title}: {unknown} of its polygons have no depth. "
                f"Fill them in, or use it as an extent with --layer flood=PATH."
            )
        depth = replace(depth, measure="depth_m")
        footprint = footprint_of_polygons(depth, bands.index(depths), "flood", bands.labels)
    return replace(footprint, intensity=depth, unit="m")


def _with_depths(extent: Footprint, depths: Footprint, bands: Bands) -> Footprint:
    """`depths` has one more band than `bands`, first, for water too shallow to count."""
    _, known, graded = intersect(extent.pieces, depths.pieces)
    _, ungraded = subtract(extent.pieces, depths.pieces)
    deep = depths.classes[known] > 0
    return replace(
        extent,
        title=f"{extent.title} + {depths.title}",
        pieces=np.concatenate([ungraded, graded[deep]]),
        classes=np.concatenate([np.zeros(len(ungraded), dtype=int), depths.classes[known][deep]]),
        legend=flood_legend((), bands),
        intensity=depths.intensity,
        unit="m",
    ).noting(
        assumptions=[
            f"{extent.title} says what is flooded, and {depths.title} how deep. Water no deeper than "
            f"{bands.breaks[0]:g} m (min_depth_m) is left out, and so is depth outside the flood's extent."
        ]
    )


def _without(footprint: Footprint, water: Raster | Features, runner: Runner) -> Footprint:
    permanent = marked_ground(water, unmarked=(DRY, NOT_OBSERVED), runner=runner)
    owner, pieces = subtract(footprint.pieces, permanent)
    return replace(
        footprint,
        pieces=pieces,
        classes=footprint.classes[owner],
        permanent=np.concatenate([subtract(footprint.permanent, permanent)[1], permanent]),
    ).noting(
        assumptions=[f"Permanent water ({water.title}) is not counted as flooded."], warnings=far_away(water, footprint)
    )


def _mask_codes(title: str, codes: dict[int, int], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    result = np.full(values.shape, GAP, dtype=np.uint8)
    explained = np.isnan(values)
    for value, code in codes.items():
        matching = values == value
        result[matching] = code
        explained |= matching
    if not explained.all():
        raise InputError(
            f"{title}: holds the value {values[~explained][0]:g}, which is not in its legend. State a `legend` for it "
            "in event.toml, or use --layer flood_depth=PATH if the values are depths."
        )
    return result


def _depth_codes(bands: Bands, values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.where(np.isnan(values), GAP, bands.index(values) + 1).astype(np.uint8)
