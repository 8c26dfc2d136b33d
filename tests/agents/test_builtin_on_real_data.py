import json

import pytest

import aftermap
from aftermap.agents.builtin.agent import answer
from aftermap.api.context import executor_for


def _figures(folder, asker):
    ask = asker(folder)
    return lambda question: ask(question)["value"], json.loads((folder / "reference.json").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_ahr(data, asker):
    value, reference = _figures(data / "ahr-flood-2021", asker)
    zones, classes = reference["by_municipality"], reference["by_notation"]
    expected = {
        "How many people live in the flooded area?": reference["people_exposed"],
        "How many hectares did the Ahr flood cover?": 100 * reference["flooded_km2"],
        "How many buildings were hit?": reference["buildings_in_flood"],
        "How many doctors are in the flood zone?": reference["doctors_in_flood"],
        "How much of the area was not analysed?": reference["not_analysed_km2_in_aoi"],
        "How many people are in the flood trace?": classes["Flood trace"]["people_exposed"],
        "How much land is classed as flooded area?": classes["Flooded area"]["flooded_km2"],
        "How many residents of Mayschoss were affected?": zones["Mayschoß"]["people_exposed"],
        "How many municipalities are flooded?": len(zones),
    }
    assert {question: value(question) for question in expected} == pytest.approx(expected, rel=5e-3)
    assert value("Top 3 municipalities by flooded area") == sorted(zones, key=lambda z: -zones[z]["flooded_km2"])[:3]
    for question in ("Is Blankenheim flooded?", "Is Heppingen flooded?", "How much land is deeper than 1 m?"):
        assert value(question) is None


def test_a_partly_assessed_zone_and_questions_that_are_no_trips(data, asker):
    ask = asker(data / "ahr-flood-2021")
    # 0.580 km2 are flooded, of Dernau's 5.68 km2, of which 4.17 km2 were assessed.
    assert ask("What per cent of Dernau's land area was flooded?")["value"] == pytest.approx(10.2, rel=5e-3)
    text = ask("What share of Dernau is flooded?")["text"]
    assert "whole zone: 10.2 %" in text and "assessed part: 13.9 %" in text
    for question in (
        "How much time did people have in Dernau?",
        "How long does the water take to get from Schuld to Insul?",
        "How long have people been cut off from a doctor?",
        "How long are the roads closed?",
    ):
        assert ask(question)["value"] is None, question


def test_nested_intensities_and_two_dates(data, asker):
    quake, forest = asker(data / "shakemap-loma-prieta"), asker(data / "neiba-forest")
    share = quake("Of the area with MMI 6 or more, what percentage reached MMI 7 or more?")["value"]
    assert share == pytest.approx(22.72, rel=1e-2)
    assert quake("How big was the earthquake?")["value"] is None
    assert forest("Did fewer people live in the park in 2016 than in 2015?")["value"] is True
    assert forest("Did more people live in the park in 2016 than in 2015?")["value"] is False


def test_quelimane(data, asker):
    value, reference = _figures(data / "quelimane-flood", asker)
    half, one = reference["depth_gt_0.5"], reference["depth_gt_1"]
    expected = {
        "What area of Quelimane has more than 50 cm of water?": half["flooded_km2_in_aoi"],
        "How much land is between 0.5 and 1 m deep?": half["flooded_km2_in_aoi"] - one["flooded_km2_in_aoi"],
        "How many shelters are in water deeper than half a metre?": half["shelters"],
    }
    assert {question: value(question) for question in expected} == pytest.approx(expected, rel=5e-3)


def test_ahr_damage_and_needs(data, asker):
    value, reference = _figures(data / "ahr-flood-2021", asker)
    zones = reference["by_municipality"]
    worst = max(zones, key=lambda zone: zones[zone]["buildings_destroyed"])
    assert value("Which municipality has the most destroyed buildings?") == worst
    expected = {
        "How many bridges were destroyed?": reference["bridges_by_grade"]["Destroyed"],
        "How many buildings were destroyed in the flood?": reference["buildings_by_grade"]["Destroyed"],
        "How many destroyed buildings are in the flooded area?": reference["buildings_in_flood_by_grade"]["Destroyed"],
        "How much water do the exposed people need for a week?": reference["people_exposed"] * 15 * 7,
    }
    assert {question: value(question) for question in expected} == pytest.approx(expected, rel=5e-3)
    for question in ("How many buildings are intact?", "How many flooded buildings are within 1 km of Heppingen?"):
        assert value(question) is None


def test_the_ahr_update_is_compared_on_common_ground(data):
    update = data / "ahr-flood-2021-update"
    common = json.loads((update / "reference.json").read_text(encoding="utf-8"))["common"]
    executor = executor_for(aftermap.load(data / "ahr-flood-2021", update), {})
    reply = answer("How did the flooded area change?", executor).as_json()
    ends = reply["answer"]["first"], reply["answer"]["last"]
    assert ends == pytest.approx((common["first_km2"], common["update_km2"]), rel=1e-3)
    assert all(figure in reply["text"] for figure in ("4.81", "6.40"))


def test_neiba(data, asker):
    value, reference = _figures(data / "neiba-forest", asker)
    years, park = reference["whole_clip"]["loss_ha_by_year"], reference["park"]
    assert value("In which year was the most forest lost?") == max(years, key=years.get)
    assert value("What is the mean elevation of the park?") == pytest.approx(park["mean_elevation_m"], rel=1e-3)
    assert value("How many people lived in the park in 2015?") == pytest.approx(park["people"]["2015"], rel=1e-3)


def test_loma_prieta(data, asker):
    value, reference = _figures(data / "shakemap-loma-prieta", asker)
    assert value("What area had intensity 7 or more?") == pytest.approx(reference["km2_mmi_ge"]["7"], rel=5e-3)
    assert value("What was the strongest shaking?") == pytest.approx(reference["max_mmi"], rel=1e-3)


def test_series(data, asker):
    folder = data / "time-series"
    ndvi = json.loads((folder / "reference.json").read_text(encoding="utf-8"))["ndvi_sinop_mean"]
    assert asker(folder / "ndvi_sinop")("When was NDVI lowest?")["value"] == min(ndvi, key=ndvi.get)
    refusal = asker(folder / "no2_romania")("How much land has NO2 above 40 µg/m³?")
    assert refusal["status"] == "refused"
    assert "ground level" in refusal["text"]


def test_destroyed_roads_differ_from_the_lines_only_by_bridges_and_say_so(data, asker):
    reply = asker(data / "ahr-flood-2021")("Length of destroyed roads")
    # Summed with GeoPandas: 3.19 km of destroyed road lines, and 0.70 km of bridge lines.
    assert 3.19 < reply["value"] < 3.89
    assert "bridge" in reply["reading"]


def test_ahr_uses_of_buildings(data, asker):
    import geopandas

    ask = asker(data / "ahr-flood-2021")
    rows = geopandas.read_file(data / "ahr-flood-2021" / "buildings.geojson")
    ruins = rows[rows["damage_gra"] == "Destroyed"]["obj_type"]
    assert ask("How many homes were destroyed?")["value"] == ruins.str.startswith("11").sum()
    assert ask("How many non-residential buildings were destroyed?")["value"] == ruins.str.startswith("12").sum()
    assert ask("How many buildings are classed exactly as Damaged?")["value"] == (rows["damage_gra"] == "Damaged").sum()
    assert ask("How many flooded buildings have a garage?")["status"] == "refused"
    assert ask("How many bridges are there?")["value"] == 34
    assert ask("Is Marienthal in the flooded area?")["value"] is True
