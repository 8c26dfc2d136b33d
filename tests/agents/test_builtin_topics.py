"""Other hazards, damage, distance, needs and dates, on a strip of four 100 m cells worked out by hand.

cell          0          1          2          3
people        10         20         30         40
MMI           8.2        7          6.4        4
loss year     2003       2003       2010       none
canopy %      80         10         60         90
height m      100        200        300        400
zone          West       West       East       East
hospital      destroyed             intact     intact
"""

import numpy as np
import pytest
import shapely

from tests.builders import line, write_features, write_raster


def _people_and_zones(folder):
    write_raster(folder / "population.tif", [[10, 20, 30, 40]])
    zones = [shapely.box(0, -100, 200, 0), shapely.box(200, -100, 400, 0)]
    write_features(folder / "zones.gpkg", zones, name=["Westend", "Eastend"])
    return folder


@pytest.fixture(scope="module")
def askers(tmp_path_factory, asker):
    quake, forest, floods, slide = (_people_and_zones(tmp_path_factory.mktemp("scene")) for _ in range(4))
    write_raster(quake / "mmi.tif", [[8.2, 7, 6.4, 4]])
    write_features(
        quake / "facilities.gpkg",
        [shapely.Point(x, -50) for x in (50, 250, 350)],
        amenity=["hospital"] * 3,
        name=["Old Infirmary", "General", "Mercy"],
        damage=["destroyed", "no-damage", "no-damage"],
    )
    write_features(quake / "places.gpkg", [shapely.Point(10, -50)], place=["village"], name=["Lowford"])
    write_features(
        quake / "buildings.gpkg",
        [shapely.box(x, -30, x + 10, -10) for x in (10, 40, 110, 210, 310)],
        damage=["destroyed", "destroyed", "major-damage", "minor-damage", "no-damage"],
    )
    write_raster(forest / "lossyear.tif", np.array([[3, 3, 10, 0]], dtype="uint8"))
    write_raster(forest / "treecover2000.tif", [[80, 10, 60, 90]])
    write_raster(forest / "dem.tif", [[100, 200, 300, 400]])
    write_features(floods / "flood_2021-07-15.gpkg", [shapely.box(0, -100, 200, 0)])
    write_features(floods / "flood_2021-07-18.gpkg", [shapely.box(100, -100, 400, 0)])
    write_features(slide / "landslide.gpkg", [shapely.box(0, -100, 100, 0)])
    write_features(slide / "lava.gpkg", [shapely.box(300, -100, 400, 0)])
    return {"quake": asker(quake), "forest": asker(forest), "floods": asker(floods), "slide": asker(slide)}


ANSWERS = [
    ("quake", "How many people are affected?", 60),
    ("quake", "How many people experienced intensity 7 or more?", 30),
    ("quake", "How many people were exposed to MMI VII+?", 30),
    ("quake", "How many people were at MMI above 7?", 10),
    ("quake", "How many people live in intensity VI?", 30),
    ("quake", "How many people had the strongest shaking?", 10),
    ("quake", "What share of the people had at least MMI 7?", 30),
    ("quake", "What is the highest intensity in Eastend?", 6.4),
    ("quake", "How many buildings are damaged?", 4),
    ("quake", "How many buildings are damaged but not destroyed?", 2),
    ("quake", "How many buildings have major damage or worse?", 3),
    ("quake", "What share of the buildings are destroyed?", 40),
    ("quake", "What is the footprint area of the destroyed buildings?", 400),
    ("quake", "Which district has the most undamaged buildings?", "Eastend"),
    ("quake", "How many intact hospitals are within 300 m of Lowford?", 1),
    ("quake", "How many hospitals are within 300 m of Lowford?", 2),
    ("quake", "How many hospitals are more than 300 m from Lowford?", 1),
    ("quake", "Which intact hospital is nearest to Lowford?", "General"),
    ("quake", "How far is the nearest hospital from Lowford in metres?", 40),
    ("quake", "How much water do the exposed people need for a week?", 60 * 15 * 7),
    ("quake", "How many toilets are needed for 2000 people?", 100),
    ("quake", "How much shelter space do the people in Eastend need?", 70 * 3.5),
    ("forest", "In which year was the most forest lost?", "2003"),
    ("forest", "How many hectares of forest were lost since 2004?", 1),
    ("forest", "How many hectares were deforested between 2003 and 2009?", 2),
    ("forest", "How many hectares of forest were there in 2000?", 3),
    ("forest", "How many hectares of forest were there in 2005?", 2),
    ("forest", "What share of the forest was lost?", 200 / 3),
    ("forest", "What is the mean elevation of the deforested area?", 200),
    ("forest", "How many people live at an elevation above 250 m?", 70),
    ("floods", "How many people were flooded on 15 July 2021?", 30),
    ("floods", "How many people are flooded?", 90),
    ("floods", "By how many hectares did the flood grow?", 1),
    ("floods", "How many people are newly flooded?", 70),
    ("floods", "How many hectares have receded?", 1),
    ("floods", "Did the flood shrink?", False),
    ("floods", "When did the flood peak?", "2021-07-18"),
    ("slide", "How many people were hit by the landslide?", 10),
    ("slide", "How many people are affected by lava?", 40),
    ("slide", "How many people live within 50 m of the landslide?", 20),
]


