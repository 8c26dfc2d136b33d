"""Bringing geometry into longitude and latitude, cut at the antimeridian so that overlay can be planar."""

from functools import lru_cache

import numpy as np
import pyproj
import shapely

from aftermap.core.arrays import Floats, Geometries, Geometry, expand

WGS84 = "EPSG:4326"
# A straight edge of this length bends by about a millimetre when it changes projection.
_STRAIGHT_M = 250.0
STRAIGHT_DEGREES = 0.0025
_LINE_TYPES = (shapely.GeometryType.LINESTRING, shapely.GeometryType.MULTILINESTRING)


@lru_cache(maxsize=64)
def parse_crs(crs: str) -> pyproj.CRS:
    return pyproj.CRS.from_user_input(crs)


@lru_cache(maxsize=64)
def transformer(source: str, target: str) -> pyproj.Transformer:
    return pyproj.Transformer.from_crs(parse_crs(source), parse_crs(target), always_xy=True)


def to_lonlat(geometries: Geometries, crs: str) -> Geometries:
    """Reproject valid geometries to WGS84. Coordinates the CRS cannot hold come back infinite."""
    parsed = parse_crs(crs)
    if parsed.is_projected:
        step = _STRAIGHT_M / parsed.axis_info[0].unit_conversion_factor
        geometries = geometries.copy()
        long = shapely.length(geometries) > step
        lines = long & np.isin(shapely.get_type_id(geometries), _LINE_TYPES) & ~shapely.has_z(geometries)
        if lines.any():
            geometries[lines] = _with_uneven_vertices(geometries[lines], step)
        long &= ~lines
        # The second term keeps continent-sized shapes to a workable number of vertices.
        geometries[long] = shapely.segmentize(
            geometries[long], np.maximum(step, shapely.length(geometries[long]) / 1e5)
        )
    return wrap(shapely.transform(geometries, transformer(crs, WGS84).transform, interleaved=False))


def _with_uneven_vertices(lines: Geometries, step: float) -> Geometries:
    """Evenly spaced vertices would fall where lines on a grid cross, and pass for junctions. These never do, yet are
    the same from either end."""
    kind, points, (line_starts, *outer) = shapely.to_ragged_array(lines)
    along = np.diff(points, axis=0, append=points[-1:])
    along[line_starts[1:] - 1] = 0
    counts = np.clip(np.ceil(np.hypot(*along.T) / step), 1, 1e4).astype(np.int64) // 2 * 2 + 1
    owner, position = expand(counts)
    even = position / counts[owner]
    dense = points[owner] + along[owner] * (even + np.sin(2 * np.pi * even) / (np.e**3 * counts[owner]))[:, None]
    result = shapely.from_ragged_array(kind, dense, (np.r_[0, np.cumsum(counts)][line_starts], *outer))
    single = shapely.get_type_id(lines) == shapely.GeometryType.LINESTRING
    result[single] = shapely.get_geometry(result[single], 0)
    return result


def wrap(geometries: Geometries) -> Geometries:
    """Put longitudes in -180..180. An edge spanning over 180 degrees goes the short way, and is cut at 180."""
    west, _, east, _ = shapely.bounds(geometries).T
    with np.errstate(invalid="ignore"):
        suspect = np.isfinite(east - west) & ((east - west > 180) | (east > 180) | (west < -180))
    wrapped = geometries.copy()
    for index in np.flatnonzero(suspect):
        wrapped[index] = _wrap_one(geometries[index])
    return wrapped


def _wrap_one(geometry: Geometry) -> Geometry:
    pieces: list[Geometry] = []
    for part in shapely.get_parts(shapely.get_parts(geometry)):
        if part.is_empty:
            continue
        if part.geom_type == "Point":
            pieces.append(shapely.Point(part.x if abs(part.x) <= 180 else (part.x + 180) % 360 - 180, part.y))
            continue
        whole = _unwrapped(part)
        west, _, east, _ = whole.bounds
        for turn in range(int(np.floor((west + 180) / 360)), int(np.floor((east + 180) / 360)) + 1):
            cut = shapely.intersection(whole, shapely.box(360 * turn - 180, -91, 360 * turn + 180, 91))
            parts = shapely.get_parts(shapely.get_parts(shift(cut, -360 * turn)))
            pieces.extend(
                parts[(shapely.get_dimensions(parts) == shapely.get_dimensions(part)) & ~shapely.is_empty(parts)]
            )
    if len(pieces) == 1:
        return pieces[0]
    kinds = {piece.geom_type for piece in pieces}
    if kinds == {"Polygon"}:
        return shapely.union_all(pieces)
    if kinds == {"LineString"}:
        return shapely.multilinestrings(pieces)
    return shapely.multipoints(pieces) if kinds == {"Point"} else shapely.geometrycollections(pieces)


def _unwrapped(part: Geometry) -> Geometry:
    if part.geom_type != "Polygon":
        return shapely.LineString(_continuous(shapely.get_coordinates(part)))
    shell, *holes = (_continuous(shapely.get_coordinates(ring)) for ring in shapely.get_rings(part))
    if abs(shell[0, 0] - shell[-1, 0]) > 180:  # The ring goes round a pole: close it there.
        pole = np.copysign(90, shell[:, 1].mean())
        shell = np.vstack([shell, [shell[-1, 0], pole], [shell[0, 0], pole]])
    middle = (shell[:, 0].min() + shell[:, 0].max()) / 2
    for hole in holes:
        hole[:, 0] += 360 * np.round((middle - hole[:, 0].mean()) / 360)
    return shapely.make_valid(shapely.Polygon(shell, holes), method="structure", keep_collapsed=False)


def _continuous(points: Floats) -> Floats:
    steps = np.diff(points[:, 0])
    # A full turn along one parallel is the side of a world-wide box, not a jump.
    world_wide = (np.abs(steps) == 360) & (np.ptp(np.abs(points[:, 0])) == 0)
    turns = np.where((np.abs(steps) > 180) & ~world_wide, -np.sign(steps), 0)
    return np.column_stack([points[:, 0] + 360 * np.r_[0, np.cumsum(turns)], points[:, 1]])


def shift(geometry: Geometry, degrees: float) -> Geometry:
    """Move a geometry, or an array of them, east."""
    return shapely.transform(geometry, lambda points: points + np.array([degrees, 0.0]))


def lonlat_bounds(geometries: Geometries) -> tuple[float, float, float, float] | None:
    """West, south, east, north. West exceeds east where the narrowest box crosses the antimeridian."""
    boxes = shapely.bounds(geometries)
    if np.isnan(boxes).all():
        return None
    if np.nanmax(boxes[:, 2]) - np.nanmin(boxes[:, 0]) > 180:
        boxes = shapely.bounds(shapely.get_parts(geometries))
    boxes = boxes[~np.isnan(boxes[:, 0])]
    boxes = boxes[np.argsort(boxes[:, 0])]
    reach = np.maximum.accumulate(boxes[:, 2])
    west, east = boxes[0, 0], reach[-1]
    gaps = boxes[1:, 0] - reach[:-1]
    if len(gaps) and gaps.max() > 360 - (east - west):
        west, east = boxes[gaps.argmax() + 1, 0], reach[gaps.argmax()]
    return float(west), float(boxes[:, 1].min()), float(east), float(boxes[:, 3].max())
