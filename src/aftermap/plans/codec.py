"""Values to files and back, as JSON and plain arrays. No pickle: a shared cache must not be able to run code.

A large file is decoded as its fields and columns are used, and its features can share the geometry of another.
"""

import dataclasses
import importlib
import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import shapely

from aftermap.grid.flat import flattened, unflattened
from aftermap.grid.packed import PackedShapes
from aftermap.layers.deferred import Deferred, DeferredPoints, DeferredRows, DeferredShapes
from aftermap.layers.table import Features, Table
from aftermap.layers.values import Value
from aftermap.plans.archives import Archive, ArchiveWriter

# Text columns and lists longer than this stay out of the document, which is always read.
_INLINE_ITEMS = 2000
_SCALARS = {type(None), bool, int, float, str}


def save(value: Any, stream: IO[bytes], *, path: Path | None = None) -> None:
    """`path` is where the stream will come to lie. With it, geometry that a file there already holds is referred to."""
    with ArchiveWriter(stream, path) as archive:
        archive.add(_as_bytes(_encode(value, archive)), name="document")


def load(path: Path | IO[bytes]) -> Any:
    archive = Archive(path)
    document = json.loads(archive["document"].tobytes())
    value = _decode(document, archive)
    archive.finish()
    return value


def _as_bytes(document: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(document).encode(), dtype=np.uint8)


