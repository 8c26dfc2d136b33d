"""Zones made to order: a grid, quadrants, or clusters of features."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.core.errors import InputError, NotApplicableError
from aftermap.grid.frames import Frame
from aftermap.grid.lonlat import lonlat_bounds, wrap
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.spatial.distance import buffered, centroids, linked_groups
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.gazetteer import axes_of
from aftermap.spatial.metric import metric_of
from aftermap.spatial.plane import Plane
from aftermap.spatial.polygons import dissolve, grouped

Covered: TypeAlias = Raster | Features | Footprint
QUADRANTS = ("north-west", "north-east", "south-west", "south-east")
MOST_CELLS = 100_000
# The side of the image that xBD's `image_x` and `image_y` refer to.
_XBD_PIXELS = 1024
# Takes cells from the coordinates they were drawn in to the frame.
_Placing: TypeAlias = Callable[[Geometries], Geometries]


def cell_names(rows: int, columns: int) -> list[str]:
    return [f"R{row}C{column}" for row in range(1, rows + 1) for column in range(1, columns + 1)]


def grid_over(over: Covered, rows: int, columns: int) -> Features:
    """Equal cells, row by row from the north-west. A raster with enough cells is cut between them."""
    place: _Placing
    x: Floats
    y: Floats
    if isinstance(over, Raster) and rows <= over.grid.shape[0] and columns <= over.grid.shape[1]:
        height, width = over.grid.shape
        x, y = np.arange(columns + 1.0) * width // columns, np.arange(rows + 1.0) * height // rows
        a, _, _, _, e, _ = over.grid.transform
        if over.grid.crs:
            x, y = x if a >= 0 else width - x, y if e <= 0 else height - y
        place, basis = over.grid.shapes_to_frame, f"the cells of {over.title}"
    else:
        (left, top, right, bottom), place, basis = _frame_of(over)
        x, y = np.linspace(left, right, columns + 1), np.linspace(top, bottom, rows + 1)
    return _grid(place(_boxes(x, y)), rows, columns, over.frame, f"The {rows} x {columns} grid divides {basis}.")


def quadrants_over(over: Covered) -> Features:
    grid = grid_over(over, 2, 2)
    return replace(grid, rows=grid.rows.assign(name=pd.array(QUADRANTS, dtype="str")))


def squares_over(over: Covered, cell_m: float) -> Features:
    """Squares of `cell_m`, starting at the north-west corner."""
    metric_of(over.frame, over.title)
    shapes = _ground_of(over)
    plane = Plane.around(shapes, over.frame)
    west, low, east, high = shapely.total_bounds(plane.project(shapes))
    # The last row and column stretch by up to a hundredth, rather than leave a row of cells for a sliver.
    columns, rows = (max(1, int(np.ceil(span / cell_m - 0.01))) for span in (east - west, high - low))
    if rows * columns > MOST_CELLS:
        raise InputError(f"{over.title}: cells of {cell_m:g} m would be {rows * columns:,}. Choose larger ones.")
    x, y = cell_m * np.arange(columns + 1.0), cell_m * np.arange(rows + 1.0)
    # A centimetre to spare, so that reprojection does not drop a feature on the edge.
    spare = 0 if over.frame.pixels else 0.01
    for lines, span in ((x, east - west), (y, high - low)):
        lines[0], lines[-1] = -spare, max(lines[-1], span + spare)
    x, y = west + x, low + y if over.frame.pixels else high - y
    note = f"The grid has squares of {cell_m:g} m, from the north-west corner of {over.title}."
    return _grid(plane.unproject(_boxes(x, y)), rows, columns, over.frame, note)


def clusters_of(over: Features | Footprint, within_m: float, min_count: int) -> Features:
    """Largest first. A cluster's ground reaches half of `within_m` beyond its members, so no two overlap."""
    frame = over.frame
    metric_of(frame, over.title)
    shapes = over.geometries if isinstance(over, Features) else dissolve(over.clip(over.pieces)[1])
    shapes = shapes[shapely.is_geometry(shapes)]
    groups = [each for each in grouped(linked_groups(shapes, within_m, frame)) if len(each) >= min_count]
    groups.sort(key=len, reverse=True)
    outlines = np.array(
        [shapely.multipolygons(buffered(shapes[each], within_m / 2, frame, quarter_sides=8)) for each in groups],
        dtype=object,
    )
    middle, (x, y) = shapely.get_coordinates(centroids(outlines, frame)), axes_of(frame)
    rows = pd.DataFrame(
        {
            "name": pd.array([f"cluster {number}" for number in range(1, len(groups) + 1)], dtype="str"),
            "count": np.array([len(each) for each in groups], dtype=int),
            x: middle[:, 0],
            y: middle[:, 1],
            "geometry": outlines,
        }
    )
    note = (
        f"A cluster is {min_count} or more features of {over.title} (cluster_min_count), each within {within_m:g} m "
        "of another (cluster_within_m)."
    )
    return Features(name="clusters", role="zones", rows=rows, measure="count", frame=frame, assumptions=(note,))


