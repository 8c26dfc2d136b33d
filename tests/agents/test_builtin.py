"""The built-in planner on a strip of five 100 m cells, whose figures can be worked out by hand.

cell        0          1          2          3          4
depth m     1.5        0.5        0          0          not observed
people      10         20         30         40         50
zone        Würm       Würm       Bad Würm   Bad Würm   West
facility    school                           hospital   school
place       Lowford               Midway     Upton
"""

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from aftermap.agents.builtin.lexicon import lexicon
from aftermap.core.errors import InputError
from tests.builders import line, write_features, write_raster
from tests.village import write_village


@pytest.fixture(scope="module")
def strip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strip")
    write_raster(folder / "flood_depth.tif", [[1.5, 0.5, 0, 0, np.nan]], nodata=np.nan)
    write_raster(folder / "population.tif", [[10, 20, 30, 40, 50]])
    zones = [shapely.box(west, -100, east, 0) for west, east in ((0, 200), (200, 400), (400, 500), (900, 1000))]
    write_features(
        folder / "zones.gpkg", zones, name=["Würm", "Bad Würm", "West", "$Far"], code=["XY01", "XY02", "XY03", "XY04"]
    )
    points = [shapely.Point(x, -50) for x in (50, 350, 450)]
    write_features(
        folder / "facilities.gpkg",
        points,
        amenity=["school", "hospital", "school"],
        name=["@Low School", "General", "High School"],
    )
    points = [shapely.Point(x, -50) for x in (50, 250, 390)]
    write_features(folder / "places.gpkg", points, place=["village"] * 3, name=["Lowford", "Midway", "Upton"])
    roads = [line((10, -50), (150, -50)), line((150, -50), (490, -50))]
    write_features(folder / "roads.gpkg", roads, highway=["track", "primary"], name=["Mill Lane", "Long Road"])
    return folder


@pytest.fixture(scope="module")
def ask(strip, asker):
    return asker(strip)


ANSWERS = {
    "How many people live in the flooded area?": 30,
    "how much people is not flooded": 70,
    "How many people are out of the flood?": 70,
    "How many residents are under cloud?": 50,
    "how many peple are afected": 30,
    "What is the flooded area?": 0.02,
    "How many hectares are under water?": 2,
    "How many people are in water deeper than half a metre?": 10,
    "How many people live where the water is deeper than 1 m?": 10,
    "How many people live in the flooded part of Würm?": 30,
    "How many people are in at least 50 cm of water?": 30,
    "How many people are flooded less than 0.5 m deep?": 0,
    "How many people are flooded no deeper than 0.5 m?": 20,
    "How many people are in at least 0.5 m and at most 1.5 m of water?": 30,
    "How many people are in more than 0.5 m but less than 1.5 m of water?": 0,
    "people in water between 1 and 2 feet deep": 20,
    "What is the population of WURM?": 30,
    "What is the population of Bad Wuerm?": 70,
    "How many people live in XY02 and west?": 120,
    "How many people live outside Bad Würm?": 80,
    "What share of the people are flooded?": 20,
    "What percentage of people in Würm are flooded?": 100,
    "What share of the flooded people are in water deeper than 1 m?": 100 / 3,
    "What share of the people live in Würm?": 20,
    "Of the dry people, what share is in Bad Würm?": 100,
    "Which district has the most people?": "Bad Würm",
    "Top two zones by population": ["Bad Würm", "West"],
    "How many districts are flooded?": 1,
    "Which districts are not flooded?": ["Bad Würm"],
    "How many more people live in Bad Würm than in Würm?": 40,
    "Are more people flooded in Bad Würm than in Würm?": False,
    "Are more than twenty-five people flooded?": True,
    "Which schools are flooded?": ["@Low School"],
    "Is @Low School flooded?": True,
    "Is any hospital flooded?": False,
    "Are all schools dry?": False,
    "Is Bad Würm safe?": True,
    "How many roads are flooded?": 0.19,
    "How many metres of primary road are flooded?": 50,
    "Is Mill Lane flooded?": True,
    "How many people are cut off by the flood?": 30,
    "How many people are not cut off?": 120,
    "How many people can not reach a hospital within an hour?": 30,
    "How many people are within 10 minutes of a hospital?": 120,
    "Which villages have lost access to a hospital?": ["Lowford"],
    "Is Midway cut off?": False,
    "Can Lowford reach Upton?": False,
    "How far is it from Midway to Upton?": 0.14,
    "How far is it from Lowford to Upton?": None,
    "How far was it from Lowford to Upton before the flood, in metres?": 340,
    "Which hospital is nearest to Midway?": "General",
}


