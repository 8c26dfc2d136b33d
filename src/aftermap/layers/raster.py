"""A raster layer: a file that is read a tile at a time, in true units."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.grid.frames import Frame
from aftermap.grid.gdal import WARPED, gdal_cause, open_raster, zipped_address
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.decoding import LANE_CELLS, Stored, Window, is_striped, read_shared, read_stored
from aftermap.layers.layer import Layer
from aftermap.layers.vocabulary import UNUSABLE_SCENE_CLASSES

# A smaller raster is a tile or two, and has no blocks worth keeping.
_FEWEST_SHARED_CELLS = 2**21


@dataclass(frozen=True)
class Band:
    """One band of the file, counted from 1. True value = stored value x scale + offset."""

    index: int = 1
    name: str = ""
    scale: float = 1.0
    offset: float = 0.0
    # Stored values that mean no data, beyond those the file itself masks.
    nodata: tuple[float, ...] = ()
    # A stored 0 is a true 0 whatever the offset, as in years counted from 2000 with 0 for never.
    zero_stays: bool = False
    # True values are cut to this range.
    limits: tuple[float, float] | None = None
    # Its own file, where a scene has one for each band. It covers the same ground, perhaps in larger cells.
    path: str | None = None
    # Its variable, in a NetCDF file of several.
    variable: str | None = None
    # Where its file is an archive: the archives inside that lead to its raster, then that.
    member: tuple[str, ...] = ()
    # Placed by its file's control points as it is read.
    warped: bool = False

    def address(self, path: str) -> str:
        """What GDAL opens, where `path` is the raster's file."""
        stored = zipped_address(self.path or path, self.member)
        return WARPED * self.warped + (f'NETCDF:"{stored}":{self.variable}' if self.variable else stored)


@dataclass(frozen=True)
class Statistics:
    """Over valid cells. The three values are None if there is no such cell."""

    count: int
    min: float | None
    max: float | None
    mean: float | None


