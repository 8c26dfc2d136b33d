"""The `vec.*` tools that measure, locate and filter the features of one layer."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, SoftStub, dora_tool
from aftermap.benchmarks.dora.tools.naming import digest
from aftermap.benchmarks.dora.tools.quirks.vectors import distances_as_if_degrees
from aftermap.benchmarks.dora.tools.raster_files import read_header
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import (
    EMPTY,
    LONLAT,
    Layer,
    metric,
    read_aware,
    shapes_of,
    write_layer,
    write_table,
)
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.lonlat import transformer


@dora_tool("vec.max_polygon", "analysis", "max_area_m2 max_pixel_count topk_polygons total_polygons vector_path")
def max_polygon(space: Space, vector_path: str, pixel_size_m: float = OMITTED, topk: int = 1) -> Result:
    """The `topk` largest polygons, by their stored `area_m2`; measured only if none is stored."""
    layer = read_aware(space, vector_path)
    given = {"total_polygons": len(layer), "vector_path": vector_path}
    if not len(layer):
        return {"max_area_m2": 0.0, "max_pixel_count": 0, "topk_polygons": [], **given}
    if not _stores_areas(layer):
        measured, unit = metric(layer, pixel_size_m)
        layer["area_m2"] = shapely.area(shapes_of(measured)) * (unit or 1) ** 2
    if "pixel_count" not in layer.columns:
        layer["pixel_count"] = None
    shown = [name for name in ("id", "class", "pixel_count", "area_m2") if name in layer.columns]
    ranked = layer[shown].astype({"area_m2": float}).sort_values("area_m2", ascending=False)
    count = ranked["pixel_count"].iloc[0]
    return {
        "max_area_m2": ranked["area_m2"].iloc[0],
        "max_pixel_count": None if pd.isna(count) else int(count),
        "topk_polygons": ranked.head(topk).to_dict("records"),
        **given,
    }


@dora_tool("vec.centroid", "analysis", "feature_idx geometry_type latitude longitude pixel_row pixel_col")
def centroid(space: Space, vector_path: str, feature_idx: int = 0, raster_path: str = OMITTED) -> Result:
    """The centroid of one feature, counted from 0; -1 picks the largest. A pixel layer gives row and column.
    A map layer gives latitude and longitude, and row and column too with a georeferenced `raster_path`."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        return {"centroid_x": None, "centroid_y": None, "vector_path": vector_path, "note": EMPTY}
    if feature_idx == -1:
        areas = layer["area_m2"].astype(float) if _stores_areas(layer) else shapely.area(shapes_of(layer))
        feature_idx = int(np.nanargmax(areas))
    if not 0 <= feature_idx < len(layer):
        raise InputError(f"{vector_path}: there is no feature {feature_idx}; it has {len(layer)}, counted from 0.")
    shape = shapes_of(layer)[feature_idx]
    if shape is None or shape.is_empty:
        raise SoftStub("The feature has no geometry.", vector_path=vector_path, feature_idx=feature_idx)
    result = {"feature_idx": feature_idx, "geometry_type": shape.geom_type}
    x, y = shape.centroid.coords[0][:2]
    if layer.crs is None:
        return {**result, "pixel_row": y, "pixel_col": x}
    longitude, latitude = transformer(layer.crs.srs, LONLAT).transform(x, y)
    result |= {"latitude": latitude, "longitude": longitude}
    if raster_path and (raster := read_header(space, raster_path)).crs:
        col, row = ~raster.transform @ transformer(layer.crs.srs, str(raster.crs)).transform(x, y)
        result |= {"pixel_row": row, "pixel_col": col}
    return result


@dora_tool("vec.pixel_to_world", "analysis", "pixel_row pixel_col latitude longitude crs")
def pixel_to_world(space: Space, raster_path: str, pixel_row: int, pixel_col: int) -> Result:
    """The latitude and longitude of a pixel's upper-left corner. They mean nothing if `crs` is "unknown"."""
    raster = read_header(space, raster_path)
    x, y = raster.transform @ (pixel_col, pixel_row)
    if raster.crs:
        x, y = transformer(str(raster.crs), LONLAT).transform(x, y)
    crs = str(raster.crs or "unknown")
    return {"pixel_row": pixel_row, "pixel_col": pixel_col, "latitude": y, "longitude": x, "crs": crs}


@dora_tool("vec.length", "analysis", "total_length_m table_path input_vector")
def length(space: Space, vector_path: str, pixel_size_m: float = OMITTED) -> Result:
    """The total length of a layer's lines in metres. A pixel layer needs `pixel_size_m`."""
    layer = read_aware(space, vector_path)
    if (shapely.get_dimensions(shapes_of(layer)) == 2).any():
        raise InputError(f"{vector_path}: holds polygons. Use vec.perimeter, or extract centrelines first.")
    return _total(space, layer, vector_path, pixel_size_m, "length")


