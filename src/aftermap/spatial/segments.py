"""Lines as straight segments, cut wherever they cross a polygon's edge or a cell's, so each lies in one place."""

from dataclasses import dataclass

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, expand
from aftermap.grid.grid import Grid
from aftermap.spatial.polygons import polygon_parts, single_parts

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
        return Segments(self.line[chosen], self.start[chosen], self.end[chosen])

    def sides(self) -> tuple[Floats, Floats]:
        """Points just left and right of each middle: a line along an edge then lies on both sides, not on either by
        chance."""
        along = self.end - self.start
        across = along[:, ::-1] * [1, -1] * (TOLERANCE / np.hypot(*along.T))[:, None]
        middle = (self.start + self.end) / 2
        return middle - across, middle + across

    def split(self, segment: Ints, fraction: Floats) -> "Segments":
        """Cut each `segment` at a `fraction` of its way. Cuts that would leave a crumb are ignored."""
        margin = 2 * TOLERANCE / np.hypot(*(self.end - self.start).T)
        inner = (fraction > margin[segment]) & (fraction < 1 - margin[segment])
        segment = np.concatenate([np.arange(len(self)), segment[inner]])
        fraction = np.concatenate([np.zeros(len(self)), fraction[inner]])
        order = np.lexsort((fraction, segment))
        segment, fraction = segment[order], fraction[order]
        distinct = (fraction == 0) | (np.diff(fraction, prepend=0) > margin[segment])
        segment, fraction = segment[distinct], fraction[distinct]
        start = self.start[segment] + (self.end - self.start)[segment] * fraction[:, None]
        last = np.diff(segment, append=-1) != 0
        return Segments(
            self.line[segment], start, np.where(last[:, None], self.end[segment], np.roll(start, -1, axis=0))
        )

    def joined(self, groups: Ints, count: int) -> Geometries:
        """One multi-line for each of `count` groups, with consecutive segments joined; None for an empty group."""
        lines = np.full(count, None, dtype=object)
        if not len(self):
            return lines
        order = np.argsort(groups, kind="stable")
        groups, start, end = groups[order], self.start[order], self.end[order]
        opens = np.r_[True, (np.diff(groups) != 0) | (start[1:] != end[:-1]).any(axis=1)]
        run = np.cumsum(opens) - 1
        first = np.flatnonzero(opens)
        runs = shapely.linestrings(
            np.insert(end, first, start[first], axis=0), indices=np.insert(run, first, run[first])
        )
        return shapely.multilinestrings(runs, indices=groups[first], out=lines)


def segments_of(lines: Geometries) -> Segments:
    """Points, polygons and segments of no length are left out."""
    owner, parts = single_parts(lines)
    linear = shapely.get_dimensions(parts) == 1
    points, part = shapely.get_coordinates(parts[linear], return_index=True)
    real = (np.diff(part) == 0) & (points[1:] != points[:-1]).any(axis=1)
    return Segments(owner[linear][part[:-1][real]], points[:-1][real], points[1:][real])


def cut_at_polygons(segments: Segments, polygons: Geometries) -> Segments:
    edges = segments_of(shapely.get_rings(polygon_parts(polygons)[1]))
    if not len(segments) or not len(edges):
        return segments
    segment, edge = shapely.STRtree(_diagonals(edges, TOLERANCE)).query(_diagonals(segments, 0))
    along, side = (segments.end - segments.start)[segment], (edges.end - edges.start)[edge]
    offset = edges.start[edge] - segments.start[segment]
    with np.errstate(divide="ignore", invalid="ignore"):
        fraction, on_edge = _cross(offset, side) / _cross(along, side), _cross(offset, along) / _cross(along, side)
    # An edge that only just reaches the line still cuts it: that is where a shared stretch ends.
    slack = TOLERANCE / np.hypot(*side.T)
    crosses = (on_edge >= -slack) & (on_edge <= 1 + slack)
    return segments.split(segment[crosses], fraction[crosses])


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


def _diagonals(segments: Segments, margin: float) -> Geometries:
    """The cheapest geometry with each segment's bounding box."""
    low, high = np.minimum(segments.start, segments.end) - margin, np.maximum(segments.start, segments.end) + margin
    return shapely.linestrings(np.stack([low, high], axis=1))


def _cross(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]
