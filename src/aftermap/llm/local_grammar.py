"""The llguidance grammar of one call to an offered tool."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from aftermap.llm.model import ToolSpec

# Small models repeat themselves, so whatever a schema leaves open is bounded.
_LONGEST_TEXT = 240
_MOST_ITEMS = 12
_FREE_KEY = "^[A-Za-z0-9_ .:-]{1,40}$"
_FREE_DEPTH = 2
_OPTIONS = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    # A keyword that cannot be compiled is left to the gateway, which checks every call anyway.
    "lenient": True,
}


def call_grammar(tools: Sequence[ToolSpec], middle: Sequence[str | int], closing: str) -> str:
    """From the tool's name on. `middle` is pieces of text and control tokens."""
    between = " ".join(f"<[{part}]>" if isinstance(part, int) else json.dumps(part) for part in middle)
    after = json.dumps(closing) if closing else ""
    rules = ["start: " + " | ".join(f"name_{n} {between} arguments_{n} {after}" for n in range(len(tools)))]
    for n, tool in enumerate(tools):
        schema = bounded({"type": "object", "properties": {}} | tool.schema_) | {"x-guidance": _OPTIONS}
        rules += [f"name_{n}: {json.dumps(tool.name)}", f"arguments_{n}: %json {json.dumps(schema)}"]
    return "\n".join(rules)


def bounded(schema: Any, depth: int = _FREE_DEPTH) -> Any:
    """A schema that allows no more than `schema` does, and no endless text, list or object."""
    if schema is False:
        return False
    result = dict(schema) if isinstance(schema, Mapping) else {}
    for key in ("anyOf", "oneOf", "prefixItems"):
        if key in result:
            result[key] = [bounded(each, depth) for each in result[key]]
    for key in ("properties", "$defs"):
        if key in result:
            result[key] = {name: bounded(each) for name, each in result[key].items()}
    if ("type" not in result and result.keys() & {"anyOf", "oneOf", "allOf", "$ref"}) or result.keys() & {
        "enum",
        "const",
    }:
        return result
    if "type" not in result:
        nests = depth > 0 or result.keys() & {"properties", "items"}
        result["type"] = ["string", "number", "boolean", "null", *(["array", "object"] if nests else [])]
    kinds = [result["type"]] if isinstance(result["type"], str) else result["type"]
    if "string" in kinds:
        result.setdefault("maxLength", max(_LONGEST_TEXT, result.get("minLength", 0)))
    if "array" in kinds:
        result.setdefault("maxItems", max(_MOST_ITEMS, result.get("minItems", 0)))
        result["items"] = bounded(result.get("items", True), depth - 1)
    if "object" in kinds and "patternProperties" not in result:
        others = result.get("additionalProperties", "properties" not in result)
        unlisted = set(result.get("required", ())) - result.get("properties", {}).keys()
        result["additionalProperties"] = False
        if others is not False and not result.get("properties") and not unlisted:
            result["patternProperties"] = {_FREE_KEY: bounded(others, depth - 1)}
            result.setdefault("maxProperties", max(_MOST_ITEMS, result.get("minProperties", 0)))
        elif unlisted:
            result["properties"] = result.get("properties", {}) | {n: bounded(others or True) for n in sorted(unlisted)}
        elif others is not False:
            result["additionalProperties"] = bounded(others, depth - 1)
    return result
