"""The tools of one request, within a provider's limits."""

import re
from collections.abc import Sequence

from pydantic_ai.tools import ToolDefinition

from aftermap.llm.aliases import Aliases
from aftermap.llm.endpoints import Endpoint
from aftermap.llm.gemini_schema import gemini_schema
from aftermap.llm.model import Message, ToolSpec


def within_limit(tools: Sequence[ToolSpec], messages: Sequence[Message], endpoint: Endpoint) -> Sequence[ToolSpec]:
    """Of too many tools, keeps those that the conversation has called or names, then those nearest its words."""
    limit = 512 if endpoint.provider == "gemini" else 128
    if len(tools) <= limit or endpoint.self_hosted or endpoint.provider == "anthropic":
        return tools
    called = {call.name for message in messages for call in message.calls}
    named = {x.rstrip(".") for message in messages for x in re.findall(r"[\w.-]+", message.text)}
    asked = _words(" ".join(message.text for message in messages if message.role == "user"))

    def rank(tool: ToolSpec) -> tuple[bool, int]:
        return tool.name in called or tool.name in named, len(asked & _words(f"{tool.name} {tool.description}"))

    kept = {tool.name for tool in sorted(tools, key=rank, reverse=True)[:limit]}
    return [tool for tool in tools if tool.name in kept]


def definition_of(tool: ToolSpec, aliases: Aliases, endpoint: Endpoint) -> ToolDefinition:
    schema = {"type": "object", "properties": {}, **aliases.schema(tool)}
    if endpoint.is_gemini:
        schema = gemini_schema(schema, openapi=endpoint.provider != "gemini")
    return ToolDefinition(
        name=aliases.tool(tool.name), description=tool.description, parameters_json_schema=schema, strict=False
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]{3,}", text.lower()))
