"""JSON Schema cut down to what Gemini accepts. The result may allow more: arguments are checked again on arrival."""

import json
from typing import Any

_KEPT = ("description", "minimum", "maximum", "minItems", "maxItems", "minLength", "maxLength", "pattern")
_TOLD = ("default", "format", "exclusiveMinimum", "exclusiveMaximum")
_SCALARS = [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]
_FLAT = [*_SCALARS, {"type": "object"}]
_ANYTHING = [*_FLAT, {"type": "array", "items": {"anyOf": [*_FLAT, {"type": "array", "items": {"anyOf": _SCALARS}}]}}]
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def gemini_schema(schema: dict[str, Any], *, openapi: bool) -> dict[str, Any]:
    """`openapi` is for `parameters`, which unlike `parameters_json_schema` has no maps and no null type."""

    def reduce(node: Any, within: tuple[str, ...]) -> dict[str, Any]:
        node = dict(node) if isinstance(node, dict) else {}
        if isinstance(reference := node.pop("$ref", None), str):
            # A schema that holds itself is left open from the second level on.
            target = {} if reference in within else _resolve(schema, reference)
            return reduce({**target, **node}, (*within, reference))
        if parts := node.pop("allOf", None):
            return reduce(_merged([*(reduce(part, within) for part in parts), node]), within)
        kept = {keyword: node[keyword] for keyword in _KEPT if keyword in node}
        notes = [f"{keyword}: {json.dumps(node[keyword])}" for keyword in _TOLD if node.get(keyword) is not None]
        values = [node["const"]] if "const" in node else node.get("enum", [])
        kind = node.get("type") or _implied_type(node, values)
        options = node.get("anyOf") or node.get("oneOf")
        if isinstance(kind, list):
            bare = {key: value for key, value in node.items() if key not in ("description", *_TOLD)}
            options, kind = [{**bare, "type": each} for each in kind], None
            kept = {key: value for key, value in kept.items() if key == "description"}
        if options and "properties" not in node and kind in (None, "object"):
            kept = {**union([reduce(option, within) for option in options]), **kept}
        elif kind is None:
            kept["anyOf"] = _ANYTHING
        else:
            kept["type"] = kind
            if kind == "string" and (words := [value for value in values if isinstance(value, str)]):
                kept["enum"] = words
            elif values and kind != "null":
                notes.append(f"one of {json.dumps(values)}")
            if kind == "array":
                items = node.get("prefixItems") or node.get("items")
                kept["items"] = union([reduce(x, within) for x in (items if isinstance(items, list) else [items])])
            if kind == "object":
                properties = {key: reduce(each, within) for key, each in node.get("properties", {}).items()}
                if properties:
                    kept["properties"] = properties
                if required := [key for key in node.get("required", ()) if key in properties]:
                    kept["required"] = required
                extra = node.get("additionalProperties", not properties and node != schema)
                if extra is not False and openapi:
                    notes.append("any keys")
                elif extra is not False:
                    kept["additionalProperties"] = reduce(extra, within) if extra and extra is not True else True
        if notes:
            kept["description"] = f"{kept.get('description', '')} ({'; '.join(notes)})".strip()
        return kept

    def union(options: list[dict[str, Any]]) -> dict[str, Any]:
        flat = [each for option in options for each in option.get("anyOf", [option])]
        distinct = [each for index, each in enumerate(flat) if each not in flat[:index]]
        typed = [each for each in distinct if not (openapi and each["type"] == "null")] or _SCALARS
        nullable = {"nullable": True} if typed != distinct else {}
        return {**(typed[0] if len(typed) == 1 else {"anyOf": typed}), **nullable}

    return reduce(schema, ())


def _implied_type(node: dict[str, Any], values: list[Any]) -> str | list[str] | None:
    if values:
        kinds = list(dict.fromkeys(_TYPES.get(type(value), "null") for value in values))
        return kinds[0] if len(kinds) == 1 else kinds
    if "properties" in node or "additionalProperties" in node:
        return "object"
    return "array" if "items" in node or "prefixItems" in node else None


def _merged(parts: list[dict[str, Any]]) -> dict[str, Any]:
    merged = {keyword: value for part in parts for keyword, value in part.items()}
    if "properties" in merged:
        merged["properties"] = {key: each for part in parts for key, each in part.get("properties", {}).items()}
        merged["required"] = list(dict.fromkeys(key for part in parts for key in part.get("required", ())))
    return merged


def _resolve(schema: dict[str, Any], reference: str) -> dict[str, Any]:
    node: Any = schema if reference.startswith("#") else None
    for token in reference.split("/")[1:]:
        node = node.get(token.replace("~1", "/").replace("~0", "~")) if isinstance(node, dict) else None
    return node if isinstance(node, dict) else {}
