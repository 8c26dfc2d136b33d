"""The hazard, its depth, its change and the damage as rasters that Aftermap and a GIS both read."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries, no_geometries
from aftermap.core.files import write_text
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers import vocabulary as v
from aftermap.layers.raster import Raster
from aftermap.layers.reading.own_tags import CAVEAT_TAG, LEGEND_TAG
from aftermap.layers.table import Features
from aftermap.reports.display import sentence_case
from aftermap.reports.exports import qml
from aftermap.reports.exports.cogs import grid_around, write_cog
from aftermap.reports.exports.listings import file_stem
from aftermap.reports.exports.scanlines import burnt
from aftermap.reports.exports.styles import hazard_colours
from aftermap.reports.maps import palette
from aftermap.reports.scene import Scene
from aftermap.spatial.footprint import Footprint

_UNSEEN, _PERMANENT = 255, 2
# A flood's classes start here, so that none is ever taken for a water mask's permanent water.
_FIRST_FLOOD_CLASS = 11
_ROLES = {"wildfire": "burn", "forest loss": "forest_loss", "urban growth": "built_up"}
_MOST_DEPTH_CELLS = 64_000_000
_DEPTH_COLOURS = {0: "#ffffff", **dict(zip((0.01, 0.5, 1, 2), palette.WATER_RAMP, strict=True))}


@dataclass(frozen=True, eq=False)
class _Class:
    value: int
    name: str
    colour: str
    shapes: Geometries


def write_rasters(folder: Path, scene: Scene, *, synthetic: bool = False) -> list[str]:
    """Returns warnings."""
    caveats, warnings = ["The event is synthetic."] * synthetic, []
    if (footprint := scene.footprint) is not None:
        warnings += _hazard(folder, footprint, caveats)
    if (new := scene.change.get("new")) is not None:
        classes = [
            _Class(value, name, colour, scene.change[name].pieces)
            for value, (name, colour) in enumerate(palette.CHANGE.items(), start=1)
            if name in scene.change
        ]
        _write_classes(folder / "change.tif", new, classes, None, caveats)
    if scene.damage is not None:
        _damage(folder / "damage.tif", scene.damage, caveats)
    return warnings


def _hazard(folder: Path, footprint: Footprint, caveats: list[str]) -> list[str]:
    flood, hazard = footprint.hazard == v.FLOOD, footprint.hazard
    first = _FIRST_FLOOD_CLASS if flood else 1
    classes = [
        _Class(first + index, name, colour, footprint.pieces[footprint.classes == index])
        for index, (name, colour) in enumerate(hazard_colours(footprint).items())
    ]
    if first + len(classes) > _UNSEEN:
        classes = [_Class(first, "affected", classes[-1].colour, footprint.pieces)]
    if not flood:
        role = _ROLES.get(hazard, hazard if hazard in v.EXTENT_ROLES else "hazard")
        if role == "hazard" != hazard:
            caveats = [*caveats, f"Its classes are those of {hazard}. As a mask it is a hazard of no stated kind."]
        _write_classes(folder / f"{file_stem(hazard)}.tif", footprint, classes, role, caveats)
        return []
    permanent = _Class(_PERMANENT, v.PERMANENT_WATER, palette.PERMANENT_WATER, footprint.permanent)
    mask = [permanent, _Class(1, v.FLOOD, palette.WATER_RAMP[2], footprint.pieces)]
    _write_classes(folder / "flood.tif", footprint, mask, v.FLOOD, caveats)
    if len(classes) > 1:
        _write_classes(folder / "flood_classes.tif", footprint, [permanent, *classes], v.FLOOD, caveats)
    if not isinstance(depth := footprint.intensity, Raster):
        return []
    if depth.grid.shape[0] * depth.grid.shape[1] > _MOST_DEPTH_CELLS:
        return [f"rasters/flood_depth.tif is not written: {depth.title} is too large to copy quickly."]
    path, tags = folder / "flood_depth.tif", _tags("flood_depth", [*caveats, *depth.warnings])
    write_cog(path, depth.grid, _depths(depth, footprint, mask), dtype="float32", nodata=np.nan, tags=tags, unit="m")
    write_text(path.with_suffix(".qml"), qml.ramp_style(_DEPTH_COLOURS, unseen=palette.VEIL))
    return []


def _depths(depth: Raster, footprint: Footprint, mask: list[_Class]) -> Iterator[tuple[Tile, NDArray[Any]]]:
    """0 on ground that does not count as flooded, and NaN on flooded ground that has no depth."""
    for tile, states in _tiles(depth.grid, footprint, mask):
        values = np.where(states == _UNSEEN, np.float32(np.nan), np.float32(0))
        if (wet := states == 1).any():
            depths = depth.read(tile)[wet]
            values[wet] = np.where(depths > 0, depths, np.nan)
        yield tile, values


def _tiles(grid: Grid, footprint: Footprint, classes: list[_Class]) -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
    # A raster's own grid is its extent.
    limits = [x for x in (footprint.area, None if grid == footprint.grid else footprint.extent) if x is not None]
    within = np.array([shapely.intersection_all(limits)]) if limits else None
    coats = [(footprint.gaps, _UNSEEN), *((each.shapes, each.value) for each in classes)]
    return burnt(grid, coats, fill=0, within=within, beyond=_UNSEEN)


def _write_classes(
    path: Path, footprint: Footprint, classes: list[_Class], role: str | None, caveats: list[str]
) -> None:
    if (grid := footprint.grid) is None:
        limit = footprint.extent if footprint.area is None else footprint.area
        shapes = [footprint.gaps, *(each.shapes for each in classes)] if limit is None else [np.array([limit])]
        if not len(around := np.concatenate(shapes)):
            return
        grid = grid_around(around, footprint.frame)
        caveats = [*caveats, "Drawn from polygons by cell centres, so figures from it differ from the report's."]
    spared = _Class(0, v.DRY if role == v.FLOOD else v.UNAFFECTED_CLASS, "#ffffff", no_geometries())
    _save(path, grid, _tiles(grid, footprint, classes), [spared, *classes], _tags(role, caveats))


def _damage(path: Path, graded: Features, caveats: list[str]) -> None:
    """As xBD's own masks, for buildings outlined on an image."""
    if not graded.frame.pixels or graded.geometry_type != "polygon" or "grade" not in graded.header:
        return
    grades, shapes = np.array(graded.texts("grade"), dtype=object), graded.geometries
    if not set(grades) <= {*v.XBD_GRADES, None}:
        return
    classes = [
        _Class(value, name, colour, shapes[grades == name])
        for value, (name, colour) in enumerate(zip(v.XBD_GRADES, palette.GRADES, strict=True), start=1)
    ]
    grid = grid_around(shapes, graded.frame)
    tiles = burnt(grid, [(shapes, _UNSEEN), *((each.shapes, each.value) for each in classes)], fill=0)
    if ungraded := sum(grade is None for grade in grades):
        caveats = [*caveats, f"Buildings without a grade ({ungraded:,}) are no data, and are not counted from it."]
    background = _Class(0, v.BACKGROUND, "#ffffff", no_geometries())
    _save(path, grid, tiles, [background, *classes], _tags("damage", caveats))


def _tags(role: str | None, caveats: list[str]) -> dict[str, str]:
    return ({"AFTERMAP_ROLE": role} if role else {}) | ({CAVEAT_TAG: " ".join(caveats)} if caveats else {})


def _save(
    path: Path, grid: Grid, tiles: Iterator[tuple[Tile, NDArray[np.uint8]]], classes: list[_Class], tags: dict[str, str]
) -> None:
    classes = sorted(classes, key=lambda each: each.value)
    legend = {each.value: each.name for each in classes} | {_UNSEEN: v.NOT_OBSERVED}
    colours = {each.value: each.colour for each in classes} | {_UNSEEN: palette.VEIL}
    table = {value: (*bytes.fromhex(colour[1:]), 255) for value, colour in colours.items()}
    tags = tags | {LEGEND_TAG: json.dumps(legend)}
    write_cog(path, grid, tiles, dtype="uint8", nodata=_UNSEEN, tags=tags, colours=table)
    entries = [(value, sentence_case(name), colours[value]) for value, name in legend.items()]
    write_text(path.with_suffix(".qml"), qml.palette_style(entries, unseen=palette.VEIL))
