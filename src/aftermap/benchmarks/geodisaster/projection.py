"""Building an answer from the payloads of an episode, by the record's own schema. Payloads come newest first."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

Payloads: TypeAlias = Sequence[Mapping[str, Any]]
# The schema's name for a value, to the name or names that tools give it.
Aliases: TypeAlias = Mapping[str, str | Sequence[str]]


class _Missing:
    def __repr__(self) -> str:
        return "MISSING"


# No value, which is not the same as null. A family's `project` returns it, or None, for "no answer yet".
MISSING: Any = _Missing()


def nodes(value: Any) -> Iterator[Mapping[str, Any]]:
    """Every object in `value`, a parent before its children."""
    if isinstance(value, Mapping):
        yield value
        for member in value.values():
            yield from nodes(member)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from nodes(item)


def node(payloads: Payloads, *keys: str) -> Mapping[str, Any] | None:
    """The first object that has all of `keys`."""
    return next((each for each in nodes(payloads) if all(key in each for key in keys)), None)


def find(payloads: Payloads, key: str, aliases: Aliases | None = None, default: Any = None) -> Any:
    """The value in the first object that has `key`, even a null; aliases count only if no object has it."""
    others = (aliases or {}).get(key, ())
    for name in (key, *([others] if isinstance(others, str) else others)):
        if (holder := node(payloads, name)) is not None:
            return holder[name]
    return default


def fill(schema: Any, value: Any, payloads: Payloads, aliases: Aliases | None = None) -> Any:
    """`value`, which may be MISSING, in the shape of `schema`. Members that it lacks are looked for in the payloads."""
    if not isinstance(schema, Mapping):
        return _copy(value)
    if "const" in schema:
        return _copy(schema["const"])
    kind = schema.get("type")
    if value is None and (kind == "null" or (isinstance(kind, list) and "null" in kind)):
        return None
    if kind == "object" or "properties" in schema:
        filled = {}
        for key, part in schema.get("properties", {}).items():
            given = isinstance(value, Mapping) and key in value
            member = fill(part, value[key] if given else find(payloads, key, aliases, MISSING), payloads, aliases)
            if member is not MISSING:
                filled[key] = member
        return filled
    if kind == "array" and isinstance(value, list):
        return [fill(schema.get("items"), item, payloads, aliases) for item in value]
    return _copy(value)


def _copy(value: Any) -> Any:
    return value if value is MISSING else copy.deepcopy(value)
