"""Graded features, with the ground on which damage was looked for."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Geometry, no_geometries
from aftermap.core.errors import InputError
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.grading import Scale, buildings_of_mask, grade_codes, graded_by, scale_of, with_grades
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import OBSERVED
from aftermap.spatial.combining import common_shape
from aftermap.spatial.distance import centroids
from aftermap.spatial.polygons import subtract, touching
from aftermap.spatial.regions import marked_ground, outline


@dataclass(frozen=True, eq=False)
class Survey:
    features: Features
    # The stated area; and the part of it that a mask covers. None for all ground.
    area: Geometry | None
    mapped: Geometry | None
    gaps: Geometries


def survey_of(
    layer: Raster | Features,
    *,
    scale: Scale,
    within_m: float,
    source: Raster | Features | None = None,
    area: Raster | Features | None = None,
    not_observed: Raster | Features | None = None,
    runner: Runner = IN_PROCESS,
) -> Survey:
    """The buildings of a mask, or the layer's features with the grades they lack taken from `source`."""
    extent, gaps = None, no_geometries()
    if isinstance(layer, Raster):
        (features, gaps), extent = buildings_of_mask(layer, scale, runner=runner), layer.grid.outline()
        if shapely.area(gaps).sum() >= extent.area * (1 - 1e-9):
            raise InputError(f"{layer.title}: has no cell that was observed, so it says nothing about damage.")
        note = f"A building is a group of touching cells of one grade in {layer.title}: adjoining ones count as one."
        features = features.noting(assumptions=[note])
    else:
        features = with_grades(replace(layer, assumptions=(), warnings=()), grade_codes(layer, scale), scale)
        if source is not None and scale_of(source.card()) != scale:
            features = features.noting(warnings=[f"{source.title}: is not used, having no grades on the same scale."])
        elif isinstance(source, Raster):
            (regions, gaps), extent = buildings_of_mask(source, scale, runner=runner), source.grid.outline()
            features = graded_by(features, regions, scale, from_mask=True, within_m=within_m)
        elif source is not None:
            features = graded_by(features, source, scale, from_mask=False, within_m=within_m)
    boundary = None if area is None else outline(area, runner=runner)
    inside, mapped = within(features, boundary), common_shape([boundary, extent])
    if area is not None:
        # A mask shows that its ground holds no building. Features elsewhere may only be the wrong file.
        if (mapped is not None and mapped.is_empty) or (isinstance(layer, Features) and len(layer) and not len(inside)):
            raise InputError(f"{layer.title}: none of it lies in {area.title}. Check that they are of one place.")
        inside = inside.noting(assumptions=[f"Figures are clipped to {area.title}."])
    if not_observed is not None:
        _, hidden = subtract(marked_ground(not_observed, unmarked=(OBSERVED,), runner=runner), gaps)
        gaps = np.concatenate([gaps, hidden])
    return Survey(inside, boundary, mapped, gaps)


def within(layer: Features, area: Geometry | None) -> Features:
    """The features that stand in the area, and those without a location."""
    if area is None:
        return layer
    places = places_of(layer)
    kept = touching(places, np.array([area])) | shapely.is_missing(places)
    return replace(layer, rows=layer.rows[kept].reset_index(drop=True))


def places_of(layer: Features) -> Geometries:
    """Where each feature counts: its centroid, or a point on it if the centroid lies outside."""
    shapes = layer.geometries
    centres = centroids(shapes, layer.frame)
    return np.where(shapely.intersects(shapes, centres), centres, shapely.point_on_surface(shapes))
