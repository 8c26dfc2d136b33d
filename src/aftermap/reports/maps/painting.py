"""Drawing fills, lines and markers in bulk, in a panel or as a legend's sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.markers import MarkerStyle
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.transforms import IdentityTransform

from aftermap.core.arrays import Floats, Geometries, Ints
from aftermap.grid.packed import built, measured
from aftermap.reports.maps.crowds import burn_lines, burn_points, burn_specks
from aftermap.reports.maps.description import Fill, Lines, Markers
from aftermap.reports.maps.page import LAND, POINT, Box, Page
from aftermap.reports.maps.panel import Panel, middles
from aftermap.spatial.polygons import polygon_parts, single_parts

# Agg cannot fill a path with too many vertices.
_PATH_VERTICES = 60_000
# Past these counts, a layer is thinned to what the page can show.
_MANY_SHAPES, _MANY_VERTICES = 10_000, 150_000
# Of so many shapes, lines shorter than this many inches, and footprints within this many dots, become an image.
_SHORT_LINE, _SMALL_SHAPE = 1.0, 5
_MOST_LETTERED = 150
_SIZE_STEP = 0.2
_HATCH_STEP = 0.075
# Metres to the inch at which lines and markers have their stated size. In a wider view they shrink, so as not to
# bury the ground.
_TRUE_TO_SIZE = 1000


def paint(page: Page, panel: Panel, layer: Fill | Lines | Markers, taken: list[Box]) -> bool:
    """Whether any of the layer is in view. The room that its symbols take is added to `taken`."""
    growth = float(np.clip((_TRUE_TO_SIZE / panel.metres_per_inch) ** 0.4, 0.6, 1.5))
    if isinstance(layer, Markers):
        return _paint_markers(page, panel, layer, 1 if layer.symbol else growth, taken)
    near = panel.near(layer.bounds)
    burnt = False
    if isinstance(layer, Lines) and near.sum() > 2 * _MANY_SHAPES:
        short = near & (panel.spans(layer.bounds) < _SHORT_LINE)
        burnt = burn_lines(page, panel, layer.geometries[short], layer.colour, layer.width * growth)
        near &= ~short
    if layer.colour and isinstance(layer, Fill) and near.sum() > _MANY_SHAPES:
        tiny = near & (panel.spans(layer.bounds) < 2 / page.dpi)
        small = layer.geometries[tiny]
        burnt = burn_specks(
            page, panel, middles(small, layer.bounds[tiny]), measured(shapely.area, small), layer.colour
        )
        near &= ~tiny
    shapes, specks = _thinned(page, panel, built(layer.geometries[near]), layer.bounds[near])
    if layer.colour and len(specks):
        _stamp(page, panel.box, specks, np.full(len(specks), 2 / page.dpi / POINT), "s", layer.colour, None)
    if isinstance(layer, Lines):
        _stroke(page, panel.box, layer, shapes, growth)
    else:
        if layer.outside is not None:
            inside = shapely.union_all(shapely.make_valid(panel.place(layer.outside)))
            shapes = np.append(shapes, shapely.difference(panel.outline, inside))
        _fill(page, panel.box, layer, shapes)
    shapes = shapes[~shapely.is_empty(shapes)]
    return burnt or bool(len(specks)) or bool(shapely.intersects(panel.outline, shapely.envelope(shapes)).any())


def paint_sample(page: Page, box: Box, layer: Fill | Lines | Markers) -> None:
    middle = box.top + box.height / 2
    if isinstance(layer, Fill):
        page.rectangle(box, fill=LAND)
        _fill(page, box, layer, np.array([shapely.box(box.left, box.top, box.right, box.bottom)]))
        page.rectangle(box, edge="#8a949e", width=0.4)
    elif isinstance(layer, Lines):
        _stroke(page, box, layer, np.array([shapely.LineString([(box.left, middle), (box.right, middle)])]), 1.3)
    else:
        _mark(page, None, layer, np.array([[box.left + box.width / 2, middle]]), np.array([max(layer.size, 4)]))


def _thinned(page: Page, panel: Panel, geometries: Geometries, bounds: Floats) -> tuple[Geometries, Floats]:
    """Shapes on the page; and, of a large layer, one point for each dot of the page that holds only tiny ones."""
    specks: Floats = np.empty((0, 2))
    dot = 1 / page.dpi
    if len(geometries) > _MANY_SHAPES:
        tiny = panel.spans(bounds) < 2 * dot
        specks = middles(geometries[tiny], bounds[tiny])
        specks = panel.place_points(specks[_one_each(specks / panel.frame_per_inch, dot)])
        geometries = geometries[~tiny]
    if shapely.get_num_coordinates(geometries).sum() > _MANY_VERTICES:
        simple = shapely.simplify(geometries, panel.frame_per_inch.min() * dot / 2, preserve_topology=False)
        geometries = np.where(shapely.is_empty(simple) | ~shapely.is_valid(simple), geometries, simple)
    return panel.place(geometries), specks


def _one_each(points: Floats, cell: float) -> Ints:
    """The first point in each cell of a grid, in their order."""
    cells = np.floor(points / cell).astype(np.int64)
    return np.sort(np.unique(cells[:, 0] * 2**31 + cells[:, 1], return_index=True)[1])


def _paths(shapes: Geometries, *, closed: bool) -> Iterator[Path]:
    """Compound paths of single polygons, or of single lines."""
    if not len(shapes):
        return
    batch = np.cumsum(shapely.get_num_coordinates(shapes)) // _PATH_VERTICES
    for group in np.split(shapes, np.flatnonzero(np.diff(batch)) + 1):
        lines = shapely.get_rings(shapely.orient_polygons(group)) if closed else group
        points, owner = shapely.get_coordinates(lines, return_index=True)
        starts = np.diff(owner, prepend=-1) != 0
        codes = np.where(starts, Path.MOVETO, Path.LINETO)
        if closed:
            codes[np.roll(starts, -1)] = Path.CLOSEPOLY
        yield Path(points, codes)


def _fill(page: Page, box: Box, layer: Fill, shapes: Geometries) -> None:
    for path in _paths(polygon_parts(shapes)[1], closed=True):
        if layer.colour:
            # A hairline of the same colour closes the seams between neighbours, and keeps a thread visible.
            edge = {"ec": layer.colour, "lw": 0.25} if layer.opacity == 1 else {"ec": "none", "lw": 0}
            style: dict[str, Any] = {"fc": layer.colour, "alpha": layer.opacity, "joinstyle": "bevel", **edge}
            page.add(PathPatch(path, transform=page.inches, snap=False, **style), box)
        if layer.hatch:
            starts = np.arange(box.left - box.height, box.right, _HATCH_STEP)
            diagonals = [[(x, box.bottom), (x + box.height, box.top)] for x in starts]
            hatching = LineCollection(diagonals, colors=layer.hatch, linewidths=0.45, transform=page.inches)
            page.add(hatching, box).set_clip_path(path, page.inches)


def _stroke(page: Page, box: Box, layer: Lines, shapes: Geometries, growth: float) -> None:
    _, parts = single_parts(shapes)
    dimensions = shapely.get_dimensions(parts)
    lines = np.concatenate([parts[dimensions == 1], shapely.get_rings(parts[dimensions == 2])])
    if layer.dashes:
        # A border that two polygons share would be drawn twice, each filling the other's gaps.
        merged = shapely.union_all(lines) if (dimensions == 2).any() and len(lines) < 500 else None
        lines = lines if merged is None else single_parts(np.array([shapely.line_merge(merged)]))[1]
    width = layer.width * growth
    strokes: list[dict[str, Any]] = [{"ec": layer.casing, "lw": width + 0.6 * growth}] if layer.casing else []
    strokes.append({"ec": layer.colour, "lw": width, "ls": (0, layer.dashes) if layer.dashes else "solid"})
    paths = list(_paths(lines, closed=False))
    for stroke in strokes:
        ends: dict[str, Any] = {"joinstyle": "round", "capstyle": "butt" if layer.dashes else "round"}
        for path in paths:
            page.add(PathPatch(path, fill=False, transform=page.inches, snap=False, **ends, **stroke), box)


def _paint_markers(page: Page, panel: Panel, layer: Markers, growth: float, taken: list[Box]) -> bool:
    near = panel.near(layer.bounds)
    rows, size = slice(None) if near.all() else np.flatnonzero(near), layer.size * growth
    geometries, bounds = layer.geometries[rows], layer.bounds[rows]
    sizes = np.full(len(geometries), size) * (1 if layer.scales is None else layer.scales[near])
    large, crowded = np.zeros(len(geometries), dtype=bool), len(geometries) > 2 * _MANY_SHAPES
    if layer.true_shapes:
        large = panel.spans(bounds) > max(size * POINT / 2, crowded * _SMALL_SHAPE / page.dpi)
        large[large] = measured(shapely.get_dimensions, geometries[large]) == 2
        shapes = panel.place(built(geometries[large]))
        _fill(page, panel.box, Fill(shapes, colour=layer.colour), shapes)
        if layer.edge:
            _stroke(page, panel.box, Lines(shapes, colour=layer.edge, width=0.2), shapes, growth)
    if crowded and layer.shape in ("s", "o") and not layer.symbol:
        points = middles(geometries, bounds).compress(~large, axis=0)
        burnt = burn_points(page, panel, points, layer.colour, sizes[~large], discs=layer.shape == "o")
        return burnt or bool(large.any())
    order = np.flatnonzero(~large)[np.argsort(-sizes[~large], kind="stable")]
    points = middles(geometries[order], bounds[order])
    kept = _one_each(points / panel.frame_per_inch, size * POINT / 2)
    points, sizes = panel.place_points(points[kept]), sizes[order][kept]
    shown = panel.shows(points)
    points, sizes = points[shown], sizes[shown]
    _mark(page, panel.box, layer, points, sizes)
    if layer.symbol and len(points) <= _MOST_LETTERED:
        side = size * POINT
        taken.extend(Box(x - side / 2, y - side / 2, side, side) for x, y in points)
    return bool(len(points) or large.any())


def _mark(page: Page, box: Box | None, layer: Markers, points: Floats, sizes: Floats) -> None:
    if not len(points):
        return
    paths = [_marker_path(layer.shape)]
    if layer.letter is None:
        _stamp(page, box, points, sizes, layer.shape, layer.colour, layer.edge)
        return
    # Each marker is followed by its letter, so that one lying over another hides it whole.
    paths.append(page.letter(layer.letter))
    style: dict[str, Any] = {
        "facecolors": [layer.colour, layer.edge or "white"],
        "edgecolors": [layer.edge or "none", "none"],
        "linewidths": 0.6,
    }
    placing: dict[str, Any] = {"offsets": np.repeat(points, 2, axis=0), "offset_transform": page.inches}
    page.add(PathCollection(paths, np.repeat(sizes, 2) ** 2, transform=IdentityTransform(), **placing, **style), box)


def _stamp(
    page: Page, box: Box | None, points: Floats, sizes: Floats, shape: str, colour: str, edge: str | None
) -> None:
    style: dict[str, Any] = {"facecolors": colour, "edgecolors": edge or "none", "snap": False}
    style["linewidths"] = min(0.6, sizes.mean() / 10) if edge else 0
    placing: dict[str, Any] = {"offset_transform": page.inches, "transform": IdentityTransform()}
    # Given one size, matplotlib draws the marker once and copies it. So markers come in few sizes.
    steps = np.round(sizes / _SIZE_STEP) * _SIZE_STEP if len(sizes) and np.ptp(sizes) else sizes
    for size in np.unique(steps)[::-1]:
        placing["offsets"] = points[steps == size]
        page.add(PathCollection([_marker_path(shape)], [size**2], **placing, **style), box)


def _marker_path(shape: str) -> Path:
    marker = MarkerStyle(shape)
    return marker.get_path().transformed(marker.get_transform())
