import base64
import http.client
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import jsonschema
import pytest
from PIL import Image

import aftermap
from aftermap.api.describing import describe_tools
from tests.hosts import COMMAND, connected, listening, over_stdio
from tests.village import about

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


@pytest.fixture(scope="module")
def address(village, tmp_path_factory):
    with listening(village, "-o", tmp_path_factory.mktemp("out")) as address:
        yield address


@pytest.fixture(scope="module", params=["stdio", pytest.param("http", marks=pytest.mark.slow)])
def host(request, village, tmp_path_factory):
    if request.param == "http":
        server = connected(request.getfixturevalue("address"))
    else:
        server = over_stdio(village, "-o", tmp_path_factory.mktemp("out"))
    with server as host:
        yield host


def exposed(host, **options):
    flood = host.call("flood_extent", depth="@flood_depth", **options)
    return host.call("exposure", hazard=flood["handle"], layer="@population", zones="@zones")


def test_every_tool_is_listed_with_schemas_and_annotations(host):
    tools = host.do("list_tools").tools
    assert [x.name for x in tools] == ["layers", "ask", "show", *(x["name"] for x in describe_tools("native")["tools"])]
    assert len(tools) <= 3 + 40
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        jsonschema.Draft202012Validator.check_schema(tool.output_schema)
        hints = tool.annotations
        assert (hints.destructive_hint, hints.idempotent_hint, hints.open_world_hint) == (False, True, False)
        assert hints.read_only_hint is (tool.name == "show")
    assert "$exposure_1" in host.client.instructions


def test_handles_chain_to_a_figure_whose_evidence_verifies(host):
    assert host.call("layers")["layers"]["@population"]["role"] == "population"
    result = exposed(host)
    assert result["figures"]["exposed"]["value"] == about(10 + 20)
    rows = host.call("show", handle=result["handle"] + ".by_zone", picture=False)["rows"]
    by_zone = {name: sum(row["exposed"] for row in rows if name in row.values()) for name in ("West", "East")}
    assert by_zone == {"West": about(30), "East": 0}
    checked = aftermap.verify(result["evidence"])
    assert (checked.differences, checked.steps) == ((), 2)


def test_output_conforms_and_is_repeated_as_text(host):
    result = host.do("call_tool", "flood_extent", {"depth": "@flood_depth"})
    schema = next(tool.output_schema for tool in host.do("list_tools").tools if tool.name == "flood_extent")
    jsonschema.validate(result.structured_content, schema)
    assert json.loads(result.content[0].text) == result.structured_content


def test_concurrent_calls_keep_their_own_handles_and_repeats_share_one(host):
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda depth: exposed(host, min_depth_m=depth), [0.2, 1.0] * 3))
    assert [result["figures"]["exposed"]["value"] for result in results] == [about(30), about(10)] * 3
    assert results == results[:2] * 3
    assert results[0]["handle"] != results[1]["handle"]


def test_mistakes_come_back_as_advice(host):
    assert "made_up" in host.advice("exposure", hazard="$made_up", layer="@population")
    assert "population" in host.advice("flood_extent", depth="@population")
    assert "'exposure'" in host.advice("exposur")
    assert "handle" in host.advice("show")
    assert "nothing" in host.advice("show", handle="$nothing")
    assert "'flood'" in host.advice("ask", workflow="flod")


def test_the_planner_answers_refuses_and_runs_workflows(host):
    answer = host.call("ask", question="How many people are flooded?")
    assert answer["figures"]["value"]["value"] == about(30)
    assert aftermap.verify(answer["evidence"])
    assert host.call("show", handle=answer["to_show"][0], picture=False)["card"]
    assert host.call("ask", question="How many people died?")["status"] == "refused"
    assert host.call("ask", workflow="flood")["figures"]["people_exposed"]["value"] == about(30)


def test_a_whole_assessment_writes_its_report(host):
    assessed = host.call("ask")
    assert assessed["figures"]["people_exposed"]["value"] == about(30)
    assert Path(assessed["report"]).is_file()
    assert aftermap.verify(assessed["evidence"])


def test_a_handle_is_shown_as_a_map(host):
    result = host.do("call_tool", "show", {"handle": host.call("flood_extent", depth="@flood_depth")["handle"]})
    image = Image.open(io.BytesIO(base64.b64decode(result.content[1].data)))
    assert (result.content[1].mime_type, image.format) == ("image/png", "PNG")
    assert len(image.convert("RGB").getcolors(2**24)) > 3


def test_workflows_are_prompts(host):
    assert [x.name for x in host.do("list_prompts").prompts] == [
        x["name"] for x in describe_tools("native")["workflows"]
    ]
    text = host.do("get_prompt", "flood", {"path": "ahr"}).messages[0].content.text
    assert 'workflow "flood"' in text
    assert '["ahr"]' in text


def test_progress_increases(host):
    seen = []

    async def note(progress, total, message):
        seen.append((progress, message))

    host.do("call_tool", "ask", {"workflow": "response"}, progress_callback=note)
    assert seen[0][1] == "Running ask"
    assert [progress for progress, _ in seen] == list(range(1, len(seen) + 1))


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 200), ({"Origin": "http://example.invalid"}, 403), ({"Origin": "null"}, 403), ({"Host": "a.invalid"}, 421)],
)
def test_http_checks_origin_and_host(address, headers, status):
    url = urlsplit(address)
    assert url.hostname == "127.0.0.1"
    connection = http.client.HTTPConnection(url.netloc, timeout=30)
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})
    usual = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    connection.request("POST", url.path, body, usual | headers)
    assert connection.getresponse().status == status
    connection.close()


NOISY = """
import atexit, os, sys

def noise(when):
    os.write(1, f"noise {when}\\n".encode())
    print("printed", when, file=sys.__stdout__)

class Imports:
    def find_spec(self, name, *_):
        if name == "aftermap.tools.flood":
            noise("on import")

def on_read(event, arguments):
    if event == "open" and str(arguments[0]).endswith("flood_depth.tif"):
        noise("when called")

sys.meta_path.insert(0, Imports())
sys.addaudithook(on_read)
atexit.register(noise, "at exit")
from aftermap.apps.cli.main import main
main()
"""


@pytest.mark.slow
def test_noise_never_reaches_standard_output(village, tmp_path):
    call = {"name": "flood_extent", "arguments": {"depth": "@flood_depth"}}
    messages = [
        {"id": 1, "method": "initialize", "params": HELLO},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    command = [sys.executable, "-c", NOISY, "mcp", village, "-o", tmp_path]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.writelines(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in messages)
        process.stdin.flush()
        replies = [json.loads(process.stdout.readline()) for _ in range(2)]
        rest, errors = process.communicate(timeout=60)
    assert [(reply["jsonrpc"], reply["id"]) for reply in replies] == [("2.0", 1), ("2.0", 2)]
    assert replies[1]["result"]["structuredContent"]["handle"] == "$flood_extent_1"
    assert (rest, process.returncode) == ("", 0)
    assert all(f"noise {when}" in errors for when in ("on import", "when called", "at exit"))


def test_a_missing_path_stops_the_server(tmp_path):
    done = subprocess.run([*COMMAND, "absent"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "absent: no such file" in done.stderr