def _ground_of(over: Covered) -> Geometries:
    if isinstance(over, Raster):
        return np.array([over.grid.outline()])
    if isinstance(over, Features):
        shapes = over.geometries[shapely.is_geometry(over.geometries)]
    else:
        bounding = [shape for shape in (over.area, over.extent) if shape is not None]
        shapes = np.array(bounding[:1]) if bounding else over.edges()
    if not len(shapes):
        raise NotApplicableError(f"{over.title}: covers no ground to divide into zones.")
    return shapes


def _frame_of(over: Covered) -> tuple[tuple[float, float, float, float], _Placing, str]:
    """Left, top, right and bottom of the ground to divide; how to place shapes drawn in it; and what it is."""
    if isinstance(over, Features) and (to_ground := _image_placement(over)) is not None:

        def place(cells: Geometries) -> Geometries:
            return wrap(shapely.transform(cells, lambda points: np.c_[points, np.ones(len(points))] @ to_ground))

        return (0, 0, _XBD_PIXELS, _XBD_PIXELS), place, f"the image that {over.title} was drawn on"
    if over.frame.shape:
        return (0, 0, over.frame.shape[1], over.frame.shape[0]), np.asarray, f"the image of {over.title}"
    shapes, basis = _ground_of(over), f"the bounding box of {over.title}"
    west, south, east, north = (not over.frame.pixels and lonlat_bounds(shapes)) or shapely.total_bounds(shapes)
    east += 360 * (west > east)
    if west == east or south == north:
        west, south, east, north = west - 1e-6, south - 1e-6, east + 1e-6, north + 1e-6
    if over.frame.pixels:
        return (west, south, east, north), np.asarray, basis
    # Without vertices along it, an edge longer than 180 degrees would go the short way round.
    return (west, north, east, south), lambda cells: wrap(shapely.segmentize(cells, 90)), basis


def _image_placement(layer: Features) -> Floats | None:
    """The affine map from an image to the ground, fitted to features that know their place in both."""
    if layer.frame.pixels or not {"image_x", "image_y"} <= set(layer.rows.select_dtypes("number")):
        return None
    ground, located = shapely.get_coordinates(centroids(layer.geometries, layer.frame), return_index=True)
    image = np.c_[layer.rows[["image_x", "image_y"]].to_numpy(dtype=float, na_value=np.nan), np.ones(len(layer))]
    known = np.isfinite(image[located]).all(axis=1)
    image, ground = image[located][known], ground[known]
    if len(image) < 3 or image.max() > _XBD_PIXELS + 1:
        return None
    # Features within a pixel of one line do not fix the other axis.
    if np.linalg.svd(image[:, :2] - image[:, :2].mean(axis=0), compute_uv=False)[-1] < 1:
        return None
    ground[:, 0] = np.unwrap(ground[:, 0], period=360)
    fitted = np.linalg.lstsq(image, ground)[0]
    pixel = np.abs(fitted[:2]).max()
    return fitted if np.abs(image @ fitted - ground).max() < 2 * pixel else None


def _boxes(x: Floats, y: Floats) -> Geometries:
    return np.asarray(shapely.box(x[None, :-1], y[:-1, None], x[None, 1:], y[1:, None])).ravel()


def _grid(cells: Geometries, rows: int, columns: int, frame: Frame, note: str) -> Features:
    row, column = np.divmod(np.arange(len(cells)), columns)
    names = pd.array(cell_names(rows, columns), dtype="str")
    table = pd.DataFrame({"name": names, "row": row + 1, "column": column + 1, "geometry": cells})
    return Features(name="grid", role="zones", rows=table, frame=frame, assumptions=(note,))
