"""The cells that GDAL's rasterizer gives each of many shapes, which may overlap, in a few passes over the grid."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries

Window: TypeAlias = tuple[slice, slice]
# Shapes whose windows share a block of this many cells across are burnt in different passes.
_BLOCK = 4
_PASSES_AT_ONCE = 64


def burn_each(
    shapes: Geometries, size: tuple[int, int], transform: Any, *, all_touched: bool = False
) -> Iterator[tuple[int, Window, Bools]]:
    """A shape's index, a window around it, and its cells there. In no set order, and without shapes off the grid."""
    from rasterio.features import rasterize

    windows = _windows(shapes, size, transform)
    canvas = np.zeros(size if windows else 0, dtype=np.uint8)
    for apart in _passes(windows, size):
        rasterize(_as_geojson(shapes[apart]), out=canvas, transform=transform, all_touched=all_touched)
        for index in apart:
            yield index, windows[index], canvas[windows[index]] > 0
            canvas[windows[index]] = 0


def apply_affine(transform: Any, x: Any, y: Any) -> tuple[Floats, Floats]:
    a, b, c, d, e, f = transform[:6]
    with np.errstate(invalid="ignore"):
        return c + a * x + b * y, f + d * x + e * y


def _as_geojson(shapes: Geometries) -> list[dict[str, Any]]:
    if (shapely.get_type_id(shapes) != shapely.GeometryType.POLYGON).any():
        return json.loads(f"[{','.join(shapely.to_geojson(shapes))}]")
    _, points, (ring_starts, polygon_starts) = shapely.to_ragged_array(shapes, include_z=False)
    positions = list(zip(*points.T.tolist(), strict=True))
    rings = [positions[start:stop] for start, stop in pairwise(ring_starts.tolist())]
    return [{"type": "Polygon", "coordinates": rings[start:stop]} for start, stop in pairwise(polygon_starts.tolist())]


def _windows(shapes: Geometries, size: tuple[int, int], transform: Any) -> dict[int, Window]:
    bounds = shapely.bounds(shapes).T
    cols, rows = apply_affine(~transform, bounds[[0, 2, 2, 0]], bounds[[1, 1, 3, 3]])
    cells, limit = np.array([rows, cols]), np.array(size)[:, None]
    # A margin of one cell covers rounding, and lines along a cell's edge.
    low, high = np.clip(np.floor(cells.min(axis=1)) - 1, 0, limit), np.clip(np.floor(cells.max(axis=1)) + 2, 0, limit)
    on_grid = np.flatnonzero((low < high).all(axis=0))
    edges = np.r_[low, high].T[on_grid].astype(int).tolist()
    return {
        index: (slice(top, bottom), slice(left, right))
        for index, (top, left, bottom, right) in zip(on_grid.tolist(), edges, strict=True)
    }


def _passes(windows: dict[int, Window], size: tuple[int, int]) -> Iterator[list[int]]:
    """Groups of windows that lie apart. Each block has a bit for every pass that uses it."""
    waiting = list(windows)
    while waiting:
        used = np.zeros((size[0] // _BLOCK + 1, size[1] // _BLOCK + 1), dtype=np.uint64)
        passes: list[list[int]] = [[] for _ in range(_PASSES_AT_ONCE + 1)]
        for index in waiting:
            blocks = used[tuple(slice(span.start // _BLOCK, (span.stop - 1) // _BLOCK + 1) for span in windows[index])]
            taken = int(np.bitwise_or.reduce(blocks, axis=None))
            free = (~taken & (taken + 1)).bit_length() - 1
            passes[free].append(index)
            if free < _PASSES_AT_ONCE:
                blocks |= np.uint64(1 << free)
        waiting = passes.pop()
        yield from filter(None, passes)
