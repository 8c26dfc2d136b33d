"""A small map of any layer or result, for a model or a chat to look at."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import shapely
from PIL import Image

from aftermap.core.arrays import Bools, Floats, Geometries, no_geometries
from aftermap.core.display import show
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.layers.event import Event
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.layers.values import Quantity, Record, Value
from aftermap.reports.display import label, sentence_case
from aftermap.reports.maps import palette, symbols
from aftermap.reports.maps.description import Backdrop, Fill, Lines, Map, MapLayer, Markers, Names
from aftermap.reports.maps.picture import Picture
from aftermap.reports.scene import Scene
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.plane import Plane

_DPI, _MOST_PIXELS, _MOST_BYTES = 110, 1000, 300_000
# A raster of values is drawn from this many cells along its longer side.
_CELLS = 320
_RAMP = ("#fdf0b0", "#b8dd8a", "#5cb8a5", "#2f7fb0", "#33418f", "#2a1250")
# The blues come last, as they are lost on water.
_DISTINCT = ("#d55e00", "#009e73", "#5d4b70", "#e69f00", "#cc79a7", "#b5a900", "#0b6bcb", "#56b4e9")
_GRADES = ("#a3a09a", "#c9cf8a", "#f2c230", "#e8730c", "#9c1136")
_STATE_COLUMNS = ("access", "state", "grade", "kind", "road_class")
# Bottom first: what matters most lies on top.
_STATES = {
    "unaffected": ("Not exposed", palette.NOT_EXPOSED),
    "connected": ("Still connected", palette.ACCESS["connected"]),
    "unobserved": ("Not observed", palette.UNKNOWN),
    "never_connected": ("Never connected", palette.ACCESS["never_connected"]),
    "affected": ("Exposed", palette.EXPOSED),
    "cut_off": ("Cut off", palette.ACCESS["cut_off"]),
}
_FEW, _FIGURES = 30, 4

_Drawn = Raster | Features | Footprint


def picture_of(
    value: Value,
    event: Event,
    *,
    title: str,
    hazard: Footprint | None = None,
    around: Features | None = None,
    radius_m: float = 500,
) -> bytes | None:
    """A PNG of at most 1,000 px and 300 kB; None if there is nothing to draw.

    `hazard` is drawn under a result. With `around`, the view reaches `radius_m` from the middle of that place.
    """
    parts = dict(_parts(value, ""))
    frame = next((part.frame for part in (*parts.values(), hazard) if part is not None), None)
    if frame is None:
        return None
    parts = {name: part for name, part in parts.items() if part.frame.pixels == frame.pixels}
    if hazard and hazard.frame.pixels == frame.pixels and not any(isinstance(x, Footprint) for x in parts.values()):
        under: Mapping[str, _Drawn] = {"": hazard}
    else:
        under = {}
    if around is not None and around.frame.pixels != frame.pixels:
        raise InputError(f"{around.title} and {title} are not in one frame: only one of them is georeferenced.")
    focus = _window(around, radius_m) if around is not None else plain_focus(parts or under)
    if not len(focus):
        return None
    from aftermap.reports.maps.render import render

    description = Map(
        title=title,
        subtitle=_figures(value),
        frame=frame,
        focus=focus,
        layers=(*plain_layers(under, focus), *plain_layers(parts, focus), *_place_names(event, frame)),
        notes=("A preview: take figures from the steps, not from the picture.",),
        credits=tuple(dict.fromkeys(layer.credit for layer in event.layers if layer.credit)),
        stamp="SYNTHETIC" if event.synthetic else None,
    )
    return _small(render(description, dpi=_DPI))


def _parts(value: Value, name: str) -> Iterator[tuple[str, _Drawn]]:
    if isinstance(value, Record):
        for key, field in value.fields.items():
            yield from _parts(field, key)
    elif isinstance(value, Raster | Features | Footprint):
        yield name, value


def _figures(value: Value) -> str:
    fields = value.fields.items() if isinstance(value, Record) else ()
    numbers = [(name, x) for name, x in fields if isinstance(x, Quantity) and isinstance(x.value, int | float)]
    return " · ".join(f"{label(name)}: {show(x.value, x.unit)}" for name, x in numbers[:_FIGURES])


def plain_focus(parts: Mapping[str, _Drawn]) -> Geometries:
    shapes = np.concatenate([no_geometries(), *map(_ground_of, parts.values())])
    shapes = shapes[shapely.is_geometry(shapes) & ~shapely.is_empty(shapes)]
    features = [part for part in parts.values() if isinstance(part, Features)]
    if not features or not 0 < len(shapes) <= _FEW:
        return shapes
    return surroundings(shapes, features[0].frame)


def surroundings(shapes: Geometries, frame: Frame) -> Geometries:
    """A few features need the ground about them, and room for their names."""
    plane = Plane.around(shapes, frame)
    bounds = shapely.total_bounds(plane.project(shapes))
    margin = max((bounds[2:] - bounds[:2]).max() * 0.08, 100)
    return plane.unproject(np.array([shapely.box(*(bounds[:2] - margin), *(bounds[2:] + margin))]))


def _ground_of(part: _Drawn) -> Geometries:
    if isinstance(part, Raster):
        return np.array([part.grid.outline()])
    if isinstance(part, Features):
        return part.geometries
    limit = part.extent if part.area is None else part.area
    return np.concatenate([part.pieces, part.gaps]) if limit is None else np.array([limit])


def _window(place: Features, radius_m: float) -> Geometries:
    plane = Plane.around(place.geometries, place.frame)
    middle = shapely.centroid(shapely.geometrycollections(plane.project(place.geometries)))
    return plane.unproject(np.array([middle.buffer(radius_m, cap_style="square")]))


def plain_layers(parts: Mapping[str, _Drawn], focus: Geometries, *, distinct: bool = False) -> Iterator[MapLayer]:
    """Rasters, then footprints, then features. With `distinct`, even one footprint has a colour of its own."""
    footprints = [name for name, part in parts.items() if isinstance(part, Footprint)]
    ordered = sorted(parts.items(), key=lambda entry: (isinstance(entry[1], Features), entry[0] in footprints))
    for number, (name, part) in enumerate(ordered):
        colour = _DISTINCT[number % len(_DISTINCT)]
        if isinstance(part, Raster):
            yield from _raster(part, focus)
        elif isinstance(part, Features):
            yield from _features(
                part, label(part.role or part.name or "result" if name in ("", "rows") else name), colour
            )
        elif distinct or len(footprints) > 1:
            yield Fill(part.pieces, label(name), symbols.GROUND, colour=colour, opacity=0.75)
            yield Fill(part.gaps, "Not observed", symbols.GROUND, hatch="#8b8880")
        else:
            yield from symbols.ground(part)
            yield from symbols.limits(Scene(footprint=part))


def _raster(raster: Raster, focus: Geometries) -> Iterator[MapLayer]:
    """Imagery as it is, and any other raster in classes with a legend."""
    if raster.role in ("optical", "sar") or (len(raster.bands) >= 3 and not raster.unit):
        yield Backdrop(raster, "image")
        return
    from rasterio.features import shapes

    _, seen = raster.grid.shapes_to_cells(focus)
    if not len(seen := seen[~shapely.is_empty(seen)]):
        return
    bounds, size = shapely.total_bounds(seen), raster.grid.shape[::-1]
    first, last = np.clip(np.floor(bounds[:2]), 0, size), np.clip(np.ceil(bounds[2:]), 0, size)
    if (last <= first).any():
        return
    step = np.ceil((last - first).max() / _CELLS)
    cols, rows = np.meshgrid(*(np.arange(low, high, step) + 0.5 for low, high in zip(first, last, strict=True)))
    values = raster.sample(*raster.grid.to_frame(cols.ravel(), rows.ravel())).reshape(cols.shape)
    codes, legend = _classes(values, raster)
    traced = list(shapes(codes.astype(np.int16)))
    polygons = np.array([shapely.geometry.shape(outline) for outline, _ in traced])
    placed = raster.grid.shapes_to_frame(shapely.transform(polygons, lambda at: np.minimum(at * step + first, last)))
    code_of = np.array([code for _, code in traced])
    group = label(raster.role or raster.name or "value") + (f" ({raster.unit})" if raster.unit else "")
    for code, (name, colour) in enumerate(legend):
        yield Fill(placed[code_of == code], name, group, colour=colour)
    yield Fill(placed[code_of < 0], "No data", group, colour="#c9c6c0", opacity=0.35, hatch="#8b8880")


def _classes(values: Floats, raster: Raster) -> tuple[Floats, list[tuple[str, str]]]:
    """The class of each cell, -1 for no data, and the name and colour of each class."""
    known = np.isfinite(values)
    levels, counts = np.unique(values[known], return_counts=True)
    if raster.legend or len(levels) <= len(_RAMP):
        kept = np.sort(levels[np.argsort(-counts)[: len(_DISTINCT)]])
        names = [raster.legend.get(level, f"{level:.4g}") for level in kept.tolist()]
        codes = np.where(np.isin(values, kept), np.searchsorted(kept, values), len(kept))
        colours = _DISTINCT if raster.legend else [_RAMP[round(x)] for x in np.linspace(0, len(_RAMP) - 1, len(kept))]
        return np.where(known, codes, -1), [*zip(names, colours, strict=False), ("Other", "#a3a09a")]
    # The lowest value, such as no depth or no people, often fills most of the grid.
    edges = np.unique(np.quantile(values[values > levels[0]], np.linspace(0, 1, len(_RAMP))))
    spans = [f"{low:.5g} to {'under ' * int(high < edges[-1])}{high:.5g}" for low, high in pairwise(edges)]
    spans = spans or [f"{edges[0]:.5g}"]
    legend = list(zip([f"{levels[0]:.4g}", *spans], _RAMP, strict=False))
    return np.where(known, np.searchsorted(edges[: len(spans)], values, side="right"), -1), legend


def _features(layer: Features, name: str, colour: str) -> Iterator[MapLayer]:
    shapes = layer.geometries
    for chosen, text, group, shade in _kinds(layer, name, colour):
        points, lines, polygons = (shapes[chosen & (shapely.get_dimensions(shapes) == n)] for n in range(3))
        few = len(layer) <= _FEW
        if layer.role in ("zones", "area"):
            yield Lines(polygons, text, group, colour=shade, width=1.0)
        else:
            yield Markers(polygons, text, group, colour=shade, shape="s", size=2.0, true_shapes=True)
        yield Lines(lines, text, group, colour=shade, width=2.2 if few else 0.7, casing="white" if few else None)
        yield Markers(points, text, group, colour=shade, size=7.0 if few else 4.0 if len(layer) < 1000 else 2.0)
    if len(layer) <= _FEW and "name" in layer.rows and layer.role != "places":
        # A route bears its destination's name, which would read as a place in the middle of it.
        named = np.isin(shapely.get_dimensions(shapes), (0, 2))
        yield Names(geometries=shapes[named], texts=np.array(layer.texts("name"), dtype=object)[named].tolist())


def _kinds(layer: Features, name: str, colour: str) -> Iterator[tuple[Bools, str, str, str]]:
    """The rows, label, legend group and colour of each class."""
    column = next((each for each in _STATE_COLUMNS if each in layer.rows and layer.rows[each].notna().any()), None)
    if column is None or layer.rows[column].nunique() > len(_DISTINCT):
        yield np.ones(len(layer), dtype=bool), name, "", colour
        return
    cells = layer.rows[column]
    yield cells.isna().to_numpy(), "Unknown", name, "#c9c6c0"
    levels = list(pd.Categorical(cells).remove_unused_categories().categories)
    if set(levels) <= set(_STATES):
        for level, (text, shade) in _STATES.items():
            yield symbols.having(layer, column, level), text, name, shade
    else:
        graded = column == "grade" and len(levels) <= len(_GRADES)
        for level, shade in zip(levels, _GRADES[-len(levels) :] if graded else _DISTINCT, strict=False):
            yield symbols.having(layer, column, level), sentence_case(str(level).replace("_", " ")), name, shade


def _place_names(event: Event, frame: Frame) -> Iterator[MapLayer]:
    for layer in event.layers:
        if layer.role == "places" and isinstance(layer, Features) and layer.frame.pixels == frame.pixels:
            yield from symbols.names(Scene(places=layer))


def shrunk(png: bytes) -> bytes:
    return _small(Picture(Image.open(io.BytesIO(png)).convert("RGB")))


def _small(picture: Picture) -> bytes:
    image = picture.image.copy()
    image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
    while True:
        for reduced in (False, True):
            if len(png := replace(picture, image=image).png(palette=reduced)) <= _MOST_BYTES:
                return png
        image.thumbnail((int(max(image.size) * 0.88),) * 2)
