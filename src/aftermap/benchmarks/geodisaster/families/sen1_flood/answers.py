"""The Sentinel-1 answers start from the chip's own figures, so that a grid cell's cannot stand in for them."""

from typing import Any

from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads, fill, node
from aftermap.benchmarks.geodisaster.records import Task

_ALIASES = {
    "flood_area_m2": "computed_flood_area_m2",
    "flood_percentage": "computed_flood_percentage",
    "prediction_method": "method",
}


def project(task: Task, payloads: Payloads) -> Any:
    chip = node(payloads, "computed_flood_area_m2", "computed_flood_percentage")
    if chip is None:
        return MISSING
    renamed = {name: chip[key] for name, key in _ALIASES.items() if key in chip}
    return fill(task.answer_schema, {**chip, **renamed}, payloads, _ALIASES)
