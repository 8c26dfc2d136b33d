"""One question put to one model-driven agent: its limits, its use of the model, and how it ends."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from aftermap.agents.answer import Reply
from aftermap.agents.concluding import Objection, answer_from, refusal_from
from aftermap.agents.gateway import Gateway
from aftermap.llm.model import Completion, Message, Model, ProviderError, ToolSpec, Usage, for_role, is_terse
from aftermap.plans.evidence import AgentRecord


@dataclass(frozen=True)
class Limits:
    # Replies of the model.
    max_steps: int = 60
    max_tokens: int = 1_000_000
    max_seconds: float = 900
    # Errors in a row, with nothing achieved between them.
    max_errors: int = 6


@dataclass(frozen=True)
class Request:
    """What the model was asked, and in whose name."""

    role: str
    step: str | None
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...]
    # The length of the trace at the time.
    traced: int


class Stop(Exception):
    """Ends the episode, from wherever it is raised."""

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply.text)
        self.reply = reply


@dataclass(eq=False)
class Episode:
    question: str
    gateway: Gateway
    model: Model
    limits: Limits = field(default_factory=Limits)
    # A JSON Schema that the answer's fields must meet.
    schema: Mapping[str, Any] | None = None
    # Told to the model after the question. The checks on an answer read the question alone.
    notes: str = ""
    usage: Usage = field(default_factory=Usage)
    completions: list[Completion] = field(default_factory=list)
    # One for each completion.
    requests: list[Request] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    @property
    def told(self) -> str:
        return f"{self.question}\n\n{self.notes}" if self.notes else self.question

    def complete(
        self,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        *,
        max_tokens: int = 1024,
        role: str = "agent",
        step: str | None = None,
    ) -> Completion:
        """The model's next reply. Raises Stop at a limit."""
        left_s = self.limits.max_seconds - (time.monotonic() - self.started)
        recent = self.gateway.trace[-self.limits.max_errors :]
        for reached, limit in (
            (self.usage.requests >= self.limits.max_steps, f"{self.limits.max_steps} steps (max_steps)"),
            (self.usage.input_tokens + self.usage.output_tokens >= self.limits.max_tokens, "tokens (max_tokens)"),
            (left_s <= 0, "time (max_seconds)"),
            (len(recent) == self.limits.max_errors and not any(x.ok for x in recent), "errors in a row (max_errors)"),
        ):
            if reached:
                raise self.failure(f"The agent reached its limit of {limit} without an answer.", "limit")
        speaker = for_role(self.model, "single" if role == "agent" else role)
        completion = speaker.complete(messages, tools=tools, max_tokens=max_tokens, timeout_s=left_s)
        self.usage += completion.usage
        self.completions.append(completion)
        self.requests.append(Request(role, step, tuple(messages), tuple(tools), len(self.gateway.trace)))
        return completion

    def answer(self, fields: Any, text: Any = "", *, role: str = "agent") -> str:
        """Raises Stop if `fields` (name to reference, the headline first) make a sound answer. Else gives advice."""
        try:
            raise Stop(answer_from(self.gateway, self.question, fields, text, self.schema, role=role))
        except Objection as objection:
            return str(objection)

    def refusal(self, reason: Any, *, role: str = "agent") -> Stop:
        return Stop(refusal_from(self.gateway, self.question, reason, role=role))

    def failure(self, text: str, cause: str = "agent") -> Stop:
        """`text` is ours, never the model's. The last objection to an answer is added, being the likeliest reason."""
        objections = [entry.text for entry in self.gateway.trace if entry.phase == "answer" and not entry.ok]
        text = " ".join([text, *objections[-1:]])
        return Stop(
            Reply(status="failed", reading=self.question, text=text, failure=cause, run=self.gateway.finish({}))
        )

    def play(self, name: str, agent: Callable[["Episode"], None]) -> Reply:
        """An agent ends by raising Stop. However it ends, the evidence holds all that was done."""
        try:
            agent(self)
            stop = self.failure("The agent ended without an answer.")
        except Stop as raised:
            stop = raised
        except ProviderError as error:
            stop = self.failure(str(error), "provider")
        assert stop.reply.run is not None
        stop.reply.run.evidence.agent = AgentRecord(
            name=name,
            model=self.model.name,
            vision=self.model.vision,
            terse=is_terse(self.model),
            context_tokens=self.model.context_tokens,
            schema_=dict(self.schema) if self.schema else None,
            usage=self.usage.model_dump(),
            seconds=round(time.monotonic() - self.started, 3),
            failure=stop.reply.failure,
            completions=[each.model_dump(mode="json", exclude_defaults=True) for each in self.completions],
        )
        return stop.reply
