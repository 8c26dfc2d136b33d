"""The density of a layer's points."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyproj
import shapely

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.figures.drawing import picture_at, save
from aftermap.benchmarks.dora.tools.raster_files import Header, read_header
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.vector_files import LONLAT, read_aware
from aftermap.core.errors import InputError
from aftermap.core.text import suggest

_NODES, _SHORTEST_SIDE = 200, 1e-6
# Points that spread wider than this are not in degrees, whatever their file says: some tools label pixels so.
_WIDEST_DEGREES = 5


@dora_tool("vis.heatmap", "vis", "heatmap_path point_count stats")
def heatmap(
    space: Space,
    points_path: str,
    base_image_path: str | None = None,
    bandwidth: float | None = None,
    colormap: str = "hot",
) -> Result:
    """Draw the kernel density of a layer's points, or of its centroids, over an optional image. `bandwidth` is a
    factor on the points' spread, such as 0.3, not a distance."""
    given = {"points_path": points_path, "base_image_path": base_image_path, "bandwidth": bandwidth}
    try:
        return _heatmap(space, points_path, base_image_path, bandwidth, colormap, {**given, "colormap": colormap})
    except (InputError, ValueError) as error:
        # As published, this tool's failure has no `error` at the top.
        return {"status": "stub", "note": str(error), "inputs": {"error": str(error), **given}}


def _heatmap(
    space: Space, points_path: str, base: str | None, bandwidth: float | None, colormap: str, arguments: dict[str, Any]
) -> Result:
    from matplotlib import colormaps
    from scipy.stats import gaussian_kde

    from aftermap.reports.figures.density import density_map

    if colormap not in colormaps:
        raise InputError(f"There is no colormap '{colormap}'. {suggest(colormap, colormaps)}")
    layer = read_aware(space, points_path)
    shapes = np.asarray(layer.geometry.array)
    is_points = shapely.get_type_id(shapes) == shapely.GeometryType.MULTIPOINT
    points = shapely.get_coordinates(np.where(is_points, shapes, shapely.centroid(shapes))).T
    if (count := points.shape[1]) < 2:
        raise InputError(f"{points_path}: a density needs at least two points, and there are {count}.")
    low, high = points.min(axis=1), points.max(axis=1)
    high = np.where(high - low < _SHORTEST_SIDE, low + 1, high)
    nodes = np.array(np.meshgrid(*np.linspace(low, high, _NODES).T))
    try:
        density = gaussian_kde(points, bw_method=bandwidth)(nodes.reshape(2, -1)).reshape(_NODES, _NODES)
    except np.linalg.LinAlgError:
        raise InputError(f"{points_path}: the points lie on one line, so they have no density.") from None

    could_be_degrees = (np.abs(points).T <= (180, 90)).all() and np.ptp(points, axis=1).max() < _WIDEST_DEGREES
    crs = layer.crs if layer.crs and layer.crs.is_projected else (layer.crs or LONLAT) if could_be_degrees else None
    image, note = None, ""
    if base:
        header = read_header(space, base)
        place = _placing(crs, header)
        if place and shapely.intersects_xy(shapely.box(0, 0, *header.shape[::-1]), *place(points)).any():
            image, nodes, points = picture_at(space, base), place(nodes), place(points)
        else:
            note = "The image is left out: the points cannot be placed on it."
    title = f"Density of {count:,} points"
    picture = density_map(
        nodes, density, points, colormaps[colormap], title=title, image=image, downwards=crs is None, note=note
    )
    return {
        "heatmap_path": save(space, picture, "heatmap", arguments),
        "point_count": count,
        "stats": {"kde_max": density.max(), "kde_mean": density.mean(), "extent": [*low, *high]},
    }


def _placing(crs: Any, image: Header) -> Callable[[np.ndarray], np.ndarray] | None:
    """From the points' coordinates to the image's columns and rows, if there is a way."""
    if crs is None:
        return lambda xy: xy
    if image.crs is None:
        return None
    transformer = pyproj.Transformer.from_crs(crs, image.crs, always_xy=True)
    return lambda xy: np.array(~image.transform @ transformer.transform(xy[0], xy[1]))
