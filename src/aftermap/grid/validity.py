"""Finding invalid geometry without asking GEOS about the shapes that plainly are valid."""

import numpy as np
import shapely

from aftermap.core.arrays import Bools, Geometries

_CHUNK = 20_000
# Far above the rounding of a product of coordinates, as a share of it.
_CLEARLY = 1e-9


def invalid_among(geometries: Geometries) -> Bools:
    doubtful = shapely.is_geometry(geometries)
    for start in range(0, len(geometries) if len(geometries) > 1000 else 0, _CHUNK):
        doubtful[start : start + _CHUNK] &= ~_convex_quadrilaterals(geometries[start : start + _CHUNK])
    doubtful[doubtful] = ~shapely.is_valid(geometries[doubtful])
    return np.asarray(doubtful)


def _convex_quadrilaterals(geometries: Geometries) -> Bools:
    """Most buildings. Four corners that all turn the same way cannot cross."""
    found = np.isin(shapely.get_type_id(geometries), (3, 6)) & (shapely.get_num_coordinates(geometries) == 5)
    x, y = (np.diff(axis.reshape(-1, 5), axis=1).T for axis in shapely.get_coordinates(geometries[found]).T)
    with np.errstate(invalid="ignore", over="ignore"):
        one, other = x * np.roll(y, 1, axis=0), y * np.roll(x, 1, axis=0)
        turns, least = one - other, _CLEARLY * (np.abs(one) + np.abs(other))
    found[found] = (turns > least).all(axis=0) | (turns < -least).all(axis=0)
    return found
