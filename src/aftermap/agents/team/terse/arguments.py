"""The schema of a tool's arguments at one moment: only handles, columns, classes and names that exist."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from aftermap.agents.conversing import object_of
from aftermap.agents.fitting import fits
from aftermap.agents.gateway import Gateway
from aftermap.agents.team.terse.handles import figures_among
from aftermap.agents.toolspecs import compact
from aftermap.core.text import fold
from aftermap.layers.cards import Card
from aftermap.layers.table import Features, Table
from aftermap.llm.model import ToolSpec
from aftermap.plans.references import is_reference
from aftermap.plans.scope import Handle
from aftermap.plans.tool import Parameter, Tool
from aftermap.tables.conditions import from_shorthand

Schema = dict[str, Any]
_NAMING_COLUMNS = ("column", "by", "weight", "label")
_OPERATORS = ("=", "!=", ">", ">=", "<", "<=", "contains")
_SCALAR: list[Schema] = [{"type": "number"}, {"type": "boolean"}, {"type": "string"}, {"type": "null"}]
_ITEM = "$item"


def spec_now(tool: Tool, gateway: Gateway, results: dict[str, Handle], question: str) -> ToolSpec | None:
    """None if nothing at hand fits an argument that it must have."""
    figures = [name for name, each in results.items() if each.card.kind == "figure"]
    series = [f"@{role}@all" for role in _dated_roles(gateway)]
    series += [name for name, each in results.items() if each.members]
    properties: Schema = {}
    if series:
        properties["for_each"] = one_of(series)
    tables = list(_tables(tool, gateway, results))
    for name, schema in _plain_schemas(tool).items():
        parameter = tool.parameters[name]
        if parameter.accepts:
            narrow = _handles(parameter, schema, gateway, results, looping=bool(series))
        elif name == "where" and tables:
            narrow = _conditions(tables)
        elif name in _NAMING_COLUMNS and tables and not series:
            narrow = _texts_from(schema, [column for card in tables for column in card.columns])
        elif (tool.name, name) == ("find_place", "name"):
            narrow = _texts_from(schema, _names_in(question, gateway) and [*_names_in(question, gateway), *figures])
        elif any(each.get("type") in ("number", "integer") for each in schema.get("anyOf", [schema])):
            narrow = _either([schema, one_of(figures)])
        else:
            narrow = schema
        if narrow:
            properties[name] = narrow
        elif parameter.required:
            return None
    required = [name for name, parameter in tool.parameters.items() if parameter.required]
    return ToolSpec(name=tool.name, description=tool.description, schema_=object_of(properties, *required))


def in_order(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The one way to write a call that its schema admits."""
    ordered = {name: arguments[name] for name in ("for_each", *tool.parameters) if arguments.get(name) is not None}
    for name, value in ordered.items():
        if isinstance(value, str) and not is_reference(value) and _plain_schemas(tool)[name].get("type") == "array":
            ordered[name] = [value]
    if "where" in ordered and "table" in tool.parameters:
        tests: dict[str, dict[str, Any]] = {}
        for each in from_shorthand(ordered["where"]):
            tests.setdefault(each["column"], {})[each.get("op", "=")] = each["value"]
        ordered["where"] = {
            column: test["="] if list(test) == ["="] else {op: test[op] for op in _OPERATORS if op in test}
            for column, test in sorted(tests.items())
        }
    return ordered


def one_of(options: Iterable[str]) -> Schema:
    """Empty if there are none."""
    listed = list(dict.fromkeys(options))
    return {"type": "string", "enum": listed} if listed else {}


@cache
def _plain_schemas(tool: Tool) -> dict[str, Schema]:
    whole = tool.input_schema()
    return {name: _bare(compact(whole["properties"][name], whole.get("$defs", {}))) for name in tool.parameters}


def _bare(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key not in ("description", "default")}


def _either(options: Iterable[Schema]) -> Schema:
    kept = [each for option in options for each in option.get("anyOf", [option]) if each]
    return {"anyOf": kept} if len(kept) > 1 else next(iter(kept), {})


def _texts_from(schema: Schema, texts: list[str]) -> Schema:
    if not texts or "enum" in schema:
        return schema
    if "anyOf" in schema:
        return _either(_texts_from(each, texts) for each in schema["anyOf"])
    if schema.get("type") == "array":
        return schema | {"items": _texts_from(schema["items"], texts)}
    return one_of(texts) if schema.get("type") == "string" else schema


def _handles(
    parameter: Parameter, schema: Schema, gateway: Gateway, results: dict[str, Handle], *, looping: bool
) -> Schema:
    event, dated = gateway.executor.event, _dated_roles(gateway)
    single, series = [], []
    for layer in (each for each in event.layers if fits(each, parameter)):
        single += [handle for key in (layer.role, layer.name) if (handle := f"@{key}") in gateway.layers]
        if layer.role and layer.date:
            single.append(f"@{layer.role}@{layer.date}")
        if layer.role in dated:
            single += [f"@{layer.role}@{x}" for x in ("before", "after") if event.find(layer.role, x)]
            single.append(f"@{layer.role}@{_ITEM}")
            series.append(f"@{layer.role}@all")
    for name, result in results.items():
        single += [name] * isinstance(result.value, parameter.accepts)
        if result.members and isinstance(result.members[0][1].value, parameter.accepts):
            series.append(name)
            single += [_ITEM] * looping
    if any(kind.kind == "figure" for kind in parameter.accepts):
        single += figures_among(results)
    if looping and series:
        single.append(_ITEM)
    handle_schema = one_of(single)
    plain = [each for each in schema.get("anyOf", [schema]) if parameter.or_plain and each.get("type") != "string"]
    if parameter.or_plain is str:
        return schema
    if handle_schema and parameter.container is list:
        return _either([{"type": "array", "items": handle_schema, "minItems": 1}, one_of(series), *plain])
    if handle_schema and parameter.container is dict:
        return _either([{"type": "object", "additionalProperties": handle_schema}, *plain])
    return _either([handle_schema, *plain])


def _dated_roles(gateway: Gateway) -> list[str]:
    event = gateway.executor.event
    return [role for role in dict.fromkeys(x.role for x in event.layers) if role and len(event.dates(role)) > 1]


def _tables(tool: Tool, gateway: Gateway, results: dict[str, Handle]) -> Iterator[Card]:
    if "table" in tool.parameters:
        yield from (layer.card() for layer in gateway.executor.event.layers if isinstance(layer, Table))
        yield from (each.card for each in results.values() if each.card.columns)


def _conditions(tables: list[Card]) -> Schema:
    """The short form: a column, and its value or its comparisons."""
    anything = _either([*_SCALAR, {"type": "array", "items": _either(_SCALAR)}])
    compared = object_of(dict.fromkeys(_OPERATORS, anything))
    properties = {}
    for name in sorted({name for card in tables for name in card.columns}):
        columns = [card.columns[name] for card in tables if name in card.columns]
        equal = anything
        if all(each.type == "text" and each.levels for each in columns):
            level = one_of(level for each in columns for level in each.levels or ())
            equal = _either([level, {"type": "array", "items": level}, {"type": "string", "pattern": "^[$].+$"}])
        properties[name] = _either([equal, compared])
    return object_of(properties)


def _names_in(question: str, gateway: Gateway) -> list[str]:
    asked = fold(question)
    layers = [x for x in gateway.executor.event.layers if isinstance(x, Features) and "name" in x.rows]
    names = {name for layer in layers for name in layer.texts("name") if name and fold(name) in asked}
    return sorted(name for name in names if re.search(rf"(?<!\w){re.escape(fold(name))}(?!\w)", asked))
