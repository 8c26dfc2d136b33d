"""What an agent says to a language model, and what it gets back. Nothing here depends on a provider."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol

from pydantic import BaseModel, ConfigDict

from aftermap.core.errors import AftermapError


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class ToolSpec(_Frozen):
    """`name` is the canonical one, which may hold dots: a provider's aliases never leave this folder."""

    name: str
    description: str
    schema_: dict[str, Any]


class ToolCall(_Frozen):
    id: str
    name: str
    # The model's own text, where that is not a JSON object.
    arguments: dict[str, Any] | str


class Message(_Frozen):
    role: Literal["system", "user", "assistant", "tool"]
    text: str = ""
    # Of a user's message: PNG files.
    images: tuple[bytes, ...] = ()
    # Of an assistant's message.
    calls: tuple[ToolCall, ...] = ()
    # Of an assistant's message: whatever its provider needs back unchanged, such as thought signatures. Plain JSON.
    state: Any = None
    # Of a tool's message: the call that it answers.
    call: ToolCall | None = None


class Usage(_Frozen):
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    # None where the model's price is not known.
    cost_usd: float | None = None
    # Requests that the provider failed, and that were tried again.
    retries: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        costs = [each.cost_usd for each in (self, other) if each.requests]
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=sum(filter(None, costs)) if costs and None not in costs else None,
            retries=self.retries + other.retries,
        )


class Completion(_Frozen):
    message: Message
    usage: Usage = Usage(requests=1)
    # It ran into `max_tokens`.
    cut_short: bool = False


class ProviderError(AftermapError):
    """The model could not be reached, or would not answer. That is no fault of the agent, and is counted apart."""


class Model(Protocol):
    @property
    def name(self) -> str:
        """As the user gave it: `provider:name`."""

    @property
    def vision(self) -> bool: ...

    @property
    def context_tokens(self) -> int:
        """How much the model holds, prompt and reply together. Agents keep within it."""

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        """With tools, the reply should call one: a model that can be held to that, is. Raises ProviderError."""


def for_role(model: Model, role: str) -> Model:
    """The model with the adapter of `role` (orc, ga, pa, vra or single), or itself if it has no adapters."""
    view = getattr(model, "for_role", None)
    return view(role.lower()) if view else model


def is_terse(model: Model) -> bool:
    """It expects the short prompts that a trained team learnt from."""
    return bool(getattr(model, "terse", False))


def estimate_tokens(text: str) -> int:
    """On the high side for English and JSON, and about right for other scripts."""
    return len(text.encode()) // 3 + 1
