"""Between rasters and layers: a mask's regions as polygons, their number, and a raster's values under features."""

from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

import numpy as np
import shapely

from aftermap.benchmarks.dora.geojson.tables import layer_of
from aftermap.benchmarks.dora.tools.declaring import OMITTED, Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import short_name, stem
from aftermap.benchmarks.dora.tools.raster_files import Band, Header, read_band, read_image
from aftermap.benchmarks.dora.tools.raster_measures import summary
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import Layer, metric, read_aware, read_plain, write_layer
from aftermap.core.arrays import Bools, Geometries
from aftermap.core.errors import InputError
from aftermap.layers.reading.formats import RASTER_SUFFIXES
from aftermap.spatial.burning import Window, apply_affine, burn_each
from aftermap.spatial.run_outlines import Outlines, outline
from aftermap.spatial.runs import Runs

_STATISTICS = ("mean", "min", "max", "std")
_NAMING_COLUMNS = ("osm_id", "name", "type", "ref")
_NOT_WRITTEN = ("feature_idx", *_NAMING_COLUMNS)


@dora_tool("ras.vectorize", "analysis", "vector_path count total_pixels total_area_m2")
def vectorize(space: Space, mask_path: str, classes: list[int], pixel_size_m: float = OMITTED) -> Result:
    """One polygon for each connected region of a mask's `classes`, with its `class`, `pixel_count` and `area_m2`.
    A mask without a CRS needs `pixel_size_m` for areas."""
    mask = read_band(space, mask_path)
    runs = Runs.of(mask.values)
    runs = runs.where(np.isin(runs.value, classes))
    name = f"{stem(mask_path)}_class_{'_'.join(map(str, classes))}.geojson"
    if not len(runs):
        path = write_layer(space, Layer(geometry=[]), name)
        return {"vector_path": path, "count": 0, "total_pixels": 0, "total_area_m2": None}
    outlines = outline(runs)
    polygons, crs, areas = _placed(outlines, mask.header, pixel_size_m)
    areas = [round(area, 2) for area in areas]
    columns = {
        "id": np.arange(1, len(polygons) + 1),
        "class": outlines.values.astype(np.int64),
        "pixel_count": outlines.cell_counts,
        "area_m2": areas,
        "pixel_size_m": [pixel_size_m] * len(polygons),
    }
    return {
        "vector_path": write_layer(space, layer_of(columns, polygons, crs), name),
        "count": len(polygons),
        "total_pixels": outlines.cell_counts.sum(),
        "total_area_m2": sum(areas),
    }


def _placed(outlines: Outlines, header: Header, pixel_size_m: float | None) -> tuple[Geometries, Any, list[float]]:
    """The polygons in the mask's frame, its CRS, and their areas."""
    crs = None if header.transform.is_identity else header.crs
    corners = np.column_stack(apply_affine(header.transform, *outlines.corners.T)) if crs else outlines.corners
    offsets = (outlines.ring_starts, outlines.polygon_starts)
    polygons = shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners.astype(float), offsets)
    if not crs:
        return polygons, None, (outlines.cell_counts * float(pixel_size_m or 0) ** 2).tolist()
    measured, _ = metric(layer := layer_of({}, polygons, crs))
    return polygons, layer.crs, measured.area.tolist()


@dora_tool("vec.connected_components", "analysis", "count mode vector_path mask_path vector_error")
def connected_components(space: Space, vector_path: str) -> Result:
    """How many features a vector file has, or how many connected regions of non-zero pixels a mask has."""
    if PurePath(vector_path).suffix.lower() not in RASTER_SUFFIXES:
        return {"count": len(read_plain(space, vector_path)), "mode": "vector", "vector_path": vector_path}
    marked = np.atleast_3d(read_image(space, vector_path)) != 0
    runs = Runs.of(np.logical_or.reduce(list(np.moveaxis(marked, -1, 0))))
    count = runs.where(runs.value).count_regions()
    return {"count": count, "mode": "raster", "mask_path": vector_path, "vector_error": "It is not a vector file."}


