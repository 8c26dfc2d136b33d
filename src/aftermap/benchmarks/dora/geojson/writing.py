"""A table to GeoJSON."""

from collections.abc import Sequence
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import shapely
from pydantic_core import from_json, to_json

from aftermap.benchmarks.dora.geojson.geometry_text import DEPTHS
from aftermap.benchmarks.dora.geojson.tables import column_of, crs_name, crs_named, layer_of
from aftermap.core.arrays import Geometries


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
    return layer_of(columns, layer.geometry.to_numpy().copy(), crs_named(name) if name else None)


def plain_values(column: pd.Series) -> list[Any]:
    """As Python's own types, with None for what is missing."""
    values: list[Any] = column.tolist()
    for index in np.flatnonzero(pd.isna(column.to_numpy())).tolist():
        values[index] = None
    return values


def _column_again(column: pd.Series) -> Any:
    if column.dtype in (np.int64, bool) or (column.dtype == float and np.isfinite(column.to_numpy()).all()):
        return column.to_numpy()
    return column_of(from_json(_json(plain_values(column))))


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
