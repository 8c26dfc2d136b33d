"""One task at a time, in this process, with scripted models."""

import json
import pickle
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import shapely

from aftermap.benchmarks.dialect import CallError
from aftermap.benchmarks.dora.miniature import scenes
from aftermap.benchmarks.dora.running import briefing, published
from aftermap.benchmarks.dora.running.fields import Shaper
from aftermap.benchmarks.dora.running.layers import event_of
from aftermap.benchmarks.dora.running.run import Entrant
from aftermap.benchmarks.dora.tasks import Gold, load_tasks
from aftermap.benchmarks.speakers import ModelConfig
from aftermap.layers.values import Quantity
from aftermap.llm.model import ProviderError
from tests.scripted import Scripted, call

CONFIG = ModelConfig(name="scripted", model="scripted")
# Four destroyed buildings of 480, 64, 120 and 60 cells, each 0.8 m square.
DESTROYED_M2 = 724 * 0.64


@pytest.fixture
def town(miniature):
    return next(task for task in load_tasks(miniature, ["t1"]) if "destroyed_count" in task.question.eval_spec)


@pytest.fixture
def valley(miniature):
    return next(task for task in load_tasks(miniature, ["t1"]) if "flood_outline" in task.question.eval_spec)


@pytest.fixture
def attempt(miniature, tmp_path):
    def attempt(task, model, *choice):
        return Entrant(model and CONFIG, *choice).assignment(task, miniature, tmp_path).attempt(0, model)

    return attempt


def grading(task):
    return dict(zip(("pre_image_path", "post_image_path"), map(str, task.question.inputs), strict=False))


def asking(task, text, **fields):
    return replace(task, question=replace(task.question, text=text, eval_spec=fields))


def said(model):
    return " ".join(message.text for messages, _ in model.requests for message in messages)


def test_the_published_agent_calls_tools_and_answers_in_tags(town, attempt):
    model = Scripted([call("calc_add", a=1, b=2), call("calc_guess")], 'So: <Answer>{"destroyed_count": 3}</Answer>')
    done = attempt(town, model)
    assert done.answer == {"destroyed_count": 3}
    assert [step["call"] for step in done.trajectory] == ["calc_add(a, b)", "calc_guess()"]
    assert 3 in done.trajectory[0]["obs"].values() and "raw_output" in done.trajectory[1]["obs"]
    (prompt,), tools = model.requests[0]
    assert prompt.role == "user" and len(tools) == 108 and "expert" not in prompt.text
    assert "- destroyed_count: integer" in prompt.text and str(town.question.inputs[0]) in prompt.text


def test_the_published_limits(town, attempt):
    model = Scripted(call("calc_add", a=1, b=2))
    done = attempt(town, model)
    assert (len(model.requests), len(done.trajectory), done.answer) == (25, 24, published.OUT_OF_STEPS)
    with pytest.raises(CallError, match=r"calc\.add"):
        attempt(town, Scripted(call("calc_add", a=1)))


@pytest.mark.parametrize(
    ("messages", "answer"),
    [
        (['<Answer>{"a": 1}</Answer>', "Done."], {"a": 1}),
        (['<Answer>{"a": 1}</Answer>', '<Answer>```json\n{"a": 2}\n```</Answer><Answer>{}</Answer>'], {"a": 2}),
        (["<Answer> [1] </Answer>"], "[1]"),
        (['<answer>{"a": 1}</answer>', " "], {"a": 1}),
        (["{no JSON}"], "{no JSON}"),
        ([""], "No answer found"),
    ],
)
def test_taking_the_answer(messages, answer):
    assert published.answer_in(messages) == answer


def test_the_prompt_gives_the_road_tools_codes_and_each_fields_range(town):
    spec = {"a_pct": "ratio_pct", "b_share": "ratio_pct", "c": "ignore"}
    sample = {"classes": {"roads": {"10": "x", "11": "y", "12": "z"}}}
    question = replace(town.question, text="50%question?", sample=sample, eval_spec=spec, answer_format={"a_pct": "N."})
    prompt = briefing.published_prompt(question, ())
    assert '"3": "blocked"' in prompt and '"12"' not in prompt and "50%question?" in prompt
    assert prompt.endswith("- a_pct: float, from 0 to 100. N.\n- b_share: float, from 0 to 1")


