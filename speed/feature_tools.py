"""CPU time of the tools on features, on generated cities: python speed/feature_tools.py SMALL_DIR [LARGE_DIR]

Make the cities with large_events.py. With two, the last column is how many times longer the second took.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import aftermap
from aftermap.api.context import executor_for
from aftermap.plans.cache import Cache
from aftermap.plans.checker import new_scope
from aftermap.workflows.loader import plan_from

STEPS: dict[str, tuple[str, dict[str, Any]]] = {
    "flood": ("flood_extent", {"flood": "@flood"}),
    "exposed": ("exposure", {"hazard": "$flood", "layer": "@buildings", "zones": "@zones"}),
    "filter": ("filter_rows", {"table": "$exposed.rows", "where": {"building": "house", "state": "affected"}}),
    "total": ("total", {"table": "$exposed.rows", "where": {"building": {"contains": "hou"}}}),
    "group": ("group", {"table": "$exposed.rows", "by": ["zone", "building"], "where": {"state": "affected"}}),
    "find_place": ("find_place", {"name": "zone 003", "layers": ["@zones", "@buildings", "@roads"]}),
    "facilities": ("find_facilities", {"facilities": "@facilities", "buildings": "@buildings"}),
    "nearest_site": ("nearest", {"layer": "@buildings", "to": "$facilities"}),
    "rank": ("rank", {"table": "$nearest_site.rows", "by": "distance_m", "top": 10}),
    "group_by_value": ("group", {"table": "$nearest_site.rows", "by": ["distance_m"]}),
    "site_to_flood": ("nearest", {"layer": "$facilities", "to": "$flood"}),
    "nearest_flood": ("nearest", {"layer": "@buildings", "to": "$flood"}),
    "buffer_sites": ("buffer", {"of": "$facilities", "distance_m": 1000}),
    "buffer_buildings": ("buffer", {"of": "$filter", "distance_m": 50}),
    "buffer_flood": ("buffer", {"of": "$flood", "distance_m": 100}),
    "intersect": ("overlay", {"first": "$flood", "second": "$buffer_sites"}),
    "subtract": ("overlay", {"first": "$flood", "second": "$buffer_sites", "how": "subtract"}),
    "union": ("overlay", {"first": "$flood", "second": "$buffer_sites", "how": "union"}),
    "compare": ("compare_footprints", {"footprints": ["$flood", "$subtract"]}),
}


def seconds_of(folder: str) -> dict[str, float]:
    steps = [{"id": name, "tool": tool, "args": args} for name, (tool, args) in STEPS.items()]
    plan = plan_from({"format": 1, "steps": steps, "answer": {"total": "$total"}}, "The plan")
    event, seconds = aftermap.load(folder), {}
    with tempfile.TemporaryDirectory() as cache:
        executor, scope = executor_for(event, {}, Cache(Path(cache))), new_scope(plan, event, {})
        for step in plan.steps:
            before = time.process_time()
            executor.run_step(step, scope, {})
            seconds[step.id] = time.process_time() - before
    return seconds


def main() -> None:
    runs = [seconds_of(folder) for folder in sys.argv[1:]]
    for name in STEPS:
        ratio = f"{runs[-1][name] / runs[0][name]:7.1f}x" if len(runs) > 1 else ""
        print(f"{name:18}{''.join(f'{run[name]:8.2f} s' for run in runs)}{ratio}")


if __name__ == "__main__":
    main()
