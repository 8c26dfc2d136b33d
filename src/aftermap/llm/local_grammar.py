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
_COMPACT = {"item_separator": ",", "key_separator": ":"}
_MOST_UNORDERED = 60
# Keywords that bind an object's arguments to each other.
_JOINT = {"anyOf", "oneOf", "allOf", "$ref", "minProperties", "maxProperties", "patternProperties"}


def call_grammar(tools: Sequence[ToolSpec], middle: Sequence[str | int], closing: str) -> str:
    """From the tool's name on. `middle` is pieces of text and control tokens."""
    between = " ".join(f"<[{part}]>" if isinstance(part, int) else json.dumps(part) for part in middle)
    after = json.dumps(closing) if closing else ""
    rules = ["start: " + " | ".join(f"name_{n} {between} arguments_{n} {after}" for n in range(len(tools)))]
    for n, tool in enumerate(tools):
        schema = bounded({"type": "object", "properties": {}} | tool.schema_) | {"x-guidance": _OPTIONS}
        rules += [f"name_{n}: {json.dumps(tool.name)}", f"arguments_{n}: %json {json.dumps(schema)}"]
    return "\n".join(rules)


def terse_grammar(tools: Sequence[ToolSpec]) -> str:
    """`name{"arg":value}`. Arguments come in any order, each once: a model keeps to the order that it learnt."""
    rules = ["start: " + " | ".join(f"call_{n}" for n in range(len(tools)))]
    # Tools share many schemas, and compiling one is the cost.
    values: dict[str, str] = {}

    def value(schema: Any) -> str:
        text = json.dumps((schema if isinstance(schema, dict) else {}) | {"x-guidance": _OPTIONS | _COMPACT})
        return values.setdefault(text, f"value_{len(values)}")

    for n, tool in enumerate(tools):
        schema = bounded({"type": "object", "properties": {}} | tool.schema_)
        names = [name for name, each in schema["properties"].items() if each is not False]
        if not 0 < len(names) <= _MOST_UNORDERED or schema["additionalProperties"] or schema.keys() & _JOINT:
            rules.append(f"call_{n}: {json.dumps(tool.name)} {value(schema)}")
            continue
        shared = {"$defs": schema["$defs"]} if "$defs" in schema else {}
        # A rule's parameter has a bit for each argument already written. The required ones are the lowest.
        names.sort(key=lambda name: name not in schema.get("required", ()))
        required = len(set(names) & set(schema.get("required", ())))
        pairs = [
            f"{json.dumps(json.dumps(name, ensure_ascii=False) + ':')} {value(schema['properties'][name] | shared)} "
            f"more_{n}::set_bit({bit}) %if bit_clear({bit})"
            for bit, name in enumerate(names)
        ]
        rules += [
            f"call_{n}: {json.dumps(tool.name + '{')} " + (f"pair_{n}::0" if required else f'(pair_{n}::0 | "}}")'),
            f"pair_{n}::_ : " + "\n  | ".join(pairs),
            f'more_{n}::_ : "}}"' + (f" %if is_ones([0:{required}])" if required else ""),
            f'  | "," pair_{n}::_ %if not(is_ones([0:{len(names)}]))',
        ]
    return "\n".join([*rules, *(f"{name}: %json {text}" for text, name in values.items())])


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
