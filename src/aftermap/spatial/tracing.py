"""Rasters to polygons, a tile at a time."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Ints, no_geometries
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster

# Cell values (NaN for none) to codes. Cells of code 0 are not traced.
Classifier: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.uint8]]


def trace(raster: Raster, classify: Classifier, *, runner: Runner = IN_PROCESS) -> tuple[Ints, Geometries]:
    """Codes, and the polygons in the raster's frame that hold them. Polygons end at tile edges and never overlap."""
    tiles = runner.tiles(raster.grid.shape)
    traced = list(runner.map(partial(_trace_tile, raster, classify), tiles, f"Tracing {raster.title}"))
    return np.concatenate([codes for codes, _ in traced]), np.concatenate([polygons for _, polygons in traced])


def trace_codes(codes: NDArray[np.uint8], *, row: int = 0, col: int = 0) -> tuple[Ints, Geometries]:
    """Polygons in cell coordinates. Cells join along edges only: joining at corners makes invalid polygons."""
    if not codes.any():
        return np.empty(0, dtype=int), no_geometries()
    from rasterio.features import shapes

    found, points, ring_starts, polygon_starts = [], [], [0], [0]
    for polygon, code in shapes(codes, mask=codes > 0, connectivity=4):
        found.append(int(code))
        for ring in polygon["coordinates"]:
            points.extend(ring)
            ring_starts.append(len(points))
        polygon_starts.append(len(ring_starts) - 1)
    corners = np.array(points) + np.array([col, row])
    offsets = (np.array(ring_starts), np.array(polygon_starts))
    return np.array(found), shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)


def _trace_tile(raster: Raster, classify: Classifier, tile: Tile) -> tuple[Ints, Geometries]:
    codes, polygons = trace_codes(classify(raster.read(tile)), row=tile.row, col=tile.col)
    placed = raster.grid.shapes_to_frame(polygons)
    # The corners of a world projection lie off the Earth.
    on_earth = np.isfinite(shapely.length(placed))
    return codes[on_earth], placed[on_earth]
