"""Choosing the views: the whole of a map's focus, and the parts that deserve a closer look."""

import numpy as np
import shapely
from scipy import ndimage

from aftermap.core.arrays import Floats
from aftermap.reports.maps.description import Detail, Map
from aftermap.reports.maps.page import Box
from aftermap.reports.maps.panel import Panel, middles
from aftermap.spatial.plane import Plane

_MARGIN = 0.03
# Metres, or pixels: the view of a single point.
_LEAST_VIEW = 100.0
# Closer than this, houses and streets are already told apart.
_CLOSEST_METRES_PER_INCH = 220.0
_LEAST_ZOOM, _USUAL_ZOOM = 2.0, 4.5
# A second detail must hold this share of what the first does.
_WORTH_A_PANEL = 0.1
# Windows are tried at steps of this fraction of their size.
_STEPS = 15


def extent_of(description: Map) -> tuple[Plane, Floats]:
    """The map's plane, and the low and high corners in it of what must be shown."""
    plane = Plane.around(description.focus, description.frame)
    points = shapely.get_coordinates(description.focus)
    points = plane.project_points(points) if len(points) else np.zeros((1, 2))
    low, high = points.min(axis=0), points.max(axis=0)
    margin = np.maximum((high - low).max() * _MARGIN / 2, (_LEAST_VIEW * (low == high).all()) / 2)
    return plane, np.array([low - margin, high + margin])


def detail_panels(main: Panel, detail: Detail, boxes: list[Box]) -> list[Panel]:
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
    # The second term centres a cluster that several windows would hold whole.
    held = ndimage.uniform_filter(density, _STEPS, mode="constant")
    held += 0.05 * ndimage.gaussian_filter(density, _STEPS / 4, mode="constant")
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
