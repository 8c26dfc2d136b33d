"""Layers with more shapes than a page can tell apart, burnt into one image a part at a time."""

from typing import Any

import numpy as np
import shapely
from matplotlib.colors import to_rgb
from matplotlib.image import BboxImage
from scipy import ndimage

from aftermap.core.arrays import Bools, Floats, Ints, expand
from aftermap.grid.packed import Shapes, built, line_vertices, types_of
from aftermap.reports.maps.page import POINT, Page
from aftermap.reports.maps.panel import Panel
from aftermap.spatial.polygons import single_parts

_AT_ONCE = 25_000
# Specks are drawn larger than they are. They are paled so as to ink no more of a panel than this, or than they cover.
_MOST_INK = 0.03
# Lines too close to tell apart are paled, to ink no more than this of any square so many inches wide: the ground shows.
_MOST_LINE_INK, _NEIGHBOURHOOD = 0.2, 0.1


def burn_lines(page: Page, panel: Panel, lines: Shapes, colour: str, width: float) -> bool:
    """Whether any is in view. The cost grows with their length on the page, so they should be short."""
    covered = _blank(page, panel)
    for start in range(0, len(lines), _AT_ONCE):
        part = lines[start : start + _AT_ONCE]
        if (other := types_of(part) != shapely.GeometryType.LINESTRING).any():
            singles = single_parts(built(part[other]))[1]
            part = np.concatenate(
                [built(part[~other]), singles[shapely.get_dimensions(singles) < 2], shapely.get_rings(singles)]
            )
        points, owner = line_vertices(part)
        dots = _dots(page, panel, panel.place_points(points))
        steps = np.diff(dots, axis=0)
        joined = np.flatnonzero((owner[1:] == owner[:-1]) & np.isfinite(steps[:, 0] + steps[:, 1]))
        steps = steps.take(joined, axis=0)
        counts = np.maximum(np.abs(steps[:, 0]), np.abs(steps[:, 1])).astype(int)
        segment, along = expand(counts)
        _cover(covered, dots)
        shares = ((along + 1) / (counts[segment] + 1)).astype(np.float32)[:, None]
        _cover(covered, dots.take(joined[segment], axis=0) + steps.take(segment, axis=0) * shares)
    covered = _widened(page, covered, width)
    crowding = ndimage.uniform_filter(covered.astype(np.float32), max(round(_NEIGHBOURHOOD * page.dpi), 1))
    opacity = np.minimum(_MOST_LINE_INK / np.maximum(crowding, _MOST_LINE_INK), _paleness(page, width))
    return _show(page, panel, covered, colour, opacity)


def burn_points(page: Page, panel: Panel, points: Floats, colour: str, sizes: Floats, *, discs: bool) -> bool:
    """A square or a disc at each of these points of the frame."""
    covered, dots = _blank(page, panel), _dots(page, panel, panel.place_points(points))
    across = np.maximum(np.round(sizes * (POINT * page.dpi)), 1).astype(int)
    for size in np.flatnonzero(np.bincount(across)).tolist():
        _cover(centres := _blank(page, panel), dots.compress(across == size, axis=0))
        covered |= _widened(page, centres, size / POINT / page.dpi, discs=discs)
    return _show(page, panel, covered, colour, _paleness(page, sizes.max(initial=0)))


def burn_specks(page: Page, panel: Panel, points: Floats, areas: Floats, colour: str) -> bool:
    """Shapes too small to draw, at these points of the frame, and with these areas in it."""
    covered, dots = _blank(page, panel), _dots(page, panel, panel.place_points(points))
    inside, cells = _cover(covered, dots)
    covered = _widened(page, covered, 2 / POINT / page.dpi)
    shares = np.bincount(cells, areas[inside] * (page.dpi**2 / panel.frame_per_inch.prod()), covered.size)
    pale = _MOST_INK / max(covered.mean(), _MOST_INK)
    return _show(page, panel, covered, colour, shares.reshape(covered.shape).clip(pale, 1))


def _blank(page: Page, panel: Panel) -> Bools:
    return np.zeros((round(panel.box.height * page.dpi), round(panel.box.width * page.dpi)), dtype=bool)


def _dots(page: Page, panel: Panel, inches: Floats) -> Floats:
    return ((inches - (panel.box.left, panel.box.top)) * page.dpi).astype(np.float32)


def _cover(covered: Bools, dots: Floats) -> tuple[Bools, Ints]:
    """Returns which dots are inside, and their flat indices."""
    x, y = dots.T
    inside = (x >= 0) & (y >= 0) & (x < covered.shape[1]) & (y < covered.shape[0])
    cells = y[inside].astype(np.intp) * covered.shape[1] + x[inside].astype(np.intp)
    covered.ravel()[cells] = True
    return inside, cells


def _widened(page: Page, covered: Bools, width: float, *, discs: bool = False) -> Bools:
    if (across := round(width * POINT * page.dpi)) <= 1:
        return covered
    (rows, columns), middle = covered.shape, (across - 1) / 2
    wide = np.zeros((rows + across, columns + across), dtype=bool)
    for down, right in np.ndindex(across, across):
        if not discs or np.hypot(down - middle, right - middle) <= across / 2:
            wide[down : down + rows, right : right + columns] |= covered
    return wide[int(middle) :, int(middle) :][:rows, :columns]


def _paleness(page: Page, width: float) -> float:
    """A line thinner than a dot is paler instead."""
    return min(max(width * POINT * page.dpi, 0.5), 1)


def _show(page: Page, panel: Panel, covered: Bools, colour: str, opacity: float | Floats) -> bool:
    if not covered.any():
        return False
    tone = int.from_bytes(bytes(round(255 * x) for x in to_rgb(colour)), "little")
    colours = np.full(covered.shape, tone, dtype="<u4").view(np.uint8).reshape(*covered.shape, 4)
    colours[..., 3] = covered * np.asarray(255 * opacity).astype(np.uint8)
    image = DotForDot(page.bbox(panel.box), interpolation="nearest", origin="upper")
    image.set_data(colours)
    page.add(image, panel.box)
    return True


class DotForDot(BboxImage):
    """Not resampled where it already has the size at which it is drawn."""

    def make_image(self, renderer: Any, magnification: float = 1.0, unsampled: bool = False) -> Any:
        box, colours = self.get_window_extent(renderer), np.asarray(self.get_array())
        if unsampled or magnification != 1 or np.abs(np.abs(box.size[::-1]) - colours.shape[:2]).max() > 0.51:
            return super().make_image(renderer, magnification, unsampled)
        return np.ascontiguousarray(colours[::-1]), round(box.xmin), round(box.ymin), None