@dataclass(frozen=True, kw_only=True, eq=False)
class Raster(Layer):
    kind: ClassVar[str] = "raster"
    path: str
    grid: Grid
    bands: tuple[Band, ...] = (Band(),)
    unit: str | None = None
    # Cell value to class name.
    legend: Mapping[int, str] = field(default_factory=dict)
    # What a gap inside the grid stands for, where that is known: 0 in a depth grid that leaves dry cells empty.
    gap_value: float | None = None
    # A band of Sentinel-2 scene classes: where it shows cloud or shadow, every band has no data.
    screen: Band | None = None
    # The stored values of its one band, for a format that GDAL does not read.
    cells: NDArray[np.float32] | None = field(default=None, repr=False)
    # What each row's values are multiplied by: the area of its cells, which turns a density into counts.
    row_factors: Floats | None = field(default=None, repr=False)

    @property
    def frame(self) -> Frame:
        return self.grid.frame

    def read(self, tile: Tile | None = None, band: int = 0, *, fill_gaps: bool = True) -> NDArray[np.float32]:
        """True values of `bands[band]`; NaN where there is no data, and past the grid's edge.

        Single precision is deliberate: a stored 0.1 then equals a threshold of 0.1 instead of exceeding it.
        """
        tile = tile or self.grid.whole
        top, left = max(tile.row, 0), max(tile.col, 0)
        bottom, right = min(tile.row + tile.height, self.grid.shape[0]), min(tile.col + tile.width, self.grid.shape[1])
        if top >= bottom or left >= right:
            return np.full(tile.shape, np.nan, dtype=np.float32)
        inside = self._true_values(self.bands[band], ((top, bottom), (left, right)))
        if fill_gaps and self.gap_value is not None:
            inside[np.isnan(inside)] = self.gap_value
        if inside.shape == tile.shape:
            return inside
        values = np.full(tile.shape, np.nan, dtype=np.float32)
        values[top - tile.row : bottom - tile.row, left - tile.col : right - tile.col] = inside
        return values

    def tiles_in_reading_order(self, runner: Runner) -> list[Tile]:
        """The runner's tiles, so ordered that the blocks under their margins are still at hand."""
        tiles, band = runner.tiles(self.grid.shape), self.bands[0]
        path = band.path or self.path
        if self.grid.shape[1] <= LANE_CELLS or self.cells is not None or is_striped(path, band.address(path)):
            return tiles
        return sorted(tiles, key=lambda tile: tile.col // LANE_CELLS)

    def _true_values(self, band: Band, window: Window) -> NDArray[np.float32]:
        stored, hidden = self._stored(band, window)
        missing = [] if hidden is None else [hidden]
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = (band.scale, band.offset) != (1, 0)
            values = stored.astype(np.float64) * band.scale + band.offset if scaled else stored
            values = values.astype(np.float32, copy=False)
            if scaled or stored.dtype.kind == "f":
                missing.append(np.isinf(values))
            missing += [stored == _comparable(value, stored) for value in band.nodata]
        if self.row_factors is not None:
            values = (values * self.row_factors[slice(*window[0]), None]).astype(np.float32)
        if band.zero_stays:
            values[stored == 0] = 0
        if band.limits:
            np.clip(values, *band.limits, out=values)
        if self.screen:
            classes, unclassed = self._stored(self.screen, window)
            missing += [np.isin(classes, UNUSABLE_SCENE_CLASSES), *([] if unclassed is None else [unclassed])]
        for cells in missing:
            if cells.any():
                values[cells] = np.nan
        return values

    def _stored(self, band: Band, window: Window) -> Stored:
        """The values are the caller's own."""
        if self.cells is not None:
            return self.cells[slice(*window[0]), slice(*window[1])].copy(), None
        from rasterio.errors import RasterioError

        path = band.path or self.path
        try:
            if band.path is None:
                return self._decoded(band, window)
            with open_raster(band.address(path)) as dataset:
                shape = dataset.shape
            if shape == self.grid.shape:
                return self._decoded(band, window)
            rows, cols = (
                (2 * np.arange(*span) + 1) * theirs // (2 * ours)
                for span, theirs, ours in zip(window, shape, self.grid.shape, strict=True)
            )
            values, hidden = self._decoded(band, ((int(rows[0]), int(rows[-1]) + 1), (int(cols[0]), int(cols[-1]) + 1)))
            nearest = np.ix_(rows - rows[0], cols - cols[0])
            return values[nearest], None if hidden is None else hidden[nearest]
        except RasterioError as error:
            raise InputError(f"{path}: cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error

    def _decoded(self, band: Band, window: Window) -> Stored:
        path = band.path or self.path
        if self.grid.shape[0] * self.grid.shape[1] >= _FEWEST_SHARED_CELLS:
            beside = [each.index for each in self.bands if each.address(self.path) == band.address(path)]
            if stored := read_shared(path, band.address(path), band.index, window, beside):
                return stored
        with open_raster(band.address(path)) as dataset:
            return read_stored(dataset, band.index, window)

    def sample(self, x: Floats, y: Floats, band: int = 0, *, runner: Runner = IN_PROCESS) -> NDArray[np.float32]:
        """The value of the cell under each point of the frame; NaN outside the grid."""
        cols, rows = np.floor(self.grid.to_cells(x, y))
        inside = np.flatnonzero((cols >= 0) & (cols < self.grid.shape[1]) & (rows >= 0) & (rows < self.grid.shape[0]))
        cells = np.column_stack([rows[inside], cols[inside]]).astype(np.int64)
        tile_of = (cells // runner.tile_size) @ np.array([self.grid.shape[1], 1])
        order = np.argsort(tile_of, kind="stable")
        groups = [group for group in np.split(order, np.flatnonzero(np.diff(tile_of[order])) + 1) if len(group)]
        values = np.full(len(cols), np.nan, dtype=np.float32)
        found = runner.map(
            partial(_values_at, self, band), [cells[group] for group in groups], f"Sampling {self.title}"
        )
        for group, group_values in zip(groups, found, strict=True):
            values[inside[group]] = group_values
        return values

    def statistics(self, band: int = 0, *, runner: Runner = IN_PROCESS) -> Statistics:
        """Of the cells that the file holds: filled gaps are left out."""
        if band == 0 and self in KNOWN_STATISTICS:
            return KNOWN_STATISTICS[self]
        tiles = runner.tiles(self.grid.shape)
        parts = [part for part in runner.map(partial(_tile_totals, self, band), tiles, f"Reading {self.title}") if part]
        if not parts:
            return Statistics(0, None, None, None)
        counts, lows, highs, sums = zip(*parts, strict=True)
        return Statistics(sum(counts), min(lows), max(highs), sum(sums) / sum(counts))

    def card(self) -> Card:
        return Card(
            kind=self.kind,
            name=self.name,
            role=self.role,
            frame=self.frame,
            date=self.date,
            unit=self.unit,
            legend=tuple(dict.fromkeys(self.legend.values())),
            bands=tuple(band.name for band in self.bands),
            grid=self.grid,
        )

    def summary(self) -> dict[str, Any]:
        return {"shape": list(self.grid.shape), "unit": self.unit, **vars(self.statistics())}


# Of the first band, left by whatever wrote the raster, so that it is not read again only to be described.
KNOWN_STATISTICS: WeakKeyDictionary[Raster, Statistics] = WeakKeyDictionary()


def _comparable(value: float, stored: NDArray[Any]) -> float:
    """Whole numbers are compared as such, which spares a copy of the cells in double precision."""
    return int(value) if stored.dtype.kind in "iu" and float(value).is_integer() else float(value)


def _values_at(raster: Raster, band: int, cells: NDArray[np.int64]) -> NDArray[np.float32]:
    first, last = cells.min(axis=0), cells.max(axis=0)
    window = raster.read(Tile(*first.tolist(), *(last - first + 1).tolist()), band)
    return window[tuple((cells - first).T)]


def _tile_totals(raster: Raster, band: int, tile: Tile) -> tuple[int, float, float, float] | None:
    values = raster.read(tile, band, fill_gaps=False)
    valid = values[~gaps] if (gaps := np.isnan(values)).any() else values.ravel()
    if not valid.size:
        return None
    # Through text, so that a stored 0.1 is reported as 0.1.
    return valid.size, float(str(valid.min())), float(str(valid.max())), float(valid.sum(dtype=np.float64))


def write_geotiff(
    path: Path,
    grid: Grid,
    tiles: Iterable[tuple[Tile, NDArray[Any]]],
    *,
    dtype: str,
    nodata: float | None,
    tags: Mapping[str, str] | None = None,
    colours: Mapping[int, tuple[int, int, int, int]] | None = None,
) -> None:
    """Write one band, a tile at a time and atomically."""
    placed = {"crs": grid.crs, "transform": grid.affine} if grid.crs else {}
    layout = {"driver": "GTiff", "count": 1, "tiled": True, "compress": "deflate", "bigtiff": "if_safer"}
    if np.dtype(dtype).kind == "f":
        # Measurements hardly shrink further, and compressing them is the one part that is not done in parallel.
        layout["zlevel"] = 1
    height, width = grid.shape
    with (
        atomic_path(path) as unfinished,
        open_raster(
            unfinished, "w", height=height, width=width, dtype=dtype, nodata=nodata, **placed, **layout
        ) as dataset,
    ):
        dataset.update_tags(**(tags or {}))
        if colours:
            dataset.write_colormap(1, colours)
        for tile, values in tiles:
            dataset.write(values, 1, window=((tile.row, tile.row + tile.height), (tile.col, tile.col + tile.width)))