@pytest.mark.parametrize(("scene", "question", "expected"), ANSWERS)
def test_answers(askers, scene, question, expected):
    reply = askers[scene](question)
    assert reply["status"] == "answered", reply["text"]
    assert reply["value"] == (pytest.approx(expected, rel=5e-3) if type(expected) in (int, float) else expected)


REFUSALS = [
    ("quake", "How many people are flooded?", "no flood layer"),
    ("quake", "How many buildings were destroyed by the fire?", "no fire layer"),
    ("quake", "How many buildings are possibly damaged?", "not a grade"),
    ("quake", "How many hospitals are near Lowford?", "within 500 m"),
    ("quake", "How many people need water?", "who is in need"),
    ("quake", "How many people were affected in 1999?", "1999"),
    ("quake", "How many buildings would be destroyed?", "forecast"),
    ("forest", "How many people were lost?", "'lost'"),
    ("forest", "How much forest was lost in March 2003?", "by year"),
    ("floods", "How many people were flooded on 16 July 2021?", "2021-07-15 and 2021-07-18"),
    ("slide", "How many people are affected?", "landslide and lava"),
    ("slide", "How did the landslide change?", "two dates"),
]


@pytest.mark.parametrize(("scene", "question", "reason"), REFUSALS)
def test_refusals(askers, scene, question, reason):
    reply = askers[scene](question)
    assert (reply["status"], reply["value"]) == ("refused", None)
    assert reason in reply["text"]


def test_the_reading_names_the_grades_that_were_counted(askers):
    reading = askers["quake"]("How many buildings are severely damaged?")["reading"]
    assert "major-damage or destroyed" in reading


def test_shelter_places_are_planned_but_never_reported_as_taken(tmp_path, asker):
    write_raster(_people_and_zones(tmp_path) / "flood_depth.tif", [[0.2, 0.2, 0, 0]])
    write_features(tmp_path / "shelters.gpkg", [shapely.Point(350, -50)], name=["Gym"], capacity=[25])
    write_features(tmp_path / "roads.gpkg", [line((10, -50), (390, -50))], highway=["primary"])
    ask = asker(tmp_path)
    assert ask("How many people cannot be placed in shelters?")["value"] == pytest.approx(5, abs=0.1)
    assert ask("Is there enough shelter capacity?")["value"] is False
    assert ask("How many people were sheltered?")["status"] == "refused"


def test_burn_severity(tmp_path, asker):
    write_raster(_people_and_zones(tmp_path) / "dnbr.tif", [[0.8, 0.5, 0.3, 0]])
    ask = asker(tmp_path)
    assert ask("How many people live in areas of high burn severity?")["value"] == pytest.approx(10, rel=1e-3)
    assert ask("How many hectares burned at moderate severity or worse?")["value"] == pytest.approx(3, rel=5e-3)


def test_one_closed_road_is_the_repair_that_reconnects(tmp_path, asker):
    write_raster(_people_and_zones(tmp_path) / "flood_depth.tif", [[0, 1, 0, 0]])
    write_features(tmp_path / "facilities.gpkg", [shapely.Point(350, -50)], amenity=["hospital"])
    write_features(tmp_path / "places.gpkg", [shapely.Point(20, -50)], place=["village"], name=["Lowford"])
    write_features(tmp_path / "roads.gpkg", [line((10, -50), (390, -50))], highway=["primary"], name=["Long Road"])
    ask = asker(tmp_path)
    assert "Long Road" in ask("Which repair reconnects the most people?")["value"]
    assert ask("How many repairs reconnect Lowford?")["value"] == 1
