"""Shortest paths over arrays of edges, from every node at once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aftermap.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Arcs:
    """Edges in each direction they may be driven, sorted once for any number of searches.

    A cost is given for each edge: 0 is free, and infinity takes the edge out.
    """

    node_count: int
    edge: Ints
    origin: Ints
    target: Ints
    # Where each run of parallel arcs begins.
    runs: Ints

    @classmethod
    def of(cls, tail: Ints, head: Ints, direction: Ints, node_count: int) -> "Arcs":
        """`direction` is 1 from tail to head only, -1 the other way, and 0 for both."""
        from scipy.sparse import csr_array

        along, against = np.flatnonzero(direction >= 0), np.flatnonzero(direction <= 0)
        edge = np.concatenate([along, against], dtype=np.int32)
        origin = np.concatenate([tail[along], head[against]], dtype=np.int32)
        target = np.concatenate([head[along], tail[against]], dtype=np.int32)
        # A sort by target and then origin in linear time. Each arc first has a column of its own, so none is merged.
        rows = csr_array((origin, (target, np.arange(len(edge), dtype=np.int32))), shape=(node_count, len(edge)))
        rows = csr_array((edge[rows.indices], rows.data, rows.indptr), shape=(node_count, node_count))
        rows.sort_indices()
        origin, target = rows.indices, np.repeat(np.arange(node_count, dtype=np.int32), np.diff(rows.indptr))
        opens = np.r_[True, (origin[1:] != origin[:-1]) | (target[1:] != target[:-1])]
        return cls(node_count, rows.data, origin, target, np.flatnonzero(opens))

    def towards(self, nodes: Ints, cost: Floats) -> "Paths":
        """The cheapest way from every node to whichever of `nodes` is nearest."""
        from scipy.sparse.csgraph import dijkstra

        if not len(nodes):
            nowhere = np.full(self.node_count, -1)
            return Paths(self, cost, np.full(self.node_count, np.inf), nowhere, nowhere)
        total, following, reached = dijkstra(
            self.reversed_matrix(cost), indices=np.unique(nodes), min_only=True, return_predecessors=True
        )
        return Paths(self, cost, total, np.maximum(following, -1), np.maximum(reached, -1))

    def components(self, cost: Floats) -> Ints:
        """A label for each node, shared by those that are joined whichever way their edges run."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.reversed_matrix(cost), directed=False)[1]

    def reversed_matrix(self, cost: Floats) -> Any:
        """A sparse matrix whose row is the node arrived at, so that a search spreads back from destinations."""
        from scipy.sparse import csr_array

        # scipy would add parallel arcs up, and take a closed arc stored as zero for a free one.
        least = np.minimum.reduceat(cost[self.edge], self.runs).astype(float, copy=False)
        is_open = np.isfinite(least)
        kept = self.runs[is_open]
        starts = np.zeros(self.node_count + 1, dtype=np.int32)
        np.cumsum(np.bincount(self.target[kept], minlength=self.node_count), out=starts[1:])
        return csr_array((least[is_open], self.origin[kept], starts), shape=(self.node_count,) * 2)


@dataclass(frozen=True, eq=False)
class Paths:
    """For each node: the cost of its path, the next node on it, and the node it ends at; infinity and -1 for none."""

    arcs: Arcs
    edge_cost: Floats
    cost: Floats
    following: Ints
    destination: Ints

    @cached_property
    def first_edge(self) -> Ints:
        """The edge by which each node is left; -1 at a destination and where there is no path."""
        taken = np.flatnonzero(self.following[self.arcs.origin] == self.arcs.target)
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
        while moving[ahead].any():
            sums, ahead = sums + sums[ahead], ahead[ahead]
        return np.where(np.isfinite(self.cost), sums, np.nan)

    def walk(self, node: int) -> tuple[Ints, Ints]:
        """The edges of one node's path in order, and the node at which each is entered."""
        nodes = []
        while self.following[node] >= 0:
            nodes.append(node)
            node = int(self.following[node])
        entered = np.array(nodes, dtype=int)
        return self.first_edge[entered], entered
