import json

import numpy as np
import pytest
from PIL import Image

from aftermap.benchmarks.dialect import CallError
from aftermap.benchmarks.dora.tools import loop as looping
from aftermap.benchmarks.dora.tools.placeholders import resolved
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.toolset import DoraDialect, observe, tool_named

SITES = [{"id": "a", "n": 2, "m": 10}, {"id": "b", "n": 5, "m": "x"}, {"id": "c", "n": 5.0}, {"id": "d", "n": "9"}]
DOUBLE = {"call": "calc.mul", "args": {"a": "<item.n>", "b": 2}}


@pytest.fixture
def dora(tmp_path):
    return DoraDialect(Space(tmp_path / "out", [tmp_path / "in"]))


RESULTS = [
    ("calc.add", {"a": "2", "b": 3}, {"sum": 5, "a": 2, "b": 3}),
    ("calc.sub", {"a": 2, "b": 3}, {"difference": -1}),
    ("calc.diff", {"a": 2, "b": 3}, {"diff": 1}),
    ("calc.mul", {"a": 2, "b": 3}, {"product": 6}),
    ("calc.div", {"a": 3, "b": 2}, {"ratio": 1.5}),
    ("calc.div", {"a": 3, "b": 0}, {"ratio": 0}),
    ("calc.greater_than", {"a": 3, "b": 3}, {"value": 0, "result": False}),
    ("calc.greater_than", {"a": 4, "b": 3}, {"value": 1, "result": True}),
    ("calc.volume", {"area_m2": 40, "depth_m": 0.5}, {"volume_m3": 20}),
    ("calc.point_distance", {"point_a": "[1, 1]", "point_b": [4, 5], "pixel_size_m": 0.5}, {"distance_m": 2.5}),
    ("calc.weighted_sum", {"values": [4, 8], "weights": [1, 3]}, {"score": 28, "normalized": False}),
    ("calc.weighted_sum", {"values": [4, 8], "weights": [1, 3], "normalize": True}, {"score": 7}),
    ("calc.weighted_sum", {"values": [4, 8], "weights": [1, -1], "normalize": True}, {"score": -4}),
    ("logi.truck_trips", {"volume_m3": 21, "capacity_m3": 10}, {"trips_required": 3}),
    ("logi.truck_trips", {"volume_m3": 21, "capacity_m3": -1}, {"trips_required": 0}),
    ("tool.reduce", {"values": SITES, "field": "n", "mode": "sum"}, {"best_index": 1, "best_item": SITES[1]}),
    ("tool.reduce", {"values": SITES, "field": "n", "mode": "min"}, {"best_value": 2}),
    ("tool.reduce", {"values": SITES, "field": "n", "mode": "mean"}, {"mean_value": 4}),
    ("tool.reduce", {"values": SITES, "field": "id"}, {"best_value": None, "best_item": None, "mean_value": None}),
    (
        "tool.reduce",
        {"values": [{"item": {"row_idx": 1, "col_idx": 2}, "last_obs": {"v": True}}], "field": "last_obs.v"},
        {"best_value": 1, "row_idx": 1, "col_idx": 2},
    ),
    (
        "logi.priority_score",
        {"items": SITES, "criteria": {"n": 1, "m": 0.5}, "top_k": 3},
        {"ranked": [{**SITES[at], "priority_score": score} for at, score in [(3, 9), (0, 7), (1, 5)]], "count": 3},
    ),
    (
        # 10 each, then the remaining 80 as 20 : 60, of which the cap lets 30 through.
        "logi.resource_allocation",
        {"demands": [{"id": 1, "need": 30}, {"id": 2, "need": 70, "cap": 40}], "total_supply": 100, "min_per_site": 10},
        {
            "allocations": [{"id": 1, "need": 30, "allocated": 30}, {"id": 2, "need": 70, "allocated": 40}],
            "unallocated": 30,
        },
    ),
    ("logi.resource_allocation", {"demands": SITES, "total_supply": 5, "min_per_site": 2}, {"allocated_total": 5}),
    (
        "tool.chart_data",
        {"values": {"x": 1.25, "y": None, "z": {"v": 3}}, "value_field": "v", "round_digits": 1},
        {"data": {"x": 1.2, "z": 3}, "source_count": 3, "kept_count": 2},
    ),
    (
        "tool.chart_data",
        {"values": SITES, "value_field": "n", "label_template": "n{n}{none}", "sort_by": "m", "top_k": 4},
        {"data": {"n2": 2, "n9": 9, "n5": 5, "n5 (2)": 5}},
    ),
    (
        "tool.chart_data",
        {"values": SITES, "value_field": "n", "fallback_label_field": "m", "fallback_label_prefix": "#", "top_k": 3},
        {"data": {"#10": 2, "#x": 5, "item_2": 5}},
    ),
    (
        "tool.chart_data",
        {"values": SITES, "value_field": "n", "label_field": "id", "sort_by": "n", "top_k": 1},
        {"records": [{"rank": 1, "label": "d", "value": 9, "source_index": 3}]},
    ),
]


