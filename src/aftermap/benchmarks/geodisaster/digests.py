"""The short part of a payload that a model is shown. It never reaches an answer."""

from collections.abc import Mapping
from typing import Any

_DAMAGE = (
    "scene_id total_buildings building_count damage_counts severe_count severe_pct severe_footprint_m2 "
    "total_footprint_m2 severe_area_m2 dominant_damage dispersion cell_count greater_damage_scene"
)
_FLOOD = (
    "target object_count pixel_count total_area_ha total_area_m2 area_m2 component_count polygon_count "
    "largest_patch_pixels computed_flood_percentage computed_flood_area_m2 largest_component_area_m2 "
    "concentration_score spatial_pattern top_3_grid_cells"
)
_ROUTE = "route_id route_type distance_km eta_min risk_score blocked_edges selected_shelter_name"
_KEYS = {
    "ComputeStats": "metrics units mean median min max peak_no2 p95_no2 z_score anomaly_class target_value "
    "baseline_mean treecover2000_mean_pct canopy_class sar_vh_delta_db primary_footprint stats percentiles",
    "MeasureArea": "target unit area area_ha area_m2 component_count largest_patch_pixels",
    "CompareSources": "verdict agreement_class concordance score overlap_pixels outside_reference_pixels "
    "overlap_pct_of_flood outside_reference_pct_of_flood",
    "DetectChange": "best_window drop_magnitude signal_used confidence",
    "ClassifyChange": "predicted_class confidence rules_fired false_positive_flags change_window source "
    "treecover2000_mean_pct evidence",
    "ScoreHazard": "hazard scale severity assessment dominant_class dominant_fraction concentration_score "
    "impact_footprint by_class vh_delta_db mean",
    "EstimateExposure": "footprint_area_ha population_within_footprint population_within_buffer edge_count "
    "blocked_edges risky_edges mean_risk max_risk",
    "AssessDamage": _DAMAGE,
    "CompareScenes": _DAMAGE,
    "RankRegions": "by candidates top_k",
    "ExtractObjects": _FLOOD,
    "MapFlood": _FLOOD,
    "DescribeFlood": _FLOOD,
    "PlanRoutes": "",
    "CompareRoutes": "prefer delta",
    "RenderMap": "style layers image_path artifact exists",
}


def digest_of(tool: str, payload: Mapping[str, Any]) -> dict[str, Any]:
    lifted = {**_part(payload, "mask_summary"), **_part(payload, "input_object_summary"), **payload}
    digest = _picked(lifted, _KEYS[tool]) | _abridged(tool, payload)
    return {key: value for key, value in digest.items() if value not in (None, [], {})}


def _part(holder: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    part = holder.get(key)
    return part if isinstance(part, Mapping) else {}


def _picked(holder: Mapping[str, Any], keys: str) -> dict[str, Any]:
    return {key: holder[key] for key in keys.split() if holder.get(key) is not None}


def _abridged(tool: str, payload: Mapping[str, Any]) -> dict[str, Any]:
    match tool:
        case "ComputeStats":
            years = sorted(_part(payload, "loss_year_histogram_ha").items(), key=lambda pair: -pair[1])[:5]
            return {"top_loss_years_ha": [{"year": year, "area_ha": round(area, 3)} for year, area in years]}
        case "CompareSources":
            return _comparison(payload)
        case "EstimateExposure":
            return {"critical_infrastructure": dict(list(_part(payload, "critical_infrastructure").items())[:5])}
        case "AssessDamage" | "CompareScenes":
            return {"scenes": [_picked(scene, _DAMAGE) for scene in payload.get("scenes", [])[:2]]}
        case "RankRegions":
            return {"top_ranked": payload.get("ranked", [])[:3]}
        case "PlanRoutes" | "CompareRoutes":
            return {group: _picked(route, _ROUTE) for group, route in _part(payload, "best").items() if route}
    return {}


def _comparison(payload: Mapping[str, Any]) -> dict[str, Any]:
    optical, verdict = _part(payload, "optical"), _part(payload, "classification")
    return {
        **{key: value for key, value in payload.items() if key.startswith(("pairwise_", "median_"))},
        "pairwise_correlation_details": None,
        "per_source_area_ha": {
            label: each["area_ha"] for label, each in _part(payload, "per_source").items() if "area_ha" in each
        },
        "ndvi_drop": _part(optical, "NDVI").get("drop"),
        "nbr_drop": _part(optical, "NBR").get("drop"),
        "vh_delta_db": _part(_part(_part(payload, "sar"), "polarizations"), "VH").get("delta_db"),
        "hansen_loss_area_ha": _part(payload, "hansen").get("loss_area_ha"),
        "predicted_class": verdict.get("predicted_class"),
        "rules_fired": verdict.get("rules_fired", [])[:5],
    }
