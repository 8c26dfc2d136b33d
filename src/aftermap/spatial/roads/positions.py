"""Places part of the way along edges. They leave by either end, so a million of them need no node of their own."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.spatial.roads.graph import Graph
from aftermap.spatial.roads.paths import Paths


@dataclass(frozen=True, eq=False)
class Departures:
    """For each place: the cost of its path, the node at which it joins `Paths`, and the share of its own edge that
    lies on the way there; infinity and -1 where there is no path."""

    cost: Floats
    node: Ints
    share: Floats

    @property
    def possible(self) -> Bools:
        return self.node >= 0


@dataclass(frozen=True, eq=False)
class Positions:
    """A `fraction` of the way along each `edge`: exactly 0 or 1 at a node. `edge` is -1 for a place on none."""

    graph: Graph
    edge: Ints
    fraction: Floats
    # Whether each may be left by its edge's tail, and by its head.
    backward: Bools
    forward: Bools

    @classmethod
    def on(cls, graph: Graph, edge: Ints, fraction: Floats, direction: Ints) -> "Positions":
        """`direction` is that of each edge, as for `Arcs`."""
        way, inner, placed = direction.take(edge), (fraction > 0) & (fraction < 1), edge >= 0
        backward, forward = (fraction == 0) | (inner & (way <= 0)), (fraction == 1) | (inner & (way >= 0))
        return cls(graph, edge, fraction, backward & placed, forward & placed)

    @property
    def placed(self) -> Bools:
        return self.edge >= 0

    def departures(self, paths: Paths) -> Departures:
        whole = np.where((self.fraction > 0) & (self.fraction < 1), paths.edge_cost.take(self.edge), 0)
        tail, head = self.graph.tail.take(self.edge), self.graph.head.take(self.edge)
        back = np.where(self.backward, whole * self.fraction + paths.cost.take(tail), np.inf)
        ahead = np.where(self.forward, whole * (1 - self.fraction) + paths.cost.take(head), np.inf)
        cost, onward = np.minimum(back, ahead), ahead < back
        node = np.where(np.isfinite(cost), np.where(onward, head, tail), -1)
        return Departures(cost, node, np.where(onward, 1 - self.fraction, self.fraction))

    def total(self, departures: Departures, paths: Paths, values: Floats) -> Floats:
        """The sum of the edges' `values` along each place's path; NaN where there is none."""
        sums = departures.share * values.take(self.edge) + paths.total(values).take(departures.node)
        return np.where(departures.possible, sums, np.nan)

    def reaching(self, nodes: Bools, is_open: Bools) -> Bools:
        """Whether each place can get to one of the marked `nodes` along its own edge."""
        free = is_open.take(self.edge) | (self.fraction == 0) | (self.fraction == 1)
        back, ahead = (nodes.take(end.take(self.edge)) for end in (self.graph.tail, self.graph.head))
        return free & ((self.backward & back) | (self.forward & ahead))


def after_cuts(edge: Ints, fraction: Floats, cut_edge: Ints, cut_fraction: Floats, count: int) -> tuple[Ints, Floats]:
    """The same places, once `count` edges have been split at the cuts. Those at 0 and 1 split nothing."""
    inner = (cut_fraction > 0) & (cut_fraction < 1)
    # Complex numbers sort by edge and then by fraction.
    cuts = np.unique(cut_edge[inner] + 1j * cut_fraction[inner])
    each = np.bincount(cuts.real.astype(int), minlength=count)
    moved, fraction = np.where(edge >= 0, edge + (each.cumsum() - each).take(edge), -1), fraction.copy()
    if len(on_cut := np.flatnonzero((each.take(edge) > 0) & (edge >= 0))):
        own, along = edge[on_cut], fraction[on_cut]
        passed = np.searchsorted(cuts, own + 1j * along, side="right")
        before, after = np.append(cuts, -1)[[passed - 1, passed]]
        low, high = np.where(before.real == own, before.imag, 0), np.where(after.real == own, after.imag, 1)
        moved[on_cut], fraction[on_cut] = own + passed, (along - low) / (high - low)
    return moved, fraction
