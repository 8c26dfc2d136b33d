"""DescribeFlood, RankRegions and CompareSources: selections from the mask's report."""

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.sen1_flood.mapping import mapped, members, require_choice
from aftermap.benchmarks.geodisaster.families.sen1_flood.masks import known_water
from aftermap.benchmarks.geodisaster.families.sen1_flood.reports import BY_PERCENTAGE, BY_PIXELS, LARGEST, ranked, share
from aftermap.benchmarks.geodisaster.handles import Refusal

_AREA = "computed_flood_area_m2 computed_flood_area_km2 area_status"
_POLYGON_METRICS, _OVERLAP_METRICS = (
    ("polygon_count", "largest_polygon", "polygons"),
    ("known_water_overlap", "outside_reference"),
)
_FROM_REPORT = {
    "percentage": "computed_flood_percentage computed_flood_pixel_count computed_valid_pixel_count",
    "area": _AREA,
    "total_area": _AREA,
    "components": " ".join(("component_count", *LARGEST)),
    **dict.fromkeys(_POLYGON_METRICS, " ".join(("polygon_count", *LARGEST))),
    "grid": "grid_4x4 top_3_grid_cells concentration_score spatial_pattern",
    "concentration": "concentration_score",
    "spatial_pattern": "spatial_pattern",
    **dict.fromkeys(_OVERLAP_METRICS, ""),
}
_OBJECTS = """object_artifact_path object_artifact_kind object_artifact_sha256 object_artifact_bytes
    polygon_geometry_generated object_validation"""
_OVERLAP = "overlap_pixels outside_reference_pixels overlap_pct_of_flood outside_reference_pct_of_flood"
# Given only if the call's `work` has them, and otherwise left out in silence, as published.
_FROM_WORK = dict.fromkeys(_POLYGON_METRICS, _OBJECTS) | dict.fromkeys(_OVERLAP_METRICS, _OVERLAP)
_ORDERS = {"flood_percentage": BY_PERCENTAGE, "flood_pixels": BY_PIXELS, "flood_area": BY_PIXELS}
_SUMMARY = """chip_id method computed_flood_percentage computed_flood_area_m2 component_count polygon_count
    largest_component_area_m2 top_3_grid_cells"""


@handles("DescribeFlood", "sen1_flood")
def describe_flood(call: Call) -> Result:
    metrics = call.args.get("metrics")
    if not metrics:
        raise Refusal("`metrics` must name at least one figure.", "missing_required_argument")
    for name, wanted in metrics.items():
        require_choice("metric", name, tuple(_FROM_REPORT))
        if wanted is False:
            raise Refusal(f"the metric {name} is false; leave it out instead.")
    report, earlier = mapped(call)[1], call.work.result or {}
    result = {"metrics": metrics, **members(report, "chip_id method prediction_threshold prediction_provenance")}
    for name in filter(metrics.get, _FROM_REPORT):
        result |= members(report, _FROM_REPORT[name])
        result |= {key: earlier[key] for key in _FROM_WORK.get(name, "").split() if key in earlier}
    return result


@handles("RankRegions", "sen1_flood")
def rank_regions(call: Call) -> Result:
    by, top_k = call.args.get("by", ""), call.args.get("top_k") or 3
    require_choice("candidates", call.args.get("candidates"), ("grid_4x4",))
    require_choice("ranking", by, tuple(_ORDERS))
    cells = ranked(mapped(call)[1]["grid_4x4"], _ORDERS[by])
    if not 1 <= top_k <= len(cells):
        raise Refusal(f"top_k must lie between 1 and {len(cells)}.")
    tied = [cell["cell_id"] for cell in cells if all(cell[key] == cells[0][key] for key in _ORDERS[by])]
    return {
        "by": by,
        "candidates": "grid_4x4",
        "candidate_count": len(cells),
        "top_k": top_k,
        "ranked": cells[:top_k],
        "tie_break_policy": "descending_cell_id",
        "top_tied_cell_ids": tied,
        "top_tie": len(tied) > 1,
        "all_candidates": cells,
    }


@handles("CompareSources", "sen1_flood")
def compare_sources(call: Call) -> Result:
    compare = call.args.get("compare") or {}
    require_choice("reference", compare.get("reference"), ("known_water",))
    require_choice("criterion", compare.get("criterion"), ("overlap_vs_outside_reference", "diagnostic_overlap"))
    prediction, report = mapped(call)
    water, values = known_water(call, prediction)
    flooded, inside = report["computed_flood_pixel_count"], int((prediction.flood & water).sum())
    return {
        "available": True,
        "overlap_pixels": inside,
        "outside_reference_pixels": flooded - inside,
        "overlap_pct_of_flood": share(inside, flooded, 100),
        "outside_reference_pct_of_flood": share(flooded - inside, flooded, 100),
        "reference": "JRC known-water context (not flood ground truth)",
        "reference_grid_validated": True,
        "reference_values": values,
        "compare": compare,
        "mask_summary": members(report, _SUMMARY),
        "prediction_provenance": report["prediction_provenance"],
    }
