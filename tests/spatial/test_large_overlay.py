"""The paths that only large inputs take, against plain shapely and exactextract."""

import numpy as np
import pandas as pd
import pytest
import shapely

from aftermap.grid.flat import flattened, unflattened
from aftermap.grid.frames import Frame
from aftermap.grid.tiles import Runner
from aftermap.grid.validity import invalid_among
from aftermap.impact.exposure import exposed_features, exposed_ground
from aftermap.layers.table import Features
from aftermap.spatial import polygons, sieve
from aftermap.spatial.distance import nearest_of
from aftermap.spatial.footprint import Footprint
from aftermap.spatial.metric import Planar
from aftermap.spatial.zones import zones_of

FRAME = Frame(True, 1000.0)
ISLAND = shapely.box(40, 40, 44, 44)
# They share edges with the flood and each other, and one is exactly a hole in the flood.
ZONES = np.array([shapely.box(0, 0, 30, 70), shapely.Polygon([(30, 0), (90, 5), (30, 35)]), ISLAND])


@pytest.fixture(autouse=True)
def small_counts_as_large(monkeypatch):
    monkeypatch.setattr(sieve, "_FEWEST_SHAPES", 100)
    monkeypatch.setattr(polygons, "_STRIP_SHAPES", 500)
    monkeypatch.setattr(polygons, "_STRIP_VERTICES", 300)


@pytest.fixture(scope="module")
def water():
    x, y = (axis.ravel() for axis in np.mgrid[-6:100:4, -6:100:4])
    lake, specks = shapely.box(9.5, 9.5, 61.5, 61.5), shapely.multipolygons(shapely.box(x, y, x + 1, y + 1))
    return shapely.difference(shapely.symmetric_difference(lake, specks), ISLAND)


def flood_of(water, **fields):
    pieces = shapely.get_parts(water)
    classes = np.zeros(len(pieces), dtype=int)
    return Footprint(hazard="flood", frame=FRAME, pieces=pieces, classes=classes, legend=("wet",), **fields)


def layer_of(shapes):
    return Features(rows=pd.DataFrame({"geometry": shapes}), frame=FRAME)


def houses(count):
    x, y = np.random.default_rng(0).integers(-40, 440, (2, count)) / 4
    return shapely.box(x, y, x + 0.5, y + 0.25)


@pytest.mark.parametrize("area", [None, shapely.Point(45, 45).buffer(44)])
def test_ground_by_zone_is_that_of_plain_overlay(water, area):
    flood = flood_of(water, area=area)
    rows = exposed_ground(flood, zones=zones_of(layer_of(ZONES), area=area), runner=Runner(workers=2)).rows
    wet = water if area is None else water.intersection(area)
    expected = [*shapely.area(shapely.intersection(wet, ZONES)), wet.difference(shapely.union_all(ZONES)).area]
    found = rows["area_km2"][rows["state"] == "affected"].tolist()
    assert found == pytest.approx(expected, rel=1e-12, abs=0)
    assert found[2] == 0


def test_features_get_the_state_and_zone_of_plain_predicates(water):
    shapes, extent = np.append(houses(3000), None), shapely.Point(50, 50).buffer(70)
    layer, zones = layer_of(shapes), zones_of(layer_of(ZONES))
    flood = flood_of(water, extent=extent)
    rows = exposed_features(layer, flood, noun="buildings", zones=zones, runner=Runner(workers=2)).rows
    shapely.prepare(water)
    states = np.select([shapely.intersects(water, shapes), shapely.covers(extent, shapes)], [0, 1], 2)
    inside = shapely.intersects(ZONES[:, None], shapely.point_on_surface(shapes))
    assert rows["state"].cat.codes.tolist() == states.tolist()
    assert rows["zone"].cat.codes.tolist() == [*np.where(inside.any(axis=0), inside.argmax(axis=0), 3)[:-1], 4]


def test_the_sieve_settles_most_shapes():
    region, _ = sieve.regions_of(shapely.bounds(houses(3000)), ZONES)
    assert 0 < (region == sieve.NEAR_AN_EDGE).mean() < 0.2


def test_distance_to_intricate_shapes(water):
    wave = shapely.LineString([(x, 104 + x % 3) for x in range(100)])
    shapes, targets = houses(200), np.array([water, wave])
    index, metres = nearest_of(shapes, targets, FRAME, Planar(1000))
    plain = shapely.distance(shapes[:, None], targets) * 1000
    assert metres == pytest.approx(plain.min(axis=1), abs=1e-6)
    assert index.tolist() == plain.argmin(axis=1).tolist()


def test_invalid_quadrilaterals_are_found():
    shapes = np.append(shapely.polygons(np.random.default_rng(0).integers(5, size=(2000, 4, 2))), None)
    assert invalid_among(shapes).tolist() == [*~shapely.is_valid(shapes[:-1]), False]


def test_every_kind_of_geometry_survives_flattening(water):
    texts = [
        *("POINT (1 2)", "POINT EMPTY", "POINT Z (1 2 3)", "LINESTRING (0 0, 1 1)", "LINEARRING (0 0, 1 0, 1 1, 0 0)"),
        *("MULTIPOINT (1 2, 3 4)", "MULTIPOINT (EMPTY, (3 4))", "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 5))"),
        *("POLYGON EMPTY", "GEOMETRYCOLLECTION (POINT (1 2), LINESTRING (0 0, 1 1))", None),
    ]
    shapes = np.array([*shapely.from_wkt(texts), water, ISLAND, *shapely.get_parts(water)])
    assert shapely.to_wkb(unflattened(flattened(shapes))).tolist() == shapely.to_wkb(shapes).tolist()
