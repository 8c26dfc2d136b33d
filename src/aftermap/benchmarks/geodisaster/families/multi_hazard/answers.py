"""The family's answers: `evidence` follows the record's schema, and `answer` is mostly built directly."""

from typing import Any

from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads, fill, find
from aftermap.benchmarks.geodisaster.records import Task

# The `answer`, and what is set on top of `evidence`. None while the payloads lack it.
_Parts = tuple[Any, dict[str, Any]] | None
_SCORE = "agreement_score_0_100"


def project(task: Task, payloads: Payloads) -> Any:
    rule = {"A": _magnitude, "B": _class, "C": _agreement, "D": _exposure}.get(task.question_type)
    if rule is None or not payloads or (parts := rule(task, payloads)) is None:
        return MISSING
    answer, extra = parts
    evidence = fill(_part(task, "evidence"), payloads[0], payloads)
    return {"answer": answer, "evidence": {**evidence, **extra}, "status": "TASK_COMPLETE"}


def _part(task: Task, name: str) -> Any:
    return (task.answer_schema or {}).get("properties", {}).get(name) or {}


def _magnitude(task: Task, payloads: Payloads) -> _Parts:
    if task.domain == "air_pollution":
        return {"units": find(payloads, "units"), "value": find(payloads, "peak_no2")}, {}
    if task.domain == "drought":
        z = find(payloads, "z_score")
        return {"units": "z_score", "value": z}, {"ndvi_z_score": z}
    if (footprint := find(payloads, "primary_footprint")) is None:
        return None
    area = footprint["area_ha"]
    return {"units": footprint["units"], "value": area}, {
        "primary_area_ha": area,
        "primary_handle": footprint["handle"],
    }


def _class(task: Task, payloads: Payloads) -> _Parts:
    return {"class": find(payloads, "dominant_class"), "dominant_fraction": find(payloads, "dominant_fraction")}, {}


def _agreement(task: Task, payloads: Payloads) -> _Parts:
    schema = _part(task, "answer")
    answer = fill(schema, payloads[0], payloads)
    if _SCORE not in schema.get("properties", {}):
        return answer, {}
    score = {_SCORE: find(payloads, "score")}
    areas = {label: source["area_ha"] for label, source in (find(payloads, "per_source") or {}).items()}
    return {**answer, **score}, {**score, "per_source_area_ha": areas}


def _exposure(task: Task, payloads: Payloads) -> _Parts:
    if (facilities := find(payloads, "critical_infrastructure")) is None:
        return None
    if task.domain == "drought":
        return {"schools_in_footprint": facilities["schools"]["in_footprint"]}, {}
    if task.domain == "wildfire":
        return {"highway_representatives_within_5km": facilities["highways"]["in_buffer"]}, {}
    if task.domain == "deforestation":
        status, distance = find(payloads, "availability_status"), facilities["highways"]["nearest"]["distance_m"]
        return {"availability_status": status, "nearest_highway_representative_distance_m": distance}, {}
    return {"population_in_footprint": find(payloads, "population_within_footprint")}, {}