@pytest.mark.parametrize("choice", ["published dora if", "react dora if", "plan dora ap", "team native ap"])
def test_gold_never_reaches_an_agent(town, miniature, tmp_path, choice):
    loop = {"call": "tool.loop(CANARY)", "args": {"calls": [{"call": "calc.add", "args": {"a": "CANARY"}}]}}
    steps = [{"call": "ras.area", "args": {"mask_path": "CANARY"}, "obs": {"area_m2": "CANARY"}}, loop]
    task = replace(town, gold=Gold({"destroyed_count": "CANARY"}, steps, [{"name": "calc.div", "inputs": "CANARY"}]))
    assignment = Entrant(CONFIG, *choice.split()).assignment(task, miniature, tmp_path)
    assignment.attempt(0, model := Scripted(call("refuse", reason="No."), "Nothing."))
    assert b"CANARY" not in pickle.dumps(assignment) and "CANARY" not in repr(model.requests)
    if choice == "published dora if":
        assert "1. ras_area\n2. tool_loop\n" in said(model)
        assert {tool.name for tool in model.requests[0][1]} == {"ras_area", "tool_loop", "calc_add", "calc_div"}


def test_tools_cannot_read_the_tasks_folder(town, miniature, attempt):
    mask, polygon = miniature / scenes.TOWN_MASK.path, miniature / "tasks" / scenes.FLOOD_POLYGON
    roundabout = town.question.inputs[0].parent / ".." / ".." / scenes.TOWN_MASK.path
    calls = [call("ras_area", mask_path=str(path), pixel_size_m=1, classes=[3]) for path in (mask, roundabout)]
    done = attempt(town, Scripted([*calls, call("vec_centroid", vector_path=str(polygon))], "No."))
    assert mask.is_file() and roundabout.is_file() and polygon.is_file()
    assert [step["obs"].get("status") for step in done.trajectory] == ["stub"] * 3


def test_react_on_the_dialect_answers_with_handles_only(town, attempt):
    model = Scripted(
        call("seg_building_damage", **grading(town)),
        call("ras_vectorize", mask_path="$seg_building_damage_1.mask_path", classes=[3], pixel_size_m=0.8),
        call("final_answer", fields={"destroyed_count": "99"}),
        call("words", text="99"),
        call("calc_add", a=99, b=0),
        call("final_answer", fields={"destroyed_count": "$calc_add_1.sum"}),
        call("final_answer", fields={"destroyed_count": "$ras_vectorize_1.total"}),
        call("final_answer", fields={"destroyed_count": "$ras_vectorize_1.count"}),
    )
    done = attempt(town, model, "react")
    assert done.answer == {"destroyed_count": 4, "destroyed_area_m2": None}
    assert done.trajectory[1]["args"]["mask_path"] == done.trajectory[0]["obs"]["mask_path"]
    assert all(
        text in said(model)
        for text in ("Only steps make figures", "gives 99 in `a`", "Numbers come from tools", "no 'total'")
    )


def test_a_plan_reaches_into_results_that_do_not_exist_yet(town, attempt):
    steps = [
        {"id": "map", "tool": "seg_building_damage", "args": grading(town)},
        {"id": "cells", "tool": "ras_count_pixels", "args": {"mask_path": "$map.mask_path", "classes": [2, 3]}},
        {"id": "cell", "tool": "calc_mul", "args": {"a": 0.8, "b": 0.8}},
        {"id": "area", "tool": "calc_mul", "args": {"a": "$cells.counts.3", "b": "$cell.product"}},
        {"id": "each", "tool": "calc_mul", "for_each": [1, 2], "args": {"a": "$item", "b": "$cells.counts.3"}},
        {"id": "word", "tool": "words", "args": {"text": "destroyed"}},
    ]
    answer = {"sizes.worst": "$area.product", "order.0": "$word", "scaled": "$each.product"}
    task = asking(town, "How bad?", sizes="scalar_dict", order="ranking_kendall", scaled="set_f1")
    done = attempt(task, Scripted(call("submit_plan", steps=steps, answer=answer)), "plan")
    assert done.answer == {
        "sizes": {"worst": pytest.approx(DESTROYED_M2)},
        "order": ["destroyed"],
        "scaled": [724, 1448],
    }


def test_a_team_on_the_dialect(town, attempt):
    mapping = {"agent": "VRA", "subtask": "Grade.", "delivers": [{"name": "mask", "kind": "figure"}]}
    sizing = {"agent": "PA", "subtask": "Size.", "needs": ["mask"], "delivers": [{"name": "area", "kind": "figure"}]}
    model = Scripted(
        call("plan", steps=[mapping, sizing]),
        call("seg_building_damage", **grading(town)),
        call("complete", delivers={"mask": "$seg_building_damage_1.mask_path"}),
        call("ras_area", mask_path="$seg_building_damage_1.mask_path", pixel_size_m=0.8, classes=[3]),
        call("complete", delivers={"area": "$ras_area_1.area_m2"}),
        call("answer", fields=[{"name": "destroyed_area_m2", "handle": "area"}]),
    )
    assert attempt(town, model, "team").answer["destroyed_area_m2"] == pytest.approx(DESTROYED_M2)
    assert town.question.inputs[0].name in model.requests[1][0][1].text


