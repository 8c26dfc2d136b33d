"""How areas and lengths are measured: on the ellipsoid, or on a plane of square cells."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pyproj
import shapely

from aftermap.core.arrays import Floats, Geometries, sum_by
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.grid.tiles import IN_PROCESS, Runner
from aftermap.spatial.geodesics import geodesic_lengths
from aftermap.spatial.polygons import polygon_parts
from aftermap.spatial.rings import Rings
from aftermap.spatial.segments import segments_of

_WGS84 = pyproj.Geod(ellps="WGS84")


class Metric(Protocol):
    def areas(self, geometries: Geometries) -> Floats:
        """Square metres; 0 for points, lines and None."""

    def ring_areas(self, rings: Rings) -> Floats:
        """Square metres inside each ring."""

    def distances(self, start: Floats, end: Floats) -> Floats:
        """Metres between the rows of two (n, 2) arrays."""


@dataclass(frozen=True)
class Ellipsoid:
    """WGS84, for longitude and latitude."""

    def areas(self, geometries: Geometries) -> Floats:
        owner, polygons = polygon_parts(geometries)
        return areas_by_group(Rings.of(polygons, owner), len(geometries), metric=self)

    def ring_areas(self, rings: Rings) -> Floats:
        # Green's theorem, with Simpson's rule along each edge. Unlike geodesic edges, this is exactly additive when
        # overlay cuts a polygon in two.
        lon, lat = np.radians(rings.points[:, 0]), np.radians(rings.points[:, 1])
        height = _area_from_equator(lat)
        base = np.repeat(height[rings.starts[:-1]], np.diff(rings.starts))[:-1]
        mean_height = (height[:-1] + 4 * _area_from_equator((lat[:-1] + lat[1:]) / 2) + height[1:]) / 6 - base
        return np.abs(rings.sums(np.diff(lon) * mean_height))

    def distances(self, start: Floats, end: Floats) -> Floats:
        if len(start) > 10_000:
            return geodesic_lengths(_WGS84, start, end)
        if len(start) == 1:  # pyproj would take a one-element array for a scalar.
            return np.array([_WGS84.inv(*start[0].tolist(), *end[0].tolist())[2]])
        return np.asarray(_WGS84.inv(start[:, 0], start[:, 1], end[:, 0], end[:, 1])[2], dtype=float)


@dataclass(frozen=True)
class Planar:
    """Coordinates count cells of this size."""

    cell_m: float

    def areas(self, geometries: Geometries) -> Floats:
        return np.nan_to_num(shapely.area(geometries)) * self.cell_m**2

    def ring_areas(self, rings: Rings) -> Floats:
        return np.abs(rings.turning_areas()) * self.cell_m**2

    def distances(self, start: Floats, end: Floats) -> Floats:
        return np.hypot(*(end - start).T) * self.cell_m


ELLIPSOID = Ellipsoid()


def metric_of(frame: Frame, title: str) -> Metric:
    """`title` names the layer in the error raised when an image has no scale."""
    if not frame.pixels:
        return ELLIPSOID
    if frame.pixel_size_m is None:
        raise InputError(
            f"{title}: has no georeferencing and no pixel size, so nothing can be measured on it. "
            "State `pixel_size_m` for it in event.toml."
        )
    return Planar(frame.pixel_size_m)


def areas_by_group(rings: Rings, count: int, *, metric: Metric, runner: Runner = IN_PROCESS) -> Floats:
    """Square metres in each of `count` groups."""
    areas = np.concatenate([np.empty(0), *runner.map(metric.ring_areas, rings.chunks(), "Measuring areas")])
    return sum_by(rings.groups, areas * rings.signs, count)


def lengths(lines: Geometries, metric: Metric) -> Floats:
    """Metres; 0 for anything but lines."""
    segments = segments_of(lines)
    return sum_by(segments.line, metric.distances(segments.start, segments.end), len(lines))


def _area_from_equator(latitude: Floats) -> Floats:
    """Square metres between the equator and a latitude, per radian of longitude."""
    e, sine = np.sqrt(_WGS84.es), np.sin(latitude)
    return _WGS84.b**2 / 2 * (sine / (1 - (e * sine) ** 2) + np.arctanh(e * sine) / e)
