"""Footprints made from other shapes: buffers and overlays, in which what was not observed stays unknown."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Geometry, Ints, no_geometries
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted
from aftermap.layers.table import Features
from aftermap.spatial.distance import buffered
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import metric_of
from aftermap.spatial.polygons import dissolve, intersect, polygon_parts, subtract

Overlay: TypeAlias = Literal["intersect", "union", "subtract"]
BUFFER, WITHIN = "buffer", "within reach"
# The hazard and the class of plain polygons, and of a union of unlike footprints.
AREA, INSIDE = "area", "inside"


def buffer_of(source: Features | Footprint, distance_m: float) -> Footprint:
    """The source's own ground and all within `distance_m` of it. Ground that close to what a footprint did not
    observe is not observed either."""
    frame = source.frame
    metric_of(frame, source.title)
    shapes = source.geometries if isinstance(source, Features) else source.pieces
    pieces = buffered(shapes, distance_m, frame)
    result = Footprint(
        hazard=BUFFER,
        title=f"the ground within {distance_m:g} m of {source.title}",
        date=source.date,
        frame=frame,
        pieces=pieces,
        classes=np.zeros(len(pieces), dtype=int),
        legend=(WITHIN,),
    ).noting(assumptions=[f"Within {distance_m:g} m means in a straight line over the ground, not by road."])
    if isinstance(source, Features):
        if not len(pieces):
            raise NotApplicableError(f"{source.title}: holds nothing with a location to measure from.")
        lost = int(shapely.is_missing(shapes).sum())
        note = f"{source.title}: left out for having no location: {counted(lost, 'feature')}."
        return result.noting(warnings=[note] if lost else [])
    unseen, extent = source.gaps, source.extent
    if extent is not None:
        unseen = np.concatenate([unseen, [shapely.boundary(extent)]])
        extent = _as_one(np.concatenate([[extent], pieces]))
    gaps = clipped(subtract(buffered(unseen, distance_m, frame), pieces)[1], extent)[1]
    return replace(result, gaps=gaps, extent=extent, area=source.area)


def footprint_of_shapes(layer: Features) -> Footprint:
    pieces = dissolve(layer.geometries)
    if not len(pieces):
        raise NotApplicableError(f"{layer.title}: holds no polygon. Give points and lines a width with `buffer`.")
    classes = np.zeros(len(pieces), dtype=int)
    return Footprint(
        hazard=AREA,
        title=layer.title,
        date=layer.date,
        frame=layer.frame,
        pieces=pieces,
        classes=classes,
        legend=(INSIDE,),
    )


def overlay_of(first: Footprint, second: Footprint, how: Overlay) -> Footprint:
    """Ground is affected where that is certain, and not observed where it depends on what was not seen. The first
    footprint's classes are kept, except in a union with one of another kind."""
    area = common_shape([first.area, second.area])
    if how == "union" and first.area is not None and second.area is not None and not first.area.equals(second.area):
        area = _as_one(np.array([first.area, second.area]))
        first, second = _unknown_beyond_area(first), _unknown_beyond_area(second)
    if area is not None and area.is_empty:
        raise InputError(f"{first.title} and {second.title} have no mapped ground in common.")
    everything = np.concatenate([first.edges(), second.edges()])
    world = shapely.box(*shapely.total_bounds(everything)) if len(everything) else shapely.Polygon()
    may_first, may_second = _perhaps_affected(first, world), _perhaps_affected(second, world)
    extents = np.array([each.extent for each in (first, second) if each.extent is not None], dtype=object)
    if how == "intersect":
        owner, _, pieces = intersect(first.pieces, second.pieces)
        result = replace(first, pieces=pieces, classes=first.classes[owner])
        possible, extent = intersect(may_first, may_second)[2], _as_one(extents) if len(extents) == 2 else None
    elif how == "subtract":
        owner, pieces = subtract(first.pieces, may_second)
        result = replace(first, pieces=pieces, classes=first.classes[owner])
        possible, extent = subtract(may_first, second.pieces)[1], first.extent
    else:
        result = _union(first, second)
        possible = np.concatenate([may_first, subtract(may_second, may_first)[1]])
        unbounded = [each.pieces for each in (first, second) if each.extent is None]
        extent = _as_one(np.concatenate([extents, *unbounded])) if len(extents) else None
    word = {"intersect": "within", "union": "with", "subtract": "outside"}[how]
    return replace(
        result,
        title=f"{first.title} {word} {second.title}",
        gaps=clipped(subtract(possible, result.pieces)[1], extent)[1],
        extent=extent,
        area=area,
        assumptions=(),
        warnings=(),
    )


def common_shape(shapes: Iterable[Geometry | None]) -> Geometry | None:
    """The ground that all of them hold. None stands for all ground."""
    bounded = [shape for shape in shapes if shape is not None]
    return _as_one(np.array([shapely.intersection_all(bounded)])) if bounded else None


def clipped(polygons: Geometries, boundary: Geometry | None) -> tuple[Ints, Geometries]:
    if boundary is None:
        return np.arange(len(polygons)), polygons
    owner, _, parts = intersect(polygons, np.array([boundary]))
    return owner, parts


def _as_one(polygons: Geometries) -> Geometry:
    return shapely.MultiPolygon(list(dissolve(polygons)))


def _unknown_beyond_area(footprint: Footprint) -> Footprint:
    extent = common_shape([footprint.extent, footprint.area])
    owner, pieces = clipped(footprint.pieces, extent)
    gaps = clipped(footprint.gaps, extent)[1]
    return replace(footprint, pieces=pieces, classes=footprint.classes[owner], gaps=gaps, extent=extent)


def _perhaps_affected(footprint: Footprint, world: Geometry) -> Geometries:
    beyond = no_geometries()
    if footprint.extent is not None:
        _, beyond = polygon_parts(np.array([shapely.difference(world, footprint.extent)]))
    return np.concatenate([footprint.pieces, footprint.gaps, beyond])


def _union(first: Footprint, second: Footprint) -> Footprint:
    """The worse class wins an overlap."""
    shapes, ranks = np.concatenate([first.pieces, second.pieces]), np.r_[first.classes, second.classes]
    if (first.hazard, first.legend) != (second.hazard, second.legend):
        hazard = first.hazard if first.hazard == second.hazard else AREA
        closes_roads = not (first.passable and second.passable)
        first, ranks = replace(first, hazard=hazard, legend=(INSIDE,), closes_roads=closes_roads), np.zeros_like(ranks)
    pieces, classes = no_geometries(), np.empty(0, dtype=int)
    for rank in np.unique(ranks)[::-1]:
        _, added = subtract(dissolve(shapes[ranks == rank]), pieces)
        pieces, classes = np.concatenate([pieces, added]), np.r_[classes, np.full(len(added), rank)]
    _, permanent = subtract(first.permanent, pieces)
    return replace(first, pieces=pieces, classes=classes, permanent=permanent, intensity=None, unit=None)
