"""The grid of a raster: its shape, and where each cell lies."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, Ints, expand
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.lonlat import STRAIGHT_DEGREES, WGS84, lonlat_bounds, parse_crs, shift, transformer, wrap
from aftermap.grid.tiles import Tile

# A shape drawn along a cell's edge comes back from longitude and latitude up to this far off it.
_ROUND_TRIP_M = 0.005
_METRES_PER_RADIAN = 6.371e6


@dataclass(frozen=True)
class Grid:
    """Shape, affine transform (a, b, c, d, e, f) and CRS. Without a CRS it is a plain image in a pixel frame.

    Cell coordinates are (column, row), with whole numbers at cell corners.
    """

    shape: tuple[int, int]
    transform: tuple[float, float, float, float, float, float] = (1, 0, 0, 0, 1, 0)
    crs: str | None = None
    pixel_size_m: float | None = None

    @property
    def frame(self) -> Frame:
        return EARTH if self.crs else Frame(True, self.pixel_size_m, self.shape)

    @property
    def whole(self) -> Tile:
        return Tile(0, 0, *self.shape)

    @property
    def affine(self) -> Any:
        from affine import Affine

        return Affine(*self.transform)

    def crop(self, tile: Tile) -> "Grid":
        a, b, _, d, e, _ = self.transform
        x, y = self._native(np.float64(tile.col), np.float64(tile.row))
        return replace(self, shape=tile.shape, transform=(a, b, float(x), d, e, float(y)))

    def to_frame(self, cols: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Cell coordinates to the frame's. Longitudes are left unwrapped, so a grid from 0 to 360 stays whole."""
        x, y = self._native(cols, rows)
        return transformer(self.crs, WGS84).transform(x, y) if self.crs else (x, y)

    def to_cells(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Points of the frame to cell coordinates; infinite or NaN where the CRS cannot hold them."""
        if self.crs:
            x, y = transformer(WGS84, self.crs).transform(x, y)
            if parse_crs(self.crs).is_geographic:
                middle, _ = self._native(self.shape[1] / 2, self.shape[0] / 2)
                x = x + 360 * np.round((middle - x) / 360)
        return self._cells(x, y)

    def shapes_to_frame(self, shapes: Geometries) -> Geometries:
        """Polygons that follow cell edges, from cell coordinates to the frame."""
        a, b, _, d, _, _ = self.transform
        upright = not (b or d) and (self.crs is None or parse_crs(self.crs).is_geographic)
        if len(shapes) and not (upright and abs(a) * self.shape[1] < 180):
            shapes = _with_every_corner(shapes, self._steps_per_cell())
        placed = shapely.transform(shapes, self.to_frame, interleaved=False)
        return wrap(placed) if self.crs else placed

    def shapes_to_cells(self, shapes: Geometries) -> tuple[Ints, Geometries]:
        """The parts of `shapes` near this grid, in cell coordinates, each with the index of its shape."""
        owners, parts = [], []
        for box, turn in self._surroundings():
            near = np.flatnonzero(shapely.intersects(box, shapely.envelope(shapes)))
            cut = shapes[near]
            crossing = ~shapely.contains(box, shapely.envelope(cut))
            cut[crossing] = shapely.intersection(cut[crossing], box)
            if self.crs:
                if not parse_crs(self.crs).is_geographic:
                    cut = shapely.segmentize(cut, STRAIGHT_DEGREES)
                cut = shift(shapely.transform(cut, transformer(WGS84, self.crs).transform, interleaved=False), turn)
            owners.append(near)
            parts.append(shapely.transform(cut, self._snapped_cells, interleaved=False))
        return np.concatenate(owners), np.concatenate(parts)

    def turns_onto(self, boxes: Floats) -> Floats:
        """For each box of the frame, the degrees that bring it onto the grid; NaN where it must be cut to fit."""
        turns, met = np.full(len(boxes), np.nan), np.zeros(len(boxes), dtype=int)
        left, low, right, high = boxes.T
        for box, turn in self._surroundings():
            west, south, east, north = box.bounds
            met += (right >= west) & (left <= east) & (high >= south) & (low <= north)
            turns[(left >= west) & (right <= east) & (low >= south) & (high <= north)] = turn
        return np.where(met == 1, turns, np.nan)

    def points_to_cells(self, points: Floats, turns: Floats) -> Floats:
        """Vertices as `shapes_to_cells` places them, given the turn of each."""
        x, y = points.T
        if self.crs and len(points) and parse_crs(self.crs) != parse_crs(WGS84):
            x, y = transformer(WGS84, self.crs).transform(x, y)
        return np.column_stack(self._snapped_cells(x + turns, y))

    def outline(self) -> Geometry:
        """The ground that the grid covers, in its frame."""
        rows, cols = self.shape
        outline = self.shapes_to_frame(np.array([shapely.box(0, 0, cols, rows)]))[0]
        if np.isfinite(shapely.get_coordinates(outline)).all():
            return outline
        # World projections have corners that lie off the Earth.
        return shapely.union_all([box for box, _ in self._surroundings()])

    def bounds(self) -> tuple[float, float, float, float] | None:
        """West, south, east, north in degrees; None in a pixel frame."""
        return lonlat_bounds(np.array([self.outline()])) if self.crs else None

    def _steps_per_cell(self) -> int:
        """How many vertices keep a projected cell's edge straight; a power of two, so that they are exact."""
        if self.crs is None or not (crs := parse_crs(self.crs)).is_projected:
            return 1
        cell_m = max(map(abs, self.transform[:2] + self.transform[3:5])) * crs.axis_info[0].unit_conversion_factor
        return 2 ** int(np.clip(np.ceil(np.log2(cell_m / 200)), 0, 5))

    def _native(self, cols: Any, rows: Any) -> tuple[Any, Any]:
        a, b, c, d, e, f = self.transform
        return a * cols + b * rows + c, d * cols + e * rows + f

    def _cells(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        a, b, c, d, e, f = self.transform
        determinant = a * e - b * d
        with np.errstate(invalid="ignore"):
            return (e * (x - c) - b * (y - f)) / determinant, (a * (y - f) - d * (x - c)) / determinant

    def _snapped_cells(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Without this, a flood that ends at a cell's edge would expose a crumb of the people in the next."""
        cells, margin = np.array(self._cells(x, y)), 1e-9
        if self.crs:
            crs, (a, b, _, d, e, _) = parse_crs(self.crs), self.transform
            unit_m = crs.axis_info[0].unit_conversion_factor * (_METRES_PER_RADIAN if crs.is_geographic else 1)
            margin = min(_ROUND_TRIP_M / (unit_m * abs(a * e - b * d) ** 0.5), 0.01)
        with np.errstate(invalid="ignore"):
            cols, rows = np.where(np.abs(cells - np.round(cells)) < margin, np.round(cells), cells)
        return cols, rows

    def _surroundings(self) -> list[tuple[Geometry, float]]:
        """Boxes of the frame that hold the grid, each with the turn in degrees that brings it onto the grid."""
        rows, cols = self.shape
        x, y = self._native(np.array([-1, cols + 1, cols + 1, -1]), np.array([-1, -1, rows + 1, rows + 1]))
        west, south, east, north = x.min(), y.min(), x.max(), y.max()
        if self.crs is None:
            return [(shapely.box(west, south, east, north), 0)]
        if parse_crs(self.crs).is_geographic:
            margin = 0.02  # Covers the shift between datums.
            turns = [turn for turn in (-360, 0, 360) if west - turn < 180 and east - turn > -180]
            box = shapely.box(west - margin, south - margin, east + margin, north + margin)
            return [(shift(box, -turn), turn) for turn in turns]
        west, south, east, north = transformer(self.crs, WGS84).transform_bounds(west, south, east, north, 101)
        corners = np.array(transformer(self.crs, WGS84).transform(x, y))
        if not (np.isfinite([west, south, east, north]).all() and np.isfinite(corners).all()):
            west, south, east, north = -180, -90, 180, 90
        spans = [(west, east)] if west <= east else [(west, 180), (-180, east)]
        return [(shapely.box(left, south, right, north), 0) for left, right in spans]


def _with_every_corner(polygons: Geometries, steps_per_cell: int) -> Geometries:
    """Add a vertex at each cell corner, so that neighbours still meet exactly after reprojection."""
    kind, points, (ring_starts, *outer) = shapely.to_ragged_array(polygons)
    steps = np.diff(points, axis=0, append=points[-1:])
    steps[ring_starts[1:] - 1] = 0
    counts = np.maximum(np.abs(steps).max(axis=1).astype(np.int64) * steps_per_cell, 1)
    owner, position = expand(counts)
    dense = points[owner] + np.sign(steps)[owner] * (position / steps_per_cell)[:, None]
    return shapely.from_ragged_array(kind, dense, (np.r_[0, np.cumsum(counts)][ring_starts], *outer))
