"""Calling DORA's tools: names, the checking of arguments, and the shapes of results and failures."""

import importlib
import json
import pkgutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json, to_json

import aftermap.benchmarks.dora.tools as folder
from aftermap.benchmarks.dialect import CallError, Signature
from aftermap.benchmarks.dora.tools.declaring import SERVERS, DoraTool, SoftStub
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import AftermapError
from aftermap.core.text import suggest
from aftermap.plans.stored import explain


@cache
def dora_tools() -> Mapping[str, DoraTool]:
    """By dotted name, server after server."""
    modules = [importlib.import_module(m.name) for m in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}.")]
    declared = [value for module in modules for value in vars(module).values()]
    declared += [each for value in declared if isinstance(value, tuple) for each in value]
    tools = [each for each in declared if isinstance(each, DoraTool)]
    return {tool.name: tool for tool in sorted(tools, key=lambda tool: (SERVERS.index(tool.server), tool.name))}


def tool_named(name: str) -> DoraTool:
    """By its dotted name, or by the one with an underscore that models see."""
    tools = dora_tools()
    if tool := tools.get(name) or tools.get(name.replace("_", ".", 1)):
        return tool
    raise CallError(f"There is no tool '{name}'. {suggest(name, tools)}")


@dataclass(frozen=True)
class DoraDialect:
    space: Space
    name: str = "dora"

    @property
    def signatures(self) -> Mapping[str, Signature]:
        return {name: tool.signature for name, tool in dora_tools().items()}

    def call(self, name: str, arguments: Mapping[str, Any]) -> Any:
        tool = tool_named(name)
        return observe(tool, self.space, checked(tool, arguments))

    def failure_in(self, observation: Any) -> str | None:
        if isinstance(observation, dict) and observation.get("status") in ("stub", "error"):
            return str(observation.get("error") or observation.get("note"))
        return None


def checked(tool: DoraTool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Coerced to the signature's types, with its defaults. Raises CallError."""
    # A title such as "[1]" is text, though it reads as JSON.
    texts = [name for name, field in tool.arguments.model_fields.items() if field.annotation in (str, str | None)]
    given = {name: value if name in texts else decoded(value) for name, value in arguments.items()}
    try:
        return dict(tool.arguments.model_validate(given))
    except ValidationError as error:
        raise CallError(f"{tool.name}: {explain(error)}") from None


def observe(tool: DoraTool, space: Space, arguments: Mapping[str, Any]) -> Any:
    """Run a tool on arguments as they are."""
    try:
        result = tool.function(space, **arguments)
    except SoftStub as stub:
        result = {"status": "stub", "note": stub.note, "inputs": {"note": stub.note, **stub.inputs}}
    except Exception as error:
        cause = str(error) if isinstance(error, AftermapError) else f"{type(error).__name__}: {error}"
        if tool.raises:
            raise CallError(f"{tool.name}: {cause}") from error
        result = {"status": "stub", "note": "The tool failed.", "inputs": {"error": cause, **arguments}, "error": cause}
    result = {"tool": tool.name, **result} if isinstance(result, dict) else result
    try:
        return from_json(to_json(result, inf_nan_mode="constants", fallback=_plain))
    except ValueError:
        # The quicker encoder refuses lone surrogates and deep nesting.
        return json.loads(json.dumps(result, default=_plain))


def decoded(value: Any) -> Any:
    """Models often send a list or an object as its JSON text."""
    if isinstance(value, dict):
        return {key: decoded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [decoded(each) for each in value]
    if isinstance(value, str) and (text := value.strip())[:1] + text[-1:] in ("[]", "{}"):
        with suppress(ValueError, RecursionError):
            return json.loads(text)
    return value


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
