"""The six analytic tools of the xBD family."""

from typing import Any

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.xbd_damage import cells as tables
from aftermap.benchmarks.geodisaster.families.xbd_damage.scene import SEVERE, Row, Scene, area_of
from aftermap.benchmarks.geodisaster.families.xbd_damage.summaries import (
    AREA_METHOD,
    comparison_of,
    report_of,
    summary_of,
)
from aftermap.benchmarks.geodisaster.handles import Refusal

_FAMILY = "xbd_damage"
_METRICS = (
    *("building_count_by_damage", "severe_ratio", "footprint_area"),
    *("damage_summary", "target_mask_distribution", "severe_footprint_area"),
)
_SEVERITIES = {
    "scene": (None,),
    "quadrant_2x2": ("severe", "major_or_destroyed"),
    "grid_4x4": (None,),
    "severe_only": ("major_or_destroyed",),
    "pair_compare": ("severe",),
}
_RANK_FIELDS = {
    "quadrants_2x2": dict.fromkeys(("severe_footprint_area_m2", "severe_area_m2"), "severe_area_m2")
    | dict.fromkeys(("severe_damage_count", "severe_count"), "severe_count"),
    "grid_4x4": dict.fromkeys(
        ("normalized_damage_severity", "normalized_severity", "severity_score", "severity_score_normalized"),
        "severity_score",
    ),
}
_SHOWN = ("subtype", "area_m2", "centroid_x", "centroid_y", "damage_score")


@handles("ComputeStats", _FAMILY)
def compute_stats(call: Call) -> Result:
    region, metrics = _choice(call, "region", "scene"), call.args.get("metrics") or {}
    if set(metrics) - set(_METRICS) or not any(metrics.values()):
        raise Refusal(f"unsupported `metrics` {metrics}. Switch on any of: {', '.join(_METRICS)}.", "invalid_enum")
    stats = call.work.result or {"scene": summary_of(_scene(call))}
    return {"metrics": {**metrics, "damage_summary": True}, "region": region, "stats": dict(stats)}


@handles("ExtractObjects", _FAMILY)
def extract_objects(call: Call) -> Result:
    target = _choice(call, "target", "severe_buildings")
    _choice(call, "filters", {"severity": "major_or_destroyed"})
    severe = _severe(call)
    return {
        "target": target,
        "object_count": len(severe),
        "total_area_m2": area_of(severe, 3),
        "sample_objects": _first_of(severe, *_SHOWN, "is_severe"),
    }


@handles("AssessDamage", _FAMILY)
def assess_damage(call: Call) -> Result:
    aggregation, scene = _choice(call, "aggregation", *_SEVERITIES), _scene(call)
    _choice(call, "severity", *_SEVERITIES[aggregation])
    if aggregation == "scene":
        mask = scene.entry("mask")
        result = report_of(scene) if mask and call.files.exists(mask) else summary_of(scene)
    elif aggregation == "severe_only":
        result = _severe_only(_severe(call))
    elif aggregation == "pair_compare":
        scenes = _pair(call)
        result = {"scenes": scenes, **comparison_of(scenes), "criterion": "severe"}
    else:
        result = _cell_table(scene, grid=aggregation == "grid_4x4")
    return {"aggregation": aggregation, **result}


@handles("RankRegions", _FAMILY)
def rank_regions(call: Call) -> Result:
    candidates = _choice(call, "candidates", *_RANK_FIELDS)
    by, grid = _choice(call, "by", *_RANK_FIELDS[candidates]), candidates == "grid_4x4"
    # As published, the cells of `work` are ranked even if they are not the `candidates` named.
    cells = _earlier(call, "cells") or tables.read_cells(_scene(call), "grid" if grid else "quadrants")
    field, top_k = _RANK_FIELDS[candidates][by], call.args.get("top_k") or 3
    if not 1 <= top_k <= len(cells):
        raise Refusal(f"`top_k` must lie between 1 and {len(cells)}, not {top_k}.")
    ordered, value = tables.in_order(cells, field), tables.measure(field)
    tied = [cell["cell_id"] for cell in ordered if value(cell) == value(ordered[0])]
    return {
        "by": by,
        "candidates": candidates,
        "candidate_count": len(cells),
        "top_k": top_k,
        "ranked": ordered[:top_k],
        "tie_break_policy": tables.TIE_BREAK,
        "top_tied_cell_ids": tied,
        "top_tie": len(tied) > 1,
        "all_candidates": ordered,
        "rank_field": field,
        "eligible_candidate_count": len(ordered),
        "excluded_unscored_cell_ids": tables.unscored_ids(cells, field),
        "ranking_status": tables.ranking_status(ordered),
        **(_worst_cell(ordered[:top_k]) if grid else _worst_quadrant(ordered[:top_k], cells)),
    }


