"""How much a model holds and whether it sees, from its server where that can tell, and whether a prompt was cut."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import httpx2

from aftermap.llm.connecting import client_options
from aftermap.llm.endpoints import Endpoint
from aftermap.llm.model import Message, ToolSpec

OLLAMA_REMEDY = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768, or set num_ctx in a Modelfile."
_SEEING = re.compile(r"gpt-4o|gpt-4\.[15]|gpt-4-turbo|gpt-[5-9]|\bo[134]\b(?!-mini)|o4-mini|gemini|claude")
_SEEING_OPEN = re.compile(r"vision|vl\b|llava|pixtral")


class Served(NamedTuple):
    """None where the server does not say."""

    context_tokens: int | None = None
    vision: bool | None = None


def ask_server(endpoint: Endpoint) -> Served:
    """A server that is down says nothing here. The first request reports it."""
    root = endpoint.url.removesuffix("/v1")
    headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
    with httpx2.Client(headers=headers, timeout=3, **client_options(endpoint)) as http:
        if endpoint.provider == "ollama":
            return _ask_ollama(http, root, endpoint.model)
        if endpoint.provider == "llamacpp":
            props = _fetch(http, f"{root}/props", params={"model": endpoint.model})
            vision = _at(props, "modalities", "vision")
            return Served(_count(_at(props, "default_generation_settings", "n_ctx")), vision and vision is True)
        listed = _entry(_at(_fetch(http, f"{endpoint.url}/models"), "data"), "id", endpoint.model)
        return Served(_count(_at(listed, "max_model_len") or _at(listed, "context_length")))


def usual_context(endpoint: Endpoint) -> int:
    """For a model of which nothing else is known."""
    if endpoint.provider == "ollama":
        return 4096
    if endpoint.self_hosted:
        return 8192
    if endpoint.is_gemini:
        return 1_000_000
    return {"anthropic": 200_000, "openrouter": 32_768}.get(
        endpoint.provider, 16_384 if endpoint.compatible else 128_000
    )


def usually_sees(endpoint: Endpoint) -> bool:
    name = endpoint.model.lower()
    hosted = not endpoint.self_hosted and (endpoint.provider in ("gemini", "anthropic") or _SEEING.search(name))
    return bool(hosted or _SEEING_OPEN.search(name))


def was_truncated(
    endpoint: Endpoint, messages: Sequence[Message], tools: Sequence[ToolSpec], *, read: int, context_tokens: int
) -> bool:
    """Whether the server's count of the tokens it `read` shows that it dropped some. A token is 3 to 5 bytes."""
    if not read or not (endpoint.self_hosted or endpoint.compatible):
        return False
    text = sum(len(" ".join(message.text.split()).encode()) for message in messages)
    if endpoint.provider == "ollama":
        calls = [call.arguments for message in messages for call in message.calls]
        rest = json.dumps([calls, [tool.model_dump() for tool in tools]], ensure_ascii=False, separators=(",", ":"))
        size = text + len(rest.encode())
        # A low count alone proves nothing: some versions do not count what they had cached.
        return read >= context_tokens - 1 or (size / 3 > context_tokens and read < size / 5)
    # This may be Ollama under another name. Tools are left out of the sum, as some servers ignore them.
    stopped_at_window = read >= 2047 and any(size.bit_count() == 1 for size in (read, read + 1))
    return read >= 1024 and read < text / (5 if stopped_at_window else 8)


def _ask_ollama(http: httpx2.Client, root: str, model: str) -> Served:
    shown = _fetch(http, f"{root}/api/show", body={"model": model})
    if shown is None:
        return Served()
    # Only a loaded model shows its real window. A request without a prompt loads it, as the first chat would.
    _fetch(http, f"{root}/api/generate", body={"model": model, "stream": False}, timeout=120)
    loaded = _entry(_at(_fetch(http, f"{root}/api/ps"), "models"), "name", model, f"{model}:latest")
    stated = re.search(r"^num_ctx\s+(\d+)", str(_at(shown, "parameters")), re.MULTILINE)
    abilities = _at(shown, "capabilities")
    return Served(
        _count(_at(loaded, "context_length")) or (int(stated[1]) if stated else None),
        "vision" in abilities if isinstance(abilities, list) else None,
    )


def _fetch(http: httpx2.Client, url: str, *, body: Any = None, **options: Any) -> Any:
    try:
        return http.request("POST" if body else "GET", url, json=body, **options).raise_for_status().json()
    except (httpx2.HTTPError, ValueError):
        return None


def _at(node: Any, *keys: str) -> Any:
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def _entry(entries: Any, key: str, *names: str) -> Any:
    return next((x for x in entries if _at(x, key) in names), None) if isinstance(entries, list) else None


def _count(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None
