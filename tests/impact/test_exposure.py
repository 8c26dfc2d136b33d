"""People, buildings, facilities and roads in a flood."""

import pytest
from pytest import approx
from shapely import Point, box

from tests.acceptance.scenes import assess, by_band, by_zone, values, warnings_about
from tests.builders import line, write_features, write_raster


@pytest.fixture
def flood(tmp_path):
    """Wet from x = 100 to 200, and dry on either side."""
    return write_raster(tmp_path / "flood.tif", [[0, 1, 0]], dtype="uint8")


def across(west, east, y=-50):
    return line((west, y), (east, y))


def test_population_as_points_and_polygons(tmp_path, flood):
    shapes = [Point(150, -50), Point(50, -50), box(150, -100, 350, 0)]
    for chosen, expected in ((slice(2), [7, 30, 0]), (slice(2, 3), [100, 200, 100]), (slice(3), [107, 230, 100])):
        people = write_features(tmp_path / f"p{sum(expected)}.gpkg", shapes[chosen], population=[7, 30, 400][chosen])
        found = values(assess(flood=flood, population=people))
        assert [found[f"people_{x}"] for x in ("exposed", "unexposed", "unobserved")] == approx(expected, rel=1e-4)


@pytest.mark.parametrize("shape", [Point(150, -50), box(120, -60, 140, -40)])
def test_rows_without_a_location_are_unobserved_and_keep_their_own_row(tmp_path, flood, shape):
    result = assess(
        flood=flood,
        population=write_features(tmp_path / "p.gpkg", [shape, None], population=[7, 30]),
        facilities=write_features(tmp_path / "h.gpkg", [shape, None], amenity=["clinic", "school"]),
        zones=write_features(tmp_path / "z.gpkg", [box(0, -100, 300, 0)], name=["All"]),
    )
    assert by_zone(result, "people_unobserved") == approx({"All": 0, "outside any zone": 0, "without a location": 30})
    assert by_zone(result, "people_exposed")["All"] == approx(7)
    assert by_zone(result, "facilities_unobserved")["without a location"] == 1


@pytest.mark.parametrize(("rule", "exposed"), [("touch", 3), ("centroid", 1)])
def test_building_rule(tmp_path, flood, rule, exposed):
    # Inside; one wall wet; a long hall whose corners and centroid are all dry; dry.
    houses = [box(140, -20, 160, -10), box(80, -40, 105, -30), box(5, -60, 290, -59) | box(5, -99, 95, -60)]
    path = write_features(tmp_path / "b.gpkg", [*houses, box(10, -20, 30, -10)])
    assert values(assess(flood=flood, buildings=path, settings={"building_rule": rule}))["buildings_exposed"] == exposed


def test_a_building_counts_once_in_the_deepest_band_it_touches(tmp_path):
    result = assess(
        flood_depth=write_raster(tmp_path / "d.tif", [[0.3, 3, 0]]),
        buildings=write_features(tmp_path / "b.gpkg", [box(50, -60, 110, -40)]),
    )
    assert list(by_band(result, "buildings").values()) == [0, 0, 0, 1]


def test_a_layers_own_columns_keep_their_values(tmp_path, flood):
    path = write_features(tmp_path / "b.gpkg", [Point(150, -50)], state=["Texas"], count=[9])
    (row,) = assess(flood=flood, buildings=path).table("buildings.rows").to_dict("records")
    assert (row["state"], row["count"], row["source_state"], row["source_count"]) == ("affected", 1, "Texas", 9)


@pytest.mark.parametrize(("source", "exposed"), [("auto", {"clinic": 1}), ("both", {"clinic": 1, "school": 1})])
def test_a_kind_of_facility_comes_from_one_layer(tmp_path, flood, source, exposed):
    result = assess(
        flood=flood,
        facilities=write_features(tmp_path / "h.gpkg", [Point(150, -50)], amenity=["clinic"]),
        buildings=write_features(tmp_path / "b.gpkg", [Point(150, -50)] * 3, building=["clinic", "school", "yes"]),
        settings={"facility_source": source},
    )
    assert result.table("facilities.by_kind").set_index("kind")["exposed"].to_dict() == exposed


@pytest.mark.parametrize(("house", "warnings"), [("Damaged", 1), ("No visible damage", 0)])
def test_a_list_of_damage_is_judged_by_the_whole_layer(tmp_path, flood, house, warnings):
    columns = {"building": ["school", "yes"], "damage_gra": ["Destroyed", house]}
    result = assess(flood=flood, buildings=write_features(tmp_path / "b.gpkg", [Point(150, -50)] * 2, **columns))
    assert len(warnings_about(result, "graded as damaged")) == warnings


@pytest.mark.parametrize(("settings", "km"), [({}, 0.2), ({"road_classes": ["footway"]}, 0.1)])
def test_roads_are_ways_for_vehicles(tmp_path, flood, settings, km):
    lines = [across(0, 300, y) for y in (-20, -40, -60, -80)]
    tags = {"highway": ["primary", "track", "footway", None], "railway": [None, None, None, "rail"]}
    result = assess(flood=flood, roads=write_features(tmp_path / "r.gpkg", lines, **tags), settings=settings)
    assert values(result)["road_km_exposed"] == approx(km, rel=1e-4)


def test_a_bridge_drawn_over_its_road_or_railway_adds_no_road(tmp_path, flood):
    path = write_features(
        tmp_path / "r.gpkg",
        [across(0, 300), across(120, 180), across(0, 300, -80), across(120, 180, -80)],
        obj_type=["211-Highways, Streets and Roads", "214-Bridges", "212-Railways", "214-Bridges"],
        info=["21121-Primary Road", "2141-Bridges", "2121-Long-distance railways", "2141-Bridges"],
        damage_gra=["No visible damage", "Possibly damaged", "No visible damage", "Destroyed"],
    )
    result = assess(flood=flood, roads=path)
    rows = result.table("roads.rows")
    assert (values(result)["road_km_exposed"], rows["length_km"].sum()) == approx((0.04, 0.3), rel=1e-4)
    assert values(result)["road_km_closed"] == approx(0.04, rel=1e-4)
    (bridge,) = rows[rows["bridge"]].to_dict("records")
    assert (bridge["road_class"], bridge["grade"], bridge["state"]) == ("primary", "Possibly damaged", "unaffected")


def test_a_road_over_permanent_water_is_an_unverified_bridge(tmp_path):
    result = assess(
        flood_depth=write_raster(tmp_path / "d.tif", [[0, 3, 0]]),
        permanent_water=write_features(tmp_path / "w.gpkg", [box(100, -100, 180, 0)]),
        roads=write_features(tmp_path / "r.gpkg", [across(0, 300)], highway=["primary"]),
    )
    found = values(result)
    assert (found["road_km_exposed"], found["road_km_closed"]) == approx((0.02, 0.02), rel=1e-3)
    assert found["bridges_unverified"] == 1
    assert len([note for note in result.assumptions if "across permanent water" in note]) == 1


def test_a_road_along_an_edge_is_flooded_and_in_one_zone(tmp_path, flood):
    result = assess(
        flood=flood,
        roads=write_features(tmp_path / "r.gpkg", [line((100, -10), (100, -90))], highway=["primary"]),
        zones=write_features(tmp_path / "z.gpkg", [box(0, -100, 100, 0), box(100, -100, 300, 0)], name=["W", "E"]),
    )
    assert sorted(by_zone(result, "road_km_exposed").values()) == approx([0, 0, 0, 0.08], rel=1e-4)
