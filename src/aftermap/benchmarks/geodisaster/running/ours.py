"""Our react, plan and team agents on the 18 tools. As in the published settings, the answer is projected."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from aftermap.agents.answer import Reply
from aftermap.agents.catalogue import agent_named
from aftermap.agents.episode import Episode, Limits, Stop
from aftermap.agents.gateway import Gateway
from aftermap.benchmarks.adapting import toolset_of
from aftermap.benchmarks.dialect import Signature
from aftermap.benchmarks.geodisaster.running.cast import SINGLE, Turn
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.messages import compact
from aftermap.benchmarks.geodisaster.running.outcome import ABORTED, DONE, Played
from aftermap.benchmarks.geodisaster.running.prompting import card_lines
from aftermap.benchmarks.geodisaster.running.templates import prompt
from aftermap.benchmarks.geodisaster.signatures import SIGNATURES
from aftermap.layers.event import Event
from aftermap.llm.model import Completion, Message, Model, ToolSpec
from aftermap.plans.cache import Cache
from aftermap.plans.executor import Executor

_RETURNS = ("handle", "answer_ready", "evidence")


@dataclass(eq=False)
class _Tools:
    """A desk as a Dialect. An agent sees what the published ones see: the new handle and its digest."""

    desk: Desk
    played: Played
    name: str = "geodisaster"

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return {name: replace(each, returns=_RETURNS) for name, each in SIGNATURES.items()}

    def call(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        self.played.calls.append({"tool": name, "args": dict(arguments)})
        turn = len(self.played.calls)
        record = self.desk.call(name, dict(arguments), f"t{turn}")
        self.played.trace.append({"turn": turn, "role": "tool", "payload": record})
        if not record["ok"]:
            return {"error": record["text"]}
        handle = self.desk.fields["latest_handle"]
        evidence = self.desk.fields.get(f"{handle}_evidence", {})
        return {"handle": handle, "answer_ready": self.desk.obstacle is None, "evidence": evidence}

    def failure_in(self, observation: Any) -> str | None:
        return observation.get("error")


@dataclass(eq=False, kw_only=True)
class _Episode(Episode):
    desk: Desk
    turns: list[Turn] = field(default_factory=list)

    def complete(self, messages: Sequence[Message], tools: Sequence[ToolSpec], **options: Any) -> Completion:
        completion = super().complete(messages, tools, **options)
        told = [{"role": str(each.role), "content": _said(each)} for each in messages]
        self.turns.append(Turn(SINGLE, told, _said(completion.message), bool(completion.message.calls)))
        return completion

    def answer(self, fields: Any, text: Any = "", *, role: str = "agent") -> str:
        """The move only says that the work is done. Neither its fields nor its words reach the answer."""
        if self.desk.obstacle:
            advice = "The results do not make an answer yet. Go on until `answer_ready` is true."
            self.gateway.note(role, "answer", ok=False, category="invalid_answer", text=advice)
            return advice
        self.gateway.note(role, "answer")
        run = self.gateway.finish({})
        raise Stop(Reply(status="answered", reading=self.question, text=compact(self.desk.answer), run=run))


def play_ours(desk: Desk, agent: str, model: Model, limits: Limits) -> Played:
    played = Played()
    toolset = toolset_of(_Tools(desk, played), SIGNATURES, {}, lambda _: None)
    gateway = Gateway(Executor(Event(layers=()), toolset, Cache.default()))
    notes = prompt("ours", handles=prompt("handles"), cards=card_lines(desk, labels=True))
    episode = _Episode(desk.task.question, gateway, model, limits, notes=notes, desk=desk, turns=played.turns)
    reply = episode.play(agent, agent_named(agent))
    played.usage = episode.usage
    if reply.status == "answered":
        played.answer = desk.answer
        played.end(DONE)
    elif reply.failure == "provider":
        played.lose_model(ABORTED, reply.text)
    else:
        played.end(ABORTED, f"{reply.status}: {reply.text}")
    return played


def _said(message: Message) -> str:
    calls = [compact({"tool": call.name, "args": call.arguments}) for call in message.calls]
    return "\n".join(filter(None, [message.text, *calls]))
