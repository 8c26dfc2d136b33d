"""The exact sum of a raster's cells inside rings, a partly covered cell counting by its covered fraction.

By Green's theorem, it is the integral along the rings of the running sum of each row. So the work grows with the length
of the outlines, whatever their number and the ground inside them.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats, Ints, expand
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import STRAIGHT_DEGREES, parse_crs
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.spatial.polygons import polygon_parts
from aftermap.spatial.rings import Rings

# Cell values, NaN for none, to the layers of weights that are summed. None may be NaN.
Weigh = Callable[[NDArray[Any]], list[NDArray[Any]]]
# What is left of terms that cancel, as around a hole that holds all there is.
_ROUNDING = 1e-13
_JOB_VERTICES = 600_000


def sums_within(raster: Raster, rings: Rings, count: int, weigh: Weigh, *, runner: Runner = IN_PROCESS) -> Floats:
    """For each layer of weights, the sum in each of `count` groups. `rings` are in cell coordinates."""
    boxes, jobs = rings.boxes(), []
    tiles = runner.tiles(raster.grid.shape)
    rows = {(tile.row, tile.height) for tile in tiles}
    in_row = {row: np.flatnonzero((boxes[:, 3] > row) & (boxes[:, 1] < row + height)) for row, height in rows}
    for tile in tiles:
        near = in_row[tile.row]
        near = near[(boxes[near, 2] > tile.col) & (boxes[near, 0] < tile.col + tile.width)]
        jobs += [(tile, part) for part in rings.take(near).chunks(_JOB_VERTICES)]
    totals = np.zeros((2, len(weigh(np.zeros((1, 1)))), count))
    for groups, found in runner.map(partial(_sum_tile, raster, weigh), jobs, f"Measuring {raster.title}"):
        totals[:, :, groups] += found
    sums, terms = totals
    return np.where(np.abs(sums) > _ROUNDING * terms, sums, 0)


def rings_to_cells(rings: Rings, grid: Grid) -> Rings:
    """As `Grid.shapes_to_cells`. Only rings that must be cut, or would bend, become geometry."""
    turns = grid.turns_onto(rings.boxes())
    if grid.crs and not parse_crs(grid.crs).is_geographic:
        long = np.hypot(*np.diff(rings.points, axis=0).T) > STRAIGHT_DEGREES
        turns[rings.sums(long) > 0] = np.nan
    plain, other = rings, rings.take(np.flatnonzero(np.isnan(turns)))
    if len(other):
        plain, turns = rings.take(np.flatnonzero(~np.isnan(turns))), turns[~np.isnan(turns)]
    plain = replace(plain, points=grid.points_to_cells(plain.points, np.repeat(turns, np.diff(plain.starts))))
    if not len(other):
        return plain
    owner, shapes = grid.shapes_to_cells(other.polygons(with_holes=False))
    part, polygons = polygon_parts(shapes)
    cut = Rings.of(polygons, owner[part])
    cut = replace(cut, signs=cut.signs * other.signs[cut.groups], groups=other.groups[cut.groups])
    both = Rings.joined([plain, cut])
    return both.take(np.flatnonzero(np.isfinite(both.boxes()).all(axis=1)))


def _sum_tile(raster: Raster, weigh: Weigh, job: tuple[Tile, Rings]) -> tuple[Ints, Floats]:
    """The groups in the tile; and for each its sums, and the sums of their terms' sizes."""
    tile, rings = job
    weights = [layer.astype(float) for layer in weigh(raster.read(tile))]
    before = [np.cumsum(layer, axis=1) - layer for layer in weights]
    groups, numbers = np.unique(rings.groups, return_inverse=True)
    totals = np.zeros((2, len(weights), len(groups)))
    for chunk in replace(rings, groups=numbers).chunks():
        ring, cell, across, down = _stretches(chunk, tile)
        down *= (chunk.signs * np.sign(chunk.turning_areas()))[ring]
        group = chunk.groups[ring]
        for at, (layer, running) in enumerate(zip(weights, before, strict=True)):
            terms = (running.take(cell) + layer.take(cell) * across) * down
            totals[0, at] += np.bincount(group, terms, len(groups))
            totals[1, at] += np.bincount(group, np.abs(terms), len(groups))
    return groups, totals


def _stretches(rings: Rings, tile: Tile) -> tuple[Ints, Ints, Floats, Floats]:
    """Edges cut at every cell: the ring, the cell, how far across it the middle lies, and the rows gone down. What
    lies beside the tile is pressed against its side."""
    x, y = rings.points[:, 0] - tile.col, rings.points[:, 1] - tile.row
    clipped = np.clip(y, 0, tile.height)
    moving = clipped[:-1] != clipped[1:]
    moving[rings.starts[1:-1] - 1] = False
    first = np.flatnonzero(moving)
    ring = np.repeat(np.arange(len(rings)), np.diff(rings.starts))[first]

    edge, row, top, bottom = _cut(clipped[first], clipped[first + 1], tile.height)
    start = first[edge]
    slope = ((x[first + 1] - x[first]) / (y[first + 1] - y[first]))[edge]
    down = (bottom - top) * np.sign(y[start + 1] - y[start])
    x_top, x_bottom = x[start] + (top - y[start]) * slope, x[start] + (bottom - y[start]) * slope

    part, col, left, right = _cut(x_top, x_bottom, tile.width)
    width = np.abs(x_bottom - x_top)[part]
    share = np.divide(right - left, width, out=np.ones(len(part)), where=width > 0)
    col = np.clip(col, 0, tile.width - 1)
    return ring[edge[part]], row[part] * tile.width + col, np.clip((left + right) / 2 - col, 0, 1), down[part] * share


def _cut(one: Floats, other: Floats, size: int) -> tuple[Ints, Ints, Floats, Floats]:
    """Intervals cut at the whole numbers from 0 to `size`: which one, its unit, and the ends of each piece."""
    low, high = np.minimum(one, other), np.maximum(one, other)
    first = np.clip(np.floor(low), -1, size).astype(np.int64)
    last = np.maximum(np.clip(np.ceil(high) - 1, -1, size).astype(np.int64), first)
    owner, position = expand(last - first + 1)
    unit = first[owner] + position
    return owner, unit, np.where(position == 0, low[owner], unit), np.where(unit == last[owner], high[owner], unit + 1)
