"""GeoJSON in bulk, with coordinates as they stand. Tables come out as GDAL would give them, several times sooner."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyogrio
import pyproj
import shapely
from pydantic_core import from_json, to_json

from aftermap.benchmarks._geometry_text import DEPTHS, lifted_geometries
from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.garbage import rarely_collected
from aftermap.layers.reading.formats import read_bytes

_LONLAT_NAME = "urn:ogc:def:crs:OGC:1.3:CRS84"
_NULL = type(None)
# Lends new tables the name of their geometry column.
_MODEL_LAYER = gpd.GeoDataFrame(geometry=[])


def read_geojson(path: Path) -> gpd.GeoDataFrame:
    """The table has a CRS only if the file has a `crs` member."""
    try:
        with rarely_collected():
            return _table_of(*_parsed(read_bytes(path).removeprefix(b"\xef\xbb\xbf")))
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: cannot be read as GeoJSON ({type(error).__name__}: {error}).") from error


def geojson_bytes(layer: gpd.GeoDataFrame, ids: Sequence[str] | None = None, **members: Any) -> bytes:
    """A FeatureCollection, with a `crs` member if the layer's CRS has an authority code."""
    if name := crs_name(layer.crs):
        members = {"crs": {"type": "name", "properties": {"name": name}}, **members}
    template, fields = '{"type":"Feature",', []
    if ids is not None:
        template += '"id":%b,'
        fields.append(json_texts(list(ids)))
    names = [name for name in layer.columns if name != "geometry"]
    keys = [to_json(str(name)).decode().replace("%", "%%") + ":%b" for name in names]
    fields += [json_texts(plain_values(layer[name])) for name in names]
    fields.append(_geometry_texts(layer.geometry.to_numpy()))
    row = (template + '"properties":{' + ",".join(keys) + '},"geometry":%b}').encode()
    head = to_json({"type": "FeatureCollection", **members})[:-1]
    return b"".join([head, b',"features":[\n', b",\n".join(map(row.__mod__, zip(*fields, strict=True))), b"\n]}\n"])


def as_read_back(layer: gpd.GeoDataFrame, ids: Sequence[str] | None = None) -> gpd.GeoDataFrame | None:
    """What reading `geojson_bytes(layer, ids)` gives; None where only reading can tell."""
    columns = {str(name): _column_again(layer[name]) for name in layer.columns if name != "geometry"}
    if not len(layer) or any(column is None for column in columns.values()):
        return None
    if ids is not None and "id" not in columns:
        columns = {"id": pd.array(ids, dtype="str"), **columns}
    name = crs_name(layer.crs)
    return layer_of(columns, layer.geometry.to_numpy().copy(), _crs_named(name) if name else None)


def layer_of(columns: Mapping[str, Any], geometries: Geometries, crs: Any = None) -> gpd.GeoDataFrame:
    """`geometry` is the last column."""
    shapes = gpd.array.GeometryArray(np.asarray(geometries, dtype=object), crs=crs)
    table = pd.DataFrame({**columns, "geometry": shapes}, index=pd.RangeIndex(len(shapes)))
    # GeoDataFrame's constructor would insert and check the geometry again, which takes longer than many tools' work.
    layer = gpd.GeoDataFrame.__new__(gpd.GeoDataFrame)
    pd.DataFrame.__init__(layer, table)
    return layer.__finalize__(_MODEL_LAYER)


def plain_values(column: pd.Series) -> list[Any]:
    """As Python's own types, with None for what is missing."""
    values: list[Any] = column.tolist()
    for index in np.flatnonzero(pd.isna(column.to_numpy())).tolist():
        values[index] = None
    return values


def crs_name(crs: pyproj.CRS | None) -> str | None:
    return None if crs is None else _crs_name(crs.srs)


@lru_cache(maxsize=32)
def _crs_name(definition: str) -> str | None:
    crs = pyproj.CRS(definition)
    code = crs.to_authority("EPSG") or crs.to_authority()
    if code in (("EPSG", "4326"), ("OGC", "CRS84")):
        return _LONLAT_NAME
    return f"urn:ogc:def:crs:{code[0]}::{code[1]}" if code else None


@lru_cache(maxsize=32)
def _crs_named(name: str) -> pyproj.CRS:
    """Codes only: any other text could make PROJ open a file."""
    if name.upper().endswith("CRS84"):
        return pyproj.CRS("EPSG:4326")
    if code := re.search(r"(?i)\b(EPSG|ESRI|IGNF|OGC)[:/](?:[\d.]*[:/])?(\w+)$", name):
        return pyproj.CRS.from_authority(code[1].upper(), code[2])
    raise ValueError(f"the coordinate system {name!r} is not an EPSG code")


def _parsed(text: bytes) -> tuple[Any, Geometries | None]:
    with suppress(ValueError, LookupError):
        if lifted := lifted_geometries(text):
            document, geometries = from_json(lifted[0]), lifted[1]
            if [each["geometry"] for each in document["features"]] == [True] * len(geometries):
                return document, geometries
    return from_json(text), None


def _table_of(document: Any, geometries: Geometries | None) -> gpd.GeoDataFrame:
    if document["type"] == "FeatureCollection":
        features = document["features"]
    else:
        features = [document if document["type"] == "Feature" else {"geometry": document}]
    crs = None
    if member := document.get("crs"):
        stated = member["properties"]
        crs = _crs_named(stated.get("name") or stated.get("urn") or f"EPSG:{stated['code']}")
    if geometries is None:
        geometries = _geometries([each.get("geometry") for each in features])
    return layer_of(_columns(features), geometries, crs)


