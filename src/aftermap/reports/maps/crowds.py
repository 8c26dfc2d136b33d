"""Layers with more shapes than a page can tell apart, burnt into one image a part at a time."""

import numpy as np
import shapely
from matplotlib.colors import to_rgb
from matplotlib.image import BboxImage
from scipy import ndimage

from aftermap.core.arrays import Bools, Floats, Geometries, expand
from aftermap.reports.maps.page import POINT, Page
from aftermap.reports.maps.panel import Panel
from aftermap.spatial.polygons import single_parts

_AT_ONCE = 25_000


def burn_lines(page: Page, panel: Panel, lines: Geometries, colour: str, width: float) -> bool:
    """Whether any is in view. The cost grows with their length on the page, so they should be short."""
    covered = _blank(page, panel)
    for start in range(0, len(lines), _AT_ONCE):
        part = lines[start : start + _AT_ONCE]
        if (shapely.get_type_id(part) != shapely.GeometryType.LINESTRING).any():
            part = single_parts(part)[1]
            part = np.concatenate([part[shapely.get_dimensions(part) < 2], shapely.get_rings(part)])
        points, owner = shapely.get_coordinates(part, return_index=True)
        dots = _dots(page, panel, panel.place_points(points))
        joined = np.flatnonzero((owner[1:] == owner[:-1]) & np.isfinite(np.diff(dots, axis=0)).all(axis=1))
        steps = dots[joined + 1] - dots[joined]
        counts = np.maximum(np.abs(steps[:, 0]), np.abs(steps[:, 1])).astype(int)
        segment, along = expand(counts)
        _cover(covered, dots)
        _cover(covered, dots[joined[segment]] + steps[segment] * ((along + 1) / (counts[segment] + 1))[:, None])
    return _show(page, panel, covered, colour, width)


def burn_points(page: Page, panel: Panel, points: Floats, colour: str, size: float) -> bool:
    """A square at each of these points of the frame."""
    covered = _blank(page, panel)
    _cover(covered, _dots(page, panel, panel.place_points(points)))
    return _show(page, panel, covered, colour, size)


def _blank(page: Page, panel: Panel) -> Bools:
    return np.zeros((round(panel.box.height * page.dpi), round(panel.box.width * page.dpi)), dtype=bool)


def _dots(page: Page, panel: Panel, inches: Floats) -> Floats:
    return ((inches - (panel.box.left, panel.box.top)) * page.dpi).astype(np.float32)


def _cover(covered: Bools, dots: Floats) -> None:
    x, y = dots.T
    inside = (x >= 0) & (y >= 0) & (x < covered.shape[1]) & (y < covered.shape[0])
    covered[y[inside].astype(np.intp), x[inside].astype(np.intp)] = True


def _show(page: Page, panel: Panel, covered: Bools, colour: str, width: float) -> bool:
    if not covered.any():
        return False
    dots = width * POINT * page.dpi
    if round(dots) > 1:
        covered = ndimage.maximum_filter(covered, round(dots))
    colours = np.empty((*covered.shape, 4), dtype=np.uint8)
    colours[..., :3] = np.round(np.array(to_rgb(colour)) * 255)
    # A line thinner than a dot is paler instead.
    colours[..., 3] = covered * np.uint8(255 * min(max(dots, 0.5), 1))
    image = BboxImage(page.bbox(panel.box), interpolation="nearest", origin="upper")
    image.set_data(colours)
    page.add(image, panel.box)
    return True
