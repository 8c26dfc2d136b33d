"""What lies under the cells of a grid: another grid, or polygons."""

from collections.abc import Callable

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Geometries
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile

# A finer grid is read in pieces of this size, however much of it lies under one tile.
_PIECE_PIXELS = 2048


def values_under(
    compute: Callable[[Tile], Floats], own: Grid, grid: Grid, rows: NDArray[np.intp], cols: NDArray[np.intp]
) -> Floats:
    """What `compute` gives for tiles of `own`, at the centres of some cells of `grid`; NaN outside `own`."""
    cells = np.array([cols, rows]) if own == grid else np.floor(own.to_cells(*grid.to_frame(cols + 0.5, rows + 0.5)))
    inside = np.flatnonzero(((cells >= 0) & (cells < np.array(own.shape[::-1])[:, None])).all(axis=0))
    cols, rows = cells[:, inside].astype(np.intp)
    piece_of = rows // _PIECE_PIXELS * own.shape[1] + cols // _PIECE_PIXELS
    values = np.full(cells.shape[1], np.nan, dtype=np.float32)
    for piece in np.unique(piece_of):
        here = piece_of == piece
        top, left = int(rows[here].min()), int(cols[here].min())
        window = compute(Tile(top, left, int(rows[here].max()) - top + 1, int(cols[here].max()) - left + 1))
        values[inside[here]] = window[rows[here] - top, cols[here] - left]
    return values


def cells_inside(grid: Grid, shapes: Geometries, *, touched: bool = False) -> Bools:
    """The cells whose centres lie in polygons of the frame, or that they touch at all."""
    return burn(grid.shapes_to_cells(shapes)[1] if len(shapes) else shapes, grid.whole, touched=touched)


def burn(parts: Geometries, tile: Tile, *, touched: bool = False) -> Bools:
    """As `cells_inside`, for polygons in cell coordinates."""
    from affine import Affine
    from rasterio.features import rasterize

    parts = parts[~shapely.is_empty(parts)]
    if not len(parts):
        return np.zeros(tile.shape, dtype=bool)
    corner = Affine.translation(tile.col, tile.row)
    return rasterize(parts, tile.shape, transform=corner, all_touched=touched, dtype="uint8").astype(bool)
