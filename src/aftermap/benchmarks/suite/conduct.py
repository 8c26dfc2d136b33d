"""How an agent went about a task: its calls against the gold plan, and a team's contracts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from aftermap.benchmarks.dora.scoring.comparing import Rules
from aftermap.benchmarks.dora.scoring.trajectories import trajectory_metrics
from aftermap.benchmarks.geodisaster.scoring.counters import rates_of
from aftermap.benchmarks.geodisaster.scoring.sequences import coverage, share
from aftermap.benchmarks.geodisaster.scoring.traces import SPECIALISTS
from aftermap.benchmarks.suite.records import Call, Record
from aftermap.plans.plan import Plan
from aftermap.plans.references import NAME

_RATES = ("TSR", "wrong_tool_rate", "contract_failure_rate", "loop_failure_rate", "task_complete_rate")


def against_gold(calls: Sequence[Call], plan: Plan) -> dict[str, float]:
    """DORA's five metrics by its strict rules, and GeoDisaster's three of coverage."""
    made, gold = _renamed(calls), _renamed([Call(tool=x.tool, args=x.args, handle=f"${x.id}") for x in plan.steps])
    return {**trajectory_metrics(made, gold, Rules(strict=True)), **coverage(gold, made)}


def contract_metrics(records: Iterable[Record]) -> dict[str, Any] | None:
    """GeoDisaster's rates, over a team's episodes. None if there are none."""
    counts: Counter[str] = Counter()
    violations: Counter[str] = Counter()
    for record in records:
        if not record.agent or record.agent.name != "team":
            continue
        broken = [x.category or "other" for x in record.trace if not x.ok and x.category != "tool_failure"]
        violations.update(broken)
        counts.update(episodes=1, done=int(record.status != "failed"), clean=int(not broken))
        for entry in record.trace:
            if entry.phase == "tool" and entry.role in SPECIALISTS:
                counts.update(calls=1, ok_calls=int(entry.ok), forbidden_calls=int(entry.category == "forbidden_tool"))
            elif entry.phase == "contract":
                looped = entry.category == "out_of_turns"
                counts.update(ended_steps=1, contract_failures=int(not entry.ok), loop_failures=int(looped))
    if not counts:
        return None
    rates = rates_of(counts)
    return {
        "contracts": counts["ended_steps"],
        "rates": {name: rates[name] for name in _RATES}
        | {"violation_free_rate": share(counts["clean"], counts["episodes"])},
        "violations": dict(violations.most_common()),
    }


def _renamed(calls: Sequence[Call]) -> list[dict[str, Any]]:
    """In both benchmarks' forms. Agents name their steps freely, so each is named for its tool and its turn."""
    names: dict[str, str] = {}
    made: Counter[str] = Counter()

    def renamed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: renamed(item) for key, item in value.items()}
        if isinstance(value, list):
            return [renamed(item) for item in value]
        return re.sub(rf"^\${NAME}", lambda x: names.get(x[0], x[0]), value) if isinstance(value, str) else value

    steps = []
    for call in calls:
        steps.append({"call": call.tool, "tool": call.tool, "args": renamed(call.args)})
        if call.handle:
            made[call.tool] += 1
            names[call.handle] = f"${call.tool}_{made[call.tool]}"
    return steps
