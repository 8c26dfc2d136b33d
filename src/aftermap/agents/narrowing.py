"""For a small model, only the calls that can succeed now: left free, it invents handles and repeats itself."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from aftermap.agents.fitting import ANY_RESULT, fitting_results
from aftermap.agents.gateway import Gateway
from aftermap.layers.table import Table
from aftermap.layers.values import Quantity, Record
from aftermap.llm.model import ToolSpec
from aftermap.plans.nested import Nested

_LATEST = 24


def narrowed(specs: Sequence[ToolSpec], gateway: Gateway) -> list[ToolSpec]:
    """`specs` are fitted. Arguments admit only the results at hand. A tool that lacks one, or whose call
    was just repeated, has to wait."""
    errors = takewhile(lambda entry: not entry.ok, reversed(gateway.trace))
    repeated = {entry.tool for entry in errors if entry.category == "repeated_call"}
    ready = []
    for spec in (each for each in specs if each.name not in repeated):
        parameters = gateway.tools[spec.name].parameters
        properties = {}
        for name, schema in spec.schema_["properties"].items():
            results = fitting_results(parameters[name], gateway) if parameters[name].accepts else []
            if (kept := _admitting(schema, results)) is not None:
                properties[name] = kept
        if set(spec.schema_.get("required", ())) <= properties.keys():
            ready.append(spec.model_copy(update={"schema_": spec.schema_ | {"properties": properties}}))
    return ready


def answerable(fields: dict[str, Any], gateway: Gateway) -> dict[str, Any] | None:
    """The schema of an answer's fields, admitting only the figures and tables at hand. None while there is none."""
    handles = []
    for name, handle in gateway.scope.results.items():
        value = handle.value if handle else None
        parts = value.fields if isinstance(value, Record | Nested) else {}
        found = {f"${name}": value} | {f"${name}.{key}": each for key, each in parts.items()}
        handles += [key for key, each in found.items() if isinstance(each, Quantity | Table)]
    if not handles:
        return None
    if "properties" in fields:
        return fields | {"properties": {name: _admitting(x, handles) for name, x in fields["properties"].items()}}
    return fields | {"additionalProperties": _admitting(fields["additionalProperties"], handles)}


def _admitting(schema: dict[str, Any], results: list[str]) -> dict[str, Any] | None:
    if "anyOf" in schema:
        options = [kept for option in schema["anyOf"] if (kept := _admitting(option, results)) is not None]
        return schema | {"anyOf": options} if options else None
    if ANY_RESULT not in schema.get("pattern", ""):
        return schema
    layers = schema["pattern"][1:-1].removesuffix(ANY_RESULT + ")").removeprefix("(").removesuffix(ANY_RESULT)
    # Brackets, since servers differ in the escapes that they read.
    either = (layers + "|".join(re.sub(r"([$.])", r"[\1]", each) for each in results[-_LATEST:])).removesuffix("|")
    return schema | {"pattern": f"^({either})$"} if either else None
