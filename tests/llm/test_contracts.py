import asyncio
import base64
import json

import jsonschema
import pytest

from aftermap.agents.toolspecs import spec_of
from aftermap.llm.gemini_schema import gemini_schema
from aftermap.llm.model import Message, ToolCall, ToolSpec
from aftermap.llm.opening import open_model
from aftermap.tools.native import native_toolset
from tests.llm.dialects import THINKING, Chat, Say, check_subset
from tests.llm.servers import EVERY, NATIVE, QUESTION, Raw, answered, spec

FIND = [spec("find")]
PARALLEL = Say(calls=[(0, {"name": "a"}), (0, {"name": "b"})], signed=True)


@pytest.fixture(scope="module")
def native_specs():
    tools = native_toolset().tools.values()
    whole = [ToolSpec(name=x.name, description=x.description, schema_=x.input_schema()) for x in tools]
    return whole, [spec_of(x) for x in tools]


@pytest.mark.parametrize("name", EVERY)
def test_every_native_tool_is_accepted(server, name, native_specs):
    server.pages = {"/api/show": {"parameters": "num_ctx 131072"}}
    model = open_model(name)
    for specs in native_specs:
        server.script = [Say(calls=[(index, {}) for index in range(len(specs))])]
        calls = model.complete(QUESTION, tools=specs).message.calls
        assert [call.name for call in calls] == list(native_toolset().tools)
        assert len(calls) >= 37


@pytest.mark.parametrize("name", EVERY)
def test_awkward_tool_names_get_distinct_aliases_and_come_back(server, name):
    names = ["poi.search_by_name", "poi_search.by_name", "poi__search_by_name", "a.__b", "a__.b", "3d view", "région"]
    names += ["x" * 70 + "1", "x" * 70 + "2"]
    server.script = [Say(calls=[(index, {}) for index in range(len(names))]), Say("Done.")]
    model = open_model(name)
    first = model.complete(QUESTION, tools=[spec(x) for x in names]).message
    assert [call.name for call in first.calls] == names
    # The history still names them when they are no longer on offer.
    assert model.complete([*QUESTION, *answered(first)], tools=FIND).message.text == "Done."


@pytest.mark.parametrize("name", NATIVE)
def test_awkward_parameter_names_come_back(server, name):
    inner = {"type": "object", "properties": {"area km²": {"type": "number"}}, "required": ["area km²"]}
    tool = spec("answer", **{"per-zone": {"type": "array", "items": inner}, "area km³": {"type": "number"}})
    model = open_model(name)
    arguments = {"per-zone": [{"area km²": 2}], "area km³": 3}
    earlier = Message(role="assistant", calls=(ToolCall(id="c1", name="answer", arguments=arguments),))
    model.complete([*QUESTION, *answered(earlier)], tools=[tool])
    body = server.requests[0]
    if "contents" in body:
        sent = body["contents"][1]["parts"][0]["functionCall"]["args"]
    elif "system" in body:
        sent = body["messages"][1]["content"][0]["input"]
    else:
        sent = json.loads(body["messages"][2]["tool_calls"][0]["function"]["arguments"])
    assert all(key.isascii() and key.isidentifier() and key in json.dumps(body["tools"]) for key in sent)
    server.script = [Say(calls=[(0, sent)])]
    assert model.complete(QUESTION, tools=[tool]).message.calls[0].arguments == arguments


@pytest.mark.parametrize(("name", "count"), [("openai:gpt-4o", 140), ("gemini:gemini-2.5-flash", 520)])
def test_too_many_tools_are_cut_to_the_likeliest(server, name, count):
    tools = [*(spec(f"other{x}", "Unrelated.") for x in range(count)), spec("care", "Finds a clinic."), spec("finish")]
    server.script = [Say(calls=[(-2, {}), (-1, {})])]
    messages = [Message(role="system", text="End with finish."), QUESTION[1]]
    assert [x.name for x in open_model(name).complete(messages, tools=tools).message.calls] == ["care", "finish"]


def resume(server, name, tmp_path, from_disk):
    server.script = [PARALLEL, Say("Done.")]
    model = open_model(name)
    message = model.complete(QUESTION, tools=FIND).message
    if from_disk:
        (tmp_path / "reply.json").write_text(message.model_dump_json(), encoding="utf-8")
        message, model = Message.model_validate_json((tmp_path / "reply.json").read_bytes()), open_model(name)
    model.complete([*QUESTION, *answered(message)], tools=FIND)
    return server.requests[-1]


@pytest.mark.parametrize("from_disk", [False, True])
class TestSignaturesGoBack:
    def test_gemini(self, server, tmp_path, from_disk):
        parts = resume(server, "gemini:gemini-3-flash-preview", tmp_path, from_disk)["contents"][1]["parts"]
        assert [part.get("thoughtSignature") for part in parts] == [base64.b64encode(b"abc").decode(), None]

    @pytest.mark.parametrize("name", ["openai:gemini-3-flash-preview", "openai:renamed-by-a-proxy"])
    def test_openai_style(self, server, tmp_path, from_disk, name):
        calls = resume(server, name, tmp_path, from_disk)["messages"][2]["tool_calls"]
        assert [call.get("extra_content") for call in calls] == [{"google": {"thought_signature": "abc"}}, None]

    def test_openrouter(self, server, tmp_path, from_disk):
        message = resume(server, "openrouter:google/gemini-3-flash-preview", tmp_path, from_disk)["messages"][2]
        assert [(x["data"], x["id"]) for x in message["reasoning_details"]] == [("abc", message["tool_calls"][0]["id"])]

    def test_openais_encrypted_reasoning(self, server, tmp_path, from_disk):
        body = resume(server, "openai:gpt-6.1-sol", tmp_path, from_disk)
        assert [item.get("encrypted_content") for item in body["input"][2:5]] == ["abc", None, None]
        assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])

    def test_anthropic(self, server, tmp_path, from_disk):
        blocks = resume(server, "anthropic:claude-sonnet-4-5", tmp_path, from_disk)["messages"][1]["content"]
        assert blocks[:2] == THINKING
        assert [block["type"] for block in blocks[2:]] == ["tool_use", "tool_use"]


