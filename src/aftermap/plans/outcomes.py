"""A tile's outcome to bytes and back, without pickle.

Unlike `codec`, it gives back exactly what it was given, down to a scalar's precision, or refuses: a resumed run must
add up the same numbers as an unbroken one.
"""

import dataclasses
import importlib
import json
from collections import Counter
from typing import Any

import numpy as np
import shapely

from aftermap.grid.parcels import geometries_from, geometries_to, is_geometries

_SCALARS = (type(None), bool, int, float, str)
_SEQUENCES = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}


def to_bytes(outcome: Any) -> bytes:
    """Raises TypeError for a value that would not come back the same."""
    blobs: list[bytes] = []
    tree = _encoded(outcome, blobs)
    return b"".join([json.dumps([tree, list(map(len, blobs))]).encode(), b"\n", *blobs])


def from_bytes(data: bytes) -> Any:
    start = data.index(b"\n") + 1
    (tree, sizes), blobs = json.loads(data[:start]), []
    for size in sizes:
        blobs.append(data[start : start + size])
        start += size
    return _decoded(tree, blobs)


def _encoded(value: Any, blobs: list[bytes]) -> Any:
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is bytes:
        blobs.append(value)
        return ["bytes", len(blobs) - 1]
    if kind in _SEQUENCES.values():
        return [kind.__name__, [_encoded(each, blobs) for each in value]]
    if kind in _MAPPINGS.values():
        return [kind.__name__, [_encoded(pair, blobs) for pair in value.items()]]
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind in "biufcmMU":
        data = _encoded(value.tobytes(), blobs)
        return ["array" if kind is np.ndarray else "scalar", value.dtype.str, value.shape, data]
    if is_geometries(value):
        return ["geometries", _encoded(geometries_to(value), blobs)]
    if isinstance(value, shapely.Geometry):
        return ["geometry", _encoded(np.array([value]), blobs)]
    if kind.__qualname__ == kind.__name__ and _is_our_record(kind):
        names = kind._fields if hasattr(kind, "_fields") else [field.name for field in dataclasses.fields(value)]
        return ["record", kind.__module__, kind.__name__, {x: _encoded(getattr(value, x), blobs) for x in names}]
    raise TypeError(f"a {kind.__name__} cannot be kept")


def _is_our_record(kind: Any) -> bool:
    if not (isinstance(kind, type) and kind.__module__.startswith("aftermap.")):
        return False
    if dataclasses.is_dataclass(kind):
        return all(field.init for field in dataclasses.fields(kind))
    return issubclass(kind, tuple) and hasattr(kind, "_fields")


def _decoded(node: Any, blobs: list[bytes]) -> Any:
    match node:
        case ["bytes", number]:
            return blobs[number]
        case [kind, items] if kind in _SEQUENCES:
            return _SEQUENCES[kind](_decoded(each, blobs) for each in items)
        case [kind, pairs] if kind in _MAPPINGS:
            return _MAPPINGS[kind](dict(_decoded(pair, blobs) for pair in pairs))
        case ["array" | "scalar" as kind, dtype, shape, data]:
            array = np.frombuffer(_decoded(data, blobs), dtype=dtype).reshape(shape).copy()
            return array if kind == "array" else array[()]
        case ["geometries", parts]:
            return geometries_from(*_decoded(parts, blobs))
        case ["geometry", array]:
            return _decoded(array, blobs)[0]
        case ["record", module, name, fields] if module.startswith("aftermap."):
            if _is_our_record(record := getattr(importlib.import_module(module), name)):
                return record(**{key: _decoded(each, blobs) for key, each in fields.items()})
        case _ if type(node) in _SCALARS:
            return node
    raise ValueError("not a kept outcome")
