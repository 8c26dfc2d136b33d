import json
import shutil

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.bench import dora
from aftermap.benchmarks.dora.miniature import steps
from aftermap.benchmarks.dora.miniature.steps import earlier, step
from aftermap.benchmarks.dora.replay.comparing import Comparison
from aftermap.benchmarks.dora.tasks import DIMENSIONS, load_tasks
from aftermap.core.errors import InputError

# The destroyed buildings are 20 x 24, 8 x 8, 10 x 12 and 6 x 10 pixels.
DESTROYED = 724


def replay(root, *flags, status=0):
    result = CliRunner().invoke(dora, ["replay", "--data", str(root), "--json", *map(str, flags)])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


@pytest.fixture
def root(miniature, tmp_path):
    return shutil.copytree(miniature, tmp_path / "data")


@pytest.fixture
def replay_steps(root):
    def run(trajectory, *flags, status=0):
        file = root / "tasks" / f"{DIMENSIONS['t1']}.json"
        town = json.loads(file.read_text(encoding="utf-8"))[0]
        file.write_text(json.dumps([town | {"tasks": [town["tasks"][0] | {"trajectory": trajectory}]}]), "utf-8")
        return replay(root, "--tasks", "t1", *flags, status=status)

    return run


def count(total, mask=steps.FIRST_MASK):
    return step("ras.count_pixels", {"mask_path": mask, "classes": [3]}, total=total)


def found(document):
    return [(each["tool"], each["step"], each["verdict"], each["follows"]) for each in document["findings"]]


def test_the_miniature_has_every_dimension_and_answer_type(miniature):
    questions = [task.question for task in load_tasks(miniature)]
    assert {question.dimension for question in questions} == set(DIMENSIONS)
    assert {kind for question in questions for kind in question.eval_spec.values()} == {
        *("ignore", "scalar_count", "scalar_continuous", "scalar_numeric", "ratio_pct", "exact_match", "text_bleu"),
        *("scalar_dict", "set_f1", "ranking_kendall", "polygon_iou", "point_pixel", "point_haversine"),
    }
    assert all(path.is_file() for question in questions for path in question.inputs)
    assert not any(word in repr(questions) for word in ("trajectory", "final_answer", "gold_"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "is not JSON"),
        ('[{"sample_id": "a", "question": "?"}]', "sample 0: has no 'tasks'"),
        ('[{"sample_id": "../a", "tasks": []}]', "file's name"),
        ('[{"sample_id": "a", "input_data": {"x": ["../tasks/gold.json"]}, "tasks": []}]', "lies outside"),
    ],
)
def test_a_bad_task_file_is_named(tmp_path, text, words):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks" / f"{DIMENSIONS['t2']}.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"{DIMENSIONS['t2']}.json.*{words}"):
        load_tasks(tmp_path, ["t2"])


@pytest.mark.slow
def test_our_tools_observe_what_the_miniatures_scenes_were_built_from(miniature):
    document = replay(miniature)
    assert document["findings"] == [] and document["tasks"] == 14
    assert [tool for tool, counts in document["tools"].items() if counts["not_checked"]] == ["model.summarize"]


def test_filters_report_only_what_was_asked(miniature, tmp_path):
    document = replay(miniature, "--tasks", "t1", "t3", "--limit", 2, "--tools", "calc.*", "-o", tmp_path)
    assert list(document["tools"]) == ["calc.div", "calc.mul", "calc.volume"] and document["tasks"] == 2
    assert json.loads((tmp_path / "replay.json").read_text(encoding="utf-8")) == document
    assert "Did you mean 'ras.area'" in replay(miniature, "--tools", "ras.aera", status=2)["error"]
    assert "no question 'x'" in replay(miniature, "--question-ids", "x", status=2)["error"]


def test_a_wrong_number_is_reported_once(replay_steps):
    doubled = step("calc.mul", {"a": earlier("total", 1), "b": 2}, product=1400)
    document = replay_steps([steps.GRADE, count(700), doubled], status=1)
    assert found(document) == [("ras.count_pixels", 1, "differs", None)]
    assert document["findings"][0]["differences"] == [{"at": "total", "recorded": "700", "replayed": str(DESTROYED)}]


def test_differences_after_perception_are_marked_and_recorded_masks_remove_them(replay_steps, root, tmp_path):
    shutil.copyfile(root / "images/town/pre.tif", root / "images/town/post.tif")
    trajectory, following = [steps.GRADE, count(DESTROYED)], ("ras.count_pixels", 1, "differs", 0)
    assert found(replay_steps(trajectory, status=1)) == [following, ("seg.building_damage", 0, "differs", None)]
    assert replay_steps(trajectory, "--recorded-masks")["total"]["same"] == 1
    (root / "tasks/gold_masks").rename(tmp_path / "masks")
    assert found(replay_steps(trajectory, "--recorded-masks", status=1)) == [following]
    replay_steps(trajectory, "--recorded-masks", "--masks-dir", tmp_path / "masks")


