"""Choosing the views: the whole of a map's focus, and the parts that deserve a closer look. Sizes are in inches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import shapely
from scipy import ndimage

from aftermap.core.arrays import Floats, Geometries
from aftermap.reports.maps.description import Detail, Map
from aftermap.reports.maps.page import Box
from aftermap.reports.maps.panel import Panel, middles
from aftermap.spatial.plane import Plane

GAP, CAPTION = 0.14, 0.22
_SIDE_LEGEND, _DETAIL_HEIGHT = 1.95, 2.75
_LOWEST, _TALLEST, _TALLEST_WITH_INSETS = 2.6, 6.4, 8.4
# A view narrower than this has its legend beside it; a wider one, below.
_WIDE = 1.45
_INSET_SIZES = ((4.6, 2.6), (4.2, 2.35), (3.7, 2.1))
# Around the focus, as a share of its size.
_MARGIN = 0.015
# Metres, or pixels: the view of a single point.
_LEAST_VIEW = 100.0
# Closer than this, houses and streets are already told apart.
_CLOSEST_METRES_PER_INCH = 220.0
_LEAST_ZOOM, _USUAL_ZOOM = 2.0, 4.0
# A second detail must hold this share of what the first does.
_WORTH_A_PANEL = 0.1
# Windows are tried at steps of this fraction of their size.
_STEPS = 15
# A focus of more shapes than this is reduced to a box for each cell of a grid.
_MANY_SHAPES, _CELLS = 5000, 64


@dataclass(frozen=True)
class Layout:
    main: Panel
    details: list[Panel]
    # Room for the legend beside the main panel.
    side: Box | None = None


def lay_out(description: Map, left: float, top: float, width: float) -> Layout:
    """Details are set into a corner that a long, thin focus leaves empty; otherwise they go below."""
    description = replace(description, focus=_coarse(description.focus))
    plane, extent = _extent(description)
    across, down = np.maximum(extent[1] - extent[0], 1e-9)

    def panel(wide: float, tallest: float) -> Panel:
        return Panel.holding(plane, extent, Box(left, top, wide, min(max(wide * down / across, _LOWEST), tallest)))

    detail = description.detail
    if detail is not None:
        main = panel(width, _TALLEST_WITH_INSETS)
        focus = shapely.STRtree(main.place(description.focus))
        for boxes in _corner_stacks(main.box):
            around = [shapely.box(x.left - GAP, x.top - CAPTION - GAP, x.right + GAP, x.bottom + GAP) for x in boxes]
            if not focus.query(around, predicate="intersects").size:
                if details := _detail_panels(main, detail, boxes):
                    return Layout(main, details)
                break
    beside = across / down < _WIDE
    main = panel(width - _SIDE_LEGEND - GAP if beside else width, _TALLEST)
    side = Box(main.box.right + GAP, top, _SIDE_LEGEND, main.box.height) if beside else None
    if detail is None:
        return Layout(main, [], side)
    half = Box(left, main.box.bottom + CAPTION + GAP / 2, (width - GAP) / 2, _DETAIL_HEIGHT)
    details = _detail_panels(main, detail, [half, replace(half, left=half.right + GAP)])
    return Layout(
        main, _detail_panels(main, detail, [replace(half, width=width)]) if len(details) == 1 else details, side
    )


def _coarse(focus: Geometries) -> Geometries:
    if len(focus) <= _MANY_SHAPES:
        return focus
    bounds = shapely.bounds(focus)
    # Those cut at the antimeridian have bounds that go round the world.
    wide = bounds[:, 2] - bounds[:, 0] > 180
    bounds = bounds[~wide & np.isfinite(bounds[:, 0])]
    if not len(bounds):
        return focus
    corners = bounds[:, :2] - bounds[:, :2].min(axis=0)
    cell = (corners / np.maximum(corners.max(axis=0), 1e-9) * (_CELLS - 1)).astype(int) @ (_CELLS, 1)
    order = np.argsort(cell)
    starts = np.flatnonzero(np.diff(cell[order], prepend=-1))
    low, high = np.minimum.reduceat(bounds[order, :2], starts), np.maximum.reduceat(bounds[order, 2:], starts)
    return np.concatenate([shapely.box(*low.T, *(high + 1e-9).T), focus[wide]])


def _extent(description: Map) -> tuple[Plane, Floats]:
    """The map's plane, and the low and high corners in it of what must be shown."""
    plane = Plane.around(description.focus, description.frame)
    points = shapely.get_coordinates(plane.project(description.focus))
    points = points if len(points) else np.zeros((1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    margin = (high - low).max() * _MARGIN or _LEAST_VIEW / 2
    return plane, np.array([low - margin, high + margin])


def _corner_stacks(view: Box) -> Iterator[list[Box]]:
    """Two boxes, one over the other, largest first. They keep clear of the scale bar and the north arrow."""
    for width, height in _INSET_SIZES:
        step = height + CAPTION + GAP / 2
        left, right = view.left + GAP, view.right - GAP - width
        high, low = view.top + GAP + CAPTION, view.bottom - GAP - height - step
        if low - 0.5 > high:
            for x, y in ((right, low), (left, high), (right, high + 0.45), (left, low - 0.2)):
                yield [Box(x, y, width, height), Box(x, y + step, width, height)]


def _detail_panels(main: Panel, detail: Detail, boxes: list[Box]) -> list[Panel]:
    """At most one panel for each of `boxes`, which are of one size: the heaviest windows that do not overlap."""
    scale = max(main.metres_per_inch / _USUAL_ZOOM, _CLOSEST_METRES_PER_INCH)
    zoom = main.metres_per_inch / scale
    points = middles(detail.geometries)
    weights = np.ones(len(points)) if detail.weights is None else np.nan_to_num(detail.weights)
    located = np.isfinite(points).all(axis=1)
    if zoom < _LEAST_ZOOM or not located.any():
        return []
    points, weights = main.place_points(points[located]), weights[located]
    window = np.array([boxes[0].width, boxes[0].height]) / zoom
    view = main.box
    edges = [np.arange(view.left, view.right, window[0] / _STEPS), np.arange(view.top, view.bottom, window[1] / _STEPS)]
    density = np.histogram2d(*points.T, bins=edges, weights=weights)[0]  # type: ignore[call-overload]
    # The second term prefers a window that has its cluster in the middle.
    held = ndimage.uniform_filter(density, _STEPS, mode="constant")
    held += 0.7 * ndimage.gaussian_filter(density, _STEPS / 4, mode="constant")
    panels, least = [], max(held.max() * _WORTH_A_PANEL, 0)
    for box in boxes:
        column, row = np.unravel_index(held.argmax(), held.shape)
        if held[column, row] <= least:
            break
        middle = np.array([edges[0][column], edges[1][row]]) + window / _STEPS / 2
        middle = np.clip(middle, (view.left, view.top) + window / 2, (view.right, view.bottom) - window / 2)
        x, y = main.to_plane(middle)
        panels.append(Panel(main.plane, box, (x, y), scale, zoom))
        held[max(column - _STEPS, 0) : column + _STEPS + 1, max(row - _STEPS, 0) : row + _STEPS + 1] = 0
    return panels
