"""Real floods against the reference figures that come with their data."""

import json

import geopandas
import numpy as np
import pytest
import rasterio
from pytest import approx

import aftermap
from tests.acceptance.scenes import assess, by_band, by_zone, values, warnings_about

AGREEMENT = 0.005


def reference_of(folder):
    return json.loads((folder / "reference.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def ahr(data):
    return aftermap.assess(data / "ahr-flood-2021"), reference_of(data / "ahr-flood-2021")


def test_ahr_totals(ahr):
    result, reference = ahr
    found = values(result)
    assert found["affected_area_km2"] == approx(reference["flooded_km2"], rel=AGREEMENT)
    assert found["people_exposed"] == approx(reference["people_exposed"], rel=AGREEMENT)
    assert found["buildings_exposed"] == reference["buildings_in_flood"]
    low, high = reference["road_km_in_flood_range"]
    assert low <= found["road_km_exposed"] <= high
    everyone = found["people_exposed"] + found["people_unexposed"] + found["people_unobserved"]
    assert everyone == approx(reference["people_in_aoi"], rel=AGREEMENT)
    assert result.table("roads.rows")["length_km"].sum() == approx(reference["road_km_total"], rel=AGREEMENT)


def test_ahr_by_municipality(ahr):
    result, reference = ahr
    area, people = by_zone(result, "affected_area_km2"), by_zone(result, "people_exposed")
    destroyed = result.table("buildings.rows").query("grade == 'Destroyed'")["zone"].value_counts()
    for name, expected in reference["by_municipality"].items():
        assert area[name] == approx(expected["flooded_km2"], rel=AGREEMENT)
        assert people[name] == approx(expected["people_exposed"], rel=AGREEMENT)
        assert destroyed[name] == expected["buildings_destroyed"]
    assert sum(people.values()) == approx(values(result)["people_exposed"])


def test_ahr_by_notation(ahr):
    result, reference = ahr
    for name, expected in reference["by_notation"].items():
        assert by_band(result, "area")[name] == approx(expected["flooded_km2"], rel=AGREEMENT)
        assert by_band(result, "people")[name] == approx(expected["people_exposed"], rel=AGREEMENT)
        assert by_band(result, "buildings")[name] == expected["buildings_in_flood"]


def test_ahr_ground_not_analysed_and_doctors(ahr):
    result, reference = ahr
    found = values(result)
    assert found["unobserved_area_km2"] == approx(reference["not_analysed_km2_in_aoi"], rel=AGREEMENT)
    assert found["road_km_unobserved"] == approx(reference["road_km_by_grade"]["Not Analysed"], rel=AGREEMENT)
    assert found["facilities_exposed"] == reference["doctors_in_flood"]
    assert len(result.table("facilities.rows")) == reference["doctors_in_aoi"]


def test_ahr_says_each_doubt_once(ahr):
    result, _ = ahr
    assert len(warnings_about(result, "graded as damaged")) == 1
    assert not warnings_about(result, "overlap")


@pytest.mark.parametrize("depth", [0, 0.5, 1])
@pytest.mark.slow
def test_quelimane_in_its_study_area(data, depth):
    folder = data / "quelimane-flood"
    expected = reference_of(folder)[f"depth_gt_{depth}"]
    result = assess(
        flood_depth=folder / "flood_depth.tif",
        area=folder / "aoi.geojson",
        roads=folder / "roads.gpkg",
        shelters=folder / "shelters.gpkg",
        places=folder / "settlements.gpkg",
        settings={"min_depth_m": depth},
    )
    found = values(result)
    assert found["affected_area_km2"] == approx(expected["flooded_km2_in_aoi"], rel=AGREEMENT)
    assert found["road_km_exposed"] == approx(expected["road_km_in_flood"], rel=AGREEMENT)
    assert found["shelters_exposed"] == expected["shelters"]
    # The reference counts settlements outside the study area too.
    places = geopandas.read_file(folder / "settlements.gpkg")
    with rasterio.open(folder / "flood_depth.tif") as dataset:
        wet = (
            dataset.read(1)[rasterio.transform.rowcol(dataset.transform, places.geometry.x, places.geometry.y)] > depth
        )
    assert wet.sum() == expected["settlement_points"]
    assert found["places_exposed"] == np.sum(
        wet & places.within(geopandas.read_file(folder / "aoi.geojson").union_all())
    )


@pytest.mark.parametrize(("settings", "key"), [({}, "value_ge_1"), ({"min_depth_m": 1}, "value_ge_2")])
def test_kampen_flooded_area(data, settings, key):
    folder = data / "kampen-flood"
    found = values(aftermap.assess(folder / "flood_depth.tif", settings=settings))
    # Tight enough to tell the ellipsoid from the plane of the projection.
    assert found["affected_area_km2"] == approx(reference_of(folder)[key]["flooded_km2"], rel=1e-4)
