"""A file that says nothing about the flood gives an error, "not observed" or a warning, never a bare zero."""

import numpy as np
import pytest
from pytest import approx
from shapely import Point, box

from aftermap.core.errors import InputError
from tests.acceptance.scenes import assess, values, warnings_about
from tests.builders import line, write_features, write_raster

_EXPOSED = {"buildings": "buildings", "facilities": "facilities", "roads": "road_km", "population": "people"}


@pytest.fixture
def flood(tmp_path):
    return write_features(tmp_path / "flood.gpkg", [box(0, -200, 200, 0)])


def layer_at(folder, role, x):
    path = folder / "other.gpkg"
    if role == "roads":
        return write_features(path, [line((x, -50), (x + 100, -50))], highway=["primary"])
    if role == "population":
        return write_features(path, [Point(x, -50)], population=[9])
    return write_features(path, [box(x, -60, x + 20, -40)], name=["a"])


@pytest.mark.parametrize("role", ["flood", "population", "buildings"])
@pytest.mark.parametrize("suffix", [".tif", ".gpkg", ".geojson"])
@pytest.mark.parametrize("fault", ["missing", "empty", "truncated"])
def test_a_broken_file_is_an_error_that_names_it(tmp_path, flood, role, suffix, fault):
    path = tmp_path / f"broken{suffix}"
    if fault != "missing":
        if suffix == ".tif":
            write_raster(path, np.ones((200, 200)), cell=1)
        else:
            write_features(path, [box(0, -50, 50, 0)], population=[5])
        whole = path.read_bytes()
        path.write_bytes(whole[: len(whole) // 2 if fault == "truncated" else 0])
    with pytest.raises(InputError, match="broken"):
        assess(**{"flood": flood, role: path})


@pytest.mark.parametrize("role", ["flood", "buildings", "roads", "zones", "area"])
def test_a_file_without_features_is_an_error(tmp_path, flood, role):
    path = tmp_path / "none.geojson"
    path.write_text('{"type": "FeatureCollection", "features": []}')
    with pytest.raises(InputError, match=r"none\.geojson"):
        assess(**{"flood": flood, role: path})


@pytest.mark.parametrize("role", ["flood", "flood_depth", "population"])
def test_a_raster_of_only_nodata_is_an_error(tmp_path, flood, role):
    blank = write_raster(tmp_path / "blank.tif", [[-9999, -9999]], nodata=-9999)
    with pytest.raises(InputError, match=r"blank\.tif"):
        assess(**({"flood": flood} if role == "population" else {}), **{role: blank})


@pytest.mark.parametrize("role", [*_EXPOSED, "zones", "area"])
def test_features_of_another_place_are_an_error(tmp_path, flood, role):
    with pytest.raises(InputError, match=r"other\.gpkg.*does not overlap"):
        assess(flood=flood, **{role: layer_at(tmp_path, role, 80_000)})


@pytest.mark.parametrize("role", ["flood_depth", "not_observed"])
def test_a_grid_of_another_place_is_an_error(tmp_path, flood, role):
    with pytest.raises(InputError, match=r"other\.tif.*does not overlap"):
        assess(flood=flood, **{role: write_raster(tmp_path / "other.tif", [[0, 1]], west=80_000)})


@pytest.mark.parametrize("role", ["not_observed", "permanent_water"])
def test_clouds_or_lakes_of_another_place_are_a_warning(tmp_path, flood, role):
    assert warnings_about(assess(flood=flood, **{role: layer_at(tmp_path, role, 80_000)}), "other.gpkg: does not")


@pytest.mark.parametrize("role", [*_EXPOSED, "zones"])
def test_a_zero_from_a_layer_beside_the_flood_carries_a_warning(tmp_path, flood, role):
    result = assess(flood=flood, **{role: layer_at(tmp_path, role, 2200)})
    (warning,) = warnings_about(result, "other.gpkg: none of it overlaps the flood")
    assert "2.0 km" in warning


def test_dry_buildings_all_round_the_flood_are_a_plain_zero(tmp_path, flood):
    corners = [Point(x, y) for x in (-50, 250) for y in (50, -250)]
    result = assess(flood=flood, buildings=write_features(tmp_path / "houses.gpkg", corners))
    assert values(result)["buildings_exposed"] == 0
    assert not result.warnings


@pytest.mark.parametrize("west", [200, 2200, 80_000])
def test_a_population_grid_that_misses_the_flood_is_an_error(tmp_path, flood, west):
    with pytest.raises(InputError, match=r"people\.tif.*does not overlap"):
        assess(flood=flood, population=write_raster(tmp_path / "people.tif", [[5, 5], [5, 5]], west=west))


def test_a_population_grid_that_covers_part_of_the_flood_says_so(tmp_path, flood):
    result = assess(flood=flood, population=write_raster(tmp_path / "people.tif", [[5, 5], [5, 5]], west=100))
    assert values(result)["people_exposed"] == approx(10, rel=1e-4)
    assert warnings_about(result, "people.tif: does not cover 50%")


def test_only_nodata_under_the_flood_is_said(tmp_path, flood):
    people = write_raster(tmp_path / "people.tif", [[-1, -1, 5], [-1, -1, 5]], nodata=-1)
    result = assess(flood=flood, population=people)
    assert values(result)["people_exposed"] == 0
    assert warnings_about(result, "people.tif: has only nodata under the flood")


@pytest.mark.parametrize("role", _EXPOSED)
def test_a_layer_just_outside_a_flood_raster_is_not_observed(tmp_path, role):
    mask = write_raster(tmp_path / "flood.tif", [[1, 0]], dtype="uint8")
    found = values(assess(flood=mask, **{role: layer_at(tmp_path, role, 2200)}))
    assert f"{_EXPOSED[role]}_exposed" not in found
    assert found[f"{_EXPOSED[role]}_unobserved"] > 0


def test_an_area_beside_the_flood_is_an_error(tmp_path, flood):
    with pytest.raises(InputError, match=r"other\.gpkg.*does not overlap"):
        assess(flood=flood, area=layer_at(tmp_path, "area", 2200))


def test_a_dry_scene_is_a_true_zero_and_absent_layers_are_left_out(tmp_path):
    dry = write_raster(tmp_path / "flood.tif", [[0, 0]], dtype="uint8")
    found = values(assess(flood=dry, population=write_raster(tmp_path / "people.tif", [[4, 6]])))
    assert (found["affected_area_km2"], found["patch_count"], found["people_exposed"]) == (0, 0, 0)
    assert found["people_unexposed"] == approx(10)
    assert not {"buildings_exposed", "road_km_exposed", "largest_patch_km2"} & set(found)
