"""Tables of features, with the column types and coordinate systems that GDAL would give them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj

from aftermap.core.arrays import Geometries

_LONLAT_NAME = "urn:ogc:def:crs:OGC:1.3:CRS84"
NULL = type(None)
# Lends new tables the name of their geometry column.
_MODEL_LAYER = gpd.GeoDataFrame(geometry=[])


def layer_of(columns: Mapping[str, Any], geometries: Geometries, crs: Any = None) -> gpd.GeoDataFrame:
    """`geometry` is the last column."""
    shapes = gpd.array.GeometryArray(np.asarray(geometries, dtype=object), crs=crs)
    table = pd.DataFrame({**columns, "geometry": shapes}, index=pd.RangeIndex(len(shapes)))
    # GeoDataFrame's constructor would insert and check the geometry again, which takes longer than many tools' work.
    layer = gpd.GeoDataFrame.__new__(gpd.GeoDataFrame)
    pd.DataFrame.__init__(layer, table)
    return layer.__finalize__(_MODEL_LAYER)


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
def crs_named(name: str) -> pyproj.CRS:
    """Codes only: any other text could make PROJ open a file."""
    if name.upper().endswith("CRS84"):
        return pyproj.CRS("EPSG:4326")
    if code := re.search(r"(?i)\b(EPSG|ESRI|IGNF|OGC)[:/](?:[\d.]*[:/])?(\w+)$", name):
        return pyproj.CRS.from_authority(code[1].upper(), code[2])
    raise ValueError(f"the coordinate system {name!r} is not an EPSG code")


def column_of(values: list[Any]) -> Any:
    """None for mixed types."""
    types = set(map(type, values))
    present = types - {NULL}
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
