"""Shortest paths over arrays of edges, from every node at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.spatial.roads.waves import spread

# From this many nodes, arcs are left unsorted within a node, and a search is first tried in waves.
_LARGE = 30_000


@dataclass(frozen=True, eq=False)
class Arcs:
    """Edges in each direction they may be driven, grouped by the node they arrive at for any number of searches.

    A cost is given for each edge: 0 is free, and infinity takes the edge out.
    """

    node_count: int
    edge: Ints
    origin: Ints
    # The arcs that arrive at node `i` are `starts[i]:starts[i + 1]`.
    starts: Ints

    @classmethod
    def of(cls, tail: Ints, head: Ints, direction: Ints, node_count: int) -> "Arcs":
        """`direction` is 1 from tail to head only, -1 the other way, and 0 for both."""
        from scipy.sparse import csr_array

        # A row for each edge, with an entry at each node that it arrives at: transposing that is a counting sort.
        origin, target = np.empty((2, len(tail), 2), dtype=np.int32)
        origin[:, 0], origin[:, 1], target[:, 0], target[:, 1] = tail, head, head, tail
        rows = np.arange(0, 2 * len(tail) + 1, 2, dtype=np.int32)
        if direction.any():
            driven = np.column_stack([direction >= 0, direction <= 0]).ravel()
            origin, target = origin.compress(driven), target.compress(driven)
            np.cumsum(1 + (direction == 0), out=rows[1:])
        columns = csr_array((origin.ravel(), target.ravel(), rows), shape=(len(tail), node_count)).tocsc()
        arcs = cls(node_count, columns.indices, columns.data, columns.indptr)
        return arcs if node_count >= _LARGE else arcs._sorted[0]

    @cached_property
    def target(self) -> Ints:
        return np.repeat(np.arange(self.node_count, dtype=np.int32), np.diff(self.starts))

    def towards(self, nodes: Ints, cost: Floats) -> "Paths":
        """The cheapest way from every node to whichever of `nodes` is nearest."""
        from scipy.sparse.csgraph import dijkstra

        if not len(nodes):
            return Paths(self, cost, np.full(self.node_count, np.inf), np.full(self.node_count, -1))
        nodes = np.unique(nodes)
        if self.node_count >= _LARGE and (found := spread(self.starts, self.origin, cost.take(self.edge), nodes)):
            return Paths(self, cost, *found)
        total, following, _ = dijkstra(
            self.reversed_matrix(cost), indices=nodes, min_only=True, return_predecessors=True
        )
        return Paths(self, cost, total, np.maximum(following, -1))

    def reaching(self, nodes: Ints, is_open: Bools) -> Bools:
        """Whether each node has any way to one of `nodes`, over the edges that are open."""
        from scipy.sparse.csgraph import breadth_first_order

        reached = np.zeros(self.node_count + 1, dtype=bool)
        reached[breadth_first_order(self._links(is_open, nodes), self.node_count, return_predecessors=False)] = True
        return reached[:-1]

    def components(self, cost: Floats) -> Ints:
        """A label for each node, shared by those that are joined whichever way their edges run."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self._links(np.isfinite(cost), np.empty(0, dtype=int)), directed=False)[1][:-1]

    def reversed_matrix(self, cost: Floats) -> Any:
        """A sparse matrix whose row is the node arrived at, so that a search spreads back from destinations."""
        from scipy.sparse import csr_array

        arcs, runs = self._sorted
        # scipy would add parallel arcs up, and take a closed arc stored as zero for a free one.
        least = np.minimum.reduceat(cost[arcs.edge], runs).astype(float, copy=False)
        is_open = np.isfinite(least)
        kept = runs[is_open]
        starts = np.zeros(self.node_count + 1, dtype=np.int32)
        np.cumsum(np.bincount(self.target[kept], minlength=self.node_count), out=starts[1:])
        return csr_array((least[is_open], arcs.origin[kept], starts), shape=(self.node_count,) * 2)

    @cached_property
    def _sorted(self) -> tuple["Arcs", Ints]:
        """The same arcs in order of origin within each node, and where each run of parallel ones begins."""
        from scipy.sparse import csr_array

        rows = csr_array((self.edge, self.origin, self.starts), shape=(self.node_count,) * 2, copy=True)
        rows.sort_indices()
        opens = np.r_[True, (rows.indices[1:] != rows.indices[:-1]) | (self.target[1:] != self.target[:-1])]
        return Arcs(self.node_count, rows.data, rows.indices, self.starts), np.flatnonzero(opens)

    def _links(self, is_open: Bools, nodes: Ints) -> Any:
        """The open arcs reversed, and one more node that leads to `nodes`."""
        from scipy.sparse import csr_array

        # A closed arc becomes a loop, which is cheaper than taking it out.
        onward = np.concatenate([np.where(is_open.take(self.edge), self.origin, self.target), nodes], dtype=np.int32)
        starts = np.append(self.starts, np.int32(len(onward)))
        return csr_array((np.ones(len(onward)), onward, starts), shape=(self.node_count + 1,) * 2)


@dataclass(frozen=True, eq=False)
class Paths:
    """For each node: the cost of its path, and the next node on it; infinity and -1 for none."""

    arcs: Arcs
    edge_cost: Floats
    cost: Floats
    following: Ints

    @cached_property
    def destination(self) -> Ints:
        """The node at which each path ends; -1 for none."""
        ahead = np.where(self.following >= 0, self.following, np.arange(len(self.cost)))
        while not np.array_equal(further := ahead.take(ahead), ahead):
            ahead = further
        return np.where(np.isfinite(self.cost), ahead, -1)

    @cached_property
    def first_edge(self) -> Ints:
        """The edge by which each node is left; -1 at a destination and where there is no path."""
        taken = np.flatnonzero(self.following.take(self.arcs.origin) == self.arcs.target)
        origin, edge = self.arcs.origin[taken], self.arcs.edge[taken]
        least = np.full(len(self.cost), np.inf)
        np.minimum.at(least, origin, self.edge_cost[edge])
        cheapest = self.edge_cost[edge] == least[origin]
        first = np.full(len(self.cost), -1)
        np.maximum.at(first, origin[cheapest], edge[cheapest])
        return first

    def total(self, values: Floats) -> Floats:
        """For each node, the sum of the edges' `values` along its path; NaN where there is none."""
        moving = self.following >= 0
        sums = np.where(moving, values[self.first_edge], 0.0)
        ahead = np.where(moving, self.following, np.arange(len(sums)))
        # Each pass doubles the stretch that is summed, so a path of n edges takes log n of them.
        while moving.take(ahead).any():
            sums += sums.take(ahead)
            ahead = ahead.take(ahead)
        return np.where(np.isfinite(self.cost), sums, np.nan)

    def walk(self, node: int) -> tuple[Ints, Ints]:
        """The edges of one node's path in order, and the node at which each is entered."""
        nodes = []
        while self.following[node] >= 0:
            nodes.append(node)
            node = int(self.following[node])
        entered = np.array(nodes, dtype=int)
        return self.first_edge[entered], entered
