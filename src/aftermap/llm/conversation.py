"""Our messages as pydantic-ai's, and its replies as ours.

`Message.state` is `{"provider": ..., "parts": [...]}`: the reply's parts in order, with whatever is signed. Text and
calls are always taken from the message itself, which an agent may have shortened.
"""

import json
from collections.abc import Sequence
from itertools import count
from typing import Any

from pydantic_ai import messages as wire
from pydantic_ai.models import Model as WireModel
from pydantic_core import to_jsonable_python

from aftermap.llm.aliases import Aliases
from aftermap.llm.endpoints import Endpoint
from aftermap.llm.model import Message, ToolCall

# What Gemini takes in place of a signature, on a call that it did not make itself.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def to_wire(
    messages: Sequence[Message], aliases: Aliases, endpoint: Endpoint, model: WireModel[Any], *, vision: bool
) -> list[wire.ModelMessage]:
    history: list[wire.ModelMessage] = []
    for message in messages:
        if message.role == "assistant":
            if parts := _assistant_parts(message, aliases, endpoint, model.system):
                history.append(
                    wire.ModelResponse(
                        parts, model_name=model.model_name, provider_name=model.system, provider_url=model.base_url
                    )
                )
        elif history and isinstance(last := history[-1], wire.ModelRequest):
            last.parts = [*last.parts, _request_part(message, aliases, vision)]
        else:
            history.append(wire.ModelRequest([_request_part(message, aliases, vision)]))
    return history


def from_wire(reply: wire.ModelResponse, earlier: Sequence[Message], aliases: Aliases, endpoint: Endpoint) -> Message:
    taken = {call.id for message in earlier for call in message.calls}
    calls: list[ToolCall] = []
    parts: list[dict[str, Any]] = []
    for part in reply.parts:
        if isinstance(part, wire.ToolCallPart):
            name = aliases.canonical(part.tool_name)
            arguments = aliases.canonical_arguments(name, _parsed(part.args))
            calls.append(ToolCall(id=_distinct_id(part.tool_call_id, taken), name=name, arguments=arguments))
            taken.add(calls[-1].id)
            parts.append({"kind": "call", "call": calls[-1].id, "id": part.id, "details": part.provider_details})
        elif isinstance(part, wire.ThinkingPart):
            thought = {"content": part.content, "id": part.id, "signature": part.signature}
            parts.append({"kind": "thinking", **thought, "details": part.provider_details})
        elif isinstance(part, wire.TextPart):
            parts.append({"kind": "text", "id": part.id, "details": part.provider_details})
    needed = any(part["kind"] == "thinking" or part["details"] for part in parts)
    state = {"provider": endpoint.provider, "parts": to_jsonable_python(parts)} if needed else None
    text = reply.text or (reply.provider_details or {}).get("refusal") or ""
    return Message(role="assistant", text=text, calls=tuple(calls), state=state)


def _request_part(message: Message, aliases: Aliases, vision: bool) -> wire.ModelRequestPart:
    if message.role == "system":
        return wire.SystemPromptPart(message.text)
    if message.call is not None:
        return wire.ToolReturnPart(aliases.tool(message.call.name), message.text, message.call.id)
    if not message.images:
        return wire.UserPromptPart(message.text)
    if not vision:
        return wire.UserPromptPart(f"{message.text}\n(Pictures are left out: you cannot see them.)")
    pictures = [wire.BinaryContent(image, media_type="image/png") for image in message.images]
    return wire.UserPromptPart([message.text, *pictures] if message.text else pictures)


def _assistant_parts(
    message: Message, aliases: Aliases, endpoint: Endpoint, system: str
) -> list[wire.ModelResponsePart]:
    ours = isinstance(message.state, dict) and message.state.get("provider") == endpoint.provider
    stored = message.state["parts"] if ours else []
    text, calls = message.text, list(message.calls)
    parts: list[wire.ModelResponsePart] = []
    # After the stored parts, whatever they do not cover.
    for part in (*stored, {"kind": "text"}, *({"kind": "call", "call": call.id} for call in message.calls)):
        origin: dict[str, Any] = {
            "id": part.get("id"),
            "provider_name": system,
            "provider_details": part.get("details"),
        }
        if part["kind"] == "thinking":
            parts.append(wire.ThinkingPart(part["content"], signature=part["signature"], **origin))
        elif part["kind"] == "text" and text.strip():
            parts.append(wire.TextPart(text, **origin))
            text = ""
        elif part["kind"] == "call" and (call := next((x for x in calls if x.id == part["call"]), None)):
            if endpoint.is_gemini and endpoint.provider == "openai" and len(calls) == len(message.calls):
                origin["provider_details"] = origin["provider_details"] or _UNSIGNED
            calls.remove(call)
            arguments = aliases.arguments(call.name, call.arguments)
            parts.append(wire.ToolCallPart(aliases.tool(call.name), arguments, call.id, **origin))
    return parts


def _parsed(arguments: Any) -> dict[str, Any] | str:
    if not isinstance(arguments, str):
        return arguments or {}
    try:
        parsed = json.loads(arguments.strip() or "{}")
        # NaN and lone surrogates parse, but could not be sent back or stored.
        json.dumps(parsed, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return arguments
    return parsed if isinstance(parsed, dict) else arguments


def _distinct_id(given: str, taken: set[str]) -> str:
    if given and given not in taken:
        return given
    # Nine letters and digits, which is all that Mistral's models take.
    return next(made for number in count(1) if (made := f"call{number:05d}") not in taken)
