"""Everyone's journey to the nearest destination, before the disaster and now."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.impact.network import Network
from aftermap.impact.stops import Stops
from aftermap.layers.table import Features
from aftermap.spatial.roads.paths import Arcs
from aftermap.spatial.roads.positions import Positions


@dataclass(frozen=True, eq=False)
class Journeys:
    """For each origin, by the fastest route; NaN, and a `destination` row of -1, where there is none."""

    minutes: Floats
    km: Floats
    destination: Ints

    @property
    def possible(self) -> Bools:
        return self.destination >= 0


def journeys_of(arcs: Arcs, starts: Positions, ends: Ints, state: tuple[Bools, Floats]) -> Journeys:
    """`state` is which of the nodes `ends` are gone to, and the minutes of each edge."""
    among, minutes = state
    paths = arcs.towards(ends[among], minutes)
    leaving = starts.departures(paths)
    # Of several destinations at one node, the first.
    row_at = np.full(arcs.node_count + 1, -1, dtype=np.int32)
    nodes, first = np.unique(ends[among], return_index=True)
    row_at[nodes] = np.flatnonzero(among)[first]
    return Journeys(
        np.where(leaving.possible, leaving.cost, np.nan),
        starts.total(leaving, paths, starts.graph.length_m / 1000),
        np.append(row_at.take(paths.destination), np.int32(-1)).take(leaving.node),
    )


@dataclass(frozen=True, eq=False)
class Trips:
    """Origins and destinations on one network, and the journeys between them."""

    network: Network
    origins: Features
    destinations: Features
    starts: Positions
    ends: Stops
    usable: Bools
    before: Journeys
    now: Journeys

    @property
    def weights(self) -> Floats:
        return self.origins.column(str(self.origins.measure)).to_numpy(dtype=float)

    @property
    def unit(self) -> str:
        return self.origins.units[str(self.origins.measure)]

    def amount(self, some: float) -> str:
        return f"{some:,.0f} of {self.weights.sum():,.0f} {self.unit}"

    def relying_on(self, flag: str) -> float:
        """Those who are connected now, but would not be if the flagged edges were closed."""
        if not (doubtful := self.network.flag(flag)).any():
            return 0.0
        is_open = ~(doubtful | self.network.closed)
        without = self.starts.reaching(self.network.arcs.reaching(self.ends.node[self.usable], is_open), is_open)
        return float(self.weights[self.now.possible & ~without].sum())
