"""The family's two exceptions to projecting by the schema."""

from typing import Any

from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads, fill, find, node
from aftermap.benchmarks.geodisaster.records import Task


def project(task: Task, payloads: Payloads) -> Any:
    schema = task.answer_schema or {}
    if task.question_type == "XBD-Q3":
        answer = fill(schema, MISSING, payloads, {"eligible_cell_count": "eligible_candidate_count"})
        if not isinstance(answer, dict):
            return MISSING
        if top := find(payloads, "top_k_cells"):
            answer["classified_building_count"] = top[0].get("classified_building_count")
        return answer | {"tie_break_applied": len(find(payloads, "top_tied_cell_ids") or ()) > 1}
    if task.question_type == "XBD-Q4":
        compared, parts = node(payloads, "scenes", "higher_severe_area_scene"), schema.get("properties", {})
        if compared is None:
            return MISSING
        scenes = zip(("scene_a", "scene_b"), compared["scenes"], strict=True)
        own = {slot: fill(parts.get(slot), scene, payloads) for slot, scene in scenes}
        return fill(schema, compared, payloads) | own
    return fill(schema, MISSING, payloads)
