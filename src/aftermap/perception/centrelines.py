"""From the skeleton of a road mask to lines that meet at their ends. Everything here is in metres."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Ints, no_geometries

# A gap is bridged only this close to straight ahead.
_AHEAD = np.cos(np.radians(30))
_SMOOTHED_CELLS = 5


@dataclass(frozen=True)
class _Ground:
    """The mask, as far as its skeleton tells."""

    skeleton: Any
    radii: Floats
    size: Floats
    cell: float

    def radius(self, points: Floats) -> Floats:
        """Half the road's width."""
        return self.radii[self.skeleton.query(points)[1]]

    def at_edge(self, points: Floats) -> Bools:
        return np.minimum(points, self.size - points).min(axis=-1) <= 1.5 * self.radius(points) + self.cell


def centrelines(
    cells: Ints, radii: Floats, shape: tuple[int, int], cell_m: Floats, *, min_spur_m: float, max_gap_m: float
) -> tuple[Geometries, Bools, Floats]:
    """Lines, which of them bridge a gap, and their widths. `cells` and `cell_m` are (column, row)."""
    from scipy.spatial import KDTree

    lines = _chains(cells, shape[1], cell_m)
    ground = _Ground(KDTree((cells + 0.5) * cell_m), radii, np.array(shape[::-1]) * cell_m, float(cell_m.max()))
    lines = _pruned(_junctions_merged(_pruned(lines, ground, min_spur_m), ground), ground, min_spur_m)
    lines, bridges = _gaps_bridged(lines, ground, max_gap_m)
    bridged = np.r_[np.zeros(len(lines), bool), np.ones(len(bridges), bool)]
    lines = np.concatenate([lines, bridges])
    ends, _, degrees = _ends(lines)
    widths = np.array([2 * np.median(ground.radius(shapely.get_coordinates(x))) - ground.cell / 2 for x in lines])
    to_edge = (degrees == 1) & ground.at_edge(ends)
    speck = (degrees == 1).all(axis=1) & (shapely.length(lines) < np.maximum(2 * min_spur_m, widths))
    finished = [_finished(lines[at], to_edge[at], widths[at] / 2, ground) for at in np.flatnonzero(~speck)]
    return np.array(finished, dtype=object), bridged[~speck], np.where(bridged, np.nan, widths)[~speck]


def _chains(cells: Ints, width: int, cell_m: Floats) -> Geometries:
    stride = width + 2
    keys = np.sort(cells[:, 1] * stride + cells[:, 0])
    links = []
    for right, down in ((1, 0), (0, 1), (1, 1), (-1, 1)):
        linked = np.isin(keys + down * stride + right, keys)
        if right and down:
            # A diagonal beside a corner cell would make a triangle, and so a false junction.
            linked &= ~np.isin(keys + right, keys) & ~np.isin(keys + stride, keys)
        links.append(np.column_stack([keys[linked], keys[linked] + down * stride + right]))
    rows, cols = np.divmod(np.concatenate(links), stride)
    return _merged(shapely.linestrings((np.stack([cols, rows], axis=-1) + 0.5) * cell_m))


def _merged(lines: Geometries) -> Geometries:
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if len(lines) else no_geometries()


def _ends(lines: Geometries) -> tuple[Floats, Ints, Ints]:
    """For both ends of each line: its place, its node, and how many lines meet there."""
    ends = np.stack([shapely.get_coordinates(shapely.get_point(lines, at)) for at in (0, -1)], axis=1)
    _, nodes, counts = np.unique(ends.reshape(-1, 2), axis=0, return_inverse=True, return_counts=True)
    return ends, nodes.reshape(-1, 2), counts[nodes].reshape(-1, 2)


def _pruned(lines: Geometries, ground: _Ground, min_spur_m: float) -> Geometries:
    """Without dead ends that hardly stand out of the road they leave. One that leaves the image may be short."""
    while len(lines):
        ends, nodes, degrees = _ends(lines)
        rows, tip, length = np.arange(len(lines)), degrees.argmin(axis=1), shapely.length(lines)
        at_tip, at_root = ground.radius(ends[rows, tip]), ground.radius(ends[rows, 1 - tip])
        needed = np.where(ground.at_edge(ends[rows, tip]), 0.75 * at_root, np.maximum(min_spur_m, at_root))
        spur = (degrees.min(axis=1) == 1) & (degrees.max(axis=1) > 2) & (length + at_tip - at_root < needed)
        knot = (nodes[:, 0] == nodes[:, 1]) & (length < 2 * np.pi * at_root)
        if not (spur | knot).any():
            break
        lines = _merged(lines[~spur & ~knot])
    return lines


