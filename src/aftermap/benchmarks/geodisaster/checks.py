"""The checks that a call passes before its tool is reached."""

from collections.abc import Mapping
from typing import Any

from aftermap.benchmarks.geodisaster.handles import Refusal

_TYPES = {"string": str, "object": Mapping, "integer": int}
_GENERIC = (None, "", "requested")


def reconciled(arguments: Mapping[str, Any], card: Mapping[str, Any]) -> dict[str, Any]:
    """ReadData's arguments, with `role` and `time` settled between the call, its options and the input's card."""
    settled = dict(arguments)
    options, metadata = (
        each if isinstance(each, Mapping) else {} for each in (settled.get("options"), card.get("metadata"))
    )
    for key, fixed in {"role": card.get("role"), "time": card.get("time") or metadata.get("time")}.items():
        given = [value for value in (arguments.get(key), options.get(key)) if value not in (None, "")]
        if given and given[0] != given[-1]:
            raise _conflict(f"{key} is {given[0]!r}, but options.{key} is {given[-1]!r}")
        if fixed not in _GENERIC:
            if given and given[0] != fixed:
                raise _conflict(f"{arguments['input']} has the {key} {fixed!r}, not {given[0]!r}")
            settled[key] = fixed
        elif given:
            settled[key] = given[0]
        elif key == "role":
            raise _conflict(f"{arguments['input']} has no role of its own, so the call must give one")
    return settled


def _conflict(reason: str) -> Refusal:
    return Refusal(reason, "agent_semantic_conflict")


def argument_errors(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> list[str]:
    """As published, only the top level is checked, and a null passes."""
    errors = [f"{name} is required" for name in schema["required"] if name not in arguments]
    for name, value in arguments.items():
        rule = schema["properties"].get(name)
        if rule is None:
            errors.append(f"{name} is not one of its arguments ({', '.join(schema['properties'])})")
        elif value is None:
            continue
        elif isinstance(value, bool) or not isinstance(value, _TYPES[rule["type"]]):
            errors.append(f"{name} must be of type {rule['type']}")
        elif value not in rule.get("enum", [value]):
            errors.append(f"{name} must be one of {', '.join(rule['enum'])}")
    return errors
