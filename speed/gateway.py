"""What the gateway adds to a tool call, beside calling the tool's function directly.

python speed/gateway.py EVENT_FOLDER
"""

import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import aftermap
from aftermap.agents.gateway import Gateway
from aftermap.api.context import executor_for
from aftermap.plans.tool import Tool
from aftermap.plans.workspace import Workspace

_CALLS = 20


def main() -> None:
    inside: list[float] = []
    run_tool = Tool.call

    def timed(tool: Tool, arguments: Any, workspace: Workspace) -> Any:
        started = time.perf_counter()
        value = run_tool(tool, arguments, workspace)
        inside.append(time.perf_counter() - started)
        return value

    Tool.call = timed  # type: ignore[assignment]
    gateway = Gateway(executor_for(aftermap.load(sys.argv[1]), None))
    gateway.call("flood_extent", {"flood": "@flood?", "depth": "@flood_depth?"})
    gateway.call("exposure", {"hazard": "$flood_extent_1", "layer": "@buildings", "zones": "@zones"})
    # Each call differs from the last, so that none comes from the cache.
    jobs: dict[str, Callable[[int], dict[str, Any]]] = {
        "calculate": lambda n: {"expression": f"x * {n}", "values": {"x": "$exposure_1.exposed"}},
        "total": lambda n: {"table": "$exposure_1.rows", "where": {"state": "affected", "count": {"<": n + 2}}},
        "flood_extent": lambda n: {"flood": "@flood?", "depth": "@flood_depth?", "min_depth_m": 0.2 + n / 100},
        "exposure": lambda n: {"hazard": f"$flood_extent_{n + 2}", "layer": "@population", "zones": "@zones"},
    }
    print("| Tool | The tool itself | Added by the gateway | Ratio |\n|---|---|---|---|")
    for tool, arguments in jobs.items():
        own, added = [], []
        for number in range(_CALLS):
            started = time.perf_counter()
            if not (observation := gateway.call(tool, arguments(number))).ok:
                raise SystemExit(observation.advice)
            own.append(1000 * inside[-1])
            added.append(1000 * (time.perf_counter() - started) - own[-1])
        tool_ms, added_ms = statistics.median(own), statistics.median(added)
        print(f"| `{tool}` | {tool_ms:.1f} ms | {added_ms:.1f} ms | {added_ms / tool_ms:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["AFTERMAP_CACHE"] = cache
        main()
