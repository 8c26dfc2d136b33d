"""Overlay of many polygons at once. Results are single polygons, each with the index of the input it came from."""

from typing import TypeVar

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Geometries, Ints, no_geometries
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.meetings import copies, mapped, meeting, strips_of, touching_pairs
from aftermap.spatial.sieve import sifted, worth_sifting

Rank = TypeVar("Rank", bound=np.generic)
_POLYGON, _MULTIPOLYGON = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON
# Intersection takes time in proportion to the vertices of both sides, however small their overlap.
_MOST_VERTICES = 2000
# The side that is cut is first clipped to the other's box, which is much quicker than halving it.
_MOST_CUT_VERTICES = 30_000
# The work that is handed to one core at a time.
_STRIP_VERTICES, _STRIP_SHAPES = 100_000, 40_000


def single_parts(geometries: Geometries) -> tuple[Ints, Geometries]:
    """Every non-empty point, line and polygon inside `geometries`."""
    owner, parts = np.arange(len(geometries)), geometries
    while (several := shapely.get_type_id(parts) > _POLYGON).any():
        # Taking a geometry apart copies it, so single ones are left alone.
        inner, index = shapely.get_parts(parts[several], return_index=True)
        source = np.concatenate([np.flatnonzero(~several), np.flatnonzero(several)[index]])
        order = np.argsort(source, kind="stable")
        owner, parts = owner[source[order]], np.concatenate([parts[~several], inner])[order]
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
    first, second = touching_pairs(polygons)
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
        target, cutter = meeting(geometries, cutters)
        alone = np.bincount(target)[target] == 1
        shapely.prepare(cutters)
        swallowed = shapely.contains_properly(cutters[cutter], geometries[target])
        left[target[swallowed]] = None
        once = alone & ~swallowed
        left[target[once]] = shapely.difference(geometries[target[once]], cutters[cutter[once]])
        again = ~alone & shapely.is_geometry(left[target])
        target, cutter = target[again], cutter[again]
        for pairs in grouped(target):
            index = target[pairs[0]]
            left[index] = shapely.difference(geometries[index], shapely.union_all(cutters[cutter[pairs]]))
    return _without_hairlines(*polygon_parts(left))


def intersect(first: Geometries, second: Geometries, *, runner: Runner = IN_PROCESS) -> tuple[Ints, Ints, Geometries]:
    """The ground common to each pair, possibly in several pieces, with the index on either side."""
    (first_owner, first), (second_owner, second) = polygon_parts(first), subdivide(second)
    if not len(first) or not len(second):
        return np.empty(0, dtype=int), np.empty(0, dtype=int), no_geometries()
    strips = strips_of(first, second, shapely.get_num_coordinates(first), _STRIP_VERTICES)
    found = mapped(_intersect_strip, [(first[i], second[j]) for i, j in strips], runner)
    pairs = [(own[i], other[j], parts) for (own, other), (i, j, parts) in zip(strips, found, strict=True)]
    i, j, parts = map(np.concatenate, zip(*pairs, strict=True))
    return first_owner[i], second_owner[j], parts


def _intersect_strip(job: tuple[Geometries, Geometries]) -> tuple[Ints, Ints, Geometries]:
    (owner, first), second = subdivide(job[0], _MOST_CUT_VERTICES), copies(job[1])
    shapely.prepare(second)
    j, i = shapely.STRtree(first).query(second, predicate="intersects")
    common = first[i]
    crossing = ~shapely.contains_properly(second[j], common)
    common[crossing] = shapely.intersection(common[crossing], second[j[crossing]])
    pair, parts = _without_hairlines(*polygon_parts(common))
    return owner[i[pair]], j[pair], parts


def subdivide(geometries: Geometries, most: int = _MOST_VERTICES) -> tuple[Ints, Geometries]:
    """Halve intricate polygons until each is quick to intersect."""
    owner, polygons = polygon_parts(geometries)
    for _ in range(24):
        intricate = shapely.get_num_coordinates(polygons) > most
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
    geometries: Geometries,
    polygons: Geometries,
    ranks: NDArray[Rank],
    *,
    otherwise: float = -1,
    runner: Runner = IN_PROCESS,
) -> NDArray[Rank]:
    """For each geometry, the highest rank among the polygons it touches; `otherwise` must be below every rank."""

    def judge(shapes: Geometries) -> NDArray[Rank]:
        highest = np.full(len(shapes), otherwise, dtype=ranks.dtype)
        if len(shapes) and len(polygons):
            strips = strips_of(shapes, polygons, np.ones(len(shapes), dtype=int), _STRIP_SHAPES)
            found = mapped(_touching_pairs, [(shapes[i], polygons[j]) for i, j in strips], runner)
            for (own, other), (polygon, shape) in zip(strips, found, strict=True):
                np.maximum.at(highest, own[shape], ranks[other[polygon]])
        return highest

    # The sieve sorts out little among many small polygons.
    few = (
        len(polygons) < len(geometries) / 20 and np.isin(shapely.get_type_id(polygons), (_POLYGON, _MULTIPOLYGON)).all()
    )
    if few and worth_sifting(len(geometries), polygons):
        return sifted(shapely.bounds(geometries), polygon_parts(polygons)[1], judge, geometries.__getitem__)
    return judge(geometries)


def _touching_pairs(job: tuple[Geometries, Geometries]) -> Ints:
    shapes, polygons = job[0], job[1].copy()
    prepared = shapely.is_prepared(polygons)
    polygons[prepared] = copies(polygons[prepared])
    # The polygons query, for the reason given in `meeting`.
    return np.asarray(shapely.STRtree(shapes).query(polygons, predicate="intersects"))


def touching(geometries: Geometries, polygons: Geometries) -> Bools:
    """Whether each geometry touches any of the polygons."""
    return highest_touching(geometries, polygons, np.zeros(len(polygons), dtype=int)) == 0


def any_touching(geometries: Geometries, polygons: Geometries) -> bool:
    """Samples settle most cases."""
    for sizes in (
        ((10, 10), (1000, 10), (1000, 1000), (10_000, 10_000)) if len(geometries) + len(polygons) > 400 else ()
    ):
        some = (each[:: len(each) // size + 1] for each, size in zip((geometries, polygons), sizes, strict=True))
        if touching(*some).any():
            return True
    return bool(touching(geometries, polygons).any())


def _without_hairlines(owner: Ints, polygons: Geometries) -> tuple[Ints, Geometries]:
    """Drop the slivers, under a millimetre wide, left where two layers draw the same edge: they would expose whatever
    they touch."""
    wide = shapely.area(polygons) > shapely.length(polygons) * 5e-9
    return owner[wide], polygons[wide]
