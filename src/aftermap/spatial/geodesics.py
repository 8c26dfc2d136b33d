"""The lengths of many geodesics, most of them short."""

import numpy as np
import pyproj

from aftermap.core.arrays import Floats

# Up to this span the series is within a tenth of a micrometre.
_SHORT_DEGREES = 0.01
_AT_ONCE = 16_384


def geodesic_lengths(geod: pyproj.Geod, start: Floats, end: Floats) -> Floats:
    """Metres between the rows of two (n, 2) arrays of longitude and latitude."""
    lengths = np.empty(len(start))
    for first in range(0, len(start), _AT_ONCE):
        part = slice(first, first + _AT_ONCE)
        lengths[part] = _by_series(geod, start[part], end[part])
    if len(long := np.flatnonzero(np.isnan(lengths))):
        # pyproj would take a one-element array for a scalar.
        long = np.append(long, long[0])
        lengths[long] = geod.inv(*start[long].T, *end[long].T)[2]
    return lengths


def _by_series(geod: pyproj.Geod, start: Floats, end: Floats) -> Floats:
    """By the radii of curvature at the middle latitude, with the sphere's next term. NaN for a long line."""
    across, up = (np.radians(end[:, axis] - start[:, axis]) ** 2 for axis in (0, 1))
    short = np.maximum(across, up) <= np.radians(_SHORT_DEGREES) ** 2
    cosine = np.cos(np.radians((start[:, 1] + end[:, 1]) / 2)) ** 2
    squeeze = 1 - geod.es * (1 - cosine)
    further = (up * (2 * cosine - 3) - across * cosine * (1 - cosine)) / 12
    squared = up * ((1 - geod.es) / squeeze) ** 2 + across * (cosine + further)
    return geod.a * np.sqrt(np.where(short, squared / squeeze, np.nan))
