"""Overlay of many polygons at once. Results are single polygons, each with the index of the input it came from."""

from typing import TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Geometries, Ints, no_geometries

Rank = TypeVar("Rank", bound=np.generic)
_POLYGON = shapely.GeometryType.POLYGON
# Intersection takes time in proportion to the vertices of both sides, however small their overlap.
_MOST_VERTICES = 2000


def single_parts(geometries: Geometries) -> tuple[Ints, Geometries]:
    """Every non-empty point, line and polygon inside `geometries`."""
    owner, parts = np.arange(len(geometries)), geometries
    while (shapely.get_type_id(parts) > _POLYGON).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owner = owner[index]
    present = shapely.is_geometry(parts) & ~shapely.is_empty(parts)
    return owner[present], parts[present]


def polygon_parts(geometries: Geometries) -> tuple[Ints, Geometries]:
    owner, parts = single_parts(geometries)
    polygonal = shapely.get_type_id(parts) == _POLYGON
    return owner[polygonal], parts[polygonal]


def grouped(keys: Ints) -> list[Ints]:
    """The indices of each distinct key, in order of key."""
    order = np.argsort(keys, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else []


def dissolve(geometries: Geometries) -> Geometries:
    """The same ground as separate polygons: those that overlap or share an edge become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, polygons = polygon_parts(geometries)
    if len(polygons) < 2:
        return polygons
    first, second = shapely.STRtree(polygons).query(polygons, predicate="intersects")
    links = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(len(polygons),) * 2)
    _, cluster = connected_components(links, directed=False)
    alone = np.bincount(cluster)[cluster] == 1
    touching = polygons[~alone]
    merged = [shapely.union_all(touching[members]) for members in grouped(cluster[~alone])]
    return np.concatenate([polygons[alone], polygon_parts(np.array(merged, dtype=object))[1]])


def subtract(geometries: Geometries, cutters: Geometries) -> tuple[Ints, Geometries]:
    """What is left of each geometry outside all `cutters`."""
    left = geometries.copy()
    if len(geometries) and len(cutters):
        _, cutters = subdivide(cutters)
        target, cutter = shapely.STRtree(cutters).query(geometries, predicate="intersects")
        for pairs in grouped(target):
            index = target[pairs[0]]
            left[index] = shapely.difference(geometries[index], shapely.union_all(cutters[cutter[pairs]]))
    return _without_hairlines(*polygon_parts(left))


def intersect(first: Geometries, second: Geometries) -> tuple[Ints, Ints, Geometries]:
    """The ground common to each pair, possibly in several pieces, with the index on either side."""
    (first_owner, first), (second_owner, second) = subdivide(first), subdivide(second)
    if not len(first) or not len(second):
        return np.empty(0, dtype=int), np.empty(0, dtype=int), no_geometries()
    j, i = shapely.STRtree(first).query(second, predicate="intersects")
    shapely.prepare(second)
    common = first[i]
    crossing = ~shapely.contains_properly(second[j], common)
    common[crossing] = shapely.intersection(common[crossing], second[j[crossing]])
    pair, parts = _without_hairlines(*polygon_parts(common))
    return first_owner[i[pair]], second_owner[j[pair]], parts


def subdivide(geometries: Geometries) -> tuple[Ints, Geometries]:
    """Halve intricate polygons until each is quick to intersect."""
    owner, polygons = polygon_parts(geometries)
    for _ in range(24):
        intricate = shapely.get_num_coordinates(polygons) > _MOST_VERTICES
        if not intricate.any():
            break
        west, south, east, north = shapely.bounds(polygons[intricate]).T
        wide = east - west > north - south
        x, y = (west + east) / 2, (south + north) / 2
        low = shapely.box(west - 1, south - 1, np.where(wide, x, east + 1), np.where(wide, north + 1, y))
        high = shapely.box(np.where(wide, x, west - 1), np.where(wide, south - 1, y), east + 1, north + 1)
        half, parts = polygon_parts(shapely.intersection(np.tile(polygons[intricate], 2), np.concatenate([low, high])))
        owner = np.concatenate([owner[~intricate], np.tile(owner[intricate], 2)[half]])
        polygons = np.concatenate([polygons[~intricate], parts])
    return owner, polygons


def highest_touching(
    geometries: Geometries, polygons: Geometries, ranks: NDArray[Rank], *, otherwise: float = -1
) -> NDArray[Rank]:
    """For each geometry, the highest rank among the polygons it touches; `otherwise` must be below every rank."""
    highest = np.full(len(geometries), otherwise, dtype=ranks.dtype)
    if len(geometries) and len(polygons):
        # Only the querying side is prepared, so the intricate polygons must query: the other way is 100 times slower.
        polygon, geometry = shapely.STRtree(geometries).query(polygons, predicate="intersects")
        np.maximum.at(highest, geometry, ranks[polygon])
    return highest


def touching(geometries: Geometries, polygons: Geometries) -> Bools:
    """Whether each geometry touches any of the polygons."""
    return highest_touching(geometries, polygons, np.zeros(len(polygons), dtype=int)) == 0


def _without_hairlines(owner: Ints, polygons: Geometries) -> tuple[Ints, Geometries]:
    """Drop the slivers, under a millimetre wide, left where two layers draw the same edge: they would expose whatever
    they touch."""
    wide = shapely.area(polygons) > shapely.length(polygons) * 5e-9
    return owner[wide], polygons[wide]
