import json

import pytest
import shapely

import aftermap
from aftermap.agents.answer_schema import schema_problems, shaped
from aftermap.agents.episode import Episode, Stop
from aftermap.agents.grounding import numbers_in, unsupported, unused_conditions
from aftermap.plans.evidence import Figure
from aftermap.plans.plan import Step
from tests.builders import write_features, write_raster
from tests.scripted import Scripted, call, gateway_for
from tests.village import about, write_village

QUESTION = "How many people live in the flooded area?"
SOLUTION = (
    call("flood_extent", depth="@flood_depth"),
    call("exposure", hazard="$flood_extent_1", layer="@population"),
    call("final_answer", fields={"people": "$exposure_1.exposed"}),
)


def test_only_tools_that_the_layers_can_feed_are_offered(village, tmp_path):
    offered = gateway_for(village).tools
    assert {"flood_extent", "exposure", "access"} <= set(offered)
    assert not {"map_water", "derive_raster", "damage"} & set(offered)
    radar = gateway_for(write_raster(tmp_path / "s1_vv.tif", [[-20, -9]])).tools
    assert {"map_water", "flood_extent"} <= set(radar)
    assert not {"road_network", "route", "find_facilities"} & set(radar)


def test_the_area_cannot_be_forgotten(tmp_path):
    write_features(write_village(tmp_path) / "aoi.gpkg", [shapely.box(0, -100, 100, 0)])
    gateway = gateway_for(tmp_path)
    gateway.call("flood_extent", {"depth": "flood_depth", "area": None})
    people = gateway.call("exposure", {"hazard": "flood_extent_1", "layer": "population"})
    assert people.card["exposed"]["value"] == about(10)


@pytest.mark.parametrize(
    ("tool", "arguments", "category", "advice"),
    [
        ("exposur", {}, "unknown_tool", "Did you mean 'exposure'"),
        ("exposure", "{broken", "invalid_arguments", "one JSON object"),
        ("exposure", {"hazard": "@flood_depth", "layer": "@population"}, "invalid_arguments", "flood_extent"),
        ("exposure", {"hazard": "$mask_7", "layer": "@population"}, "invalid_arguments", "no step"),
        ("exposure", {"hazard": [[1]], "layer": {"a": 1}}, "invalid_arguments", "takes a reference"),
        ("damage", {"layer": "@buildings"}, "not_applicable", "no buildings layer"),
        ("patches", {"for_each": 5}, "invalid_arguments", "for_each"),
    ],
)
def test_every_error_comes_back_as_advice(village, tool, arguments, category, advice):
    observation = gateway_for(village).call(tool, arguments)
    assert observation.category == category
    assert advice in observation.advice


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("5,556 people in 4.81 km2", [5556, 4.81]),
        ("about five thousand six hundred", [5600]),
        ("1.2 million, or 3k", [1.2e6, 3000]),
        ("NO2 in $exposure_1", []),
    ],
)
def test_numbers_are_found_in_prose(text, values):
    assert [number.value for number in numbers_in(text)] == values


@pytest.mark.parametrize(
    ("prose", "sound"),
    [
        ("5,556 people", True),
        ("about 5,600 people", True),
        ("5555.9 within 500 m", True),
        ("5,557 people", False),
        ("6,000 people", False),
        ("5,556 people, and 12 died", False),
        ("thousands are dead", False),
        ("forty villages", False),
        ("500 people live there", False),
        ("500 km of road", False),
        ("5,556 people within 0.5 km", True),
        ("a third of the town", False),
        ("twice as many", False),
        ("only one school is flooded", False),
        ("no one is flooded", False),
        ("one of the worst floods, and the one asked about", True),
    ],
)
def test_prose_may_only_round_the_evidence(prose, sound):
    assert (unsupported(prose, [5555.94], "Who is within 500 m?") == []) == sound


@pytest.mark.parametrize(
    ("question", "arguments", "unused"),
    [
        ("Who is within 0.5 km of it?", {"distance_m": 500}, []),
        ("Who is within half a kilometre?", {"distance_m": 500}, []),
        ("Who is within 500 m of it?", {"distance_m": 800}, ["500 m"]),
        ("Who is within 5 km of it?", {"distance_m": 5}, ["5 km"]),
        ("Deeper than 50 cm?", {"min_depth_m": 0.5}, []),
        ("Over 30 minutes away?", {"where": {"minutes": {">": 30}}}, []),
        ("Over 30 minutes away?", {"where": [{"column": "minutes", "op": ">", "value": "0.5 h"}]}, []),
        ("At intensity 7 or more?", {}, ["7"]),
        ("Water for two weeks?", {"days": 14}, []),
        ("Water for a week?", {"days": 1}, ["a week"]),
        ("Who was hit in the 2021 flood in Schuld 4?", {}, []),
        ("What fell between 2005-12-22 and 2006-12-17?", {"a": "@optical@2005-12-22", "b": "@optical@2006-12-17"}, []),
        ("What fell between 2005-12-22 and 2006-12-17?", {"b": "@optical@2006-12-17"}, ["2005"]),
    ],
)
def test_conditions_that_no_step_uses_are_found(question, arguments, unused):
    assert unused_conditions(question, [Step(id="a", tool="any", args=arguments)], {}) == unused


