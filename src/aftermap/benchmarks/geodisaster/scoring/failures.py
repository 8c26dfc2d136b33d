"""Why an episode went wrong: its one category, and the failure buckets that it falls in."""

import re
from collections.abc import Iterator
from typing import Any

from aftermap.benchmarks.geodisaster.scoring import traces
from aftermap.benchmarks.geodisaster.scoring.arguments import has_right_names, has_right_values
from aftermap.benchmarks.geodisaster.scoring.comparing import are_close, is_correct, read_answer
from aftermap.benchmarks.geodisaster.scoring.sequences import Calls, sequence_metrics, signatures
from aftermap.benchmarks.geodisaster.scoring.traces import Episode, TracedCall
from aftermap.core.display import is_number

_WRONG_TOOL = ("forbidden_tool", "unknown_tool")
_BROKEN_RULE = (
    *_WRONG_TOOL,
    "agent_invalid_args",
    "agent_semantic_conflict",
    "invalid_enum",
    "missing_required_argument",
)
# They concern another tool set, and are always 0.
_IDLE_BUCKETS = (
    "ga_bbox_detours",
    "ga_repeated_boundary_poi_overcalls",
    "vra_wrong_first_tool",
    "vra_repeated_text_boxing",
)
_NO_RADAR = re.compile(r"no sentinel-1 raster", re.IGNORECASE)
_TRANSPORT = re.compile(r"transport|ProviderError|connection|timed out|could not be reached", re.IGNORECASE)
_NODE_LIMIT = re.compile(r"recursion|node limit|limit of \d+ nodes", re.IGNORECASE)


def category_of(episode: Episode, *, correct: bool) -> str:
    status, reason = episode.get("status"), str(episode.get("abort_reason") or "")
    failed = [call for call in traces.traced_calls(episode) if not call.ok]
    if status == "DONE":
        return "success" if correct else "answer_mismatch"
    if status == "MAX_TURNS":
        return "agent_max_turns"
    if failed:
        return "required_asset_unavailable" if any(_NO_RADAR.search(x.text) for x in failed) else "tool_or_worker_error"
    if episode.get("cause"):
        return str(episode["cause"])
    # Another program's episode says the rest only in words.
    single = status == "SCHEMA_OR_MODEL_ERROR"
    if _TRANSPORT.search(" ".join([reason, *traces.errors_of(episode)[-1:]]) if single else reason):
        return "model_transport_error"
    if single or reason.startswith(("orc_plan_invalid", "orc_decide_invalid")):
        return "model_schema_error"
    return "agent_loop_error" if _NODE_LIMIT.search(reason) else "agent_runtime_error"


def failure_buckets(episode: Episode, gold_chain: Calls = (), expected: Any = None) -> dict[str, int]:
    """0 or 1 each, for a multi-agent episode. Without gold, the conditions that need it never hold."""
    calls, steps = traces.traced_calls(episode), list(traces.ended_steps(episode))
    made, gold = [{"tool": call.tool, "args": call.args} for call in calls], list(gold_chain)
    sequence = sequence_metrics(gold, made)
    has_chain, answer = bool(signatures(gold)), traces.answer_of(episode)
    orc = [event for event in traces.events(episode) if event.role == "ORC"]
    callers = {
        (text, call.agent) for call, x in zip(calls, made, strict=True) for text in signatures([x]) if call.agent
    }
    buckets = {
        "planning_failure": "plan" in str(episode.get("abort_reason") or "")
        or not traces.final_plan(episode)
        or any(event.phase == "plan" and event.payload.get("error") for event in orc),
        "orc_plan_invalidity": any(event.payload.get("error") for event in orc),
        "orc_wrong_step_delegation": _dispatched_out_of_order(episode),
        "tool_failure": not all(call.ok for call in calls),
        "argument_grounding_failure": not all(has_right_names(call) and has_right_values(call) for call in calls),
        "constraint_violation_failure": any(map(_broke_a_rule, calls)),
        "state_update_failure": any(map(_lost_state, calls)),
        "tool_selection_failure": (has_chain and sequence["first_divergence_index"] == 1)
        or any(map(_ill_chosen, calls)),
        "premature_termination": has_chain and sequence["greedy_ordered_coverage_rate"] < 1,
        "redundant_or_degenerate_loops": sequence["redundant_call_count"] or any(step.out_of_turns for step in steps),
        "inter_agent_inconsistency": len(callers) > len({text for text, _ in callers}),
        "pa_weak_numeric_synthesis": any(step.agent == "PA" for step in steps) and _lacks_a_number(expected, answer),
    }
    return {name: int(bool(holds)) for name, holds in buckets.items()} | dict.fromkeys(_IDLE_BUCKETS, 0)


def _dispatched_out_of_order(episode: Episode) -> bool:
    waiting = [str(step.get("id")) for step in traces.final_plan(episode)]
    for event in traces.events(episode):
        if event.phase == "delegate":
            decision = event.payload.get("decision")
            name = str(decision.get("step_id")) if isinstance(decision, dict) else event.step_id
            if waiting[:1] != [name]:
                return True
            del waiting[0]
    return False


def _is_rejection(call: TracedCall, pattern: str) -> bool:
    return call.category == "worker_rejection" and bool(re.search(pattern, call.text.lower()))


def _lost_state(call: TracedCall) -> bool:
    return _is_rejection(call, "missing layers|could not be opened")


def _broke_a_rule(call: TracedCall) -> bool:
    return call.category in _BROKEN_RULE or _is_rejection(call, "requires|missing")


def _ill_chosen(call: TracedCall) -> bool:
    return call.category in _WRONG_TOOL or not (call.ok or _broke_a_rule(call) or _lost_state(call))


def _lacks_a_number(expected: Any, answer: Any) -> bool:
    if is_correct(expected, answer):
        return False
    given = list(_numbers(read_answer(answer)))
    return any(not any(are_close(number, other) for other in given) for number in _numbers(read_answer(expected)))


def _numbers(value: Any) -> Iterator[float]:
    if is_number(value):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _numbers(item)
