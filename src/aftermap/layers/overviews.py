"""Every n-th cell of a large raster, for pictures. A pass that reads it anyway can leave these behind."""

import math
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.decoding import Window
from aftermap.layers.raster import Raster

_MOST_CELLS_ACROSS = 2560
_KEPT: WeakKeyDictionary[Raster, dict[int, NDArray[np.float32]]] = WeakKeyDictionary()


class Overview:
    """Of one band, filled in a tile at a time."""

    def __init__(self, raster: Raster, band: int = 0) -> None:
        self._raster, self._band, self._step = raster, band, _step(raster)
        self._cells = np.full([math.ceil(side / self._step) for side in raster.grid.shape], np.nan, dtype=np.float32)

    def add(self, tile: Tile, cells: NDArray[np.float32]) -> None:
        """`cells` are from `thinned`."""
        top, left = math.ceil(tile.row / self._step), math.ceil(tile.col / self._step)
        self._cells[top : top + cells.shape[0], left : left + cells.shape[1]] = cells

    def keep(self) -> None:
        """For as long as the raster is."""
        _KEPT.setdefault(self._raster, {})[self._band] = self._cells


def thinned(raster: Raster, band: int, tile: Tile) -> NDArray[np.float32]:
    step = _step(raster)
    return raster.read(tile, band)[-tile.row % step :: step, -tile.col % step :: step].copy()


def read_coarsely(
    raster: Raster, band: int, window: Window, shape: tuple[int, ...], runner: Runner = IN_PROCESS
) -> NDArray[np.float32] | None:
    """True values near the middles of `shape` cells laid over `window`; None where the overview is too coarse."""
    step = _step(raster)
    if step == 1 or any((high - low) / count < step for (low, high), count in zip(window, shape, strict=True)):
        return None
    if band not in _KEPT.get(raster, {}):
        overview, tiles = Overview(raster, band), raster.tiles_in_reading_order(runner)
        parts = runner.map(partial(thinned, raster, band), tiles, f"Reading {raster.title}")
        for tile, cells in zip(tiles, parts, strict=True):
            overview.add(tile, cells)
        overview.keep()
    cells = _KEPT[raster][band]
    rows, cols = (
        np.minimum(np.round((low + (np.arange(count) + 0.5) * (high - low) / count) / step), side - 1).astype(int)
        for (low, high), count, side in zip(window, shape, cells.shape, strict=True)
    )
    return cells[np.ix_(rows, cols)]


def _step(raster: Raster) -> int:
    return math.ceil(max(raster.grid.shape) / _MOST_CELLS_ACROSS)
