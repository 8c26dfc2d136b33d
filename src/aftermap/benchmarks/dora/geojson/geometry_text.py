"""Geometries straight from GeoJSON text, with no Python list for each position."""

import re

import numpy as np
import shapely
from pydantic_core import from_json

from aftermap.core.arrays import Geometries

# How many lists deep the positions of each type lie.
DEPTHS = {"Point": 0, "LineString": 1, "MultiPoint": 1, "Polygon": 2, "MultiLineString": 2, "MultiPolygon": 3}
_GEOMETRY = re.compile(rb'"geometry":\s*\{\s*"type":\s*"(\w+)",\s*"coordinates":([^}]*+)\}')


def lifted_geometries(text: bytes) -> tuple[bytes, Geometries] | None:
    """The text with `true` for each geometry, and the geometries; None unless all are flat and of one type."""
    parts = _GEOMETRY.split(text)
    kinds, lists = set(parts[1::3]), parts[2::3]
    if len(kinds) != 1 or (kind := kinds.pop().decode()) not in DEPTHS:
        return None
    joined = b",".join(lists)
    # What is left of a ring of three positions is "[ppp]".
    outline = joined.translate(None, b"0123456789.eE+- \t\r\n").replace(b"[,]", b"p").translate(None, b",")
    signs = np.frombuffer(outline, dtype=np.uint8)
    opens, closes, positions = (signs == ord(sign) for sign in "[]p")
    depth = np.cumsum(opens.view(np.int8) - closes.view(np.int8), dtype=np.int32)
    if b"[]" in outline or not (opens | closes | positions).all() or (depth[positions] != DEPTHS[kind]).any():
        return None
    numbers = from_json(b"[%b]" % joined.translate(None, b"[]"))
    items, offsets = np.flatnonzero(positions), []
    if len(numbers) != 2 * len(items):
        return None
    for level in range(DEPTHS[kind], 0, -1):
        starts = np.flatnonzero(opens & (depth == level))
        offsets.append(np.r_[np.searchsorted(items, starts), len(items)])
        items = starts
    if len(items) != len(lists) or depth[-1]:
        return None
    points = np.fromiter(numbers, dtype=float, count=len(numbers)).reshape(-1, 2)
    geometries = shapely.from_ragged_array(shapely.GeometryType[kind.upper()], points, tuple(offsets) or None)
    return b'"geometry":true'.join(parts[::3]), geometries
