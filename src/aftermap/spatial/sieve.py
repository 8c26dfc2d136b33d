"""Sorting out the few shapes that come near an edge of some polygons, so that only those need exact geometry.

A coarse grid marks each cell that an edge passes. The other cells form regions in which nothing changes, and so one
point answers for every shape that lies wholly in a region.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Geometries, Ints, expand, no_geometries
from aftermap.spatial.rings import Rings

NEAR_AN_EDGE = -1
# Fewer shapes are judged quicker than the grid is made, and so are those that the polygons' vertices outnumber.
_FEWEST_SHAPES, _MOST_VERTICES_A_SHAPE = 5000, 10
_MOST_CELLS_A_SIDE = 2048
_RIM_CELLS = 2


def worth_sifting(count: int, polygons: Geometries) -> bool:
    return count >= _FEWEST_SHAPES and 0 < shapely.get_num_coordinates(polygons).sum() < count * _MOST_VERTICES_A_SHAPE


def sifted(
    boxes: Floats,
    polygons: Geometries,
    judge: Callable[[Geometries], NDArray[Any]],
    shapes: Callable[[Ints], Geometries],
) -> NDArray[Any]:
    """`judge(shapes(all))`, where each shape lies in its box and the verdict changes only at an edge of `polygons`."""
    region, probes = regions_of(boxes, polygons)
    near = np.flatnonzero(region == NEAR_AN_EDGE)
    region[near] = len(probes) + np.arange(len(near))
    return judge(np.concatenate([probes, shapes(near)]))[region]


def regions_of(boxes: Floats, polygons: Geometries) -> tuple[Ints, Geometries]:
    """The region of each box, or NEAR_AN_EDGE, and a point in each region. `polygons` are single ones."""
    if not worth_sifting(len(boxes), polygons):
        return np.full(len(boxes), NEAR_AN_EDGE), no_geometries()
    from scipy.ndimage import label

    rings = Rings.of(polygons, np.zeros(len(polygons), dtype=int))
    side = min(_MOST_CELLS_A_SIDE, 3 * int(len(boxes) ** 0.5))
    low, high = (np.array([end(axis) for axis in rings.points.T]) for end in (np.min, np.max))
    cell = np.maximum(high - low, 1e-6) / (side - 2 * _RIM_CELLS)
    origin = low - _RIM_CELLS * cell
    passed = _passed_cells(Rings((rings.points - origin) / cell, rings.starts, rings.signs, rings.groups), side)
    labels, count = label(~passed)
    below = np.zeros((side + 1, side + 1), dtype=np.int32)
    np.cumsum(passed.cumsum(axis=1, dtype=np.int32), axis=0, out=below[1:, 1:])
    # What lies beyond the grid is in the region of its rim.
    west, south, east, north = (
        np.fmin(np.fmax((edge - origin[at % 2]) / cell[at % 2], 0), side - 1).astype(np.int32)
        for at, edge in enumerate(boxes.T)
    )
    edges = below[north + 1, east + 1] - below[south, east + 1] - below[north + 1, west] + below[south, west]
    clear = (edges == 0) & ~np.isnan(boxes[:, 0])
    found = np.where(clear, labels[south, west], 0)
    member = np.full(count + 1, -1)
    member[found] = np.arange(len(boxes))
    member[0] = -1
    used = member[member >= 0]
    probes = shapely.points((np.column_stack([west[used], south[used]]) + 0.5) * cell + origin)
    return np.cumsum(member >= 0)[found] - 1, np.asarray(probes)


def _passed_cells(rings: Rings, side: int) -> Bools:
    passed = np.zeros((side, side), dtype=bool)
    for chunk in rings.chunks():
        steps = np.diff(chunk.points, axis=0, append=chunk.points[-1:])
        steps[chunk.starts[1:] - 1] = 0
        # Stretches under a cell long, so that the corners of their boxes reach every cell that they pass.
        counts = (np.maximum(np.abs(steps[:, 0]), np.abs(steps[:, 1])) / 0.9).astype(np.int64) + 1
        edge, position = expand(counts)
        step = (steps / counts[:, None])[edge]
        middle, reach = chunk.points[edge] + step * (position[:, None] + 0.5), np.abs(step) / 2 + 1e-3
        ends = (middle - reach).astype(np.int32), (middle + reach).astype(np.int32)
        for across in ends:
            for up in ends:
                passed[up[:, 1], across[:, 0]] = True
    return passed