@handles("ScoreHazard", _FAMILY)
def score_hazard(call: Call) -> Result:
    hazard, scale = _choice(call, "hazard", "building_damage"), _choice(call, "scale", "spatial_concentration")
    cells = _earlier(call, "all_quadrants", "all_candidates", "cells") or tables.read_cells(_scene(call), "quadrants")
    return {"hazard": hazard, "scale": scale, **tables.concentration(cells)}


@handles("CompareScenes", _FAMILY)
def compare_scenes(call: Call) -> Result:
    by = _choice(call, "by", "severe_damage_ratio_and_footprint")
    scenes = _earlier(call, "scenes") or _pair(call)
    return {"by": by, **comparison_of(scenes), "scenes": scenes}


def _choice(call: Call, name: str, *allowed: Any) -> Any:
    if (value := call.args.get(name)) in allowed:
        return value
    remedy = "Leave it out." if allowed == (None,) else f"Use {' or '.join(map(str, allowed))}."
    if value is None:
        raise Refusal(f"`{name}` is required here. {remedy}", "missing_required_argument")
    raise Refusal(f"unsupported `{name}` {value!r} here. {remedy}", "invalid_enum")


def _scene(call: Call) -> Scene:
    return Scene(call.work, call.files)


def _earlier(call: Call, *keys: str) -> list[Row]:
    return next(filter(None, map((call.work.result or {}).get, keys)), [])


def _pair(call: Call) -> list[Result]:
    work = call.work.prepared
    if work is None or set(work.parents) != {"scene_a", "scene_b"}:
        raise Refusal("two scenes must first be prepared in mode scene_compare.", "missing_dependency")
    return [summary_of(Scene(card, call.files)) for card in work.parents.values()]


def _severe(call: Call) -> list[Row]:
    # Unlike the summary, this also trusts the stored flag.
    return [row for row in _scene(call).buildings()[1] if row["subtype"] in SEVERE or row.get("is_severe") is True]


def _first_of(rows: list[Row], *keys: str) -> list[Row]:
    return [{key: row.get(key) for key in keys} for row in rows[:8]]


def _severe_only(severe: list[Row]) -> Result:
    return {
        "filter": "subtype in [major-damage, destroyed]",
        "polygon_source": "building_damage_xy.geojson",
        "severe_count": len(severe),
        "severe_building_count": len(severe),
        "severe_footprint_m2": area_of(severe),
        "major_damage_area_m2": area_of(row for row in severe if row["subtype"] == "major-damage"),
        "destroyed_area_m2": area_of(row for row in severe if row["subtype"] == "destroyed"),
        "area_method": AREA_METHOD,
        "sample_severe_buildings": _first_of(severe, *_SHOWN),
    }


def _cell_table(scene: Scene, *, grid: bool) -> Result:
    stored = tables.read_cells(scene, "grid" if grid else "quadrants")
    cells = [{**cell, "subtype_histogram": tables.histogram_of(cell)} for cell in stored]
    ordered = tables.in_order(cells, "severity_score" if grid else "severe_area_m2")
    result: Result = {"cell_count": len(cells), "cells": cells, "top_severe_cells": ordered[:4]}
    if grid:
        result["eligible_scored_cell_count"] = len(ordered)
        result["excluded_empty_cell_ids"] = tables.unscored_ids(cells, "severity_score")
        result["ranking_status"] = tables.ranking_status(ordered)
    return result


def _worst_quadrant(top: list[Row], cells: list[Row]) -> Result:
    # Published fault: a scene without severe damage still has a worst quadrant.
    worst = top[0]
    return {
        "highest_severe_area_quadrant": worst["cell_id"],
        "severe_count": worst.get("severe_count") or 0,
        "severe_footprint_m2": worst.get("severe_area_m2") or 0.0,
        "severe_pct_in_quadrant": worst.get("severe_pct"),
        "dominant_damage": worst.get("dominant_damage"),
        "top_k_quadrants": top,
        "all_quadrants": cells,
    }


def _worst_cell(top: list[Row]) -> Result:
    worst = top[0] if top else {}
    return {
        "highest_severity_cell": worst.get("cell_id"),
        "severity_score": worst.get("severity_score"),
        "building_count": worst.get("building_count") or 0,
        "severe_count": worst.get("severe_count") or 0,
        "class_histogram": tables.histogram_of(worst),
        "dominant_damage": worst.get("dominant_damage", "none"),
        "top_k_cells": top,
    }
