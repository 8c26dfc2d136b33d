"""A scripted model that plays a chain of calls, as the release's teacher episodes do. It never fails or plans again."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from aftermap.benchmarks.geodisaster.registry import ANSWER_REF
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.messages import compact
from aftermap.benchmarks.geodisaster.signatures import SIGNATURES, TOOLS
from aftermap.core.errors import InputError
from aftermap.llm.model import Completion, Message, ProviderError, ToolSpec

Chain = Sequence[Mapping[str, Any]]
_OUTCOMES = {
    "GA": "open, prepare and measure the data",
    "PA": "compute the result from the prepared evidence",
    "VRA": "interpret the prepared evidence",
}
_SUMMARY_KEYS = 8


@dataclass(frozen=True)
class _Stretch:
    """A longest run of calls with one owner."""

    id: str
    agent: str
    objective: str
    needs: list[str]
    calls: list[dict[str, Any]]


class Teacher:
    """The Model of every role in one episode, which must be played at `desk`. `setting` is single or multi."""

    name, vision, context_tokens = "teacher", False, 1_000_000

    def __init__(self, desk: Desk, chain: Chain, setting: str) -> None:
        self._desk, self._stretches = desk, _stretches(desk, chain)
        self._goal = f"Answer the {_label(desk)} question from tool evidence."
        self._replies = {"single": self._alone, "multi": self._as_team}[setting]()

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        if (reply := next(self._replies, None)) is None:
            raise ProviderError(f"The chain of {self._desk.task.id} ended without an answer.")
        return Completion(message=Message(role="assistant", text=compact(reply)))

    def _alone(self) -> Iterator[dict[str, Any]]:
        steps = [{"id": x.id, "objective": x.objective, "needs": x.needs} for x in self._stretches]
        yield {"thought": "I will plan first.", "action": {"tool": "Plan", "goal": self._goal, "steps": steps}}
        yield from (_calling(call) for each in self._stretches for call in each.calls)
        yield {"thought": "The work is done.", "action": {"tool": "FinalAnswer", "answer_ref": ANSWER_REF}}

    def _as_team(self) -> Iterator[dict[str, Any]]:
        steps = [
            {"id": x.id, "agent": x.agent, "subtask": f"{x.agent}: {x.objective}", "needs": x.needs}
            for x in self._stretches
        ]
        yield {"goal": self._goal, "steps": steps}
        for each in self._stretches:
            yield {"tool": "CallAgent", "step_id": each.id}
            yield from map(_calling, each.calls)
            closing = {"tool": "TaskComplete", "status": "TASK_COMPLETE", "summary": self._summary()}
            yield {"thought": "The subtask is done.", "action": closing}
        yield {"tool": "Terminate", "answer_ref": ANSWER_REF}

    def _summary(self) -> str:
        handle = self._desk.fields.get("latest_handle", "nothing")
        keys = self._desk.fields.get(f"{handle}_payload_keys", [])[:_SUMMARY_KEYS]
        return f"Produced {handle}, with {', '.join(keys)}." if keys else f"Produced {handle}."


def _stretches(desk: Desk, chain: Chain) -> list[_Stretch]:
    calls = [{"tool": x["tool"], "args": x.get("args", {})} for x in chain if x["tool"] != "TaskComplete"]
    if unknown := [call["tool"] for call in calls if call["tool"] not in SIGNATURES]:
        raise InputError(f"The chain of {desk.task.id} calls {unknown[0]}, which is not one of the 18 tools.")
    existing, counts, stretches = set(desk.task.cards), Counter[str](), list[_Stretch]()
    for agent, grouped in itertools.groupby(calls, lambda call: SIGNATURES[call["tool"]].group):
        own = list(grouped)
        needs = list(dict.fromkeys(text for call in own for text in _strings(call["args"]) if text in existing))
        opened = dict.fromkeys(str(call["args"].get("input")) for call in own if call["tool"] == "ReadData")
        objective = f"For the {_label(desk)} question, {_OUTCOMES[agent]}."
        objective += f" Inputs: {', '.join(opened)}." if opened else ""
        stretches.append(_Stretch(f"s{len(stretches) + 1}", agent, objective, needs, own))
        for prefix in (TOOLS[call["tool"]].prefix for call in own):
            counts[prefix] += 1
            existing.add(f"{prefix}_{counts[prefix]}")
    return stretches


def _label(desk: Desk) -> str:
    return desk.task.logical_type.replace("/", " ").replace("_", " ")


def _calling(call: dict[str, Any]) -> dict[str, Any]:
    args = call["args"]
    sources = ", ".join(_strings([args.get("input"), args.get("inputs"), args.get("work")]))
    return {"thought": f"Next, {call['tool']} on {sources}.", "action": call}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)
