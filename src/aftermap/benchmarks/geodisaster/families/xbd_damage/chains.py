"""The seven chains of the xBD family, and the template baseline's choice among them."""

import copy
import re
from typing import Any

from aftermap.benchmarks.geodisaster.families.steps import Chain, step
from aftermap.benchmarks.geodisaster.records import Task


def _opening(*slots: tuple[str, str, str], **preparation: Any) -> Chain:
    reads = [step("ReadData", input=handle, role=role) for _, handle, role in slots]
    inputs = {slot: f"scene_{number}" for number, (slot, _, _) in enumerate(slots, 1)}
    return [*reads, step("PrepareScene", inputs=inputs, **preparation)]


def _stats(*flags: str) -> Chain:
    return [
        step("AssessDamage", work="work_1", aggregation="scene"),
        step("ComputeStats", work="damage_1", metrics=dict.fromkeys(flags, True), region="scene"),
    ]


_TILE = ("image", "image_1", "post_disaster"), ("labels", "damage_labels_1", "buildings")
_PAIR = ("scene_a", "damage_scene_1", "scene_a"), ("scene_b", "damage_scene_2", "scene_b")


def _quadrants(severity: str, by: str, top_k: int) -> Chain:
    return [
        *_opening(*_TILE, mode="xbd_quadrants", checks={"grid": "2x2"}),
        step("AssessDamage", work="work_1", aggregation="quadrant_2x2", severity=severity),
        step("RankRegions", work="damage_1", by=by, candidates="quadrants_2x2", top_k=top_k),
    ]


CHAINS: dict[str, Chain] = {
    "xbd_damage/XBD-Q1": [
        *_opening(*_TILE, mode="xbd_damage"),
        *_stats("building_count_by_damage", "severe_ratio", "footprint_area"),
    ],
    "xbd_damage/XBD-Q2": _quadrants("severe", "severe_footprint_area_m2", 1),
    "xbd_damage/XBD-Q3": [
        *_opening(*_TILE, mode="xbd_grid", checks={"grid": "4x4"}),
        step("AssessDamage", work="work_1", aggregation="grid_4x4"),
        step("RankRegions", work="damage_1", by="normalized_damage_severity", candidates="grid_4x4", top_k=3),
    ],
    "xbd_damage/XBD-Q4": [
        *_opening(*_PAIR, mode="scene_compare"),
        step("AssessDamage", work="work_1", aggregation="pair_compare", severity="severe"),
        step("CompareScenes", work="damage_1", by="severe_damage_ratio_and_footprint"),
    ],
    "xbd_damage/XBD-Q5": [
        *_opening(*_TILE, mode="xbd_damage"),
        step("ExtractObjects", work="work_1", target="severe_buildings", filters={"severity": "major_or_destroyed"}),
        step("AssessDamage", work="objects_1", aggregation="severe_only", severity="major_or_destroyed"),
    ],
    "xbd_damage/XBD-Q7": [
        *_quadrants("major_or_destroyed", "severe_damage_count", 4),
        step("ScoreHazard", work="rank_1", hazard="building_damage", scale="spatial_concentration"),
    ],
    "xbd_damage/XBD-Q8": [
        *_opening(*_TILE, ("masks", "mask_layers_1", "target_classes"), mode="xbd_scene_summary"),
        *_stats("damage_summary", "target_mask_distribution", "severe_footprint_area"),
    ],
}
# The most telling cue first: a full report also speaks of concentration, and that of quadrants.
_CUES = (
    ("Q8", "mask_layers_1", r"\bmasks?\b|\b(full|complete|comprehensive)\b.*\b(report|summary)"),
    ("Q3", "damage_labels_1", r"4\s*(x|\u00d7|-?by-?)\s*4|\b(16|sixteen)\b.*\bcells"),
    ("Q7", "damage_labels_1", r"concentrat|dispers"),
    ("Q2", "damage_labels_1", r"quadrant|2\s*(x|\u00d7|-?by-?)\s*2"),
    ("Q1", "damage_labels_1", r"inventory|distribution|\b(each|per|by|every) (damage )?(class|grade|level|categor)"),
    ("Q5", "damage_labels_1", r"^(?!.*(percent|\bratio|\bshare|%)).*(severe|destroyed).*(area|footprint)"),
    ("Q1", "damage_labels_1", r""),
)


def chain_for(task: Task) -> Chain | None:
    text = " ".join(task.question.lower().split())
    fitting = [kind for kind, handle, cue in _CUES if handle in task.cards and re.search(cue, text)]
    if {"damage_scene_1", "damage_scene_2"} <= set(task.cards):
        fitting = ["Q4"]
    return copy.deepcopy(CHAINS[f"xbd_damage/XBD-{fitting[0]}"]) if fitting else None
