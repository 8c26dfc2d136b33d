"""The miniature's xBD tasks. Their answers come from the tiles as built, not from the files or the tools."""

import copy
import math
import random
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.families.xbd_damage.chains import CHAINS
from aftermap.benchmarks.geodisaster.miniature.samples import SampleTask
from aftermap.benchmarks.geodisaster.miniature.xbd_tiles import CLASSES, Tile, drawn_tile, real_tile, write_tile

_Answer = dict[str, Any]
_QUESTIONS = {
    "Q1": "Give the scene's damage inventory: buildings in each class, the shares damaged, and the severe footprint.",
    "Q2": "Which quadrant holds the largest footprint area of severely damaged buildings?",
    "Q3": "Which cell of a 4x4 grid has the highest average damage grade?",
    "Q4": "Which of these two scenes of one event is hit harder, by severe share and by severe footprint?",
    "Q5": "How many buildings are severely damaged, and what area do they cover?",
    "Q7": "Is the severe damage concentrated in one quadrant, or dispersed?",
    "Q8": "Give a full report of the scene: counts, areas, spatial spread and a check against the class mask.",
}
_AREA_METHOD = "xy_polygon_area_times_gsd_squared"
_NULLABLE = {
    **dict.fromkeys(("severity_score", "concentration_score"), "number"),
    **dict.fromkeys(("highest_severity_cell", "worst_quadrant"), "string"),
    **dict.fromkeys(("higher_severe_pct_scene", "higher_severe_area_scene"), "string"),
}
_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def write_samples(root: Path, real: Path | None, seed: int) -> list[SampleTask]:
    chance = random.Random(seed)
    found = sorted((real / "xbd" / "pairs_1024" / "labels").glob("joplin-*_post_disaster.json")) if real else []
    hit = [real_tile(path) for path in found[:2]]
    if len(hit) < 2:
        hit = [drawn_tile(f"drawn-storm_{number:08}", (0, 1, 2, 3, 4), chance) for number in range(2)]
    spared, ungraded = (
        drawn_tile("drawn-gale_00000000", (0, 1), chance),
        drawn_tile("drawn-gale_00000001", (4,), chance),
    )
    tiles = [*hit, spared, ungraded]
    entries = {tile.id: write_tile(root, tile) for tile in tiles}

    def card(handle: str, kind: str, tile: Tile, *labels: str) -> _Answer:
        paths = {"files": [entries[tile.id][label] for label in labels]}
        about = {"description": f"The {kind.replace('_', ' ')} of {tile.id}.", "paths": paths}
        return {handle: {"handle": handle, "type": kind, "metadata": {"disaster_type": tile.disaster_type}, **about}}

    tasks = []
    for tile in tiles:
        cards = card("image_1", "image", tile, "post_disaster")
        cards |= card("damage_labels_1", "damage_labels", tile, "building_damage_xy", "quadrants_2x2", "grid_4x4")
        masks = card("mask_layers_1", "mask_layers", tile, "post_target")
        for kind, answer in _answers(tile).items():
            tasks.append(_task(tile.id, kind, cards | masks if kind == "Q8" else cards, answer))
    for first, second in (tiles[:2], tiles[2:]):
        cards = card("damage_scene_1", "damage_scene", first, "post_disaster", "building_damage_xy")
        cards |= card("damage_scene_2", "damage_scene", second, "post_disaster", "building_damage_xy")
        tasks.append(_task(f"{first.id}__{second.id}", "Q4", cards, _harder_hit(first, second)))
    return tasks


def _task(sample: str, kind: str, cards: _Answer, answer: _Answer) -> SampleTask:
    chain = copy.deepcopy(CHAINS[f"xbd_damage/XBD-{kind}"])
    return SampleTask(f"xbd_damage/{sample}/XBD-{kind}", _QUESTIONS[kind], _schema(answer), cards, chain, answer)


def _schema(value: Any, name: str = "") -> _Answer:
    """Shapes only, and the same for every answer of a type, so that it gives no value away."""
    if name in _NULLABLE:
        return {"type": [_NULLABLE[name], "null"]}
    if isinstance(value, dict):
        properties = {key: _schema(each, key) for key, each in value.items()}
        return {"type": "object", "properties": properties, "required": list(value), "additionalProperties": False}
    return {"type": "array", "items": {"type": "string"}} if isinstance(value, list) else {"type": _TYPES[type(value)]}


def _area(tile: Tile, *grades: int) -> float:
    return round(math.fsum(each.area_m2 for each in tile.buildings if each.grade in grades), 4)


def _inventory(tile: Tile) -> _Answer:
    grades = [each.grade for each in tile.buildings]
    classified, severe = len(grades) - grades.count(4), grades.count(2) + grades.count(3)
    return {
        "damage_distribution": {name: grades.count(grade) for grade, name in enumerate(CLASSES)},
        "total_buildings": len(grades),
        "classified_buildings": classified,
        "damaged_count": classified - grades.count(0),
        "severe_count": severe,
        "damaged_pct": round(100 * (classified - grades.count(0)) / max(classified, 1), 2),
        "severe_pct": round(100 * severe / max(classified, 1), 2),
        "severe_footprint_m2": _area(tile, 2, 3),
    }


def _at_most(values: dict[str, float]) -> list[str]:
    return [name for name in sorted(values) if math.isclose(values[name], max(values.values()), rel_tol=1e-12)]


