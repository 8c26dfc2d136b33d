"""The models of one episode, by role, and a record of all that they were told and said."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import TypeAdapter

from aftermap.benchmarks.geodisaster.running.messages import InvalidReply, parse
from aftermap.benchmarks.geodisaster.running.templates import prompt
from aftermap.llm.model import Message, Model, Usage

SINGLE = "agent"
SPECIALISTS = ("GA", "PA", "VRA")
TEAM = ("ORC", *SPECIALISTS)
_REPLY_TOKENS = 1024
_T = TypeVar("_T")


@dataclass(frozen=True)
class Turn:
    role: str
    # Each `{role, content}`: the system's and the user's, and on a second attempt what was wrong.
    messages: list[dict[str, str]]
    text: str
    valid: bool
    # Of a specialist.
    step_id: str | None = None


@dataclass(eq=False)
class Cast:
    # One for every role, or one each.
    models: Model | Mapping[str, Model]
    turns: list[Turn] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def ask(self, role: str, system: str, user: str, shape: TypeAdapter[_T], step_id: str | None = None) -> _T:
        """Asks once more after a bad reply, which is not echoed. Raises InvalidReply or ProviderError."""
        messages = [Message(role="system", text=system), Message(role="user", text=user)]
        try:
            return self._attempt(role, messages, shape, step_id)
        except InvalidReply as error:
            correction = Message(role="user", text=prompt("retry", error=str(error)))
            return self._attempt(role, [*messages, correction], shape, step_id)

    def _attempt(self, role: str, messages: list[Message], shape: TypeAdapter[_T], step_id: str | None) -> _T:
        model = self.models[role] if isinstance(self.models, Mapping) else self.models
        completion = model.complete(messages, max_tokens=_REPLY_TOKENS)
        self.usage += completion.usage
        told, text = [{"role": str(x.role), "content": x.text} for x in messages], completion.message.text
        try:
            reply = parse(text, shape)
        except InvalidReply:
            self.turns.append(Turn(role, told, text, False, step_id))
            raise
        self.turns.append(Turn(role, told, text, True, step_id))
        return reply
