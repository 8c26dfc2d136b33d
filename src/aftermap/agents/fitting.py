"""Which handles fit which argument: a wrong one is impossible for a constrained model, and recoverable for any."""

import re
from collections.abc import Iterator
from typing import Any

from aftermap.agents.gateway import Gateway
from aftermap.layers.table import Features
from aftermap.layers.values import Record, Value
from aftermap.llm.model import ToolSpec
from aftermap.plans.tool import Parameter

ANY_RESULT = "[$][A-Za-z].*"
_MOST_NAMED = 8


def fitted(spec: ToolSpec, gateway: Gateway) -> ToolSpec:
    """Each argument that takes a handle admits results, and only those layers that fit. An optional one for a role
    that the event lacks is left out. Nothing here changes during a run, so a cached prompt stays good."""
    toolset, event = gateway.executor.toolset, gateway.executor.event
    roles = {layer.role for layer in event.layers} | {r for name in gateway.tools for r in toolset.makes.get(name, ())}
    properties = {}
    for name, schema in spec.schema_["properties"].items():
        parameter = toolset.tools[spec.name].parameters[name]
        wanted = parameter.takes.roles if parameter.takes else ()
        if parameter.required or not wanted or roles & set(wanted):
            is_handle = parameter.accepts and parameter.or_plain is not str
            properties[name] = _patterned(schema, _pattern(parameter, gateway)) if is_handle else schema
    return spec.model_copy(update={"schema_": spec.schema_ | {"properties": properties}})


def handles_that_fit(tool: str, advice: str, gateway: Gateway) -> dict[str, list[str]]:
    """For each argument of the tool that the advice names: the layers, then the latest results."""
    parameters = gateway.tools[tool].parameters.values() if tool in gateway.tools else ()
    fitting = {
        each.name: [*_layers(each, gateway)[:_MOST_NAMED], *fitting_results(each, gateway)[-_MOST_NAMED:]]
        for each in parameters
        if each.accepts and f"`{each.name}`" in advice
    }
    return {name: handles for name, handles in fitting.items() if handles}


def fitting_results(parameter: Parameter, gateway: Gateway) -> list[str]:
    return list(_results(parameter, gateway))


def _pattern(parameter: Parameter, gateway: Gateway) -> str:
    layers = _layers(parameter, gateway)
    if len(layers) > _MOST_NAMED or not all(re.fullmatch(r"@\w+", layer, re.ASCII) for layer in layers):
        return f"^(@.+|{ANY_RESULT})$"
    dated = [layer + ("(@.+)?" if "dates" in gateway.layers[layer] else "") for layer in layers]
    return f"^({'|'.join([*dated, ANY_RESULT])})$" if dated else f"^{ANY_RESULT}$"


def _patterned(schema: dict[str, Any], pattern: str) -> dict[str, Any]:
    if "anyOf" in schema:
        return schema | {"anyOf": [_patterned(option, pattern) for option in schema["anyOf"]]}
    return schema | {"pattern": pattern} if schema.get("type") == "string" else schema


def _layers(parameter: Parameter, gateway: Gateway) -> list[str]:
    layers = gateway.executor.event.layers
    return [
        handle
        for handle in gateway.layers
        if any(handle[1:] in (layer.role, layer.name) and fits(layer, parameter) for layer in layers)
    ]


def _results(parameter: Parameter, gateway: Gateway) -> Iterator[str]:
    for name, handle in gateway.scope.results.items():
        value = handle.value if handle else None
        fields = value.fields if isinstance(value, Record) else {}
        found = {f"${name}": value} | {f"${name}.{key}": each for key, each in fields.items()}
        yield from (reference for reference, each in found.items() if each is not None and fits(each, parameter))


def fits(value: Value, parameter: Parameter) -> bool:
    if not isinstance(value, parameter.accepts):
        return False
    roles = parameter.takes.roles if parameter.takes else ()
    if roles:
        return getattr(value, "role", None) in roles
    geometry = parameter.takes.geometry if parameter.takes else None
    if not geometry:
        return True
    # A card of features labels every row, and this is asked for each argument of each tool.
    held = value.geometry_type if isinstance(value, Features) else value.card().geometry
    return held in (geometry, "mixed", None)
