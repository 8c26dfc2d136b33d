"""Names, distances, buffers, overlays and zones. Distances are checked against pyproj's geodesics."""

import itertools

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from shapely import Point, box

import aftermap
from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.layers.table import Features
from aftermap.spatial.footprint import UNAFFECTED, UNOBSERVED
from aftermap.tools.exposure import hazard_area, patches
from aftermap.tools.places import buffer, find_place, make_zones, nearest, overlay
from tests.builders import features, line, raster
from tests.foreseen import call, figures, strip, strips
from tests.village import plan, step

GEOD = pyproj.Geod(ellps="WGS84")
CENTRES = [(7.0, 50.5), (179.999, -17.0), (15.0, 84.0), (0.0, 0.0)]


def ring(centre, metres):
    return np.array([Point(GEOD.fwd(*centre, azimuth, metres)[:2]) for azimuth in np.arange(0, 360, 0.7)])


def in_pixels(shapes, size=0.5):
    return Features(name="image", rows=pd.DataFrame({"geometry": shapes}), frame=Frame(True, size, (100, 100)))


@pytest.mark.parametrize("centre", CENTRES)
def test_a_buffer_is_a_true_circle(centre):
    circle = call(buffer, of=list(centre), distance_m=800)
    assert (circle.classify(ring(centre, 799)) == 0).all()
    assert (circle.classify(ring(centre, 800.5)) == UNAFFECTED).all()
    assert circle.metric.areas(circle.pieces).sum() == pytest.approx(np.pi * 800**2, rel=1e-3)


def test_a_buffer_is_true_for_features_a_continent_apart():
    circles = call(buffer, of=features([Point(each) for each in CENTRES], crs="EPSG:4326"), distance_m=800)
    assert circles.metric.areas(circles.pieces).sum() == pytest.approx(4 * np.pi * 800**2, rel=1e-3)


def test_ground_near_what_was_not_observed_is_not_safe():
    grown = call(buffer, of=strips((1, 2), gaps=[(5, 6)], extent=(0, 10)), distance_m=200)
    points = features([Point(x, 500) for x in (2150, 2250, 4850, 4750, 9900, 11000)]).geometries
    assert grown.classify(points).tolist() == [0, UNAFFECTED, UNOBSERVED, UNAFFECTED, UNOBSERVED, UNOBSERVED]


def test_nearest_matches_brute_force_across_the_antimeridian():
    random = np.random.default_rng(1)
    own, other = (np.c_[(random.uniform(176, 184, n) + 180) % 360 - 180, random.uniform(58, 64, n)] for n in (40, 30))
    layers = [features(shapely.points(each), crs="EPSG:4326") for each in (own, other)]
    rows = call(nearest, layer=layers[0], to=layers[1]).fields["rows"].rows
    expected = [min(GEOD.inv(*a, *b)[2] for b in other.tolist()) for a in own.tolist()]
    assert rows["distance_m"].tolist() == pytest.approx(expected, abs=0.01)


def test_distance_to_ground_is_to_its_edge_and_doubted_near_a_gap():
    sites = features([Point(1500, 500), Point(2300, 500), Point(4900, 500), None], name=list("abcd"))
    found = call(nearest, layer=sites, to=strips((1, 2), gaps=[(5, 6)]))
    assert found.fields["rows"].rows["distance_m"].tolist() == pytest.approx([0, 300, 2900, np.nan], 1e-5, nan_ok=True)
    assert figures(found, "name", "distance_m") == ("a", 0)
    assert "for 1 feature, ground that was not observed is nearer" in found.warnings[0]


def test_a_layer_measured_to_itself_leaves_out_only_each_own_feature():
    sites = features([Point(0, 0), Point(0, 0), Point(300, 0), Point(400, 0)], name=list("abcd"), nearest=list("wxyz"))
    rows = call(nearest, layer=sites, to=sites).fields["rows"].rows
    assert rows["nearest"].tolist() == list("badc")
    assert rows["source_nearest"].tolist() == list("wxyz")
    assert rows["distance_m"].tolist() == pytest.approx([0, 0, 100, 100], abs=1e-3)


