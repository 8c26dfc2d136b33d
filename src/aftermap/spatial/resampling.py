"""Reading a raster on another raster's grid. For measurements only: counts would not be conserved."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats, Ints
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster

_MOST_SAMPLES_ACROSS = 4
# A finer grid is read in pieces of this size, however much of it lies under one tile.
_PIECE_CELLS = 2048
# Cells between the points that are projected, and the bend between them, in cells, from which all points are.
_MESH, _LARGEST_BEND = 16, 0.01
# A point this near a cell's edge is on it, and belongs to the later cell, whichever way it was rounded.
_ON_EDGE = 1e-6


def read_on(raster: Raster, grid: Grid, tile: Tile, band: int = 0) -> Floats:
    """The value under each cell's centre, or for a finer raster the mean at up to 4 x 4 points of the cell.

    A cell with fewer than half of its points on data has none. GDAL's warper is not used: it approximates the
    transformation window by window, so its result depends on the tiles.
    """
    if raster.grid == grid:
        return raster.read(tile, band)
    across = _samples_across(raster.grid, grid)
    total, count = np.zeros(tile.shape), np.zeros(tile.shape, dtype=np.uint8)
    for within in product((np.arange(across) + 0.5) / across, repeat=2):
        values = values_in(partial(raster.read, band=band), raster.grid, *cells_under(raster.grid, grid, tile, within))
        known = ~np.isnan(values)
        np.add(total, values, out=total, where=known)
        count += known
    return np.where(2 * count >= across**2, total / np.maximum(count, 1), np.nan)


def cells_under(source: Grid, grid: Grid, tile: Tile, within: tuple[float, ...] = (0.5, 0.5)) -> tuple[Ints, Ints]:
    """The row and column of `source` under a point of each cell of a tile; -1 or one past the last if outside it.

    Only a mesh of points is projected, and those that lie too near an edge for it to tell.
    """
    first_row, first_col = tile.row + within[0], tile.col + within[1]

    def projected(rows: Floats, cols: Floats) -> Floats:
        return np.array(source.to_cells(*grid.to_frame(cols + first_col, rows + first_row))[::-1]) + _ON_EDGE

    steps = (np.arange(0.0, side + 2 * _MESH, _MESH) for side in tile.shape)
    mesh = projected(*np.meshgrid(*steps, indexing="ij"))
    with np.errstate(invalid="ignore"):
        # Interpolation errs by about an eighth of this.
        bend = sum(np.abs(np.diff(mesh, 2, axis=axis)).max() for axis in (1, 2))
    if bend < _LARGEST_BEND:
        lines = mesh[:, :, :-1, None] + np.diff(mesh)[..., None] * (np.arange(_MESH) / _MESH)
        lines = lines.reshape(2, mesh.shape[1], -1)[:, :, : tile.width]
        places = np.diff(lines, axis=1)[:, :, None] * (np.arange(_MESH) / _MESH)[:, None]
        places += lines[:, :-1, None]
        places = places.reshape(2, -1, tile.width)[:, : tile.height]
        cells = np.floor(places - bend)
        if len(unsure := np.flatnonzero((places >= cells + (1 - bend)).any(axis=0))):
            rows, cols = np.divmod(unsure, tile.width)
            # pyproj would take a one-element array for a scalar.
            cells[:, rows, cols] = np.floor(projected(np.r_[rows, 0], np.r_[cols, 0]))[:, :-1]
    else:
        cells = np.nan_to_num(np.floor(projected(*np.indices(tile.shape))), nan=-1)
    rows, cols = (np.clip(each, -1, side).astype(np.intp) for each, side in zip(cells, source.shape, strict=True))
    return rows, cols


def values_in(compute: Callable[[Tile], Floats], grid: Grid, rows: Ints, cols: Ints) -> NDArray[np.float32]:
    """What `compute` gives for tiles of `grid`, at these cells; NaN outside the grid."""
    values = np.full(rows.shape, np.nan, dtype=np.float32)
    inside = (rows >= 0) & (rows < grid.shape[0]) & (cols >= 0) & (cols < grid.shape[1])
    if inside.any():
        values[inside] = _values_inside(compute, rows[inside], cols[inside])
    return values


def _values_inside(compute: Callable[[Tile], Floats], rows: Ints, cols: Ints) -> Floats:
    top, left = int(rows.min()), int(cols.min())
    window = Tile(top, left, int(rows.max()) - top + 1, int(cols.max()) - left + 1)
    if max(window.shape) <= _PIECE_CELLS:
        return compute(window).take((rows - top) * window.width + (cols - left))
    first = rows < top + window.height // 2 if window.height > window.width else cols < left + window.width // 2
    values = np.empty(len(rows), dtype=np.float32)
    for half in (first, ~first):
        values[half] = _values_inside(compute, rows[half], cols[half])
    return values


def _samples_across(source: Grid, target: Grid) -> int:
    row, col = np.array(target.shape) / 2
    cols, rows = source.to_cells(*target.to_frame(col + np.array([0, 1, 0]), row + np.array([0, 0, 1])))
    with np.errstate(invalid="ignore"):
        step = np.hypot(cols[1:] - cols[0], rows[1:] - rows[0]).max()
    return int(np.clip(np.round(step), 1, _MOST_SAMPLES_ACROSS)) if np.isfinite(step) else 1