def _answers(tile: Tile) -> dict[str, _Answer]:
    inventory, quadrants = _inventory(tile), {cell["cell_id"]: cell for cell in tile.cells(2)}
    largest, spread = _at_most({name: x["severe_area_m2"] for name, x in quadrants.items()}), _spread(quadrants)
    return {
        "Q1": inventory,
        "Q2": {
            "highest_severe_area_quadrant": largest[0],
            "severe_count": quadrants[largest[0]]["severe_count"],
            "severe_footprint_m2": quadrants[largest[0]]["severe_area_m2"],
            "top_tied_cell_ids": largest,
            "tie_break_policy": "ascending_cell_id",
        },
        "Q3": _worst_cell(tile),
        "Q5": {
            "severe_building_count": inventory["severe_count"],
            "severe_footprint_m2": _area(tile, 2, 3),
            "major_damage_area_m2": _area(tile, 2),
            "destroyed_area_m2": _area(tile, 3),
            "area_method": _AREA_METHOD,
        },
        "Q7": spread,
        "Q8": _report(tile, inventory, spread),
    }


def _worst_cell(tile: Tile) -> _Answer:
    cells = {cell["cell_id"]: cell for cell in tile.cells(4) if cell["classified_building_count"]}
    points = {name: x["minor_damage"] + 2 * x["major_damage"] + 3 * x["destroyed"] for name, x in cells.items()}
    tied = _at_most({name: points[name] / cell["classified_building_count"] for name, cell in cells.items()})
    worst = cells[tied[0]] if tied else {}
    answer = {
        "highest_severity_cell": worst.get("cell_id"),
        "severity_score": worst.get("severity_score"),
        "building_count": worst.get("building_count", 0),
        "class_histogram": {key: worst.get(key, 0) for key in (name.replace("-", "_") for name in CLASSES)},
        "top_tied_cell_ids": tied,
        "ranking_status": "ranked" if tied else "no_classified_buildings",
        "eligible_cell_count": len(cells),
        "tie_break_applied": len(tied) > 1,
    }
    return answer | {"classified_building_count": worst.get("classified_building_count", 0)}


def _spread(quadrants: dict[str, _Answer]) -> _Answer:
    counts = {name: cell["severe_count"] for name, cell in quadrants.items()}
    total = sum(counts.values())
    share, tied = round(max(counts.values()) / max(total, 1), 4), _at_most(counts) if total else []
    words = ("spatially dispersed", "moderately concentrated", "highly concentrated")[(share >= 0.45) + (share >= 0.7)]
    return {
        "per_quadrant_severe": counts,
        "total_severe": total,
        "concentration_score": share if total else None,
        "assessment": words if total else "no_severe_damage",
        "top_tied_quadrant_ids": tied,
        "worst_quadrant": min(tied, default=None),
    }


def _report(tile: Tile, inventory: _Answer, spread: _Answer) -> _Answer:
    pixels, counts = tile.mask().histogram()[:5], inventory["damage_distribution"]
    agree = {name: (counts[name] > 0) == (pixels[grade + 1] > 0) for grade, name in enumerate(CLASSES[:4])}
    shares = {str(code): round(100 * pixels[code] / max(sum(pixels[1:]), 1), 4) for code in range(1, 5)}
    kept = ("total_buildings", "classified_buildings", "severe_count", "severe_pct", "damaged_pct")
    return {
        "disaster": tile.id.rpartition("_")[0],
        "disaster_type": tile.disaster_type,
        "gsd": round(tile.gsd, 6),
        "damage_summary": {key: inventory[key] for key in kept} | {"counts": counts},
        "area_summary": {
            "total_footprint_m2": _area(tile, 0, 1, 2, 3, 4),
            "severe_footprint_m2": _area(tile, 2, 3),
            "area_method": _AREA_METHOD,
        },
        "spatial_analysis": {
            "dispersion_assessment": spread["assessment"] if spread["total_severe"] else "no severe damage",
            **{key: spread[key] for key in ("concentration_score", "worst_quadrant", "top_tied_quadrant_ids")},
        },
        "mask_validation": {
            "mask_available": True,
            "encoding": "0=background,1=no-damage,2=minor-damage,3=major-damage,4=destroyed",
            "unclassified_policy": "excluded_from_target_mask",
            "mask_severe_pixels": pixels[3] + pixels[4],
            "polygon_severe_count": inventory["severe_count"],
            "pixel_histogram": dict(zip("01234", pixels, strict=True)),
            "pixel_pct_non_background": {"0": 0.0, **shares},
            "class_presence_checks": agree,
            "class_presence_consistent": False not in agree.values(),
        },
    }


def _harder_hit(first: Tile, second: Tile) -> _Answer:
    kept = ("classified_buildings", "severe_count", "severe_pct", "severe_footprint_m2")
    scenes: list[_Answer] = [
        {"scene_id": tile.id} | {key: _inventory(tile)[key] for key in kept} for tile in (first, second)
    ]
    answer: _Answer = {"scene_a": scenes[0], "scene_b": scenes[1]}
    for measure, top in (
        ("pct", _at_most({x["scene_id"]: x["severe_pct"] for x in scenes if x["classified_buildings"]})),
        ("area", _at_most({x["scene_id"]: x["severe_footprint_m2"] for x in scenes})),
    ):
        answer[f"higher_severe_{measure}_scene"] = top[0] if len(top) == 1 else None
        answer[f"top_severe_{measure}_scene_ids"] = top
        answer[f"severe_{measure}_comparison_status"] = ("not_comparable", "ranked", "tie")[len(top)]
    return answer
