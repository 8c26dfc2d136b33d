"""Placing names so that none collides with another, or with a symbol."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import shapely
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from aftermap.core.arrays import Floats
from aftermap.reports.maps.description import Names
from aftermap.reports.maps.page import POINT, Box, Page
from aftermap.reports.maps.panel import Panel, middles

_NAMES_PER_SQUARE_INCH = 1.1
_MOST_TRIED = 400
_LONGEST = 40
# Among so many shapes, a name may cover specks.
_MANY_AVOIDED = 10_000
# Square inches of a region in view, below which it is not named.
_LEAST_REGION = 0.06
_PADDING, _DOT = 0.025, 0.018
# Where a name is tried, around its point: across and down.
_SIDES = ((0, -1), (0, 1), (1, 0), (-1, 0), (1, -1), (-1, -1), (1, 1), (-1, 1))


def paint_names(page: Page, panel: Panel, layers: list[Names], taken: list[Box]) -> None:
    """Earlier layers come first. A name is written once in a panel."""
    written: set[str] = set()
    lettered: list[Box] = []
    most = _NAMES_PER_SQUARE_INCH * panel.box.width * panel.box.height
    for layer in layers:
        near = panel.near(layer.avoided_bounds)
        if near.sum() > _MANY_AVOIDED:
            near &= panel.spans(layer.avoided_bounds) > _DOT
        avoided = shapely.STRtree(layer.avoid[near])
        for text, (x, y), region in _anchors(panel, layer, most):
            if len(written) >= most:
                return
            if text in written or not page.can_write(text):
                continue
            if region is None and any(box.meets(Box(x, y, 0, 0)) for box in lettered):
                continue
            short = text if len(text) <= _LONGEST else text[: _LONGEST - 1] + "…"
            width = page.measure(short, layer.size, italic=layer.italic) + 2 * _PADDING
            height = layer.size * POINT + 2 * _PADDING
            free = (
                box
                for box in _positions(x, y, width, height, centred=region is not None or not layer.dots)
                if panel.box.holds(box)
                and not any(box.meets(other) for other in taken)
                and (region is None or shapely.contains_xy(region, box.left + width / 2, box.top + height / 2))
            )
            if (first := next(free, None)) is None:
                continue
            box = next((box for box in chain([first], free) if not _covers(panel, box, avoided)), first)
            middle = (box.left + width / 2, box.top + height / 2)
            page.write(*middle, short, layer.size, colour=layer.colour, italic=layer.italic, align="center", halo=True)
            if region is None:
                dot = not any(symbol.meets(Box(x, y, 0, 0)) for symbol in taken)
                if layer.dots or not box.meets(Box(x, y, 0, 0)):
                    taken.append(_point_out(page, x, y, box, layer.colour, dot=dot))
            taken.append(box)
            lettered.append(box)
            written.add(text)


def _point_out(page: Page, x: float, y: float, name: Box, colour: str, *, dot: bool) -> Box:
    """A dot at the place, and a line to its name if that had to move away. Returns the dot's room."""
    end = np.clip((x, y), (name.left, name.top), (name.right, name.bottom))
    if np.hypot(*(end - (x, y))) > 0.06:
        page.add(Line2D((x, end[0]), (y, end[1]), color=colour, lw=0.4, transform=page.inches))
    if dot:
        page.add(Circle((x, y), _DOT, fc="white", ec=colour, lw=0.6, transform=page.inches))
    return Box(x - _DOT, y - _DOT, 2 * _DOT, 2 * _DOT)


def _covers(panel: Panel, box: Box, avoided: shapely.STRtree) -> bool:
    (x0, y0), (x1, y1) = panel.to_frame(np.array([[box.left, box.top], [box.right, box.bottom]]))
    # Across the antimeridian the box would go round the world: the name then simply takes its first place.
    return x0 < x1 and bool(avoided.query(shapely.box(x0, y0, x1, y1), predicate="intersects").size)


def nearest_name(panel: Panel, layers: list[Names]) -> str | None:
    """The name of the place in view that is nearest the panel's middle, or else of the region there."""
    middle = panel.outline.centroid
    for layer in layers:
        anchors = list(_anchors(panel, layer))
        if anchors:
            return min(anchors, key=lambda anchor: middle.distance(anchor[2] or shapely.Point(anchor[1])))[0]
    return None


def _anchors(panel: Panel, layer: Names, room: float = np.inf) -> Iterator[tuple[str, Floats, shapely.Geometry | None]]:
    """Each name in view, its point on the page, and for a region the part of it in view."""
    bounds = shapely.bounds(layer.geometries)
    named = np.array([bool(text and text.strip()) for text in layer.texts], dtype=bool)
    chosen = np.flatnonzero(named & panel.near(bounds))
    if not layer.ranked and len(chosen) > 2 * room:
        chosen = chosen[_far_apart(panel.place_points(middles(layer.geometries[chosen])))]
    chosen = chosen[:_MOST_TRIED]
    points = panel.place_points(middles(layer.geometries[chosen]))
    for index, point, shown in zip(chosen, points, panel.shows(points), strict=True):
        text = str(layer.texts[index])
        if shapely.get_dimensions(layer.geometries[index]) < 2:
            if shown:
                yield text, point, None
            continue
        if panel.spans(bounds[index : index + 1])[0] ** 2 < _LEAST_REGION / 2:
            continue
        placed = shapely.union_all(shapely.make_valid(panel.place(layer.geometries[index : index + 1])))
        region = shapely.intersection(placed, panel.outline).buffer(0)
        if region.area > _LEAST_REGION:
            yield text, shapely.get_coordinates(shapely.maximum_inscribed_circle(region, 0.05))[0], region


def _far_apart(points: Floats) -> list[int]:
    """Each next point is the farthest from those before it, so that any first few are evenly spread."""
    order, gaps = list[int](), np.full(len(points), np.inf)
    while len(order) < _MOST_TRIED and gaps.max() > 0:
        order.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, np.nan_to_num(np.hypot(*(points - points[order[-1]]).T)))
    return order


def _positions(x: float, y: float, width: float, height: float, *, centred: bool) -> Iterator[Box]:
    if centred:
        yield Box(x - width / 2, y - height / 2, width, height)
    for gap in (0.025, 0.08, 0.14):
        for across, down in _SIDES:
            left = x - width / 2 + across * (width / 2 + gap)
            yield Box(left, y - height / 2 + down * (height / 2 + gap), width, height)
