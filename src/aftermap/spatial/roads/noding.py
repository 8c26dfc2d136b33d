"""From lines to a graph: shared vertices, lines that cross, and ends that stop just short."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.grid.frames import Frame
from aftermap.spatial.metric import Metric
from aftermap.spatial.roads.borders import cross
from aftermap.spatial.roads.graph import SAME_PLACE_M, Graph
from aftermap.spatial.roads.snapping import SegmentIndex, Snaps
from aftermap.spatial.segments import TOLERANCE, Segments

Crossings: TypeAlias = Literal["auto", "junction", "overpass"]
# A layer that draws this many junctions is not searched for crossings that would outnumber them.
_PLAINLY_NODED = 1000


@dataclass(frozen=True, eq=False)
class Noding:
    graph: Graph
    # Whether lines that cross without a shared vertex were joined.
    joins_crossings: bool
    snapped_ends: int


def build_graph(
    segments: Segments, *, deck: Ints, level: Floats, frame: Frame, metric: Metric, snap_m: float, crossings: Crossings
) -> Noding:
    """For each line, `deck` is 1 on a bridge, -1 in a tunnel and 0 on the ground; `level` orders lines that overlap.

    With "auto", crossings are junctions if they outnumber the junctions that the lines draw with a shared vertex.
    """
    graph = _at_shared_vertices(segments, deck, frame, metric)
    drawn = int((graph.degrees() > 2).sum())
    joins = crossings == "junction"
    if joins or (crossings == "auto" and drawn < _PLAINLY_NODED):
        edges, fractions = _crossings(graph, deck, level)
        joins = joins or edges.shape[1] > drawn
        if joins:
            graph, _, nodes = graph.split(edges.ravel(), fractions.ravel())
            graph = graph.merged(*nodes.reshape(2, -1))
    graph, snapped = _with_ends_snapped(graph, deck, level, frame, max(snap_m, SAME_PLACE_M))
    return Noding(graph, joins, snapped)


def run_ends(segments: Segments) -> tuple[Bools, Bools]:
    """Whether each segment is the first, and whether the last, of an unbroken run of one line."""
    broken = (np.diff(segments.line) != 0) | segments.breaks()
    return np.r_[True, broken][: len(segments)], np.r_[broken, True][: len(segments)]


def _at_shared_vertices(segments: Segments, deck: Ints, frame: Frame, metric: Metric) -> Graph:
    step = 1e-3 if frame.pixels else TOLERANCE
    first, last = run_ends(segments)
    # Inside a run, a segment ends where the next one starts.
    points = np.concatenate([segments.start, segments.end.compress(last, axis=0)])
    x, y = np.round(np.divide(points, step, out=points), out=points).astype(np.int64).T
    if not frame.pixels:
        x[x == -round(180 / step)] *= -1
    node, places = pd.factorize((x << 32) + y, size_hint=len(segments))
    del points, x, y
    tail, head = node[: len(segments)], np.roll(node[: len(segments)], -1)
    head[last] = node[len(segments) :]
    # Where a bridge and a road both run on through a vertex, one passes over the other.
    has_end = np.zeros(len(places), dtype=bool)
    has_end[tail.compress(first)] = has_end[node[len(segments) :]] = True
    own, through = deck.take(segments.line), ~has_end.take(tail)
    level = np.zeros(len(places), dtype=own.dtype)
    level[tail] = own
    if (through & (level.take(tail) != own)).any():
        node = np.concatenate([tail, head])
        node, places = pd.factorize(node * 3 + np.where(has_end[node], 0, np.tile(own, 2)))
        tail, head = node.reshape(2, -1)
    return Graph(segments, tail, head, metric.distances(segments.start, segments.end), len(places))


def _crossings(graph: Graph, deck: Ints, level: Floats) -> tuple[Ints, Floats]:
    """Pairs of edges on the ground that cross without a node in common, as (2, n) edges and fractions."""
    ground = np.flatnonzero(deck[graph.segments.line] == 0)
    segments = graph.segments[ground]
    shapes = shapely.linestrings(np.stack([segments.start, segments.end], axis=1))
    i, j = shapely.STRtree(shapes).query(shapes)
    i, j = ground[i[i < j]], ground[j[i < j]]
    segments, tail, head = graph.segments, graph.tail, graph.head
    apart = (tail[i] != tail[j]) & (tail[i] != head[j]) & (head[i] != tail[j]) & (head[i] != head[j])
    edges = np.stack([i, j])[:, apart & (level[segments.line[i]] == level[segments.line[j]])]
    first, second = segments.end[edges] - segments.start[edges]
    offset = segments.start[edges[1]] - segments.start[edges[0]]
    with np.errstate(divide="ignore", invalid="ignore"):
        fractions = np.stack([cross(offset, second), cross(offset, first)]) / cross(first, second)
        slack = SAME_PLACE_M / graph.length_m[edges]
        # A crossing that falls on a vertex is met from the edges on both sides of it, and counts on the later one.
        meets = ((fractions >= -slack) & (fractions < 1 - slack)).all(axis=0)
    return edges[:, meets], np.clip(fractions[:, meets], 0, 1)


def _with_ends_snapped(graph: Graph, deck: Ints, level: Floats, frame: Frame, snap_m: float) -> tuple[Graph, int]:
    loose = np.flatnonzero(graph.degrees()[np.concatenate([graph.tail, graph.head])] == 1)
    side, edge = np.divmod(loose, len(graph))
    points = graph.points(edge, side.astype(float))
    end, snaps = SegmentIndex(graph.segments, frame).near(points, snap_m)
    allowed = ~_just_behind(graph, edge[end], side[end], snaps, snap_m)
    allowed &= _within_reach(graph, deck, level, edge[end], snaps, snap_m)
    end, first = np.unique(end[allowed], return_index=True)
    snaps, edge, side, points = snaps[allowed][first], edge[end], side[end], points[end]

    own = np.where(side == 1, graph.head[edge], graph.tail[edge])
    lines, landing = graph.segments.line[edge], graph.points(snaps.segment, snaps.fraction)
    if not frame.pixels:
        landing[:, 0] += 360 * np.round((points[:, 0] - landing[:, 0]) / 360)
    graph, _, other = graph.split(snaps.segment, snaps.fraction)
    # Two ends that face each other would bridge their gap twice.
    _, once = np.unique(np.minimum(own, other) * graph.node_count + np.maximum(own, other), return_index=True)
    gaps, touching = once[snaps.distance_m[once] > SAME_PLACE_M], once[snaps.distance_m[once] <= SAME_PLACE_M]
    # A gap becomes an edge of the line that stopped short, and runs its way.
    onward = side[gaps] == 1
    segments = Segments(
        np.concatenate([graph.segments.line, lines[gaps]]),
        np.concatenate([graph.segments.start, np.where(onward[:, None], points[gaps], landing[gaps])]),
        np.concatenate([graph.segments.end, np.where(onward[:, None], landing[gaps], points[gaps])]),
    )
    tail = np.concatenate([graph.tail, np.where(onward, own[gaps], other[gaps])])
    head = np.concatenate([graph.head, np.where(onward, other[gaps], own[gaps])])
    graph = Graph(segments, tail, head, np.concatenate([graph.length_m, snaps.distance_m[gaps]]), graph.node_count)
    return graph.merged(own[touching], other[touching]), len(once)


def _just_behind(graph: Graph, edge: Ints, side: Ints, snaps: Snaps, snap_m: float) -> Bools:
    """Whether each snap lands on the road that its end has just come along."""
    run = np.cumsum(run_ends(graph.segments)[0])
    reached = np.cumsum(graph.length_m) - graph.length_m
    target = snaps.segment
    between = reached[edge] + side * graph.length_m[edge] - reached[target] - snaps.fraction * graph.length_m[target]
    previous = np.where(side == 1, graph.tail[edge], graph.head[edge])
    adjoining = (graph.tail[target] == previous) | (graph.head[target] == previous)
    return adjoining | ((run[edge] == run[target]) & (np.abs(between) < 4 * snap_m))


def _within_reach(graph: Graph, deck: Ints, level: Floats, edge: Ints, snaps: Snaps, snap_m: float) -> Bools:
    """An end may join the ground or its own level anywhere, but another bridge or tunnel only where that ends."""
    line, target = graph.segments.line, snaps.segment
    off_ground = ((deck != 0) | (level != 0))[line]
    spans = np.bincount(np.concatenate([graph.tail[off_ground], graph.head[off_ground]]), minlength=graph.node_count)
    along = snaps.fraction * graph.length_m[target]
    at_its_end = (spans[graph.tail[target]] == 1) & (along <= snap_m)
    at_its_end |= (spans[graph.head[target]] == 1) & (graph.length_m[target] - along <= snap_m)
    alike = (deck[line[edge]] == deck[line[target]]) & (level[line[edge]] == level[line[target]])
    return ~off_ground[target] | alike | at_its_end