@pytest.mark.parametrize(("name", "arguments", "expected"), RESULTS)
def test_results(dora, name, arguments, expected):
    result = dora.call(name, arguments)
    assert json.dumps(list(result.get("data", []))) == json.dumps(list(expected.get("data", result.get("data", []))))
    assert {key: result[key] for key in expected} == expected


def test_results_have_the_published_keys(dora, data):
    published = json.loads((data.parent / "spec" / "dora-tools.json").read_text(encoding="utf-8"))
    returns = {tool["name"]: set(tool["returns"]) for tool in published}
    seen = {name: set() for name, _, _ in RESULTS}
    for name, arguments, _ in RESULTS:
        seen[name] |= set(dora.call(name, arguments))
    seen["tool.reduce"] |= set(dora.call("tool.reduce", {"values": [{"region": "n", "v": 1}], "field": "v"}))
    seen["tool.loop"] = set(dora.call("tool.loop", {"calls": [DOUBLE], "loop_over": SITES})[0])
    assert len(seen) == 15
    assert seen == {name: returns[name] for name in seen}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("calc.point_distance", {"point_a": [1], "point_b": [1, 2]}),
        ("calc.weighted_sum", {"values": [1], "weights": []}),
        ("tool.chart_data", {"values": SITES, "value_field": "m"}),
        ("tool.chart_data", {"values": SITES, "value_field": ""}),
        ("tool.loop", {"calls": [{"args": {}}], "loop_over": SITES}),
        *(
            ("tool.loop", {"calls": [{"call": inner}], "loop_over": SITES})
            for inner in ("json.loads", "Path", "poi.group_by", "vec_nearest", "ras.sample_point")
        ),
    ],
)
def test_errors_are_observations(dora, name, arguments):
    assert dora.failure_in(dora.call(name, arguments))


def test_placeholders():
    trajectory = [{"obs": {"a": 0, "none": None}}, {"obs": [1]}]
    staying = ["<none> from trajectory[0].obs", "<a> from trajectory[2].obs", "<b> from step[0].obs", "x <item.p>"]
    staying += ["<item.p.q.0>", "<item.none>"]
    given = [" <a> FROM Trajectory[0].OBS ", {"k": ["<results> from trajectory[1].obs"]}, "<none> from step[0].obs"]
    found = resolved([*given, "<item.p.q>", *staying], trajectory, [{"none": None}], {"p": {"q": [7]}, "none": None})
    assert found == [0, {"k": [[1]]}, None, [7], *staying]


def test_loop_chains_calls_and_goes_on_after_an_error(dora):
    calls = [DOUBLE, {"tool": "functions.calc_add", "args": {"a": "<product> from step[0].obs", "b": 1}}]
    records = dora.call("tool.loop", {"calls": calls, "loop_over": [{}, {"n": 2}]})
    assert dora.failure_in(records[0]["last_obs"])
    assert records[1] == {"item": {"n": 2}, "last_obs": {"tool": "calc.add", "sum": 5, "a": 4, "b": 1}}
    again = dora.call("tool.loop", {"calls": [], "loop_over": records})
    assert again == [{"item": {}, "last_obs": None}, {"item": {"n": 2}, "last_obs": None}]
    silent = dora.call("tool.loop", {"calls": calls, "loop_over": records, "return_all": False})
    assert silent == {"tool": "tool.loop", "iteration_count": 2, "results": []}


