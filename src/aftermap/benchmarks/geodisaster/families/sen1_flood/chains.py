"""The family's five chains, and the template baseline's choice among them."""

import re
from copy import deepcopy
from typing import Any

from aftermap.benchmarks.geodisaster.families.steps import Chain, step
from aftermap.benchmarks.geodisaster.records import Task

_SAR, _WATER = "sar_chip_1", "water_reference_1"


def _mapping(mode: str, **more: Any) -> Chain:
    reads, inputs = [step("ReadData", input=_SAR, role="primary")], {"sar": "scene_1"}
    if mode != "sar_flood":
        reads.append(step("ReadData", input=_WATER, role="known_water_reference"))
        inputs["water"] = "scene_2"
    prepare = step("PrepareScene", inputs=inputs, mode=mode, **more)
    return [*reads, prepare, step("MapFlood", work="work_1", method="s1_min_backscatter_otsu_v1")]


def _describe(work: str, metrics: str) -> dict[str, Any]:
    return step("DescribeFlood", work=work, metrics={key: "4x4" if key == "grid" else True for key in metrics.split()})


def _compare(work: str, criterion: str) -> dict[str, Any]:
    return step("CompareSources", work=work, compare={"reference": "known_water", "criterion": criterion})


_POLYGONS = step("ExtractObjects", work="flood_1", target="flood_polygons")
_RANK = step("RankRegions", work="flood_report_1", by="flood_percentage", candidates="grid_4x4", top_k=3)
_LAYERS = dict.fromkeys(("sar", "flood_mask", "components", "grid"), True)
CHAINS = {
    "sen1_flood/A": [
        *_mapping("sar_flood"),
        step("ExtractObjects", work="flood_1", target="flood_components"),
        _describe("objects_1", "percentage area components grid"),
    ],
    "sen1_flood/B": [
        *_mapping("sar_flood"),
        _POLYGONS,
        _describe("objects_1", "polygon_count total_area largest_polygon grid"),
        _RANK,
    ],
    "sen1_flood/C": [
        *_mapping("sar_flood", checks={"grid": "4x4"}),
        _describe("flood_1", "grid concentration spatial_pattern"),
        _RANK,
    ],
    "sen1_flood/D": [
        *_mapping("sar_flood_reference", checks={}),
        _compare("flood_1", "overlap_vs_outside_reference"),
        _describe("compare_1", "percentage area components known_water_overlap outside_reference"),
    ],
    "sen1_flood/E": [
        *_mapping("sar_flood_diagnostic", checks={"grid": "4x4"}),
        _POLYGONS,
        _describe("objects_1", "percentage area components polygons grid"),
        _RANK,
        _compare("rank_1", "diagnostic_overlap"),
        step("RenderMap", work="compare_1", layers=_LAYERS, style="flood_diagnostic"),
    ],
}
# The first that matches decides.
_CUES = {
    "E": r"diagnostic|visuali|picture|render|overlay",
    "D": r"known.water|permanent|\bjrc\b|overlap|reference",
    "B": r"polygon|vector",
    "C": r"concentrat|locali[sz]ed|dispersed",
}


def chain_for(task: Task) -> Chain | None:
    if _SAR not in task.cards:
        return None
    possible = "EDBC" if _WATER in task.cards else "BC"
    cued = (letter for letter in possible if re.search(_CUES[letter], task.question, re.IGNORECASE))
    return deepcopy(CHAINS[f"sen1_flood/{next(cued, 'A')}"])
