import json
from dataclasses import replace

import pytest
from PIL import Image

import aftermap
from aftermap.benchmarks.geodisaster.families.xbd_damage.cells import concentration, in_order
from aftermap.benchmarks.geodisaster.families.xbd_damage.chains import CHAINS, chain_for
from aftermap.benchmarks.geodisaster.miniature.xbd_damage import write_samples
from aftermap.benchmarks.geodisaster.miniature.xbd_tiles import real_tile
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.replaying import run_chain


def tasks_in(root, real):
    tasks = []
    for sample in write_samples(root, real, 3):
        question = {"text": sample.question, "answer_schema": sample.answer_schema}
        tasks.append((task_of({"id": sample.id, "question": question, "initial_artifacts": sample.cards}), sample))
    return tasks


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    root = tmp_path_factory.mktemp("xbd")
    return root, tasks_in(root, None)


def first(tasks, kind):
    return next(task for task, _ in tasks if task.question_type == f"XBD-{kind}")


def test_the_specified_chains_give_the_answers_worked_out_apart(data, tmp_path):
    listed = json.loads((data.parent / "spec" / "geodisaster-questions.json").read_bytes())
    specified = {each["id"]: each for each in listed if each["family"] == "xbd_damage"}
    assert {name: each["chain"] for name, each in specified.items()} == CHAINS
    tasks = tasks_in(tmp_path, data)
    assert {task.logical_type for task, _ in tasks} == set(specified)
    for task, sample in tasks:
        run = run_chain(task, specified[task.logical_type]["chain"], tmp_path, tmp_path / "run")
        assert (run.failure, run.answer) == (None, sample.expected), task.id
        assert set(run.answer) == {field["path"] for field in specified[task.logical_type]["answer_fields"]}
        assert chain_for(replace(task, id="", question_type="")) == sample.chain
    # From the data set's index.
    assert list(tasks[0][1].expected["damage_distribution"].values()) == [6, 43, 27, 102, 7]


@pytest.mark.parametrize(
    ("counts", "assessment"),
    [
        ((7, 3), "highly concentrated"),
        ((69996, 30004), "highly concentrated"),
        ((9, 6, 5), "moderately concentrated"),
        ((4, 4, 2), "spatially dispersed"),
    ],
)
def test_concentration_is_judged_on_the_rounded_share(counts, assessment):
    cells = [{"cell_id": f"Q{at}", "severe_count": count} for at, count in enumerate(counts)]
    assert concentration(cells)["assessment"] == assessment


def test_cells_rank_by_the_exact_fraction_then_by_id():
    cells = [
        {"cell_id": "G00", "no_damage": 1, "destroyed": 99999, "severity_score": 1.0},
        {"cell_id": "G03", "destroyed": 2, "severity_score": 1.0},
        {"cell_id": "G02", "destroyed": 1, "severity_score": 1.0},
        {"cell_id": "G01", "unclassified": 5},
    ]
    assert [cell["cell_id"] for cell in in_order(cells, "severity_score")] == ["G02", "G03", "G00"]


@pytest.mark.parametrize(
    ("kind", "change", "category"),
    [
        ("Q1", {"region": "aoi"}, "invalid_enum"),
        ("Q1", {"metrics": {"burned_area": True}}, "invalid_enum"),
        ("Q2", {"top_k": 5}, "worker_rejection"),
        ("Q3", {"by": "severe_count"}, "invalid_enum"),
        ("Q5", {"severity": None}, "missing_required_argument"),
        ("Q5", {"work": "scene_1"}, "missing_dependency"),
        ("Q5", {"aggregation": "pair_compare", "severity": "severe"}, "missing_dependency"),
    ],
)
def test_refusals(drawn, tmp_path, kind, change, category):
    root, tasks = drawn
    *chain, last = CHAINS[f"xbd_damage/XBD-{kind}"]
    run = run_chain(first(tasks, kind), [*chain, last | {"args": last["args"] | change}], root, tmp_path)
    assert (run.failure_category, len(run.results)) == (category, len(chain) + 1)


def test_damaged_files_are_refused_by_name(tmp_path):
    task = first(tasks_in(tmp_path, None), "Q8")
    folder = tmp_path / "source_assets" / "xbd_damage" / task.sample_id
    for spoil, words in (
        (lambda: Image.new("L", (1024, 1024), 5).save(folder / "post_target.png"), "post_target.png holds codes"),
        (lambda: Image.new("L", (512, 512)).save(folder / "post_target.png"), "post_target.png must be one channel"),
        (lambda: (folder / "building_damage_xy.geojson").write_text("{"), "building_damage_xy.geojson is not"),
    ):
        spoil()
        assert words in run_chain(task, CHAINS[task.logical_type], tmp_path, tmp_path / "run").failure


@pytest.mark.parametrize("side", [2, 4])
def test_the_native_tools_compute_the_cell_tables(data, side):
    for path in sorted((data / "xbd" / "pairs_1024" / "labels").glob("*_post_disaster.json")):
        steps = [
            {"id": "cells", "tool": "make_zones", "args": {"over": "@buildings", "rows": side, "columns": side}},
            {"id": "damage", "tool": "damage", "args": {"layer": "@buildings", "zones": "$cells"}},
        ]
        result = aftermap.run(
            {"format": 1, "steps": steps, "answer": {"n": "$damage.total"}}, layers={"buildings": path}
        )
        computed, stored = result.table("damage.by_zone")[: side * side], real_tile(path).cells(side)
        for ours, theirs in (
            ("total", "building_count"),
            ("graded", "classified_building_count"),
            ("intact", "no_damage"),
            ("severe", "severe_count"),
            ("destroyed", "destroyed"),
            ("severity", "severity_score"),
        ):
            assert list(computed[ours].fillna(0)) == pytest.approx([x[theirs] or 0 for x in stored], abs=1e-4)
