"""Routing samples: a generated grid of streets beside a flood, with routes found by SciPy's search."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pyproj
import shapely
from affine import Affine
from scipy.sparse import csr_array
from scipy.sparse.csgraph import yen

from aftermap.benchmarks.generated_files import feature, write_geotiff
from aftermap.benchmarks.geodisaster.families.routing.chains import CHAINS
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.core.files import write_json

_CRS, _GRID, _SIZE = "EPSG:32633", Affine(10, 0, 500_000, 0, -10, 5_000_000), 512
_PENALTIES = {"fastest": 0, "safest": 10, "balanced": 4}
_ORIGIN, _SHELTER = 3, 60
_QUESTIONS = {
    "nearest_shelter": "Which shelter does the best packaged fastest route reach, and what does that route cost?",
    "fastest_safest": "How do the best fastest, safest and balanced packaged routes compare?",
    "visual_overlay": "Draw the packaged routes, roads and flood on the image.",
}


@dataclass(frozen=True)
class _Streets:
    # In columns and rows of the chip.
    corners: list[list[float]]
    # Properties by the two corners' numbers, the lower first.
    edges: dict[tuple[int, int], dict[str, Any]]


def write_samples(root: Path, real: Path | None, seed: int) -> list[SampleTask]:
    """No real set has packaged routes, so `real` is not used."""
    tasks = []
    for number, shelter in enumerate(("North School", "Église Saint-Éloi"), 1):
        sample, random = f"sample_{number:06}", np.random.default_rng([seed, number])
        flood = shapely.Point(255, 220 + 20 * number).buffer(48)
        streets = _streets(flood, random)
        routes = [route for group in _PENALTIES for route in _routes(streets, group, shelter)]
        if number == 2:
            # So that the winner is not always the first of its group.
            routes[0][1]["route_id"], routes[1][1]["route_id"] = "F2", "F1"
        files = _write(root, f"source_assets/routing/{sample}", streets, routes, flood, random)
        answers = _answers([scores for _, scores in routes[::3]], streets)
        for kind, question in _QUESTIONS.items():
            drawn = kind == "visual_overlay"
            handle, role = (
                ("route_context_2", "roads_shelters_flood_rgb")
                if drawn
                else ("route_context_1", "roads_shelters_flood")
            )
            paths = [
                {"path": path, "label": Path(path).stem, "exists": True} for path in (files if drawn else files[:-1])
            ]
            card = {"handle": handle, "type": "route_context", "description": "Roads, flood and packaged routes."}
            cards = {handle: {**card, "role": role, "paths": {"files": paths}}}
            expected, chain = answers[kind] | {"terminated": True}, CHAINS[f"routing/{kind}"]
            tasks.append(SampleTask(f"routing/{sample}/{kind}", question, _schema(expected), cards, chain, expected))
    return tasks


def _streets(flood: Any, random: np.random.Generator) -> _Streets:
    corners = (np.array(list(product(range(8), repeat=2))) * 62 + 38 + random.uniform(-12, 12, (64, 2))).tolist()
    edges = {}
    for one, other in [(at, at + 8) for at in range(56)] + [(at, at + 1) for at in range(64) if at % 8 < 7]:
        line = shapely.LineString([corners[one], corners[other]])
        risk, metres = round(max(0.0, 1 - line.distance(flood) / 70), 3), round(line.length * 10, 2)
        edge = {
            "length_m": metres,
            "travel_time_min": metres / 80,
            "flood_risk": risk,
            "blocked": line.intersects(flood),
        }
        edges[one, other] = edge | {
            f"{group}_weight": metres / 80 * (1 + factor * risk) for group, factor in _PENALTIES.items()
        }
    return _Streets(corners, edges)


def _routes(streets: _Streets, group: str, shelter: str) -> list[tuple[Any, dict[str, Any]]]:
    """The three cheapest open paths, cheapest first."""
    weights, routes = np.zeros((64, 64)), []
    for ends, edge in streets.edges.items():
        weights[ends] = 0 if edge["blocked"] else edge[f"{group}_weight"]
    costs, trees = yen(csr_array(weights + weights.T), _ORIGIN, _SHELTER, 3, return_predecessors=True)
    for rank, (cost, previous) in enumerate(zip(costs.tolist(), trees.tolist(), strict=True), 1):
        path = [_SHELTER]
        while path[0] != _ORIGIN:
            path.insert(0, previous[path[0]])
        edges = [streets.edges[min(ends), max(ends)] for ends in pairwise(path)]
        metres = sum(edge["length_m"] for edge in edges)
        exposure = sum(edge["flood_risk"] * edge["length_m"] for edge in edges)
        scores = {
            "route_id": f"{group[0].upper()}{rank}",
            "route_type": group,
            "distance_m": round(metres, 2),
            "distance_km": round(metres / 1000, 3),
            "eta_min": round(metres / 80, 2),
            "risk_score": round(exposure / metres, 4),
            "objective_cost": round(cost, 4),
            "objective_cost_unit": "weighted_minutes",
            "blocked_edges": 0,
            "node_count": len(path),
            "selected_shelter_name": shelter,
            "shelter_confidence": "high",
            "shelter_candidate_id": "shelter_1",
        }
        routes.append((path, scores))
    return routes


def _write(
    root: Path, folder: str, streets: _Streets, routes: list[Any], flood: Any, random: np.random.Generator
) -> list[str]:
    """The files' paths, with the image last."""
    project = pyproj.Transformer.from_crs(_CRS, "EPSG:4326", always_xy=True).transform

    def lonlat(points: Iterable[Any]) -> list[Any]:
        return [project(_GRID.c + _GRID.a * col, _GRID.f + _GRID.e * row) for col, row in points]

    def line(corners: Iterable[Any], properties: Any) -> dict[str, Any]:
        return feature("LineString", lonlat(streets.corners[corner] for corner in corners), **properties)

    start = dict(zip(("lon", "lat"), lonlat([streets.corners[_ORIGIN]])[0], strict=True))
    layers = {
        "derived/candidate_routes.geojson": [line(*route) for route in routes],
        "derived/roads_with_flood_risk.geojson": [line(*edge) for edge in streets.edges.items()],
        "copernicus/flood_extent.geojson": [feature("Polygon", [lonlat(flood.exterior.coords)])],
    }
    documents: dict[str, Any] = {name: {"type": "FeatureCollection", "features": each} for name, each in layers.items()}
    documents["derived/route_scores.json"] = {"routes": [scores for _, scores in routes]}
    documents["input/metadata.json"] = {
        "start_point": start,
        "event_name": "Generated flood",
        "activation_code": "MINI",
    }
    for name, content in documents.items():
        write_json(root / folder / name, content)
    fields = (random.integers(0, 35, (3, 16, 16)) + np.reshape([55, 80, 45], (3, 1, 1))).astype(np.uint8)
    bands = fields.repeat(_SIZE // 16, axis=1).repeat(_SIZE // 16, axis=2)
    write_geotiff(root / folder / "input/rgb.tif", bands, crs=_CRS, transform=_GRID, compress="deflate")
    return [f"{folder}/{name}" for name in (*documents, "input/rgb.tif")]


def _answers(winners: list[dict[str, Any]], streets: _Streets) -> dict[str, dict[str, Any]]:
    texts = [
        f"{each['route_id']} ({each['route_type']}): {each['distance_m']:.1f} m, ETA {each['eta_min']:.1f} min, "
        f"length-weighted risk {each['risk_score']:.2f}, objective cost {each['objective_cost']:.3f} weighted min, "
        "blocked edges 0."
        for each in winners
    ]
    fast, safe = winners[:2]
    metres, minutes = (round(safe[key] - fast[key], 2) for key in ("distance_m", "eta_min"))
    shelter = (
        f"The supplied selected reachable shelter is {fast['selected_shelter_name']} (high). "
        f"Validated fastest-objective route: {texts[0]}"
    )
    comparison = (
        f"Fastest-objective route: {texts[0]} Safest-weighted route: {texts[1]} Balanced-objective route: {texts[2]} "
        f"The safest-weighted route adds {metres:.1f} m and {minutes:.1f} min versus the fastest route, with a "
        f"mean-risk reduction of {round(fast['risk_score'] - safe['risk_score'], 4):.2f}. Safest-weighted denotes the "
        "declared composite edge cost, not minimum mean risk alone."
    )
    edges = list(streets.edges.values())
    dry, blocked = sum(not edge["flood_risk"] for edge in edges), sum(edge["blocked"] for edge in edges)
    receipt = {
        "selected_route_ids": {each["route_type"]: each["route_id"] for each in winners},
        "roads": {
            "source": len(edges),
            "rendered": dry,
            "risky_rendered": len(edges) - dry - blocked,
            "blocked_rendered": blocked,
        },
        "route_ids_rendered": [f"{group}{rank}" for group in "BFS" for rank in "123"],
        "origin_rendered": True,
        "shelter_rendered": True,
        "image_width": _SIZE + 400,
    }
    return {
        "nearest_shelter": {"final_answer": shelter},
        "fastest_safest": {"final_answer": comparison},
        "visual_overlay": {"artifact": "<image>", "exists": True, "render_validation": receipt},
    }


def _schema(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {"type": {bool: "boolean", int: "integer", str: "string", list: "array"}[type(value)]}
    parts = {key: _schema(member) for key, member in value.items()}
    return {"type": "object", "properties": parts, "required": list(parts), "additionalProperties": False}
