"""A role's one conversation, and the words and moves that end an episode."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aftermap.agents.conversing import answer_fields, object_of
from aftermap.agents.episode import Episode
from aftermap.agents.gateway import Observation
from aftermap.agents.team.terse.arguments import one_of
from aftermap.agents.team.terse.handles import ANSWERABLE, figures_among, long, results_at_hand, short
from aftermap.llm.model import Message, ToolCall, ToolSpec, estimate_tokens
from aftermap.llm.terse import call_text

REASONS = {
    "layer": "A layer that the question needs is missing.",
    "sensor": "The imagery at hand is from a sensor that cannot show this.",
    "unknown": "No layer can tell this.",
}
_REPLY_TOKENS, _MOST_FIELDS = 160, 8
# Nearly every event has these, so they are named only when they are missing, or not at all.
_EXPECTED = ("population", "roads", "buildings")
_UNSAID = (*_EXPECTED, "facilities", "shelters", "places", "zones")


@dataclass(eq=False)
class Voice:
    """Only ever appended to, so that it is one training sequence, and a model can keep what it has read."""

    episode: Episode
    role: str
    messages: list[Message] = field(default_factory=list)
    unheard: list[str] = field(default_factory=list)
    # The results that it has been told of.
    known: set[str] = field(default_factory=set)

    def tell(self, line: str) -> None:
        if line:
            self.unheard.append(line)

    def tell_results(self, *, answerable_only: bool = False) -> None:
        gateway = self.episode.gateway
        names = [name for name in gateway.steps if name not in self.known]
        if answerable_only:
            results = gateway.scope.results
            names = [x for x in names if (y := results.get(x)) and y.card.kind in (*ANSWERABLE, "record")] or names
        self.known.update(names)
        self.tell(" ".join(f"{short(f'${name}', gateway)} {gateway.steps[name][0].tool}" for name in names))

    def tell_outcome(self, outcome: Observation) -> None:
        if outcome.handle:
            self.known.add(outcome.handle[1:])
            return self.tell(short(outcome.handle, self.episode.gateway))
        argument = re.search(r"`(\w+)`", outcome.advice or "")
        words = {"tool_failure": "failed", "repeated_call": "repeated", "not_applicable": "unfit"}
        return self.tell(words.get(outcome.category or "") or ("wrong" + (f" {argument[1]}" if argument else "")))

    def ask(self, tools: Sequence[ToolSpec], step: str | None = None) -> ToolCall | None:
        """Its next call, with the usual handles. Raises Stop at a limit."""
        episode = self.episode
        if not self.messages:
            self.messages.append(Message(role="system", text=self.role))
        self.messages.append(Message(role="user", text="\n".join(self.unheard)))
        self.unheard.clear()
        context = episode.model.context_tokens
        if sum(estimate_tokens(each.text) + 5 for each in self.messages) + _REPLY_TOKENS > context:
            text = f"The question and the work on it do not fit the model's context of {context:,} tokens."
            raise episode.failure(text, "limit")
        reply = episode.complete(
            list(self.messages), tools, max_tokens=_REPLY_TOKENS, role=self.role, step=step
        ).message
        self.messages.append(Message(role="assistant", text=said(reply)))
        if not reply.calls:
            return None
        return reply.calls[0].model_copy(update={"arguments": long(reply.calls[0].arguments, episode.gateway)})


def said(reply: Message) -> str:
    return call_text(reply.calls[0]) if reply.calls else reply.text


def question_line(episode: Episode) -> str:
    return " ".join(episode.told.split())


def leader(episode: Episode, role: str) -> Voice:
    """Whoever may answer or refuse must know the layers. For the others, the grammar is enough."""
    voice, event = Voice(episode, role), episode.gateway.executor.event
    layers = sorted(handle[1:] for handle in episode.gateway.layers if handle[1:] not in _UNSAID)
    voice.tell(" ".join([*layers, *(f"no {role}" for role in _EXPECTED if not event.has(role))]))
    voice.tell(question_line(episode))
    voice.tell(" ".join(_asked_names(episode)))
    return voice


def move(name: str, description: str, **properties: Any) -> ToolSpec:
    return ToolSpec(name=name, description=description, schema_=object_of(properties, *properties))


def closing_moves(episode: Episode) -> list[ToolSpec]:
    results = results_at_hand(episode.gateway)
    handles = [*(name for name, each in results.items() if each.card.kind in ANSWERABLE), *figures_among(results)]
    most = len(_asked_names(episode)) or _MOST_FIELDS
    fields = {"type": "array", "items": one_of(handles), "minItems": 1, "maxItems": most}
    answer = [move("answer", "End with the handles of what was asked, in order.", a=fields)] if handles else []
    return [*answer, move("refuse", "End without an answer.", why=one_of(REASONS))]


def close(voice: Voice, name: str, arguments: Mapping[str, Any]) -> None:
    """Raises Stop, unless an answer is turned down."""
    episode = voice.episode
    if name == "refuse":
        raise episode.refusal(REASONS.get(str(arguments.get("why"))), role=voice.role)
    handles, names = arguments.get("a"), _asked_names(episode)
    fields: dict[str, Any] = {}
    for number, handle in enumerate(handles if isinstance(handles, list) else ()):
        own = names[number] if number < len(names) else re.sub(r"^\$|_\d+$", "", str(handle)).rpartition(".")[2]
        fields[f"{own}_{chr(ord('a') + number)}" if own in fields else own] = handle
    episode.answer(fields, role=voice.role)
    voice.tell((episode.gateway.trace[-1].category or "wrong").replace("_", " "))


def _asked_names(episode: Episode) -> list[str]:
    return list(answer_fields(episode.schema).get("properties", ()))
