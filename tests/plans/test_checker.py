import pytest

import aftermap
from tests.builders import write_raster
from tests.village import FLOOD, PEOPLE, plan, step


def problems(steps, village, **options):
    with pytest.raises(aftermap.PlanError) as caught:
        aftermap.run(steps, village, **options)
    return "\n".join(caught.value.problems)


@pytest.mark.parametrize(
    ("mistaken", "advice"),
    [
        (step("x", "exposur"), "Did you mean 'exposure'?"),
        (step("x", "exposure", hazard="$flood", layr="@population"), "Did you mean 'layer'?"),
        (step("x", "exposure", hazard="$flood"), "`layer`: is required"),
        (step("x", "exposure", hazard="$flod", layer="@population"), "Did you mean 'flood'?"),
        (step("x", "exposure", hazard="$flood", layer="population"), "Write @population."),
        (step("x", "exposure", hazard="$flood", layer="$population"), "For the layer, write @population."),
        (step("x", "exposure", hazard="@flood_depth", layer="@population"), "takes footprint, but @flood_depth is a"),
        (step("x", "exposure", hazard="$flood", layer="@buildings"), "--layer buildings=PATH"),
        (step("x", "exposure", hazard="$flood", layer="@flood_depth"), "only a population"),
        (step("x", "exposure", hazard="$flood", layer="@roads", zones="@facilities"), "takes polygons"),
        (step("x", "exposure", hazard="$flood", layer="@roads", road_classes=["motorwy"]), "Did you mean 'motorway'?"),
        (step("x", "map_water", image="@population"), "role sar or optical, but @population has the role population"),
        (step("x", "flood_extent", depth="@flood_depth", min_depth_m=-1), "greater than or equal to 0"),
        (step("x", "flood_extent", depth="@flood_depth", min_depth_m="$people.exposed"), "cannot be expressed in m"),
        (step("x", "total", table="$people"), "Use $people.rows"),
        (step("x", "total", table="$people.row"), "Did you mean 'rows'?"),
        (step("x", "total", table="$people.rows", where={"state": "afected"}), "Did you mean 'affected'?"),
        (step("x", "total", table="$people.rows", where={"zone": "North"}), "West, East"),
        (step("x", "total", table="$people.rows", where={"band": "deep"}), "0.1 to 0.5 m"),
        (step("x", "total", table="$people.rows", where={"zone": {">": "West"}}), "has no order"),
        (step("x", "total", table="$people.rows", unit="km2"), "people cannot be expressed in km2"),
        (step("x", "calculate", expression="a + '3 km'", values={"a": "$people.exposed"}), "different things"),
        (step("x", "total", table="$x"), "not computed yet"),
        (step("people", "patches", hazard="$flood"), "The name 'people' is taken"),
    ],
)
def test_a_mistake_is_found_with_its_remedy(village, mistaken, advice):
    assert advice in problems(plan(FLOOD, PEOPLE, mistaken), village)


def test_all_mistakes_are_found_before_anything_runs(village, tmp_path, monkeypatch):
    monkeypatch.setattr("aftermap.plans.tool.Tool.call", lambda *_: pytest.fail("a step ran"))
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path))
    steps = plan(FLOOD, step("a", "nothing"), step("b", "total", table="$a"), step("c", "patches"))
    found = problems(steps, village).splitlines()
    assert [line.split("'")[1] for line in found] == ["a", "c"]


def test_an_answer_cannot_be_a_number_of_its_own(village):
    assert "only steps make figures" in problems(plan(FLOOD, people="5000"), village)
    assert "Add a step that measures it" in problems(plan(FLOOD), village)


def test_pixels_and_map_coordinates_never_mix(village, tmp_path):
    mask = write_raster(tmp_path / "mask.tif", [[1, 0]], crs=None, dtype="uint8")
    steps = plan(step("flood", "flood_extent", flood="@flood"), PEOPLE)
    assert "cannot be laid over each other" in problems(steps, village, layers={"flood": mask})
