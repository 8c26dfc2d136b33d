"""The plane that tiles divide. One unit is one screen pixel at zoom 0."""

import numpy as np

from aftermap.core.arrays import Floats

TILE_PX = 256
LAST_LATITUDE = 85.0511


def to_world(points: Floats, pixels: bool) -> Floats:
    if pixels:
        return points
    latitude = np.radians(np.clip(points[:, 1], -LAST_LATITUDE, LAST_LATITUDE))
    return np.column_stack([points[:, 0] / 360 + 0.5, 0.5 - np.arcsinh(np.tan(latitude)) / (2 * np.pi)]) * TILE_PX


def from_world(points: Floats, pixels: bool) -> Floats:
    if pixels:
        return points
    across, down = (points / TILE_PX - 0.5).T
    return np.column_stack([across * 360, np.degrees(np.arctan(np.sinh(-down * 2 * np.pi)))])


def spot(x: float, y: float, pixels: bool) -> Floats:
    """A clicked point, which may lie on a copy of the world."""
    return to_world(np.array([[x if pixels else (x + 180) % 360 - 180, y]]), pixels)[0]