@dora_tool(
    "vec.raster_stats",
    "analysis",
    "vector_path raster_path output_vector_path band stats feature_count min_pixels pixel_area_m2 feature_stats "
    "mean min max std",
)
def raster_stats(
    space: Space,
    vector_path: str,
    raster_path: str,
    stats: list[str] = OMITTED,
    band: int = 1,
    return_features: bool = True,
    min_pixels: int = 1,
    all_touched: bool = False,
) -> Result:
    """Statistics (mean, min, max, std) of a raster under each feature of a layer, and under all of them together.
    Features with fewer than `min_pixels` are dropped; `all_touched` counts every pixel that a feature touches."""
    stats = stats or ["mean", "min", "max"]
    if unknown := [name for name in stats if name not in _STATISTICS]:
        raise InputError(f"stats may hold {', '.join(_STATISTICS)}, but not {unknown}.")
    layer, raster = read_aware(space, vector_path), read_band(space, raster_path, band)
    paths = {"vector_path": vector_path, "raster_path": raster_path}
    if layer.empty:
        return {"feature_stats": [], "count": 0, **paths, "note": "The layer has no features."}
    if layer.crs is not None and raster.header.crs:
        layer = layer.to_crs(raster.header.crs)

    pixel_area = abs(raster.header.transform.a * raster.header.transform.e)
    rows, covered = _rows(layer, raster, stats, pixel_area, min_pixels, all_touched)
    kept = layer.iloc[[row["feature_idx"] for row in rows]]
    fields = [key for key in dict.fromkeys(key for row in rows for key in row) if key not in _NOT_WRITTEN]
    kept = kept.assign(**{key: [row.get(key) for row in rows] for key in fields})
    return {
        **paths,
        "output_vector_path": write_layer(space, kept, short_name(stem(vector_path), stem(raster_path), "stats")),
        "band": band,
        "stats": stats,
        "feature_count": len(rows),
        "min_pixels": min_pixels,
        "pixel_area_m2": pixel_area,
        **({"feature_stats": rows} if return_features else {}),
        **summary(raster.values[covered], stats),
    }


def _rows(
    layer: Layer, raster: Band, stats: list[str], pixel_area: float, min_pixels: int, all_touched: bool
) -> tuple[list[Result], Bools]:
    """A row for each feature that is kept, and the valid cells that they cover together."""
    shapes, kinds = layer.geometry.to_numpy(), layer.geom_type.tolist()
    names = {key: layer[key].to_numpy(object, na_value=None) for key in _NAMING_COLUMNS if key in layer.columns}
    found = {index: (window, cells) for index, window, cells in _cells_under(shapes, raster.header, all_touched)}
    nowhere = (slice(0, 0), slice(0, 0)), np.zeros((0, 0), dtype=bool)
    rows, covered = [], np.zeros(raster.header.shape, dtype=bool)
    for index in np.flatnonzero(~shapely.is_missing(shapes) & ~shapely.is_empty(shapes)).tolist():
        window, inside = found.get(index, nowhere)
        inside = inside & raster.valid[window]
        values = raster.values[window][inside]
        if values.size < min_pixels:
            continue
        covered[window] |= inside
        row = {"feature_idx": index, "geometry_type": kinds[index], "pixel_count": values.size}
        row["sampled_area_m2"] = values.size * pixel_area
        if kinds[index] == "Point" and index in found:
            row |= {"pixel_row": window[0].start, "pixel_col": window[1].start}
        rows.append(row | {key: column[index] for key, column in names.items()} | summary(values, stats))
    return rows, covered


def _cells_under(shapes: Geometries, header: Header, all_touched: bool) -> Iterator[tuple[int, Window, Bools]]:
    is_point = (shapely.get_type_id(shapes) == shapely.GeometryType.POINT) & ~shapely.is_empty(shapes)
    cols, rows = np.floor(apply_affine(~header.transform, *shapely.get_coordinates(shapes[is_point]).T))
    whole = np.ones((1, 1), dtype=bool)
    for index, row, col in zip(np.flatnonzero(is_point).tolist(), rows.tolist(), cols.tolist(), strict=True):
        if 0 <= row < header.shape[0] and 0 <= col < header.shape[1]:
            yield index, (slice(int(row), int(row) + 1), slice(int(col), int(col) + 1)), whole
    others = shapes.copy()
    others[is_point] = None
    yield from burn_each(others, header.shape, header.transform, all_touched=all_touched)
