"""The exported conversations and training rows."""

import json

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.bench import geodisaster
from aftermap.benchmarks.geodisaster.release import BOTH_SPLITS, read_lines
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.single import play_single
from aftermap.benchmarks.geodisaster.running.teacher import Teacher
from tests.benchmarks.geodisaster.test_agent_settings import ANSWER, CHAIN, RECORD, desk  # noqa: F401

CORE = RECORD | {"gt_chain": CHAIN, "expected_final_answer": ANSWER, "split": "train", "training_weight": 0.25}


def export(root, records, *flags, out="rows"):
    (file := root / "data" / BOTH_SPLITS).parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    result = CliRunner().invoke(geodisaster, ["export", "--data", str(root), "-o", str(root / out), "--json", *flags])
    return result.exit_code, json.loads(result.stdout)


def rows_in(folder, pattern):
    return [row for file in sorted(folder.glob(pattern)) for _, row in read_lines(file)]


@pytest.mark.parametrize(
    ("setting", "play", "pattern"), [("single", play_single, "*/train_turns.jsonl"), ("multi", play_multi, "*/sft*/*")]
)
def test_rows_are_the_live_prompts(desk, tmp_path, setting, play, pattern):  # noqa: F811
    export(tmp_path, [CORE])
    live = play(desk, Teacher(desk, CHAIN, setting)).turns
    rows = rows_in(tmp_path / "rows/data", pattern)
    wanted = [[*turn.messages, {"role": "assistant", "content": turn.text}] for turn in live]
    assert sorted((row["messages"] for row in rows), key=str) == sorted(wanted, key=str)
    assert {(row["training_weight"], row["has_tool_evidence"]) for row in rows} == {(0.25, True)}
    (episode,) = rows_in(tmp_path / "rows/data", "multi_agent/*.jsonl")
    assert len(episode["multiagentic_gt_chain"]) == 4 + 4 * 2 + 3 * 4


def test_a_task_that_cannot_be_played_is_named_and_nothing_is_lost(tmp_path):
    status, found = export(tmp_path, [CORE, CORE | {"id": "deforestation/2/x", "gt_chain": [{"tool": "Guess"}]}])
    assert (status, found["left_out"]) == (1, {"deforestation/2/x": "there is no tool Guess"})
    assert list(found["without_evidence"]) == [CORE["id"]]
    assert export(tmp_path, [CORE], "--evidence-only")[0] == export(tmp_path, [CORE], out=".")[0] == 2
    assert export(tmp_path, [CORE | {"training_weight": 0}])[0] == 2
    assert [row["has_tool_evidence"] for row in rows_in(tmp_path / "rows/data", "*/train_turns.jsonl")] == [False] * 6


@pytest.mark.slow
def test_the_published_numbers_of_chains_give_the_published_numbers_of_rows(data, tmp_path):
    records = []
    for kind in json.loads((data.parent / "spec/geodisaster-questions.json").read_text()):
        family, _, name = kind["id"].rpartition("/")
        cards = {handle: {"type": "input"} for handle in kind["handles"]}
        record = CORE | {"initial_artifacts": cards, "gt_chain": kind["chain"]}
        records += [record | {"id": f"{family}/{n}/{name}"} for n in range(kind["records"])]
    status, found = export(tmp_path, records)
    assert (status, found["tasks"], found["single_agent_rows"], found["multi_agent_rows"]) == (0, 2921, 20_453, 35_195)
    assert found["files"]["multi_agent/sft_train/orc_train.jsonl"] == 13_213
    written = list((tmp_path / "rows").rglob("*.jsonl"))
    assert sum(file.read_bytes().count(b"\n") for file in written) == 20_453 + 35_195 + 2 * 2921
    for file in written:
        file.unlink()


@pytest.mark.slow
def test_datasets_loads_every_file(miniature, tmp_path):
    from datasets import Dataset

    files = list(miniature.glob("data/*_agent/**/*.jsonl"))
    assert len(files) == 14
    for file in files:
        rows = [row for _, row in read_lines(file)]
        loaded = Dataset.from_json(str(file), cache_dir=str(tmp_path))
        for key in rows[0].keys() & {"id", "training_weight", "messages", "plan"}:
            assert list(loaded[key]) == [row[key] for row in rows]
        assert all(row["has_tool_evidence"] for row in rows)
