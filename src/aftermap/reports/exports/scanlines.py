"""Polygons burnt into a grid by cell centres, a strip at a time. The work grows with their edges, not their area."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Floats, Geometries, Ints, expand
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import STRAIGHT_DEGREES, parse_crs
from aftermap.grid.tiles import Tile
from aftermap.spatial.polygons import polygon_parts
from aftermap.spatial.rings import Rings

STRIP_ROWS = 512


@dataclass(frozen=True, eq=False)
class _Edges:
    """Those that cross the middle of a row, from row `first` up to, but without, `stop`."""

    first: Ints
    stop: Ints
    # Where each crosses its first row, and how far it moves with each row.
    x: Floats
    slope: Floats
    # 1 where a row enters a polygon, -1 where it leaves.
    turn: Ints

    def crossings(self, strip: Tile) -> tuple[Ints, Ints]:
        """In reading order: the index in the strip of the first cell past each, and the polygons over that cell."""
        near = np.flatnonzero((self.first < strip.row + strip.height) & (self.stop > strip.row))
        top = np.maximum(self.first[near], strip.row)
        owner, down = expand(np.minimum(self.stop[near], strip.row + strip.height) - top)
        edge, row = near[owner], top[owner] + down
        column = np.floor(self.x[edge] + (row - self.first[edge]) * self.slope[edge] + 0.5).clip(0, strip.width)
        order = np.argsort(cell := (row - strip.row) * strip.width + column.astype(np.int64))
        return cell[order], np.cumsum(self.turn[edge[order]], dtype=np.int64)


def burnt(
    grid: Grid, coats: Iterable[tuple[Geometries, int]], *, fill: int, within: Geometries | None = None, beyond: int = 0
) -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
    """Each cell takes the value of the last coat over its centre, and `beyond` if that is not `within`."""
    layers = [(_edges(grid, shapes), value, True) for shapes, value in coats if len(shapes)]
    layers += [] if within is None else [(_edges(grid, within), beyond, False)]
    height, width = grid.shape
    for row in range(0, height, STRIP_ROWS):
        strip = Tile(row, 0, min(STRIP_ROWS, height - row), width)
        crossings = [edges.crossings(strip) for edges, _, _ in layers]
        starts = np.sort(np.concatenate([[0], *(cells for cells, _ in crossings)]), kind="stable")
        values = np.full(len(starts), fill, dtype=np.uint8)
        for (cells, depths), (_, value, inside) in zip(crossings, layers, strict=True):
            values[(np.append(0, depths)[np.searchsorted(cells, starts, side="right")] > 0) == inside] = value
        yield strip, np.repeat(values, np.diff(starts, append=strip.height * width)).reshape(strip.shape)


def _edges(grid: Grid, shapes: Geometries) -> _Edges:
    rings = _in_cells(grid, shapes)
    (x, y), sizes = rings.points.T, np.diff(rings.starts)
    # A ring with a vertex that the grid's projection cannot hold has no area, and is left out.
    with np.errstate(invalid="ignore"):
        turns = np.repeat(-np.sign(np.nan_to_num(rings.turning_areas(), posinf=0, neginf=0)) * rings.signs, sizes)
    turns[rings.starts[1:] - 1] = 0
    rows = np.ceil(np.nan_to_num(y) - 0.5).clip(0, grid.shape[0]).astype(np.int32)
    a = np.flatnonzero((rows[:-1] != rows[1:]) & (turns[:-1] != 0))
    first, slope = np.minimum(rows[a], rows[a + 1]), (x[a + 1] - x[a]) / (y[a + 1] - y[a])
    turn = (turns[a] * np.sign(y[a + 1] - y[a])).astype(np.int8)
    return _Edges(first, np.maximum(rows[a], rows[a + 1]), x[a] + (first + 0.5 - y[a]) * slope, slope, turn)


def _in_cells(grid: Grid, shapes: Geometries) -> Rings:
    _, polygons = polygon_parts(shapes)
    turns = grid.turns_onto(shapely.bounds(polygons))
    whole = ~np.isnan(turns)
    _, cut = polygon_parts(grid.shapes_to_cells(polygons[~whole])[1])
    polygons = polygons[whole]
    if grid.crs and not parse_crs(grid.crs).is_geographic:
        long = shapely.length(polygons) > STRAIGHT_DEGREES
        polygons[long] = shapely.segmentize(polygons[long], STRAIGHT_DEGREES)
    rings = Rings.of(polygons, np.arange(len(polygons)))
    cells = grid.points_to_cells(rings.points, np.repeat(turns[whole][rings.groups], np.diff(rings.starts)))
    placed = Rings(cells, rings.starts, rings.signs, rings.groups)
    return Rings.joined([placed, Rings.of(cut, np.arange(len(cut)))])
