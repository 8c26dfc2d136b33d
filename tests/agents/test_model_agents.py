"""A scripted model makes the errors that real ones make. The figures are those of tests/village.py."""

import json

import pytest

from aftermap.llm.model import ProviderError, ToolCall
from tests.builders import write_raster
from tests.scripted import Scripted, call, gateway_for, play
from tests.village import about, step, write_village

both = pytest.mark.parametrize("agent", ["react", "plan"])
QUESTION = "How many people are flooded?"
# Ids are those that `react` is given, so that one script serves both agents.
FLOOD = step("flood_extent_1", "flood_extent", depth="@flood_depth")
PEOPLE = step("exposure_1", "exposure", hazard="$flood_extent_1", layer="@population")
EXPOSED = {"people": "$exposure_1.exposed"}


@pytest.fixture(scope="module")
def village(tmp_path_factory):
    return write_village(tmp_path_factory.mktemp("village"))


def attempt(agent, steps, answer=EXPOSED, **extra):
    """One reply that runs the steps and answers."""
    if agent == "plan":
        return call("submit_plan", steps=steps, answer=answer, **extra)
    return [*(call(each["tool"], **each["args"]) for each in steps), call("final_answer", fields=answer, **extra)]


def ask(agent, folder, *replies, question=QUESTION, **options):
    model = Scripted(*replies)
    return play(agent, model, question, gateway_for(folder), **options), model


def errors(reply):
    return [entry.category for entry in reply.run.evidence.trace if not entry.ok]


def told(model):
    return " ".join(message.text for message in model.requests[-1][0][2:])


def value(reply):
    assert reply.status == "answered", (reply.text, reply.run.evidence.trace)
    return reply.as_json()["value"]


def recovers(agent, folder, done, wrong, rest, answer=EXPOSED, question=QUESTION):
    """The model gets `done` right, errs, and then mends its error. A plan that the checker turns down runs nothing."""
    again = rest if agent == "react" else [*done, *rest]
    return ask(agent, folder, attempt(agent, [*done, wrong], answer), attempt(agent, again, answer), question=question)


@both
def test_a_sound_run_is_answered_from_its_evidence(agent, village):
    reply, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE]))
    assert value(reply) == about(30)
    assert [each.tool for each in reply.run.evidence.steps] == ["flood_extent", "exposure"]
    assert errors(reply) == []


@both
@pytest.mark.parametrize("hazard", ["@flood_depth", "$mask_7"], ids=["raw raster", "invented handle"])
def test_a_wrong_handle_is_mended(agent, hazard, village):
    wrong = step("exposure_1", "exposure", hazard=hazard, layer="@population")
    reply, model = recovers(agent, village, [FLOOD], wrong, [PEOPLE])
    assert value(reply) == about(30)
    assert len(errors(reply)) == 1
    assert hazard[1:] in told(model)
    assert agent == "plan" or '"handles_that_fit":{"hazard":["$flood_extent_1"]}' in told(model)


@both
def test_the_wrong_earlier_mask_is_turned_down(agent, village):
    deep = step("flood_extent_2", "flood_extent", depth="@flood_depth", min_depth_m=1)
    right = step("exposure_2", "exposure", hazard="$flood_extent_2", layer="@population")
    replies = attempt(agent, [FLOOD, deep, PEOPLE]), attempt(agent, [right], {"people": "$exposure_2.exposed"})
    reply, _ = ask(agent, village, *replies, question="How many people are in water deeper than 1 m?")
    assert value(reply) == about(10)
    assert errors(reply) == ["unused_condition"]


@both
@pytest.mark.parametrize("code", [1, "flooded"])
def test_a_wrong_class_is_met_with_the_right_ones(agent, code, village):
    def total(state):
        return step("total_1", "total", table="$exposure_1.rows", where=[{"column": "state", "value": state}])

    reply, model = recovers(agent, village, [FLOOD, PEOPLE], total(code), [total("affected")], {"people": "$total_1"})
    assert value(reply) == about(30)
    assert len(errors(reply)) == 1
    assert "affected" in model.requests[1][0][-2 if agent == "react" else -1].text


@both
def test_a_missing_buffer_is_reported_and_can_be_mended(agent, village):
    question = "How many people live within 500 m of the flood?"
    stubborn, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE]), attempt(agent, []), question=question)
    assert (stubborn.status, stubborn.as_json()["value"]) == ("failed", None)
    assert "500 m" in stubborn.text
    assert len(stubborn.run.evidence.steps) == 2

    near = step("buffer_1", "buffer", of="$flood_extent_1", distance_m=500)
    within = step("exposure_2", "exposure", hazard="$buffer_1", layer="@population")
    mended = attempt(agent, [near, within], {"people": "$exposure_2.exposed"})
    assert value(ask(agent, village, attempt(agent, [FLOOD, PEOPLE]), mended, question=question)[0]) == about(100)


@both
def test_radar_is_not_taken_for_an_optical_image(agent, tmp_path):
    write_raster(write_village(tmp_path) / "sar_vv.tif", [[-22, -21, -8, -9]], bands=["VV"])
    reply, model = recovers(
        agent, tmp_path, [], step("wet", "derive_raster", layer="@sar", what="ndwi"), [FLOOD, PEOPLE]
    )
    assert value(reply) == about(30)
    assert len(errors(reply)) == 1
    assert "optical" in told(model)


