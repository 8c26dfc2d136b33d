import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.benchmarks.dialects import Hosting, open_dialect
from aftermap.benchmarks.geodisaster import release, toolset
from aftermap.benchmarks.geodisaster.calls import handles
from aftermap.benchmarks.geodisaster.episode import Episode
from aftermap.benchmarks.geodisaster.projection import MISSING, fill, find
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.registry import answer_hash
from aftermap.benchmarks.geodisaster.toolset import GeoDisasterDialect
from aftermap.core.errors import InputError
from tests.hosts import over_stdio

Q = {"question": "question_1"}
READ = {**Q, "input": "forest_mask_1"}
PREPARE = {**Q, "inputs": {"forest": "scene_1"}, "mode": "baseline_canopy"}
STATS = {**Q, "work": "work_1", "metrics": {"treecover_mean_pct": True}, "region": "aoi"}
CHAIN = [("ReadData", READ), ("PrepareScene", PREPARE), ("ComputeStats", STATS)]
COVER = "source_assets/deforestation/1/masks/treecover2000.tif"
# The mean of 10, 10 and 85.
ANSWER = {"treecover2000_mean_pct": 35.0}
ID = "deforestation/1/baseline_canopy_assessment"


def record(*paths, **more):
    entries = [{"path": str(path), "label": "file", "exists": True} for path in paths or [COVER]]
    schema = {"type": "object", "properties": {key: {"type": "number"} for key in ANSWER}, "required": [*ANSWER]}
    cards = {
        "forest_mask_1": {"type": "forest_mask", "role": "hansen", "paths": {"any": [{"nesting": entries}]}},
        "other_1": {"type": "x", "role": "requested", "paths": [{"path": "other.json", "exists": True}]},
    }
    return {"id": ID, "question": {"text": "Canopy?", "answer_schema": schema}, "initial_artifacts": cards, **more}


