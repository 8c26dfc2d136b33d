"""Damage scales, and giving grades to what has none: from a mask, or from the graded building it stands in."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Ints
from aftermap.core.errors import InputError
from aftermap.core.text import counted
from aftermap.grid.frames import Frame
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import EMS_GRADES, NOT_OBSERVED, XBD_GRADES
from aftermap.spatial.distance import nearest_of
from aftermap.spatial.metric import Metric, Planar, metric_of
from aftermap.spatial.polygons import highest_touching, intersect
from aftermap.spatial.regions import connected
from aftermap.spatial.tracing import trace

Scale = tuple[str, ...]
SCALE_NAMES: Mapping[Scale, str] = {EMS_GRADES: "Copernicus EMS", XBD_GRADES: "xBD"}
_BACKGROUND = "background"
# The code of a mask's cells that show a building without a grade, and of those that show nothing.
_UNCLASSIFIED, _UNSEEN = 254, 255


def scale_of(card: Card) -> Scale | None:
    """The scale that a mask's legend or a layer's `grade` is on; None if it has no grades."""
    grade = card.columns.get("grade")
    names: Collection[str] = card.legend if card.kind == "raster" else (grade and grade.levels) or ()
    fitting = [scale for scale in SCALE_NAMES if set(scale) & set(names)]
    if len(fitting) > 1:
        raise InputError(f"{card.name}: mixes the Copernicus EMS and xBD grades, which cannot be compared.")
    return fitting[0] if fitting else None


def grade_codes(layer: Features, scale: Scale) -> Ints:
    """The index of each row's grade in the scale; -1 for none."""
    return np.array([scale.index(text) if text in scale else -1 for text in layer.texts("grade")], dtype=int)


def with_grades(layer: Features, codes: Ints, scale: Scale) -> Features:
    return replace(layer, rows=layer.rows.assign(grade=pd.Categorical.from_codes(codes, scale, ordered=True)))


def buildings_of_mask(mask: Raster, scale: Scale, *, runner: Runner = IN_PROCESS) -> tuple[Features, Geometries]:
    """A building for each group of cells of one grade that share edges; and the ground that has no value."""
    codes = {
        value: scale.index(name) + 1
        if name in scale
        else {_BACKGROUND: 0, NOT_OBSERVED: _UNSEEN}.get(name, _UNCLASSIFIED)
        for value, name in mask.legend.items()
    }
    found, polygons = trace(mask, partial(_mask_codes, mask.title, {0: 0} | codes), runner=runner)
    grades = [*range(len(scale)), -1]
    regions = [connected(polygons[found == (grade + 1 or _UNCLASSIFIED)], mask.frame) for grade in grades]
    rows = pd.DataFrame({"geometry": np.concatenate(regions)})
    layer = Features(name=mask.title, role="buildings", date=mask.date, rows=rows, frame=mask.frame)
    gaps = polygons[found == _UNSEEN]
    return with_grades(layer, np.repeat(grades, [len(each) for each in regions]), scale), gaps


def grades_by_majority(shapes: Geometries, regions: Geometries, codes: Ints) -> Ints:
    """The grade that covers most of each polygon, the worse of equals; of a point or line, the worst it touches."""
    regions, codes = regions[codes >= 0], codes[codes >= 0]
    i, j, parts = intersect(shapes, regions)
    covered = np.zeros((len(shapes), codes.max(initial=0) + 1))
    np.add.at(covered, (i, codes[j]), shapely.area(parts))
    most = covered.max(axis=1, keepdims=True)
    grades = np.where((covered >= most * (1 - 1e-4)) & (most > 0), np.arange(covered.shape[1]), -1).max(axis=1)
    flat = shapely.get_dimensions(shapes) < 2
    grades[flat] = highest_touching(shapes[flat], regions, codes)
    return np.asarray(grades)


def grades_by_building(
    shapes: Geometries, buildings: Geometries, codes: Ints, *, within_m: float, frame: Frame, metric: Metric
) -> Ints:
    """The worst grade among the buildings that each shape stands in or on. A point outside every building takes the
    nearest within `within_m`. An ungraded building gives no grade."""
    grades, placed = np.full(len(shapes), -1), np.zeros(len(shapes), dtype=bool)
    i, j = shapely.STRtree(buildings).query(shapes, predicate="intersects")
    # A neighbour that shares a wall, or overlaps by a digitising error, is another building.
    smaller = np.minimum(shapely.area(shapes[i]), shapely.area(buildings[j]))
    same = shapely.area(shapely.intersection(shapes[i], buildings[j])) >= smaller / 2
    np.maximum.at(grades, i[same], codes[j[same]])
    placed[i[same]] = True
    loose = np.flatnonzero(~placed & (shapely.get_dimensions(shapes) == 0))
    nearest, metres = nearest_of(shapes[loose], buildings, frame, metric)
    close = metres <= within_m
    grades[loose[close]] = codes[nearest[close]]
    return grades


def graded_by(layer: Features, source: Features, scale: Scale, *, from_mask: bool, within_m: float) -> Features:
    """The layer, with each row that has no grade given one from `source` where that can be done."""
    codes, given = grade_codes(layer, scale), grade_codes(source, scale)
    wanting = np.flatnonzero(codes < 0)
    if from_mask:
        codes[wanting] = grades_by_majority(layer.geometries[wanting], source.geometries, given)
        rule = "the grade that covers most of each"
    else:
        codes[wanting] = grades_by_building(
            layer.geometries[wanting],
            source.geometries,
            given,
            within_m=within_m,
            frame=layer.frame,
            metric=metric_or_pixels(layer.frame),
        )
        rule = f"the worst of the buildings that each stands in or on, or for a point the nearest within {within_m:g} m"
    taken = counted(int((codes[wanting] >= 0).sum()), "feature")
    note = f"{layer.title}: grades for {taken} come from {source.title}: {rule}."
    return with_grades(layer, codes, scale).noting(assumptions=[note] if len(wanting) else [])


def metric_or_pixels(frame: Frame) -> Metric:
    """For finding what is near: in an image without a scale, a pixel stands for a metre."""
    return Planar(frame.pixel_size_m or 1) if frame.pixels else metric_of(frame, "")


def _mask_codes(title: str, codes: dict[int, int], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    result = np.full(values.shape, _UNSEEN, dtype=np.uint8)
    for value, code in codes.items():
        result[values == value] = code
    if (stray := ~np.isnan(values) & ~np.isin(values, list(codes))).any():
        raise InputError(
            f"{title}: holds the value {values[stray][0]:g}, which is not in its legend. State a `legend` for it in "
            "event.toml."
        )
    return result
