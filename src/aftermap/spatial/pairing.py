"""Indexed searches for pairs of geometries on a plane, in the units of their coordinates."""

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.spatial.polygons import grouped, single_parts

# Bounds the memory of a search in which the index rules little out.
_MOST_PAIRS = 2**24


def nearest_pairs(sources: Geometries, targets: Geometries, count: int) -> tuple[Ints, Ints, Floats]:
    """Source, target and distance of each source's `count` nearest targets, nearest first; the earlier wins a tie.

    Neither array may be empty or hold an empty geometry.
    """
    from scipy.spatial import KDTree

    count = min(count, len(targets))
    boxes, target_boxes = shapely.bounds(sources), shapely.bounds(targets)
    tree, centres = shapely.STRtree(targets), KDTree(_centres(target_boxes))
    step = max(256, _MOST_PAIRS // len(targets))
    found = []
    for start in range(0, len(sources), step):
        own, box = sources[start : start + step], boxes[start : start + step]
        # Any `count` targets give a reach within which the true nearest lie.
        guess = centres.query(_centres(box), count)[1].reshape(-1, count)
        guessed = shapely.distance(own[:, None], targets[guess])
        reach = guessed.max(axis=1) * (1 + 1e-9) + np.abs(box).max(axis=1) * 1e-12
        first, second = tree.query(shapely.box(*(box + reach[:, None] * [-1, -1, 1, 1]).T))
        gaps = np.maximum(box[first, :2] - target_boxes[second, 2:], target_boxes[second, :2] - box[first, 2:])
        rows = np.repeat(np.arange(len(own)), count)
        new = np.hypot(*np.maximum(gaps, 0).T) <= reach[first]
        new &= ~np.isin(first * len(targets) + second, rows * len(targets) + guess.ravel())
        distances = np.r_[guessed.ravel(), shapely.distance(own[first[new]], targets[second[new]])]
        first, second = np.r_[rows, first[new]], np.r_[guess.ravel(), second[new]]
        order = np.lexsort((second, distances, first))
        order = order[ranks_in(first[order]) < count]
        found.append((first[order] + start, second[order], distances[order]))
    first, second, distances = map(np.concatenate, zip(*found, strict=True))
    return first, second, distances


def ranks_in(keys: Ints) -> Ints:
    """The position of each sorted key among its equals, from 0."""
    return np.arange(len(keys)) - np.searchsorted(keys, keys)


def overlap_groups(polygons: Geometries) -> Ints:
    """A group number for each valid polygon: those linked by overlaps of some area share one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first, second = shapely.STRtree(polygons).query(polygons)
    boxes, sizes = shapely.bounds(polygons), shapely.get_num_coordinates(polygons)
    shared = np.minimum(boxes[first, 2:], boxes[second, 2:]) - np.maximum(boxes[first, :2], boxes[second, :2])
    # Each pair once, with the more detailed polygon first, as that is the one to prepare.
    once = np.where(sizes[first] == sizes[second], first < second, sizes[first] > sizes[second])
    order = np.flatnonzero(once & (shared > 0).all(axis=1))
    order = order[np.argsort(-shared[order].prod(axis=1))]
    first, second = first[order], second[order]
    shapely.prepare(polygons[first])
    group, quota = np.arange(len(polygons)), 1
    # The likeliest pairs of each group go first. Most others are then linked already, and need no test.
    while len(first):
        order = np.argsort(group[first], kind="stable")
        now = np.zeros(len(first), dtype=bool)
        now[order[ranks_in(group[first[order]]) < quota]] = True
        one, other = first[now], second[now]
        linked = shapely.intersects(polygons[one], polygons[other])
        linked[linked] = ~shapely.touches(polygons[one[linked]], polygons[other[linked]])
        links = (np.ones(linked.sum(), dtype=bool), (group[one[linked]], group[other[linked]]))
        group = connected_components(coo_array(links, shape=(len(polygons),) * 2), directed=False)[1][group]
        waiting = ~now & (group[first] != group[second])
        first, second, quota = first[waiting], second[waiting], quota * 2
    return group


def shared_pieces(first: Geometries, second: Geometries) -> tuple[Ints, Ints, Geometries]:
    """Each pair of valid geometries that meet, in order, with what they share."""
    one, other = shapely.STRtree(second).query(first)
    order = np.lexsort((other, one))
    one, other = one[order], other[order]
    swapped = shapely.get_num_coordinates(first)[one] < shapely.get_num_coordinates(second)[other]
    detailed, simple = np.where(swapped, second[other], first[one]), np.where(swapped, first[one], second[other])
    shapely.prepare(detailed)
    meet = shapely.intersects(detailed, simple)
    one, other, pieces = one[meet], other[meet], simple[meet]
    # Overlay also nodes a line that crosses itself, so only points and polygons are taken whole.
    cut = (shapely.get_dimensions(pieces) == 1) | ~shapely.contains_properly(detailed[meet], pieces)
    pieces[cut] = shapely.intersection(first[one[cut]], second[other[cut]])
    return one, other, pieces


def of_dimension(geometries: Geometries, dimension: int) -> Geometries:
    """Each geometry's points (0), lines (1) or polygons (2); None where it has none."""
    kept = np.where(shapely.get_dimensions(geometries) == dimension, geometries, None)  # type: ignore[call-overload]
    mixed = np.flatnonzero(shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION)
    kept[mixed] = None
    owner, parts = single_parts(geometries[mixed])
    wanted = shapely.get_dimensions(parts) == dimension
    owner, parts = owner[wanted], parts[wanted]
    for members in grouped(owner):
        kept[mixed[owner[members[0]]]] = parts[members[0]] if len(members) == 1 else shapely.union_all(parts[members])
    return np.asarray(kept)


def _centres(boxes: Floats) -> Floats:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
