"""The `poi.*` tools that read a file of places."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, SoftStub, dora_tool
from aftermap.benchmarks.dora.tools.naming import short_name, stem
from aftermap.benchmarks.dora.tools.quirks.vectors import POI_PIXEL_SIZE_M, truncated_pixels
from aftermap.benchmarks.dora.tools.raster_files import read_header
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import EMPTY, LONLAT, Layer, read_poi, shapes_of, write_as
from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.grid.lonlat import transformer

# A pattern with more repeats and groups than this, or with a repeated group, could run for hours.
_MOST_OPERATORS = 3


@dora_tool("poi.search_by_name", "poi", "search_name exact_match total_found results output_path")
def search_by_name(space: Space, geojson_path: str, name: str, exact: bool = False) -> Result:
    """Find the points whose name contains a text in any case, or equals it with `exact`, with their coordinates."""
    layer = _places(space, geojson_path)
    found = _named(layer, name, re.compile(re.escape(name.lower())), exact)
    results = [
        {"name": record["name"], "latitude": y, "longitude": x, "properties": {**record, "geometry_type": "Point"}}
        for (x, y), record in zip(_positions(found, geojson_path).tolist(), _records(found), strict=True)
    ]
    path = "None"
    if results:
        points = layer_of({key: [each[key] for each in results] for key in ("name", "properties")}, shapes_of(found))
        path = write_as(space, points, short_name(f"poi_search_{stem(geojson_path)}_{name}.geojson"), ids=False)
    given = {"search_name": name, "exact_match": exact}
    return {**given, "total_found": len(results), "results": results, "output_path": path}


@dora_tool("poi.to_vector", "poi", "vector_path count name_filter exact_match")
def to_vector(space: Space, geojson_path: str, name: str = OMITTED, exact: bool = False) -> Result:
    """Copy places to a map layer for the vec tools; only those matching `name` (a regular expression), if given.
    Every call on one file writes to the same path."""
    layer = _places(space, geojson_path)
    if name:
        layer = _named(layer, name, _pattern(name.lower()), exact)
    path = write_as(space, layer, short_name(f"poi_vector_{stem(geojson_path)}.geojson"))
    return {"vector_path": path, "count": len(layer), "name_filter": name, "exact_match": exact}


@dora_tool(
    "poi.world_to_pixel",
    "poi",
    "features output_path total_points valid_points filtered_points image_bounds image_size source_crs target_crs",
)
def world_to_pixel(space: Space, geojson_path: str, raster_path: str) -> Result:
    """Place points in longitude and latitude on a georeferenced raster, dropping those outside it.
    Each feature gains the properties `pixel_row` and `pixel_col`."""
    layer, raster = _places(space, geojson_path), read_header(space, raster_path)
    if not raster.crs:
        raise InputError(f"{raster_path}: has no coordinate system, so places cannot be put on it.")
    longitude, latitude = _positions(layer, geojson_path).T
    x, y = map(np.array, transformer(LONLAT, str(raster.crs)).transform(longitude.tolist(), latitude.tolist()))
    row, col = truncated_pixels(x, y, raster.transform)
    height, width = raster.shape
    inside = (row >= 0) & (row < height) & (col >= 0) & (col < width)
    pixels = np.column_stack([col, row])[inside]
    columns = {name: layer[name].array[inside] for name in layer.columns.drop("geometry")}
    columns |= {"pixel_row": row[inside].astype(int), "pixel_col": col[inside].astype(int)}
    columns |= {"latitude": latitude[inside], "longitude": longitude[inside], "utm_x": x[inside], "utm_y": y[inside]}
    placed = layer_of({**columns, "pixel_size_m": POI_PIXEL_SIZE_M}, shapely.points(pixels))
    (left, top), (right, bottom) = raster.transform @ (0, 0), raster.transform @ (width, height)
    summary = {
        "source_crs": LONLAT,
        "target_crs": str(raster.crs),
        "image_bounds": {"left": left, "right": right, "bottom": bottom, "top": top},
        "image_size": [width, height],
        "valid_points": len(placed),
        "filtered_points": len(layer) - len(placed),
    }
    sources = {"source_geojson": geojson_path, "source_raster": raster_path, "total_input_points": len(layer)}
    name = short_name(f"poi_pixel_coords_{stem(geojson_path)}.geojson")
    path = write_as(space, placed, name, ids=False, metadata={**sources, **summary})
    features = [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": position}, "properties": record}
        for position, record in zip(pixels.tolist(), _records(placed), strict=True)
    ]
    return {"features": features, "output_path": path, "total_points": len(layer), **summary}


def _places(space: Space, given: str) -> Layer:
    layer = read_poi(space, given)
    if not len(layer):
        raise SoftStub(EMPTY, geojson_path=given)
    return layer


def _named(layer: Layer, name: str, pattern: re.Pattern[str], exact: bool) -> Layer:
    if "name" not in layer.columns:
        raise InputError(f"The places have no `name` property; they have {list(layer.columns.drop('geometry'))}.")
    texts = [None if pd.isna(each) is True else str(each) for each in layer["name"].tolist()]
    return layer[
        [text is not None and (text == name if exact else bool(pattern.search(text.lower()))) for text in texts]
    ]


def _pattern(text: str) -> re.Pattern[str]:
    """Plain text, unless it is a valid and harmless regular expression."""
    if len(re.findall(r"[*+?{(]", text)) <= _MOST_OPERATORS and not re.search(r"\)[*+{]|\(\?", text):
        with suppress(re.error, OverflowError):
            return re.compile(text)
    return re.compile(re.escape(text))


def _positions(layer: Layer, given: str) -> Floats:
    if not ((layer.geom_type == "Point") & ~layer.is_empty).all():
        raise InputError(f"{given}: this tool takes points only, and some of these places are not.")
    return np.asarray(shapely.get_coordinates(shapes_of(layer)))


def _records(layer: Layer) -> list[dict[str, Any]]:
    return list(layer.drop(columns="geometry").to_dict("records"))
