"""The routing answers. Two are sentences scored character by character, so their templates are a data format."""

from typing import Any

from aftermap.benchmarks.geodisaster.families.routing.package import GROUPS
from aftermap.benchmarks.geodisaster.projection import MISSING, Payloads, fill, find, node
from aftermap.benchmarks.geodisaster.records import Task

_ROUTE = (
    "{route_id} ({route_type}): {distance_m:.1f} m, ETA {eta_min:.1f} min, length-weighted risk {risk_score:.2f}, "
    "objective cost {objective_cost:.3f} weighted min, blocked edges {blocked_edges}."
)
_SHELTER = "The supplied selected reachable shelter is {} ({}). Validated fastest-objective route: {}"
_COMPARISON = (
    "Fastest-objective route: {} Safest-weighted route: {} Balanced-objective route: {} The safest-weighted route adds "
    "{:.1f} m and {:.1f} min versus the fastest route, with a mean-risk reduction of {:.2f}. Safest-weighted denotes "
    "the declared composite edge cost, not minimum mean risk alone."
)


def project(task: Task, payloads: Payloads) -> Any:
    if task.question_type == "visual_overlay":
        picture = node(payloads, "artifact", "exists", "render_validation")
        return MISSING if picture is None else {**fill(task.answer_schema, picture, payloads), "terminated": True}
    best = find(payloads, "best") or {}
    routes = [best.get(group) or find(payloads, f"{group}_route") for group in GROUPS]
    text = (_shelter if task.question_type == "nearest_shelter" else _comparison)(routes, payloads)
    return MISSING if text is None else {"final_answer": text, "terminated": True}


def _shelter(routes: list[Any], payloads: Payloads) -> str | None:
    if not (fastest := routes[0]):
        return None
    shelter = find(payloads, "nearest_reachable_shelter") or {}
    name = shelter.get("name", fastest["selected_shelter_name"])
    return _SHELTER.format(name, shelter.get("confidence", fastest["shelter_confidence"]), _ROUTE.format(**fastest))


def _comparison(routes: list[Any], payloads: Payloads) -> str | None:
    if not all(routes):
        return None
    # As published, the differences print as zero until CompareRoutes has run.
    delta = find(payloads, "delta") or {}
    extra = [delta.get(key, 0) for key in ("safest_extra_distance_m", "safest_extra_eta_min")]
    reduction = delta.get("safest_risk_reduction", delta.get("risk_reduction", 0))
    return _COMPARISON.format(*(_ROUTE.format(**route) for route in routes), *extra, reduction)