def _junctions_merged(lines: Geometries, ground: _Ground) -> Geometries:
    """Thinning draws one crossing as several forks. Those within a road's width of each other become one."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(lines):
        return lines
    ends, nodes, degrees = _ends(lines)
    radii = ground.radius(ends)
    inner = (degrees > 2).all(axis=1) & (shapely.length(lines) < radii.sum(axis=1))
    links = coo_array((np.ones(inner.sum()), tuple(nodes[inner].T)), shape=(nodes.max() + 1,) * 2)
    junction = connected_components(links, directed=False)[1][nodes]
    sums = [np.bincount(junction.ravel(), ends[..., axis].ravel()) for axis in (0, 1)]
    centres = (np.column_stack(sums) / np.bincount(junction.ravel())[:, None])[junction]
    joined = []
    for at in np.flatnonzero(~inner):
        points = shapely.get_coordinates(lines[at])[1:-1]
        # Inside a junction the skeleton bends towards the other roads.
        for end in np.flatnonzero(degrees[at] > 2):
            points = points[np.hypot(*(points - centres[at, end]).T) > radii[at, end]]
        joined.append(shapely.linestrings(np.vstack([centres[at, 0], points, centres[at, 1]])))
    lines = np.array(joined, dtype=object)
    return _merged(lines[shapely.length(lines) > 0])


def _heading(line: Any, end: int, radius: float, cell: float) -> Floats:
    """The way a line leaves one end. Its last half width is passed over, because it curls towards a corner."""
    skipped = min(radius, line.length / 4)
    along = np.array([skipped, min(skipped + max(4 * radius, 8 * cell), line.length)])
    near, far = shapely.get_coordinates(shapely.line_interpolate_point(line, line.length - along if end else along))
    return (near - far) / max(float(np.hypot(*(near - far))), 1e-9)


def _gaps_bridged(lines: Geometries, ground: _Ground, max_gap_m: float) -> tuple[Geometries, Geometries]:
    """The lines, cut where a bridge meets their side, and the bridges."""
    from scipy.spatial import KDTree

    if not len(lines) or not max_gap_m:
        return lines, no_geometries()
    ends, _, degrees = _ends(lines)
    owners, sides = np.nonzero((degrees == 1) & ~ground.at_edge(ends))
    tips = ends[owners, sides]
    points, line_of = shapely.get_coordinates(lines, return_index=True)
    widths = np.array([np.median(ground.radius(shapely.get_coordinates(line))) for line in lines])
    radii = widths[owners]
    headings = [_heading(lines[x], int(side), widths[x], ground.cell) for x, side in zip(owners, sides, strict=True)]
    free, bridges = np.ones(len(tips), bool), []
    pairs = KDTree(tips).query_pairs(max_gap_m + 2 * radii.max(initial=0))
    for span, a, b in sorted((float(np.hypot(*(tips[b] - tips[a]))), a, b) for a, b in pairs):
        # Ends stop half a width short of the mask's, and may lie that far to one side.
        step, slack = tips[b] - tips[a], radii[a] + radii[b]
        facing = min(step @ headings[a], -step @ headings[b]) >= max(_AHEAD * span - slack / 4, 0)
        if free[a] and free[b] and span - slack <= max_gap_m and facing and headings[a] @ headings[b] < -0.5:
            free[[a, b]] = False
            bridges.append(tips[[a, b]])
    tree, cuts = KDTree(points), set()
    for a in np.flatnonzero(free):
        # A dead end that faces the side of a road is often a true one, so it is joined over half the distance only.
        near = np.array(tree.query_ball_point(tips[a], max_gap_m / 2 + radii[a] + widths.max(), return_sorted=True))
        steps = points[near] - tips[a]
        spans = np.hypot(*steps.T)
        fits = (line_of[near] != owners[a]) & (spans > 0) & (steps @ headings[a] >= _AHEAD * spans)
        fits &= spans - radii[a] - widths[line_of[near]] <= max_gap_m / 2
        if fits.any():
            target = int(near[fits][spans[fits].argmin()])
            if not any((points[target] == x[0]).all() and (tips[a] == x[1]).all() for x in bridges[-64:]):
                cuts.add(target)
                bridges.append(np.array([tips[a], points[target]]))
    starts = np.r_[0, np.cumsum(shapely.get_num_coordinates(lines))]
    stops = sorted({*starts[:-1].tolist(), *(starts[1:] - 1).tolist(), *cuts})
    pieces = [shapely.linestrings(points[a : b + 1]) for a, b in pairwise(stops) if line_of[a] == line_of[b]]
    return np.array(pieces, dtype=object), shapely.linestrings(np.reshape(bridges, (-1, 2, 2)))


def _finished(line: Any, to_edge: Bools, radius: float, ground: _Ground) -> Any:
    """Without the staircase of cells, and carried on to the image's edge where the road leaves it."""
    from scipy.ndimage import uniform_filter1d

    points = shapely.get_coordinates(line)
    if len(points) > 2 * _SMOOTHED_CELLS:
        points[2:-2] = uniform_filter1d(points, _SMOOTHED_CELLS, axis=0)[2:-2]
    for end in np.flatnonzero(to_edge):
        heading, path = _heading(line, int(end), radius, ground.cell), points if end else points[::-1]
        straight = np.flatnonzero(np.hypot(*(path - path[-1]).T) > radius)
        path = path[: straight[-1] + 1 if len(straight) else 1]
        room = np.where(heading > 0, ground.size - path[-1], path[-1]) / np.maximum(np.abs(heading), 1e-9)
        if 0 < room.min() <= 5 * radius + 3 * ground.cell:
            path = np.vstack([path, path[-1] + room.min() * heading])
            points = path if end else path[::-1]
    return shapely.simplify(shapely.linestrings(points), max(0.75 * ground.cell, radius / 5))
