"""Finding the nearest point on a set of segments, in metres, anywhere on Earth or in an image."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Floats, Ints, expand
from aftermap.grid.frames import Frame
from aftermap.spatial.segments import Segments

_RADIUS_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014
# Segments are indexed by the middles of pieces no longer than this, or than their mean length if that is more.
_PIECE_M = 50.0
_PAIRS_AT_ONCE = 500_000


@dataclass(frozen=True, eq=False)
class Snaps:
    """Places a `fraction` of the way along a `segment`, each `distance_m` from its point; -1 and infinity for none."""

    segment: Ints
    fraction: Floats
    distance_m: Floats

    def __getitem__(self, chosen: np.ndarray) -> "Snaps":
        return Snaps(self.segment[chosen], self.fraction[chosen], self.distance_m[chosen])

    @property
    def found(self) -> np.ndarray:
        return self.segment >= 0


class SegmentIndex:
    """Answers are exact: the tree only proposes candidates. With `among`, only those segments are looked at."""

    def __init__(self, segments: Segments, frame: Frame, *, among: np.ndarray | None = None) -> None:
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
        """The nearest place to each row of an (n, 2) array, which may hold NaN."""
        best = Snaps(np.full(len(points), -1), np.zeros(len(points)), np.full(len(points), np.inf))
        unsure = np.flatnonzero(np.isfinite(points).all(axis=1) & (self._tree.n > 0))
        count = 6
        while len(unsure):
            batches = np.array_split(unsure, min(len(unsure), len(unsure) * count // _PAIRS_AT_ONCE + 1))
            unsure = np.concatenate([self._search(points, batch, count, within_m, best) for batch in batches])
            count *= 4
        return best

    def near(self, points: Floats, within_m: float) -> tuple[Ints, Snaps]:
        """Every pair of a point and a segment within reach of it, by point and then nearest first."""
        from scipy.spatial import KDTree

        pairs = KDTree(self._in_space(points)).sparse_distance_matrix(
            self._tree, within_m + self._slack, output_type="ndarray"
        )
        keys = np.unique(pairs["i"] * len(self._segments) + self._owner[pairs["j"]])
        point, segment = np.divmod(keys, max(len(self._segments), 1))
        snaps = self._project(points[point], segment)
        close = np.flatnonzero(snaps.distance_m <= within_m)
        close = close[np.lexsort((snaps.distance_m[close], point[close]))]
        return point[close], snaps[close]

    def _search(self, points: Floats, batch: Ints, count: int, within_m: float, best: Snaps) -> Ints:
        """Fill `best` from the `count` nearest pieces. Gives the points for which a further piece could be better."""
        apart, piece = self._tree.query(
            self._in_space(points[batch]), count, distance_upper_bound=within_m + self._slack + 1e-6
        )
        segment = self._owner[np.minimum(piece, self._tree.n - 1)]
        snaps = self._project(points[batch][:, None], segment)
        # Of two segments within a tenth of a millimetre, rounding must not choose: the earlier one is taken.
        tied = snaps.distance_m <= snaps.distance_m.min(axis=1, keepdims=True) + 1e-4
        pick = np.arange(len(batch)), np.where(tied, segment, len(self._segments)).argmin(axis=1)
        distance = snaps.distance_m[pick]
        close = distance <= within_m
        best.segment[batch[close]] = segment[pick][close]
        best.fraction[batch[close]] = snaps.fraction[pick][close]
        best.distance_m[batch[close]] = distance[close]
        return batch[apart[:, -1] - self._slack < distance]

    def _project(self, points: Floats, segment: Ints) -> Snaps:
        scale = metres_per_unit(points, self._frame)
        start = self._segments.start[segment]
        along, offset = (self._segments.end[segment] - start) * scale, points - start
        if not self._frame.pixels:
            offset[..., 0] -= 360 * np.round(offset[..., 0] / 360)
        offset *= scale
        squared = np.maximum(along[..., 0] ** 2 + along[..., 1] ** 2, 1e-30)
        fraction = np.clip((offset[..., 0] * along[..., 0] + offset[..., 1] * along[..., 1]) / squared, 0, 1)
        offset -= along * fraction[..., None]
        return Snaps(segment, fraction, np.hypot(offset[..., 0], offset[..., 1]))

    def _in_space(self, points: Floats) -> Floats:
        """Metres from the Earth's centre, which has no seam and no distortion."""
        if self._frame.pixels:
            return points * (self._frame.pixel_size_m or 1.0)
        longitude, latitude = np.radians(points).T
        radius = _RADIUS_M / np.sqrt(1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2)
        ring, height = radius * np.cos(latitude), radius * (1 - _ECCENTRICITY_SQUARED) * np.sin(latitude)
        return np.column_stack([ring * np.cos(longitude), ring * np.sin(longitude), height])


def metres_per_unit(points: Floats, frame: Frame) -> Floats:
    """The length of one step in x and in y at each point."""
    if frame.pixels:
        return np.full(points.shape, frame.pixel_size_m or 1.0)
    latitude = np.radians(points[..., 1])
    squeeze = 1 - _ECCENTRICITY_SQUARED * np.sin(latitude) ** 2
    degree = np.radians(_RADIUS_M) / np.sqrt(squeeze)
    return np.stack([degree * np.cos(latitude), degree * (1 - _ECCENTRICITY_SQUARED) / squeeze], axis=-1)