@dora_tool("vec.perimeter", "analysis", "total_perimeter_m table_path input_vector")
def perimeter(space: Space, vector_path: str, pixel_size_m: float = OMITTED) -> Result:
    """The total perimeter of a layer's features in metres, holes included. A pixel layer needs `pixel_size_m`."""
    return _total(space, read_aware(space, vector_path), vector_path, pixel_size_m, "perimeter")


@dora_tool("vec.filter_by_area", "analysis", "vector_path min_area_m2")
def filter_by_area(space: Space, vector_path: str, min_area_m2: float, pixel_size_m: float) -> Result:
    """Keep the features of at least this area, measured afresh. A feature's own `pixel_size_m` comes first."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        counts = {"original_count": 0, "filtered_count": 0, "removed_count": 0}
        return {"vector_path": vector_path, "min_area_m2": min_area_m2, **counts}
    sizes = layer.get("pixel_size_m", pd.Series(np.nan, index=layer.index)).astype(float).fillna(pixel_size_m)
    measured, unit = metric(layer)
    areas = shapely.area(shapes_of(measured)) * (sizes if unit is None else unit) ** 2
    kept = layer.assign(area_m2=areas, pixel_size_m=sizes)[areas >= min_area_m2]
    return {"vector_path": write_layer(space, kept, "filtered_by_area.geojson"), "min_area_m2": min_area_m2}


@dora_tool(
    "vec.filter_by_attribute", "analysis", "vector_path attribute_name allowed_values total_input total_filtered"
)
def filter_by_attribute(space: Space, vector_path: str, attribute_name: str, allowed_values: list[str]) -> Result:
    """Keep the features whose attribute, or one of its comma-separated parts, is an allowed value in any case."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        return _nothing_to_filter(vector_path)
    given: dict[str, Any] = {"attribute_name": attribute_name, "allowed_values": allowed_values}
    column = attribute_name if attribute_name in layer.columns else attribute_name.rpartition(".")[2]
    if column not in layer.columns:
        known = list(layer.columns.drop("geometry"))
        error = f"{vector_path}: has no attribute '{attribute_name}'. It has {listing(known) if known else 'none'}."
        inputs = {"error": error, "vector_path": vector_path, **given, "available_attributes": known}
        return {"status": "stub", "note": "The tool failed.", "inputs": inputs, "error": error}
    allowed = {str(value).strip().lower() for value in allowed_values}
    texts = (str(value).lower() for value in layer[column].tolist())
    kept = layer[[any(part.strip() in allowed for part in text.split(",")) for text in texts]]
    path = write_layer(space, kept, "filtered_by_attribute.geojson")
    return {"vector_path": path, **given, "total_input": len(layer), "total_filtered": len(kept)}


@dora_tool(
    "vec.filter_by_distance",
    "analysis",
    "vector_path center_lat center_lon max_distance_m total_input total_filtered nearest_distance_m "
    "farthest_distance_m",
)
def filter_by_distance(
    space: Space, vector_path: str, center_lat: float, center_lon: float, max_distance_m: float
) -> Result:
    """Keep the features whose centroid is within a distance of a place. The layer must be in longitude and latitude."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        return _nothing_to_filter(vector_path)
    distances = distances_as_if_degrees(shapes_of(layer), center_lat, center_lon)
    kept = layer.assign(distance_m=distances)[distances <= max_distance_m]
    return {
        "vector_path": write_layer(space, kept, "filtered_by_distance.geojson"),
        "center_lat": center_lat,
        "center_lon": center_lon,
        "max_distance_m": max_distance_m,
        "total_input": len(layer),
        "total_filtered": len(kept),
        "nearest_distance_m": kept["distance_m"].min() if len(kept) else None,
        "farthest_distance_m": kept["distance_m"].max() if len(kept) else None,
    }


def _stores_areas(layer: Layer) -> bool:
    return "area_m2" in layer.columns and bool(layer["area_m2"].notna().any())


def _nothing_to_filter(vector_path: str) -> Result:
    return {"vector_path": vector_path, "total_input": 0, "total_filtered": 0, "note": EMPTY}


def _total(space: Space, layer: Layer, given: str, pixel_size_m: float | None, what: str) -> Result:
    if not len(layer):
        return {f"total_{what}_m": 0.0, "count": 0, "vector_path": given, "note": EMPTY}
    measured, unit = metric(layer, pixel_size_m)
    if unit is None:
        raise InputError(f"{given}: is in pixels, so pixel_size_m is needed.")
    if "id" not in layer.columns:
        layer["id"] = np.arange(1, len(layer) + 1)
    layer[f"{what}_m"] = shapely.length(shapes_of(measured)) * unit
    table = write_table(space, layer, f"vec_{what}_table_{digest(given)}.csv")
    return {f"total_{what}_m": layer[f"{what}_m"].sum(), "table_path": table, "input_vector": given}
