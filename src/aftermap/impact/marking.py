"""The footprint of the part of a layer that is selected, and the ways to narrow it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.hazard import GAP, PERMANENT, footprint_of_polygons, footprint_of_raster
from aftermap.impact.overlap import require_near
from aftermap.impact.selection import AFFECTED, UNAFFECTED_CLASSES, ByClass, ByValue, ByYear
from aftermap.impact.years import years_of
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import NOT_OBSERVED, PERMANENT_WATER, UNAFFECTED_CLASS, YEAR
from aftermap.perception.computed import first_band_notes
from aftermap.spatial.cell_units import require_possible
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.polygons import dissolve, intersect, subtract
from aftermap.spatial.regions import patches
from aftermap.spatial.tracing import trace


def unit_of(selection: ByValue | ByYear | ByClass) -> str | None:
    return selection.unit if isinstance(selection, ByValue) else YEAR if isinstance(selection, ByYear) else None


def mark(
    layer: Raster | Features,
    selection: ByValue | ByYear | ByClass,
    hazard: str,
    *,
    projected_from: int,
    runner: Runner = IN_PROCESS,
) -> Footprint:
    if isinstance(selection, ByClass):
        return _of_classes(layer, selection, hazard, runner)
    if isinstance(selection, ByYear):
        years = years_of(layer, selection, projected_from=projected_from, runner=runner)
        footprint = _of_values(layer, selection.column, years.index, hazard, years.labels, runner)
        footprint = footprint.noting(assumptions=years.assumptions, warnings=years.warnings)
    else:
        ranges = selection.ranges
        if ranges.empty:
            raise InputError("No value lies between the thresholds: the lower is not below the upper.")
        for edge in filter(None, (*ranges.edges, ranges.end)):
            require_possible(edge.value, selection.unit)
        footprint = _of_values(layer, selection.column, ranges.index, hazard, ranges.labels, runner)
        source = f", by {selection.setting}" if selection.setting else ""
        footprint = footprint.noting(assumptions=[f"{layer.title}: affected means {ranges.describe()}{source}."])
    # Roads read the intensity of a flood as its depth.
    if hazard == "flood" and layer.role != "flood_depth":
        return replace(footprint, unit=unit_of(selection))
    intensity = layer if isinstance(layer, Raster) else replace(layer, measure=selection.column)
    return replace(footprint, intensity=intensity, unit=unit_of(selection))


def keep_classes(footprint: Footprint, legend: tuple[str, ...]) -> Footprint:
    places = np.array([legend.index(name) if name in legend else -1 for name in footprint.legend], dtype=int)
    classes = places[footprint.classes]
    kept = classes >= 0
    return replace(footprint, pieces=footprint.pieces[kept], classes=classes[kept], legend=legend)


def under_canopy(footprint: Footprint, cover: Raster, min_pct: float, *, runner: Runner = IN_PROCESS) -> Footprint:
    """Affected ground whose cover is not known becomes unobserved."""
    require_near(cover, footprint)
    codes, polygons = trace(cover, partial(_canopy_codes, min_pct), runner=runner)
    owner, _, pieces = intersect(footprint.pieces, polygons[codes == 2])
    _, unknown = subtract(footprint.pieces, polygons)
    note = f"Only ground with a canopy of {min_pct:g} % or more in {cover.title} counts (min_canopy_pct)."
    gaps = np.concatenate([footprint.gaps, unknown])
    return replace(footprint, pieces=pieces, classes=footprint.classes[owner], gaps=gaps).noting(assumptions=[note])


def without_small_patches(footprint: Footprint, min_ha: float, *, runner: Runner = IN_PROCESS) -> Footprint:
    """A patch is measured whole, even where the area cuts it."""
    found = patches(replace(footprint, area=None), runner=runner)
    # Rounded, so that a patch of exactly the limit is not kept by a rounding error.
    small = found.geometries[np.round(found.rows["area_km2"].to_numpy() * 100 / min_ha, 6) <= 1]
    owner, pieces = subtract(footprint.pieces, small)
    note = f"Patches of {min_ha:g} ha or less count as unaffected (min_patch_ha): {len(small):,} of {len(found):,}."
    return replace(footprint, pieces=pieces, classes=footprint.classes[owner]).noting(assumptions=[note])


def _of_values(
    layer: Raster | Features,
    column: str | None,
    index: Callable[[Floats], Ints],
    hazard: str,
    legend: tuple[str, ...],
    runner: Runner,
) -> Footprint:
    if isinstance(layer, Raster):
        footprint = footprint_of_raster(layer, partial(_value_codes, index), hazard, legend, runner=runner)
        return footprint.noting(assumptions=first_band_notes(layer))
    # In single precision, as for a raster.
    values = layer.rows[column].to_numpy(dtype=np.float32, na_value=np.nan)
    return _with_gaps(footprint_of_polygons(layer, index(values), hazard, legend), layer, np.isnan(values))


def _of_classes(layer: Raster | Features, selection: ByClass, hazard: str, runner: Runner) -> Footprint:
    chosen, legend = selection.chosen or (AFFECTED,), selection.legend
    if isinstance(layer, Raster):
        names = layer.legend or {0: UNAFFECTED_CLASS, 1: AFFECTED}
        codes = {value: {NOT_OBSERVED: GAP, PERMANENT_WATER: PERMANENT}.get(name, 0) for value, name in names.items()}
        for code, wanted in enumerate(chosen, start=1):
            values = [wanted] if isinstance(wanted, int) else [v for v, name in names.items() if name == wanted]
            codes |= dict.fromkeys(values, code)
        # Codes chosen in a layer without a legend say nothing against its other values.
        title = layer.title if layer.legend or selection.chosen is None else None
        return footprint_of_raster(layer, partial(_class_codes, codes, title), hazard, legend, runner=runner)
    if selection.column is None:
        return footprint_of_polygons(layer, np.zeros(len(layer), dtype=int), hazard, legend)
    texts = [text and text.removesuffix(".0") for text in layer.texts(selection.column)]
    classes = np.array([legend.index(text) if text in legend else -1 for text in texts], dtype=int)
    unknown = np.array([text in (None, NOT_OBSERVED) for text in texts], dtype=bool)
    left_out = {text for text in texts if text not in (*legend, None, NOT_OBSERVED, *UNAFFECTED_CLASSES)}
    if selection.column == "class" and not left_out:
        # A polygon of the hazard is affected even without a class: it falls in the first, as for a flood.
        blank = np.array([text is None for text in texts], dtype=bool)
        classes[blank], unknown[blank] = 0, False
    return _with_gaps(footprint_of_polygons(layer, classes, hazard, legend), layer, unknown)


def _with_gaps(footprint: Footprint, layer: Features, unknown: Bools) -> Footprint:
    if not unknown.any():
        return footprint
    _, gaps = subtract(dissolve(layer.geometries[unknown]), footprint.pieces)
    note = f"{layer.title}: {counted(int(unknown.sum()), 'polygon')} without a value, counted as not observed."
    return replace(footprint, gaps=gaps).noting(warnings=[note])


def _value_codes(index: Callable[[Floats], Ints], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return np.where(np.isnan(values), GAP, index(values) + 1).astype(np.uint8)


def _class_codes(codes: Mapping[int, int], title: str | None, values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """With a `title`, a value that has no code is an error; without, it is unaffected."""
    explained = np.isnan(values)
    result = np.where(explained, GAP, 0).astype(np.uint8)
    for value, code in codes.items():
        matching = values == value
        result[matching] = code
        explained |= matching
    if title and not explained.all():
        raise InputError(
            f"{title}: holds the value {values[~explained][0]:g}, which is not in its legend. "
            "State a `legend`, or the `unit` of its values, in event.toml."
        )
    return result


def _canopy_codes(min_pct: float, values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return (~np.isnan(values)).astype(np.uint8) + (values >= np.float32(min_pct))
