"""Rasters to polygons, a tile at a time."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, Ints, no_geometries
from aftermap.core.limits import require
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.spatial.run_outlines import outline
from aftermap.spatial.runs import Runs

# Cell values (NaN for none) to codes, each by itself. Cells of code 0 are not traced.
Classifier: TypeAlias = Callable[[NDArray[np.float32]], NDArray[np.uint8]]


def trace(raster: Raster, classify: Classifier, *, runner: Runner = IN_PROCESS) -> tuple[Ints, Geometries]:
    """Codes, and the polygons in the raster's frame that hold them. Polygons end at tile edges and never overlap."""
    tiles = runner.tiles(raster.grid.shape)
    traced, patches, vertices = [], 0, 0
    for codes, polygons in runner.map(partial(_trace_tile, raster, classify), tiles, f"Tracing {raster.title}"):
        traced.append((codes, polygons))
        patches, vertices = patches + len(polygons), vertices + int(shapely.get_num_coordinates(polygons).sum())
        require("features", patches, f"{raster.title}, as polygons", or_more=True)
        require("vertices", vertices, f"{raster.title}, as polygons", or_more=True)
    return np.concatenate([codes for codes, _ in traced]), np.concatenate([polygons for _, polygons in traced])


def trace_codes(codes: NDArray[np.integer], *, row: int = 0, col: int = 0) -> tuple[Ints, Geometries]:
    """Polygons in cell coordinates. Cells join along edges only: joining at corners makes invalid polygons."""
    return _trace_runs(Runs.of(codes), row, col)


def _trace_runs(runs: Runs, row: int, col: int) -> tuple[Ints, Geometries]:
    if not len(runs := runs.where(runs.value > 0)):
        return np.empty(0, dtype=int), no_geometries()
    found = outline(runs)
    corners, offsets = found.corners + np.array([col, row], dtype=float), (found.ring_starts, found.polygon_starts)
    return found.values.astype(int), shapely.from_ragged_array(shapely.GeometryType.POLYGON, corners, offsets)


def _coded_runs(raster: Raster, classify: Classifier, tile: Tile) -> Runs:
    values = raster.read(tile)
    if not raster.legend:
        return Runs.of(classify(values))
    # Classes come in runs, which are classified once each. As bits, NaN equals NaN.
    runs = Runs.of(values.view(np.uint32))
    return runs.recoded(classify(runs.value.view(np.float32)))


def _trace_tile(raster: Raster, classify: Classifier, tile: Tile) -> tuple[Ints, Geometries]:
    codes, polygons = _trace_runs(_coded_runs(raster, classify, tile), tile.row, tile.col)
    placed = raster.grid.shapes_to_frame(polygons)
    # The corners of a world projection lie off the Earth.
    on_earth = np.isfinite(shapely.length(placed))
    return codes[on_earth], placed[on_earth]
