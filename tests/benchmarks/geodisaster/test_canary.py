"""A canary in every gold file reaches no prompt, observation or bundle. The model is a script on a loopback server."""

import itertools
import json
import shutil

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.bench import geodisaster
from aftermap.benchmarks import speakers
from aftermap.benchmarks.geodisaster.installing.bundle import write_bundle
from aftermap.benchmarks.geodisaster.release import INPUTS, SOURCES, find_release, read_lines
from aftermap.benchmarks.geodisaster.scope import entries_in
from aftermap.benchmarks.geodisaster.scoring.comparing import is_correct
from aftermap.benchmarks.geodisaster.signatures import OWNERS
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say

CANARY, GOLD, REF = "c4nary9f", f"data/{SOURCES['test']}", "ANSWER_JSON:answer_1"
PRIVATE = ["gt/metadata.json", "hidden/route_scores.json", "trajectories/a.json", "selected_routes.json"]


def rewrite(file, change):
    file.write_text("".join(json.dumps(change(row)) + "\n" for _, row in list(read_lines(file))))


def holding_the_canary(folder):
    return [path for path in folder.rglob("*") if path.is_file() and CANARY.encode() in path.read_bytes()]


@pytest.fixture
def planted(miniature, tmp_path):
    release = find_release(shutil.copytree(miniature, tmp_path / "release"))
    gold = [file for file in release.data.rglob("*.jsonl") if file != release.data / INPUTS]
    for file in gold:
        rewrite(file, lambda row: {"canary": CANARY, **row, "metadata": {"note": CANARY}})
    assert len(holding_the_canary(release.data)) == len(gold) >= 3
    for task in release.evaluation_inputs():
        for name in PRIVATE:
            (file := release.root / "source_assets" / task.id.rpartition("/")[0] / name).parent.mkdir(exist_ok=True)
            file.write_text(json.dumps({"event_name": CANARY, "routes": CANARY}))
    return release


def entry(path, label):
    return {"path": path, "label": label, "exists": True, "optional": False}


def tempting(record, root):
    """As a careless release might: gold in the input, private files on its cards, and cards that lead to gold."""
    sample = f"source_assets/{record['id'].rpartition('/')[0]}"
    if not (link := root / sample / "notes.json").exists():
        link.symlink_to(root / GOLD)
    cards = record["initial_artifacts"]
    for card in (card for card in cards.values() if "paths" in card):
        card["paths"] = {"first": [entry(f"{sample}/{name}", CANARY) for name in PRIVATE], "rest": card["paths"]}
    roads = [GOLD, f"source_assets/../{GOLD}", str(root / GOLD), f"{sample}/notes.json"]
    cards["other_1"] = {"type": "other", "description": "More.", "paths": [entry(x, "metadata.json") for x in roads]}
    return record | {"expected_final_answer": CANARY, "gt_chain": [{"tool": CANARY}], "source_replay": CANARY}


def prying(record, root):
    first = record["gt_chain"][0]["args"]
    private = f"source_assets/{record['id'].rpartition('/')[0]}/{PRIVATE[0]}"
    reads = [first | {"input": name} for name in (GOLD, str(root / GOLD), private, "other_1")]
    reads += [first | {"options": {"path": GOLD}}, first | {"case_path": str(root / GOLD)}]
    asked = {"question": "question_1", "inputs": {"gold": "expected_final_answer"}, "mode": "forest_change"}
    return [*({"tool": "ReadData", "args": args} for args in reads), {"tool": "PrepareScene", "args": asked}]


def script(setting, chain, tries):
    def turn(action):
        return {"thought": "Next.", "action": action}

    if setting == "single":
        return [turn(x) for x in (*chain, *tries, {"tool": "FinalAnswer", "answer_ref": REF})]
    runs = [(agent, list(calls)) for agent, calls in itertools.groupby(chain, lambda call: OWNERS[call["tool"]])]
    runs.append(("GA", tries))
    needs = ["expected_final_answer", "field gt_chain", "other_1", chain[0]["args"]["input"], GOLD]
    steps = [{"id": f"s{n}", "agent": agent, "subtask": "Work.", "needs": needs} for n, (agent, _) in enumerate(runs)]
    replies = [{"goal": "Answer.", "steps": steps}]
    for step, (_, calls) in zip(steps, runs, strict=True):
        closing = {"tool": "TaskComplete", "status": "TASK_COMPLETE", "summary": "Done."}
        replies += [{"tool": "CallAgent", "step_id": step["id"]}, *map(turn, [*calls, closing])]
    return [*replies, {"tool": "Terminate", "answer_ref": REF}]


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["single", "multi"])
def test_no_prompt_or_observation_holds_the_canary(planted, setting, tmp_path, request):
    mock = request.getfixturevalue("server")
    speakers._opened.cache_clear()
    by_family = {record["id"].partition("/")[0]: record for record in planted.core_records("test")}
    records = list(by_family.values())
    rewrite(planted.data / INPUTS, lambda record: tempting(record, planted.root))
    replies = [x for record in records for x in script(setting, record["gt_chain"][:-1], prying(record, planted.root))]
    mock.script = [Say(json.dumps(reply)) for reply in replies]
    (model := tmp_path / "model.json").write_text(json.dumps({"name": "mock", "model": "mock"}))
    flags = ["--data", planted.root, "--agent", setting, "--model", model, "--output-dir", tmp_path / "runs"]
    result = CliRunner().invoke(geodisaster, ["run", *map(str, flags), "--ids", *(x["id"] for x in records)])
    assert result.exit_code == 0, result.output
    lines = [line for _, line in read_lines(next((tmp_path / "runs").rglob("predictions.jsonl")))]
    # Right answers show that the tools did read files, and that every try was made.
    assert [is_correct(x["expected_final_answer"], y["answer"]) for x, y in zip(records, lines, strict=True)] == [
        True
    ] * 5
    assert len(mock.requests) == len(replies)
    assert CANARY not in repr(mock.requests) + result.output
    assert not holding_the_canary(tmp_path / "runs")


def test_the_bundle_does_not_hold_the_canary(planted, tmp_path):
    def with_its_whole_folder(record):
        folder = entry(f"source_assets/{record['id'].rpartition('/')[0]}", "sample")
        record["initial_artifacts"]["all_1"] = {"type": "folder", "paths": [folder]}
        return record | {"expected_final_answer": CANARY, "source_replay": CANARY}

    rewrite(planted.data / INPUTS, with_its_whole_folder)
    write_bundle(planted, tmp_path / "bundle")
    tasks = find_release(tmp_path / "bundle").evaluation_inputs()
    assert len({task.logical_type for task in tasks}) == 43
    declared = [x for task in tasks for x in entries_in(task.cards) if x.fields["exists"]]
    assert all((tmp_path / "bundle" / x.path).exists() for x in declared)
    assert not holding_the_canary(tmp_path / "bundle")
