"""Finding lines that are drawn along other lines, as some maps draw a bridge on top of the road it carries."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.grid.frames import Frame
from aftermap.spatial.roads.buckets import boxes_of, may_meet
from aftermap.spatial.roads.noding import run_ends
from aftermap.spatial.roads.snapping import SegmentIndex, metres_per_unit
from aftermap.spatial.segments import Segments

_PARALLEL = np.cos(np.radians(20))


@dataclass(frozen=True, eq=False)
class Doubles:
    """`segments` are cut where a line on top begins and ends."""

    segments: Segments
    # For each segment, the line that doubles it, whether above or beneath; -1 for none.
    partner: Ints


def find_doubles(segments: Segments, *, on_top: Bools, within_m: Floats, frame: Frame) -> Doubles:
    """For each line, `on_top` says if it may double another, and `within_m` how far from it it may then stray."""
    top = on_top[segments.line]
    if top.all() or not top.any():
        return Doubles(segments, np.full(len(segments), -1))
    reach = float(within_m[on_top].max())
    beside = _lines_beside(segments, top, reach, frame, len(on_top)) & ~on_top
    upper = segments[top]
    first, last = run_ends(upper)
    ends = np.concatenate([upper.start[first], upper.end[last]])
    _, cuts = SegmentIndex(segments, frame, among=beside[segments.line]).near(ends, reach)
    segments = segments.split(cuts.segment, cuts.fraction)

    involved, partners = np.flatnonzero((beside | on_top)[segments.line]), np.full(len(segments), -1)
    partners[involved] = _partners(segments[involved], on_top, within_m, frame)
    return Doubles(segments, partners)


def _lines_beside(segments: Segments, top: Bools, reach_m: float, frame: Frame, count: int) -> Bools:
    """Of `count` lines, at least all that come within reach of the segments on `top`."""
    boxes = boxes_of(segments.start, segments.end)
    upper = boxes.compress(top, axis=1)
    reach = reach_m / metres_per_unit(upper.T.reshape(-1, 2), frame).min(axis=0)
    beside = np.zeros(count, dtype=bool)
    beside[segments.line[may_meet(boxes, upper, 1.01 * reach)]] = True
    return beside


def _partners(segments: Segments, on_top: Bools, within_m: Floats, frame: Frame) -> Ints:
    top = on_top[segments.line]
    partner = np.full(len(segments), -1)
    allowed = np.where(top, within_m[segments.line], 0)
    beneath, above = _lying_along(segments, ~top, top, allowed, frame)
    partner[beneath] = segments.line[above]
    above, beneath = _lying_along(segments, top, partner >= 0, allowed, frame)
    partner[above] = segments.line[beneath]
    return partner


def _lying_along(segments: Segments, these: Bools, those: Bools, allowed: Floats, frame: Frame) -> tuple[Ints, Ints]:
    """Those of `these` that follow `those` from end to end, and the segment beside the middle of each."""
    index, own, reach = SegmentIndex(segments, frame, among=those), np.flatnonzero(these), float(allowed.max())
    along = segments.end - segments.start
    middles = segments.start[own] + along[own] / 2
    snaps = index.nearest(middles, reach)
    own, middles, snaps = own[snaps.found], middles[snaps.found], snaps[snaps.found]
    other, scale = snaps.segment, metres_per_unit(middles, frame)
    first, second = along[own] * scale, along[other] * scale
    follows = np.abs((first * second).sum(axis=1)) >= _PARALLEL * np.hypot(*first.T) * np.hypot(*second.T)
    # A short piece that only continues the other line has it ahead, not alongside.
    across = (segments.start[other] + along[other] * snaps.fraction[:, None] - middles) * scale
    follows &= np.abs((across * first).sum(axis=1)) <= (snaps.distance_m / 2 + 0.005) * np.hypot(*first.T)
    limit = np.maximum(allowed[own], allowed[other])
    for distance in (snaps, index.nearest(segments.start[own], reach), index.nearest(segments.end[own], reach)):
        follows &= distance.distance_m <= limit
    return own[follows], other[follows]
