"""A road network in two states: before the disaster, and now."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Ints, sum_by
from aftermap.grid.frames import Frame
from aftermap.layers.cards import Card
from aftermap.layers.table import Features
from aftermap.layers.values import Value
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.roads.graph import Graph
from aftermap.spatial.roads.paths import Arcs

CLOSURE_DEPTH_M, ROAD_SNAP_M = 0.3, 5.0
SPEEDS_KMH = {
    "motorway": 100.0,
    "trunk": 80.0,
    "primary": 60.0,
    "secondary": 50.0,
    "tertiary": 40.0,
    "unclassified": 30.0,
    "residential": 30.0,
    "living_street": 10.0,
    "service": 15.0,
    "track": 15.0,
    "unclassed": 30.0,
    "ferry": 10.0,
}
# Why a road is closed: a grade outranks what covers it, and a user's mark outranks both.
CAUSES = ("water", "hazard", "damage", "marked")


@dataclass(frozen=True, kw_only=True, eq=False)
class Network(Value):
    kind: ClassVar[str] = "network"
    # The file behind it, for messages.
    title: str
    frame: Frame
    graph: Graph
    # A row for each `graph.segments.line`, as in `Ways`, with `speed_kmh` filled in and `one_way` as it is honoured.
    ways: pd.DataFrame
    # A row for each edge: `speed_kmh` now (0 if closed), `cause` (an index into CAUSES; -1 if open), and the flags
    # `in_water`, `unverified`, `unobserved` and `damaged`.
    edges: pd.DataFrame
    hazard: Footprint | None
    closure_depth_m: float

    def of_ways(self, column: str) -> np.ndarray:
        """A column of `ways`, for each edge."""
        return self.ways[column].to_numpy()[self.graph.segments.line]

    def flag(self, name: str) -> Bools:
        return self.edges[name].to_numpy()

    @property
    def closed(self) -> Bools:
        return self.edges["cause"].to_numpy() >= 0

    @property
    def km(self) -> Floats:
        return self.graph.length_m / 1000

    @cached_property
    def minutes_before(self) -> Floats:
        return self.km / self.of_ways("speed_kmh") * 60

    @cached_property
    def minutes(self) -> Floats:
        """Infinite on a closed edge."""
        speed = self.edges["speed_kmh"].to_numpy()
        return np.divide(self.km, speed, out=np.full(len(speed), np.inf), where=~self.closed) * 60

    @cached_property
    def arcs(self) -> Arcs:
        return Arcs.of(self.graph.tail, self.graph.head, self.of_ways("one_way"), self.graph.node_count)

    def split(self, edge: Ints, fraction: Floats) -> tuple["Network", Ints]:
        """The network with a node at each of these places, and those nodes."""
        graph, parent, nodes = self.graph.split(edge, fraction)
        return replace(self, graph=graph, edges=self.edges.iloc[parent].reset_index(drop=True)), nodes

    def closed_roads(self) -> Features:
        """The closed stretches of each road, a row for each `cause`."""
        return self._closed_roads

    @cached_property
    def _closed_roads(self) -> Features:
        cause = self.edges["cause"].to_numpy()
        edge, stretches = self._stretches("closed_roads", self.closed, self.graph.segments.line * len(CAUSES) + cause)
        stretches.rows.insert(2, "cause", pd.Categorical.from_codes(cause[edge], CAUSES))
        return stretches

    def unverified_bridges(self) -> Features:
        """The whole of each bridge that stands over water and is taken as open."""
        feature, unverified, chosen = self.of_ways("feature"), self.flag("unverified"), self.of_ways("bridge")
        chosen[chosen] = np.isin(feature[chosen], feature[unverified])
        chosen |= unverified
        return self._stretches("unverified_bridges", chosen, feature)[1]

    def surroundings(self) -> Footprint:
        """The ground that the roads span, for telling whether another layer is of the same place."""
        sample = self.graph.segments[np.arange(0, len(self.graph), max(1, len(self.graph) // 5000))]
        pieces = shapely.linestrings(np.stack([sample.start, sample.end], axis=1))
        classes = np.zeros(len(pieces), dtype=int)
        return Footprint(hazard="", title=self.title, frame=self.frame, pieces=pieces, classes=classes, legend=())

    def _stretches(self, name: str, chosen: Bools, keys: Ints) -> tuple[Ints, Features]:
        edges = np.flatnonzero(chosen)
        _, first, group = np.unique(keys[edges], return_index=True, return_inverse=True)
        rows = self.ways[["name", "road_class"]].iloc[self.graph.segments.line[edges[first]]].reset_index(drop=True)
        rows["length_km"] = sum_by(group, self.km[edges], len(first))
        rows["geometry"] = self.graph.segments[edges].joined(group, len(first))
        units = {"length_km": "km"}
        return edges[first], Features(name=name, rows=rows, units=units, measure="length_km", frame=self.frame)

    def card(self) -> Card:
        return Card(kind=self.kind, frame=self.frame)

    def summary(self) -> dict[str, Any]:
        return {
            "km": float(self.km.sum()),
            "km_closed": float(self.km[self.closed].sum()),
            "km_in_shallow_water": float(self.km[self.flag("in_water") & ~self.closed].sum()),
            "km_unobserved": float(self.km[self.flag("unobserved")].sum()),
            "unverified_bridges": len(np.unique(self.of_ways("feature")[self.flag("unverified")])),
        }
