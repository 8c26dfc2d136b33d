"""The ground that a layer marks, and the separate patches of a footprint."""

from functools import partial

import numpy as np
import pandas as pd
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Geometry
from aftermap.core.errors import InputError
from aftermap.grid.lonlat import shift, wrap
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import Footprint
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
    return shapely.multipolygons(dissolve(polygons))


def patches(footprint: Footprint) -> Features:
    """Connected affected ground inside the area, largest first. Ground that meets only at a corner is not connected."""
    polygons = footprint.pieces
    west, _, east, _ = shapely.bounds(polygons).T
    rolled = not footprint.frame.pixels and (west == -180).any() and (east == 180).any()
    area = footprint.area
    if rolled:
        polygons, area = _rolled(polygons), area and shapely.union_all(_rolled(np.array([area])))
    polygons = dissolve(polygons)
    if area is not None:
        shapely.prepare(area)
        crossing = ~shapely.contains(area, polygons)
        polygons[crossing] = shapely.intersection(polygons[crossing], area)
        _, polygons = polygon_parts(polygons)
    polygons = wrap(polygons) if rolled else polygons
    areas = footprint.metric.areas(polygons)
    # Clipping along a shared edge leaves slivers far below the size of any cell.
    order = np.argsort(-areas, kind="stable")[: int((areas > 1e-3).sum())]
    middle = shapely.get_coordinates(shapely.point_on_surface(polygons[order]))
    x, y = ("x", "y") if footprint.frame.pixels else ("longitude", "latitude")
    rows = pd.DataFrame(
        {
            "name": pd.array([f"patch {number}" for number in range(1, len(order) + 1)], dtype="str"),
            "area_km2": areas[order] / 1e6,
            x: middle[:, 0],
            y: middle[:, 1],
            "geometry": polygons[order],
        }
    )
    return Features(name="patches", rows=rows, units={"area_km2": "km2"}, measure="area_km2", frame=footprint.frame)


def _rolled(geometries: Geometries) -> Geometries:
    """The western hemisphere moved a turn east, so that the two sides of the antimeridian meet."""
    _, polygons = polygon_parts(geometries)
    western = shapely.bounds(polygons)[:, 2] < 0
    polygons[western] = shift(polygons[western], 360)
    return polygons


def _marked(unmarked: tuple[int, ...], values: NDArray[np.float32]) -> NDArray[np.uint8]:
    return (~np.isnan(values) & ~np.isin(values, unmarked)).astype(np.uint8)
