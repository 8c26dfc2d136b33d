"""Overrides of named defaults and of a plan's parameters, as `--set` gives them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from aftermap.core.errors import InputError
from aftermap.core.text import suggest
from aftermap.plans.stored import explain
from aftermap.plans.tool import Parameter, Toolset


def parse_settings(given: Mapping[str, Any], toolset: Toolset, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Each value as JSON, in the type that its setting or parameter has. Text is parsed; a list may use commas."""
    parsed = {}
    for name, value in given.items():
        if name in parameters:
            parsed[name] = _like(parameters[name], name, value)
        elif name in toolset.settings:
            parsed[name] = _valid(toolset.settings[name], value)
        else:
            raise InputError(
                f"--set {name}: there is no such setting. {suggest(name, [*parameters, *toolset.settings])}"
            )
    return parsed


def _readings(value: Any) -> list[Any]:
    """What a piece of text could mean, likeliest first."""
    if not isinstance(value, str):
        return [value]
    readings: list[Any] = []
    with suppress(ValueError):
        readings.append(json.loads(value, parse_constant=str))
    items = [item.strip() for item in value.strip("[]").split(",")]
    if all("=" in item or ":" in item for item in items):
        readings.append(dict(item.replace(":", "=").split("=", 1) for item in items))
    return [*readings, *([items, value] if "," in value else [value, items])]


def _valid(setting: Parameter, value: Any) -> Any:
    errors = []
    # pydantic would take true for the number 1.
    readings = [each for each in _readings(value) if isinstance(setting.default, bool) or not isinstance(each, bool)]
    for reading in readings or [str(value)]:
        try:
            return setting.adapter.dump_python(setting.adapter.validate_python(reading), mode="json")
        except ValidationError as error:
            errors.append(error)
    # The reading of the right shape has the most useful complaint.
    best = next((each for each in errors if not each.errors()[0]["type"].endswith("_type")), errors[0])
    raise InputError(f"--set {setting.name}={value}: {explain(best)}. {setting.description}")


def _like(default: Any, name: str, value: Any) -> Any:
    def kind(item: Any) -> type:
        return float if type(item) is int else type(item)

    for reading in _readings(value):
        if kind(reading) is kind(default) or default is None:
            return reading
    raise InputError(f"--set {name}={value}: should be like its default, {json.dumps(default)}.")
