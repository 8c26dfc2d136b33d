"""Catching a layer from another place, which would otherwise give a confident zero."""

import numpy as np
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import ELLIPSOID
from aftermap.spatial.polygons import any_touching, touching

# A few hospitals can all lie outside a flood; a layer with nothing this close is of somewhere else.
_NEAR_KM = 20
# A layer that surrounds the hazard and comes this close to it is taken to cover it.
_BESIDE_KM = 1


def require_near(layer: Raster | Features, footprint: Footprint) -> None:
    for message in far_away(layer, footprint):
        raise InputError(message)


def far_away(layer: Raster | Features, footprint: Footprint) -> list[str]:
    """A message if the layer is of somewhere else. A layer in another frame is an error."""
    if not layer.frame.matches(footprint.frame):
        raise InputError(f"{layer.title} is in {layer.frame}, but {footprint.title} is in {footprint.frame}.")
    mapped = mapped_ground(footprint)
    if footprint.frame.pixels or not len(mapped):
        return []
    shapes = np.array([layer.grid.outline()]) if isinstance(layer, Raster) else _located(layer)
    if not len(shapes) or (distance := _gap_km(shapes, mapped)) <= _NEAR_KM:
        return []
    return [
        f"{layer.title}: does not overlap {footprint.title}; it lies {distance:,.0f} km away. Check that it is "
        "the right file and CRS, and that longitude and latitude are not swapped."
    ]


def missing_the_hazard(layer: Features, footprint: Footprint) -> list[str]:
    """A warning if the layer stops short of the affected ground, where its zero may only be a gap in the data."""
    shapes, (_, pieces) = _located(layer), footprint.pieces_in_area
    if not len(shapes) or not len(pieces) or any_touching(shapes, pieces):
        return []
    gap_km = 0 if footprint.frame.pixels else _gap_km(shapes, pieces)
    # A handful of sites beside the hazard is the usual case, not a sign of missing data.
    if gap_km < _BESIDE_KM and layer.role in ("facilities", "shelters", "places"):
        return []
    spanned = shapely.convex_hull(shapely.linestrings(np.repeat(shapely.get_coordinates(shapes), 2, axis=0)))
    if gap_km < _BESIDE_KM and touching(pieces, np.array([spanned])).any():
        return []
    nearest = f" (the nearest is {gap_km:,.1f} km away)" if gap_km >= 0.05 else ""
    return [
        f"{layer.title}: none of it overlaps the {footprint.hazard}{nearest}. "
        "Its zero holds only if the file covers the affected ground."
    ]


def mapped_ground(footprint: Footprint) -> Geometries:
    """The ground that figures are about, as far as the footprint knows it."""
    bounding = [shape for shape in (footprint.area, footprint.extent) if shape is not None]
    return np.array(bounding[:1]) if bounding else np.concatenate([footprint.pieces, footprint.gaps])


def _located(layer: Features) -> Geometries:
    shapes = layer.geometries
    return shapes[shapely.is_geometry(shapes)]


def _gap_km(first: Geometries, second: Geometries) -> float:
    if any_touching(first, second):
        return 0.0
    # A sample is enough to tell near from far.
    first = first[:: max(1, len(first) // 2000)]
    i, j = shapely.STRtree(second).query_nearest(first, all_matches=False)
    ends = shapely.get_coordinates(shapely.shortest_line(first[i], second[j]))
    return float(ELLIPSOID.distances(ends[::2], ends[1::2]).min() / 1000)
