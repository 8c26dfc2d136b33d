"""Catching a layer from another place, which would otherwise give a confident zero."""

import numpy as np
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import ELLIPSOID

# A few hospitals can all lie outside a flood; a layer with nothing this close is of somewhere else.
_NEAR_KM = 20


def require_near(layer: Raster | Features, footprint: Footprint) -> None:
    if not layer.frame.matches(footprint.frame):
        raise InputError(f"{layer.title} is in {layer.frame}, but {footprint.title} is in {footprint.frame}.")
    mapped = mapped_ground(footprint)
    if footprint.frame.pixels or not len(mapped):
        return
    shapes = np.array([layer.grid.outline()]) if isinstance(layer, Raster) else layer.geometries
    shapes = shapes[shapely.is_geometry(shapes)]
    if len(shapes) and (distance := _gap_km(shapes, mapped)) > _NEAR_KM:
        raise InputError(
            f"{layer.title}: does not overlap {footprint.title}; it lies {distance:,.0f} km away. Check that it is "
            "the right file and CRS, and that longitude and latitude are not swapped."
        )


def mapped_ground(footprint: Footprint) -> Geometries:
    """The ground that figures are about, as far as the footprint knows it."""
    bounding = [shape for shape in (footprint.area, footprint.extent) if shape is not None]
    return np.array(bounding[:1]) if bounding else np.concatenate([footprint.pieces, footprint.gaps])


def _gap_km(first: Geometries, second: Geometries) -> float:
    if len(shapely.STRtree(first).query(second, predicate="intersects")[0]):
        return 0.0
    # A sample is enough to tell near from far.
    first = first[:: max(1, len(first) // 2000)]
    i, j = shapely.STRtree(second).query_nearest(first, all_matches=False)
    ends = shapely.get_coordinates(shapely.shortest_line(first[i], second[j]))
    return float(ELLIPSOID.distances(ends[::2], ends[1::2]).min() / 1000)
