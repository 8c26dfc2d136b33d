"""An optical image as a method sees it: on the later image's grid, lined up with it, and without cloud or shadow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from aftermap.core.arrays import Bools, Floats
from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.vocabulary import OBSERVED, OPTICAL_BANDS, REFLECTANCE
from aftermap.perception import clouds, terrain
from aftermap.perception.registration import Shift, moved, shift_between
from aftermap.spatial.resampling import cells_under, read_on, values_in

Bands: TypeAlias = dict[str, Floats]
CloudMask: TypeAlias = Raster | Features | None
# Taken for a plain image of unknown scale: Sentinel-2's.
_USUAL_CELL_M = 10.0
_WINDOW, _WINDOWS_ACROSS = 256, 3
# In cells. Below the first, resampling blurs more than it mends; past the last, the georeferencing is wrong.
_SMALLEST_SHIFT, _AGREEMENT, _LARGEST_SHIFT = 0.15, 1.0, 20


@dataclass(frozen=True)
class View:
    image: Raster
    grid: Grid
    mask: CloudMask = None
    shift: Shift = Shift()  # noqa: RUF009

    @property
    def names(self) -> list[str]:
        return [band.name for band in self.image.bands]

    @property
    def finds_cloud(self) -> bool:
        """Polygons of unobserved ground need not be all of the cloud, so they do not replace the search."""
        able = self.image.unit != REFLECTANCE or set(clouds.CLOUD_BANDS) <= set(self.names)
        return able and not self.image.screen and not isinstance(self.mask, Raster)

    def read(self, tile: Tile) -> Bands:
        """Each known band, with NaN where the ground is hidden."""
        cell_m = _cell_m(self.grid)
        margin = (clouds.reach(cell_m) if self.finds_cloud else 0) + math.ceil(self.shift.cells) + 1
        padded = tile.padded(margin)
        known = [(at, name) for at, name in enumerate(self.names) if name in OPTICAL_BANDS]
        bands = {name: read_on(self.image, self.grid, padded, at) for at, name in known}
        hidden = _masked(self.mask, self.grid, padded)
        if self.finds_cloud:
            hidden |= (clouds.hidden_ground if self.image.unit == REFLECTANCE else clouds.white_ground)(bands, cell_m)
        inner = np.s_[margin:-margin, margin:-margin]
        return {name: moved(np.where(hidden, np.nan, values), self.shift)[inner] for name, values in bands.items()}


@dataclass(frozen=True)
class Views:
    after: View
    before: View | None
    assumptions: tuple[str, ...]
    warnings: tuple[str, ...]


def briefly_titled(image: Raster) -> Raster:
    """A scene of many files goes by its name and date in notes, not by the list of them."""
    if len(image.sources) < 2:
        return image
    return replace(image, sources=(), name=f"{image.name} ({image.date})" if image.date else image.name)


def views_of(image: Raster, before: Raster | None, mask: CloudMask = None, mask_before: CloudMask = None) -> Views:
    if before and mask and mask.date and mask.date == before.date != image.date:
        mask, mask_before = None, mask
    if mask_before and before and mask_before.date == image.date != before.date:
        mask_before = None
    for other in (before, mask, mask_before):
        if other:
            _check_place(image, other)
    after, earlier = View(image, image.grid, mask), View(before, image.grid, mask_before) if before else None
    assumptions: list[str] = []
    warnings: list[str] = []
    for view in filter(None, (after, earlier)):
        _note_clouds(view, assumptions, warnings)
    if earlier:
        if earlier.image.grid != image.grid:
            assumptions.append(f"{earlier.image.title} is resampled to the grid of {image.title}.")
        earlier = replace(earlier, shift=_register(after, earlier, assumptions, warnings))
    return Views(after, earlier, tuple(assumptions), tuple(warnings))


def sample_windows(grid: Grid, size: int, across: int) -> list[Tile]:
    """Up to `across` x `across` windows, spread over the grid."""
    height, width = (min(size, length) for length in grid.shape)
    rows, cols = (
        np.linspace(0, max(length - size, 0), min(across, math.ceil(length / size))).astype(int).tolist()
        for length in grid.shape
    )
    return [Tile(row, col, height, width) for row in rows for col in cols]


def _check_place(image: Raster, other: Raster | Features) -> None:
    if not image.frame.matches(other.frame):
        raise InputError(
            f"{other.title}: is in {other.frame} but {image.title} is in {image.frame}, so they cannot be compared. "
            "Give two georeferenced files, or two plain images of one size."
        )
    if isinstance(other, Raster) and not image.grid.outline().intersection(other.grid.outline()).area:
        raise InputError(f"{other.title}: does not overlap {image.title}. Give one of the same place.")


def _note_clouds(view: View, assumptions: list[str], warnings: list[str]) -> None:
    title = view.image.title
    given = [
        *(["its scene classification band"] if view.image.screen else []),
        *([view.mask.title] if view.mask else []),
    ]
    if given:
        assumptions.append(f"{title}: cloud and shadow are taken from {listing(given)}, and count as not observed.")
    if view.finds_cloud and view.image.unit == REFLECTANCE:
        assumptions.append(
            f"{title}: has no cloud mask, so cloud, snow and dark ground near cloud are told from its bands, and count "
            "as not observed. Thin cloud, smoke and the shadow of cloud outside the image can be missed."
        )
    elif view.finds_cloud:
        warnings.append(f"{title}: has no cloud mask. Only pure white is taken as cloud; shadow is not found at all.")
    elif not given:
        warnings.append(
            f"{title}: has no cloud mask, and cloud cannot be told without the {listing(clouds.CLOUD_BANDS)} bands. "
            "Any cloud or shadow is mapped as if it were ground."
        )


def _register(after: View, before: View, assumptions: list[str], warnings: list[str]) -> Shift:
    shifts = []
    for window in sample_windows(after.grid, _WINDOW, _WINDOWS_ACROSS):
        now, then = after.read(window), before.read(window)
        tried = (shift_between(then[x], now[x]) for x in ("nir", "red", "swir1", "green") if x in now and x in then)
        if found := next((shift for shift in tried if shift.reliable), None):
            shifts.append(found)
    pair = f"{before.image.title} and {after.image.title}"
    shift = _agreed(shifts)
    if not shift.reliable:
        why = "are shifted differently from place to place" if shifts else "share too little detail to be lined up"
        warnings.append(f"{pair} {why}. They are compared as they lie, so change along edges may be false.")
        return shift
    if shift.cells > _LARGEST_SHIFT:
        raise InputError(
            f"{pair} are {shift.cells:.0f} cells apart, so one is wrongly placed, and which is not known. "
            "Correct its georeferencing first."
        )
    if shift.cells < _SMALLEST_SHIFT:
        assumptions.append(f"{pair} line up to within {_SMALLEST_SHIFT:g} of a cell.")
        return Shift(reliable=True)
    # A shift that is whole to within its error is taken as whole, which keeps the image sharp.
    rows, cols = (float(round(by)) if abs(by - round(by)) < 0.05 else by for by in (shift.rows, shift.cols))
    assumptions.append(
        f"{before.image.title} is moved by {rows:+.2f} rows and {cols:+.2f} columns to match {after.image.title}."
    )
    return Shift(rows, cols, reliable=True)


def _agreed(shifts: Sequence[Shift]) -> Shift:
    """The median, if two thirds of the windows are close to it."""
    if not shifts:
        return Shift()
    points = np.array([(shift.rows, shift.cols) for shift in shifts])
    middle = np.median(points, axis=0)
    close = np.hypot(*(points - middle).T) <= _AGREEMENT
    return Shift(float(middle[0]), float(middle[1]), reliable=True) if 3 * close.sum() >= 2 * len(shifts) else Shift()


def _masked(mask: CloudMask, grid: Grid, tile: Tile) -> Bools:
    if isinstance(mask, Raster):
        clear = [value for value, name in mask.legend.items() if name == OBSERVED] or [0]
        if mask.grid == grid:
            values = mask.read(tile)
        else:
            values = values_in(mask.read, mask.grid, *cells_under(mask.grid, grid, tile))
        return ~np.isnan(values) & ~np.isin(values, clear)
    shapes = [] if mask is None else [x for x in grid.crop(tile).shapes_to_cells(mask.geometries)[1] if x.area]
    if not shapes:
        return np.zeros(tile.shape, dtype=bool)
    from affine import Affine
    from rasterio.features import rasterize

    return rasterize(shapes, tile.shape, transform=Affine.identity(), dtype="uint8").astype(bool)


def _cell_m(grid: Grid) -> float:
    a, b, c, d = terrain.ground_steps(grid, Tile(grid.shape[0] // 2, grid.shape[1] // 2, 1, 1))
    size = float(np.sqrt(np.abs(a * d - b * c)).mean())
    return size if size > 0 else _USUAL_CELL_M