def test_without_checkpoints_only_recorded_masks_check_the_later_steps(root):
    shutil.rmtree(root / "checkpoints")
    assert replay(root, "--tasks", "t4", "--recorded-masks")["tools"]["ras.area"]["same"] == 5
    shutil.rmtree(root / "tasks/gold_masks")
    document = replay(root, "--tasks", "t4")
    assert document["tools"]["ras.area"]["not_checked"] == 5 and "seg_lava.safetensors" in str(document["warnings"])


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (step("calc.add", {"a": 1}, sum=1), "b"),
        (step("calc.add", {"a": 1, "b": 2, "extra": 3}, sum=3), "extra"),
        (step("calc.add", {"a": "many", "b": 2}, sum=3), "number"),
        (step("calc.add", {"a": earlier("sum", 7), "b": 2}, sum=3), "no earlier step"),
        (step("calc.plus", {}, sum=3), "no tool 'calc.plus'"),
        ("calc.add", "A step is an object"),
    ],
)
def test_a_broken_gold_step_is_a_data_fault_and_the_rest_goes_on(replay_steps, broken, words):
    document = replay_steps([broken, step("calc.add", {"a": 1, "b": 2}, sum=3)], status=1)
    assert (document["total"]["data_fault"], document["total"]["differs"], document["total"]["same"]) == (1, 0, 1)
    assert words in document["findings"][0]["reason"]


@pytest.mark.parametrize("number", [1, 3])
def test_placeholders_may_count_a_loops_expanded_steps_or_not(replay_steps, number):
    inner = [step("calc.add", {"a": "<item.n>", "b": 1}, sum=n + 1) for n in (1, 2)]
    records = [{"item": {"n": n}, "last_obs": each["obs"]} for n, each in zip((1, 2), inner, strict=True)]
    arguments = {"calls": [{"call": "calc.add", "args": inner[0]["args"]}], "loop_over": [{"n": 1}, {"n": 2}]}
    trajectory = [
        {"call": "tool.loop(calls, loop_over)", "args": arguments | {"bind": None}, "obs": records},
        *inner,
        step("calc.mul", {"a": 2, "b": 4}, product=8),
        step("calc.sub", {"a": earlier("product", number), "b": 1}, difference=7),
    ]
    assert replay_steps(trajectory)["total"]["same"] == 5


def test_a_recorded_path_is_found_in_the_release_and_never_opened_outside_it(replay_steps, root, tmp_path):
    outside = shutil.copyfile(root / "tasks/gold_masks/town_damage.tif", tmp_path / "outside.tif")
    paths = ("D:\\dora\\tasks\\gold_masks\\town_damage.tif", str(outside), "../outside.tif")
    total = replay_steps([count(DESTROYED, path) for path in paths])["total"]
    assert (total["same"], total["not_checked"]) == (1, 2)


@pytest.mark.parametrize(
    ("recorded", "ours", "places"),
    [
        ({"a": 1, "b": float("nan"), "note": "x"}, {"a": 1.0000001, "b": float("nan"), "note": "y", "new": 0}, []),
        ({"a": 1.0, "n": 10**7, "yes": True}, {"a": 1.00001, "n": 10**7 + 1, "yes": 1}, ["a", "n", "yes"]),
        ({"mean": 1.0}, {"tool": "ras.stats", "mean": 1.00001}, []),
        ({"counts": {"1": 2}, "gone": 0}, {"counts": {"1": 2, "2": 5}}, ["counts.2", "gone"]),
        ({"status": "stub", "error": "x", "inputs": {}}, {"status": "stub", "error": "y"}, []),
        ({"tool": "x"}, {"tool": "x", "status": "stub", "error": "y"}, [""]),
        ([{"last_obs": {"a": 1}}], [{"last_obs": {"a": 2}}], ["[0].last_obs.a"]),
        ({"rows": [1]}, {"rows": [1, 1]}, ["rows"]),
    ],
)
def test_what_counts_as_a_difference(recorded, ours, places):
    assert [each.at for each in Comparison(lambda *_: False).of(recorded, ours)] == places


def test_an_argument_that_only_a_loop_takes_is_no_fault_in_its_expanded_step(replay_steps):
    arguments = {"mask_paths": [steps.FIRST_MASK], "class_values": [3], "output_name": "both.tif"}
    inner = step("mask.compose_multiclass", arguments, class_values=[3])
    given = {"calls": [{"call": inner["call"], "args": arguments}], "loop_over": [{}]}
    loop = {"call": "tool.loop", "args": given, "obs": [{"item": {}, "last_obs": {"class_values": [3]}}]}
    document = replay_steps([steps.GRADE, loop, inner, inner], status=1)
    assert found(document) == [("mask.compose_multiclass", 3, "data_fault", None)]
    assert document["tools"]["mask.compose_multiclass"]["same"] == 1
