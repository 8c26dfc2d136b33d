"""Values to files and back, as JSON and plain arrays. No pickle: a shared cache must not be able to run code."""

import dataclasses
import importlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import shapely


def save(value: Any, stream: IO[bytes]) -> None:
    arrays: dict[str, Any] = {}
    document = json.dumps(_encode(value, arrays))
    np.savez(stream, document=np.frombuffer(document.encode(), dtype=np.uint8), **arrays)


def load(path: Path) -> Any:
    with np.load(path, allow_pickle=False) as arrays:
        return _decode(json.loads(arrays["document"].tobytes()), arrays)


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    """JSON scalars stay as they are; anything else becomes a list that starts with its type."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return ["list" if isinstance(value, list) else "tuple", [_encode(item, arrays) for item in value]]
    if isinstance(value, Mapping):
        return ["dict", [[_encode(key, arrays), _encode(item, arrays)] for key, item in value.items()]]
    if isinstance(value, shapely.Geometry):
        return ["geometry", _encode(np.array([value]), arrays)]
    if isinstance(value, np.ndarray):
        return _encode_array(value, arrays)
    if isinstance(value, pd.DataFrame):
        return ["frame", len(value), [[name, _encode_column(column, arrays)] for name, column in value.items()]]
    if dataclasses.is_dataclass(value):
        fields = {f.name: _encode(getattr(value, f.name), arrays) for f in dataclasses.fields(value) if f.init}
        return ["dataclass", type(value).__module__, type(value).__name__, fields]
    raise TypeError(f"a {type(value).__name__} cannot be stored")


def _encode_array(array: np.ndarray, arrays: dict[str, Any]) -> Any:
    if array.dtype != object:
        arrays[name := f"a{len(arrays)}"] = array
        return ["array", name]
    if not shapely.is_valid_input(array).all():
        return ["objects", [None if item is pd.NA else _encode(item, arrays) for item in array]]
    blobs = [blob or b"" for blob in shapely.to_wkb(array)]
    sizes = np.array([len(blob) for blob in blobs], dtype=np.int64)
    return ["geometries", _encode(np.frombuffer(b"".join(blobs), dtype=np.uint8), arrays), _encode(sizes, arrays)]


def _encode_column(column: pd.Series, arrays: dict[str, Any]) -> Any:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = _encode(column.cat.codes.to_numpy(), arrays)
        return ["classes", codes, column.cat.categories.tolist(), bool(column.cat.ordered)]
    if isinstance(column.dtype, np.dtype):
        return ["plain", _encode(column.to_numpy(), arrays)]
    return ["nullable", str(column.dtype), column.to_numpy(dtype=object, na_value=None).tolist()]


def _decode(node: Any, arrays: Any) -> Any:
    match node:
        case ["list" | "tuple" as kind, items]:
            return (list if kind == "list" else tuple)(_decode(item, arrays) for item in items)
        case ["dict", pairs]:
            return {_decode(key, arrays): _decode(item, arrays) for key, item in pairs}
        case ["geometry", array]:
            return _decode(array, arrays)[0]
        case ["array", name]:
            return arrays[name]
        case ["objects", items]:
            return np.fromiter((_decode(item, arrays) for item in items), dtype=object, count=len(items))
        case ["geometries", blob, sizes]:
            data, ends = _decode(blob, arrays).tobytes(), np.cumsum(_decode(sizes, arrays)).tolist()
            blobs = [data[start:end] or None for start, end in zip([0, *ends], ends, strict=False)]
            return shapely.from_wkb(np.array(blobs, dtype=object))
        case ["frame", length, columns]:
            return pd.DataFrame(
                {name: _decode(column, arrays) for name, column in columns}, index=pd.RangeIndex(length)
            )
        case ["classes", codes, categories, ordered]:
            return pd.Categorical.from_codes(_decode(codes, arrays), categories, ordered=ordered)
        case ["plain", array]:
            return pd.Series(values := _decode(array, arrays), dtype=values.dtype)
        case ["nullable", dtype, items]:
            return pd.array(items, dtype=dtype)
        case ["dataclass", module, name, fields] if module.startswith("aftermap."):
            kind = getattr(importlib.import_module(module), name)
            if isinstance(kind, type) and dataclasses.is_dataclass(kind):
                return kind(**{key: _decode(item, arrays) for key, item in fields.items()})
        case None | bool() | int() | float() | str():
            return node
    raise ValueError("not a stored value")
