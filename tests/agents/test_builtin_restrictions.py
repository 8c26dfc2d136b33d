"""Restrictions, missing grades and modelled floods, on a strip of six cells of one hectare."""

import pytest
import shapely

from tests.builders import write_features, write_raster


@pytest.fixture(scope="module")
def ask(tmp_path_factory, asker):
    folder = tmp_path_factory.mktemp("strip")
    write_raster(folder / "population.tif", [[1, 2, 3, 40, 50, 60]])
    write_raster(folder / "flood_depth.tif", [[2, 1, 1, 1, 0, 0]])
    zones = [shapely.box(left, -100, right, 0) for left, right in ((0, 300), (300, 400), (400, 600))]
    write_features(folder / "zones.gpkg", zones, name=["Alder", "Birch", "Cedar"])
    grades = ["Destroyed", "Damaged", "No visible damage", "Not Analysed", "Not Analysed"]
    points = [shapely.Point(x, -50) for x in (10, 40, 110, 210, 510)]
    write_features(folder / "buildings.gpkg", points, damage_gra=grades)
    return asker(folder)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many buildings are graded Not Analysed?", 2),
        ("How many buildings have a damage grade of Not Analysed?", 2),
        ("How many buildings are mapped as not analysed?", 2),
        ("How many buildings are unclassified?", 2),
        ("How many buildings are ungraded?", 2),
        ("How many buildings are destroyed or ungraded?", None),
        ("How many destroyed buildings are not analysed?", None),
        ("How many people in Alder are outside Alder?", None),
        ("Among the districts that flooded, which had the smallest flooded area?", "Birch"),
        ("Which of the flooded districts has the smallest flooded area?", "Birch"),
        ("Which of the districts that were flooded has the least flooded land?", "Birch"),
        ("Which district has the smallest flooded area among the districts that flooded?", "Birch"),
        ("Out of the districts which were flooded, which has the most flooded people?", "Birch"),
        ("Among the districts, which has the most people?", "Cedar"),
        ("Among the districts that flooded, which has the most people?", None),
        ("Of the districts that stayed dry, which has the most people?", None),
        ("How many of the flooded districts have more than 10 people?", None),
        ("How many of the districts are flooded?", 2),
        ("How many buildings are mapped as destroyed?", 1),
        ("Of the graded buildings, how many are destroyed?", 1),
        ("How many of the graded buildings are flooded?", 3),
        ("How many people would be flooded in this scenario?", 46),
        ("Would Birch be flooded?", True),
        ("How many people would be flooded in a 2 m flood?", None),
        ("How many buildings would be destroyed?", None),
    ],
)
def test_answer_or_refusal(ask, question, expected):
    reply = ask(question)
    assert reply["value"] == (pytest.approx(expected) if type(expected) is int else expected), reply["text"]