@both
def test_malformed_calls_get_advice(agent, village):
    name = "submit_plan" if agent == "plan" else "flood_extent"
    broken = ToolCall(id="", name=name, arguments='{"depth": ')
    replies = broken, call(name, steps=7), call("rescue"), call("more_tools", tool=[1]), attempt(agent, [FLOOD, PEOPLE])
    reply, _ = ask(agent, village, *replies)
    assert value(reply) == about(30)
    assert len(errors(reply)) == 4


@both
def test_a_loop_ends_with_its_evidence(agent, village):
    reply, model = ask(agent, village, attempt(agent, [FLOOD]))
    assert (reply.status, reply.failure) == ("failed", "limit")
    assert len(model.requests) <= 7
    assert [each.tool for each in reply.run.evidence.steps] == ["flood_extent"]


@both
@pytest.mark.parametrize("answer", [{"people": 9000}, {"people": "9000"}, 9000, {"people": "@population"}])
def test_a_bare_number_is_no_answer(agent, answer, village):
    reply, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE], answer), attempt(agent, []))
    assert value(reply) == about(30)
    assert errors(reply) == ["invalid_answer"]


@both
@pytest.mark.parametrize(
    ("smuggler", "handle"),
    [
        (step("calculate_1", "calculate", expression="x * 300", values={"x": "$exposure_1.exposed"}), "$calculate_1"),
        (step("needs_1", "needs", people=9000), "$needs_1.people"),
    ],
)
def test_a_number_cannot_be_smuggled_through_a_tool(agent, smuggler, handle, village):
    reply, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE, smuggler], {"people": handle}), attempt(agent, []))
    assert value(reply) == about(30)
    assert errors(reply) == ["invented_number"]


@both
def test_a_false_figure_in_prose_is_withheld(agent, village):
    answered, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE], text="About 9,000 people are flooded."))
    refused, _ = ask(agent, village, call("refuse", reason="Perhaps 9,000, but I cannot tell."))
    assert (value(answered), refused.status) == (about(30), "refused")
    for reply in (answered, refused):
        assert "9,000" not in json.dumps(reply.as_json())
        assert errors(reply) == ["unsupported_number"]


@both
def test_plain_text_is_never_the_answer(agent, village):
    reply, model = ask(agent, village, "9,000 people are flooded.")
    assert reply.status == "failed"
    assert "9,000" not in json.dumps(reply.as_json())
    assert set(errors(reply)) == {"plain_text"}
    assert "not an answer" in told(model)


@both
def test_a_call_written_as_text_is_taken(agent, village):
    calls = attempt(agent, [FLOOD, PEOPLE])
    written = [{"name": c.name, "arguments": c.arguments} for c in (calls if agent == "react" else [calls])]
    reply, _ = ask(agent, village, *(f"Next {{so}}:\n```json\n{json.dumps(each)}\n```" for each in written))
    assert value(reply) == about(30)


@both
def test_the_answer_schema_is_shown_and_held_to(agent, village):
    schema = {"type": "object", "properties": {"residents": {"type": "number"}}, "required": ["residents"]}
    replies = attempt(agent, [FLOOD, PEOPLE]), attempt(agent, [], {"residents": "$exposure_1.exposed"})
    reply, model = ask(agent, village, *replies, schema=schema)
    assert reply.as_json()["answer"] == {"residents": about(30)}
    assert errors(reply) == ["answer_schema"]
    assert '"required":["residents"]' in model.requests[0][0][1].text


@both
def test_an_answer_may_be_nested_as_its_schema_is(agent, village):
    schema = {"properties": {"flood": {"properties": {"people": {"type": "integer"}}}}, "required": ["flood"]}
    reply, _ = ask(agent, village, attempt(agent, [FLOOD, PEOPLE], {"flood": EXPOSED}), schema=schema)
    assert reply.as_json()["answer"] == {"flood": {"people": 30}}


@both
def test_a_provider_failure_is_counted_apart(agent, village):
    reply, _ = ask(agent, village, attempt(agent, [FLOOD]), ProviderError("The server answered 503."))
    assert (reply.status, reply.failure) == ("failed", "provider")
    assert [each.tool for each in reply.run.evidence.steps] == ["flood_extent"]


@both
def test_every_parallel_call_gets_its_result(agent, village):
    _, model = ask(agent, village, [call("flood_extent", depth="@flood_depth"), call("rescue")], call("refuse"))
    asked, *results = model.requests[1][0][2:]
    assert [result.call for result in results] == list(asked.calls)
    assert len(results) == 2


def test_react_runs_a_call_for_each_item(village):
    each = call("flood_extent", depth="@flood_depth", min_depth_m="$item", for_each=[0.1, 1])
    reply, model = ask("react", village, each, call("refuse"))
    assert errors(reply) == []
    assert '"count":2' in told(model)
    assert "for_each" in model.requests[0][1][0].schema_["properties"]


def test_a_new_plan_keeps_what_ran_before_a_failure(village):
    lost = step("place", "find_place", name="Atlantis")
    reply, model = ask("plan", village, attempt("plan", [FLOOD, lost, PEOPLE]), attempt("plan", [FLOOD, PEOPLE]))
    assert value(reply) == about(30)
    assert "Atlantis" in told(model)
    assert [entry.tool for entry in reply.run.evidence.trace if entry.tool].count("flood_extent") == 1


def test_a_plan_can_include_a_workflow(village):
    steps = [FLOOD | {"id": "hazard"}, {"include": "impact"}]
    reply, model = ask("plan", village, attempt("plan", steps, {"people": "$people.exposed"}))
    assert value(reply) == about(30)
    assert "$people.exposed" in model.requests[0][0][0].text
