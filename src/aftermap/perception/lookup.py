"""What lies under the cells of a grid: another grid, or polygons."""

from collections.abc import Callable

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Ints
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.spatial.resampling import cells_under, values_in


def values_under(compute: Callable[[Tile], Floats], own: Grid, grid: Grid, rows: Ints, cols: Ints) -> Floats:
    """What `compute` gives for tiles of `own`, at the centres of some nearby cells of `grid`; NaN outside `own`."""
    if own != grid and len(rows):
        top, left = int(rows.min()), int(cols.min())
        around = Tile(top, left, int(rows.max()) - top + 1, int(cols.max()) - left + 1)
        places = (rows - top) * around.width + (cols - left)
        rows, cols = (each.take(places) for each in cells_under(own, grid, around))
    return values_in(compute, own, rows, cols)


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
