"""A local plane in metres, for finding what is near and for drawing. Figures are measured with a Metric instead."""

from dataclasses import dataclass

import numpy as np
import shapely

from aftermap.core.arrays import Floats, Geometries
from aftermap.grid.frames import Frame
from aftermap.grid.lonlat import STRAIGHT_DEGREES, WGS84, lonlat_bounds, to_lonlat, transformer


@dataclass(frozen=True)
class Plane:
    """Azimuthal equidistant about a centre (0.1 % out at 500 km from it), or an image's pixels times their size."""

    crs: str | None = None
    cell_m: float = 1.0

    @classmethod
    def around(cls, geometries: Geometries, frame: Frame) -> "Plane":
        if frame.pixels:
            return cls(cell_m=frame.pixel_size_m or 1.0)
        west, south, east, north = lonlat_bounds(geometries) or (0, 0, 0, 0)
        longitude = ((west + east + (360 if west > east else 0)) / 2 + 180) % 360 - 180
        return cls(f"+proj=aeqd +lon_0={longitude:.3f} +lat_0={(south + north) / 2:.3f} +datum=WGS84 +units=m")

    def project_points(self, points: Floats) -> Floats:
        """An (n, 2) array of the frame, in metres."""
        if self.crs is None or not len(points):
            return points * self.cell_m
        return np.column_stack(transformer(WGS84, self.crs).transform(points[:, 0], points[:, 1]))

    def unproject_points(self, points: Floats) -> Floats:
        if self.crs is None or not len(points):
            return points / self.cell_m
        return np.column_stack(transformer(self.crs, WGS84).transform(points[:, 0], points[:, 1]))

    def project(self, geometries: Geometries) -> Geometries:
        if self.crs:
            geometries = geometries.copy()
            long = shapely.length(geometries) > STRAIGHT_DEGREES
            geometries[long] = shapely.segmentize(geometries[long], STRAIGHT_DEGREES)
        return shapely.transform(geometries, self.project_points)

    def unproject(self, geometries: Geometries) -> Geometries:
        if self.crs is None:
            return shapely.transform(geometries, lambda points: points / self.cell_m)
        return to_lonlat(geometries, self.crs)
