"""EstimateExposure, PlanRoutes and CompareRoutes."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from aftermap.benchmarks.geodisaster.calls import Call, Result, handles
from aftermap.benchmarks.geodisaster.families.routing.audit import audited_routes, total
from aftermap.benchmarks.geodisaster.families.routing.package import (
    CANDIDATES,
    GROUPS,
    ROADS,
    SCORES,
    lines_of,
    path_of,
)
from aftermap.benchmarks.geodisaster.handles import Refusal

_OBJECTIVES = ("nearest_reachable_shelter", "candidate_routes", "overlay_routes")
_ORDER = itemgetter("objective_cost", "eta_min", "distance_m", "route_id")
_CONTRACT = {
    "selection_contract": "packaged_composite_edge_cost_v2",
    "ranking_contract": (
        "Of the packaged routes of a type with no blocked edge, the lowest stored cost wins; then ETA, distance and "
        "id. An edge of t minutes and flood risk r costs t (fastest), t(1 + 10r) (safest) or t(1 + 4r) (balanced)."
    ),
    "graph_search_performed": False,
}


@handles("EstimateExposure", "routing")
def estimate_exposure(call: Call) -> Result:
    roads = lines_of(call, ROADS)
    risks = [road.number("flood_risk") for road in roads]
    return {
        "roads_with_flood_risk_path": path_of(call, ROADS),
        "edge_count": len(roads),
        "blocked_edges": sum(road.blocked for road in roads),
        "risky_edges": sum(risk > 0 for risk in risks),
        "mean_risk": round(total(risks) / len(risks), 4) if risks else 0.0,
        "max_risk": round(max(risks, default=0.0), 4),
        # Echoed as published; no buffer is applied.
        "road_buffer_m": 8,
        "risk_buffer_m": 120,
        "status": "loaded_cached_flood_risk_graph",
    }


@handles("PlanRoutes", "routing")
def plan_routes(call: Call) -> Result:
    objective, avoid = call.args.get("objective"), call.args.get("avoid") or {}
    if objective not in _OBJECTIVES:
        raise Refusal(f"unsupported objective {objective!r}; use {', '.join(_OBJECTIVES)}.", "invalid_enum")
    if len(avoid) != 1 or avoid.get("flood_affected_roads") is not True:
        raise Refusal('`avoid` must be exactly {"flood_affected_roads": true}.')
    routes = audited_routes(call)
    best = _winners(routes)
    names = {group: [route["route_id"] for route in routes if route["route_type"] == group] for group in GROUPS}
    result = {
        "objective": objective,
        "avoid": avoid,
        **_CONTRACT,
        "ranking_validation_status": "validated_and_ranked_from_declared_edges",
        "validated_route_count": len(routes),
        "candidate_score_source": path_of(call, SCORES),
        "candidate_geometry_source": path_of(call, CANDIDATES),
        "flood_risk_road_source": path_of(call, ROADS),
        "route_groups": {
            group: {"candidate_count": len(ids), "candidate_ids": ids, "best": best[group]}
            for group, ids in names.items()
        },
        "best": best,
    }
    if objective == "nearest_reachable_shelter":
        result["selected_route"] = fastest = best["fastest"]
        result["nearest_reachable_shelter"] = {
            "candidate_id": fastest["shelter_candidate_id"],
            "name": fastest["selected_shelter_name"],
            "confidence": fastest["shelter_confidence"],
        }
    return result


@handles("CompareRoutes", "routing")
def compare_routes(call: Call) -> Result:
    prefer = call.args.get("prefer") or {}
    if unknown := sorted(set(prefer) - set(GROUPS)):
        raise Refusal(f"unsupported preference {unknown[0]!r}; use {', '.join(GROUPS)}.", "invalid_enum")
    if not all(isinstance(value, bool) for value in prefer.values()) or not any(prefer.values()):
        raise Refusal("each preference must be true or false, and at least one true.")
    winners = winners_in(call) or _winners(audited_routes(call))
    best = {group: winners[group] for group in GROUPS if prefer.get(group)}
    return {
        "prefer": prefer,
        "requested_groups": sorted(best),
        **_CONTRACT,
        "recommendation_emitted": False,
        "best": best,
        **{f"{group}_route": best.get(group) for group in GROUPS},
        "delta": _trade_off(best) if len(best) == len(GROUPS) else None,
    }


def winners_in(call: Call) -> Mapping[str, Any] | None:
    """The best route of each group, if the call's `work` has all three."""
    best = (call.work.result or {}).get("best") or {}
    return best if all(best.get(group) for group in GROUPS) else None


def _winners(routes: list[Result]) -> Result:
    best = {}
    for group in GROUPS:
        passable = [route for route in routes if route["route_type"] == group and not route["blocked_edges"]]
        if not passable:
            # As published, this is an error and not a finding.
            raise Refusal(f"no packaged {group} route is free of blocked edges.")
        best[group] = min(passable, key=_ORDER)
    return best


def _trade_off(best: Mapping[str, Any]) -> Result:
    fastest, delta = best["fastest"], {}
    for group in GROUPS[1:]:
        delta[f"{group}_extra_distance_m"] = round(float(best[group]["distance_m"] - fastest["distance_m"]), 2)
        delta[f"{group}_extra_eta_min"] = round(float(best[group]["eta_min"] - fastest["eta_min"]), 2)
        delta[f"{group}_risk_reduction"] = round(float(fastest["risk_score"] - best[group]["risk_score"]), 4)
    summary = (
        "Against the fastest route, the safest-weighted one changes distance by {safest_extra_distance_m:+.1f} m and "
        "time by {safest_extra_eta_min:+.1f} min, and lowers mean risk by {safest_risk_reduction:.4f}."
    )
    return {**delta, "risk_reduction": delta["safest_risk_reduction"], "summary": summary.format(**delta)}
