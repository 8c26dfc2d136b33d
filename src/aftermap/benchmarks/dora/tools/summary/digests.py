"""A trajectory made short enough for a prompt, and the statistics picked from it, by the published rules."""

from collections.abc import Iterator
from itertools import islice
from pathlib import PurePath
from typing import Any

_STEPS, _ANY_NUMBER_BELOW, _ENOUGH = 40, 10, 20
_SKIPPED = ("row", "col", "bbox", "centroid", "shape")
_NUMBERS = (
    *("count", "area", "length", "distance", "ratio", "total", "mean", "damage", "destroyed", "flood", "road"),
    *("building", "confidence"),
)
_TEXTS = ("trend", "region", "status")


def digest_steps(trajectory: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        {"call": step.get("call") or step["obs"].get("tool") or f"step_{at}", "obs": dict(_shrunk(step["obs"]))}
        for at, step in enumerate(trajectory[:_STEPS])
        if isinstance(step, dict) and isinstance(step.get("obs"), dict)
    ]


def digest_statistics(steps: list[dict[str, Any]]) -> dict[str, Any]:
    """A tool's later call replaces its earlier one, as published."""
    found: dict[str, Any] = {}
    for step in steps:
        for key, value in step["obs"].items():
            name = f"{step['call']}.{key}"
            if _holds(key, _SKIPPED):
                continue
            if isinstance(value, dict):
                found |= {f"{name}.{inner}": each for inner, each in value.items() if _is_telling(inner, each)}
            elif _is_telling(key, value) or (isinstance(value, int | float) and len(found) < _ANY_NUMBER_BELOW):
                found[name] = value
            if len(found) >= _ENOUGH:
                return found
    return found


def _shrunk(observation: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in observation.items():
        if isinstance(value, str):
            yield key, PurePath(value).name if key.endswith("_path") else value[:200]
        elif isinstance(value, list):
            yield f"{key}_count", len(value)
        elif isinstance(value, dict):
            if kept := _nested(value, (12, 80), (6, 60)):
                yield key, kept
        elif value is not None:
            yield key, value


def _nested(entries: dict[str, Any], *limits: tuple[int, int]) -> dict[str, Any]:
    """`limits` are, level by level, how many entries are read and the longest text that is kept."""
    (most, longest), *deeper = limits
    kept: dict[str, Any] = {}
    for key, value in islice(entries.items(), most):
        if isinstance(value, int | float) or (isinstance(value, str) and len(value) <= longest):
            kept[key] = value
        elif isinstance(value, dict) and deeper and (inner := _nested(value, *deeper)):
            kept[key] = inner
    return kept


def _is_telling(key: str, value: Any) -> bool:
    words = _NUMBERS if isinstance(value, int | float) else _TEXTS if isinstance(value, str) else ()
    return _holds(key, words) and not _holds(key, _SKIPPED)


def _holds(key: str, words: tuple[str, ...]) -> bool:
    return any(word in key.lower() for word in words)
