"""A scene as the interactive map's data: whole numbers on a plane about its middle, within a fixed budget."""

import io
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Floats, Geometries, Ints, no_geometries
from aftermap.core.display import is_number
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.grid.packed import bounds_of, built, lengths_of, measured, vertex_counts
from aftermap.reports.display import amount, label, shown
from aftermap.reports.maps import symbols
from aftermap.reports.maps.description import Backdrop, Names
from aftermap.reports.maps.page import Box, Page
from aftermap.reports.maps.panel import Panel, middles
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary, ZoneRow
from aftermap.reports.tables import zone_cell
from aftermap.reports.webmap.layers import WebLayer, web_layers
from aftermap.spatial.plane import Plane

# The view's longer side, in a panel's inches and in the units that are stored.
_INCHES, _UNITS = 10.0, 100_000
_MOST_POINTS, _MOST_FEATURES, _MOST_OUTLINED, _MOST_NAMES = 100_000, 8_000, 2_500, 400
_TOLERANCES = (1, 3, 10, 30, 100)
_MOST_POPUP_LETTERS, _LONGEST_VALUE, _BACKDROP_BYTES = 40_000, 120, 260_000
_TOLD = ("name", "kind", "road_class", "state", "band", "grade", "access", "people")
_WORDS = {"affected": "exposed", "unaffected": "not exposed", "unobserved": "not observed"}
_ZONE_FIGURES = (
    "people_exposed",
    "people_cut_off",
    "affected_area_km2",
    "buildings_exposed",
    "buildings_destroyed",
    "observed_pct",
)


@dataclass(frozen=True)
class WebMap:
    data: dict[str, Any]
    # A JPEG of the whole view.
    backdrop: bytes | None
    # What was left out to keep the page small.
    notes: list[str]


