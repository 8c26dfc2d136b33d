"""A graph whose edges are straight stretches of lines."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.spatial.segments import Segments, in_order

# Places on an edge that are closer than this are one place.
SAME_PLACE_M = 0.02


@dataclass(frozen=True, eq=False)
class Graph:
    """Edge `i` is `segments[i]`, drawn from node `tail[i]` to node `head[i]`."""

    segments: Segments
    tail: Ints
    head: Ints
    length_m: Floats
    node_count: int

    def __len__(self) -> int:
        return len(self.tail)

    def degrees(self) -> Ints:
        return np.bincount(self.tail, minlength=self.node_count) + np.bincount(self.head, minlength=self.node_count)

    def points(self, edge: Ints, fraction: Floats) -> Floats:
        start = self.segments.start.take(edge, axis=0)
        return start + (self.segments.end.take(edge, axis=0) - start) * fraction[:, None]

    def split(self, edge: Ints, fraction: Floats) -> tuple["Graph", Ints, Ints]:
        """Put a node a `fraction` of the way along each `edge`. Existing nodes keep their numbers.

        Gives the new graph, the old edge that each of its edges is part of, and the node at each place asked for.
        """
        along, inner, distinct = self._places(edge, fraction)
        nodes = np.where(fraction < 0.5, self.tail[edge], self.head[edge]).astype(np.int64)
        nodes[inner] = self.node_count + np.cumsum(distinct) - 1
        cuts = inner[distinct]

        segments, parent = self.segments.with_vertices(edge[cuts], self.points(edge[cuts], fraction[cuts]))
        before = edge[cuts] + np.arange(len(cuts))
        tail, head = self.tail[parent], self.head[parent]
        low, high = np.zeros(len(parent)), self.length_m[parent]
        head[before] = tail[before + 1] = nodes[cuts]
        high[before] = low[before + 1] = along[cuts]
        return Graph(segments, tail, head, high - low, self.node_count + len(cuts)), parent, nodes

    def settled(self, edge: Ints, fraction: Floats) -> Floats:
        """The fractions at which `split` would put these places: 0 or 1 at a node, and the same for those it joins."""
        _, inner, distinct = self._places(edge, fraction)
        settled = (fraction >= 0.5).astype(float)
        settled[inner] = fraction.take(inner.compress(distinct)).take(np.cumsum(distinct) - 1)
        return settled

    def _places(self, edge: Ints, fraction: Floats) -> tuple[Floats, Ints, Bools]:
        """The metres to each place; those that are not at a node, in order; and which of these begin a new place."""
        length = self.length_m.take(edge)
        along = fraction * length
        inner = np.flatnonzero((along > SAME_PLACE_M) & (along < length - SAME_PLACE_M))
        inner = inner.take(in_order(edge.take(inner), along.take(inner)))
        distinct = (np.diff(edge.take(inner), prepend=-1) != 0) | (np.diff(along.take(inner), prepend=0) > SAME_PLACE_M)
        return along, inner, distinct

    def refined(self, parts: Segments) -> "Graph":
        """The same graph over `parts`: its edges in order, cut up, with `parts.line` naming the edge of each."""
        edge = parts.line
        before = np.flatnonzero(np.diff(edge) == 0)
        tail, head = self.tail[edge], self.head[edge]
        head[before] = tail[before + 1] = self.node_count + np.arange(len(before))
        drawn = np.hypot(*(parts.end - parts.start).T)
        length_m = self.length_m[edge] * drawn / np.bincount(edge, drawn)[edge]
        segments = Segments(self.segments.line[edge], parts.start, parts.end)
        return Graph(segments, tail, head, length_m, self.node_count + len(before))

    def merged(self, first: Ints, second: Ints) -> "Graph":
        """Make each pair of nodes one. Nodes are numbered anew."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        if not len(first):
            return self
        pairs = coo_array((np.ones(len(first), dtype=bool), (first, second)), shape=(self.node_count,) * 2)
        count, node = connected_components(pairs, directed=False)
        return Graph(self.segments, node[self.tail], node[self.head], self.length_m, int(count))
