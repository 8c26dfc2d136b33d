import json
import os
from pathlib import Path

import pytest
from PIL import Image
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.benchmarks.dialects import Hosting, open_dialect, signatures_of
from aftermap.core.errors import InputError
from tests.hosts import connected, listening, over_stdio


def observed(host, tool, **arguments):
    result = host.do("call_tool", tool, arguments)
    [item] = result.content
    assert not result.is_error, item.text
    return json.loads(item.text)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("dora")
    (root / "release" / "images").mkdir(parents=True)
    for path in (root / "release" / "images" / "mask.png", root / "release" / "beside.png"):
        Image.new("L", (4, 5), 1).save(path)
    return root


@pytest.fixture(scope="module")
def host(root):
    with over_stdio("--toolset", "dora", cwd=root, env={**os.environ, "DORA_DATA": "release"}) as host:
        yield host


@pytest.mark.slow
def test_all_tools_are_listed_under_their_dotted_names(host):
    listed = {tool.name: tool.input_schema for tool in host.do("list_tools").tools}
    assert len(listed) == 108
    assert listed["calc.add"]["required"] == ["a", "b"]


@pytest.mark.slow
def test_arguments_are_coerced_and_mistakes_are_tool_errors(host):
    assert observed(host, "calc.add", a="50", b=2) == {"tool": "calc.add", "sum": 52.0, "a": 50.0, "b": 2.0}
    assert "c" in host.advice("calc.add", a=1, b=2, c=3)
    assert "Did you mean 'calc.add'" in host.advice("calc.ad")


@pytest.mark.slow
def test_only_the_releases_images_are_read_and_results_go_to_the_temp_dir(host, root):
    mask, beside = "release/images/mask.png", "release/images/../beside.png"
    assert observed(host, "ras.area", mask_path=mask, pixel_size_m=2)["area_m2"] == 4 * 5 * 2**2
    assert "outside" in observed(host, "ras.area", mask_path=beside, pixel_size_m=2)["error"]
    assert "outside" in host.advice("vis.overlay_mask", image_path=beside, mask_path=mask)
    written = observed(host, "vis.overlay_mask", image_path=mask, mask_path=mask)["output_path"]
    assert Path(written).parent == root.resolve() / "out" / "tmp"
    assert observed(host, "vis.overlay_mask", image_path=written, mask_path=mask)["classes_present"] == [1]


@pytest.mark.slow
def test_one_server_over_http_has_only_its_own_tools(root, tmp_path):
    flags = ("--toolset", "dora", "--server", "vis", "--temp_dir", tmp_path)
    with listening(root, *flags) as address, connected(address) as host:
        assert [tool.name[:4] for tool in host.do("list_tools").tools] == ["vis."] * 11
        assert "no tool" in host.advice("calc.add", a=1, b=2)
        assert Path(observed(host, "vis.pie_chart", data='{"a": 1}')["output_path"]).parent == tmp_path.resolve()


def test_a_wrong_server_path_or_model_is_told_at_the_start(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'analysis'"):
        signatures_of("dora", "analyses")
    with pytest.raises(InputError, match="--data"):
        open_dialect("dora", Hosting(data=tmp_path))
    with pytest.raises(InputError, match="PROVIDER:NAME"):
        open_dialect("dora", Hosting((tmp_path,), model="large"))


def test_the_tools_command_lists_a_dialect():
    assert "calc.add(a, b)" in CliRunner().invoke(app, ["tools", "--toolset", "dora"]).stdout
    tools = json.loads(CliRunner().invoke(app, ["tools", "--toolset", "dora", "--json"]).stdout)["tools"]
    assert {"name": "calc.add", "server": "calculate"}.items() <= next(x for x in tools if "add" in x["name"]).items()