def _columns(features: list[Any]) -> dict[str, Any]:
    records = [each.get("properties") or {} for each in features]
    ids = [each.get("id") for each in features]
    orders, id_types = set(map(tuple, records)), set(map(type, ids))
    if len(orders) <= 1 and (id_types == {str} or id_types <= {int, _NULL}):
        columns = {name: _column([record[name] for record in records]) for name in chain(*orders)}
        if all(column is not None for column in columns.values()):
            return {"id": _column(ids), **columns} if id_types == {str} and "id" not in columns else columns
    # GDAL's order of columns and its common types, where features differ. It is shown nothing that it could follow.
    bare = [
        {"type": "Feature", **({} if label is None else {"id": label}), "properties": record, "geometry": None}
        for label, record in zip(ids, records, strict=True)
    ]
    text = to_json({"type": "FeatureCollection", "features": bare}, inf_nan_mode="null")
    with warnings.catch_warnings(action="ignore"):
        table = pyogrio.read_dataframe(io.BytesIO(text), read_geometry=False, DATE_AS_STRING="YES")
    return {name: table[name].map(_listed) if table[name].dtype == object else table[name] for name in table.columns}


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _column(values: list[Any]) -> Any:
    """None for mixed types."""
    types = set(map(type, values))
    present = types - {_NULL}
    if types == {bool}:
        return np.array(values, dtype=bool)
    if types == {int}:
        with suppress(OverflowError):
            return np.array(values, dtype=np.int64)
    if present == {str}:
        return pd.array(values, dtype="str")
    if present in (set(), {list}, {dict}):
        return np.fromiter(values, dtype=object, count=len(values))
    return np.array(values, dtype=float) if present <= {int, float} or present == {bool} else None


def _column_again(column: pd.Series) -> Any:
    if column.dtype in (np.int64, bool) or (column.dtype == float and np.isfinite(column.to_numpy()).all()):
        return column.to_numpy()
    return _column(from_json(_json(plain_values(column))))


def _geometries(shapes: list[Any]) -> Geometries:
    geometries = np.full(len(shapes), None, dtype=object)
    kinds = [shape["type"] if shape else None for shape in shapes]
    for kind in set(kinds) - {None}:
        rows = [row for row, each in enumerate(kinds) if each == kind]
        made = _flat_geometries(kind, [shapes[row]["coordinates"] for row in rows]) if kind in DEPTHS else None
        geometries[rows] = shapely.from_geojson([to_json(shapes[row]) for row in rows]) if made is None else made
    return geometries


def _flat_geometries(kind: Any, items: list[Any]) -> Geometries | None:
    """None if one is empty or has heights."""
    offsets: list[Any] = []
    for _ in range(DEPTHS[kind]):
        sizes = list(map(len, items))
        if not all(sizes):
            return None
        offsets.insert(0, np.cumsum([0, *sizes]))
        items = list(chain.from_iterable(items))
    if set(map(len, items)) != {2}:
        return None
    points = np.fromiter(chain.from_iterable(items), dtype=float, count=2 * len(items)).reshape(-1, 2)
    return shapely.from_ragged_array(shapely.GeometryType[kind.upper()], points, tuple(offsets) or None)


def _json(value: Any) -> bytes:
    return to_json(value, inf_nan_mode="null", fallback=lambda other: getattr(other, "tolist", other.__str__)())


def json_texts(values: list[Any]) -> list[bytes]:
    """Each value as JSON."""
    texts = _json(values)[1:-1].split(b",")
    return texts if values and len(texts) == len(values) else [_json(value) for value in values]


def _geometry_texts(geometries: Geometries) -> list[bytes]:
    texts = np.full(len(geometries), b"null", dtype=object)
    kinds, sizes = shapely.get_type_id(geometries), shapely.get_num_coordinates(geometries)
    flat = (sizes > 0) & ~shapely.has_z(geometries) & (shapely.get_num_interior_rings(geometries) == 0)
    rest = kinds >= 0
    for kind in ("Point", "LineString", "Polygon"):
        rows = flat & (kinds == shapely.GeometryType[kind.upper()])
        if rows.any():
            texts[rows] = np.array(_chain_texts(kind, geometries[rows], sizes[rows]), dtype=object)
            rest &= ~rows
    texts[rest] = np.array([text.encode() for text in shapely.to_geojson(geometries[rest])], dtype=object)
    return list(texts)


def _chain_texts(kind: str, geometries: Geometries, sizes: Any) -> list[bytes]:
    """For geometries of one chain of positions: all numbers are printed at once, and brackets replace some commas."""
    text = bytearray(_json(shapely.get_coordinates(geometries).ravel().tolist())[1:-1])
    letters = np.frombuffer(text, dtype=np.uint8)
    between = np.flatnonzero(letters == ord(","))[1::2]
    letters[between] = ord(";")
    letters[between[np.cumsum(sizes)[:-1] - 1]] = ord("|")
    depth = DEPTHS[kind] + 1
    head, tail = b'{"type":"%b","coordinates":' % kind.encode() + b"[" * depth, b"]" * depth + b"}"
    return (head + bytes(text).replace(b";", b"],[").replace(b"|", tail + b"|" + head) + tail).split(b"|")
