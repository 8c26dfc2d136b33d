"""From a file's geometry to valid, two-dimensional geometry in longitude and latitude."""

import numpy as np
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.text import counted
from aftermap.grid.frames import EARTH, Frame
from aftermap.grid.lonlat import WGS84, parse_crs, to_lonlat, wrap
from aftermap.grid.validity import invalid_among
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.sizes import check_shapes
from aftermap.layers.reading.units import STATE_CRS, fits_degrees, settle_crs

_COLLECTION = 7


def place(geometries: Geometries, own_crs: str | None, notes: Notes) -> tuple[Geometries, str | None, Frame]:
    """The geometry, the CRS it came in, and the frame it is now in."""
    check_shapes(geometries, notes.source.path)
    geometries = np.array(geometries)
    raised = shapely.get_coordinate_dimension(geometries) > 2
    geometries[raised] = shapely.force_2d(geometries[raised])
    geometries[shapely.is_empty(geometries)] = None
    points = shapely.get_coordinates(geometries)
    if not len(points):
        raise notes.error("none of its rows has a location.")
    if not np.isfinite(points).all():
        raise notes.error("has coordinates that are not finite numbers.")
    crs = settle_crs(own_crs, notes)
    if notes.source.pixel_size_m and not notes.source.crs:
        return repaired(geometries, notes), None, Frame(True, notes.source.pixel_size_m)
    if crs is None or parse_crs(crs).is_geographic:
        _check_degrees(points, notes)
        if crs is None:
            notes.assume("has no CRS; its coordinates fit longitude and latitude, and are taken as WGS84.")
        crs = crs or WGS84
        # A polygon across the antimeridian crosses itself on the plane: cut it before judging it.
        longitudes = points[:, 0]
        if np.ptp(longitudes) > 180 or np.abs(longitudes).max() > 180:
            geometries = wrap(geometries)
        if crs == WGS84:
            return repaired(geometries, notes), crs, EARTH
    geometries = to_lonlat(repaired(geometries, notes), crs)
    if not np.isfinite(shapely.get_coordinates(geometries)).all():
        raise notes.error(f"has coordinates that lie outside its CRS, {parse_crs(crs).name}. {STATE_CRS}")
    # Rounding in the projection can fold a sliver over; that is not the file's fault, so it gets no note.
    return repaired(geometries, None), crs, EARTH


def _check_degrees(points: np.ndarray, notes: Notes) -> None:
    (west, east), (south, north) = ((axis.min(), axis.max()) for axis in points.T)
    if fits_degrees(max(west, -180) if west >= -360 else west, south, east, north):
        return
    x, y = points[((np.abs(points[:, 0]) > 360) | (np.abs(points[:, 1]) > 90)).argmax()]
    if fits_degrees(south, west, north, east):
        raise notes.error(
            f"has a latitude of {y:g}, so longitude and latitude seem to be swapped. Swap them in the file; for a "
            'CSV, columns = { longitude = "...", latitude = "..." } in event.toml does it too.'
        )
    raise notes.error(f"has coordinates such as {x:.10g}, {y:.10g}, which are out of range for degrees. {STATE_CRS}")


def repaired(geometries: Geometries, notes: Notes | None) -> Geometries:
    geometries = geometries.copy()
    for at in np.flatnonzero(shapely.get_type_id(geometries) == _COLLECTION):
        parts = shapely.get_parts(shapely.get_parts(shapely.get_parts(geometries[at])))
        highest = parts[shapely.get_dimensions(parts) == shapely.get_dimensions(geometries[at])]
        geometries[at] = shapely.union_all(shapely.make_valid(highest, method="structure", keep_collapsed=False))
    invalid = invalid_among(geometries)
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    geometries[shapely.is_empty(geometries)] = None
    if notes and invalid.any():
        notes.assume(f"{counted(int(invalid.sum()), 'invalid shape was', 'invalid shapes were')} repaired.")
    return geometries
