"""GeoDisaster's tools beside the native ones, on real data.

python speed/geodisaster_side_by_side.py
"""

import json
import os
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import Any

import geopandas as gpd
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import aftermap
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.toolset import GeoDisasterDialect
from aftermap.grid.gdal import open_raster
from aftermap.layers.raster import Raster
from aftermap.perception.radar_water import map_water
from aftermap.perception.scoring import Confusion, confusion

DATA = Path(os.environ.get("AFTERMAP_TEST_DATA", "../shared/data"))
# Of slot, role and mode.
OPENING = {"routing": ("routing", "roads_shelters_flood", "routing"), "sen1_flood": ("sar", "primary", "sar_flood")}
GROUPS = ("fastest", "safest", "balanced")


def published(family: str, root: Path, files: list[Path], out: Path, tool: str, **args: Any) -> Any:
    slot, role, mode = OPENING[family]
    paths = [{"path": x.relative_to(root).as_posix(), "label": x.stem, "exists": True} for x in files]
    record = {"id": f"{family}/sample/A", "question": "", "initial_artifacts": {"input_1": {"paths": paths}}}
    tools = GeoDisasterDialect(task_of(record), root, out / "episode")
    for name, given in (
        ("ReadData", {"input": "input_1", "role": role}),
        ("PrepareScene", {"inputs": {slot: "scene_1"}, "mode": mode}),
        (tool, {"work": "work_1", **args}),
    ):
        reply = tools.call(name, {"question": "question_1", **given})
        if reply["error_code"]:
            raise RuntimeError(reply["text"])
    return reply["result"]


def band(path: Path | str) -> Any:
    with open_raster(path) as dataset:
        return dataset.read(1)


def radar_water(data: Path, out: Path) -> pd.DataFrame:
    """Water against the labels, pooled over the pixels that have a label and radar."""
    root, totals = (data / "sen1floods11").resolve(), {"MapFlood": Confusion(), "map water": Confusion()}
    for path in sorted((root / "S1Hand").glob("*.tif")):
        label = band(str(path).replace("S1Hand", "LabelHand"))
        if not (valid := (label >= 0) & pd.notna(band(path))).any():
            continue
        theirs = published("sen1_flood", root, [path], out, "MapFlood", method="s1_min_backscatter_otsu_v1")
        (scene,) = aftermap.load(layers={"sar": path}).layers
        assert isinstance(scene, Raster)
        ours = map_water(scene, out / "water.tif").path
        for name, mask in (("MapFlood", theirs["mask_report"]["mask_path"]), ("map water", ours)):
            totals[name] += confusion(band(mask) == 1, label == 1, valid=valid)
    scores = {name: total.of(unobserved_missed=True) for name, total in totals.items()}
    return pd.DataFrame({k: {"IoU": x.iou, "precision": x.precision, "recall": x.recall} for k, x in scores.items()}).T


