"""Which workflows `assess` runs, and that each result can be reported and verified."""

import pytest
import shapely

import aftermap
from tests.builders import line, write_features, write_raster
from tests.village import about, write_village


def figures(*data, **options):
    return {name: figure.value for name, figure in aftermap.assess(*data, **options).figures.items()}


@pytest.fixture
def two_hazards(tmp_path):
    write_features(write_village(tmp_path / "in") / "landslide.gpkg", [shapely.box(200, -100, 300, 0)])
    return tmp_path / "in"


def test_a_second_hazard_has_figures_of_its_own(two_hazards):
    result = figures(two_hazards)
    assert (result["affected_area_km2"], result["hazard_affected_area_km2"]) == (about(0.02), about(0.01))
    assert result["hazard_facilities_exposed"] == 2


def test_the_hazard_can_be_chosen(two_hazards):
    assert figures(two_hazards, settings={"hazard": "landslide"})["affected_area_km2"] == about(0.01)
    with pytest.raises(aftermap.InputError, match="cannot show earthquake"):
        aftermap.assess(two_hazards, settings={"hazard": "earthquake"})
    with pytest.raises(aftermap.InputError, match="Did you mean 'wildfire'"):
        aftermap.assess(two_hazards, settings={"hazard": "wildfir"})


def test_layers_without_a_hazard_are_an_error(tmp_path):
    with pytest.raises(aftermap.InputError, match=r"No layer shows.*population\.tif"):
        aftermap.assess(write_raster(tmp_path / "population.tif", [[1, 2]]))


@pytest.mark.parametrize("workflow", ["forest_loss", "drought", "urban_growth", "wildfire", "damage", "change"])
def test_a_workflow_with_nothing_to_answer_is_an_error(village, workflow):
    with pytest.raises(aftermap.InputError):
        aftermap.run(workflow, village)


@pytest.mark.slow
def test_the_ahr_update_is_compared_on_common_ground(data, tmp_path):
    assessment = aftermap.assess(data / "ahr-flood-2021", data / "ahr-flood-2021-update", out=tmp_path)
    result = {name: figure.value for name, figure in assessment.figures.items()}
    assert sum(zone["figures"]["buildings_destroyed"]["value"] for zone in assessment.zones) == 753
    expected = {"before_area_km2": 4.8076, "after_area_km2": 6.4012, "buildings_destroyed": 753}
    assert {name: result[name] for name in expected} == pytest.approx(expected, rel=0.005)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Change on common ground", "Building damage", "4.81", "6.40"))


def test_a_layer_dated_by_an_unused_one_still_verifies(data, tmp_path):
    steps = [
        {"id": "flood", "tool": "flood_extent", "args": {"flood": "@flood@before"}},
        {"id": "area", "tool": "hazard_area", "args": {"hazard": "$flood"}},
    ]
    later = next((data / "ahr-flood-2021-update").glob("*observedEvent*"))
    plan = {"steps": steps, "answer": {"km2": "$area.exposed"}}
    result = aftermap.run(plan, data / "ahr-flood-2021" / "flood.geojson", later, out=tmp_path)
    assert result.figures["km2"].value == pytest.approx(4.8076, rel=0.005)
    assert aftermap.verify(tmp_path).differences == ()


@pytest.mark.parametrize(
    ("path", "name", "expected"),
    [
        ("shakemap-loma-prieta", "affected_area_km2", 51108.38),
        ("neiba-forest/lossyear.tif", "affected_area_km2", 2.281054),
        ("xbd/pairs_1024/labels/joplin-tornado_00000000_post_disaster.json", "buildings_destroyed", 102),
    ],
)
@pytest.mark.slow
def test_other_events_are_reported_and_verified(data, tmp_path, path, name, expected):
    assert figures(data / path, out=tmp_path)[name] == pytest.approx(expected, rel=0.005)
    assert "data:image/" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert aftermap.verify(tmp_path).differences == ()


def test_graded_roads_cut_people_off_without_a_footprint(tmp_path):
    roads = [line((0, 0), (100, 0)), line((100, 0), (200, 0)), line((200, 0), (300, 0))]
    write_features(tmp_path / "roads.gpkg", roads, damage_gra=["No visible damage", "Destroyed", "No visible damage"])
    write_features(tmp_path / "buildings.gpkg", [shapely.Point(150, 20)], damage_gra=["Destroyed"])
    write_features(tmp_path / "hospitals.gpkg", [shapely.Point(0, 5)], name=["General"])
    write_features(tmp_path / "population.gpkg", [shapely.Point(50, 5), shapely.Point(250, 5)], pop=[3, 40])
    result = figures(tmp_path, out=tmp_path / "out")
    assert (result["buildings_destroyed"], result["people_cut_off"]) == (1, 40)


@pytest.mark.parametrize("grades", [["none", "minor", "major", "destroyed"], [0, 1, 2, 3], [1, 2, 3, 4]])
def test_plain_grades_are_read(tmp_path, grades):
    houses = [shapely.Point(20 * n, 0) for n in range(4)]
    result = figures(write_features(tmp_path / "buildings.gpkg", houses, damage=grades))
    assert [result[f"buildings_{name}"] for name in ("intact", "damaged", "severe", "destroyed")] == [1, 3, 2, 1]


def test_mostly_unknown_grades_give_no_figure(tmp_path):
    houses = [shapely.Point(20 * n, 0) for n in range(3)]
    with pytest.raises(aftermap.InputError, match="No layer shows"):
        aftermap.assess(write_features(tmp_path / "buildings.gpkg", houses, damage=["green", "amber", "destroyed"]))


def test_response_and_change_serve_other_hazards(tmp_path):
    layers = {
        "population": write_raster(tmp_path / "p.tif", [[10, 20, 30]]),
        "landslide@2024-01-01": write_features(tmp_path / "a.gpkg", [shapely.box(0, -100, 100, 0)]),
        "landslide@2024-01-05": write_features(tmp_path / "b.gpkg", [shapely.box(0, -100, 200, 0)]),
    }
    assert aftermap.run("response", layers=layers).figures["water"].value == about(30 * 15 * 7)
    assert figures(layers=layers)["people_newly_exposed"] == about(20)
