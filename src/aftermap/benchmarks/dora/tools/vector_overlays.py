"""The `vec.*` tools that relate two layers."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import digest, short_name, stem
from aftermap.benchmarks.dora.tools.quirks.vectors import merged_before_counting
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import (
    Layer,
    in_frame_of,
    layer_pixel_size,
    metric,
    read_aware,
    read_plain,
    shapes_of,
    write_layer,
    write_table,
)
from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.core.errors import InputError
from aftermap.spatial.pairing import nearest_pairs, of_dimension, ranks_in, shared_pieces
from aftermap.spatial.polygons import single_parts


@dora_tool(
    "vec.intersect",
    "analysis",
    "intersection_count intersecting_a_count intersecting_b_count intersection_area_px2 intersection_area_m2 "
    "pixel_size_m intersection_path",
)
def intersect(space: Space, vector_a_path: str, vector_b_path: str, pixel_size_m: float = OMITTED) -> Result:
    """Overlay two layers: the pieces they share, their area, and how many features of each take part.
    Give points or lines as A. Polygons that overlap within one layer are merged before counting."""
    a = read_aware(space, vector_a_path)
    b = in_frame_of(read_aware(space, vector_b_path), a)
    name = short_name(stem(vector_a_path), stem(vector_b_path), "intersection")
    nothing = {
        "intersection_count": 0,
        "intersecting_a_count": 0,
        "intersecting_b_count": 0,
        "intersection_area_px2": 0.0,
        "intersection_area_m2": None if pixel_size_m is None else 0.0,
        "pixel_size_m": pixel_size_m,
    }
    (a_rows, a_shapes), (b_rows, b_shapes) = _counted(a, vector_a_path), _counted(b, vector_b_path)
    if not len(a_rows) or not len(b_rows):
        path = write_layer(space, layer_of({}, a_shapes[:0], a.crs), name)
        return {**nothing, "intersection_path": path, "note": "One of the layers is empty."}
    one, other, shapes = shared_pieces(a_shapes, b_shapes)
    shapes = of_dimension(shapes, shapely.get_dimensions(a_shapes[0]))
    kept = shapely.is_geometry(shapes)
    one, other = one[kept], other[kept]
    columns = {**_side(a, a_rows[one], b, "_1"), **_side(b, b_rows[other], a, "_2")}
    pieces = layer_of(columns, shapes[kept], a.crs)
    if not len(pieces):
        return {**nothing, "intersection_path": write_layer(space, pieces, name)}
    stated = (layer_pixel_size(pieces, column) for column in columns if column.startswith("pixel_size_m"))
    size = pixel_size_m if pixel_size_m is not None else next((each for each in stated if each is not None), None)
    measured, unit = metric(pieces, size)
    px2, m2 = _in_pixels_and_metres(shapely.area(shapes_of(measured)), a, unit, size, power=2)
    return {
        "intersection_count": len(pieces),
        "intersecting_a_count": len(np.unique(one)),
        "intersecting_b_count": len(np.unique(other)),
        "intersection_area_px2": None if px2 is None else px2.sum(),
        "intersection_area_m2": None if m2 is None else m2.sum(),
        "pixel_size_m": size,
        "intersection_path": write_layer(space, pieces.assign(area_px2=px2, area_m2=m2, pixel_size_m=size), name),
    }


@dora_tool("vec.clip", "analysis", "clip_path input_count output_count input_vector roi_vector")
def clip(space: Space, vector_path: str, roi_vector_path: str) -> Result:
    """Cut each feature of a layer to a region of interest. Stored areas are not updated."""
    layer = read_aware(space, vector_path)
    region = in_frame_of(read_aware(space, roi_vector_path), layer)
    given = {"input_count": len(layer), "input_vector": vector_path, "roi_vector": roi_vector_path}
    if not len(layer) or not len(region):
        return {"clip_path": None, "output_count": 0, **given, "note": "One of the layers is empty."}
    clipped = layer.clip(shapely.union_all(shapes_of(region)))
    name = short_name(f"{stem(vector_path)}_CLIP_{stem(roi_vector_path)}.geojson")
    return {"clip_path": write_layer(space, clipped, name), "output_count": len(clipped), **given}


@dora_tool(
    "vec.nearest",
    "analysis",
    "distance_px distance_m nearest_a_id nearest_b_id mode topk pair_count pixel_size_m table_path links_geojson "
    "vector_a_path vector_b_path",
)
def nearest(
    space: Space, vector_a_path: str, vector_b_path: str, pixel_size_m: float = OMITTED, topk: int = 1
) -> Result:
    """The straight-line distance between the closest features of A and B, with a table of the `topk` nearest
    B features to every A feature."""
    a, b = read_aware(space, vector_a_path), read_aware(space, vector_b_path)
    size = next((each for each in (pixel_size_m, layer_pixel_size(a), layer_pixel_size(b)) if each is not None), None)
    given = {"pixel_size_m": size, "vector_a_path": vector_a_path, "vector_b_path": vector_b_path}
    a_rows, b_rows = (np.flatnonzero(shapely.get_num_coordinates(shapes_of(layer))) for layer in (a, b))
    if not len(a_rows) or not len(b_rows):
        return {"pair_count": 0, "table_path": None, "links_geojson": None, **given, "note": "There are no pairs."}
    if topk < 1:
        raise InputError(f"topk must be at least 1, not {topk}.")
    measured, unit = metric(a, size)
    sources, targets = shapes_of(measured)[a_rows], shapes_of(in_frame_of(b, measured))[b_rows]
    one, other, distances = nearest_pairs(sources, targets, topk)
    px, metres = _in_pixels_and_metres(distances, a, unit, size, power=1)
    links = shapely.shortest_line(sources[one], targets[other])
    ends = shapely.get_coordinates(links).reshape(-1, 4).T
    a_ids, b_ids = _ids(a, vector_a_path)[a_rows[one]], _ids(b, vector_b_path)[b_rows[other]]
    columns = {"a_id": a_ids, "b_id": b_ids, "rank": ranks_in(one) + 1}
    columns |= {"distance_px": px, "distance_m": metres, "pixel_size_m": size}
    columns |= dict(zip(("a_nearest_x", "a_nearest_y", "b_nearest_x", "b_nearest_y"), ends, strict=True))
    table, best = layer_of(columns, links), np.argmin(distances)
    return {
        "distance_px": None if px is None else px[best],
        "distance_m": None if metres is None else metres[best],
        "nearest_a_id": a_ids[best],
        "nearest_b_id": b_ids[best],
        "mode": "euclidean",
        "topk": topk,
        "pair_count": len(one),
        "table_path": write_table(space, table, f"vec_nearest_table_{digest(f'{vector_a_path}|{vector_b_path}')}.csv"),
        "links_geojson": write_layer(space, table, "vec_nearest_links.geojson"),
        **given,
    }


@dora_tool("vec.point_in_polygon", "analysis", "matches inside_count")
def point_in_polygon(space: Space, points_path: str, polygons_path: str, polygon_id_field: str | None = None) -> Result:
    """Which polygons hold each point. A point on a boundary is outside. Positions count from 0."""
    polygons = read_plain(space, polygons_path)
    points = in_frame_of(read_plain(space, points_path), polygons)
    holder, point = shapely.STRtree(shapes_of(points)).query(shapes_of(polygons), predicate="contains")
    ids = polygons[polygon_id_field].tolist() if polygon_id_field in polygons.columns else range(len(polygons))
    order = np.lexsort((holder, point))
    found: dict[int, list[Any]] = {}
    for index, row in zip(point[order].tolist(), holder[order].tolist(), strict=True):
        found.setdefault(index, []).append(ids[row])
    matches = [{"point_index": index, "polygon_ids": holders} for index, holders in found.items()]
    return {"matches": matches, "inside_count": len(matches)}


def _counted(layer: Layer, given: str) -> tuple[Ints, Geometries]:
    """The features as the overlay counts them, each with the row that gives its properties."""
    rows = np.flatnonzero(shapely.get_num_coordinates(shapes_of(layer)))
    shapes = shapes_of(layer)[rows]
    if len(np.unique(shapely.get_type_id(shapes))) > 1:
        owner, shapes = single_parts(shapes)
        rows = rows[owner]
    dimensions = set(shapely.get_dimensions(shapes).tolist())
    if len(dimensions) > 1:
        raise InputError(f"{given}: mixes points, lines or polygons. Filter it to one kind first.")
    if dimensions != {2}:
        return rows, shapes
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = of_dimension(shapely.make_valid(shapes[broken]), 2)
    present = shapely.is_geometry(shapes)
    largest, shapes = merged_before_counting(shapes[present])
    return rows[present][largest], shapes


def _side(layer: Layer, rows: Ints, other: Layer, suffix: str) -> dict[str, Any]:
    names = layer.columns.drop("geometry")
    return {name + suffix if name in other.columns else name: layer[name].array.take(rows) for name in names}


def _in_pixels_and_metres(
    amounts: Floats, layer: Layer, unit: float | None, size: float | None, power: int
) -> tuple[Floats | None, Floats | None]:
    metres = None if unit is None else amounts * unit**power
    if layer.crs is None:
        return amounts, metres
    return (metres / size**power if size and metres is not None else None), metres


def _ids(layer: Layer, given: str) -> Any:
    if "id" not in layer.columns:
        return np.arange(1, len(layer) + 1)
    try:
        return pd.Series(layer["id"]).astype("int64").to_numpy()
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{given}: its `id` values are not all whole numbers.") from None
