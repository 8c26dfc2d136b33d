"""A hosted model that samples as a config file's `generate_args` say, rather than as our agents would have it."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from pydantic_ai.settings import ModelSettings

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.llm.endpoints import Endpoint
from aftermap.llm.model import Completion, Message, ToolSpec
from aftermap.llm.remote import RemoteModel

_TEMPERATURE = 0.1
_LENGTHS = ("max_tokens", "max_completion_tokens")
# Gemini has no free body: what it takes is named.
_GEMINI_PLAIN = ("top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_GEMINI_THINKING = ("thinking_budget", "thinking_level", "include_thoughts")


class SampledModel(RemoteModel):
    def __init__(
        self, endpoint: Endpoint, generate_args: Mapping[str, Any], request_timeout_s: float, *, free_text: bool
    ) -> None:
        super().__init__(endpoint)
        self._stated = settings_from(generate_args, endpoint)
        self._request_timeout_s = None if endpoint.provider == "gemini" else request_timeout_s
        if free_text:
            self._refused.add("tool_choice")

    def complete(
        self,
        messages: Sequence[Message],
        *,
        tools: Sequence[ToolSpec] = (),
        max_tokens: int = 1024,
        timeout_s: float | None = None,
    ) -> Completion:
        limits = [each for each in (timeout_s, self._request_timeout_s) if each is not None]
        return super().complete(messages, tools=tools, max_tokens=max_tokens, timeout_s=min(limits, default=None))

    def _settings(self, refused: frozenset[str], max_tokens: int) -> ModelSettings:
        ours: dict[str, Any] = dict(super()._settings(refused, max_tokens))
        settings = {key: value for key, value in ours.items() if key not in ("max_tokens", "temperature")}
        settings |= self._stated
        if body := self._stated.get("extra_body", {}) | ours.get("extra_body", {}):
            settings["extra_body"] = body
        if "temperature" in refused or self._endpoint.provider == "anthropic":
            settings.pop("temperature", None)
        return cast(ModelSettings, settings)


def settings_from(generate_args: Mapping[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    rest = dict(generate_args)
    lengths = [rest.pop(name, None) for name in _LENGTHS]
    settings = {"temperature": rest.pop("temperature", _TEMPERATURE), "max_tokens": lengths[0] or lengths[1]}
    if endpoint.provider != "gemini":
        settings["extra_body"] = rest or None
    elif unknown := [name for name in rest if name not in (*_GEMINI_PLAIN, *_GEMINI_THINKING)]:
        raise InputError(
            f"generate_args: Gemini takes no '{unknown[0]}'. {suggest(unknown[0], (*_GEMINI_PLAIN, *_GEMINI_THINKING))}"
        )
    else:
        settings |= {name: rest.get(name) for name in _GEMINI_PLAIN}
        settings["google_thinking_config"] = {name: rest[name] for name in _GEMINI_THINKING if name in rest} or None
    return {name: value for name, value in settings.items() if value is not None}
