import json

import pytest
import shapely

import aftermap
from tests.builders import write_features, write_raster
from tests.village import FLOOD, PEOPLE, about, plan, step, write_village


def values(result):
    return {name: figure.value for name, figure in result.figures.items()}


def steps_of(out):
    return {each["id"]: each for each in json.loads((out / "evidence.json").read_text(encoding="utf-8"))["steps"]}


def test_a_figure_names_its_unit_and_step(village):
    figure = aftermap.run(plan(FLOOD, PEOPLE, n="$people.exposed"), village).figures["n"]
    assert (figure.value, figure.unit, figure.evidence) == (about(30), "people", "people")


def test_an_optional_step_is_skipped_with_its_dependants(village):
    buildings = step("buildings", "exposure", hazard="$flood", layer="@buildings") | {"optional": True}
    steps = plan(FLOOD, PEOPLE, buildings, step("n", "total", table="$buildings.rows"), a="$people.total", b="$n")
    result = aftermap.run(steps, village)
    assert values(result) == {"a": about(100)}
    assert "no buildings layer" in result.to_dict()["omitted"]["b"]


def test_a_step_runs_for_each_item(village):
    deeper = step("deeper", "total", table="$people.rows", where={"band": {">=": "$item"}})
    result = aftermap.run(plan(FLOOD, PEOPLE, deeper | {"for_each": ["0.1 to 0.5 m", "1 to 2 m"]}), village)
    assert values(result)["result"] == [
        {"item": "0.1 to 0.5 m", "value": about(30)},
        {"item": "1 to 2 m", "value": about(10)},
    ]


def test_a_step_runs_for_each_feature(village):
    network = step("network", "road_network", roads="@roads")
    trips = step("trips", "route", network="$network", start="$item", end=[10, 44.99955]) | {"for_each": "@facilities"}
    rows = values(aftermap.run(plan(network, trips), village))["result"]
    expected = {"Low School": 0.04, "General": 0.24, "High School": 0.25}
    assert {row["item"]: row["km"] for row in rows} == pytest.approx(expected, abs=1e-3)


def test_a_figure_becomes_an_argument_in_the_arguments_unit(village):
    depth = step("depth", "calculate", expression="n / n * '50 cm'", values={"n": "$people.total"})
    deep = step("deep", "flood_extent", depth="@flood_depth", min_depth_m="$depth")
    steps = plan(FLOOD, PEOPLE, depth, deep, step("area", "hazard_area", hazard="$deep"), km2="$area.exposed")
    assert values(aftermap.run(steps, village)) == {"km2": about(0.01)}


def test_a_name_from_one_step_filters_another(village):
    worst = step("worst", "rank", table="$people.by_zone", top=1)
    living = step("living", "total", table="$people.rows", where={"zone": "$worst.first"})
    assert values(aftermap.run(plan(FLOOD, PEOPLE, worst, living), village))["result"] == about(30)


def test_settings_override_defaults_and_parameters(village):
    there = step("n", "total", table="$people.rows", where={"zone": "$zone", "state": "affected"})
    steps = plan(FLOOD, PEOPLE, there) | {"parameters": {"zone": "East"}}
    assert values(aftermap.run(steps, village))["result"] == 0
    result = aftermap.run(steps, village, settings={"zone": "West", "min_depth_m": "0.5"})
    assert values(result)["result"] == about(10)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_depth": "1"}, "Did you mean 'min_depth_m'"),
        ({"min_depth_m": "deep"}, "valid number"),
        ({"min_depth_m": "nan"}, "min_depth_m"),
        ({"min_depth_m": "true"}, "min_depth_m"),
        ({"building_rule": "near"}, "'touch' or 'centroid'"),
        ({"road_classes": "primary,nonsense"}, "'nonsense' is not a road class"),
    ],
)
def test_a_bad_setting_is_named(village, settings, message):
    with pytest.raises(aftermap.InputError, match=message):
        aftermap.assess(village, settings=settings)


def test_a_setting_that_changes_nothing_is_reported(village):
    steps = plan(step("flood", "flood_extent", depth="@flood_depth", min_depth_m=1), PEOPLE, n="$people.exposed")
    assert any("min_depth_m" in x for x in aftermap.run(steps, village, settings={"min_depth_m": 0.2}).warnings)


def test_the_cache_is_used_until_an_input_or_argument_changes(tmp_path):
    folder, out, steps = write_village(tmp_path / "in"), tmp_path / "out", plan(FLOOD, PEOPLE, n="$people.exposed")

    def run(**settings):
        figure = values(aftermap.run(steps, folder, out=out, settings=settings))["n"]
        return round(figure), [each["cached"] for each in steps_of(out).values()]

    assert run() == (30, [False, False])
    assert run() == (30, [True, True])
    assert run(min_depth_m=1) == (10, [False, False])
    write_raster(folder / "population.tif", [[11, 20, 30, 40]])
    assert run() == (31, [True, False])


def test_a_damaged_cache_is_recomputed(village, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path))
    first = aftermap.assess(village).to_dict()
    assert aftermap.assess(village).to_dict() == first
    for entry in tmp_path.rglob("*.npz"):
        entry.write_bytes(entry.read_bytes()[:-40])
    assert aftermap.assess(village).to_dict() == first


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2}', "Upgrade Aftermap"),
        ('{"steps": [', "not valid JSON"),
        ("[]", "one object"),
        ('{"steps": [], "steps": []}', "appears twice"),
        ('{"steps": [{"id": "a", "tool": "patches", "arg": {}}], "answer": {"a": "$a"}}', "steps.0.arg: unknown field"),
    ],
)
def test_a_bad_plan_file_is_named(village, tmp_path, text, message):
    (path := tmp_path / "mine.json").write_text(text, encoding="utf-8")
    with pytest.raises(aftermap.InputError, match=f"mine.json.*{message}"):
        aftermap.run(path, village)


def test_users_add_workflows(village, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERMAP_WORKFLOWS", str(tmp_path))
    (tmp_path / "ours.json").write_text(json.dumps(plan(FLOOD, PEOPLE, n="$people.unobserved")), encoding="utf-8-sig")
    assert values(aftermap.run("ours", village)) == {"n": about(40)}


def test_steps_go_through_the_dates_of_a_layer(tmp_path):
    wet = {"2024-05-03": [[1, 1, 1]], "2024-05-01": [[1, 0, 0]]}
    layers = {
        f"flood@{day}": write_raster(tmp_path / f"{n}.tif", v, dtype="uint8") for n, (day, v) in enumerate(wet.items())
    }
    layers["area@2024-05-03"] = write_features(tmp_path / "a.gpkg", [shapely.box(0, -100, 200, 0)])
    floods = step("floods", "flood_extent", flood="$item", area="@area@$item?") | {"for_each": "@flood@all"}
    areas = step("areas", "hazard_area", hazard="$item") | {"for_each": "$floods"}
    result = aftermap.run(
        plan(floods, areas, days="$areas.item", km2="$areas.exposed"), layers=layers, out=tmp_path / "o"
    )
    assert values(result) == {"days": ["2024-05-01", "2024-05-03"], "km2": about([0.01, 0.02])}
    assert aftermap.verify(tmp_path / "o").differences == ()
    with pytest.raises(aftermap.PlanError, match="is a series"):
        aftermap.run(plan(floods, step("area", "hazard_area", hazard="$floods")), layers=layers)


def test_a_plan_includes_a_workflow(village):
    steps = {"steps": [FLOOD | {"id": "hazard"}, {"include": "impact"}]}
    assert values(aftermap.run(steps, village))["people_exposed"] == about(30)
