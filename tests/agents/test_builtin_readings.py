"""Wording that is easily misread, and scenes that are easily taken for dry, on cells of one hectare."""

import numpy as np
import pytest
import shapely

import aftermap
from aftermap.workflows.assessment import assessment_plan
from tests.builders import line, write_features, write_raster


@pytest.fixture(scope="module")
def ask(tmp_path_factory, asker):
    folder = tmp_path_factory.mktemp("strip")
    write_raster(folder / "population.tif", [[1, 2, 4, 8, 16]])
    write_raster(folder / "flood_depth.tif", [[2, 1, 0, 0, 0]])
    write_raster(folder / "shaking_mmi.tif", [[4.5, 5.5, 6.5, 7.5, 4]])
    points = [shapely.Point(x, -50) for x in (50, 150, 250, 350)]
    write_features(folder / "buildings.gpkg", points, damage_gra=["Destroyed", "No visible damage", *["Destroyed"] * 2])
    write_features(folder / "places.gpkg", points[1:], place=["village"] * 3, name=["Lowford", "Midway", "Upton"])
    points = [shapely.Point(x, -50) for x in (350, 490)]
    write_features(folder / "facilities.gpkg", points, amenity=["hospital"] * 2, name=["General", "Royal"])
    roads = [line((west, -50), (west + 100, -50)) for west in (50, 150, 250, 350)]
    write_features(folder / "roads.gpkg", roads, highway=["primary"] * 4)
    return asker(folder)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many buildings in the flood are destroyed?", 1),
        ("How many destroyed buildings are in the flood?", 1),
        ("How many buildings were destroyed in the flood?", 3),
        ("What is the number of destroyed buildings in the flood?", None),
        ("How many people live where shaking reached MMI 5?", 14),
        ("How many people live where the shaking reached intensity VI?", 12),
        ("How many people live where shaking reached exactly MMI 5?", 2),
        ("How many people live at MMI 5?", 2),
        ("Can you still drive from Midway to Upton in the flood?", True),
        ("Could you reach Upton from Midway in the flood?", True),
        ("Can you give me the shortest route from Midway to Upton in the flood?", 0.1),
        ("Drive from Midway to Upton in the flood", None),
        ("I need to know the hospital that is the shortest drive from Midway in the flood.", "General"),
        ("Which hospital is nearest to Midway by road distance in the flood?", "General"),
        ("Name the closest hospital to Midway by straight-line distance.", "General"),
        ("What is the straight-line distance from Midway to the closest hospital?", 0.1),
    ],
)
def test_answer_or_refusal(ask, question, expected):
    reply = ask(question)
    assert reply["value"] == (pytest.approx(expected, 1e-3) if type(expected) in (int, float) else expected), reply


def scenes(folder, **wet_columns):
    for date, columns in wet_columns.items():
        decibels = np.full((40, 40), -8.0)
        decibels[:, :columns] = -24
        write_raster(folder / f"sar_vv_{date}.tif", decibels)
    return folder


SERIES = {"2021-07-01": 10, "2021-07-13": 20, "2021-07-25": 15}
PAIR = {"2021-07-01": 10, "2021-07-13": 20}


@pytest.mark.parametrize(
    ("wet", "when", "columns", "all_water"),
    [
        (SERIES, "", 15, True),
        (SERIES, " on 2021-07-13", 20, True),
        (PAIR, " on 2021-07-01", 10, True),
        (PAIR, "", 10, False),
        ({"before": 5} | PAIR, " on 2021-07-13", 15, False),
    ],
)
def test_only_a_plain_reference_is_taken_for_dry(tmp_path, asker, wet, when, columns, all_water):
    reply = asker(scenes(tmp_path, **wet), speckle_window=1)(f"How many hectares were flooded{when}?")
    assert reply["value"] == pytest.approx(columns * 40, 1e-3)
    assert ("all water counts" in reply["reading"]) == all_water


@pytest.mark.parametrize(("wet", "referred"), [(SERIES, False), (PAIR, True), ({"before": 5} | SERIES, True)])
def test_assess_and_run_follow_the_same_rule(tmp_path, wet, referred):
    assessing = assessment_plan(aftermap.load(scenes(tmp_path, **wet)), lambda plan: None)
    water = next(step for step in assessing.plan.steps if step.id == "water")
    assert ("before" in water.args) == referred
    assert any("all water counts" in warning for warning in assessing.warnings) != referred
    assert any("all water counts" in warning for warning in aftermap.run("flood", tmp_path).warnings) != referred
