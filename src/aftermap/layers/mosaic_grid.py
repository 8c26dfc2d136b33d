"""The grid that several rasters share as a mosaic, and where each lies on it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import parse_crs
from aftermap.grid.tiles import Tile

# Of a cell. Publishers round the origins and cell sizes of their tiles.
_ALIGNED_WITHIN = 0.02
_POINTS_A_SIDE = 64


def cell_metres(grid: Grid) -> float:
    """The side of its middle cell, to three digits."""
    row, col = np.array(grid.shape) / 2
    x, y = grid.to_frame(col + np.array([0, 1, 0]), row + np.array([0, 0, 1]))
    east, north = ((x[1:] - x[0] + 180) % 360 - 180) * np.cos(np.radians(y[0])), y[1:] - y[0]
    return float(f"{111_195 * abs(east[0] * north[1] - east[1] * north[0]) ** 0.5:.3g}")


def leading(grids: Sequence[Grid]) -> Grid:
    """The grid to extend: among the finest, one in the CRS that holds the most cells, so that few are resampled."""
    sizes = [cell_metres(grid) for grid in grids]
    finest = [grid for grid, size in zip(grids, sizes, strict=True) if size <= 1.05 * min(sizes)] or grids
    cells: Counter[str | None] = Counter()
    for grid in finest:
        cells[grid.crs] += grid.shape[0] * grid.shape[1]
    return max(finest, key=lambda grid: (cells[grid.crs], grid.shape[0] * grid.shape[1]))


def outline_on(lead: Grid, grid: Grid) -> tuple[Floats, bool]:
    """Points round `grid` in the cells of `lead`, and whether its cells are cells of `lead`."""
    height, width = grid.shape
    corners = np.array([(0, 0), (width, 0), (width, height), (0, height), (0, 0)], dtype=float)
    own = np.linspace(corners[:-1], corners[1:], _POINTS_A_SIDE, endpoint=False, axis=1).reshape(-1, 2)
    assert lead.crs and grid.crs
    if grid.crs != lead.crs and not parse_crs(grid.crs).equals(parse_crs(lead.crs), ignore_axis_order=True):
        return np.column_stack(lead.to_cells(*grid.to_frame(*own.T))), False
    x, y = grid.affine @ tuple(own.T)
    if parse_crs(lead.crs).is_geographic:
        middle = (lead.affine @ (lead.shape[1] / 2, lead.shape[0] / 2))[0]
        x = x + 360 * np.round((middle - x.mean()) / 360)
    points = np.column_stack(~lead.affine @ (x, y))
    whole = own + np.round(points[0])
    return (whole, True) if np.abs(points - whole).max() < _ALIGNED_WITHIN else (points, False)


def spanning(lead: Grid, outlines: Sequence[Floats]) -> tuple[Grid, list[Tile]]:
    """The grid that holds all the outlines, and the cells of it that each reaches."""
    lows = np.array([np.floor(each.min(axis=0) + _ALIGNED_WITHIN) for each in outlines]).astype(int)
    highs = np.array([np.ceil(each.max(axis=0) - _ALIGNED_WITHIN) for each in outlines]).astype(int)
    origin = lows.min(axis=0)
    grid = lead.crop(Tile(*origin[::-1].tolist(), *(highs.max(axis=0) - origin)[::-1].tolist()))
    places = np.column_stack([(lows - origin)[:, ::-1], (highs - lows)[:, ::-1]])
    return replace(grid, pixel_size_m=None), [Tile(*place) for place in places.tolist()]


def largest_overlap(shapes: Geometries) -> float:
    """The largest share of one shape that a single other covers."""
    first, second = shapely.STRtree(shapes).query(shapes, predicate="intersects")
    first, second = shapes[first[first != second]], shapes[second[first != second]]
    return float((shapely.area(shapely.intersection(first, second)) / shapely.area(first)).max(initial=0))
