"""Several rasters that are read as one, a tile at a time. Nothing is copied, and only the files under a tile open."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.raster import Raster

Cells: TypeAlias = NDArray[np.float32]
# Which value an overlap keeps. `agreeing` is for counts: two that differ are an error.
Overlap: TypeAlias = Literal["first", "highest", "worst_class", "agreeing"]
# Cells between the points that are projected exactly. Over so few, the rest is straight to within a hair.
_MESH = 16


@dataclass(frozen=True, kw_only=True)
class Member:
    raster: Raster
    # The cells of the mosaic that it may reach. If `aligned`, these are its own cells.
    place: Tile
    aligned: bool
    # Its band for each of the mosaic's.
    bands: tuple[int, ...]
    # Its class values that the mosaic's legend has under another.
    recoded: tuple[tuple[int, int], ...] = ()
    to_decibels: bool = False

    def read_on(self, grid: Grid, tile: Tile, band: int, fill_gaps: bool) -> Cells:
        if self.aligned:
            own = Tile(tile.row - self.place.row, tile.col - self.place.col, *tile.shape)
            values = self.raster.read(own, self.bands[band], fill_gaps=fill_gaps)
        else:
            values = self._nearest(grid, tile, self.bands[band], fill_gaps)
        for cells, value in [(values == old, new) for old, new in self.recoded]:
            values[cells] = value
        if self.to_decibels:
            values = 10 * np.log10(np.where(values > 0, values, np.float32(np.nan)))
        return values

    def _nearest(self, grid: Grid, tile: Tile, band: int, fill_gaps: bool) -> Cells:
        cols, rows = map(np.floor, _centres_on(self.raster.grid, grid, tile))
        height, width = self.raster.grid.shape
        inside = (cols >= 0) & (cols < width) & (rows >= 0) & (rows < height)
        values = np.full(tile.shape, np.nan, dtype=np.float32)
        if inside.any():
            rows, cols = rows[inside].astype(np.int32), cols[inside].astype(np.int32)
            top, left = int(rows.min()), int(cols.min())
            window = Tile(top, left, int(rows.max()) - top + 1, int(cols.max()) - left + 1)
            values[inside] = self.raster.read(window, band, fill_gaps=fill_gaps)[rows - top, cols - left]
        return values


@dataclass(frozen=True, kw_only=True, eq=False)
class Mosaic(Raster):
    """Its `path` is a description, and no file."""

    members: tuple[Member, ...]
    overlap: Overlap
    # For `worst_class`: the legend's values, each of which wins over those before it.
    ranking: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        return self.path

    def read(self, tile: Tile | None = None, band: int = 0, *, fill_gaps: bool = True) -> Cells:
        tile = tile or self.grid.whole
        values = np.full(tile.shape, np.nan, dtype=np.float32)
        inside = _common(tile, self.grid.whole)
        for member in self.members if inside else ():
            if inside and (part := _common(inside, member.place)):
                top, left = part.row - tile.row, part.col - tile.col
                held = values[top : top + part.height, left : left + part.width]
                if (empty := np.isnan(held)).all():
                    held[:] = member.read_on(self.grid, part, band, fill_gaps)
                elif self.overlap != "first" or empty.any():
                    added = member.read_on(self.grid, part, band, fill_gaps)
                    np.copyto(held, added, where=empty | self._wins(added, held, member, part))
        return values

    def tiles_in_reading_order(self, runner: Runner) -> list[Tile]:
        return runner.tiles(self.grid.shape)

    def _wins(self, added: Cells, held: Cells, member: Member, part: Tile) -> NDArray[np.bool_] | bool:
        if self.overlap == "first":
            return False
        if self.overlap == "worst_class":
            return self._rank(added) > self._rank(held)
        if self.overlap == "agreeing" and (clash := (added > 0) & (held > 0) & ~np.isclose(added, held, 1e-4)).any():
            row, col = np.argwhere(clash)[0]
            x, y = self.grid.to_frame(np.array([part.col + col + 0.5]), np.array([part.row + row + 0.5]))
            raise InputError(
                f"{member.raster.title}: overlaps another {self.role} file and disagrees with it: {added[row, col]:g} "
                f"against {held[row, col]:g} at longitude {x[0]:.4f}, latitude {y[0]:.4f}. Counts cannot be joined "
                f"then. Choose one with --layer {self.role}=PATH, or cut the files so that they do not overlap."
            )
        return added > held

    def _rank(self, values: Cells) -> NDArray[np.int16]:
        """A value that the legend lacks ranks highest, so that it is met and reported."""
        ranks = np.where(np.isnan(values), -1, len(self.ranking)).astype(np.int16)
        for rank, value in enumerate(self.ranking):
            ranks[values == value] = rank
        return ranks


def _common(first: Tile, second: Tile) -> Tile | None:
    top, left = max(first.row, second.row), max(first.col, second.col)
    height = min(first.row + first.height, second.row + second.height) - top
    width = min(first.col + first.width, second.col + second.width) - left
    return Tile(top, left, height, width) if height > 0 and width > 0 else None


def _centres_on(source: Grid, grid: Grid, tile: Tile) -> tuple[Floats, Floats]:
    """The columns and rows of `source` under a tile's cells. The mesh is the grid's, so tiling changes nothing."""
    rows, cols = np.arange(tile.row, tile.row + tile.height), np.arange(tile.col, tile.col + tile.width)
    down, across = (np.arange(each[0] // _MESH, each[-1] // _MESH + 2) * _MESH for each in (rows, cols))
    mesh = np.array(source.to_cells(*grid.to_frame(*np.meshgrid(across + 0.5, down + 0.5))))
    # Far longer steps than the cells allow mean that the mesh straddles a cut or the edge of a projection.
    with np.errstate(invalid="ignore"):
        if not all((np.abs(np.diff(mesh, axis=axis)) < 4 * _MESH).all() for axis in (1, 2)):
            return source.to_cells(*grid.to_frame(*np.meshgrid(cols + 0.5, rows + 0.5)))
    at, share = (cols - across[0]) // _MESH, cols % _MESH / _MESH
    lines = mesh[:, :, at] + np.diff(mesh, axis=2)[:, :, at] * share
    at, share = (rows - down[0]) // _MESH, (rows % _MESH / _MESH)[:, None]
    centres = np.diff(lines, axis=1)[:, at]
    centres *= share
    centres += lines[:, at]
    return centres[0], centres[1]
