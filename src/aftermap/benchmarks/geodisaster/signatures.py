"""The 18 tools as they are shown to a model: owner, arguments, and the handle that each makes."""

from dataclasses import dataclass
from typing import Any

from aftermap.benchmarks.dialect import Signature
from aftermap.benchmarks.geodisaster.result_keys import RESULT_KEYS

ROLES = (
    "pre_post hansen ndvi_nbr vh wildfire deforestation urban_expansion drought air_pollution hospitals_and_schools "
    "highways nearest_highway population_in_footprint schools population post_disaster buildings target_classes "
    "scene_a scene_b roads_shelters_flood roads_shelters_flood_rgb primary known_water_reference"
)
_HAZARD_MODES = ("wildfire_burn", "forest_loss", "built_up_gain", "drought_anomaly", "pollution_peak")


@dataclass(frozen=True)
class BroadMode:
    specific: tuple[str, ...]
    slots: tuple[str, ...]
    # With none, any one slot will do.
    needed: tuple[str, ...] = ()


MODES = {
    "forest": BroadMode(
        (
            *("forest_change", "forest_timeseries", "forest_false_positive", "baseline_canopy"),
            *("forest_loss_history", "forest_cross_modal", "sar_change"),
        ),
        ("optical", "sar", "forest", "loss_history"),
    ),
    "hazard": BroadMode(
        (*_HAZARD_MODES, *(f"{mode}_exposure" for mode in _HAZARD_MODES), "multisource_hazard"),
        ("hazard", "sources", "exposure"),
        ("hazard",),
    ),
    "xbd_damage": BroadMode(("xbd_grid", "xbd_quadrants", "xbd_scene_summary"), ("image", "labels", "masks")),
    "sar_flood": BroadMode(("sar_flood_reference", "sar_flood_diagnostic"), ("sar", "water"), ("sar",)),
    "routing": BroadMode(("flood_safe_routing",), ("routing",), ("routing",)),
    "scene_compare": BroadMode((), ("scene_a", "scene_b"), ("scene_a", "scene_b")),
}
BROAD_MODE_OF = {mode: broad for broad, each in MODES.items() for mode in (broad, *each.specific)}


@dataclass(frozen=True)
class ToolSpec:
    signature: Signature
    # Of the handle that it makes.
    prefix: str
    card_type: str

    @property
    def owner(self) -> str:
        return self.signature.group


def _one_of(values: str) -> dict[str, Any]:
    return {"type": "string", "enum": values.split()}


def _typed(kind: str, description: str) -> dict[str, Any]:
    return {"type": kind, "description": description}


def _tool(head: str, description: str, optional: str = "", **arguments: dict[str, Any]) -> ToolSpec:
    """`head` is the name, the owner, the handle's prefix and the card's type."""
    name, owner, prefix, card_type = head.split()
    properties = {"question": _typed("string", "The question's handle, question_1.")}
    if name not in ("ReadData", "PrepareScene"):
        properties["work"] = _typed("string", "A handle from PrepareScene or from an earlier analysis.")
    properties |= arguments
    schema = {
        "type": "object",
        "properties": properties,
        "required": [key for key in properties if key not in optional.split()],
        "additionalProperties": False,
    }
    return ToolSpec(Signature(name, description, schema, owner, RESULT_KEYS[name]), prefix, card_type)


