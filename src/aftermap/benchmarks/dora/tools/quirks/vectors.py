"""Published faults of the vector and POI tools."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from aftermap.benchmarks.dora.tools.placeholders import at_path
from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.spatial.pairing import overlap_groups
from aftermap.spatial.polygons import grouped

# Given to every projected place, whatever the raster's own pixel size.
POI_PIXEL_SIZE_M = 0.8
_SPHERE_RADIUS_M = 6_371_000


def merged_before_counting(polygons: Geometries) -> tuple[Ints, Geometries]:
    """Overlapping polygons count as one, so buffered buildings are undercounted.

    Gives each one's largest member, and its shape, in order of the earliest members.
    """
    group = overlap_groups(polygons)
    rows, shapes, areas = np.arange(len(polygons)), polygons.copy(), shapely.area(polygons)
    kept = np.bincount(group)[group] == 1
    crowded = rows[~kept]
    for each in grouped(group[crowded]):
        members = crowded[each]
        kept[members[0]] = True
        rows[members[0]] = members[np.argmax(areas[members])]
        shapes[members[0]] = shapely.union_all(polygons[members])
    return rows[kept], shapes[kept]


def distances_as_if_degrees(geometries: Geometries, latitude: float, longitude: float) -> Floats:
    """Metres on a sphere to each centroid, whose x and y are read as degrees whatever the layer's frame."""
    x, y = np.radians(shapely.bounds(shapely.centroid(geometries))[:, :2]).T
    lat, lon = np.radians([latitude, longitude])
    haversine = np.sin((y - lat) / 2) ** 2 + np.cos(lat) * np.cos(y) * np.sin((x - lon) / 2) ** 2
    return np.asarray(2 * _SPHERE_RADIUS_M * np.arcsin(np.sqrt(np.clip(haversine, 0, 1))))


def truncated_pixels(x: Floats, y: Floats, transform: Any) -> tuple[Floats, Floats]:
    """Rows and columns, cut toward zero and without rotation: a point just above or left of the raster is in it."""
    return np.trunc((transform.f - y) / -transform.e) + 0.0, np.trunc((x - transform.c) / transform.a) + 0.0


def damage_class(record: Any, *, bands_to_ten: bool = False) -> int | None:
    """The one sampled value; of several, the number of the brightest band. `filter_by_intact` knows ten bands only."""
    values = at_path(record, "last_obs.pixel_values")
    if not isinstance(values, Mapping) or not values or None in values.values():
        return None
    key = max(values, key=values.__getitem__)
    return int(values[key] if len(values) == 1 and (not bands_to_ten or 1 <= int(key) <= 10) else key)
