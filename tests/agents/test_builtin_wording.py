"""Everyday wording and comparisons, on a strip of four cells of one hectare."""

import numpy as np
import pytest
import shapely

from aftermap.agents.builtin.tokens import number_at
from tests.builders import write_features, write_raster


@pytest.fixture(scope="module")
def askers(tmp_path_factory, asker):
    flood, floods, forest = (tmp_path_factory.mktemp("scene") for _ in range(3))
    write_raster(flood / "population.tif", [[10, 20, 30, 40]])
    write_raster(flood / "flood_depth.tif", [[2, 0.8, 0.3, 0]])
    zones = [shapely.box(100 * n, -100, 100 * n + 100, 0) for n in range(4)]
    write_features(flood / "zones.gpkg", zones, name=["Alder", "Birch", "Cedar", "Damson"])
    grades = ["destroyed", "destroyed", "major-damage", "minor-damage", "no-damage"]
    write_features(flood / "buildings.gpkg", [shapely.Point(x, -50) for x in (10, 40, 110, 210, 310)], damage=grades)
    write_raster(forest / "lossyear.tif", np.array([[3, 3, 10, 12]], dtype="uint8"))
    write_features(floods / "flood_2021-07-15.gpkg", [shapely.box(0, -100, 200, 0)])
    write_features(floods / "flood_2021-07-18.gpkg", [shapely.box(100, -100, 400, 0)])
    return {"flood": asker(flood), "floods": asker(floods), "forest": asker(forest)}


@pytest.mark.parametrize(
    ("words", "number"),
    [("two thousand five hundred", 2500), ("a hundred and fifty", 150), ("a dozen", 12), ("one point five", 1.5)],
)
def test_number_words(words, number):
    assert number_at(words.split(), 0) == (number, len(words.split()))


ANSWERS = [
    ("flood", "For the sitrep, how mny peple are in the flod zone?", 60),
    ("flood", "How many people face more than three quarters of a metre of flooding?", 30),
    ("flood", "How deep does the water get?", 2),
    ("flood", "Which district has the second most people flooded?", "Birch"),
    ("flood", "What is the average number of flooded people per district?", 15),
    ("flood", "What is the ratio of flooded people in Cedar to Alder?", 3),
    ("flood", "How many more buildings were destroyed than had major damage?", 1),
    ("flood", "How many buildings were lost?", 2),
    ("flood", "How many buildings are still standing?", 3),
    ("flood", "How many buildings fall within Alder?", 2),
    ("flood", "How many buildings fell?", None),
    ("flood", "How many people suffered in Alder?", None),
    ("flood", "How many buildings could collapse?", None),
    ("flood", "How many buildings in this scene show damage, from minor to destroyed?", 4),
    ("flood", "How many buildings are damaged, not counting the destroyed ones?", 2),
    ("flood", "Are there more destroyed buildings than buildings with major damage?", True),
    ("flood", "How many people live on ground that was seen to be dry?", 40),
    ("flood", "How large is the area of interest?", 0.04),
    ("flood", "How many people live within 50 m of the flood, including those inside it?", 80),
    ("flood", "Which districts have fewer than 25 people flooded but more than zero?", ["Alder", "Birch"]),
    ("flood", "How many hotels are flooded?", None),
    ("forest", "Forest loss since the start of 2010, in hectares?", 2),
    ("flood", "Are most buildings damaged?", True),
    ("flood", "Is the majority of buildings destroyed?", False),
    ("flood", "How many buildings have no more than minor damage?", 2),
    ("flood", "How many buildings have worse than minor damage?", 3),
    ("flood", "How many buildings were graded?", 5),
    ("flood", "How many districts have between 1 and 2 damaged buildings?", 3),
    ("flood", "How many hectares are under 0.5 to 1 m of water?", 1),
    ("flood", "Is the maximum depth more than 1.5 m?", True),
    ("flood", "What is the flooded area in the update?", None),
    ("floods", "How many hectares are flooded in the update?", 3),
    ("floods", "How many hectares were flooded in the first map?", 2),
    ("floods", "Is the flood larger in the update than in the first map?", True),
    ("floods", "Is the flood larger in the first map?", False),
    ("floods", "Flooded hectares according to the latest map?", 3),
    ("flood", "Are more than 40% of the flooded people in Cedar?", True),
    ("flood", "Are most of the flooded people in Alder?", False),
    ("flood", "How many people stayed in the flooded area?", None),
    ("flood", "How many people stayed dry?", 40),
    ("flood", "How many flooded people were found?", None),
    ("floods", "What is the difference in flooded hectares between the first map and the update?", 1),
    ("floods", "Did the flood get bigger?", True),
    ("forest", "In how many years was more than 1.5 ha lost?", 1),
    ("forest", "Total loss up to and including 2010, in ha?", 3),
    ("forest", "How many hectares of trees were cut between 2010 and 2012 inclusive?", 2),
    ("forest", "How many hectares were lost in 2003 and 2012?", 3),
    ("forest", "How many hectares were lost from 2010 onwards?", 2),
    ("forest", "How many hectares were lost in the 2000s?", 2),
    ("forest", "Was more forest lost in 2003 than in 2010?", True),
    ("forest", "What was the average annual loss in hectares from 2003 to 2012?", 0.4),
]


@pytest.mark.parametrize(("scene", "question", "expected"), ANSWERS)
def test_answers(askers, scene, question, expected):
    reply = askers[scene](question)
    expected = pytest.approx(expected, rel=5e-3) if type(expected) in (int, float) else expected
    assert reply["value"] == expected, reply["text"]
