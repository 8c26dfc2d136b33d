"""Shapes as flat arrays on disk, drawn and searched without making a geometry of each."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.api.workbench.maps.styles import Style, Styled
from aftermap.api.workbench.maps.world import TILE_PX, from_world, to_world
from aftermap.api.workbench.replies import Found, LegendEntry
from aftermap.core.arrays import Floats, Geometry, Ints, expand
from aftermap.layers.vocabulary import STANDARD_COLUMNS
from aftermap.reports.display import label, shown, unit_sign
from aftermap.spatial.polygons import single_parts

_ARRAYS = ("points", "opens", "first", "bounds", "kind", "owner", "text", "text_ends")
_POINT, _LINE, _POLYGON = range(3)
# A shape that spans fewer screen pixels is drawn as a dot.
_DOT_PX, _MARGIN_PX, _REACH_PX = 2.5, 8, 6
_MOST_COLUMNS, _MOST_FOUND, _MOST_MARKERS, _MOST_SENT_POINTS = 24, 5, 1500, 20_000


def pack_shapes(styled: Styled, pixels: bool, folder: Path) -> tuple[dict[str, Any], list[LegendEntry], int]:
    """What `Shapes` needs beside the arrays, the legend, and the drawing order."""
    owner, parts = single_parts(styled.shapes)
    dimensions = shapely.get_dimensions(parts)
    # Holes must wind against their shells to stay empty.
    parts = shapely.orient_polygons(parts)
    points, part = shapely.get_coordinates(parts, return_index=True)
    first = np.searchsorted(part, np.arange(len(parts) + 1))
    opens = np.zeros(len(points), dtype=bool)
    opens[first[:-1]] = True
    for at in np.flatnonzero(shapely.get_num_interior_rings(parts) > 0):
        opens[first[at] + np.cumsum(shapely.get_num_coordinates(shapely.get_rings(parts[at])))[:-1]] = True
    corners = shapely.bounds(parts)
    one, other = to_world(corners[:, :2], pixels), to_world(corners[:, 2:], pixels)
    columns = sorted(styled.rows, key=lambda name: name not in (*STANDARD_COLUMNS, "state", "access"))[:_MOST_COLUMNS]
    lines = styled.rows[columns].to_json(orient="records", lines=True, date_format="iso", default_handler=str)
    text = np.frombuffer((lines if columns else "{}\n" * len(styled.rows)).encode(), dtype=np.uint8)
    kind = styled.codes[owner] * 3 + dimensions
    arrays = (
        *(to_world(points, pixels), opens, first, np.vstack([np.minimum(one, other).T, np.maximum(one, other).T])),
        *(kind.astype(np.int16), owner, text, np.r_[0, np.flatnonzero(text == ord("\n")) + 1]),
    )
    for name, array in zip(_ARRAYS, arrays, strict=True):
        np.save(folder / f"{name}.npy", np.ascontiguousarray(array))
    legend: dict[str, LegendEntry] = {}
    for each in np.unique(kind).tolist():
        style = styled.styles[each // 3]
        shape: Any = ("point", "line", {"fill": "area", "outline": "line"}.get(style.paint, "hatch"))[each % 3]
        legend[style.label] = LegendEntry(label=style.label, colour=style.colour, shape=shape)
    filled = (dimensions == _POLYGON).any() and styled.styles[0].paint != "outline"
    order = 2 if styled.is_ground else 4 if not filled and (dimensions == _POINT).all() else 3
    return {"styles": [asdict(style) for style in styled.styles], "ground": styled.is_ground}, [*legend.values()], order


class Shapes:
    """Each part is a point, line or polygon. Their boxes are the index: scanning 500,000 takes milliseconds."""

    def __init__(self, folder: Path, about: dict[str, Any], pixels: bool) -> None:
        arrays = (np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in _ARRAYS)
        self._points, self._opens, self._first, self._bounds, self._kind, self._owner, self._text, self._ends = arrays
        self._styles = [Style(**style) for style in about["styles"]]
        self._opacity, self._units, self.pixels = 0.72 if about["ground"] else 0.92, about["units"], pixels

    def within(self, low: Floats, high: Floats) -> Ints:
        left, top, right, bottom = self._bounds
        return np.flatnonzero((right >= low[0]) & (left <= high[0]) & (bottom >= low[1]) & (top <= high[1]))

    def geometry(self, part: int) -> Geometry:
        """In the world's units."""
        span = slice(self._first[part], self._first[part + 1])
        shell, *holes = np.split(self._points[span], np.flatnonzero(self._opens[span])[1:])
        if (dimension := self._kind[part] % 3) == _POLYGON:
            return shapely.Polygon(shell, holes)
        return shapely.LineString(shell) if dimension == _LINE else shapely.Point(shell[0])

    def row(self, part: int) -> dict[str, Any]:
        owner = self._owner[part]
        return json.loads(self._text[self._ends[owner] : self._ends[owner + 1]].tobytes())

    def nearest(self, at: Floats, reach: float, most: int = 300) -> list[tuple[int, Geometry]]:
        """The parts within reach, nearest first."""
        near = self.within(at - reach, at + reach)
        boxes = self._bounds[:, near]
        gaps = np.hypot(*np.maximum(np.maximum(boxes[:2] - at[:, None], at[:, None] - boxes[2:]), 0))
        shapes = {int(part): self.geometry(part) for part in near[np.argsort(gaps, kind="stable")[:most]]}
        away = {part: shape.distance(shapely.Point(at)) for part, shape in shapes.items()}
        return [(part, shapes[part]) for part in sorted(away, key=away.__getitem__) if away[part] <= reach]

    def at(self, at: Floats, scale: float) -> list[Found]:
        found: dict[int, Found] = {}
        for part, shape in self.nearest(at, _REACH_PX / scale):
            if len(found) < _MOST_FOUND and self._owner[part] not in found:
                row = {name: value for name, value in self.row(part).items() if value not in (None, "")}
                properties = {label(name): self._shown(name, value) for name, value in row.items()}
                small = shapely.get_num_coordinates(shape) <= _MOST_SENT_POINTS
                outline = shapely.transform(shape, lambda x: from_world(x, self.pixels)) if small else None
                found[self._owner[part]] = Found(properties=properties, geometry=outline and outline.__geo_interface__)
        return list(found.values())

    def _shown(self, name: str, value: Any) -> str:
        """A number without a unit may be a code, and is left as it is."""
        if name in self._units or isinstance(value, bool):
            return f"{shown(value, self._units.get(name))} {unit_sign(self._units.get(name))}".strip()
        return str(value)

    def draw(self, corner: Floats, scale: float) -> NDArray[np.uint8] | None:
        from matplotlib.backends.backend_agg import RendererAgg

        parts = self.within(corner - _MARGIN_PX / scale, corner + (TILE_PX + _MARGIN_PX) / scale)
        if not len(parts):
            return None
        left, top, right, bottom = (side[parts] for side in self._bounds)
        small, kinds = np.maximum(right - left, bottom - top) * scale < _DOT_PX, self._kind[parts]
        across, down = ((left + right) / 2 - corner[0]) * scale, ((top + bottom) / 2 - corner[1]) * scale
        # At 72 dots an inch, a point of width is a pixel.
        canvas = RendererAgg(TILE_PX, TILE_PX, 72)
        for kind in np.flatnonzero(np.bincount(kinds)).tolist():
            style, chosen = self._styles[kind // 3], kinds == kind
            if kind % 3 == _POINT and (count := int(chosen.sum())) <= _MOST_MARKERS:
                radius = 4.5 if len(self._kind) <= 1000 else 3.0 if count <= 300 else 2.0
                _markers(canvas, np.column_stack([across[chosen], TILE_PX - down[chosen]]), style, radius)
                continue
            _dots(canvas, across[chosen & small], down[chosen & small], style, thick=kind % 3 == _POINT or kind >= 6)
            if len(large := parts[chosen & ~small]):
                self._paths(canvas, large, corner, scale, style, closed=kind % 3 == _POLYGON)
        return np.asarray(canvas.buffer_rgba()).copy()

    def _paths(self, canvas: Any, parts: Ints, corner: Floats, scale: float, style: Style, *, closed: bool) -> None:
        from matplotlib.colors import to_rgba
        from matplotlib.path import Path as Outline
        from matplotlib.transforms import Affine2D

        which, step = expand(self._first[parts + 1] - self._first[parts])
        index = self._first[parts][which] + step
        points, opens = (self._points[index] - corner) * scale, self._opens[index]
        # Of a run of vertices in one half-pixel, one is enough.
        cells = np.floor(points * 2)
        kept = opens | np.r_[opens[1:], True] | np.r_[True, (cells[1:] != cells[:-1]).any(axis=1)]
        outline = Outline(points[kept], np.where(opens[kept], Outline.MOVETO, Outline.LINETO).astype(np.uint8))
        pen, fill = canvas.new_gc(), None
        pen.set_foreground(style.colour)
        pen.set_snap(False)
        pen.set_capstyle("round")
        pen.set_linewidth(style.width)
        if closed and style.paint != "outline":
            pen.set_linewidth(0)
            fill = to_rgba(style.colour, 0.15 if style.paint == "hatch" else self._opacity)
        flipped = Affine2D().scale(1, -1).translate(0, TILE_PX)
        if closed and style.paint == "hatch":
            mask = type(canvas)(TILE_PX, TILE_PX, 72)
            mask.draw_path(pen, outline, flipped, (0, 0, 0, 1))
            striped = (np.asarray(mask.buffer_rgba())[..., 3] > 127) & (np.indices((TILE_PX,) * 2).sum(axis=0) % 8 == 0)
            np.asarray(canvas.buffer_rgba())[striped] = (*bytes.fromhex(style.colour[1:]), 200)
        canvas.draw_path(pen, outline, flipped, fill)


def _dots(canvas: Any, across: Floats, down: Floats, style: Style, *, thick: bool) -> None:
    inside = (across >= -1) & (across < TILE_PX) & (down >= -1) & (down < TILE_PX)
    hit = np.zeros((TILE_PX + 1, TILE_PX + 1), dtype=bool)
    hit[(down[inside] + 1).astype(int), (across[inside] + 1).astype(int)] = True
    drawn = hit[1:, 1:] | hit[:-1, 1:] | hit[1:, :-1] | hit[:-1, :-1] if thick else hit[1:, 1:]
    np.asarray(canvas.buffer_rgba())[drawn] = (*bytes.fromhex(style.colour[1:]), 235)


def _markers(canvas: Any, points: Floats, style: Style, radius: float) -> None:
    from matplotlib.colors import to_rgba
    from matplotlib.path import Path as Outline
    from matplotlib.transforms import Affine2D

    pen = canvas.new_gc()
    pen.set_foreground("white")
    pen.set_linewidth(radius / 4)
    disc = (Outline.unit_circle(), Affine2D().scale(radius))
    canvas.draw_markers(pen, *disc, Outline(points), Affine2D(), to_rgba(style.colour))
