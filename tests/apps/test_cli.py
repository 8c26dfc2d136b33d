import json
import re
import subprocess
import sys

import numpy as np
import pytest
import rasterio
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from tests.builders import write_raster
from tests.village import about


def aftermap(*arguments):
    return CliRunner().invoke(app, [str(each) for each in arguments], catch_exceptions=False)


def document(*arguments, status=0):
    result = aftermap(*arguments, "--json")
    assert result.exit_code == status, result.stderr
    return json.loads(result.stdout, parse_constant=pytest.fail)


def test_assess_prints_what_it_saves_and_verifies(village, tmp_path):
    out = tmp_path / "flood ü! 1"
    printed = document("assess", village, "-o", out)
    assert printed == json.loads((out / "summary.json").read_text(encoding="utf-8"))
    assert printed["figures"]["people_exposed"] == {"value": about(30), "unit": "people", "evidence": "people"}
    assert "buildings_exposed" not in printed["figures"]
    files = {"summary.json", "evidence.json", "layers.gpkg", "report.html", "report.pdf", "tables.xlsx"}
    assert {path.name for path in out.iterdir()} == {*files, "tables", "rasters", "maps"}
    assert document("verify", out)["ok"]
    (out / "layers.gpkg").unlink()
    assert document("verify", out, status=1)["differences"] == ["layers.gpkg: is missing."]


def test_flags_state_layers_and_defaults(village, tmp_path):
    flags = ["--layer", f"flood_depth={village / 'flood_depth.tif'}", "--set", "min_depth_m=1"]
    assert document("assess", *flags, "-o", tmp_path)["figures"]["affected_area_km2"]["value"] == about(0.01)


def test_ask_answers_refuses_and_verifies(village, tmp_path):
    answer = document("ask", "How many people live in the flooded area?", village, "-o", tmp_path)
    assert (answer["status"], answer["value"], answer["unit"]) == ("answered", about(30), "people")
    assert answer.keys() >= {"reading", "answer", "text", "evidence", "warnings"}
    assert document("verify", tmp_path)["ok"]
    refusal = document("ask", "How many people died?", village, status=3)
    assert (refusal["status"], refusal["value"]) == ("refused", None)


def test_inspect_gives_true_values(village):
    layers = {layer["role"]: layer for layer in document("inspect", village)["layers"]}
    assert [layers["population"][key] for key in ("kind", "count", "min", "max", "mean")] == ["raster", 4, 10, 40, 25]
    assert layers["zones"]["bounds"][0] == about(10)


def test_every_tool_has_a_described_schema():
    tools = document("tools")["tools"]
    assert 0 < len(tools) <= 40
    for tool in tools:
        assert re.fullmatch(r"\w+", tool["name"])
        assert tool["description"]
        assert all(argument.get("description") for argument in tool["input_schema"]["properties"].values()), tool[
            "name"
        ]


def test_map_water_writes_a_mask_that_assess_reads(tmp_path):
    scene = np.full((60, 60), -9.0)
    scene[:, :20], scene[:, 50:] = -23, np.nan
    image = write_raster(tmp_path / "s1_vv.tif", scene, cell=10, nodata=np.nan)
    document("map", "water", image, "-o", mask := tmp_path / "result.tif")
    with rasterio.open(mask) as dataset:
        assert dataset.read(1)[30, [5, 35, 55]].tolist() == [1, 0, 255]
    figures = document("assess", mask, "-o", tmp_path / "out")["figures"]
    assert figures["affected_area_km2"]["value"] == pytest.approx(0.12, rel=0.06)
    assert figures["unobserved_area_km2"]["value"] == about(0.06)


@pytest.mark.slow
def test_the_demo_is_labelled_synthetic(tmp_path):
    result = aftermap("demo", "-o", tmp_path)
    assert result.exit_code == 0
    assert "synthetic" in result.stdout
    assert "synthetic" in (tmp_path / "report.html").read_text(encoding="utf-8").lower()
    assert document("ask", "How many people are cut off?", tmp_path / "event")["value"] > 0


@pytest.mark.parametrize("command", ["inspect", "tools", "run"])
def test_plain_output_is_readable(village, command):
    arguments = {"inspect": [village], "tools": [], "run": ["flood", village]}[command]
    result = aftermap(command, *arguments)
    assert result.exit_code == 0
    assert {"inspect": "flood_depth", "tools": "min_depth_m = 0.1", "run": "30 people"}[command] in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["assess", "nowhere"], "nowhere: no such file"),
        (["assess"], "No data was given"),
        (["assess", "--layer", "flood"], "ROLE=PATH"),
        (["assess", "--layer", "flod=x.tif"], "Did you mean 'flood'"),
        (["run", "floods", "x"], "Did you mean 'flood'"),
        (["tools", "--toolset", "other"], "no such toolset"),
    ],
)
def test_bad_input_exits_with_2_and_no_traceback(arguments, message):
    result = aftermap(*arguments, "--json")
    assert result.exit_code == 2
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert json.loads(result.stdout)["status"] == "failed"


def test_help_loads_no_heavy_library():
    code = "import sys, aftermap.apps.cli.main; print(*{'numpy', 'pandas', 'pydantic', 'rasterio'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.strip() == ""