_SLOTS = "; ".join(f"{broad}: {', '.join(mode.slots)}" for broad, mode in MODES.items())
_TOOLS = (
    _tool(
        "ReadData GA scene scene",
        "Open one of the task's inputs as a scene.",
        "role time options",
        input=_typed("string", "An input's handle."),
        role=_one_of(ROLES),
        time=_one_of("event event_window pre_post_epochs 2001_2023"),
        options=_typed("object", 'May hold role, time, and sources: "all".'),
    ),
    _tool(
        "PrepareScene GA work work",
        "Group scenes into the work handle that an analysis takes.",
        "checks",
        inputs=_typed("object", f"Slot to scene handle. The slots of {_SLOTS}."),
        mode=_one_of(" ".join(BROAD_MODE_OF)),
        checks=_typed("object", 'Such as {"grid": "4x4"}.'),
    ),
    _tool(
        "MeasureArea GA area area_measurement",
        "Measure the forest lost in the event year.",
        target=_one_of("forest_loss"),
        unit=_one_of("hectares"),
    ),
    _tool(
        "ExtractObjects GA objects object_extraction",
        "Extract loss patches, severely damaged buildings, or flood components or polygons.",
        "filters",
        target=_one_of("forest_loss_patches severe_buildings flood_components flood_polygons"),
        filters=_typed("object", 'event_year for patches; {"severity": "major_or_destroyed"} for buildings.'),
    ),
    _tool(
        "MapFlood GA flood flood_mask",
        "Make a flood mask from a Sentinel-1 chip.",
        method=_one_of("s1_min_backscatter_otsu_v1"),
    ),
    _tool(
        "RenderMap GA image rendered_map",
        "Draw routes or a flood mask over imagery.",
        layers=_typed(
            "object",
            "Booleans. Routes: rgb, roads, flood, blocked_roads, origin, shelter, routes, labels. "
            "Radar: sar, flood_mask, components, grid, jrc.",
        ),
        style=_one_of("route_overlay flood_diagnostic"),
    ),
    _tool(
        "ComputeStats PA stats statistics",
        "Compute statistics of canopy, forest loss, radar change, a hazard or building damage.",
        "region",
        metrics=_typed(
            "object",
            "Flags set to true. Forest: treecover_mean_pct, loss_area_ha_by_year, vh_delta_db. Hazards: burned_area, "
            "forest_loss, built_up_gain, ndvi_z_score, peak_no2_column. Buildings: building_count_by_damage, "
            "severe_ratio, footprint_area, damage_summary, target_mask_distribution, severe_footprint_area.",
        ),
        region=_one_of("aoi scene"),
    ),
    _tool(
        "CompareSources PA compare source_comparison",
        "Test whether sensors or products agree.",
        compare=_typed("object", "criterion; one of signals, sources and reference; and the question's thresholds."),
    ),
    _tool(
        "DetectChange PA change change_detection",
        "Find the year or the interval of the greatest forest loss.",
        "window",
        change=_one_of("largest_loss_year dominant_clearing_interval"),
        window=_one_of("2001_2023 pre_post_epochs"),
    ),
    _tool(
        "ClassifyChange PA class classification",
        "Label an earlier forest result by a rule.",
        labels=_typed("object", "The classes that the question names."),
        rule=_one_of(
            "forest_loss false_positive_type change_window canopy_density concordance cross_modal_concordance"
        ),
    ),
    _tool(
        "ScoreHazard PA score hazard_score",
        "Grade a hazard's severity, footprint or concentration.",
        hazard=_one_of(
            "forest_disturbance wildfire deforestation urban_expansion drought air_pollution building_damage"
        ),
        scale=_one_of(
            "vh_delta_severity question_defined_class benchmark_relative_column_quartile impact_footprint "
            "spatial_concentration"
        ),
    ),
    _tool(
        "EstimateExposure PA exposure exposure_estimate",
        "Count the people, facilities or roads in or near a hazard.",
        exposure=_one_of(
            "blocked_roads high_no2_column_population highway_representatives_within_5km nearest_highway "
            "population_in_footprint schools"
        ),
        metrics=_typed("object", "One of within_km, distance_to, summary and flood_affected."),
    ),
    _tool(
        "RankRegions PA rank region_ranking",
        "Rank quadrants or grid cells by damage or flooding.",
        "top_k",
        by=_one_of(
            "severe_footprint_area_m2 severe_area_m2 severe_damage_count severe_count normalized_damage_severity "
            "normalized_severity severity_score severity_score_normalized flood_percentage flood_pixels flood_area"
        ),
        candidates=_one_of("quadrants_2x2 grid_4x4"),
        top_k=_typed("integer", "How many to list; 3 if left out."),
    ),
    _tool(
        "PlanRoutes PA routes route_plan",
        "Check the supplied routes against the flooded roads, and pick the best of each kind.",
        objective=_one_of("nearest_reachable_shelter candidate_routes overlay_routes"),
        avoid=_typed("object", '{"flood_affected_roads": true}'),
    ),
    _tool(
        "CompareRoutes PA route_compare route_comparison",
        "Compare the fastest, safest and balanced routes.",
        prefer=_typed("object", "Booleans: fastest, safest, balanced."),
    ),
    _tool(
        "AssessDamage VRA damage damage_assessment",
        "Sum up building damage by scene, quadrant or grid cell.",
        "severity",
        aggregation=_one_of("scene quadrant_2x2 grid_4x4 severe_only pair_compare"),
        severity=_one_of("severe major_or_destroyed"),
    ),
    _tool(
        "DescribeFlood VRA flood_report flood_report",
        "Report a flood's extent, parts and pattern.",
        metrics=_typed(
            "object",
            "Flags: percentage, area, total_area, components, polygon_count, largest_polygon, polygons, grid, "
            "concentration, spatial_pattern, known_water_overlap, outside_reference.",
        ),
    ),
    _tool(
        "CompareScenes VRA scene_compare scene_comparison",
        "Say which of two scenes is the more severely damaged.",
        by=_one_of("severe_damage_ratio_and_footprint"),
    ),
)
TOOLS = {tool.signature.name: tool for tool in _TOOLS}
SIGNATURES = {name: tool.signature for name, tool in TOOLS.items()}
OWNERS = {name: tool.owner for name, tool in TOOLS.items()}
