"""Areas, lengths and overlay against pyproj and plain shapely."""

import numpy as np
import pyproj
import pytest
import shapely
from pytest import approx

from aftermap.spatial.metric import ELLIPSOID, lengths
from aftermap.spatial.polygons import intersect, subtract, touching

GEOD = pyproj.Geod(ellps="WGS84")


@pytest.mark.parametrize("latitude", [-80, -17, 0, 45, 85])
def test_areas_and_lengths_are_geodesic(latitude):
    corners = np.random.default_rng(1).uniform(-0.5, 0.5, (12, 2)) + np.array([30, latitude])
    shell = shapely.segmentize(shapely.multipoints(corners).convex_hull, 0.001)
    hole = shapely.segmentize(shell.centroid.buffer(0.05), 0.001)
    outer, inner = (GEOD.geometry_area_perimeter(each) for each in (shell, hole))
    found = ELLIPSOID.areas(np.array([shell - hole, None, shell.centroid]))
    assert found == approx([abs(outer[0]) - abs(inner[0]), 0, 0])
    assert lengths(np.array([shell.exterior]), ELLIPSOID) == approx([outer[1]])


def test_overlay_of_an_intricate_polygon_loses_nothing():
    angle = np.linspace(0, 2 * np.pi, 9000, endpoint=False)
    wavy = np.array([shapely.Polygon((1 + 0.2 * np.sin(90 * angle))[:, None] * np.c_[np.cos(angle), np.sin(angle)])])
    houses = shapely.buffer(shapely.points(np.random.default_rng(2).uniform(-1.3, 1.3, (100, 2))), 0.03, quad_segs=1)
    expected = shapely.area(shapely.intersection(houses, wavy[0]))
    house, _, parts = intersect(houses, wavy)
    assert np.bincount(house, shapely.area(parts), 100) == approx(expected)
    house, parts = subtract(houses, wavy)
    assert np.bincount(house, shapely.area(parts), 100) == approx(shapely.area(houses) - expected, abs=1e-12)
    assert (touching(houses, wavy) == (expected > 0)).all()