@pytest.fixture
def root(tmp_path):
    import numpy as np
    import rasterio

    root = tmp_path / "release"
    (root / COVER).parent.mkdir(parents=True)
    grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 10, 0, -0.01, 1), "width": 2, "height": 2}
    with rasterio.open(root / COVER, "w", count=1, dtype="uint8", nodata=255, **grid) as raster:
        raster.write(np.array([[10, 10], [85, 255]], "uint8"), 1)
    for name in ("other.json", "../outside.json", "gt/a.json", "data/core/x.jsonl"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text('{"canary": 1}')
    (root / "data" / release.INPUTS).write_text(json.dumps(record()))
    return root


def prepared(root, *paths, strict=True):
    episode = Episode(GeoDisasterDialect(task_of(record(*paths)), root, root.parent / "out", strict))
    assert [episode.call(*step).handle for step in CHAIN[:2]] == ["scene_1", "work_1"]
    return episode


def stand_in(monkeypatch, function):
    handler = handles("ComputeStats", "deforestation")(function)
    monkeypatch.setattr(toolset, "handlers_of", lambda _: {"ComputeStats": handler})


@pytest.mark.parametrize(
    ("category", "tool", "args"),
    [
        ("unknown_tool", "Stats", STATS),
        ("agent_semantic_conflict", "ReadData", {**READ, "role": "vh", "extra": 1}),
        ("agent_semantic_conflict", "ReadData", {**READ, "time": "event", "options": {"time": "2001_2023"}}),
        ("agent_semantic_conflict", "ReadData", {**Q, "input": "other_1"}),
        ("agent_invalid_args", "ComputeStats", {**STATS, "session_id": "a"}),
        ("agent_invalid_args", "ComputeStats", {**STATS, "region": "world"}),
        ("agent_invalid_args", "ComputeStats", Q),
        ("agent_invalid_args", "RankRegions", {**Q, "work": "work_1", "by": None, "candidates": None, "top_k": True}),
        ("wrong_handle_type", "ComputeStats", {**STATS, "work": "work_2"}),
        ("wrong_handle_type", "ComputeStats", {**STATS, "work": "ANSWER_JSON:answer_1"}),
        ("wrong_handle_type", "ComputeStats", {**STATS, "question": "work_1"}),
        ("wrong_handle_type", "ReadData", {**READ, "input": COVER}),
        ("wrong_handle_type", "PrepareScene", {**PREPARE, "inputs": {"forest": "forest_mask_1"}}),
        ("missing_required_argument", "ComputeStats", {**STATS, "metrics": None}),
        ("invalid_enum", "ReadData", {**READ, "options": {"sources": "some"}}),
        ("invalid_enum", "PrepareScene", {**PREPARE, "mode": "routing"}),
        ("missing_dependency", "PrepareScene", {**Q, "inputs": {"water": "scene_1"}, "mode": "sar_flood"}),
        ("worker_rejection", "CompareRoutes", {**Q, "work": "work_1", "prefer": {"fastest": True}}),
    ],
)
def test_a_failure_has_its_category_and_uses_up_no_handle(root, category, tool, args):
    episode = prepared(root)
    result = episode.call(tool, args)
    assert (result.ok, result.failure_category) == (False, category)
    assert result.text.startswith(f"{tool} failed: ")
    assert [episode.call(*step).handle for step in CHAIN] == ["scene_2", "work_2", "stats_1"]


def test_only_the_owner_calls_a_tool(root):
    episode = prepared(root)
    for role in ("ORC", "GA", "VRA"):
        assert episode.call("ComputeStats", STATS, role=role).failure_category == "forbidden_tool"
    assert episode.call("ComputeStats", STATS, role="PA").ok


def test_a_session_needs_a_task_and_an_open_input_and_a_folder(root):
    assert open_dialect("geodisaster", Hosting()).dialect.call(*CHAIN[0])["failure_category"] == "session_error"
    dialect = GeoDisasterDialect(task_of(record()), root, root / "other.json")
    assert dialect.call(*CHAIN[1])["failure_category"] == "session_error"
    assert dialect.call(*CHAIN[0])["failure_category"] == "worker_error"


def test_a_file_of_another_input_is_undeclared(root, monkeypatch):
    stand_in(monkeypatch, lambda call: {"text": call.files.open("other.json").read_text()})
    episode = prepared(root)
    assert episode.call("ComputeStats", STATS).failure_category == "missing_dependency"
    assert episode.call("ComputeStats", {**STATS, "work": "other_1"}).ok


@pytest.mark.parametrize(
    "name",
    ["../outside.json", "{up}/outside.json", "out.json", "up/outside.json", "in.json", "records.json", "gt/a.json"],
)
def test_a_declared_path_reaches_neither_gold_nor_the_outside(root, monkeypatch, name):
    links = {"out.json": "../outside.json", "up": "..", "in.json": "gt/a.json", "records.json": "data/core/x.jsonl"}
    for link, target in links.items():
        (root / link).symlink_to(target)
    path = name.format(up=root.parent)
    stand_in(monkeypatch, lambda call: {"text": call.files.open(path).read_text()})
    episode = prepared(root, path)
    assert not episode.call("ComputeStats", STATS).ok
    assert "canary" not in json.dumps(episode.call(*CHAIN[0]).reply)


def test_private_entries_are_dropped_and_missing_files_only_warn(root):
    episode = prepared(root, "a/Hidden/b.tif", "a/x_GT_report.json", "processed_hidden/b.tif")
    reply = episode.call(*CHAIN[0]).reply
    assert (reply["error_code"], reply["status"]) == (0, "MISSING_REQUIRED_PATHS")
    assert reply["path_summary"]["missing_required_paths"] == ["processed_hidden/b.tif"]
    assert "GT_report" not in json.dumps(episode.dialect.task.cards)


def test_a_raster_that_refers_to_other_files_is_refused(root):
    (root / COVER).write_text('<VRTDataset rasterXSize="1" rasterYSize="1"/>')
    assert "its own cells" in prepared(root).call("ComputeStats", STATS).text


def test_payloads_are_rounded_and_a_failed_attempt_keeps_the_answer(root, monkeypatch):
    episode = prepared(root)
    assert episode.call("ComputeStats", STATS).fields["stats_1_evidence"].items() >= ANSWER.items()
    stand_in(monkeypatch, lambda _: {"treecover2000_mean_pct": float("nan"), "sample_dir": "x", 1: [2 / 3]})
    payload = episode.call("ComputeStats", STATS).fields["stats_2_payload"]
    assert payload == {"treecover2000_mean_pct": None, "1": [0.666667]}
    stand_in(monkeypatch, lambda _: {"text": "x" * 20_000})
    assert [*episode.call("ComputeStats", STATS).reply["result"]] == ["_truncated", "_chars", "_preview"]
    published = episode.published
    assert (published.answer, published.produced_by_step) == (ANSWER, 3)


def test_the_published_hash():
    expected = "cbc090ae5b3fb15559fef5830865e1a4eedfd5ab1dfb3b99cd66e1663626ad8f"
    assert answer_hash({"year": 2016, "loss_ha": 201.039833}) == expected


def test_projection_follows_the_schema_and_the_search_order():
    payloads = [{"deep": [{"a": 1, "none": None}], "rows": [{"x": 1, "y": 2}]}, {"a": 2, "none": 3, "old": 4}]
    assert [find(payloads, key, {"new": "old", "a": "old"}) for key in ("a", "none", "new")] == [1, None, 4]
    rows = {"type": "array", "items": {"properties": {"x": {}, "old": {}}}}
    members = {"c": {"const": 7}, "none": {"type": ["object", "null"], "properties": {}}, "rows": rows, "absent": {}}
    assert fill({"properties": members}, MISSING, payloads) == {"c": 7, "none": None, "rows": [{"x": 1, "old": 4}]}


def test_a_served_task_keeps_its_answer(root):
    hosting = Hosting(folder=root.parent / "out", data=root, task=ID)
    served = open_dialect("geodisaster", hosting)
    assert [served.dialect.call(*step).get("answer_ref") for step in CHAIN] == [None, None, "ANSWER_JSON:answer_1"]
    assert json.loads((served.folder / "answer.json").read_text())["answer"] == ANSWER
    with pytest.raises(InputError, match="not an evaluation input"):
        open_dialect("geodisaster", replace(hosting, task="x"))


@pytest.mark.slow
def test_an_episode_over_mcp(root):
    with over_stdio("--toolset", "geodisaster", "--data", str(root), "--task", ID, cwd=root.parent) as host:
        assert len(host.do("list_tools").tools) == 18
        replies = [json.loads(host.do("call_tool", *step).content[0].text) for step in CHAIN]
    assert replies[-1]["answer_sha256"] == answer_hash(ANSWER)


@pytest.mark.parametrize("workers", ["1", pytest.param("2", marks=pytest.mark.slow)])
def test_replay_counts_differences_by_field(root, workers):
    chain = [{"tool": tool, "args": args} for tool, args in [*CHAIN, ("TaskComplete", {})]]
    cases = [(chain, ANSWER), (chain, {"treecover2000_mean_pct": 35.00001}), (chain[1:], ANSWER)]
    records = [
        record(id=ID.replace("1", str(n)), gt_chain=x, expected_final_answer=y) for n, (x, y) in enumerate(cases)
    ]
    (root / "data" / release.BOTH_SPLITS).write_text("\n".join(map(json.dumps, records)))

    def replayed(*flags):
        return CliRunner().invoke(app, ["bench", "geodisaster", "replay", "--data", str(root), *flags])

    result = replayed("--json", "--workers", workers)
    total = json.loads(result.stdout)["total"]
    assert (result.exit_code, total["same"], total["differs"], total["failed"]) == (1, 1, 1, 1)
    assert total["fields"] == {"/treecover2000_mean_pct": 1}
    assert "expected 35.00001; replayed 35.0" in replayed().stdout
    assert replayed("--types", "deforestation", "--limit", "1").exit_code == 0
    assert replayed("--types", "routing").exit_code == 2
