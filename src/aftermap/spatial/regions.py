"""The ground that a layer marks, and the separate patches of a footprint."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Floats, Geometries, Geometry, sum_by
from aftermap.core.errors import InputError
from aftermap.grid.flat import ring_arrays
from aftermap.grid.frames import Frame
from aftermap.grid.lonlat import lonlat_bounds, shift, wrap
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.distance import centroids
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of
from aftermap.spatial.joining import in_batches, joined
from aftermap.spatial.metric import Metric
from aftermap.spatial.polygons import dissolve, polygon_parts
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
    return shapely.multipolygons(joined(polygons, runner))


def connected(
    polygons: Geometries, frame: Frame, *, area: Geometry | None = None, runner: Runner = IN_PROCESS
) -> Geometries:
    """Each connected piece of the polygons inside `area`. Ground that meets only at a corner is not connected."""
    west, _, east, _ = shapely.bounds(polygons).T
    rolled = not frame.pixels and (west == -180).any() and (east == 180).any()
    if rolled:
        polygons, area = _rolled(polygons), area and shapely.union_all(_rolled(np.array([area])))
    polygons = joined(polygons, runner)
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


def patches(footprint: Footprint, *, runner: Runner = IN_PROCESS) -> Features:
    """Connected affected ground inside the area, largest first."""
    frame = footprint.frame
    polygons = connected(footprint.pieces, frame, area=footprint.area, runner=runner)
    measure = partial(_measures, frame, footprint.metric)
    measures = np.concatenate(list(runner.map(measure, in_batches(polygons), "Measuring patches")))
    # Clipping along a shared edge leaves slivers far below the size of any cell.
    order = np.argsort(-measures[:, 0], kind="stable")[: int((measures[:, 0] > 1e-3).sum())]
    measures[:, :2] /= (1e6, 1e3)
    units = patch_units(frame)
    polygons, rows = polygons[order], pd.DataFrame(measures[order], columns=list(units))
    rows.insert(0, "name", pd.array([f"patch {number}" for number in range(1, len(order) + 1)], dtype="str"))
    known = {name: unit for name, unit in units.items() if unit}
    return Features(name="patches", rows=rows.assign(geometry=polygons), units=known, measure="area_km2", frame=frame)


def _measures(frame: Frame, metric: Metric, polygons: Geometries) -> Floats:
    """The columns of `patch_units`, in metres."""
    boxes = shapely.bounds(polygons)
    cut = np.flatnonzero((boxes[:, 2] - boxes[:, 0] > 180) & (not frame.pixels))
    for index in cut:
        boxes[index] = lonlat_bounds(polygons[[index]])
    owner, parts = polygon_parts(polygons)
    points, ring_starts, _ = ring_arrays(parts)
    line = np.repeat(owner, shapely.get_num_coordinates(parts))[:-1]
    start, end = points[:-1], points[1:]
    edge = ~(np.isin(line, cut) & (abs(start[:, 0]) == 180) & (abs(end[:, 0]) == 180))
    edge[ring_starts[1:-1] - 1] = False
    perimeters = sum_by(line[edge], metric.distances(start[edge], end[edge]), len(polygons))
    places = map(shapely.get_coordinates, (shapely.point_on_surface(polygons), centroids(polygons, frame)))
    return np.column_stack([metric.areas(polygons), perimeters, *places, boxes])


def _rolled(geometries: Geometries) -> Geometries:
    """The western hemisphere moved a turn east, so that the two sides of the antimeridian meet."""
    _, polygons = polygon_parts(geometries)
    western = shapely.bounds(polygons)[:, 2] < 0
    polygons[western] = shift(polygons[western], 360)
    return polygons


def _marked(unmarked: tuple[int, ...], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return (~np.isnan(values) & ~np.isin(values, unmarked)).astype(np.uint8)
