"""The four tools of the family. As published, each serves only the question types and arguments it was written for."""

from collections.abc import Mapping
from typing import Any

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.multi_hazard import agreement, measures
from aftermap.benchmarks.geodisaster.families.multi_hazard.domains import DOMAINS, Domain
from aftermap.benchmarks.geodisaster.families.multi_hazard.exposure import exposure
from aftermap.benchmarks.geodisaster.families.multi_hazard.sample import Sample
from aftermap.benchmarks.geodisaster.handles import Card, Refusal

_STATISTICS = {"drought": measures.ndvi_anomaly, "air_pollution": measures.pollution_peak}
_AGREEMENTS = {"drought": agreement.overlap_agreement, "air_pollution": agreement.intensity_agreement}


@handles("ComputeStats", "multi_hazard")
def compute_stats(call: Call) -> Result:
    domain = _domain(call, "A")
    _require_work(call.work, domain.mode, hazard=domain.name)
    _require("metrics", call.args.get("metrics"), {domain.metric: True})
    _require("region", call.args.get("region") or "aoi", "aoi")
    result = _STATISTICS.get(domain.name, measures.primary_footprint)(Sample(call, domain))
    return {"metrics": {domain.metric: True, domain.metric_group: True}, **result}


@handles("ScoreHazard", "multi_hazard")
def score_hazard(call: Call) -> Result:
    domain = _domain(call, "B", "D")
    _require("hazard", call.args.get("hazard"), domain.name)
    if call.task.question_type == "B":
        _require("scale", call.args.get("scale"), domain.scale)
        _require_work(call.work, domain.mode, hazard=domain.name)
        return measures.dominant_class(Sample(call, domain))
    _require("scale", call.args.get("scale"), "impact_footprint")
    _require_work(call.work, f"{domain.mode}_exposure", hazard=domain.name, exposure=domain.exposure_role)
    return measures.impact_footprint(Sample(call, domain))


@handles("CompareSources", "multi_hazard")
def compare_sources(call: Call) -> Result:
    domain = _domain(call, "C")
    _require_work(call.work, "multisource_hazard", hazard=domain.name, sources=domain.name)
    given = {"criterion": domain.criterion, **(call.args.get("compare") or {})}
    wanted = {"sources": "all", "criterion": domain.criterion, **domain.thresholds}
    if missing := [key for key in wanted if key not in given]:
        raise Refusal(f"compare requires {', '.join(missing)}", "missing_required_argument")
    _require("compare", given, wanted)
    return _AGREEMENTS.get(domain.name, agreement.area_agreement)(Sample(call, domain))


@handles("EstimateExposure", "multi_hazard")
def estimate_exposure(call: Call) -> Result:
    domain = _domain(call, "D")
    _require("exposure", call.args.get("exposure"), domain.exposure)
    _require("metrics", call.args.get("metrics"), domain.exposure_metrics)
    footprint = (call.work.result or {}).get("impact_footprint")
    if footprint is None:
        raise Refusal("work must be the result of ScoreHazard with scale impact_footprint", "missing_dependency")
    return {**exposure(Sample(call, domain)), "upstream_impact_footprint": footprint}


def _domain(call: Call, *question_types: str) -> Domain:
    if call.task.domain not in DOMAINS:
        raise Refusal(f"the task's domain {call.task.domain!r} is none of {', '.join(DOMAINS)}")
    if call.task.question_type not in question_types:
        raise Refusal(f"it serves only multi-hazard questions of type {' or '.join(question_types)}")
    return DOMAINS[str(call.task.domain)]


def _require(name: str, given: Any, wanted: str | Mapping[str, Any]) -> None:
    if given != wanted:
        raise Refusal(f"unsupported {name} {given!r}; this question takes {wanted!r}", "invalid_enum")


def _require_work(work: Card, mode: str, **roles: str) -> None:
    """`roles` are by slot."""
    if work.type != "work" or work.fields.get("requested_mode") != mode:
        raise Refusal(f"work must come from PrepareScene with mode {mode}", "missing_dependency")
    if {slot: scene.fields.get("role") for slot, scene in work.parents.items()} != roles:
        slots = " and ".join(f"{slot} (read with role {role})" for slot, role in roles.items())
        raise Refusal(f"work must have exactly the inputs {slots}", "missing_dependency")