def test_a_recorded_run_replays_and_verifies_without_the_model(village, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("aftermap.api.agents.open_chosen", lambda *_: Scripted(*SOLUTION))
        first = aftermap.ask(QUESTION, village, agent="react", model="openai:any", out=tmp_path)
    assert first.value == about(30)
    assert first.to_dict()["agent"]["usage"]["input_tokens"] == 300
    assert aftermap.verify(tmp_path).differences == ()
    assert aftermap.ask(QUESTION, village, model=f"replay:{tmp_path}").value == first.value
    with pytest.raises(aftermap.InputError, match="is a recording"):
        aftermap.ask("How many roads?", village, model=f"replay:{tmp_path}")


@pytest.mark.slow
def test_a_replay_keeps_the_recorded_settings_and_tells_of_a_difference(village, tmp_path, monkeypatch):
    settings = {"min_depth_m": 1, "max_errors": 9}
    with monkeypatch.context() as patch:
        patch.setattr("aftermap.api.agents.open_chosen", lambda *_: Scripted(*["Hm."] * 7, *SOLUTION))
        aftermap.ask(QUESTION, village, agent="react", model="openai:any", out=tmp_path, settings=settings)
    same = aftermap.ask(QUESTION, village, model=f"replay:{tmp_path}").to_dict()
    other = aftermap.ask(QUESTION, village, model=f"replay:{tmp_path}", settings={"min_depth_m": 0.1}).to_dict()
    assert (same["value"], other["value"]) == (about(10), about(30))
    assert ["differs from the recorded" in str(each["warnings"]) for each in (same, other)] == [False, True]


@pytest.mark.parametrize("whole", [{"type": "integer"}, {"anyOf": [{"type": "integer"}, {"type": "null"}]}])
def test_only_people_are_rounded_for_a_schema(whole):
    schema = {"properties": {"n": whole}}
    people, area = ({"n": Figure(value=5555.9, unit=unit, evidence="a")} for unit in ("people", "km2"))
    assert (shaped(people, schema), schema_problems(people, schema)) == ({"n": 5556}, [])
    assert shaped(people, {"properties": {"n": {"type": "number"}}}) == {"n": 5555.9}
    assert len(schema_problems(area, schema)) == 1


def test_the_built_in_planner_is_held_to_a_schema(village, tmp_path):
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"type": "number"}}}
    (path := tmp_path / "schema.json").write_text(json.dumps(schema), encoding="utf-8")
    assert aftermap.ask(QUESTION, village, schema=path, out=tmp_path / "o").to_dict()["answer"] == {"n": about(30)}
    assert aftermap.verify(tmp_path / "o").ok
    wrong = aftermap.ask(QUESTION, village, schema=schema | {"properties": {"n": {"type": "string"}}})
    assert (wrong.status, wrong.value) == ("failed", None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "react"}, "needs a language model"),
        ({"agent": "reakt"}, "Did you mean 'react'"),
        ({"agent": "builtin", "model": "openai:x"}, "uses no model"),
        ({"schema": {"type": "objekt"}}, "not a JSON Schema"),
        ({"model": "replay:nowhere", "settings": {"max_steps": "0"}}, "above 0"),
    ],
)
def test_bad_choices_are_named(village, options, message):
    with pytest.raises(aftermap.InputError, match=message):
        aftermap.ask(QUESTION, village, **options)


@pytest.mark.parametrize(
    ("question", "reference", "advice"),
    [
        ("How many people died?", "$exposure_1.exposed", "Refuse"),
        ("How many people are flooded?", "$hazard_area_1.exposed", "asks for people"),
        ("What share of the people are flooded?", "$exposure_1.exposed", "asks for %"),
        ("How many people are flooded in East?", "$exposure_1.exposed", "names 'East'"),
        ("How many people live on burnt ground?", "$exposure_1.exposed", "rests on the flood"),
    ],
)
def test_another_questions_answer_is_not_accepted(village, question, reference, advice):
    gateway = gateway_for(village)
    for each in (*SOLUTION[:2], call("hazard_area", hazard="$flood_extent_1")):
        gateway.call(each.name, each.arguments)
    assert advice in Episode(question, gateway, Scripted()).answer({"value": reference})


def test_an_earlier_mask_is_not_taken_for_the_present_one(tmp_path):
    masks = {"before": [[1, 0]], "after": [[1, 1]]}
    layers = {f"flood@{day}": write_raster(tmp_path / f"{day}.tif", x, dtype="uint8") for day, x in masks.items()}
    gateway = gateway_for(layers=layers)
    gateway.call("flood_extent", {"flood": "@flood@before"})
    gateway.call("hazard_area", {"hazard": "$flood_extent_1"})
    assert "The latest is @flood" in Episode("How large is the flood?", gateway, Scripted()).answer(
        "$hazard_area_1.exposed"
    )
    with pytest.raises(Stop) as stop:
        Episode("How large was the flood before?", gateway, Scripted()).answer("$hazard_area_1.exposed")
    assert stop.value.reply.as_json()["value"] == about(0.01)


def test_the_usual_layers_need_not_be_named_but_the_hazard_on_the_roads_must(village):
    gateway = gateway_for(village)
    assert gateway.call("find_place", {"name": "general"}).card["count"] == 1
    gateway.call("road_network", {"roads": "@roads"})
    gateway.call("find_destinations", {})
    gateway.call(
        "access", {"network": "$road_network_1", "origins": "@population", "destinations": "$find_destinations_1"}
    )
    assert "without the hazard" in Episode("How many people are cut off?", gateway, Scripted()).answer(
        "$access_1.cut_off"
    )
