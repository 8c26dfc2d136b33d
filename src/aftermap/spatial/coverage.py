"""Which cells of a raster polygons cover, and by what fraction."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.spatial.polygons import grouped, polygon_parts

Reduced = TypeVar("Reduced")

# Fractions come in single precision.
_SLACK_CELLS, _SLACK_SHARE = 1e-3, 1e-6


@dataclass(frozen=True, eq=False)
class Coverage:
    """One entry for each cell that a group covers. `value` is NaN where the cell has none."""

    group: Ints
    row: Ints
    col: Ints
    fraction: Floats
    value: Floats


def map_coverage(
    raster: Raster,
    shapes: Geometries,
    groups: Ints,
    reduce: Callable[[Coverage], Reduced],
    *,
    band: int = 0,
    runner: Runner = IN_PROCESS,
) -> Iterator[Reduced]:
    """`reduce` applied to each tile that the shapes reach. Shapes of one group must not overlap.

    A shape of None stands for the whole raster.
    """
    placed = np.flatnonzero(shapely.is_geometry(shapes))
    owner, parts = raster.grid.shapes_to_cells(shapes[placed])
    # Placing on the grid can fold a sliver flat, and exactextract may then take a whole cell as covered.
    folded = ~shapely.is_valid(parts)
    parts[folded] = shapely.make_valid(parts[folded], method="structure", keep_collapsed=False)
    part, polygons = polygon_parts(parts)
    everywhere = groups[shapely.is_missing(shapes)]
    whole = np.full(len(everywhere), shapely.box(0, 0, *raster.grid.shape[::-1]))
    polygons, groups = np.concatenate([polygons, whole]), np.concatenate([groups[placed[owner[part]]], everywhere])
    tree, jobs = shapely.STRtree(polygons), []
    for tile in runner.tiles(raster.grid.shape):
        near = np.sort(tree.query(_box(tile)))
        if len(near):
            jobs.append((tile, polygons[near], groups[near]))
    return runner.map(partial(_cover_tile, raster, band, reduce), jobs, f"Measuring {raster.title}")


def _cover_tile(
    raster: Raster, band: int, reduce: Callable[[Coverage], Reduced], job: tuple[Tile, Geometries, Ints]
) -> Reduced:
    from exactextract import exact_extract
    from exactextract.raster import NumPyRasterSource

    tile, polygons, groups = job
    # exactextract can crash the process on a ring that only touches its extent, so it is given nothing outside it.
    window = _box(tile)
    crossing = ~shapely.covers(window, shapely.envelope(polygons))
    polygons = polygons.copy()
    polygons[crossing] = shapely.intersection(polygons[crossing], window)
    part, polygons = polygon_parts(polygons)
    groups = groups[part]
    if not len(polygons):
        return reduce(Coverage(groups, groups, groups, np.empty(0), np.empty(0)))
    members = grouped(groups)
    # exactextract counts y upwards, and can mistake the inside of a ring that repeats a vertex.
    flipped = shapely.transform(shapely.remove_repeated_points(polygons), lambda points: points * [1, -1])
    extent = (tile.col, -(tile.row + tile.height), tile.col + tile.width, -tile.row)
    blank = NumPyRasterSource(np.zeros(tile.shape, dtype=np.uint8), *extent)
    shapes = _feature_source([shapely.multipolygons(flipped[indices]) for indices in members])
    found = [feature["properties"] for feature in exact_extract(blank, shapes, ["cell_id", "coverage"])]
    areas = shapely.area(polygons)
    for number, indices in enumerate(members):
        # Whatever else may mislead it, the fractions must add up to the area.
        area = areas[indices].sum()
        if abs(found[number]["coverage"].sum(dtype=float) - area) > _SLACK_CELLS + _SLACK_SHARE * area:
            found[number] = _by_overlay(polygons[indices], tile)
    rows, cols = np.divmod(np.concatenate([cells["cell_id"] for cells in found]).astype(np.int64), tile.width)
    return reduce(
        Coverage(
            group=np.repeat([groups[indices[0]] for indices in members], [len(cells["cell_id"]) for cells in found]),
            row=rows + tile.row,
            col=cols + tile.col,
            fraction=np.concatenate([cells["coverage"] for cells in found]).astype(float),
            value=raster.read(tile, band)[rows, cols].astype(float),
        )
    )


def _by_overlay(polygons: Geometries, tile: Tile) -> dict[str, Any]:
    """Slow, and sure."""
    ids, fractions = [], []
    for polygon in polygons:
        west, north, east, south = polygon.bounds
        for row in range(max(int(north), tile.row), min(math.ceil(south), tile.row + tile.height)):
            strip = shapely.intersection(polygon, shapely.box(west, row, east, row + 1))
            cols = np.arange(max(int(west), tile.col), min(math.ceil(east), tile.col + tile.width))
            ids.append((row - tile.row) * tile.width + cols - tile.col)
            fractions.append(shapely.area(shapely.intersection(strip, shapely.box(cols, row, cols + 1, row + 1))))
    cells, at = np.unique(np.concatenate(ids), return_inverse=True)
    coverage = np.bincount(at, np.concatenate(fractions))
    return {"cell_id": cells[coverage > 0], "coverage": coverage[coverage > 0]}


def _box(tile: Tile) -> Geometry:
    return shapely.box(tile.col, tile.row, tile.col + tile.width, tile.row + tile.height)


def _feature_source(shapes: list[Any]) -> Any:
    """exactextract's own sources need either a CRS or a slow detour through GeoJSON."""
    from exactextract.feature import FeatureSource, JSONFeature

    class Shape(JSONFeature):  # type: ignore[misc]
        def geometry(self) -> bytes:
            return self.feature["wkb"]

    class Shapes(FeatureSource):  # type: ignore[misc]
        def count(self) -> int:
            return len(shapes)

        def __iter__(self) -> Iterator[Shape]:
            return (Shape({"wkb": shape.wkb}) for shape in shapes)

        def srs_wkt(self) -> None:
            return None

    return Shapes()