@pytest.mark.parametrize("name", ["gemini:gemini-3-flash-preview", "openai:gemini-3-flash-preview"])
def test_gemini_takes_another_providers_history(server, name):
    server.script = [PARALLEL, Say("Done.")]
    foreign = open_model("anthropic:claude-sonnet-4-5").complete(QUESTION, tools=FIND).message
    assert open_model(name).complete([*QUESTION, *answered(foreign)], tools=FIND).message.text == "Done."
    assert "Water first" not in json.dumps(server.requests[-1])


@pytest.mark.parametrize("name", ["openai:local", "openrouter:meta/llama"])
def test_bad_arguments_and_ids_are_survived(server, name):
    texts = ['{"name": "a', "[1]", '{"x": NaN}', ""]
    server.script = [Say(calls=[*((0, x) for x in texts), ("made up!", {})], ids=["c", "c", None, "", "d"])]
    model, history = open_model(name), list(QUESTION)
    for _ in range(3):
        history += answered(model.complete(history, tools=FIND).message)
    calls = [call for message in history for call in message.calls]
    assert [call.arguments for call in calls[:4]] == [*texts[:3], {}]
    assert calls[4].name == "made up!"
    assert len({call.id for call in calls if call.id}) == 15


def test_a_bare_reply_is_read(server):
    call = {"function": {"name": "find", "arguments": {"name": "a"}}}
    server.script = [Raw(200, {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]})]
    reply = open_model("openai:gpt-4o").complete(QUESTION, tools=FIND)
    assert (reply.message.calls[0].arguments, reply.usage.cost_usd) == ({"name": "a"}, None)


@pytest.mark.parametrize("name", EVERY)
def test_text_in_place_of_a_call_is_returned(server, name):
    server.script = [Say("It is in", cut=True), Say()]
    model = open_model(name)
    reply = model.complete(QUESTION, tools=FIND)
    assert (reply.message.text, reply.message.calls, reply.cut_short) == ("It is in", (), True)
    empty = model.complete(QUESTION, tools=FIND).message
    assert not model.complete([*QUESTION, empty, Message(role="user", text="Call a tool.")], tools=FIND).message.calls


def test_a_call_is_required(server):
    for name in ("openai:gpt-4o", "anthropic:claude-sonnet-4-5", "gemini:gemini-2.5-flash"):
        open_model(name).complete(QUESTION, tools=FIND)
    openai, anthropic, gemini = server.requests
    assert (openai["tool_choice"], openai["temperature"]) == ("required", 0)
    assert (anthropic["tool_choice"]["type"], anthropic.get("temperature")) == ("any", None)
    assert gemini["toolConfig"]["functionCallingConfig"]["mode"] == "ANY"


def test_refused_options_are_dropped_for_good(server):
    server.unsupported = ("tool_choice", "temperature", "max_completion_tokens")
    model = open_model("azure:my-deployment")
    for _ in range(2):
        assert model.complete(QUESTION, tools=FIND, max_tokens=50).usage.retries == 0
    assert len(server.requests) == 3 + 2
    assert (server.requests[-1]["max_tokens"], Chat.offered(server.requests[-1])) == (50, ["find"])


def test_a_reasoning_model_gets_room_and_no_temperature(server):
    open_model("openai:o3").complete(QUESTION, tools=FIND, max_tokens=50)
    assert "temperature" not in server.requests[0]
    assert server.requests[0]["max_completion_tokens"] > 4000


@pytest.mark.parametrize("vision", [True, False])
@pytest.mark.parametrize("name", [*NATIVE, "ollama:gemma3"])
def test_pictures_reach_a_model_that_sees(server, name, vision):
    png = b"\x89PNG\r\n\x1a\npicture"
    open_model(name, vision=vision).complete([Message(role="user", text="Look.", images=(png,))])
    assert (base64.b64encode(png).decode() in json.dumps(server.requests[0])) == vision


@pytest.mark.parametrize("name", NATIVE)
def test_it_works_inside_a_running_event_loop(server, name):
    async def notebook_cell():
        return open_model(name).complete(QUESTION)

    assert asyncio.run(notebook_cell()).message.text == "Hello."


@pytest.mark.parametrize("openapi", [True, False])
def test_geminis_subset_allows_what_the_schema_allows(openapi):
    tree = {"properties": {"next": {"$ref": "#/$defs/tree"}, "size": {"type": "integer", "exclusiveMinimum": 0}}}
    properties = {
        "tree": {"allOf": [{"$ref": "#/$defs/tree"}]},
        "grade": {"enum": [1, 2, "all"]},
        "pair": {"type": "array", "prefixItems": [{"type": "number"}, {"const": "m"}]},
        "any": {},
        "list": {"type": ["array", "null"]},
        "map": {"type": "object", "additionalProperties": {"type": "number"}},
    }
    schema = {"type": "object", "properties": properties, "$defs": {"tree": tree}, "additionalProperties": False}
    value = {"tree": {"next": {"size": 1}}, "grade": 2, "pair": [1, "m"], "any": [[1]], "list": ["a"], "map": {"a": 1}}
    reduced = gemini_schema(schema, openapi=openapi)
    check_subset(reduced, openapi=openapi)
    jsonschema.validate(value, schema)
    jsonschema.validate(value, reduced)
    assert not jsonschema.Draft202012Validator(reduced).is_valid({"grade": "some"})