def write_package(folder: Path, roads: Any, way: list[int]) -> list[Path]:
    """One route in the release's layout, stored under all nine ids. It is dry, so its three costs are equal."""
    edges = []
    line: list[list[float]] = []
    for here, there in pairwise(way):
        edge = roads.loc[(min(here, there), max(here, there))]
        points = [list(x) for x in edge.geometry.coords]
        costs = dict.fromkeys(("travel_time_min", *(f"{x}_weight" for x in GROUPS)), float(edge["length"]) / 500)
        edges.append((points, {"length_m": float(edge["length"]), "flood_risk": 0, "blocked": False, **costs}))
    for at, (points, _) in enumerate(edges):
        joined = points[0] == line[-1] if line else points[-1] in (edges[1][0][0], edges[1][0][-1])
        line += (points if joined else points[::-1])[bool(at) :]
    metres = sum(each["length_m"] for _, each in edges)
    route: dict[str, Any] = {
        "distance_m": metres,
        "distance_km": metres / 1000,
        "eta_min": metres / 500,
        "risk_score": 0.0,
    }
    route |= {"objective_cost": metres / 500, "objective_cost_unit": "weighted min", "blocked_edges": 0}
    route |= {"node_count": len(way), "selected_shelter_name": "school", "shelter_confidence": "high"}
    route |= {"shelter_candidate_id": str(way[-1])}
    routes = [{"route_id": f"{x[0].upper()}{n}", "route_type": x, **route} for x in GROUPS for n in (1, 2, 3)]
    documents: dict[str, Any] = {"route_scores.json": {"routes": routes}}
    for name, rows in (("candidate_routes", [(line, x) for x in routes]), ("roads_with_flood_risk", edges)):
        features = [
            {"type": "Feature", "geometry": {"type": "LineString", "coordinates": points}, "properties": properties}
            for points, properties in rows
        ]
        documents[f"{name}.geojson"] = {"type": "FeatureCollection", "features": features}
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in documents.items():
        (folder / name).write_text(json.dumps(document), encoding="utf-8")
    return [folder / name for name in documents]


def routing(data: Path, out: Path, trips: int = 5) -> pd.DataFrame:
    """Kilometres from junctions in Quelimane to the nearest shelter. The stored route is that of the dry roads."""
    folder = data / "quelimane-flood"
    roads, shelters = (gpd.read_file(folder / f"{name}.gpkg") for name in ("roads", "shelters"))
    nodes = pd.Index(sorted({*roads.u, *roads.v}))
    roads = roads.assign(u=nodes.get_indexer(roads.u), v=nodes.get_indexer(roads.v))
    roads = roads.assign(a=roads[["u", "v"]].min(axis=1), b=roads[["u", "v"]].max(axis=1)).sort_values("length")
    roads = roads.drop_duplicates(["a", "b"]).set_index(["a", "b"], drop=False).sort_index()
    size, ends = len(nodes), nodes.get_indexer(shelters.node.astype(int))
    graph = coo_array((roads["length"], (roads.a.astype("int32"), roads.b.astype("int32"))), shape=(size, size))
    metres, previous, _ = dijkstra(graph, False, ends, return_predecessors=True, min_only=True)
    starts, rows = [node for node in range(size) if 1000 < metres[node] < 5000], []
    for start in starts[:: len(starts) // trips][:trips]:
        way = [start]
        while previous[way[-1]] >= 0:
            way.append(int(previous[way[-1]]))
        files = write_package(out / "source_assets" / "routing" / "sample" / "derived", roads, way)
        avoid = {"flood_affected_roads": True}
        stored = published("routing", out, files, out, "PlanRoutes", objective="candidate_routes", avoid=avoid)
        origin = json.loads(files[1].read_bytes())["features"][0]["geometry"]["coordinates"][0]
        trip = {"network": "$roads", "start": origin, "end": "@shelters", "preference": "shortest"}
        steps = [
            {"id": "flood", "tool": "flood_extent", "args": {"depth": "@flood_depth"}},
            {"id": "roads", "tool": "road_network", "args": {"roads": "@roads", "hazard": "$flood", "one_way": False}},
            *({"id": when, "tool": "route", "args": trip | {"when": when}} for when in ("before", "now")),
        ]
        plan = {
            "format": 1,
            "steps": steps,
            "answer": {"dry": "$before.km", "flooded": "$now.km", "why": "$now.reason"},
        }
        layers = {name: folder / f"{name}.gpkg" for name in ("roads", "shelters")}
        figures = aftermap.run(plan, layers=layers | {"flood_depth": folder / "flood_depth.tif"}).figures
        rows.append({"PlanRoutes": stored["best"]["fastest"]["distance_km"]} | {k: x.value for k, x in figures.items()})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for compare in (radar_water, routing):
            print(compare.__doc__, compare(DATA, Path(scratch)).round(3).to_string(), sep="\n", flush=True)
