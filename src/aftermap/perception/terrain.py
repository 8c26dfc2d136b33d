"""Slope, aspect and hillshade, from heights and the true size of each cell on the ground."""

from typing import TypeAlias

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile

# Metres east and north for one step along a row, then for one step down a column.
Steps: TypeAlias = tuple[Floats | float, Floats | float, Floats | float, Floats | float]
_EQUATORIAL_RADIUS_M, _ECCENTRICITY_SQUARED = 6378137.0, 0.00669437999014


def ground_steps(grid: Grid, tile: Tile) -> Steps:
    """On WGS84, so that degrees, Mercator and sheared projections all give true slopes."""
    if grid.crs is None:
        size = grid.pixel_size_m or np.nan
        return size, 0, 0, -size
    rows, cols = np.mgrid[tile.row : tile.row + tile.height + 1, tile.col : tile.col + tile.width + 1].astype(float)
    lon, lat = np.radians(grid.to_frame(cols, rows))
    with np.errstate(invalid="ignore"):
        middle = (lat[:-1, :-1] + lat[1:, 1:]) / 2
        curve = 1 - _ECCENTRICITY_SQUARED * np.sin(middle) ** 2
        east = _EQUATORIAL_RADIUS_M * np.cos(middle) / np.sqrt(curve)
        north = _EQUATORIAL_RADIUS_M * (1 - _ECCENTRICITY_SQUARED) / curve**1.5
        return east * _across(lon), north * _across(lat), east * _across(lon.T).T, north * _across(lat.T).T


def gradient(heights: Floats, steps: Steps) -> tuple[Floats, Floats]:
    """Rise per metre east and north, by central differences; one-sided beside a gap or the edge.

    `heights` has a margin of one cell, which the result lacks.
    """
    along, down = _difference(heights[1:-1]), _difference(heights.T[1:-1]).T
    along_east, along_north, down_east, down_north = steps
    with np.errstate(divide="ignore", invalid="ignore"):
        determinant = along_east * down_north - along_north * down_east
        east = (along * down_north - down * along_north) / determinant
        return east, (down * along_east - along * down_east) / determinant


def slope(east: Floats, north: Floats) -> Floats:
    return np.degrees(np.arctan(np.hypot(east, north)))


def aspect(east: Floats, north: Floats) -> Floats:
    """The bearing that the ground faces, clockwise from north. Flat ground has none."""
    return np.where((east == 0) & (north == 0), np.nan, np.degrees(np.arctan2(-east, -north)) % 360)


def hillshade(east: Floats, north: Floats, *, azimuth: float = 315, altitude: float = 45) -> Floats:
    """From 0 in shadow to 1 facing the sun."""
    bearing, height = np.radians([azimuth, altitude])
    lit = np.sin(height) - np.cos(height) * (east * np.sin(bearing) + north * np.cos(bearing))
    return np.maximum(lit / np.sqrt(1 + east**2 + north**2), 0)


def _across(corners: Floats) -> Floats:
    """The change of an angle across each cell, the short way round."""
    change = (np.diff(corners) + np.pi) % (2 * np.pi) - np.pi
    return (change[:-1] + change[1:]) / 2


def _difference(heights: Floats) -> Floats:
    rises = np.diff(heights.astype(float))
    behind, ahead = rises[:, :-1], rises[:, 1:]
    return np.where(np.isnan(behind), ahead, np.where(np.isnan(ahead), behind, (behind + ahead) / 2))
