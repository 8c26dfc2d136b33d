"""A panel: a box on the page, and the ground that it shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy import ndimage

from aftermap.core.arrays import Bools, Floats, Geometries, Geometry
from aftermap.grid.lonlat import STRAIGHT_DEGREES, WGS84, transformer
from aftermap.grid.packed import Shapes, bounds_of, built
from aftermap.reports.maps.page import Box
from aftermap.spatial.plane import Plane

# Inches beyond the box within which things are still drawn, so that no cut edge shows.
_BLEED = 0.06
# No projection visibly bends an edge this short.
_STRAIGHT_INCHES = 0.04
# Many points are projected by interpolating in a lattice, which in a view of a few degrees is far truer than a dot.
_LATTICE, _MANY_POINTS, _LATTICE_DEGREES = 33, 1000, 5
_TRUE_INCHES, _AT_ONCE = 2e-4, 30_000


@dataclass(frozen=True)
class Panel:
    plane: Plane
    box: Box
    # In the plane.
    centre: tuple[float, float]
    metres_per_inch: float
    # How many times closer it is than the main panel.
    zoom: float = 1.0

    @classmethod
    def holding(cls, plane: Plane, bounds: Floats, box: Box) -> "Panel":
        (west, south), (east, north) = bounds
        scale = max((east - west) / box.width, (north - south) / box.height)
        return cls(plane, box, ((west + east) / 2, (south + north) / 2), scale)

    @property
    def _steps(self) -> Floats:
        """Metres for an inch across and an inch down. An image's rows run down, and north is up."""
        return np.array([1, 1 if self.plane.crs is None else -1]) * self.metres_per_inch

    @property
    def _middle(self) -> Floats:
        return np.array([self.box.left + self.box.width / 2, self.box.top + self.box.height / 2])

    def from_plane(self, points: Floats) -> Floats:
        return (points - self.centre) / self._steps + self._middle

    def to_plane(self, points: Floats) -> Floats:
        return (points - self._middle) * self._steps + self.centre

    def to_frame(self, points: Floats) -> Floats:
        """Points of the page, in the map's frame."""
        metres = self.to_plane(points)
        if self.plane.crs is None:
            return metres / self.plane.cell_m
        return np.column_stack(transformer(self.plane.crs, WGS84).transform(*metres.T))

    def place_points(self, points: Floats) -> Floats:
        if len(points) < _MANY_POINTS or self._lattice is None:
            return self.from_plane(self.plane.project_points(points))
        if len(points) > _AT_ONCE:
            return np.concatenate([self.place_points(x) for x in np.array_split(points, len(points) // _AT_ONCE + 1)])
        window = self._windows[0]
        at = ((points - window[:2]) * ((_LATTICE - 1) / (window[2:] - window[:2]))).T
        if (terms := self._quadratic) is None:
            placed = np.column_stack([ndimage.map_coordinates(x, at, order=1, cval=np.nan) for x in self._lattice])
            beyond = np.isnan(placed[:, 0])
        else:
            u, v = np.ascontiguousarray(at)
            placed = np.column_stack([a + u * (b + d * u + e * v) + v * (c + f * v) for a, b, c, d, e, f in terms])
            beyond = (np.minimum(u, v) < 0) | (np.maximum(u, v) > _LATTICE - 1)
        placed[beyond] = self.from_plane(self.plane.project_points(points[beyond]))
        return placed

    @cached_property
    def _lattice(self) -> Floats | None:
        west, south, east, north = self._windows[0]
        if self.plane.crs is None or len(self._windows) > 1 or max(east - west, north - south) > _LATTICE_DEGREES:
            return None
        nodes = np.meshgrid(np.linspace(west, east, _LATTICE), np.linspace(south, north, _LATTICE), indexing="ij")
        placed = self.from_plane(self.plane.project_points(np.column_stack([axis.ravel() for axis in nodes])))
        return placed.T.reshape(2, _LATTICE, _LATTICE)

    @cached_property
    def _quadratic(self) -> Floats | None:
        """For each axis, the terms of a surface through the lattice, if one is as true. It is quicker to evaluate."""
        if self._lattice is None or not np.isfinite(self._lattice).all():
            return None
        u, v = np.indices((_LATTICE, _LATTICE)).reshape(2, -1)
        powers, placed = np.column_stack([u**0, u, v, u * u, u * v, v * v]), self._lattice.reshape(2, -1).T
        terms = np.linalg.lstsq(powers, placed)[0]
        return terms.T if np.abs(powers @ terms - placed).max() < _TRUE_INCHES else None

    def place(self, geometries: Geometries) -> Geometries:
        """Geometries on the page, cut a little beyond the box. They may be invalid, which drawing does not mind."""
        bounds, parts = shapely.bounds(geometries), []
        for window in self._windows:
            near = _overlapping(bounds, window)
            cut = geometries[near]
            crossing = ((bounds[near, :2] < window[:2]) | (bounds[near, 2:] > window[2:])).any(axis=1)
            cut[crossing] = shapely.intersection(cut[crossing], shapely.box(*window))
            parts.append(cut)
        return shapely.transform(self.straightened(np.concatenate(parts)), self.place_points)

    def straightened(self, shapes: Geometries) -> Geometries:
        """With enough vertices for their edges to be straight on the page."""
        if self.plane.crs is None:
            return shapes
        step, shapes = max(STRAIGHT_DEGREES, _STRAIGHT_INCHES * self.frame_per_inch.min()), shapes.copy()
        long = shapely.length(shapes) > step
        shapes[long] = shapely.segmentize(shapes[long], step)
        return shapes

    def near(self, bounds: Floats) -> Bools:
        """Which of these bounding boxes of the frame may show."""
        return np.any([_overlapping(bounds, window) for window in self._windows], axis=0)

    def shows(self, points: Floats) -> Bools:
        """Which points of the page are inside the box."""
        x, y = points.T
        return (x >= self.box.left) & (x <= self.box.right) & (y >= self.box.top) & (y <= self.box.bottom)

    def spans(self, bounds: Floats) -> Floats:
        """About how many inches each bounding box of the frame measures, along its longer side."""
        across, down = self.frame_per_inch
        return np.maximum((bounds[:, 2] - bounds[:, 0]) / across, (bounds[:, 3] - bounds[:, 1]) / down)

    @cached_property
    def frame_per_inch(self) -> Floats:
        if self.plane.crs is None:
            return np.full(2, self.metres_per_inch / self.plane.cell_m)
        latitude = np.radians(self.to_frame(self._middle[None])[0, 1])
        return self.metres_per_inch / 111_200 / np.array([max(np.cos(latitude), 0.01), 1])

    @property
    def outline(self) -> Geometry:
        return shapely.box(self.box.left, self.box.top, self.box.right, self.box.bottom)

    @cached_property
    def _windows(self) -> Floats:
        """Boxes of the frame that hold the view: two where it crosses the antimeridian."""
        view = shapely.transform(self.outline.buffer(_BLEED, join_style="mitre"), self.to_plane)
        if self.plane.crs is None:
            return shapely.bounds([view]) / self.plane.cell_m
        # So wide a view has corners off the Earth.
        if view.length > 6e7:
            return np.array([[-180.0, -90, 180, 90]])
        return shapely.bounds(shapely.get_parts(self.plane.unproject(np.array([view]))))


def middles(geometries: Shapes, bounds: Floats | None = None) -> Floats:
    """A point of each geometry, quickly: the middle of a small one's bounds, or a point on a wide one. NaN for None."""
    bounds = bounds_of(geometries) if bounds is None else bounds
    points = (bounds[:, :2] + bounds[:, 2:]) / 2
    # Cut at the antimeridian, its bounds go round the world.
    wide = bounds[:, 2] - bounds[:, 0] > 180
    points[wide] = shapely.get_coordinates(shapely.point_on_surface(built(geometries[wide])))
    return points


def _overlapping(bounds: Floats, window: Floats) -> Bools:
    west, south, east, north = bounds.T
    return (west <= window[2]) & (south <= window[3]) & (east >= window[0]) & (north >= window[1])