def _encode(value: Any, archive: ArchiveWriter) -> Any:
    """JSON scalars stay as they are; anything else becomes a list that starts with its type."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_encode(item, archive) for item in value]]
    if isinstance(value, Mapping):
        return ["dict", [[_encode(key, archive), _encode(item, archive)] for key, item in value.items()]]
    if isinstance(value, shapely.Geometry):
        return ["geometry", _encode(np.array([value]), archive)]
    if isinstance(value, np.ndarray):
        return _encode_array(value, archive)
    if isinstance(value, pd.DataFrame):
        return ["frame", len(value), [[name, _encode_column(column, archive)] for name, column in value.items()]]
    if dataclasses.is_dataclass(value):
        large = isinstance(value, Table) and len(value) > _INLINE_ITEMS
        fields = {
            name: _encode_rows(value, archive) if large and name == "rows" else _encode(getattr(value, name), archive)
            for name in (each.name for each in dataclasses.fields(value) if each.init)
        }
        return ["dataclass", type(value).__module__, type(value).__name__, fields]
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _encode_rows(table: Any, archive: ArchiveWriter) -> Any:
    points, facts = (table.points, table.facts()) if isinstance(table, Features) else (None, {})
    columns = [
        [name, ["points", archive.add(points)]]
        if name == "geometry" and points is not None
        else [name, _encode_column(table.column(name), archive)]
        for name in table.header.columns
    ]
    return ["rows", ["frame", len(table), columns], _encode(table.header, archive), _encode(facts, archive)]


def _encode_array(array: np.ndarray, archive: ArchiveWriter) -> Any:
    if array.dtype != object:
        return ["array", archive.add(array)]
    if not len(array):
        return ["objects", []]
    if shapely.is_valid_input(array[:1]).all() and shapely.is_valid_input(array).all():
        return archive.shared(array, lambda own: {name: archive.add(part) for name, part in flattened(own).items()})
    items = array.tolist()
    if set(map(type, items)) <= _SCALARS:
        return ["scalars", _encode_scalars(items, archive)]
    return ["objects", [None if item is pd.NA else _encode(item, archive) for item in items]]


def _encode_scalars(items: list[Any], archive: ArchiveWriter) -> Any:
    return ["json", archive.add(_as_bytes(items))] if len(items) > _INLINE_ITEMS else ["inline", items]


def _encode_column(column: pd.Series, archive: ArchiveWriter) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = _encode(column.cat.codes.to_numpy(), archive)
        return ["classes", codes, column.cat.categories.tolist(), bool(column.cat.ordered)]
    if isinstance(column.dtype, np.dtype):
        return ["plain", _encode(column.to_numpy(), archive)]
    codes, distinct = pd.factorize(column.array)
    codes = codes.astype(np.min_scalar_type(-len(distinct) - 1))
    items = np.asarray(distinct, dtype=object).tolist()
    return ["coded", str(column.dtype), _encode(codes, archive), _encode_scalars(items, archive)]


def _decode(node: Any, archive: Archive) -> Any:
    match node:
        case ["list" | "tuple" as kind, items]:
            return (list if kind == "list" else tuple)(_decode(item, archive) for item in items)
        case ["dict", pairs]:
            return {_decode(key, archive): _decode(item, archive) for key, item in pairs}
        case ["geometry", array]:
            return _decode(array, archive)[0]
        case ["array", name]:
            return archive[name]
        case ["objects", items]:
            return np.fromiter((_decode(item, archive) for item in items), dtype=object, count=len(items))
        case ["scalars", items]:
            return np.array(_decode(items, archive), dtype=object)
        case ["inline", items]:
            return items
        case ["json", name]:
            return json.loads(archive[name].tobytes())
        case ["points", name]:
            return shapely.points(archive[name])
        case ["geometries" | "borrowed", *_]:
            return archive.geometries(node, unflattened)
        case ["frame", length, columns] | ["rows", ["frame", length, columns], _, _]:
            decoded = {name: _decode(column, archive) for name, column in columns}
            return pd.DataFrame(decoded, index=pd.RangeIndex(length), copy=False)
        case ["classes", codes, categories, ordered]:
            return pd.Categorical.from_codes(_decode(codes, archive), categories, ordered=ordered)
        case ["plain", array]:
            return pd.Series(values := _decode(array, archive), dtype=values.dtype, copy=False)
        case ["coded", dtype, codes, distinct]:
            places = _decode(codes, archive).astype(np.intp)
            return pd.array(_decode(distinct, archive), dtype=dtype).take(places, allow_fill=True)
        case ["dataclass", module, name, fields] if module.startswith("aftermap."):
            kind = getattr(importlib.import_module(module), name)
            if isinstance(kind, type) and issubclass(kind, Value) and archive.is_large and _is_plain(kind):
                return _deferring(kind, fields, archive)
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                return kind(**{key: _decode(item, archive) for key, item in fields.items()})
        case None | bool() | int() | float() | str():
            return node
    raise ValueError("not a stored value")


def _is_plain(kind: type[Value]) -> bool:
    """Whether its stored fields are all that its constructor would set."""
    return not hasattr(kind, "__post_init__") and all(each.init for each in dataclasses.fields(kind))


def _deferred_column(node: list[Any], archive: Archive) -> Deferred[Any]:
    if node[0] == "points":
        return DeferredPoints(Deferred(partial(archive.__getitem__, node[1])))
    if node[0] == "plain" and node[1][0] in ("geometries", "borrowed"):
        return DeferredShapes(partial(_decode, node, archive), partial(_packed, node[1], archive))
    return Deferred(partial(_decode, node, archive))


def _packed(node: list[Any], archive: Archive) -> PackedShapes:
    arrays, places = archive.flat(node)
    return PackedShapes.of(arrays)[slice(None) if places is None else places]


def _deferring(kind: type[Value], fields: Mapping[str, Any], archive: Archive) -> Value:
    ready: dict[str, Any] = {}
    later: dict[str, Deferred[Any] | DeferredRows] = {}
    for name, node in fields.items():
        match node:
            case ["rows", ["frame", length, columns], header, facts]:
                each = {key: _deferred_column(column, archive) for key, column in columns}
                later[name] = DeferredRows(_decode(header, archive), length, each, _decode(facts, archive))
            # A default on the class would be found before a field that is not there yet.
            case [_, *_] if not hasattr(kind, name):
                later[name] = Deferred(partial(_decode, node, archive))
            case _:
                ready[name] = _decode(node, archive)
    return kind.restored(ready, later)
