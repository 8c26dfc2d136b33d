import ast
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

import aftermap.benchmarks.suite as package
from aftermap.apps.cli.main import app
from aftermap.benchmarks.suite.composing import Draft
from aftermap.benchmarks.suite.generating import all_parts, prepare
from aftermap.benchmarks.suite.judging import matches, verdict
from aftermap.benchmarks.suite.replaying import replay
from aftermap.benchmarks.suite.tasks import DIMENSIONS, FAMILIES, SPLITS, Task, Truth, read_tasks, write_tasks
from aftermap.core.errors import InputError


@pytest.mark.parametrize(
    ("truth", "value", "unit", "right"),
    [
        (Truth(value=1.5, unit="km2", tolerance=0.001), 150.05, "ha", True),
        (Truth(value=1.5, unit="km2", tolerance=0.001), 150.2, "ha", False),
        (Truth(value=1.5, unit="km2"), 1.5, "km", False),
        (Truth(value=1.5, unit="km2"), 1.5, None, False),
        (Truth(value=25, unit="%"), 0.25, None, True),
        (Truth(value=3, unit="schools"), 3, "facilities", True),
        (Truth(value=1), True, None, False),
        (Truth(value=0), None, None, False),
        (Truth(value=True), 1, None, False),
        (Truth(value="Velby"), ["velby"], None, True),
        (Truth(value="Velby"), ["Velby", "Karsa"], None, False),
        (Truth(value=["a", "b"]), ["b", "a"], None, True),
    ],
)
def test_a_figure_is_judged_with_its_unit(truth, value, unit, right):
    assert matches(truth, value, unit) is right


def test_verdicts():
    two = Task(id="a", scene="s", question="?", truth=[Truth(value=1), Truth(value=2)])
    none = Task(id="b", scene="s", question="?", truth=[])
    one, other = (1, None), (2, None)
    answers = ([one, other], [one, other, one], [other, one], [one])
    assert [verdict(two, "answered", given) for given in answers] == ["right", "right", "wrong", "wrong"]
    assert [verdict(task, "refused", []) for task in (two, none)] == ["refused", "right"]
    assert [verdict(none, "answered", [one]), verdict(none, "failed", [])] == ["wrong", "failed"]


def test_truth_is_worked_out_without_the_code_under_test():
    folder = Path(package.__file__).parent
    trees = [ast.parse(path.read_text("utf-8")) for name in ("parts", "scenes") for path in folder.glob(f"{name}/*.py")]
    modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert {name.split(".")[1] for name in modules if name.startswith("aftermap.")} == {"benchmarks", "core"}


def test_a_composition_names_its_parts_without_ambiguity():
    names = [make.__name__ for make in {part.make for part in all_parts()}]
    assert len(names) == len(set(names))


def test_held_out_phrasings_are_said_only_in_their_split():
    seen, held = (Draft(None, (), random.Random(0), held_out_wording=flag) for flag in (False, True))
    assert {seen.say(*"abcdefgh") for _ in range(200)} == set("abcdef")
    assert {held.say(*"abcdefgh") for _ in range(200)} == set("gh")
    assert (seen.novel, held.novel) == (False, True)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (['{"id": "a", "scene": "s", "question": "?"}'], r"mine\.jsonl, line 1: .*truth"),
        (["", "{"], r"mine\.jsonl, line 2"),
        (['{"id": "a", "scene": "s", "question": "?", "truth": []}'] * 2, "line 2: the id 'a' is used twice"),
        ([], "holds no tasks"),
    ],
)
def test_a_faulty_task_file_is_named(tmp_path, lines, message):
    (tmp_path / "mine.jsonl").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        read_tasks(tmp_path)


@pytest.mark.slow
def test_a_users_task_on_real_data_is_replayed(data, tmp_path):
    steps = [
        {"id": "flood", "tool": "flood_extent", "args": {"flood": "@flood"}},
        {"id": "area", "tool": "hazard_area", "args": {"hazard": "$flood"}},
    ]
    plan = {"steps": steps, "answer": {"area": "$area.exposed"}}
    common = {"scene": str(data.resolve() / "ahr-flood-2021"), "question": "How large is the flood?", "plan": plan}
    truths = {"published": 480.76, "spoiled": 490}
    tasks = [Task(id=x, truth=[Truth(value=ha, unit="ha", tolerance=0.1)], **common) for x, ha in truths.items()]
    write_tasks(tmp_path / "mine.jsonl", tasks)
    done = CliRunner().invoke(app, ["bench", "suite", "replay", "--data", str(tmp_path), "--json"])
    document = json.loads(done.stdout)
    assert (done.exit_code, document["tasks"], document["correct"]) == (1, 2, 1)
    assert [each["id"] for each in document["differences"]] == ["spoiled"]


@pytest.mark.slow
def test_splits_hold_out_what_they_say_and_gold_plans_reach_the_truth(tmp_path):
    assert prepare(tmp_path, seed=7, limit=270)["tasks"] == 270
    tasks = read_tasks(tmp_path)
    assert {(x.split, x.family) for x in tasks} == {(split, family) for split in SPLITS for family in FAMILIES}
    assert {x.dimension for x in tasks} == set(DIMENSIONS)
    assert {x.trap for x in tasks} == {None, "unanswerable", "misleading_layer", "wrong_sensor", "tool_fault"}
    train, others = [x for x in tasks if x.split == "train"], [x for x in tasks if x.split != "train"]
    assert not {Path(x.scene).parent for x in train} & {Path(x.scene).parent for x in others}
    assert not {x.composition for x in train} & {x.composition for x in others if x.split == "compositions"}
    assert not {x.question for x in train} & {x.question for x in others if x.split == "wording"}
    replayed = replay(tmp_path, limit=60)
    assert (replayed["differences"], replayed["tasks"] + replayed["without_a_plan"]) == ([], 60)


@pytest.mark.slow
def test_a_seed_gives_the_same_bytes_in_any_process(tmp_path):
    def files(name, hash_seed):
        command = [sys.executable, "-m", "aftermap", "bench", "suite", "prepare", "--seed", "3", "--limit", "15"]
        subprocess.run(
            [*command, "--data", tmp_path / name], env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True
        )
        return {x.relative_to(tmp_path / name): x.read_bytes() for x in (tmp_path / name).rglob("*.*")}

    assert files("a", "1") == files("b", "2")
