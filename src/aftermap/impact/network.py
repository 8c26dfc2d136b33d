"""A road network in two states: before the disaster, and now."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Bools, Floats, Ints, sum_by
from aftermap.core.text import counted, listing
from aftermap.grid.frames import Frame
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.conditions import Ground, ground_along, speed_in_water, unaffected_ground
from aftermap.impact.overlap import require_near
from aftermap.impact.road_marks import apply_marks
from aftermap.impact.ways import DAMAGE_RANKS, ways_of
from aftermap.layers.cards import Card
from aftermap.layers.marked import MarkedRoads
from aftermap.layers.table import Features
from aftermap.layers.values import Value
from aftermap.layers.vocabulary import UNUSABLE_GRADES, VEHICLE_ROAD_CLASSES
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import metric_of
from aftermap.spatial.roads.graph import Graph
from aftermap.spatial.roads.noding import Crossings, Noding, build_graph
from aftermap.spatial.roads.paths import Arcs
from aftermap.spatial.segments import Segments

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
_WALKING_KMH = 5.0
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


def build_network(
    roads: Features,
    hazard: Footprint | None = None,
    *,
    road_classes: Sequence[str] = VEHICLE_ROAD_CLASSES,
    one_way: bool = True,
    closure_depth_m: float = CLOSURE_DEPTH_M,
    closed_grades: Sequence[str] = UNUSABLE_GRADES,
    speeds_kmh: Mapping[str, float] = SPEEDS_KMH,
    snap_m: float = ROAD_SNAP_M,
    crossings: Crossings = "auto",
    runner: Runner = IN_PROCESS,
) -> Network:
    """`speeds_kmh` changes the classes it names, and applies where a road has no speed of its own."""
    if hazard is not None:
        require_near(roads, hazard)
    frame = hazard.frame if hazard is not None and roads.frame.pixel_size_m is None else roads.frame
    metric, ways = metric_of(frame, roads.title), ways_of(roads, road_classes)
    which, classes = pd.factorize(ways.rows["road_class"])
    by_class = np.array([{**SPEEDS_KMH, **speeds_kmh}.get(name, _WALKING_KMH) for name in classes], dtype=float)[which]
    rows = ways.rows.assign(
        speed_kmh=ways.rows["speed_kmh"].where(ways.rows["speed_kmh"] > 0, by_class),
        one_way=ways.rows["one_way"] * np.int8(one_way),
    )
    deck = np.where(rows["bridge"], 1, np.where(rows["tunnel"], -1, 0)).astype(np.int8)
    noding = build_graph(
        ways.segments,
        deck=deck,
        level=rows["level"].to_numpy(),
        frame=frame,
        metric=metric,
        snap_m=snap_m,
        crossings=crossings,
    )
    graph = noding.graph
    if hazard is None:
        ground = unaffected_ground(len(graph))
    else:
        edges = Segments(np.arange(len(graph)), graph.segments.start, graph.segments.end)
        parts, ground = ground_along(hazard, edges, runner=runner)
        graph = graph.refined(parts)
    flood = hazard is None or hazard.hazard == "flood"
    network = Network(
        title=roads.title,
        frame=frame,
        graph=graph,
        ways=rows,
        edges=_edge_states(rows, graph.segments.line, ground, flood, closure_depth_m, closed_grades),
        hazard=hazard,
        closure_depth_m=closure_depth_m,
    )
    if isinstance(roads, MarkedRoads):
        network = apply_marks(network, roads.marks, CAUSES.index("marked"))
    driving = _driving_notes(roads.title, ways.rows, noding, one_way, snap_m)
    return network.noting(
        assumptions=[*ways.assumptions, *driving, *_closure_notes(network, ground, closed_grades)],
        warnings=_doubts(network),
    )


def _edge_states(
    ways: pd.DataFrame, line: Ints, ground: Ground, flood: bool, closure_depth_m: float, closed_grades: Sequence[str]
) -> pd.DataFrame:
    above_water = ways["bridge"].to_numpy()[line] & flood
    wet = (ground.depth_m > 0) & ~above_water
    cause = np.full(len(line), -1, dtype=np.int8)
    cause[wet & ground.impassable(closure_depth_m)] = CAUSES.index("water" if flood else "hazard")
    cause[ways["grade"].isin(closed_grades).to_numpy()[line]] = CAUSES.index("damage")
    speed = ways["speed_kmh"].to_numpy()[line]
    speed[wet] = np.minimum(speed[wet], speed_in_water(ground.depth_m[wet]))
    return pd.DataFrame(
        {
            "speed_kmh": np.where(cause < 0, speed, 0),
            "cause": cause,
            "in_water": wet & flood,
            # A road across permanent water was passable before, so it is a bridge or causeway, marked or not.
            "unverified": ((above_water & (ground.depth_m > 0)) | ground.permanent_water) & (cause < 0),
            "unobserved": ground.unobserved & (cause < 0),
            "damaged": ways["grade"].isin([grade for grade, rank in DAMAGE_RANKS.items() if rank]).to_numpy()[line],
        }
    )


def _driving_notes(title: str, ways: pd.DataFrame, noding: Noding, one_way: bool, snap_m: float) -> list[str]:
    crossing = "meet in a junction, unless one is a bridge or tunnel" if noding.joins_crossings else "do not meet"
    notes = [
        f"{title}: roads that cross without a shared vertex {crossing} (road_crossings).",
        "Travel times are for free-flowing traffic, at each road's own speed or that of its class (speeds_kmh).",
    ]
    if noding.snapped_ends:
        ends = counted(noding.snapped_ends, "loose end")
        notes.append(f"{title}: {ends} joined to a road within {snap_m:g} m (road_snap_m).")
    if ways["one_way"].any():
        notes.append(f"One-way streets are {'honoured' if one_way else 'driven both ways'} (one_way).")
    else:
        notes.append(f"{title}: marks no one-way street, so every road is driven both ways.")
    return notes


def _closure_notes(network: Network, ground: Ground, closed_grades: Sequence[str]) -> list[str]:
    hazard, notes = network.hazard, []
    if hazard is None:
        notes.append("No hazard is given, so only a damage grade closes a road.")
    elif hazard.passable:
        notes.append(f"The {hazard.hazard} itself closes no road or facility (closes_roads): only a damage grade does.")
    elif hazard.hazard != "flood":
        notes.append(f"A road is closed wherever the {hazard.hazard} covers it.")
    elif hazard.intensity is None:
        notes.append(f"{hazard.title} gives no depth, so any water on a road closes it.")
    elif network.closure_depth_m == 0:
        notes.append("Any water on a road closes it (closure_depth_m).")
    else:
        unknown = ", and wherever its depth is unknown" if np.isinf(ground.depth_m).any() else ""
        notes.append(
            f"Water closes a road from {network.closure_depth_m:g} m deep (closure_depth_m){unknown}. "
            "Shallower water slows traffic by the depth-speed curve of Pregnolato et al. (2017)."
        )
    if grades := [grade for grade in closed_grades if (network.ways["grade"] == grade).any()]:
        notes.append(f"Roads and bridges graded {listing(grades, joiner='or')} are closed (closed_grades).")
    if (network.flag("unverified") & ~network.of_ways("bridge")).any():
        notes.append("A road across permanent water is taken as a bridge, whether or not it is marked as one.")
    summary = network.summary()
    if summary["unverified_bridges"]:
        notes.append(f"Taken as open, but unverified: {counted(summary['unverified_bridges'], 'bridge')} over water.")
    if summary["km_unobserved"]:
        notes.append(f"Taken as open: {summary['km_unobserved']:,.1f} km of road on ground that was not observed.")
    return notes


def _doubts(network: Network) -> list[str]:
    hazard = network.hazard
    if hazard is None or hazard.area is None:
        return []
    shapely.prepare(hazard.area)
    middles = (network.graph.segments.start + network.graph.segments.end) / 2
    if not shapely.intersects_xy(hazard.area, middles[:, 0], middles[:, 1]).any():
        return [f"{network.title}: has no road inside the assessed area."]
    return []
