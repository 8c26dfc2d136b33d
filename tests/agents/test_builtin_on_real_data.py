import json

import pytest


def _figures(folder, asker):
    ask = asker(folder)
    return lambda question: ask(question)["value"], json.loads((folder / "reference.json").read_text(encoding="utf-8"))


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


def test_quelimane(data, asker):
    value, reference = _figures(data / "quelimane-flood", asker)
    half, one = reference["depth_gt_0.5"], reference["depth_gt_1"]
    expected = {
        "What area of Quelimane has more than 50 cm of water?": half["flooded_km2_in_aoi"],
        "How much land is between 0.5 and 1 m deep?": half["flooded_km2_in_aoi"] - one["flooded_km2_in_aoi"],
        "How many shelters are in water deeper than half a metre?": half["shelters"],
    }
    assert {question: value(question) for question in expected} == pytest.approx(expected, rel=5e-3)
