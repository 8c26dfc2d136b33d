"""GeoJSON to a table."""

import io
import warnings
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import geopandas as gpd
import numpy as np
import pyogrio
import shapely
from pydantic_core import from_json, to_json

from aftermap.benchmarks.dora.geojson.geometry_text import DEPTHS, lifted_geometries
from aftermap.benchmarks.dora.geojson.tables import NULL, column_of, crs_named, layer_of
from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.garbage import rarely_collected
from aftermap.layers.reading.formats import read_bytes


def read_geojson(path: Path) -> gpd.GeoDataFrame:
    """The table has a CRS only if the file has a `crs` member."""
    try:
        with rarely_collected():
            return _table_of(*_parsed(read_bytes(path).removeprefix(b"\xef\xbb\xbf")))
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"{path}: cannot be read as GeoJSON ({type(error).__name__}: {error}).") from error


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
        crs = crs_named(stated.get("name") or stated.get("urn") or f"EPSG:{stated['code']}")
    if geometries is None:
        geometries = _geometries([each.get("geometry") for each in features])
    return layer_of(_columns(features), geometries, crs)


def _columns(features: list[Any]) -> dict[str, Any]:
    records = [each.get("properties") or {} for each in features]
    ids = [each.get("id") for each in features]
    orders, id_types = set(map(tuple, records)), set(map(type, ids))
    if len(orders) <= 1 and (id_types == {str} or id_types <= {int, NULL}):
        columns = {name: column_of([record[name] for record in records]) for name in chain(*orders)}
        if all(column is not None for column in columns.values()):
            return {"id": column_of(ids), **columns} if id_types == {str} and "id" not in columns else columns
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
