"""Reading a raster on another raster's grid. For measurements only: counts would not be conserved."""

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster

_MOST_SAMPLES_ACROSS = 4


def read_on(raster: Raster, grid: Grid, tile: Tile, band: int = 0) -> Floats:
    """The value under each cell's centre, or for a finer raster the mean at up to 4 x 4 points of the cell.

    A cell with fewer than half of its points on data has none. GDAL's warper is not used: it approximates the
    transformation window by window, so its result depends on the tiles.
    """
    if raster.grid == grid:
        return raster.read(tile, band)
    across = _samples_across(raster.grid, grid)
    rows, cols = np.mgrid[tile.row : tile.row + tile.height, tile.col : tile.col + tile.width].reshape(2, -1)
    total, count = np.zeros(len(rows)), np.zeros(len(rows))
    offsets = (np.arange(across) + 0.5) / across
    for down in offsets:
        for right in offsets:
            values = raster.sample(*grid.to_frame(cols + right, rows + down), band)
            total += np.nan_to_num(values)
            count += ~np.isnan(values)
    return np.where(2 * count >= across**2, total / np.maximum(count, 1), np.nan).reshape(tile.shape)


def _samples_across(source: Grid, target: Grid) -> int:
    row, col = np.array(target.shape) / 2
    cols, rows = source.to_cells(*target.to_frame(col + np.array([0, 1, 0]), row + np.array([0, 0, 1])))
    with np.errstate(invalid="ignore"):
        step = np.hypot(cols[1:] - cols[0], rows[1:] - rows[0]).max()
    return int(np.clip(np.round(step), 1, _MOST_SAMPLES_ACROSS)) if np.isfinite(step) else 1
