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
    ("flood", "Cedar accounts for what share of the affected population?", 50),
    ("flood", "Does Cedar have more than 40% of the flooded people?", True),
    ("flood", "Does Alder have more than 40% of its people flooded?", True),
    ("flood", "Which district accounts for the largest share of the affected people?", None),
    ("flood", "Flooded people in Cedar as a percentage of all flooded people?", 50),
    ("flood", "Flooded people in Cedar as a percentage of all people?", None),
    ("flood", "Buildings destroyed or with major damage as a percent of all", 60),
    ("flood", "How many buildings are damaged, minor or major, as a percent of all?", 40),
    ("flood", "What share of the flooded people are dry?", None),
    ("flood", "What share of the observed ground is not observed?", None),
    ("flood", "How many of the mapped buildings lie outside the flood?", 1),
    ("flood", "How many people are flooded in all districts except Alder?", 50),
    ("flood", "Leaving out Birch, how many people get flooded?", 40),
    ("flood", "Ignoring the flood, how many people live in Alder?", None),
    ("flood", "We need the number of locals whose homes are in the flood.", 60),
    ("flood", "Do we need people in Alder?", None),
    ("flood", "Which district comes third for exposed residents?", "Alder"),
    ("flood", "Which district has the 2nd most people flooded?", "Birch"),
    ("flood", "Number of buildings excluding those with minor damage?", 4),
    ("flood", "Other than the destroyed ones, how many buildings are damaged?", 2),
    ("flood", "How many buildings have a damage grade?", 5),
    ("flood", "How many buildings are in the worst damage class?", None),
    ("flood", "How many buildings came through the flood?", None),
    ("flood", "How many buildings were left undamaged?", 1),
    ("flood", "How many people left the flooded area?", None),
    ("flood", "Do destroyed buildings outnumber intact ones?", True),
    ("flood", "Is the flooded population of Alder larger than that of Cedar?", False),
    ("flood", "Is it true that over 50 people were affected?", True),
    ("flood", "Is Damson flooded or not?", False),
    ("flood", "How many people live in Damson, flooded or not?", 40),
    ("flood", "How many people are affected in Birch alone?", 20),
    ("flood", "Is only Birch flooded?", None),
    ("flood", "How many people are under more than one metre?", 10),
    ("flood", "At 20 litres per person per day, how many litres do the exposed people need for two days?", 2400),
    ("floods", "Has the water receded anywhere?", True),
    ("floods", "Has the water receded?", False),
    ("floods", "Has the water receded completely?", None),
    ("floods", "What percentage of the original flood is still flooded in the update?", 50),
    ("floods", "What share of the first flood is dry in the later map?", 50),
    ("floods", "How many hectares are flooded in the update but not in the first map?", 2),
    ("floods", "How many hectares remained flooded between the two maps?", 1),
    ("floods", "How many hectares were flooded in the first map and the update?", None),
    ("floods", "Did the flood grow by more than 2 hectares?", False),
    ("floods", "Did the flood grow by more than 40%?", True),
    ("floods", "Is the newly flooded area larger than the area where the water receded?", True),
    ("floods", "How many hectares did the flood gain, net, from the first map to the second?", 1),
    ("forest", "What was the net forest loss?", None),
    ("forest", "Did loss in 2003 exceed that in 2010?", True),
    ("forest", "How many hectares were lost over the 2010-2012 period?", 2),
    ("forest", "How many hectares were lost prior to 2010?", 2),
    ("flood", "How many buildings are occupied?", None),
    ("flood", "How many buildings have damage short of destruction?", 2),
    ("flood", "With one toilet per 30 people, how many toilets do the exposed need?", 2),
    ("flood", "Was Birch hit harder than Damson?", True),
    ("flood", "How many people have a water depth in the range of 0.5 to 1 m?", 20),
    ("flood", "Which is more common, destroyed or major damage?", "destroyed"),
    ("floods", "How many hectares of the first flood are still under water?", 1),
    ("floods", "Did the flood extent go down?", False),
    ("forest", "How many hectares were lost from 2001 up to 2010?", 3),
    ("flood", "The people affected in Cedar are what share of all people affected?", 50),
    ("flood", "Are more people flooded in Alder than live in Damson?", None),
    ("flood", "Is the population of Damson greater than the flooded population of Alder?", None),
    ("flood", "Which is the third district?", None),
    ("flood", "How many people turned out?", None),
    ("floods", "How many hectares were flooded in the first map but not in the second?", 1),
    ("flood", "How many districts had any flooding mapped?", 3),
    ("flood", "How many people live where flooding was observed?", 60),
    ("flood", "What share of the flood was observed?", None),
    ("flood", "How big is the current in Alder?", None),
    ("flood", "How much water is in Alder?", None),
    ("flood", "How much is the damage?", None),
    ("forest", "How many trees were lost?", None),
    ("flood", "How many people got out of the flood?", None),
    ("flood", "How many homes lost water?", None),
    ("flood", "How many people live in zones with flooding?", None),
    ("flood", "I'm the mayor of Birch. How many of our inhabitants are flooded?", 20),
    ("flood", "I'm the mayor of Birch. How many people are flooded?", None),
    ("flood", "How many buildings were completely destroyed?", 2),
    ("flood", "What share of buildings suffered any damage, destroyed ones included?", 80),
]


@pytest.mark.parametrize(("scene", "question", "expected"), ANSWERS)
def test_answers(askers, scene, question, expected):
    reply = askers[scene](question)
    expected = pytest.approx(expected, rel=5e-3) if type(expected) in (int, float) else expected
    assert reply["value"] == expected, reply["text"]
