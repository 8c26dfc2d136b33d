"""Pictures of single buildings, cut from an image."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from aftermap.core.arrays import Bools, Floats, Geometries, Geometry, Ints
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster

# Debris and water lie around a building as much as on it, so the window is wider than the footprint.
_WINDOW, _LEAST_WINDOW_PX = 1.75, 32
# Anything longer is no building, and its window would not fit in memory.
_LONGEST_PX = 2500
# Fewer pixels than this show nothing of a roof.
LEAST_AREA_PX = 4
_LEAST_SEEN = 0.5


@dataclass(frozen=True, eq=False)
class View:
    """A colour image, with each footprint in its (column, row) coordinates; None for one that is not on it."""

    image: Raster
    shapes: Geometries
    # Positions of red, green and blue in `image.bands`, and the value that is shown as white.
    colours: tuple[int, ...] = (0, 1, 2)
    white: float = 255.0

    def only(self, rows: Ints) -> "View":
        return replace(self, shapes=self.shapes[rows])


@dataclass(frozen=True, eq=False)
class Crops:
    """Squares of one size: colours, which pixels are the footprint, and whether enough of it was observed."""

    pixels: NDArray[np.uint8]
    inside: Bools
    seen: Bools

    def only(self, rows: Ints) -> "Crops":
        return Crops(self.pixels[rows], self.inside[rows], self.seen[rows])


def batches(view: View, tile_size: int) -> list[Ints]:
    """The footprints that can be cut, grouped by tile so that each group is one read."""
    boxes = shapely.bounds(view.shapes)
    centres, (height, width) = (boxes[:, :2] + boxes[:, 2:]) / 2, view.image.grid.shape
    usable = np.flatnonzero(
        (shapely.area(view.shapes) >= LEAST_AREA_PX)
        & ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) <= _LONGEST_PX)
        & shapely.intersects(view.shapes, shapely.box(0, 0, width, height))
    )
    tiles = (np.clip(centres[usable], 0, (width - 1, height - 1)) // tile_size) @ (1, width)
    return [usable[tiles == tile] for tile in np.unique(tiles)]


def cut(view: View, rows: Ints, size: int) -> Crops:
    """Crops of footprints that lie near each other."""
    shapes = view.shapes[rows]
    windows = [window_of(shape) for shape in shapes]
    top, left = min(w.row for w in windows), min(w.col for w in windows)
    bottom, right = max(w.row + w.height for w in windows), max(w.col + w.width for w in windows)
    ground, valid = _read(view, Tile(top, left, bottom - top, right - left))
    pixels, inside = np.zeros((len(rows), size, size, 3), np.uint8), np.zeros((len(rows), size, size), bool)
    seen = np.zeros(len(rows), bool)
    for at, (shape, window) in enumerate(zip(shapes, windows, strict=True)):
        row, col = window.row - top, window.col - left
        part = np.s_[row : row + window.height, col : col + window.width]
        colours, known = ground[part].copy(), valid[part]
        inside[at] = _filled(shape, window, size)
        seen[at] = inside[at].any() and known[_filled(shape, window, window.width)].mean() >= _LEAST_SEEN
        if seen[at] and not known.all():
            # A black margin would be the most striking thing in the picture.
            colours[~known] = colours[known].mean(axis=0)
        pixels[at] = np.asarray(Image.fromarray(colours).resize((size, size), Image.Resampling.BICUBIC))
    return Crops(pixels, inside, seen)


def outlined(view: View, rows: Ints, size: int) -> list[Image.Image]:
    """Pictures for a person to judge, with the footprint drawn on them."""
    pictures = [Image.fromarray(pixels) for pixels in cut(view, rows, size).pixels]
    for picture, shape in zip(pictures, view.shapes[rows], strict=True):
        for ring in _rings(shape, window_of(shape), size):
            ImageDraw.Draw(picture).line(ring, fill=(255, 235, 0))
    return pictures


def window_of(shape: Geometry) -> Tile:
    left, top, right, bottom = shape.bounds
    side = round(max(_WINDOW * max(right - left, bottom - top), _LEAST_WINDOW_PX))
    return Tile(round((top + bottom - side) / 2), round((left + right - side) / 2), side, side)


def _read(view: View, tile: Tile) -> tuple[NDArray[np.uint8], Bools]:
    values: Floats = np.stack([view.image.read(tile, band) for band in view.colours], axis=-1)
    values = np.nan_to_num(values, copy=False)
    # Pure black is how pictures without a nodata value mark the edge of a swath.
    valid = np.asarray((values != 0).any(axis=-1))
    return np.clip(values * (255 / view.white), 0, 255).round().astype(np.uint8), valid


def _rings(shape: Geometry, window: Tile, size: int) -> list[list[float]]:
    rings = shapely.get_exterior_ring(shapely.get_parts(shape))
    corners = [shapely.get_coordinates(ring) - (window.col, window.row) for ring in rings if ring is not None]
    return [(each * size / window.width - 0.5).round().ravel().tolist() for each in corners]


def _filled(shape: Geometry, window: Tile, size: int) -> Bools:
    mask = Image.new("1", (size, size))
    for ring in _rings(shape, window, size):
        ImageDraw.Draw(mask).polygon(ring, fill=1)
    return np.asarray(mask)
