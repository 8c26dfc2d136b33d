"""The `vec.*` tools that make new shapes from one layer."""

from pathlib import PurePath

import numpy as np
import shapely

from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import (
    EMPTY,
    Layer,
    layer_pixel_size,
    metric,
    read_aware,
    read_plain,
    shapes_of,
    write_as,
    write_layer,
)
from aftermap.core.errors import InputError
from aftermap.spatial.polygons import single_parts

_QUARTER_SIDES = 16


@dora_tool("vec.buffer", "analysis", "buffer_path distance_input_m distance_used_units input_vector")
def buffer(space: Space, vector_path: str, meter: float) -> Result:
    """Grow each feature by a distance in metres; in pixels if a pixel layer stores no `pixel_size_m`.
    The buffers are not merged."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        return {"buffer_path": None, "vector_path": vector_path, "note": EMPTY}
    source = PurePath(vector_path)
    name = f"{source.stem}_buffer_{meter}m.geojson" if source.suffix == ".geojson" else source.name
    return {**_buffered(space, layer, meter, name), "input_vector": vector_path}


@dora_tool("vec.kbuffer", "analysis", "buffers input_vector")
def kbuffer(space: Space, vector_path: str, meters: list[float]) -> Result:
    """One buffer layer for each distance in metres. They are whole buffers, not rings."""
    layer = read_aware(space, vector_path)
    if not len(layer):
        return {"buffer_path": None, "vector_path": vector_path, "meters": meters, "note": EMPTY}
    buffers = [_buffered(space, layer, meter, f"buffer_{meter}.geojson") for meter in meters]
    return {"buffers": buffers, "input_vector": vector_path}


@dora_tool("vec.convex_hull", "analysis", "output_path area_m2 vertex_count")
def convex_hull(space: Space, vector_path: str, out_path: str | None = None) -> Result:
    """The convex hull of a whole map layer, and its area. Not for pixel layers."""
    layer = read_plain(space, vector_path)
    hull = shapely.convex_hull(shapely.geometrycollections(shapes_of(layer))) if len(layer) else None
    if hull is None or hull.is_empty:
        raise InputError(f"{vector_path}: holds no geometries.")
    result = layer_of({}, np.array([hull]), layer.crs)
    area = 0.0 if layer.crs is None else shapes_of(metric(result)[0])[0].area
    return {
        "output_path": write_as(space, result, "convex_hull.geojson", out_path),
        "area_m2": area,
        "vertex_count": len(hull.exterior.coords) if hull.geom_type == "Polygon" else 0,
    }


@dora_tool("vec.voronoi", "analysis", "output_path cell_count")
def voronoi(space: Space, points_path: str, boundary_path: str | None = None, out_path: str | None = None) -> Result:
    """Divide the plane into the cells nearest to each point, cut to a boundary in the same frame if one is given."""
    layer = read_plain(space, points_path)
    points = shapes_of(layer)[(layer.geom_type == "Point") & ~layer.is_empty]
    if len(points) < 2:
        raise InputError(f"{points_path}: at least two points are needed, and it has {len(points)}.")
    west, south, east, north = shapely.total_bounds(points)
    margin = max(2 * (east - west + north - south), 1)
    frame = shapely.box(west - margin, south - margin, east + margin, north + margin)
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(points), extend_to=frame))
    if boundary_path:
        cells = shapely.intersection(cells, shapely.union_all(shapes_of(read_plain(space, boundary_path))))
        cells = cells[~shapely.is_empty(cells)]
    result = layer_of({"cell_id": np.arange(len(cells))}, cells, layer.crs)
    return {"output_path": write_as(space, result, "voronoi.geojson", out_path), "cell_count": len(cells)}


@dora_tool("vec.dissolve", "analysis", "output_path input_count output_count")
def dissolve(space: Space, vector_path: str, by: str | None = None, out_path: str | None = None) -> Result:
    """Merge the features that share a value of `by`, or all of them, into one. The result is always a map layer."""
    layer = read_plain(space, vector_path)
    merged = layer
    if len(layer):
        merged = layer.dissolve(by).reset_index() if by in layer.columns else layer.dissolve()
    path = write_as(space, merged, "dissolved.geojson", out_path)
    return {"output_path": path, "input_count": len(layer), "output_count": len(merged)}


@dora_tool("vec.simplify", "analysis", "output_path input_vertex_count output_vertex_count")
def simplify(
    space: Space, vector_path: str, tolerance: float, preserve_topology: bool = True, out_path: str | None = None
) -> Result:
    """Drop vertices, within a tolerance in the layer's own units. The result is always a map layer."""
    layer = read_plain(space, vector_path)
    simpler = layer.set_geometry(layer.simplify(tolerance, preserve_topology=preserve_topology))
    return {
        "output_path": write_as(space, simpler, "simplified.geojson", out_path),
        "input_vertex_count": _vertex_count(layer),
        "output_vertex_count": _vertex_count(simpler),
    }


def _buffered(space: Space, layer: Layer, meter: float, name: str) -> Result:
    size = layer_pixel_size(layer)
    distance = meter / size if layer.crs is None and size else meter
    grown = metric(layer)[0].buffer(distance, _QUARTER_SIDES)
    result = layer.set_geometry(grown if grown.crs == layer.crs else grown.to_crs(layer.crs))
    if "pixel_size_m" not in result.columns:
        result["pixel_size_m"] = None
    path = write_layer(space, result.assign(buffer_input_m=meter, buffer_used_units=distance), name)
    return {"distance_input_m": meter, "distance_used_units": distance, "buffer_path": path}


def _vertex_count(layer: Layer) -> int:
    _, parts = single_parts(shapes_of(layer))
    return int(shapely.get_num_coordinates(parts[shapely.get_dimensions(parts) > 0]).sum())
