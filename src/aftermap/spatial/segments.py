"""Lines as straight segments, which can be cut so that each lies in one place."""

from dataclasses import dataclass

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Ints, expand
from aftermap.grid.grid import Grid
from aftermap.spatial.polygons import single_parts

# About a centimetre, in degrees: above the noise of reprojection, below anything a map can mean.
TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Segments:
    """In order along their lines. `start` and `end` are (n, 2); `line` is the index of the line each belongs to."""

    line: Ints
    start: Floats
    end: Floats

    def __len__(self) -> int:
        return len(self.line)

    def __getitem__(self, chosen: np.ndarray) -> "Segments":
        rows = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        return Segments(self.line.take(rows), self.start.take(rows, axis=0), self.end.take(rows, axis=0))

    def breaks(self) -> Bools:
        """Whether each segment but the first starts elsewhere than the one before it ends."""
        return _differ(self.start[1:], self.end[:-1])

    def sides(self) -> tuple[Floats, Floats]:
        """Points just left and right of each middle: a line along an edge then lies on both sides, not on either by
        chance."""
        along = self.end - self.start
        factor, across = TOLERANCE / np.hypot(*along.T), np.empty_like(along)
        across[:, 0], across[:, 1] = along[:, 1] * factor, -along[:, 0] * factor
        middle = (self.start + self.end) / 2
        return middle - across, middle + across

    def split(self, segment: Ints, fraction: Floats) -> "Segments":
        """Cut each `segment` at a `fraction` of its way. Cuts that would leave a crumb are ignored."""
        start = self.start.take(segment, axis=0)
        along = self.end.take(segment, axis=0) - start
        margin = 2 * TOLERANCE / np.hypot(*along.T)
        cuts = np.flatnonzero((fraction > margin) & (fraction < 1 - margin))
        if not len(cuts):
            return self
        cuts = cuts[in_order(segment[cuts], fraction[cuts])]
        cuts = cuts[(np.diff(segment[cuts], prepend=-1) != 0) | (np.diff(fraction[cuts], prepend=0) > margin[cuts])]
        return self.with_vertices(segment[cuts], start[cuts] + along[cuts] * fraction[cuts, None])[0]

    def with_vertices(self, segment: Ints, points: Floats) -> tuple["Segments", Ints]:
        """Cut each `segment`, given in order, at its point. Also gives the old segment that each new one is part of."""
        before = segment + np.arange(len(segment))
        opens = np.ones(len(self) + len(segment), dtype=np.intp)
        opens[before + 1] = opens[:1] = 0
        parent = opens.cumsum(out=opens)
        parts = self[parent]
        set_points(parts.end, before, points)
        set_points(parts.start, before + 1, points)
        return parts, parent

    def joined(self, groups: Ints, count: int) -> Geometries:
        """One multi-line for each of `count` groups, with consecutive segments joined; None for an empty group."""
        lines = np.full(count, None, dtype=object)
        if not len(self):
            return lines
        order = np.argsort(groups, kind="stable")
        groups, ordered = groups[order], self[order]
        start, end = ordered.start, ordered.end
        opens = np.r_[True, (np.diff(groups) != 0) | ordered.breaks()]
        run = np.cumsum(opens) - 1
        first = np.flatnonzero(opens)
        runs = shapely.linestrings(
            np.insert(end, first, start[first], axis=0), indices=np.insert(run, first, run[first])
        )
        return shapely.multilinestrings(runs, indices=groups[first], out=lines)


def segments_of(lines: Geometries) -> Segments:
    """Points, polygons and segments of no length are left out."""
    kinds, owner = shapely.get_type_id(lines), None
    # Taking geometries apart copies them, which a single line or a point does not need.
    several = kinds > shapely.GeometryType.LINEARRING
    if not (
        (kinds[several] == shapely.GeometryType.MULTILINESTRING) & (shapely.get_num_geometries(lines[several]) < 2)
    ).all():
        owner, parts = single_parts(lines)
        linear = shapely.get_dimensions(parts) == 1
        owner, lines = owner[linear], parts[linear]
    points, part = shapely.get_coordinates(lines, return_index=True)
    real = np.flatnonzero((part[1:] == part[:-1]) & _differ(points[1:], points[:-1]))
    line = part.take(real)
    return Segments(line if owner is None else owner[line], points.take(real, axis=0), points.take(real + 1, axis=0))


def in_order(groups: Ints, values: Floats) -> Ints:
    """The indices that sort by group and then by value, several times quicker than `np.lexsort`."""
    order = np.argsort(values)
    keys = groups.take(order).astype(np.int64) << 32 | np.arange(len(order))
    keys.sort()
    return order.take(keys & 0xFFFFFFFF)


def set_points(target: Floats, rows: Ints, points: Floats) -> None:
    """`target[rows] = points`, several times quicker: each pair of coordinates moves as one item."""
    target.view(complex)[:, 0][rows] = np.ascontiguousarray(points, dtype=float).view(complex)[:, 0]


def cut_at_cells(segments: Segments, grid: Grid) -> Segments:
    if not len(segments):
        return segments
    starts, ends = grid.to_cells(*segments.start.T), grid.to_cells(*segments.end.T)
    cut, fractions = [], []
    for start, end, size in zip(starts, ends, grid.shape[::-1], strict=True):
        first = np.maximum(np.ceil(np.minimum(start, end)), 0)
        last = np.minimum(np.floor(np.maximum(start, end)), size)
        usable = np.isfinite(start) & np.isfinite(end) & (start != end) & (last >= first)
        segment, position = expand(np.where(usable, last - first + 1, 0).astype(np.int64))
        cut.append(segment)
        fractions.append((first[segment] + position - start[segment]) / (end[segment] - start[segment]))
    return segments.split(np.concatenate(cut), np.concatenate(fractions))


def _differ(first: Floats, second: Floats) -> Bools:
    return (first[:, 0] != second[:, 0]) | (first[:, 1] != second[:, 1])
