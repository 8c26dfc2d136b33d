"""Reading an episode's published trace, of either setting.

An episode is a mapping with `trace`, `status`, `abort_reason`, `plan` and its answer, as `run` writes it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Episode = Mapping[str, Any]

SPECIALISTS = ("GA", "PA", "VRA")
_TURNS_IN_A_STEP = 8


@dataclass(frozen=True)
class Event:
    role: str
    phase: str
    step_id: str
    payload: Mapping[str, Any]


@dataclass(frozen=True)
class TracedCall:
    tool: str
    args: Mapping[str, Any]
    ok: bool
    text: str
    # Of a failed call.
    category: str | None
    # Whoever has its step in the final plan. As published, that can be wrong or nobody after a re-plan.
    agent: str | None


@dataclass(frozen=True)
class EndedStep:
    agent: str
    failed: bool
    summary: str
    out_of_turns: bool


def answer_of(episode: Episode) -> Any:
    """Empty text, which is never correct, if it has none."""
    return next((episode[key] for key in ("answer", "final_answer", "prediction") if key in episode), "")


def events(episode: Episode) -> list[Event]:
    return [
        Event(str(x.get("role")), str(x.get("phase") or ""), str(x.get("step_id")), _object(x.get("payload")))
        for x in _items(episode)
    ]


def has_trace(episode: Episode) -> bool:
    return any(x.get("role") in ("agent", "runtime") or ("role" in x and "phase" in x) for x in _items(episode))


def is_multi_agent(episode: Episode) -> bool:
    return any(event.role == "ORC" or event.phase == "question" for event in events(episode))


def errors_of(episode: Episode) -> list[str]:
    """Those of the model's replies, in order."""
    errors = (
        x.get("error") or _object(x.get("payload")).get("error") for x in _items(episode) if x.get("role") != "tool"
    )
    return [str(error) for error in errors if error]


def final_plan(episode: Episode) -> list[Mapping[str, Any]]:
    """Its steps."""
    planned = [event.payload["plan"] for event in events(episode) if event.role == "ORC" and event.payload.get("plan")]
    steps = _object(episode.get("plan") or (planned[-1] if planned else None)).get("steps")
    return [_object(step) for step in steps] if isinstance(steps, list) else []


def traced_calls(episode: Episode) -> list[TracedCall]:
    agents = {str(step.get("id")): str(step.get("agent")) for step in final_plan(episode)}
    return [_call(event.payload, agents.get(event.step_id)) for event in events(episode) if event.role == "tool"]


def ended_steps(episode: Episode) -> Iterator[EndedStep]:
    since: list[Event] = []
    for event in events(episode):
        if event.role in SPECIALISTS and event.phase == "complete":
            failed = event.payload.get("status") == "CONTRACT_FAILURE"
            yield EndedStep(event.role, failed, str(event.payload.get("summary") or ""), failed and _ran_out(since))
        since = [] if event.role == "ORC" or event.phase == "complete" else [*since, event]


def _ran_out(step: list[Event]) -> bool:
    """The last turn was used on something that does not itself end a step: a new call, or a first invalid reply."""
    invalid = [bool(event.payload.get("error")) for event in step if event.phase == "step"]
    return len(invalid) >= _TURNS_IN_A_STEP and (step[-1].role == "tool" or invalid[-2:] == [False, True])


def _call(payload: Mapping[str, Any], agent: str | None) -> TracedCall:
    ok, fields = bool(payload.get("ok")), _object(_object(payload.get("produced")).get("fields"))
    category = (
        None if ok else str(fields.get("failure_category") or payload.get("failure_category") or "worker_rejection")
    )
    return TracedCall(
        str(payload.get("tool")), _object(payload.get("args")), ok, str(payload.get("text")), category, agent
    )


def _items(episode: Episode) -> list[Mapping[str, Any]]:
    trace = episode.get("trace")
    return [_object(item) for item in trace] if isinstance(trace, list) else []


def _object(value: Any) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