def test_loop_binds_windows_to_arguments_that_are_present(dora):
    arguments = {
        "calls": [{"call": "calc.add", "args": {"a": 0, "b": 0}}],
        "loop_over": [[0, 5, 0, 5], [0, 5, 5, 9], [5, 9, 0, 5]],
        "bind": {"a": "y2", "b": "<v> from trajectory[0].obs", "c": "x1"},
        "grid_n": 2,
    }
    trajectory = [{"obs": {"v": 100}}]
    records = dora.call("tool.loop", {**arguments, "trajectory": trajectory})
    assert [record["last_obs"]["sum"] for record in records] == [105, 109, 105]
    assert records[2]["item"] == {"x1": 5, "x2": 9, "y1": 0, "y2": 5, "row_idx": 1, "col_idx": 0}


def test_direct_calls_take_what_the_protocol_rejects(dora, tmp_path):
    file = tmp_path / "in" / "sites.geojson"
    file.parent.mkdir()
    file.write_text(json.dumps({"type": "FeatureCollection", "features": [{"n": 4}]}), encoding="utf-8")
    (tmp_path / "outside.json").write_text("[1]", encoding="utf-8")
    trajectory = [{"obs": {"path": str(file), "n": 3}}]

    def items(loop_over):
        arguments = {"calls": [], "loop_over": loop_over, "bind": None, "trajectory": trajectory}
        result = observe(tool_named("tool.loop"), dora.space, arguments)
        return dora.failure_in(result) or [record["item"] for record in result]

    assert items("<path> from trajectory[0].obs") == items(str(file)) == [{"n": 4}]
    assert items("<other> from trajectory[0].obs") == []
    assert items([7, [1, 2, 3, 4]]) == [
        {"value": 7},
        {"x1": 1, "x2": 2, "y1": 3, "y2": 4, "row_idx": None, "col_idx": None},
    ]
    assert "no such file" in items(str(file.with_stem("absent")))
    assert "outside.json" in items(str(tmp_path / "outside.json"))
    for loop_over in ([7], str(file), [[1, 2, 3, None]]):
        with pytest.raises(CallError):
            dora.call("tool.loop", {"calls": [], "loop_over": loop_over})


def test_loop_names_a_composed_mask(dora, tmp_path):
    mask = tmp_path / "in" / "mask.png"
    mask.parent.mkdir()
    Image.fromarray(np.array([[0, 255]], "uint8")).save(mask)
    for extra, name in [({}, "composed_mask.tif"), ({"output_name": "mine.tif"}, "mine.tif")]:
        call = {"call": "mask.compose_multiclass", "args": {"mask_paths": [str(mask)], "class_values": [3], **extra}}
        [record] = dora.call("tool.loop", {"calls": [call], "loop_over": [{}]})
        assert record["last_obs"]["mask_path"] == str(tmp_path / "out" / name)
        with Image.open(tmp_path / "out" / name) as written:
            assert np.array(written).tolist() == [[0, 3]]


def test_loops_are_bounded_together(dora, monkeypatch):
    def nested(levels, width):
        arguments = {"calls": [{"call": "calc.add", "args": {"a": 1, "b": 1}}], "loop_over": [{}] * width}
        for _ in range(levels - 1):
            arguments = {"calls": [{"call": "tool.loop", "args": arguments}], "loop_over": [{}] * width}
        return dora.call("tool.loop", arguments)

    assert "3 levels" in dora.failure_in(nested(4, 2))
    assert nested(3, 2)[1]["last_obs"][1]["last_obs"][1]["last_obs"]["sum"] == 2
    monkeypatch.setattr(looping, "MOST_CALLS", 50)
    assert "50 calls" in dora.failure_in(nested(2, 10))
    monkeypatch.setattr(looping, "MOST_RESULT_BYTES", 500)
    assert "500 bytes" in dora.failure_in(nested(1, 40))