@pytest.mark.parametrize(("question", "expected"), ANSWERS.items())
def test_answers(ask, question, expected):
    reply = ask(question)
    assert reply["status"] == "answered", reply["text"]
    if type(expected) in (int, float):
        assert reply["value"] == pytest.approx(expected, rel=1e-3, abs=1e-3)
    else:
        assert (type(reply["value"]), reply["value"]) == (type(expected), expected)


REFUSALS = {
    "How many people died?": "'died'",
    "How many children are flooded?": "'children'",
    "How many hostels are flooded?": "'hostels'",
    "How many horses are flooded?": "'horses'",
    "How many people will be flooded?": "forecast",
    "How many people are flooded in Paris?": "'Paris'",
    "How many people are flooded in Midway?": "not a zone",
    "How many people are flooded in West?": "observed",
    "How many schools are flooded in $Far?": "No part of $Far",
    "Are all the people in Bad Würm and West dry?": "observed",
    "How many buildings are flooded?": "--layer buildings=PATH",
    "How many pharmacies are flooded?": "pharmacy",
    "How many people are flooded or cut off?": "'or'",
    "How many people are flooded and how many are dry?": "second question",
    "How many people are flooded in Würm and cut off in Bad Würm?": "two questions",
    "What is the total population and the flooded population?": "two questions",
    "How many people live within 500 m?": "within 500 m",
    "How many people have been flooded for more than 2 hours?": "travel time",
    "How many people are under 1 m of water?": "at least",
    "How many people are in less than 5 cm of water?": "min_depth_m",
    "How many people have lost access to water?": "'water'",
    "How much residential area is flooded?": "'residential'",
    "How long have the roads been closed?": "How long",
    "How many people are flooded in which districts?": "zone",
    "Is my school flooded?": "'my'",
    "How many km of people are flooded?": "km",
    "": "no question",
}


@pytest.mark.parametrize(("question", "reason"), REFUSALS.items())
def test_refusals_give_the_reason_and_examples(ask, question, reason):
    reply = ask(question)
    assert (reply["status"], reply["value"]) == ("refused", None)
    assert reason in reply["text"]
    assert "How many people live in the flooded area?" in reply["text"]


def test_a_table_comes_beside_the_total_and_the_unobserved_are_mentioned(ask):
    reply = ask("How many people are flooded, by district?")
    table = {row["zone"]: row["value"] for row in reply["answer"]["by_zone"]}
    assert (reply["value"], table["Würm"], table["West"]) == (pytest.approx(30), pytest.approx(30, rel=1e-3), None)
    assert "neither flooded nor dry: 50 people" in reply["text"]


def test_the_reading_shows_every_condition_and_mended_typo(ask):
    reading = ask("How many shcools in Würm are flooded deeper than 120 cm?")["reading"]
    assert all(part in reading for part in ("schools", "zone Würm", "more than 120 cm", "'shcools' is read as"))


def test_a_depth_below_the_floor_lowers_it(strip, asker):
    ask = asker(strip, min_depth_m=1)
    assert ask("How many people are flooded?")["value"] == pytest.approx(10, rel=1e-3)
    assert ask("How many people are flooded deeper than 0.2 m?")["value"] == pytest.approx(30, rel=1e-3)


def test_water_of_unknown_depth_is_left_out_and_mentioned(tmp_path, asker):
    write_features(write_village(tmp_path) / "flood.gpkg", [shapely.box(0, -100, 400, 0)])
    reply = asker(tmp_path)("How many people are in less than 1 m of water?")
    assert reply["value"] == pytest.approx(20, rel=1e-3)
    assert "unknown depth" in reply["text"]


def test_an_ambiguous_layer_is_an_error_not_a_refusal(tmp_path, asker):
    write_raster(write_village(tmp_path) / "population_other.tif", [[1, 2, 3, 4]])
    with pytest.raises(InputError, match="could each be the population layer"):
        asker(tmp_path)("How many people are flooded?")


_WORDS = sorted({word for question in (*ANSWERS, *REFUSALS) for word in question.split()})
_PHRASES = sorted(" ".join(phrase) for phrase in lexicon().phrases)


@settings(max_examples=150)
@given(
    st.text(max_size=60)
    | st.lists(st.sampled_from(_WORDS) | st.sampled_from(_PHRASES), max_size=7).map(" ".join)
    | st.builds(
        lambda question, at, phrase: " ".join([*question.split()[:at], phrase, *question.split()[at:]]),
        st.sampled_from(list(ANSWERS)),
        st.integers(0, 9),
        st.sampled_from(_PHRASES),
    )
)
@pytest.mark.slow
def test_any_text_gets_a_reply(ask, text):
    reply = ask(text)
    assert reply["status"] in ("answered", "refused")
    assert reply["text"]
    assert reply["status"] == "answered" or reply["value"] is None
