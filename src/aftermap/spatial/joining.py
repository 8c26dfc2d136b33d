"""Joining polygons that do not overlap, such as those traced tile by tile, into connected patches."""

import numpy as np
import shapely

from aftermap.core.arrays import Geometries, Ints
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.meetings import touching_pairs
from aftermap.spatial.polygons import grouped, polygon_parts
from aftermap.spatial.runs import linked_groups

_VERTICES_AT_ONCE = 100_000


def joined(geometries: Geometries, runner: Runner = IN_PROCESS) -> Geometries:
    """As `dissolve`, on all cores."""
    _, polygons = polygon_parts(geometries)
    if len(polygons) < 2:
        return polygons
    cluster = linked_groups(len(polygons), *touching_pairs(polygons))
    alone = np.bincount(cluster)[cluster] == 1
    touching, cluster = polygons[~alone], cluster[~alone]
    batch = np.cumsum(np.bincount(cluster, shapely.get_num_coordinates(touching))) // _VERTICES_AT_ONCE
    work = [(touching[members], cluster[members]) for members in grouped(batch[cluster].astype(int))]
    return np.concatenate([polygons[alone], *runner.map(_unions, work, "Joining patches")])


def in_batches(polygons: Geometries) -> list[Geometries]:
    """In order, with about as many vertices in each."""
    batch = np.cumsum(shapely.get_num_coordinates(polygons)) // _VERTICES_AT_ONCE
    return np.split(polygons, np.flatnonzero(np.diff(batch)) + 1)


def _unions(work: tuple[Geometries, Ints]) -> Geometries:
    polygons, cluster = work
    return polygon_parts(np.array([shapely.union_all(polygons[each]) for each in grouped(cluster)], dtype=object))[1]
