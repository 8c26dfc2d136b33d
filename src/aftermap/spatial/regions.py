"""The ground that a layer marks, and the separate patches of a footprint."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Geometry, sum_by
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.grid.lonlat import lonlat_bounds, shift, wrap
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.distance import centroids
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of
from aftermap.spatial.polygons import dissolve, polygon_parts
from aftermap.spatial.segments import segments_of
from aftermap.spatial.tracing import trace


def marked_ground(
    layer: Raster | Features, *, unmarked: tuple[str, ...] = (), runner: Runner = IN_PROCESS
) -> Geometries:
    """Polygons that do not overlap: the layer's own, or its cells that have a value, bar those of the classes
    `unmarked`. A 0 is unmarked too, unless the legend gives that part to another value."""
    if isinstance(layer, Raster):
        values = tuple(value for value, name in layer.legend.items() if name in unmarked)
        if not values or 0 not in layer.legend:
            values = (*values, 0)
        return trace(layer, partial(_marked, values), runner=runner)[1]
    return dissolve(layer.geometries)


def outline(layer: Raster | Features, *, runner: Runner = IN_PROCESS) -> Geometry:
    """The marked ground as one geometry."""
    polygons = marked_ground(layer, runner=runner)
    if not len(polygons):
        raise InputError(f"{layer.title}: encloses no ground. An area must be polygons, or a mask with cells above 0.")
    return shapely.multipolygons(dissolve(polygons))


def connected(polygons: Geometries, frame: Frame, *, area: Geometry | None = None) -> Geometries:
    """Each connected piece of the polygons inside `area`. Ground that meets only at a corner is not connected."""
    west, _, east, _ = shapely.bounds(polygons).T
    rolled = not frame.pixels and (west == -180).any() and (east == 180).any()
    if rolled:
        polygons, area = _rolled(polygons), area and shapely.union_all(_rolled(np.array([area])))
    polygons = dissolve(polygons)
    if area is not None:
        shapely.prepare(area)
        crossing = ~shapely.contains(area, polygons)
        polygons[crossing] = shapely.intersection(polygons[crossing], area)
        _, polygons = polygon_parts(polygons)
    return wrap(polygons) if rolled else polygons


def patch_units(frame: Frame) -> dict[str, str | None]:
    """The columns of numbers that describe a patch: its size, a point inside it, its centroid and its bounding box."""
    axes = axes_of(frame)
    box = ("left", "top", "right", "bottom") if frame.pixels else ("west", "south", "east", "north")
    return {"area_km2": "km2", "perimeter_km": "km"} | dict.fromkeys([*axes, *(f"centroid_{a}" for a in axes), *box])


def patches(footprint: Footprint) -> Features:
    """Connected affected ground inside the area, largest first."""
    frame = footprint.frame
    polygons = connected(footprint.pieces, frame, area=footprint.area)
    areas = footprint.metric.areas(polygons)
    # Clipping along a shared edge leaves slivers far below the size of any cell.
    order = np.argsort(-areas, kind="stable")[: int((areas > 1e-3).sum())]
    polygons, boxes = polygons[order], shapely.bounds(polygons[order])
    edges = segments_of(shapely.boundary(polygons))
    if not frame.pixels:
        cut = np.flatnonzero(boxes[:, 2] - boxes[:, 0] > 180)
        for index in cut:
            boxes[index] = lonlat_bounds(polygons[[index]])
        edges = edges[~(np.isin(edges.line, cut) & (abs(edges.start[:, 0]) == 180) & (abs(edges.end[:, 0]) == 180))]
    perimeters = sum_by(edges.line, footprint.metric.distances(edges.start, edges.end), len(polygons))
    points = [
        shapely.get_coordinates(each) for each in (shapely.point_on_surface(polygons), centroids(polygons, frame))
    ]
    units = patch_units(frame)
    rows = pd.DataFrame(np.column_stack([areas[order] / 1e6, perimeters / 1e3, *points, boxes]), columns=list(units))
    rows.insert(0, "name", pd.array([f"patch {number}" for number in range(1, len(order) + 1)], dtype="str"))
    known = {name: unit for name, unit in units.items() if unit}
    return Features(name="patches", rows=rows.assign(geometry=polygons), units=known, measure="area_km2", frame=frame)


def _rolled(geometries: Geometries) -> Geometries:
    """The western hemisphere moved a turn east, so that the two sides of the antimeridian meet."""
    _, polygons = polygon_parts(geometries)
    western = shapely.bounds(polygons)[:, 2] < 0
    polygons[western] = shift(polygons[western], 360)
    return polygons


def _marked(unmarked: tuple[int, ...], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return (~np.isnan(values) & ~np.isin(values, unmarked)).astype(np.uint8)
