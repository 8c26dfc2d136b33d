"""The family's three chains, and the template baseline's choice among them."""

import re
from copy import deepcopy
from typing import Any

from aftermap.benchmarks.geodisaster.families.steps import Chain, step
from aftermap.benchmarks.geodisaster.records import Task

_PLAIN, _WITH_IMAGE = "route_context_1", "route_context_2"
_LAYERS = ("rgb", "roads", "flood", "blocked_roads", "origin", "shelter", "routes", "labels")


def _plan(work: str, objective: str) -> dict[str, Any]:
    return step("PlanRoutes", work=work, objective=objective, avoid={"flood_affected_roads": True})


_READ = step("ReadData", input=_PLAIN, role="roads_shelters_flood")
_PREPARE = step("PrepareScene", inputs={"routing": "scene_1"}, mode="flood_safe_routing")
_COMPARE = step("CompareRoutes", work="routes_1", prefer={"fastest": True, "safest": True, "balanced": True})
CHAINS = {
    "routing/nearest_shelter": [
        _READ,
        _PREPARE,
        step("EstimateExposure", work="work_1", exposure="blocked_roads", metrics={"flood_affected": True}),
        _plan("exposure_1", "nearest_reachable_shelter"),
    ],
    "routing/fastest_safest": [_READ, _PREPARE, _plan("work_1", "candidate_routes"), _COMPARE],
    "routing/visual_overlay": [
        step("ReadData", input=_WITH_IMAGE, role="roads_shelters_flood_rgb"),
        _PREPARE,
        _plan("work_1", "overlay_routes"),
        _COMPARE,
        step("RenderMap", work="route_compare_1", layers=dict.fromkeys(_LAYERS, True), style="route_overlay"),
    ],
}


def chain_for(task: Task) -> Chain | None:
    text = task.question.lower()
    if _WITH_IMAGE in task.cards and (_PLAIN not in task.cards or re.search(r"\bdraw|overlay|render|visuali", text)):
        return deepcopy(CHAINS["routing/visual_overlay"])
    if _PLAIN not in task.cards:
        return None
    compares = re.search(r"compar|trade.?off|balanced|safest", text)
    return deepcopy(CHAINS["routing/fastest_safest" if compares else "routing/nearest_shelter"])
