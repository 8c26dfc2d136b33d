"""From roads and a hazard to a network, with what was assumed on the way."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Ints
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.impact.conditions import Ground, ground_along, speed_in_water, unaffected_ground
from aftermap.impact.network import CAUSES, CLOSURE_DEPTH_M, ROAD_SNAP_M, SPEEDS_KMH, Network
from aftermap.impact.overlap import require_near
from aftermap.impact.road_marks import apply_marks
from aftermap.impact.ways import DAMAGE_RANKS, ways_of
from aftermap.layers.marked import MarkedRoads
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import UNUSABLE_GRADES, VEHICLE_ROAD_CLASSES
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import metric_of
from aftermap.spatial.roads.noding import Crossings, Noding, build_graph
from aftermap.spatial.segments import Segments

_WALKING_KMH = 5.0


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
