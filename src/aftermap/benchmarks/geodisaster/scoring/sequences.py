"""The calls made against the gold chain: coverage by tool name, and diagnostics by name and arguments."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from aftermap.benchmarks.subsequences import common_subsequence

COVERAGE = ("ToolAnyOr", "ToolSameO", "ToolUni")
_CONTROL_ACTIONS = ("TaskComplete", "Terminate", "FinalAnswer", "Plan", "CallAgent")

# A bare name stands for a call without arguments.
Calls = Iterable[Mapping[str, Any] | str]


def tool_calls(calls: Calls) -> list[dict[str, Any]]:
    """Each as `{tool, args}`, without the control actions."""
    given: Iterable[Mapping[str, Any]] = ({"tool": call} if isinstance(call, str) else call for call in calls)
    return [{"tool": x["tool"], "args": x.get("args") or {}} for x in given if x["tool"] not in _CONTROL_ACTIONS]


def signatures(calls: Calls) -> list[str]:
    return [json.dumps(call, sort_keys=True) for call in tool_calls(calls)]


def coverage(gold: Calls, made: Calls) -> dict[str, int]:
    wanted, given = ([call["tool"] for call in tool_calls(calls)] for calls in (gold, made))
    comparable = bool(wanted) == bool(given)
    return {
        "ToolAnyOr": int(comparable and Counter(wanted) <= Counter(given)),
        "ToolSameO": int(comparable and _matched_prefix(wanted, given)[0] == len(wanted)),
        "ToolUni": int(set(wanted) <= set(given)),
    }


def sequence_metrics(gold: Calls, made: Calls) -> dict[str, Any]:
    wanted, given = signatures(gold), signatures(made)
    shared = (Counter(wanted) & Counter(given)).total()
    matched, end = _matched_prefix(wanted, given)
    alike = next((at for at, (a, b) in enumerate(zip(wanted, given, strict=False)) if a != b), None)
    alike = min(len(wanted), len(given)) if alike is None else alike
    stopped = matched == len(wanted) and end == len(given)
    return {
        "exact_sequence_match": wanted == given,
        "first_tool_match": alike > 0,
        "first_divergence_index": None if wanted == given else alike + 1,
        "ordered_lcs_recall": share(common_subsequence(wanted, given), len(wanted)),
        "greedy_ordered_coverage_rate": share(matched, len(wanted)),
        "stop_after_completion": stopped,
        "unordered_precision": share(shared, len(given)),
        "unordered_recall": share(shared, len(wanted)),
        "unordered_f1": share(2 * shared, len(wanted) + len(given)),
        "overcall_count": len(given) - shared,
        "missing_call_count": len(wanted) - shared,
        "redundant_call_count": len(given) - len(set(given)),
        # The online runner's forms of two of these, null where they do not apply.
        "first_tool_accuracy": alike > 0 if wanted and given else None,
        "stop_after_sufficient_evidence": stopped if matched == len(wanted) else None,
    }


def plan_metrics(gold_roles: list[str], roles: list[str]) -> dict[str, Any]:
    """Of the agents of two plans' steps."""
    return {
        "step_count_match": len(gold_roles) == len(roles),
        "role_sequence_match": gold_roles == roles,
        "role_lcs_ratio": share(common_subsequence(gold_roles, roles), len(gold_roles)),
    }


def share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def means(rows: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """Of each key. Nulls are left out."""
    columns = {key: [row[key] for row in rows if row.get(key) is not None] for key in {k: 0 for x in rows for k in x}}
    return {key: sum(values) / len(values) if values else None for key, values in columns.items()}


def _matched_prefix(wanted: list[str], given: list[str]) -> tuple[int, int]:
    """How many of `wanted`, from its start, occur in order; and how many of `given` that takes."""
    matched = end = 0
    for at, item in enumerate(given, 1):
        if matched < len(wanted) and item == wanted[matched]:
            matched, end = matched + 1, at
    return matched, end
