"""Finding the nearest point on a set of segments, in metres, anywhere on Earth or in an image."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints, expand
from aftermap.grid.frames import Frame
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.roads.buckets import Buckets, blocks, boxes_of, may_meet
from aftermap.spatial.roads.sweeping import TIED_M, sweep_nearest
from aftermap.spatial.segments import Segments

_RADIUS_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014
# Segments are indexed by the middles of pieces no longer than this, or than their mean length if that is more.
_PIECE_M = 50.0
_PAIRS_AT_ONCE = 500_000
_LOPSIDED, _WORTH_THINNING = 20, 2000


@dataclass(frozen=True, eq=False)
class Snaps:
    """Places a `fraction` of the way along a `segment`, each `distance_m` from its point; -1 and infinity for none."""

    segment: Ints
    fraction: Floats
    distance_m: Floats

    def __getitem__(self, chosen: np.ndarray) -> "Snaps":
        return Snaps(self.segment[chosen], self.fraction[chosen], self.distance_m[chosen])

    def __setitem__(self, chosen: np.ndarray, snaps: "Snaps") -> None:
        self.segment[chosen], self.fraction[chosen] = snaps.segment, snaps.fraction
        self.distance_m[chosen] = snaps.distance_m

    @property
    def found(self) -> np.ndarray:
        return self.segment >= 0


class SegmentIndex:
    """Answers are exact: a grid or a tree only proposes candidates. With `among`, only those segments are looked at."""

    def __init__(self, segments: Segments, frame: Frame, *, among: Bools | None = None) -> None:
        self._segments, self._frame, self._among = segments, frame, among
        self._chosen = np.arange(len(segments), dtype=np.int32) if among is None else np.flatnonzero(among)

    def nearest(self, points: Floats, within_m: float, *, runner: Runner = IN_PROCESS) -> Snaps:
        """The nearest place to each row of an (n, 2) array, which may hold NaN."""
        best, located = _no_snaps(len(points)), np.isfinite(points[:, 0]) & np.isfinite(points[:, 1])
        plain = self._on_plane(points, within_m) & located
        if len(awkward := np.flatnonzero(located & ~plain)):
            best[awkward] = self._tree.nearest(points[awkward], within_m)
        if not plain.any() or not len(self._chosen):
            return best
        asked, chosen, places = np.flatnonzero(plain), self._chosen, points.compress(plain, axis=0)
        spots, boxes, reach = boxes_of(places, places), self._boxes(), self._reach(places, within_m + TIED_M)
        # Where one side is much the smaller, most of the other is usually out of its reach.
        if len(asked) > max(_LOPSIDED * len(chosen), _WORTH_THINNING):
            kept = may_meet(spots, boxes, reach)
            asked, spots = asked.compress(kept), spots.compress(kept, axis=1)
        elif len(chosen) > max(_LOPSIDED * len(asked), _WORTH_THINNING):
            kept = may_meet(boxes, spots, reach)
            chosen, boxes = chosen.compress(kept), boxes.compress(kept, axis=1)
        found = [(asked.take(own), chosen.take(others)) for own, others in blocks(spots, boxes, reach)]
        del places, spots, boxes
        work = [(self._segments[others], points.take(own, axis=0)) for own, others in found]
        outcomes = runner.map(partial(_nearest_in_block, self._frame, within_m), work, "Finding the nearest roads")
        for (own, others), snaps in zip(found, outcomes, strict=True):
            best[own] = Snaps(np.append(others, -1).take(snaps.segment), snaps.fraction, snaps.distance_m)
        return best

    def near(self, points: Floats, within_m: float) -> tuple[Ints, Snaps]:
        """Every pair of a point and a segment within reach of it, by point and then nearest first."""
        point, segment = self._candidates(points, within_m)
        snaps = _project(self._segments, self._frame, points.take(point, axis=0), segment)
        close = np.flatnonzero(snaps.distance_m <= within_m)
        close = close[np.lexsort((segment[close], snaps.distance_m[close], point[close]))]
        return point[close], snaps[close]

    def _candidates(self, points: Floats, within_m: float) -> tuple[Ints, Ints]:
        if not len(points) or not len(self._chosen):
            return np.empty(0, dtype=int), np.empty(0, dtype=int)
        if self._on_plane(points, within_m).all():
            buckets = Buckets.of_points(points[:, 0], points[:, 1], len(points) + len(self._chosen))
            spans = buckets.cells.spans(self._boxes(), self._reach(points, within_m))
            if pairs := buckets.pairs(spans, 4 * (len(points) + len(self._chosen))):
                return pairs[1], self._chosen.take(pairs[0]).astype(int)
        return self._tree.candidates(points, within_m)

    @cached_property
    def _tree(self) -> "_Tree":
        return _Tree(self._segments, self._frame, self._among)

    def _boxes(self) -> Floats:
        boxes = boxes_of(self._segments.start, self._segments.end)
        return boxes if self._among is None else boxes.take(self._chosen, axis=1)

    def _reach(self, points: Floats, within_m: float) -> Floats:
        """The most that `within_m` can be in x and in y."""
        extremes = np.array([[0, 0], [0, np.abs(points[:, 1]).max()]])
        return within_m * (1 + 1e-9) / metres_per_unit(extremes, self._frame).min(axis=0)

    def _on_plane(self, points: Floats, within_m: float) -> Bools:
        """Whether each point is clear of the antimeridian and the poles."""
        if self._frame.pixels:
            return np.ones(len(points), dtype=bool)
        # A degree of longitude is over 19 km long up to that latitude.
        return (np.abs(points[:, 1]) < 80) & (np.abs(points[:, 0]) < 180 - (within_m + 1) / 19_000)


def _nearest_in_block(frame: Frame, within_m: float, block: tuple[Segments, Floats]) -> Snaps:
    segments, points = block
    segment, unsure = sweep_nearest(segments, points, metres_per_unit(points, frame), within_m)
    best, found = _no_snaps(len(points)), np.flatnonzero(segment >= 0)
    best[found] = _project(segments, frame, points.take(found, axis=0), segment.take(found))
    if unsure.any():
        best[unsure] = _Tree(segments, frame, None).nearest(points[unsure], within_m)
    return best


def _no_snaps(count: int) -> Snaps:
    return Snaps(np.full(count, -1), np.zeros(count), np.full(count, np.inf))


class _Tree:
    """For points that are unevenly spread, or near a seam of the frame."""

    def __init__(self, segments: Segments, frame: Frame, among: Bools | None) -> None:
        from scipy.spatial import KDTree

        self._segments, self._frame = segments, frame
        chosen = np.arange(len(segments)) if among is None else np.flatnonzero(among)
        start, along = segments.start[chosen], segments.end[chosen] - segments.start[chosen]
        length = np.hypot(*(along * metres_per_unit(start + along / 2, frame)).T)
        piece_m = max(_PIECE_M, length.sum() / max(len(length), 1))
        counts = np.maximum(np.ceil(length / piece_m), 1).astype(np.int64)
        owner, position = expand(counts)
        middles = start[owner] + along[owner] * ((position + 0.5) / counts[owner])[:, None]
        self._owner = chosen[owner]
        self._slack = 0.51 * float((length / counts).max(initial=0))
        self._tree = KDTree(self._in_space(middles), balanced_tree=False, compact_nodes=False)

    def nearest(self, points: Floats, within_m: float) -> Snaps:
        best, unsure, count = _no_snaps(len(points)), np.arange(len(points) if self._tree.n else 0), 6
        while len(unsure):
            batches = np.array_split(unsure, min(len(unsure), len(unsure) * count // _PAIRS_AT_ONCE + 1))
            unsure = np.concatenate([self._search(points, batch, count, within_m, best) for batch in batches])
            count *= 4
        return best

    def candidates(self, points: Floats, within_m: float) -> tuple[Ints, Ints]:
        from scipy.spatial import KDTree

        pairs = KDTree(self._in_space(points)).sparse_distance_matrix(
            self._tree, within_m + self._slack, output_type="ndarray"
        )
        keys = np.unique(pairs["i"] * len(self._segments) + self._owner[pairs["j"]])
        return np.divmod(keys, len(self._segments))

    def _search(self, points: Floats, batch: Ints, count: int, within_m: float, best: Snaps) -> Ints:
        """Fill `best` from the `count` nearest pieces. Gives the points for which a further piece could be better."""
        apart, piece = self._tree.query(
            self._in_space(points[batch]), count, distance_upper_bound=within_m + self._slack + 1e-6
        )
        segment = self._owner[np.minimum(piece, self._tree.n - 1)]
        snaps = _project(self._segments, self._frame, points[batch][:, None], segment)
        tied = snaps.distance_m <= snaps.distance_m.min(axis=1, keepdims=True) + TIED_M
        pick = np.arange(len(batch)), np.where(tied, segment, len(self._segments)).argmin(axis=1)
        distance = snaps.distance_m[pick]
        close = distance <= within_m
        best.segment[batch[close]] = segment[pick][close]
        best.fraction[batch[close]] = snaps.fraction[pick][close]
        best.distance_m[batch[close]] = distance[close]
        return batch[apart[:, -1] - self._slack < distance]

    def _in_space(self, points: Floats) -> Floats:
        """Metres from the Earth's centre, which has no seam and no distortion."""
        if self._frame.pixels:
            return points * (self._frame.pixel_size_m or 1.0)
        longitude, latitude = np.radians(points).T
        radius = _RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        ring, height = radius * np.cos(latitude), radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])


def _project(segments: Segments, frame: Frame, points: Floats, segment: Ints) -> Snaps:
    scale = metres_per_unit(points, frame)
    start = segments.start.take(segment, axis=0)
    along, offset = (segments.end.take(segment, axis=0) - start) * scale, points - start
    if not frame.pixels:
        offset[..., 0] -= 360 * np.round(offset[..., 0] / 360)
    offset *= scale
    squared = np.maximum(along[..., 0] ** 2 + along[..., 1] ** 2, 1e-30)
    fraction = np.clip((offset[..., 0] * along[..., 0] + offset[..., 1] * along[..., 1]) / squared, 0, 1)
    offset -= along * fraction[..., None]
    return Snaps(segment, fraction, np.hypot(offset[..., 0], offset[..., 1]))


def metres_per_unit(points: Floats, frame: Frame) -> Floats:
    """The length of one step in x and in y at each point."""
    if frame.pixels:
        return np.full(points.shape, frame.pixel_size_m or 1.0)
    latitude = np.radians(points[..., 1])
    squeeze = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    degree = np.radians(_RADIUS_M) / np.sqrt(squeeze)
    return np.stack([degree * np.cos(latitude), degree * (1 - _ECCENTRICITY_SQUARED) / squeeze], axis=-1)
