"""A panel: a box on the page, and the ground that it shows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Floats, Geometries, Geometry
from aftermap.grid.lonlat import WGS84, transformer
from aftermap.reports.maps.page import Box
from aftermap.spatial.plane import Plane

# Inches beyond the box within which things are still drawn, so that no cut edge shows.
_BLEED = 0.06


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
        return self.from_plane(self.plane.project_points(points))

    def place(self, geometries: Geometries) -> Geometries:
        """Geometries on the page, cut a little beyond the box. They may be invalid, which drawing does not mind."""
        bounds, parts = shapely.bounds(geometries), []
        for window in self._windows:
            near = _overlapping(bounds, window)
            cut = geometries[near]
            crossing = ((bounds[near, :2] < window[:2]) | (bounds[near, 2:] > window[2:])).any(axis=1)
            cut[crossing] = shapely.intersection(cut[crossing], shapely.box(*window))
            parts.append(cut)
        return shapely.transform(self.plane.project(np.concatenate(parts)), self.from_plane)

    def near(self, bounds: Floats) -> Bools:
        """Which of these bounding boxes of the frame may show."""
        return np.any([_overlapping(bounds, window) for window in self._windows], axis=0)

    def shows(self, points: Floats) -> Bools:
        """Which points of the page are inside the box."""
        x, y = points.T
        return (x >= self.box.left) & (x <= self.box.right) & (y >= self.box.top) & (y <= self.box.bottom)

    def spans(self, bounds: Floats) -> Floats:
        """About how many inches each bounding box of the frame measures, along its longer side."""
        return ((bounds[:, 2:] - bounds[:, :2]) / self.frame_per_inch).max(axis=1)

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


def middles(geometries: Geometries) -> Floats:
    """A point of each geometry, quickly: the middle of a small one's bounds, or a point on a wide one. NaN for None."""
    bounds = shapely.bounds(geometries)
    points = (bounds[:, :2] + bounds[:, 2:]) / 2
    # Cut at the antimeridian, its bounds go round the world.
    wide = bounds[:, 2] - bounds[:, 0] > 180
    points[wide] = shapely.get_coordinates(shapely.point_on_surface(geometries[wide]))
    return points


def _overlapping(bounds: Floats, window: Floats) -> Bools:
    west, south, east, north = bounds.T
    return (west <= window[2]) & (south <= window[3]) & (east >= window[0]) & (north >= window[1])
