"""Answers whose whole, limits or definition must be said, on the strip of test_builtin_topics."""

import numpy as np
import pytest
import shapely

from tests.builders import write_features, write_raster


def _cell(first, last):
    return shapely.box(100 * first, -100, 100 * (last + 1), 0)


def _points(*xs):
    return [shapely.Point(x, -50) for x in xs]


@pytest.fixture
def flood(tmp_path, asker):
    write_raster(tmp_path / "population.tif", [[10, 20, 30, 40]])
    write_raster(tmp_path / "flood_depth.tif", [[1, 1, 0, 0]])
    write_features(tmp_path / "shelters.gpkg", _points(50, 350), name=["Crypt", "Gym"], capacity=[100, 25])
    write_features(tmp_path / "facilities.gpkg", _points(50, 250, 390), amenity=["hospital"] * 3)
    write_features(tmp_path / "places.gpkg", _points(10), place=["village"], name=["Lowford"])
    return asker(tmp_path)


@pytest.fixture
def forest(tmp_path):
    write_raster(tmp_path / "lossyear.tif", np.array([[3, 3, 10, 0]], dtype="uint8"))
    write_raster(tmp_path / "treecover2000.tif", [[80, 10, 30, 90]])
    return tmp_path


def test_a_share_of_damage_leaves_out_the_ungraded(tmp_path, asker):
    write_features(tmp_path / "buildings.gpkg", _points(1, 50, 99), damage=["destroyed", "no-damage", "un-classified"])
    reply = asker(tmp_path)("What share of buildings are destroyed?")
    assert (reply["value"], reply["answer"]["whole"]) == (50, 2)


def test_flooded_shelters_are_told_apart(flood):
    reply = flood("How many people can the shelters hold?")
    assert (reply["value"], reply["answer"]["usable_capacity"]) == (125, 25)
    assert "Usable capacity: 25" in reply["text"]


def test_capacity_is_held_against_people_without_roads(flood):
    assert flood("Is there enough shelter capacity for the exposed people?")["value"] is False
    assert flood("How many people are left without shelter?")["value"] == pytest.approx(5, abs=0.1)


def test_intact_means_not_exposed_where_nothing_is_graded(flood):
    reply = flood("Intact hospitals within 300 m of Lowford")
    assert reply["value"] == 1
    assert "not exposed" in reply["reading"]


def test_only_what_was_not_understood_points_to_a_model(flood):
    assert "--model" in flood("How many people are bamboozled?")["text"]
    for question in ("How many people died?", "How many people live in Atlantis?", "How many roads are flooded?"):
        assert "--model" not in flood(question)["text"]


@pytest.mark.parametrize(
    ("question", "value", "definition"),
    [
        ("How many hectares of forest were lost?", 3, "whatever the canopy"),
        ("What percentage of the forest was lost?", 200 / 3, "at least 30 %"),
        ("How many hectares of forest with canopy over 30% were lost?", 1, "more than 30 %"),
        ("How many hectares of forest with at least 30% canopy were lost since 2005?", 1, "at least 30 %"),
        ("What share of the forest with canopy over 50% was lost?", 50, "more than 50 %"),
    ],
)
def test_forest_is_defined_in_the_reading(forest, asker, question, value, definition):
    reply = asker(forest)(question)
    assert reply["value"] == pytest.approx(value, rel=5e-3)
    assert definition in reply["reading"]


def test_a_clipped_answer_says_so(forest, asker):
    write_features(forest / "park.gpkg", [_cell(1, 2)])
    assert "clipped" not in asker(forest)("How much forest was lost in the park?")["text"]
    write_features(forest / "aoi.gpkg", [_cell(0, 1)])
    ask = asker(forest)
    assert "aoi.gpkg, which covers only 50.0 % of park" in ask("How much forest was lost in the park?")["text"]
    assert "aoi.gpkg, which leaves out part of lossyear.tif" in ask("How much forest was lost?")["text"]


def test_the_peak_is_the_greatest_of_the_dates(tmp_path, asker):
    write_raster(tmp_path / "population.tif", [[10, 20, 30, 40]])
    for day, cells in (("15", _cell(0, 0)), ("18", _cell(0, 2)), ("20", _cell(1, 1))):
        write_features(tmp_path / f"flood_2021-07-{day}.gpkg", [cells])
    assert asker(tmp_path)("How many people were exposed at the peak?")["value"] == pytest.approx(60, rel=1e-3)
