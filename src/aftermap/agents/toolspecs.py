"""Tools as a model is shown them, and which to show when not all fit."""

import math
import re
import typing
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any

from aftermap.agents.cards import as_text
from aftermap.layers.layer import Layer
from aftermap.llm.model import ToolSpec, estimate_tokens
from aftermap.plans.tool import Parameter, Tool

# The gateway fills these in from the event.
_FILLED = ("area", "not_observed", "permanent_water")
# Named defaults that questions often state.
_OFTEN_SET = ("min_depth_m", "closure_depth_m", "min_mmi")
# Bounds are left out: some providers refuse them, and the checker holds calls to them anyway.
_KEPT = ("type", "description", "enum", "required", "default")
_LONGEST_DEFAULT = 40
# What people say when they need a tool. A tool that is not listed is found by its name and description alone.
_ASKED_WITH = {
    "access": "cut isolated reach access stranded connected travel",
    "assign_shelters": "shelter evacuate capacity",
    "buffer": "within near distance around metres meters km",
    "calculate": "ratio difference share percent fraction times",
    "compare_footprints": "receded change between dates since",
    "damage": "damaged destroyed collapsed intact",
    "exposure": "people population residents live buildings houses homes schools hospitals roads affected exposed "
    "flooded many",
    "filter_rows": "only whose",
    "find_facilities": "schools hospitals clinics pharmacies stations facilities",
    "find_place": "named village town street",
    "flood_extent": "flood water inundated depth deep",
    "footprint": "fire burn earthquake shaking landslide drought forest pollution slope hazard",
    "hazard_area": "area large extent km2 hectares square land ground",
    "map_water": "radar sar sentinel",
    "needs": "need food litres toilets tents",
    "plan_repairs": "repair reopen reconnect",
    "rank": "which most worst top largest highest least fewest",
    "road_closures": "closed impassable blocked bridges",
    "route": "route drive fastest shortest",
    "total": "share percent average mean list",
}
_EMPTY_WORDS = "the and are was were how what with for from that this there does have has its"


@cache
def spec_of(tool: Tool, *, brief: bool = False) -> ToolSpec:
    """With no titles, `$ref`s, nulls or bounds. `brief` leaves out the named defaults that are rarely needed."""
    whole = tool.input_schema()
    properties = {}
    for name, parameter in tool.parameters.items():
        is_filled = name in _FILLED and parameter.accepts
        if not parameter.required and (is_filled or (brief and parameter.setting and name not in _OFTEN_SET)):
            continue
        properties[name] = compact(whole["properties"][name], whole.get("$defs", {}))
        if parameter.accepts:
            properties[name]["description"] = f"{parameter.description} Handle of {kinds_of(parameter)}.".strip()
    required = {"required": whole["required"]} if "required" in whole else {}
    schema = {"type": "object", "properties": properties, **required, "additionalProperties": False}
    return ToolSpec(name=tool.name, description=tool.description, schema_=schema)


def kinds_of(parameter: Parameter) -> str:
    roles = parameter.takes.roles if parameter.takes else ()
    return " or ".join(each.kind for each in parameter.accepts) + (f" ({', '.join(roles)})" if roles else "")


def tokens_of(specs: Iterable[ToolSpec]) -> int:
    # Chat templates wrap each tool in a few more keys.
    return sum(estimate_tokens(spec.name + spec.description + as_text(spec.schema_)) + 20 for spec in specs)


def choose_tools(
    tools: Iterable[Tool] | Mapping[str, Tool],
    question: str,
    *,
    budget_tokens: int,
    used: Iterable[str] = (),
    cost: Callable[[Sequence[ToolSpec]], int] = tokens_of,
) -> list[ToolSpec]:
    """All if they fit. Else those named in `used`, in that order, then the most relevant, each with the tools that
    make what it takes. The result is in the order of `tools`, and never empty if they are not."""
    tools = list(tools.values() if isinstance(tools, Mapping) else tools)
    for brief in (False, True):
        if cost(specs := [spec_of(tool, brief=brief) for tool in tools]) <= budget_tokens:
            return specs
    ranked = _by_relevance(tools, question)
    named = {tool.name: tool for tool in tools}
    groups = [[named[name]] for name in used if name in named] + [_with_feeders(tool, ranked) for tool in ranked]
    chosen: set[Tool] = set()
    for group in groups:
        if cost([spec_of(tool, brief=True) for tool in chosen | set(group)]) <= budget_tokens:
            chosen |= set(group)
    return [spec_of(tool, brief=True) for tool in tools if tool in (chosen or ranked[:1])]


