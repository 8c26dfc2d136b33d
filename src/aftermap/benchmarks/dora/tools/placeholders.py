"""Strings in a call's arguments that stand for an earlier result, or for a part of a loop's item."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_RESULT = re.compile(r"<(\w+)>\s+from\s+(trajectory|step)\[(\d{1,9})\]\.obs", re.IGNORECASE)
_ITEM = re.compile(r"<item\.([^<>\s]+)>", re.IGNORECASE)


def at_path(record: Any, path: str) -> Any:
    """The value at a dotted path, which descends through objects only. None where a step is missing."""
    for key in path.split("."):
        if not isinstance(record, Mapping):
            return None
        record = record.get(key)
    return record


def outer_reference(value: Any) -> tuple[str, int] | None:
    """The key and the step that `<KEY> from trajectory[N].obs` names."""
    found = _RESULT.fullmatch(value.strip()) if isinstance(value, str) else None
    return (found[1], int(found[3])) if found and found[2].lower() == "trajectory" else None


def holds_placeholder(value: Any) -> bool:
    if isinstance(value, str):
        return bool(_RESULT.fullmatch(value.strip()) or _ITEM.fullmatch(value.strip()))
    if isinstance(value, dict | list):
        return any(map(holds_placeholder, value.values() if isinstance(value, dict) else value))
    return False


def resolved(value: Any, trajectory: Sequence[Any] = (), steps: Sequence[Any] = (), item: Any = None) -> Any:
    """`value` with its placeholders replaced, at any depth. One that cannot be resolved stays as it is.

    `trajectory` holds the outer steps, each with its `obs`; `steps` the observations of this round of a loop.
    """
    if isinstance(value, dict):
        return {key: resolved(each, trajectory, steps, item) for key, each in value.items()}
    if isinstance(value, list):
        return [resolved(each, trajectory, steps, item) for each in value]
    if not isinstance(value, str):
        return value
    if found := _ITEM.fullmatch(value.strip()):
        part = at_path(item, found[1])
    elif found := _RESULT.fullmatch(value.strip()):
        key, at = found[1], int(found[3])
        if found[2].lower() == "step":
            return steps[at].get(key, value) if at < len(steps) and isinstance(steps[at], dict) else value
        observation = at_path(trajectory[at], "obs") if at < len(trajectory) else None
        part = observation if isinstance(observation, list) and key == "results" else at_path(observation, key)
    else:
        return value
    return value if part is None else part
