"""One map against its labels, cell by cell, whatever their grids."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import WGS84, lonlat_bounds
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.layers.table import Features
from aftermap.perception.scoring import Confusion, confusion
from aftermap.spatial.polygons import polygon_parts

# Along the longer side of the grid on which polygons are compared with polygons.
_DRAWN_CELLS = 4096


@dataclass(frozen=True)
class Side:
    """A map or its labels. Polygons are class 1, and the ground between them 0."""

    layer: Raster | Features
    unseen: Sequence[Features] = ()
    # Values that say nothing of the ground.
    blank: tuple[float, ...] = ()
    threshold: float | None = None


@dataclass(frozen=True)
class _Drawn:
    """Polygons in cell coordinates."""

    marked: Geometries
    unseen: Geometries


def compare_scene(mapped: Side, labels: Side, runner: Runner) -> tuple[Confusion, Grid, list[str]]:
    """The counts, the grid whose cells they count, and warnings."""
    ours, theirs = mapped.layer, labels.layer
    both, warnings = f"{ours.title} and {theirs.title}", []
    if ours.frame.pixels or theirs.frame.pixels:
        shapes = [layer.frame.shape for layer in (ours, theirs)]
        if isinstance(ours, Raster) and isinstance(theirs, Raster) and ours.grid.shape == theirs.grid.shape:
            if ours.frame.pixels != theirs.frame.pixels:
                warnings.append(f"{both}: only one is georeferenced. Being of one size, they are taken to line up.")
            mapped = replace(mapped, layer=replace(ours, grid=theirs.grid))
        elif ours.frame.pixels != theirs.frame.pixels or None not in shapes:
            raise InputError(f"{both} cannot be laid over each other: {ours.frame}, and {theirs.frame}.")
    grid = theirs.grid if isinstance(theirs, Raster) else ours.grid if isinstance(ours, Raster) else _fine(ours, theirs)
    if grid.crs and not (ours.frame.pixels or _ground(ours).intersects(_ground(theirs))):
        raise InputError(f"{both} do not overlap, so they are not of one scene. Check the pairing, and their CRS.")
    if isinstance(theirs, Features) and isinstance(ours, Raster):
        polygons = polygon_parts(theirs.geometries)[1]
        outside = shapely.area(shapely.difference(polygons, grid.outline())).sum()
        if outside > 0.001 * (whole := shapely.area(polygons).sum()):
            warnings.append(f"{both}: {100 * outside / whole:.3g} % of the labelled area lies off the map, unscored.")
    if isinstance(ours, Features) and isinstance(theirs, Features):
        warnings.append(f"{both}: both are polygons, so they are compared on a grid {max(grid.shape):,} cells long.")
    count = partial(_count_tile, _placed(mapped, grid), _placed(labels, grid), grid)
    return sum(runner.map(count, runner.tiles(grid.shape), f"Scoring {ours.title}"), Confusion()), grid, warnings


def _ground(layer: Raster | Features) -> shapely.Geometry:
    if isinstance(layer, Raster):
        return layer.grid.outline()
    return shapely.envelope(shapely.geometrycollections(layer.geometries))


def _fine(first: Features, second: Features) -> Grid:
    shapes = np.concatenate([first.geometries, second.geometries])
    west, south, east, north = shapely.total_bounds(shapes) if first.frame.pixels else lonlat_bounds(shapes) or (0,) * 4
    east += 360 if east < west else 0
    cell = max(east - west, north - south) / _DRAWN_CELLS
    shape = (int(np.ceil((north - south) / cell)), int(np.ceil((east - west) / cell)))
    return Grid(shape, (cell, 0, west, 0, -cell, north), None if first.frame.pixels else WGS84)


def _placed(side: Side, grid: Grid) -> Side | _Drawn:
    if isinstance(side.layer, Raster):
        return side
    marked, unseen = (
        polygon_parts(grid.shapes_to_cells(polygon_parts(np.array(shapes, dtype=object))[1])[1])[1]
        for shapes in (side.layer.geometries, [shape for layer in side.unseen for shape in layer.geometries])
    )
    return _Drawn(marked, unseen)


def _count_tile(mapped: Side | _Drawn, labels: Side | _Drawn, grid: Grid, tile: Tile) -> Confusion:
    ours, theirs = _read(mapped, grid, tile), _read(labels, grid, tile)
    return confusion(np.nan_to_num(ours), np.nan_to_num(theirs), valid=~np.isnan(theirs), observed=~np.isnan(ours))


def _read(side: Side | _Drawn, grid: Grid, tile: Tile) -> NDArray[np.float32]:
    """The class at each cell's centre; NaN for none. Classes are never averaged."""
    if isinstance(side, _Drawn):
        return np.where(_inside(side.marked, tile), 1, np.where(_inside(side.unseen, tile), np.nan, 0)).astype("f4")
    raster = side.layer
    assert isinstance(raster, Raster)
    if raster.grid == grid:
        values = raster.read(tile)
    else:
        rows, cols = np.mgrid[tile.row : tile.row + tile.height, tile.col : tile.col + tile.width].reshape(2, -1)
        values = raster.sample(*grid.to_frame(cols + 0.5, rows + 0.5)).reshape(tile.shape)
    blank = np.isnan(values) | np.isin(values, side.blank)
    if side.threshold is not None:
        values = (values >= np.float32(side.threshold)).astype(np.float32)
    values[blank] = np.nan
    return values


def _inside(polygons: Geometries, tile: Tile) -> NDArray[np.bool_]:
    from affine import Affine
    from rasterio.features import rasterize

    box = shapely.box(tile.col, tile.row, tile.col + tile.width, tile.row + tile.height)
    near = polygons[shapely.intersects(box, shapely.envelope(polygons))]
    if not len(near):
        return np.zeros(tile.shape, bool)
    return rasterize(near, tile.shape, transform=Affine.translation(tile.col, tile.row), dtype="uint8") > 0
