"""DORA's three ways to read a vector file, its layer writer and its measuring rule (METRIC).

A layer is a GeoDataFrame with rows labelled from 0. A pixel layer is one without a CRS.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import geopandas as gpd
import numpy as np
import pandas as pd
import pyproj

from aftermap.benchmarks.dora.geojson.reading import read_geojson
from aftermap.benchmarks.dora.geojson.writing import as_read_back, geojson_bytes, json_texts, plain_values
from aftermap.benchmarks.dora.tools.naming import layer_name
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path

Layer: TypeAlias = gpd.GeoDataFrame
LONLAT = "EPSG:4326"
EMPTY = "The layer has no features."


@dataclass(frozen=True, eq=False)
class _Written:
    """A result that need not be parsed. Most are never read again, so its table is made only when asked for."""

    path: Path
    layer: Layer
    labels: list[str] | None

    @cached_property
    def read_back(self) -> Layer:
        again = as_read_back(self.layer, self.labels)
        return _load(self.path) if again is None else again


def read_aware(space: Space, given: str | None) -> Layer:
    """A `.geojson` file without a `crs` member is a pixel layer. The caller may change what it gets."""
    path = space.read(given)
    loaded = space.kept(path, _load)
    layer = (loaded.read_back if isinstance(loaded, _Written) else loaded).copy()
    return _in_degrees(layer) if path.suffix.lower() == ".json" else layer


def read_plain(space: Space, given: str | None) -> Layer:
    """GeoJSON without a `crs` member is taken for longitude and latitude."""
    layer = read_aware(space, given)
    return _in_degrees(layer) if str(given).lower().endswith(".geojson") else layer


def read_poi(space: Space, given: str) -> Layer:
    if Path(given).suffix.lower() not in (".geojson", ".shp"):
        raise InputError(f"{given}: places are read from .geojson and .shp files only.")
    return read_plain(space, given)


def write_layer(space: Space, layer: Layer, name: str) -> str:
    """Write under LAYER(name), and give the path. In a pixel layer, the row labels become the features' ids."""
    return write_as(space, layer, layer_name(name, len(layer), layer.columns))


def write_as(
    space: Space, layer: Layer, name: str, out_path: str | None = None, *, ids: bool = True, **members: Any
) -> str:
    """Write GeoJSON under exactly this name. `members` are added to the FeatureCollection."""
    path = space.write(name, out_path)
    labels = list(map(str, layer.index.tolist())) if ids and layer.crs is None else None
    with atomic_path(path) as partial:
        partial.write_bytes(geojson_bytes(layer, labels, **members))
    space.keep(path, _load, _Written(path, layer.copy(), labels))
    return str(path)


def write_table(space: Space, layer: Layer, name: str) -> str:
    """The properties, as CSV."""
    names = layer.columns.drop("geometry")
    rows = zip(*([_text_cell(each), *_cells(layer[each])] for each in names), strict=True)
    path = space.write(name)
    with atomic_path(path) as partial:
        partial.write_bytes(b"\n".join(map(b",".join, rows)) + b"\n")
    return str(path)


def shapes_of(layer: Layer) -> Geometries:
    return np.array(layer.geometry.array, dtype=np.object_)


def in_frame_of(layer: Layer, first: Layer) -> Layer:
    """Reprojected if both have a CRS; otherwise the coordinates stay as they are."""
    return layer if layer.crs is None or first.crs is None or layer.crs == first.crs else layer.to_crs(first.crs)


def is_measured_in_utm(crs: pyproj.CRS | None) -> bool:
    if crs is None:
        return False
    method = crs.coordinate_operation.method_name.lower() if crs.coordinate_operation else ""
    return crs.is_geographic or ("mercator" in method and "transverse" not in method)


def metric(layer: Layer, pixel_size_m: float | None = None) -> tuple[Layer, float | None]:
    """METRIC: the layer in the frame where it is measured, and the metres per unit there, if they are known."""
    if layer.crs is None:
        return layer, pixel_size_m
    if not is_measured_in_utm(layer.crs):
        return layer, float(layer.crs.axis_info[0].unit_conversion_factor)
    return (layer.to_crs(utm_zone(layer)) if len(layer) else layer), 1.0


def utm_zone(layer: Layer) -> pyproj.CRS:
    """The zone of GeoPandas' `estimate_utm_crs`, whose search of PROJ's database is left for the borderline cases."""
    west, south, east, north = layer.total_bounds
    longitude, latitude = (west + east) / 2, (south + north) / 2
    if layer.crs.is_geographic and abs(longitude) < 180 and longitude % 6 and latitude and -80 < latitude < 84:
        return _epsg((32601 if latitude > 0 else 32701) + int((longitude + 180) // 6))
    return layer.estimate_utm_crs()


def layer_pixel_size(layer: Layer, column: str = "pixel_size_m") -> float | None:
    """The first value of the column that is not null."""
    known = layer[column].dropna() if column in layer.columns else ()
    return float(next(iter(known))) if len(known) else None


def _cells(column: pd.Series) -> list[bytes]:
    values = plain_values(column)
    if column.dtype.kind in "iuf":
        texts = json_texts(values)
        return [b"" if text == b"null" else text for text in texts] if column.hasnans else texts
    return [b"" if value is None else _text_cell(str(value)) for value in values]


def _text_cell(text: str) -> bytes:
    """A spreadsheet must not take it for a formula."""
    text = f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
    return ('"' + text.replace('"', '""') + '"' if set(text) & set(',;"\r\n') else text).encode()


@lru_cache(maxsize=8)
def _epsg(code: int) -> pyproj.CRS:
    return pyproj.CRS.from_epsg(code)


def _in_degrees(layer: Layer) -> Layer:
    return layer.set_crs(_epsg(4326)) if layer.crs is None else layer


def _load(path: Path) -> Layer:
    if path.suffix.lower() in (".geojson", ".json"):
        return read_geojson(path)
    if path.suffix.lower() == ".graphml":
        raise InputError(f"{path}: is a graph, not a vector layer.")
    try:
        layer = gpd.read_file(path, datetime_as_string=True)
    except (RuntimeError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as a vector layer ({error}).") from error
    if not isinstance(layer, gpd.GeoDataFrame):
        raise InputError(f"{path}: holds no geometries.")
    return layer
