import json

import pytest
import typer
from typer.testing import CliRunner

from aftermap.apps.cli.bench.dora_score import score
from aftermap.apps.cli.main import app
from aftermap.benchmarks.dora.tasks import DIMENSIONS

METRICS = ("t_any", "t_ord", "t_em", "par_acc", "eff")
# The command alone, as building all of Aftermap's for each call would take most of the time.
ALONE = typer.Typer()
ALONE.command()(score)


@pytest.fixture(scope="module")
def cases(data):
    lines = (data.parent / "spec" / "dora-scoring-cases.jsonl").read_text(encoding="utf-8").splitlines()
    assert len(lines) == 40
    return [json.loads(line) for line in lines]


def write(file, *documents):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(each) + "\n" for each in documents), encoding="utf-8")


def lay_out(root, samples, records, dimension="t1", run="run"):
    write(root / "tasks" / f"{DIMENSIONS[dimension]}.json", samples)
    if records is not None:
        write(root / run / DIMENSIONS[dimension] / "benchmark.jsonl", *records)


def scored(root, *flags, status=0):
    flags = flags if "--sanity" in flags else ("--run", root / "run", *flags)
    result = CliRunner().invoke(ALONE, [*map(str, ("--data", root, "--json", *flags))], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def sample(name, gold, kind="scalar_count", field="n", trajectory=()):
    task = {"question": "?", "task_category": "c", "task_category_code": "C", "trajectory": list(trajectory)}
    return {"sample_id": name, "tasks": [{**task, "eval_spec": {field: kind}, "final_answer": {field: gold}}]}


def record(name, answer, **more):
    return {"question_id": f"{name}_task0", "predicted_answer": answer, **more}


def first_task(evaluation):
    return next(iter(evaluation["full"].values()))["tasks"][0]


@pytest.mark.parametrize("at", range(40))
def test_cases_of_the_specification(cases, tmp_path, at):
    case = cases[at]
    lay_out(tmp_path, [case["task"]], [case["prediction"]], case["dimension"])
    for name, content in case.get("files", {}).items():
        write(tmp_path / name, content)

    printed = scored(tmp_path)
    found = first_task(json.loads((tmp_path / "run" / "eval.json").read_text(encoding="utf-8")))
    assert set(found) == {"sample_id", "task_idx", *case["expected"]}
    for key, expected in case["expected"].items():
        assert found[key] == pytest.approx(expected, abs=1e-6), (case["name"], key)
    strict = first_task(printed["strict"])
    assert all((strict[key] or 0) <= (found[key] or 0) for key in ("task_score", *METRICS))

    earlier = first_task(scored(tmp_path, "--version", "1.0"))
    assert earlier["task_score"] == pytest.approx(case.get("task_score_v1_0", found["task_score"]), abs=1e-6)


@pytest.mark.parametrize("version", ["1.1", "1.0"])
def test_gold_against_gold_gives_1(cases, tmp_path, monkeypatch, version):
    for at, dimension in enumerate(DIMENSIONS):
        lay_out(tmp_path, [case["task"] for case in cases[at::5]], None, dimension)
    monkeypatch.chdir(tmp_path)
    printed = scored(tmp_path, "--sanity", "--version", version)
    for evaluation in (printed, printed["strict"]):
        assert {each[key] for each in evaluation["dimensions"].values() for key in ("dim_score", *METRICS)} == {1}
    assert printed["dora_score"] == printed["strict_score"] == 1
    assert (tmp_path / "outputs" / "eval_sanity.txt").is_file()


def test_sanity_names_gold_that_cannot_be_matched(tmp_path):
    lay_out(tmp_path, [sample("a", "not a list", "ranking_kendall")], None)
    assert scored(tmp_path, "--sanity", "--output", tmp_path / "e.json", status=1)["imperfect"] == ["t1 a_task0"]


def test_files_and_printed_output(tmp_path, monkeypatch):
    lay_out(tmp_path, [sample(name, 10) for name in "abc"], [record("a", {"n": 12.5})])
    lay_out(tmp_path, [sample(name, 10) for name in "ab"], [record(name, {"n": 10}) for name in "ab"], "t3")
    lay_out(tmp_path, [sample(name, 10) for name in "ab"], None, "t5")
    monkeypatch.setenv("DORA_DATA", str(tmp_path))
    result = CliRunner().invoke(app, ["bench", "dora", "score", "--run", str(tmp_path / "run")])

    published = json.loads((tmp_path / "run" / "eval.json").read_text(encoding="utf-8"))
    assert list(published) == ["summary_table", "dora_score", "dimensions", "full"]
    assert list(published["dimensions"]["t1"]) == ["dim_score", "n_tasks", "n_scored_tasks", *METRICS]
    assert published["dora_score"] == round((0.333333 + 1) / 2, 6)
    table = (tmp_path / "run" / "eval.txt").read_text(encoding="utf-8")
    assert table == published["summary_table"] + "\n" and table in result.stdout
    assert ["DORA", "5", f"{published['dora_score']:.6f}", *["1.000000"] * 5] in map(str.split, table.splitlines())

    ours = json.loads((tmp_path / "run" / "eval_strict.json").read_text(encoding="utf-8"))
    assert (ours["format"], ours["strict_score"]) == (1, 0.333333)
    assert ours["intervals"]["published"]["dimensions"]["t1"] == {"estimate": 0.333333, "low": 0, "high": 1}
    assert "0.333 (0.333 to 0.333)" in result.stdout
    assert "only t1, t3" in result.stderr and "2 of 3 tasks have no record" in result.stderr


def test_tolerances_and_a_baseline(tmp_path):
    samples = [sample(name, 10) for name in "ab"]
    lay_out(tmp_path, samples, [record(name, {"n": 14}) for name in "ab"])
    lay_out(tmp_path, samples, [record(name, {"n": 0}) for name in "ab"], run="other")
    assert [scored(tmp_path, *flags)["dora_score"] for flags in ([], ["--tau-a", 2], ["--tau-r", 0.3])] == [0, 1, 1]
    gain = scored(tmp_path, "--tau-a", 2, "--baseline", tmp_path / "other")["gain"]
    assert gain["published"]["dora_score"] == {"estimate": 1, "low": 1, "high": 1}
    assert gain["strict"]["dora_score"]["estimate"] == 0


def test_later_records_replace_only_what_they_have(tmp_path):
    steps = [{"call": "calc.add"}]
    later = {"question_id": "a_task_b_task0", "final_answer": 'so {"n": 10}', "trajectory": []}
    records = [record("a_task_b", {"n": 0}, trajectory=steps), later, record("a_task_b", None), record("stray", {})]
    lay_out(tmp_path, [sample("a_task_b", 10, trajectory=steps)], records)
    found = first_task(scored(tmp_path))
    assert (found["task_score"], found["t_em"]) == (1, 1)


def test_what_stops_the_published_evaluator(tmp_path):
    ranking = [[1], {"a": 2}, 3]
    lay_out(tmp_path, [sample("a", ranking, "ranking_kendall")], [record("a", {"n": [[1], 3, {"a": 2}]})])
    lay_out(tmp_path, [], [], "t2")
    with (tmp_path / "run" / DIMENSIONS["t1"] / "benchmark.jsonl").open("ab") as file:
        file.write(b'\n[1]\n{"question_id": "\xc3')
    printed = scored(tmp_path)
    assert printed["dora_score"] == 0.666667
    assert "has no tasks" in printed["warnings"][0] and "line 3 and 4" in printed["warnings"][1]


def test_bad_input_is_named(tmp_path):
    assert "holds no DORA tasks" in scored(tmp_path, status=2)["error"]
    lay_out(tmp_path, [sample("a", 1)], None)
    assert "no such run folder" in scored(tmp_path, status=2)["error"]
    (tmp_path / "run").mkdir()
    assert "holds no records" in scored(tmp_path, status=2)["error"]
    for flags in (["--version", "2"], ["--tau-r", "nan"], ["--output", "e.txt"], ["--sanity", "--run", "x"]):
        assert flags[0] in scored(tmp_path, *flags, status=2)["error"]


def squares(*corners):
    rings = [[[[x, 0], [x + side, 0], [x + side, side], [x, side], [x, 0]]] for x, side in corners]
    return {"type": "MultiPolygon", "coordinates": rings}


@pytest.mark.parametrize(
    ("kind", "field", "gold", "lenient", "strict_score", "sound"),
    [
        ("scalar_count", "n", 0, {"n": 1}, 0, 0),
        ("scalar_continuous", "km", 0.1, {"km": 1}, 0, 0.11),
        ("ratio_pct", "n", 100, {"n": 1}, 0, "95%"),
        ("scalar_dict", "n", {"a": 100, "b": 5}, {"n": {"a": 1, "b": 5}}, 0.5, {"A": 99, "b": 5}),
        ("ranking_kendall", "n", [1, 2, 3], {"n": [1, 3]}, 0.333333, [1, 2, 3]),
        ("exact_match", "n", None, {}, 0, None),
        ("set_f1", "n", [], {"n": None}, 0, []),
        ("polygon_iou", "n", "empty.json", {}, 0, "none"),
        ("polygon_iou", "n", "gold.json", {"n": "gold.json"}, 0, "copy.json"),
        ("polygon_iou", "n", "gold.json", {"n": "largest.json"}, 0, "copy.json"),
        ("point_haversine", "latitude", 30, {"latitude": 36}, 0, 30.0001),
        ("point_pixel", "row", 900, {"row": 800}, 0, 910),
    ],
)
def test_strict_score_drops_each_leniency(tmp_path, kind, field, gold, lenient, strict_score, sound):
    three = squares((0, 10), (20, 9), (40, 9))
    files = {"tasks/gold": three, "tasks/empty": squares(), "run/copy": three, "run/largest": squares((0, 10))}
    for name, content in files.items():
        write(tmp_path / f"{name}.json", content)
    records = [record("a", lenient), record("b", {field: sound}), record("c", {field: sound}, error="timed out")]
    lay_out(tmp_path, [sample(name, gold, kind, field) for name in "abc"], records)
    printed = scored(tmp_path)
    assert printed["dora_score"] == 1
    assert [task["task_score"] for task in printed["strict"]["full"]["t1"]["tasks"]] == [strict_score, 1, 0]


def test_strict_trajectories_need_the_same_arguments_and_some_calls(tmp_path):
    def step(classes, size, image, other):
        arguments = {"classes": classes, "size": size, "image": image, "other": other}
        return [{"call": "ras.area", "args": arguments, "obs": {"image": image}}]

    gold = step([3], 0.3, "/old/images/a/pre.tif", "a/dem.tif")
    records = [record("a", {}, trajectory=step([2], 0.8, "/new/images/b/pre.tif", "/new/images/a/dem.tif"))]
    lay_out(tmp_path, [sample(name, 1, trajectory=gold) for name in "ab"], records)
    printed = scored(tmp_path)
    for evaluation, expected in [(printed, (1, 1)), (printed["strict"], (0.25, 0))]:
        called, idle = evaluation["full"]["t1"]["tasks"]
        assert (called["par_acc"], idle["eff"]) == expected


@pytest.mark.parametrize(("reachable", "published", "strict"), [(None, 0.5, 0), ("yes", 0.5, 0.5), ("no", 1, 1)])
def test_a_refusal_earns_no_strict_credit_for_a_null_in_the_gold(tmp_path, reachable, published, strict):
    scene = sample("a", None)
    scene["tasks"][0]["eval_spec"] |= {"reachable": "exact_match", "why": "ignore"}
    scene["tasks"][0]["final_answer"]["reachable"] = False
    lay_out(tmp_path, [scene], [record("a", {"n": None, "reachable": reachable, "why": "text"})])
    printed = scored(tmp_path)
    assert (printed["dora_score"], printed["strict_score"]) == (published, strict)