def _by_relevance(tools: list[Tool], question: str) -> list[Tool]:
    asked = _stems(question)
    described = {tool: _stems(tool.description) for tool in tools}
    spread = Counter(stem for stems in described.values() for stem in stems)

    def score(tool: Tool) -> float:
        called = _stems(_ASKED_WITH.get(tool.name, tool.name))
        shared = sum(math.log(1 + len(tools) / spread[stem]) for stem in sorted(asked & described[tool]))
        return 10 * len(asked & called) + min(shared, 9)

    return sorted(tools, key=score, reverse=True)


def _with_feeders(tool: Tool, ranked: list[Tool]) -> list[Tool]:
    """The tool, and for each thing it takes that no file holds, such as a footprint, the likeliest tool to make it."""
    group = [tool]
    for each in group:
        for parameter in each.parameters.values():
            if (parameter.required or parameter.name == "hazard") and _is_made(parameter):
                makers = [other for other in ranked if _makes(other, parameter)]
                # Those that read layers alone first: a buffer or an overlay needs a footprint itself.
                makers.sort(key=lambda maker: any(p.required and _takes_made(p) for p in maker.parameters.values()))
                group += [maker for maker in makers[:1] if maker not in group]
    return group


def _is_made(parameter: Parameter) -> bool:
    return bool(parameter.accepts) and parameter.or_plain is None and not any(map(_is_read, parameter.accepts))


def _takes_made(parameter: Parameter) -> bool:
    return not all(map(_is_read, parameter.accepts))


def _is_read(kind: type) -> bool:
    return issubclass(kind, Layer) and kind.kind in ("raster", "features", "table", "model")


def _makes(tool: Tool, parameter: Parameter) -> bool:
    result = typing.get_type_hints(tool.function).get("return")
    return isinstance(result, type) and issubclass(result, parameter.accepts)


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]{2,}", text.lower())) - set(_EMPTY_WORDS.split())
    return {re.sub(r"(?<=...)(ing|ed|ies|es|s|e|y)$", "", word)[:6] for word in words}


def compact(schema: Mapping[str, Any], definitions: Mapping[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        # A definition is dropped on the way in, so that one that holds itself comes to an end.
        name = schema["$ref"].rpartition("/")[2]
        rest = {key: value for key, value in definitions.items() if key != name}
        own = {key: value for key, value in schema.items() if key != "$ref"}
        return compact(definitions.get(name, {"type": "object"}) | own, rest)
    kept = {key: schema[key] for key in _KEPT if key in schema}
    if kept.get("default") in (None, [], {}) or len(as_text(kept["default"])) > _LONGEST_DEFAULT:
        kept.pop("default", None)
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "properties" in schema:
        kept["properties"] = {name: compact(each, definitions) for name, each in schema["properties"].items()}
    if (others := schema.get("additionalProperties")) is not None:
        kept["additionalProperties"] = compact(others, definitions) if isinstance(others, dict) else others
    if schema.get("type") == "array":
        items = schema.get("items") or {"anyOf": schema.get("prefixItems") or [{"type": "string"}]}
        kept["items"] = compact(items, definitions)
    options: list[dict[str, Any]] = []
    for given in schema.get("anyOf") or schema.get("oneOf") or ():
        option = compact(given, definitions)
        options += [each for each in option.get("anyOf", [option]) if each not in [*options, {"type": "null"}]]
    if {"type": "number"} in options:
        options = [option for option in options if option != {"type": "integer"}]
    return (options[0] if len(options) == 1 else {"anyOf": options} if options else {}) | kept