def test_pixels_are_measured_by_their_size():
    layer = in_pixels([Point(10, 10)])
    assert figures(call(nearest, layer=layer, to=[40, 50]), "distance_m") == (25,)
    assert shapely.area(call(buffer, of=layer, distance_m=5).pieces).sum() == pytest.approx(np.pi * 100, rel=1e-3)
    with pytest.raises(InputError, match="no pixel size"):
        call(buffer, of=in_pixels([Point(1, 1)], None), distance_m=5)


@pytest.mark.parametrize("how", ["intersect", "union", "subtract"])
@pytest.mark.parametrize("bounded", list(itertools.product([False, True], repeat=2)))
def test_overlay_follows_three_valued_logic(how, bounded):
    # Every pair of affected (1), not observed (0.5) and unaffected (0), then ground beyond any extent.
    extents = [(0, 9) if each else None for each in bounded]
    first = strips((0, 3), gaps=[(3, 6)], extent=extents[0])
    second = strips((0, 1), (3, 4), (6, 7), gaps=[(1, 2), (4, 5), (7, 8)], extent=extents[1])
    a, b = np.r_[np.repeat([1, 0.5, 0], 3), bounded[0] / 2], np.r_[np.tile([1, 0.5, 0], 3), bounded[1] / 2]
    truth = {"intersect": np.minimum(a, b), "union": np.maximum(a, b), "subtract": np.minimum(a, 1 - b)}[how]
    middles = features([Point(500 + 1000 * n, 500) for n in range(10)]).geometries
    codes = call(overlay, first=first, second=second, how=how).classify(middles)
    assert codes.tolist() == [{1: 0, 0.5: UNOBSERVED, 0: UNAFFECTED}[each] for each in truth]


def test_overlay_takes_polygons_and_joins_neighbouring_maps():
    park = features([box(1500, 0, 5000, 1000)])
    for how, km2 in (("intersect", 0.5), ("union", 4), ("subtract", 0.5)):
        area = call(hazard_area, hazard=call(overlay, first=strips((1, 2)), second=park, how=how))
        assert figures(area, "exposed") == pytest.approx((km2,), rel=1e-4)
    maps = {"first": strips((1, 2), area=(0, 3)), "second": strips((4, 6), area=(3, 7))}
    assert figures(call(hazard_area, hazard=call(overlay, **maps, how="union")), "exposed") == pytest.approx((3,), 1e-4)
    with pytest.raises(InputError, match="no mapped ground in common"):
        call(overlay, first=maps["first"], second=strips((4, 6), area=(4, 7)))


TOWNS = features(
    [Point(1000 * n, 0) for n in range(6)],
    role="places",
    name=["Mayschoß", "Brück", "Brück 2", "Bad Neuenahr-Ahrweiler", "Au", "Au"],
    code=["01", "02", "03", "04", "05", "06"],
)


@pytest.mark.parametrize(
    ("asked", "code"),
    [("MAYSCHOSS", "01"), ("bruck", "02"), ("03", "03"), ("bad neuenahr", "04"), ("Au (06)", "06")],
)
def test_a_place_is_found_by_name_code_or_label(asked, code):
    assert call(find_place, name=asked, layers=[TOWNS]).texts("code") == [code]


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ("Au", r"could be 'Au \(05\)'.* or 'Au \(06\)'"),
        ("Maischos", "Did you mean 'Mayschoß'"),
        ("45, 10", "did you mean 10, 45"),
        ("10, 95", "not a position"),
        ("...", "No place is named"),
    ],
)
def test_an_unclear_place_is_refused_with_candidates(asked, message):
    with pytest.raises(InputError, match=message):
        call(find_place, name=asked, layers=[TOWNS])


@pytest.mark.parametrize("text", ["10.01, 45.02", "45.02 N, 10.01 E", "(10.01 45.02)"])
def test_a_place_by_its_coordinates(text):
    assert call(find_place, name=text, layers=[TOWNS]).geometries[0] == Point(10.01, 45.02)


