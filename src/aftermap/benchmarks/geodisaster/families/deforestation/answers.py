"""The family's two exceptions to projecting by the schema."""

from typing import Any

from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads, fill, find, node
from aftermap.benchmarks.geodisaster.records import Task

_ALIASES = {"baseline_canopy_assessment": {"baseline_class": "predicted_class"}}


def project(task: Task, payloads: Payloads) -> Any:
    if task.question_type != "area_estimation":
        return fill(task.answer_schema, MISSING, payloads, _ALIASES.get(task.question_type))
    # As published, this answer is built directly and only checked against the schema.
    compared = node(payloads, "hansen", "optical")
    if compared is None:
        return MISSING
    area, optical = compared["hansen"].get("loss_area_ha", find(payloads, "area_ha")), compared["optical"]
    drops = {"nbr_drop": optical["NBR"]["drop"], "ndvi_drop": optical["NDVI"]["drop"]}
    return {"loss_area_ha": area, "evidence": {"hansen_loss_area_ha": area, **drops}}
