"""The edges of polygons as arrays: where segments cross them, and which polygon holds a point."""

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.grid.flat import ring_arrays
from aftermap.spatial.roads.buckets import Buckets, boxes_of
from aftermap.spatial.segments import TOLERANCE, Segments

NONE, UNSURE = -1, -2
# With more pairs than this for each edge and item, they are too unevenly spread for a grid of equal cells.
_PAIRS_EACH = 20
# Two products that differ by less than this share do not say which side of an edge a point is on.
_ROUNDING = 1e-14
_LOW_BITS = np.uint64(0xFFFFFFFF)


class Borders:
    def __init__(self, polygons: Geometries) -> None:
        """`polygons` are single ones, and may overlap."""
        points, starts, first_rings = ring_arrays(polygons)
        opens = np.ones(len(points), dtype=bool)
        opens[starts[1:] - 1] = False
        first = np.flatnonzero(opens)
        self._start, self._end = points.take(first, axis=0), points.take(first + 1, axis=0)
        self._boxes = boxes_of(self._start, self._end)
        self._known = _key(np.arange(len(polygons) + 1))
        self._keys = self._known[1:].repeat(np.diff(starts[first_rings] - first_rings))

    def __len__(self) -> int:
        return len(self._keys)

    def crossings(self, segments: Segments, boxes: Floats, buckets: Buckets) -> tuple[Ints, Floats]:
        """Segments, and the fraction of each at which an edge meets it. `buckets` holds their padded `boxes`."""
        pairs = buckets.pairs(buckets.cells.spans(self._boxes), _PAIRS_EACH * (len(self) + len(segments)))
        edge, segment = pairs or shapely.STRtree(_diagonals(boxes)).query(_diagonals(self._boxes))
        for low, high in ((1, 3), (0, 2)):
            meet = self._boxes[low].take(edge) <= boxes[high].take(segment)
            meet &= self._boxes[high].take(edge) >= boxes[low].take(segment)
            edge, segment = edge.compress(meet), segment.compress(meet)
        start, corner = segments.start.take(segment, axis=0), self._start.take(edge, axis=0)
        along, side = segments.end.take(segment, axis=0) - start, self._end.take(edge, axis=0) - corner
        with np.errstate(divide="ignore", invalid="ignore"):
            turn = cross(along, side)
            fraction, on_edge = cross(corner - start, side) / turn, cross(corner - start, along) / turn
            # An edge that only just reaches the line still cuts it: that is where a shared stretch ends.
            slack = TOLERANCE / np.hypot(*side.T)
        crosses = (on_edge >= -slack) & (on_edge <= 1 + slack)
        return segment.compress(crosses), fraction.compress(crosses)

    def holding(self, x: Floats, y: Floats, column: Ints, row: Ints, buckets: Buckets) -> Ints:
        """The polygon around each point of `buckets`; NONE; or UNSURE if several are, if the point lies on an edge,
        or if it would take too long.

        A ray runs west from each point, and toggles the key of every edge that it crosses. The edges wholly west of
        the point's column form chains whose inner vertices cancel, so they toggle as much as the chains' ends that are
        no higher than the point. Those ends belong to edges that enter the column: the ones below the point's cell are
        summed up once for all cells, and only the edges in the cell itself are looked at.
        """
        if not len(self):
            return np.full(len(x), NONE, dtype=np.int32)
        cells, (columns, rows) = buckets.cells, buckets.cells.shape
        west, south, east, north = (cells.index(side, number % 2) for number, side in enumerate(self._boxes))
        spans = [np.maximum(west, 0), np.maximum(south, 0), np.minimum(east + 1, columns), np.minimum(north + 1, rows)]
        if (pairs := buckets.pairs(spans, _PAIRS_EACH * (len(self) + len(x)))) is None:
            return np.full(len(x), UNSURE, dtype=np.int32)

        below, entering = np.zeros((rows + 2, columns + 2), dtype=np.uint64), np.flatnonzero(west != east)
        for side in (west, east):
            corner = (north.take(entering) + 1) * (columns + 2) + side.take(entering) + 1
            np.bitwise_xor.at(below.ravel(), corner, self._keys.take(entering))
        for axis in (0, 1):
            np.bitwise_xor.accumulate(below, axis=axis, out=below)
        keys = below.take(row * (columns + 2) + column)

        edge, point = pairs
        (x0, y0), (x1, y1) = self._start.take(edge, axis=0).T, self._end.take(edge, axis=0).T
        at_x, at_y = x.take(point), y.take(point)
        low0, low1 = y0 <= at_y, y1 <= at_y
        first, second = (x1 - x0) * (at_y - y0), (at_x - x0) * (y1 - y0)
        toggles = (low0 != low1) & ((first < second) == low0)
        toggles ^= (west.take(edge) < column.take(point)) & np.where(x0 < x1, low0, low1)
        np.bitwise_xor.at(keys, point.compress(toggles), self._keys.take(edge.compress(toggles)))

        number = np.minimum(keys & _LOW_BITS, np.uint64(len(self._known) - 1)).astype(np.intp)
        single = keys == self._known.take(number)
        single[point.compress(np.abs(first - second) <= _ROUNDING * np.abs(first))] = False
        return np.where(single, number - 1, UNSURE).astype(np.int32)


def cross(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]


def _key(number: Ints) -> np.ndarray:
    """A number under a 32-bit checksum, which keys that are toggled together do not keep. That of 0 is 0."""
    number = number.astype(np.uint64)
    mixed = number * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed & ~_LOW_BITS | number


def _diagonals(boxes: Floats) -> Geometries:
    """The cheapest geometry with each bounding box."""
    return shapely.linestrings(boxes.T.reshape(-1, 2, 2))
