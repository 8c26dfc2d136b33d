"""The steps behind a report's figures, as its reader needs them. The evidence holds the rest."""

import json
from dataclasses import fields
from typing import Any

from aftermap.impact.severity import URBAN_GROWTH, Defaults
from aftermap.plans.evidence import Evidence, StepRecord
from aftermap.reports.document import Method, MethodStep
from aftermap.reports.prose import templates

_LONGEST_ARGUMENT = 160
# `footprint` takes the class limits of every hazard, and its assumptions name the one that it applied.
_CLASS_LIMITS = tuple(field.name for field in fields(Defaults))


def method_of(evidence: Evidence) -> Method:
    attempted = (step for step in evidence.steps if step.status != "skipped")
    steps = tuple(
        MethodStep(number, step.id, step.tool, _arguments(step))
        if step.status == "done"
        else MethodStep(number, step.id, step.tool, (), ": ".join(filter(None, ("Failed", step.reason))))
        for number, step in enumerate(attempted, start=1)
    )
    return Method(steps, note=templates()["notes"]["method"])


def applied_arguments(step: StepRecord) -> dict[str, Any]:
    """Without those that are empty, or that belong to another hazard."""
    given = {name: value for name, value in step.arguments.items() if value is not None}
    if step.tool != "footprint":
        return given
    idle = {name for name in _CLASS_LIMITS if not any(name in note for note in step.assumptions)}
    if not given.get("min_canopy_pct") and "tree_cover" not in given:
        idle.add("min_canopy_pct")
    if step.output.get("hazard") != URBAN_GROWTH:
        idle.add("projected_from_year")
    return {name: value for name, value in given.items() if name not in idle}


def _arguments(step: StepRecord) -> tuple[str, ...]:
    return tuple(f"{name}={_shortened(value)}" for name, value in applied_arguments(step).items())


def _shortened(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _LONGEST_ARGUMENT else text[:_LONGEST_ARGUMENT] + "…"
