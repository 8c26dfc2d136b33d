"""Names for tools and parameters that every provider accepts, and the way back to the canonical ones."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from aftermap.llm.model import ToolSpec

# The narrowest of the providers' rules, so that one alias serves them all.
_TOOL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_PARAMETER_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")
_DATA_KEYWORDS = ("default", "const", "enum", "examples")


class Aliases:
    """Covers the tools on offer and those `called` earlier. A name that providers accept stands for itself."""

    def __init__(self, tools: Sequence[ToolSpec], called: Iterable[str] = ()) -> None:
        offered = {tool.name for tool in tools}
        self._tools = {name: name for name in offered if _TOOL_NAME.fullmatch(name)}
        # Offered tools choose first: a name that the model made up must not take a real tool's alias.
        for name in (*sorted(offered - set(self._tools)), *sorted(set(called) - offered)):
            readable = name.replace(".", "__")
            free = _TOOL_NAME.fullmatch(readable) and readable not in self._tools.values()
            self._tools[name] = readable if free else _hashed(name)
        self._canonical = {alias: name for name, alias in self._tools.items()}
        self._parameters = {
            tool.name: {x: _hashed(x) for x in _property_names(tool.schema_) if not _PARAMETER_NAME.fullmatch(x)}
            for tool in tools
        }

    def tool(self, name: str) -> str:
        return self._tools[name]

    def canonical(self, alias: str) -> str:
        """An unknown name stays as the model wrote it, for the gateway to advise on."""
        return self._canonical.get(alias, alias)

    def schema(self, tool: ToolSpec) -> dict[str, Any]:
        return _renamed_schema(tool.schema_, self._parameters[tool.name])

    def arguments(self, name: str, arguments: Any) -> Any:
        return _renamed_keys(arguments, self._parameters.get(name, {}))

    def canonical_arguments(self, name: str, arguments: Any) -> Any:
        return _renamed_keys(arguments, {alias: key for key, alias in self._parameters.get(name, {}).items()})


def _hashed(name: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9_]+", "_", name)
    stem = stem if re.match(r"[A-Za-z_]", stem) else f"_{stem}"
    return f"{stem[:55]}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}"


def _property_names(node: Any) -> Iterator[str]:
    if isinstance(node, list):
        for item in node:
            yield from _property_names(item)
    elif isinstance(node, dict):
        for keyword, value in node.items():
            if keyword == "properties" and isinstance(value, dict):
                yield from value
                yield from _property_names(list(value.values()))
            elif keyword not in _DATA_KEYWORDS:
                yield from _property_names(value)


def _renamed_schema(node: Any, names: Mapping[str, str]) -> Any:
    if isinstance(node, list):
        return [_renamed_schema(item, names) for item in node]
    if not isinstance(node, dict):
        return node
    renamed: dict[str, Any] = {}
    for keyword, value in node.items():
        if keyword == "properties" and isinstance(value, dict):
            renamed[keyword] = {names.get(key, key): _renamed_schema(each, names) for key, each in value.items()}
        elif keyword == "required" and isinstance(value, list):
            renamed[keyword] = [names.get(key, key) for key in value]
        else:
            renamed[keyword] = (_renamed_keys if keyword in _DATA_KEYWORDS else _renamed_schema)(value, names)
    return renamed


def _renamed_keys(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, list):
        return [_renamed_keys(item, names) for item in value]
    if isinstance(value, dict):
        return {names.get(key, key): _renamed_keys(each, names) for key, each in value.items()}
    return value