def test_only_a_providers_failure_is_an_error(town, attempt):
    assert set(attempt(town, Scripted("Prose."), "react").answer.values()) == {None}
    with pytest.raises(ProviderError, match="down"):
        attempt(town, Scripted(ProviderError("It is down.")), "react")


def test_a_manifest_becomes_layers(miniature):
    found = set()
    for question in {task.question.sample_id: task.question for task in load_tasks(miniature)}.values():
        event = event_of(question, miniature / "checkpoints")
        assert sum(layer.role == "model" for layer in event.layers) == 13
        assert len(event.layers) == 13 + len(question.inputs), event.warnings
        found |= {(layer.role, layer.date or layer.name) for layer in event.layers}
    assert {("optical", "before"), ("optical", "after"), ("optical", "t2"), ("facilities", "poi_data")} <= found


def test_native_figures_are_converted_and_polygons_carry_their_crs(valley, attempt):
    steps = [
        {"id": "water", "tool": "segment", "args": {"image": "@optical@after", "model": "@seg_water"}},
        {"id": "flood", "tool": "flood_extent", "args": {"flood": "$water"}},
        {"id": "parts", "tool": "patches", "args": {"hazard": "$flood"}},
    ]
    fields = {"outline": "polygon_iou", "at_row": "point_pixel", "at_lat": "point_haversine", "by_ha": "scalar_dict"}
    answer = {"largest_m2": "$parts.largest"} | dict.fromkeys(fields, "$parts.rows")
    task = asking(valley, "How large is the water?", largest_m2="scalar_continuous", **fields)
    done = attempt(task, Scripted(call("submit_plan", steps=steps, answer=answer)), "plan", "native").answer
    # The river and its bank are one patch, of 1,152 and 1,200 cells about rows 48 and 40.
    assert done["largest_m2"] == pytest.approx(2352 * 0.64, rel=0.003)
    assert done["by_ha"] == pytest.approx({"patch 1": 2352 * 0.64e-4, "patch 2": 150 * 0.64e-4}, rel=0.003)
    assert (done["at_row"], done["at_lat"]) == (43, pytest.approx(scenes.lon_lat(43.9, 16.7)[1], abs=1e-5))
    outline = json.loads(Path(done["outline"]).read_bytes())
    assert outline["crs"]["properties"]["name"].endswith("CRS84")
    assert shapely.geometry.shape(outline["features"][0]["geometry"]).contains(shapely.Point(scenes.lon_lat(40, 30)))


def test_the_builtin_planner_needs_no_model(town, miniature, attempt, tmp_path):
    shutil.copy(miniature / scenes.VALLEY_MASK.path, mask := tmp_path / "flood_mask.tif")
    task = replace(town, question=replace(town.question, sample={"input_data": {"map": str(mask)}}, inputs=(mask,)))
    task = asking(task, "How large is the flooded area?", flood_area_m2="scalar_continuous", people="scalar_count")
    answer = attempt(task, None, "builtin", "native").answer
    assert answer == {"flood_area_m2": pytest.approx(1350 * 0.64, rel=0.003), "people": None}
    assert set(attempt(asking(task, "Who died?", n="scalar_count"), None, "builtin", "native").answer.values()) == {
        None
    }


@pytest.mark.parametrize(
    ("name", "value", "unit", "expected"),
    [
        ("area_m2", 2, "km2", 2e6),
        ("area_2020_sq_m", 2, "km2", 2e6),
        ("area_square_kilometers", 200, "ha", 2),
        ("length_m_by_class", 2, "km", 2000),
        ("road_km_within_500_m", 2, "km", 2),
        ("flooded_ratio", 25, "%", 0.25),
        ("people_per_ha", 200, "people/km2", 2),
        ("time_hours", 90, "min", 1.5),
        ("area_m2", 2, "km", None),
    ],
)
def test_a_fields_name_gives_its_unit(name, value, unit, expected):
    shaped = Shaper({name: "scalar_continuous"}, None, None).shape(name, Quantity(value=value, unit=unit))
    assert shaped == pytest.approx(expected)
