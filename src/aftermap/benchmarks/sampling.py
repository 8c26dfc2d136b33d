"""A config file's `generate_args`, as the settings of a hosted model."""

from collections.abc import Mapping
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.llm.endpoints import Endpoint

_TEMPERATURE = 0.1
_LENGTHS = ("max_tokens", "max_completion_tokens")
# Gemini has no free body: what it takes is named.
_GEMINI_PLAIN = ("top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_GEMINI_THINKING = ("thinking_budget", "thinking_level", "include_thoughts")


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
