"""Ground where floodwater cannot stand: steep, or high above the nearest drainage."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats, Geometry
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster
from aftermap.perception import terrain
from aftermap.perception.lookup import values_under

# The limits of the Alaska Satellite Facility's water maps, whose streams begin at 100 cells of 30 m.
MAX_SLOPE_DEGREES, MAX_HEIGHT_M = 15.0, 15.0
_STREAM_CATCHMENT_M2 = 100 * 30.0**2
# Drainage is not local, so it is worked out whole, on a DEM thinned to this many cells.
_MOST_CELLS = 1_000_000


@dataclass(frozen=True)
class Uplands:
    dem: Raster
    grid: Grid
    high: Bools

    def hold(self, grid: Grid, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> Floats:
        """For these cells of `grid`: 1 on steep or high ground, 0 on other ground, NaN where the DEM has no data."""
        slopes = values_under(partial(_slopes, self.dem), self.dem.grid, grid, rows, cols)
        high = values_under(self._high, self.grid, grid, rows, cols)
        return np.where(np.isnan(slopes), np.nan, (slopes > MAX_SLOPE_DEGREES) | (high == 1))

    def _high(self, tile: Tile) -> Floats:
        return self.high[tile.row : tile.row + tile.height, tile.col : tile.col + tile.width].astype(np.float32)


def find_uplands(dem: Raster, ground: Geometry) -> Uplands | None:
    """None if the DEM has no height under `ground`."""
    from scipy import ndimage

    found = heights_under(dem, np.array([ground]), most_cells=_MOST_CELLS, margin=32)
    if found is None:
        return None
    grid, heights = found
    above = height_above_drainage(heights, cell_size_m(grid) ** 2)
    # A cell beside low ground may be partly low itself.
    return Uplands(dem, grid, ndimage.minimum_filter(np.nan_to_num(above), 3) > MAX_HEIGHT_M)


def heights_under(
    dem: Raster, shapes: NDArray[np.object_], *, most_cells: int, margin: int
) -> tuple[Grid, Floats] | None:
    """The part of the DEM around `shapes`, thinned if need be; None if it has no data there."""
    _, parts = dem.grid.shapes_to_cells(shapes)
    if shapely.is_empty(parts).all():
        return None
    left, top, right, bottom = shapely.total_bounds(parts)
    top, left = max(math.floor(top) - margin, 0), max(math.floor(left) - margin, 0)
    height = min(math.ceil(bottom) + margin, dem.grid.shape[0]) - top
    width = min(math.ceil(right) + margin, dem.grid.shape[1]) - left
    if height <= 0 or width <= 0:
        return None
    step = math.ceil(math.sqrt(height * width / most_cells)) | 1  # Odd, so that a kept cell is a centre.
    strip = step * max(1, most_cells // (width * step))
    heights = np.vstack(
        [
            dem.read(Tile(top + row, left, min(strip, height - row), width))[
                step // 2 :: step, step // 2 :: step
            ].copy()
            for row in range(0, height, strip)
        ]
    )
    if np.isnan(heights).all():
        return None
    grid = dem.grid.crop(Tile(top, left, height, width))
    a, b, c, d, e, f = grid.transform
    transform = (a * step, b * step, c, d * step, e * step, f)
    size = grid.pixel_size_m and grid.pixel_size_m * step
    return replace(grid, shape=(len(heights), heights.shape[1]), transform=transform, pixel_size_m=size), heights


def cell_size_m(grid: Grid) -> float:
    """The side of a square as large as the middle cell."""
    east, north, down_east, down_north = terrain.ground_steps(grid, Tile(grid.shape[0] // 2, grid.shape[1] // 2, 1, 1))
    return math.sqrt(np.abs(east * down_north - north * down_east).sum())


def height_above_drainage(heights: Floats, cell_m2: float) -> Floats:
    """Each cell's height over the first stream that it drains to, or over the place where it leaves the DEM."""
    downstream, order = _flow(heights)
    outside = heights.size
    catchment, receivers = [1] * (outside + 1), downstream.tolist()
    for cell in order[:0:-1].tolist():
        catchment[receivers[cell]] += catchment[cell]
    ends = (np.array(catchment) * cell_m2 >= _STREAM_CATCHMENT_M2) | (downstream == outside)
    base = np.where(ends, np.arange(outside + 1), downstream)
    while not np.array_equal(further := base[base], base):
        base = further
    return np.maximum(heights - heights.ravel()[base[:-1]].reshape(heights.shape), 0)


def _flow(heights: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each cell drains to, and the cells from downstream up. One more cell stands for all that is outside.

    A minimum spanning tree leads every cell out over its lowest pass, so pits and flats need no filling.
    """
    from scipy import ndimage, sparse
    from scipy.sparse import csgraph

    known, outside = ~np.isnan(heights), heights.size
    index = np.arange(outside, dtype=np.int32).reshape(heights.shape)
    level = heights.ravel().astype(float) - np.nanmin(heights) + 1
    pairs = [(index[:, :-1], index[:, 1:]), (index[:-1], index[1:])]
    pairs += [(index[:-1, :-1], index[1:, 1:]), (index[:-1, 1:], index[1:, :-1])]
    first, second = (np.concatenate([pair[side].ravel() for pair in pairs]) for side in (0, 1))
    both = known.ravel()[first] & known.ravel()[second]
    lengths = np.repeat(np.sqrt([1, 1, 2, 2]), [pair[0].size for pair in pairs])[both]
    first, second = first[both], second[both]
    # Of a cell's ways down, the steepest costs least.
    costs = np.maximum(level[first], level[second]) - 1e-6 * abs(level[first] - level[second]) / lengths
    rim = index[known & ~ndimage.binary_erosion(known, np.ones((3, 3), dtype=bool))]
    ends = np.r_[first, rim], np.r_[second, np.full(len(rim), outside, dtype=np.int32)]
    graph = sparse.coo_matrix((np.r_[costs, level[rim]], ends), shape=(outside + 1, outside + 1))
    order, downstream = csgraph.breadth_first_order(csgraph.minimum_spanning_tree(graph), outside, directed=False)
    return np.where(downstream < 0, outside, downstream), order


def _slopes(dem: Raster, tile: Tile) -> Floats:
    return terrain.slope(*terrain.gradient(dem.read(tile.padded(1)), terrain.ground_steps(dem.grid, tile)))