def web_map(scene: Scene, summary: Summary) -> WebMap | None:
    layers, (focus, frame) = web_layers(scene, summary.hazard), _focus(scene)
    if not layers or not len(focus):
        return None
    panel = _panel(focus, frame)
    layers_with_rows = [(layer, np.flatnonzero(panel.near(bounds_of(layer.geometries)))) for layer in layers]
    # The simplest first, so that what they leave of the budget goes to the others.
    sizes = [vertex_counts(layer.geometries[rows]).sum() for layer, rows in layers_with_rows]
    packed, notes, room = dict[int, dict[str, Any]](), list[str](), _MOST_POINTS
    for done, index in enumerate(np.argsort(sizes, kind="stable").tolist()):
        layer, rows = layers_with_rows[index]
        kind, kept, shapes = _fitted(layer, rows, panel, room // (len(layers) - done))
        room -= int(shapely.get_num_coordinates(shapes).sum())
        if len(kept) < len(rows):
            notes.append(f"{layer.group}, {layer.name.lower()}: {len(kept):,} of {len(rows):,} shapes are drawn.")
        if len(kept):
            look = {"name": layer.name, "group": layer.group, "kind": kind, "style": layer.style, "shown": layer.shown}
            packed[index] = look | {"shapes": _encoded(shapes)} | _popups(layer, kept, summary)
    metres = None if frame.pixels and frame.pixel_size_m is None else panel.metres_per_inch * _INCHES / _UNITS
    data = {
        "size": _units(np.array([panel.box.width, panel.box.height])).tolist(),
        "metresPerUnit": metres,
        "north": not frame.pixels,
        "layers": [packed[index] for index in sorted(packed)],
        "names": _names(scene, panel),
    }
    return WebMap(data, _backdrop(scene, panel), notes) if packed else None


def _focus(scene: Scene) -> tuple[Geometries, Frame]:
    if (footprint := scene.footprint) is not None:
        limit = footprint.area if footprint.area is not None else footprint.extent
        focus = footprint.edges() if limit is None else np.array([limit])
        if len(focus := focus[~shapely.is_empty(focus)]):
            return focus, footprint.frame
    for layer in (scene.damage, *scene.results().values()):
        if layer is not None and len(located := layer.geometries[~np.isnan(shapely.bounds(layer.geometries)[:, 0])]):
            if layer.frame.shape:
                return np.array([shapely.box(0, 0, *layer.frame.shape[::-1])]), layer.frame
            return located, layer.frame
    return no_geometries(), Frame()


def _panel(focus: Geometries, frame: Frame) -> Panel:
    plane = Plane.around(focus, frame)
    points = plane.project_points(shapely.get_coordinates(focus))
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0 if frame.pixels and frame.shape and (high > low).all() else max(0.06 * (high - low).max(), 50)
    bounds = np.array([low - margin, high + margin])
    width, height = (bounds[1] - bounds[0]) / (bounds[1] - bounds[0]).max() * _INCHES
    return Panel.holding(plane, bounds, Box(0, 0, width, height))


def _units(inches: Floats) -> Ints:
    return np.round(inches * (_UNITS / _INCHES)).astype(int)


def _fitted(layer: WebLayer, rows: Ints, panel: Panel, room: int) -> tuple[str, Ints, Geometries]:
    """How the layer is drawn, which of its geometries, and those in stored units."""
    chosen = layer.geometries[rows]
    outlined = len(rows) <= min(_MOST_OUTLINED, room // 6) and (shapely.get_dimensions(built(chosen)) == 2).all()
    if layer.kind == "sites" or (layer.kind == "small" and not outlined):
        most = min(_MOST_FEATURES, room)
        kept = np.linspace(0, len(rows) - 1, min(len(rows), most)).astype(int)
        points = shapely.points(_units(panel.place_points(middles(chosen[kept])))) if len(kept) else no_geometries()
        return "points", rows[kept], points
    # The largest are kept: what is dropped would hardly show.
    size = lengths_of(chosen) if layer.kind == "lines" else measured(shapely.area, chosen)
    kept = np.argsort(-size, kind="stable")[:_MOST_FEATURES]
    kept = kept[: max(room // (2 if layer.kind == "lines" else 4), 1)]
    shapes = panel.straightened(built(chosen[kept]))
    shapes = shapely.transform(shapes, lambda x: panel.place_points(x) * (_UNITS / _INCHES))
    for tolerance in _TOLERANCES[: 2 if layer.kind == "small" else None]:
        simpler = shapely.simplify(shapes, tolerance, preserve_topology=False)
        # A shape that would vanish is kept as its box, as many small patches make up a large area.
        vanished = shapely.is_empty(simpler)
        simpler[vanished] = shapely.oriented_envelope(shapes[vanished])
        shapes = simpler
        if shapely.get_num_coordinates(shapes).sum() <= room:
            break
    fits = np.cumsum(shapely.get_num_coordinates(shapes)) <= room
    fits[:1] = True
    return "outlined" if layer.kind == "small" else layer.kind, rows[kept[fits]], shapes[fits]


def _encoded(shapes: Geometries) -> list[list[list[int]]]:
    """For each shape its rings or lines, each as x and y less those of the point before, which keeps numbers short."""
    parts, owners = shapely.get_parts(shapes, return_index=True)
    polygons = shapely.get_type_id(parts) == shapely.GeometryType.POLYGON
    rings, ring_owners = shapely.get_rings(parts[polygons], return_index=True)
    owners = np.concatenate([owners[polygons][ring_owners], owners[~polygons]])
    order = np.argsort(owners, kind="stable")
    paths = np.concatenate([rings, parts[~polygons]])[order]
    points = np.round(np.nan_to_num(shapely.get_coordinates(paths), posinf=0, neginf=0)).astype(int)
    steps = np.diff(points, axis=0, prepend=[[0, 0]]).ravel().tolist()
    ends = (2 * np.cumsum(shapely.get_num_coordinates(paths))).tolist()
    encoded: list[list[list[int]]] = [[] for _ in shapes]
    for owner, start, end in zip(owners[order].tolist(), [0, *ends], ends, strict=False):
        encoded[owner].append(steps[start:end])
    return encoded


def _popups(layer: WebLayer, kept: Ints, summary: Summary) -> dict[str, Any]:
    """The distinct popups as lines of text, and which of them each shape has."""
    if layer.source is None or layer.rows is None:
        return {}
    table = layer.source.only(*_TOLD).iloc[layer.rows[kept]]
    if layer.name == "Zone":
        zones = {(zone.name, zone.code): zone for zone in summary.named_zones()}
        names, codes = (np.array(layer.source.texts(x), dtype=object)[layer.rows[kept]] for x in ("name", "code"))
        texts = [_zone_lines(x[0], zones.get(x), summary.hazard) for x in zip(names, codes, strict=True)]
    else:
        columns = [_lines(x, table[x]) for x in _TOLD if x in table]
        texts = [tuple(filter(None, lines)) for lines in zip(*columns, strict=True)] or [()] * len(kept)
    distinct: dict[tuple[str, ...], int] = {(): 0}
    letters = 0
    for text in texts:
        if text not in distinct and (letters := letters + sum(map(len, text))) <= _MOST_POPUP_LETTERS * (
            3 if layer.name == "Zone" else 1
        ):
            distinct[text] = len(distinct)
    return {"popups": list(distinct), "popupOf": [distinct.get(text, 0) for text in texts]}


def _lines(column: str, values: pd.Series) -> list[str]:
    codes, distinct = pd.factorize(values.map(str, na_action="ignore") if _is_nested(values) else values)
    lines = [*(_line(column, value) for value in distinct.tolist()), ""]
    return [lines[code] for code in codes.tolist()]


def _is_nested(values: pd.Series) -> bool:
    return values.dtype == object and not all(isinstance(value, Hashable) for value in values)


def _line(column: str, value: Any) -> str:
    if pd.isna(value) or value in ("", "unspecified"):
        return ""
    if column == "name":
        return str(value)[:_LONGEST_VALUE]
    if column == "people" and is_number(value):
        return amount(value, "people")
    return f"{label(column)}: {_WORDS.get(value, shown(value).replace('_', ' '))[:_LONGEST_VALUE]}"


def _zone_lines(name: str | None, zone: ZoneRow | None, hazard: str) -> tuple[str, ...]:
    if zone is None:
        return ((name or "unnamed")[:_LONGEST_VALUE],)
    cells = {figure: zone_cell(zone, figure) for figure in _ZONE_FIGURES if figure in zone.figures}
    lines = (f"{label(figure, hazard)}: {cell.text} {cell.aside}".strip() for figure, cell in cells.items())
    return (zone.name[:_LONGEST_VALUE], *lines)


def _names(scene: Scene, panel: Panel) -> list[tuple[str, int, int]]:
    names: dict[str, tuple[str, int, int]] = {}
    for layer in (each for each in symbols.names(scene) if isinstance(each, Names)):
        near = np.flatnonzero(panel.near(shapely.bounds(layer.geometries)))[:_MOST_NAMES]
        points = panel.place_points(shapely.get_coordinates(shapely.point_on_surface(layer.geometries[near])))
        for index, (x, y) in zip(near.tolist(), _units(points).tolist(), strict=True):
            if text := layer.texts[index]:
                names.setdefault(text, (text[:40], x, y))
    return list(names.values())[:_MOST_NAMES]


def _backdrop(scene: Scene, panel: Panel) -> bytes | None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from PIL import Image

    from aftermap.reports.maps.backdrop import paint_backdrop

    backdrop = next((each for each in symbols.backdrop(scene) if isinstance(each, Backdrop)), None)
    if backdrop is None:
        return None
    page = Page(panel.box.width, 130 if backdrop.style == "image" else 80)
    try:
        paint_backdrop(page, panel, backdrop)
    except InputError:  # No figure rests on it, and the map sheets warn of it.
        return None
    page.finish(panel.box.height)
    canvas = FigureCanvasAgg(page.figure)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    for quality in (80, 60, 40, 20, 10):
        image.save(stream := io.BytesIO(), "JPEG", quality=quality)
        if stream.tell() <= _BACKDROP_BYTES:
            break
    return stream.getvalue()