def test_the_pieces_of_a_street_are_one_place_but_its_namesake_is_not():
    pieces = [line((0, 0), (100, 0)), line((120, 0), (300, 0)), line((9000, 0), (9100, 0))]
    street = call(find_place, name="high st", layers=[features(pieces[:2], name=["High St"] * 2)])
    assert GEOD.geometry_length(street.geometries[0]) == pytest.approx(280, rel=1e-5)
    with pytest.raises(InputError, match=r"'High St \(#1\)'.* or 'High St \(#3\)'"):
        call(find_place, name="High St", layers=[features(pieces, name=["High St"] * 3)])


def test_a_village_and_its_boundary_are_one_place():
    boundary = features([box(-500, -500, 500, 500)], role="zones", name=["Mayschoss"])
    assert call(find_place, name="mayschoss", layers=[boundary, TOWNS]).geometry_type == "polygon"


def test_quadrants_are_named_by_the_compass_and_in_an_image_north_is_up(tmp_path):
    corners = features([Point(10, -10), Point(390, -10), Point(10, -390), Point(390, -390)])
    image = in_pixels([Point(1, 1), Point(99, 1), Point(1, 99), Point(99, 99)])
    for over, points in ((corners, corners), (raster(tmp_path / "r.tif", np.ones((4, 4))), corners), (image, image)):
        zones = call(make_zones, over=over, how="quadrants")
        assert zones.labels() == ["north-west", "north-east", "south-west", "south-east"]
        assert shapely.intersects(zones.geometries, points.geometries).all()


def test_grids_tile_the_ground():
    ground = strips((1, 2), area=(0, 3))
    squares = call(make_zones, over=ground, cell_m=500)
    assert squares.labels()[-1] == "R2C6"
    assert ground.metric.areas(squares.geometries) == pytest.approx([250_000] * 12, rel=5e-3)
    across = features([Point(179, 0), Point(-179, 1)], crs="EPSG:4326")
    assert shapely.area(call(make_zones, over=across, rows=1, columns=3).geometries) == pytest.approx([2 / 3] * 3)


def test_clusters_chain_and_need_a_least_count():
    points = features([Point(x, 0) for x in (0, 45, 90, 500, 510, 900, 940, 980, 1020, 1075)])
    clusters = call(make_zones, over=points, how="clusters")
    assert clusters.rows["count"].tolist() == [4, 3]
    assert [shapely.intersects(zone, points.geometries).sum() for zone in clusters.geometries] == [4, 3]
    assert not len(call(make_zones, over=points, how="clusters", cluster_min_count=5))


def test_a_patch_has_a_perimeter_centroid_and_box_even_across_the_antimeridian():
    (row,) = call(patches, hazard=strips((0, 1), (1, 3))).fields["rows"].records()
    assert row["perimeter_km"] == pytest.approx(8, rel=1e-5)
    assert [row[side] for side in ("west", "south", "east", "north")] == pytest.approx(strip(0, 3).bounds)
    (row,) = call(patches, hazard=call(buffer, of=[179.999, -17], distance_m=800)).fields["rows"].records()
    assert row["perimeter_km"] == pytest.approx(2 * np.pi * 0.8, rel=1e-3)
    assert (row["centroid_longitude"], row["centroid_latitude"]) == pytest.approx((179.999, -17), abs=1e-5)
    assert row["west"] > row["east"]
    assert not len(call(patches, hazard=strips()).fields["rows"])


def test_both_plans_for_within_a_distance_agree(village):
    found = step("x", "find_place", name="low school", layers=["@zones", "@facilities"])
    steps = [
        step("near", "nearest", layer="@facilities", to="$x"),
        step("counted", "total", table="$near.rows", where={"distance_m": {"<=": "205 m"}}),
        step("circle", "buffer", of="$x", distance_m=205),
        step("inside", "exposure", hazard="$circle", layer="@facilities"),
    ]
    result = aftermap.run(plan(found, *steps, a="$counted", b="$inside.exposed"), village)
    assert (result.figures["a"].value, result.figures["b"].value) == (2, 2)
