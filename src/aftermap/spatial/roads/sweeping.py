"""The nearest segment to each of many points, by sweeping ever wider boxes around the segments over a grid."""

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.spatial.roads.buckets import Buckets, bounds_of, boxes_of
from aftermap.spatial.segments import Segments

# Of two segments within a tenth of a millimetre, rounding must not choose: the earlier one is taken.
TIED_M = 1e-4
_WIDENING = 2.0
# With more pairs than this for each point and segment, a tree is quicker.
_PAIRS_EACH = 20


def sweep_nearest(segments: Segments, points: Floats, scale: Floats, within_m: float) -> tuple[Ints, Bools]:
    """Each point's segment, -1 for none; and whether that is still unsure. `scale` is in metres for x and for y."""
    nearest, waiting = np.full(len(points), -1), np.arange(len(points))
    if not len(segments):
        return nearest, np.zeros(len(points), dtype=bool)
    boxes, unit = boxes_of(segments.start, segments.end), np.array([scale[:, 0].min(), scale[:, 1].min()])
    starts, alongs = (np.ascontiguousarray(each.T) for each in (segments.start, segments.end - segments.start))
    own = np.concatenate([points.T, scale.T])
    reach = _first_reach(boxes, unit, len(points))
    while len(waiting):
        reach = min(reach, within_m + TIED_M)
        buckets = Buckets.of_points(own[0], own[1], 2 * len(waiting) + len(segments) // 4)
        pairs = buckets.pairs(buckets.cells.spans(boxes, reach / unit), _PAIRS_EACH * (len(points) + len(segments)))
        if pairs is None:
            break
        segment, point = pairs
        squared = _squared_distances(starts, alongs, segment, own, point)
        least, first = np.full(len(waiting), np.inf), np.full(len(waiting), len(segments))
        np.minimum.at(least, point, squared)
        least = np.sqrt(least) + TIED_M
        tied = np.flatnonzero(squared <= (least * least).take(point))
        np.minimum.at(first, point.take(tied), segment.take(tied))
        sure = least <= reach
        nearest[waiting.compress(sure)] = first.compress(sure)
        left = ~sure & (reach <= within_m)
        waiting, own = waiting.compress(left), own.compress(left, axis=1)
        # The fewer are left, the wider the next sweep can afford to be.
        reach *= _WIDENING * max(1, (len(left) / max(len(waiting), 1)) ** 0.25)
    unsure = np.zeros(len(points), dtype=bool)
    unsure[waiting] = True
    return nearest, unsure


def _first_reach(boxes: Floats, unit: Floats, points: int) -> float:
    """About half the way from one segment to the next."""
    bounds, count = bounds_of(boxes), boxes.shape[1]
    sizes = np.hypot(*((boxes[2:] - boxes[:2])[:, :: count // 500 + 1] * unit[:, None]))
    spacing = np.sqrt(((bounds[2:] - bounds[:2]) * unit).prod() / count)
    return float(max(min(np.median(sizes), spacing) * 0.6, 1) * max(1, np.sqrt(count / points / 4)))


def _squared_distances(starts: Floats, alongs: Floats, segment: Ints, own: Floats, point: Ints) -> Floats:
    squared = np.empty(len(point))
    # In slices that stay in the processor's cache.
    for first in range(0, len(point), 16_384):
        part = slice(first, first + 16_384)
        at = own.take(point[part], axis=1)
        offset, along = at[:2] - starts.take(segment[part], axis=1), alongs.take(segment[part], axis=1)
        offset *= at[2:]
        along *= at[2:]
        fraction = offset[0] * along[0] + offset[1] * along[1]
        fraction /= along[0] * along[0] + along[1] * along[1] + 1e-30
        offset -= along * np.clip(fraction, 0, 1, out=fraction)
        offset *= offset
        np.add(offset[0], offset[1], out=squared[part])
    return squared
