"""Which shapes meet, and how overlay is shared out among cores."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Ints
from aftermap.grid.tiles import Runner

_INTRICATE_VERTICES = 64


def meeting(first: Geometries, second: Geometries) -> tuple[Ints, Ints]:
    """The indices of each pair that intersects, in order of the first."""
    # Only the querying side is prepared, so the intricate one must query: the other way is 100 times slower.
    if _intricacy(first) >= _intricacy(second):
        i, j = shapely.STRtree(second).query(first, predicate="intersects")
        return i, j
    j, i = shapely.STRtree(first).query(second, predicate="intersects")
    order = np.argsort(i, kind="stable")
    return i[order], j[order]


def _intricacy(geometries: Geometries) -> float:
    """The size of the shape that a vertex is likely to belong to: a few large ones outweigh many specks."""
    sizes = shapely.get_num_coordinates(geometries).astype(float)
    return float(sizes @ sizes / max(sizes.sum(), 1))


def touching_pairs(polygons: Geometries) -> tuple[Ints, Ints]:
    """Only the querying side is prepared: that must be the intricate one, and is not worth it for a speck."""
    is_intricate = shapely.get_num_coordinates(polygons) > _INTRICATE_VERTICES
    intricate, simple = np.flatnonzero(is_intricate), np.flatnonzero(~is_intricate)
    tree = shapely.STRtree(polygons)
    large, met = tree.query(polygons[intricate], predicate="intersects")
    small, near = tree.query(polygons[simple])
    small = simple[small]
    small, near = (each[(small < near) & ~is_intricate[near]] for each in (small, near))
    meet = shapely.intersects(polygons[small], polygons[near])
    return np.r_[intricate[large], small[meet]], np.r_[met, near[meet]]


def strips_of(first: Geometries, second: Geometries, work: Ints, most: int) -> list[tuple[Ints, Ints]]:
    """`first` shared out from south to north, each share with those of `second` that reach its latitudes."""
    if work.sum() <= most:
        return [(np.arange(len(first)), np.arange(len(second)))]
    own, other = shapely.bounds(first)[:, 1::2], shapely.bounds(second)[:, 1::2]
    order = np.argsort(own[:, 0] + own[:, 1])[: np.count_nonzero(~np.isnan(own[:, 0]))]
    cuts = np.flatnonzero(np.diff(np.cumsum(work[order]) // most)) + 1
    shares = [np.sort(each) for each in np.split(order, cuts) if len(each)]
    return [(i, np.flatnonzero((other[:, 1] >= own[i, 0].min()) & (other[:, 0] <= own[i, 1].max()))) for i in shares]


def mapped(function: Callable[[Any], Any], jobs: list[Any], runner: Runner) -> Iterator[Any]:
    return runner.map(function, jobs, "Overlaying") if len(jobs) > 1 else map(function, jobs)


def copies(geometries: Geometries) -> Geometries:
    """A prepared geometry builds its index as it is used, so threads cannot share one."""
    return np.asarray(shapely.force_2d(geometries))
