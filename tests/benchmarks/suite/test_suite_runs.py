import json
import pickle

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.bench import bench_app
from aftermap.benchmarks.runner.jobs import Outcome
from aftermap.benchmarks.runner.worker import Worker
from aftermap.benchmarks.suite import attempting
from aftermap.benchmarks.suite.conduct import against_gold, contract_metrics
from aftermap.benchmarks.suite.nearest import Neighbours
from aftermap.benchmarks.suite.records import Call, Record, read_records
from aftermap.benchmarks.suite.running import run
from aftermap.benchmarks.suite.scoring import score
from aftermap.benchmarks.suite.tasks import Task, read_tasks, write_tasks
from aftermap.core.errors import InputError
from aftermap.llm.model import ProviderError
from aftermap.plans.plan import Plan
from tests.scripted import Scripted, call
from tests.village import FLOOD, plan, step

PEOPLE = "How many people are in the flooded area?"
GOLD = plan(FLOOD, step("people", "exposure", hazard="$flood", layer="@population"), a1="$people.exposed")
ELSEWHERE = plan(step("flood", "flood_extent", depth="@no_such_layer"))
THIRTY = [{"value": 30, "unit": "people", "tolerance": 0.0123}]
CALLS = [
    ("flood_extent", {"depth": "@flood_depth"}),
    ("exposure", {"hazard": "$flood_extent_1", "layer": "@population"}),
    ("final_answer", {"fields": {"people": "$exposure_1.exposed"}}),
]


@pytest.fixture
def suite(tmp_path, village):
    def task(id, question=PEOPLE, truth=THIRTY, plan=GOLD, split="own", **more):
        return Task(id=id, scene=str(village), question=question, truth=truth, plan=plan, split=split, **more)

    tasks = [
        task("right"),
        task("wrong", truth=[{"value": 31}], family="<script>"),
        task("refused", "Kindly quantify the soggy folk."),
        task("unanswerable", "Who is the mayor?", [], None, trap="unanswerable"),
        task("fault", fault={"tool": "exposure"}, trap="tool_fault"),
        task("far", "How many people are wet?", split="train"),
        task("near", plan=ELSEWHERE, split="train"),
    ]
    write_tasks(tmp_path / "tasks.jsonl", tasks)
    return tmp_path


@pytest.fixture
def sent(monkeypatch):
    """Jobs run in this process. What they were sent is kept."""
    pickles = []

    def here(worker, job):
        pickles.append(pickle.dumps(job.work))
        return Outcome(job.key, worker.number, 0, pickle.loads(pickles[-1])(worker.number))

    monkeypatch.setattr(Worker, "run", here)
    return pickles


def test_a_run_is_scored_and_compared_with_the_nearest_plan(suite, sent):
    run(suite, agent="nearest", splits=["own"])
    assert read_records(suite / "runs/nearest")["right"].text == "Copied from task far."
    sent.clear()
    run(suite, splits=["own"], batch=3)
    assert not any(b"tolerance" in each or b"$people.exposed" in each for each in sent)
    arguments = ["suite", "score", "--data", str(suite), "--against", "nearest"]
    scores = json.loads(CliRunner().invoke(bench_app, [*arguments, "--json"]).stdout)
    assert [scores[name] for name in ("tasks", "right", "wrong", "refused", "failed")] == [5, 2, 1, 1, 1]
    assert scores["rates"]["right"]["estimate"] == 0.4
    assert (scores["by"]["trap"]["tool_fault"]["failed"], scores["by"]["length"]["0"]["right"]) == (1, 1)
    against = scores["against"]
    assert (against["only_this_right"], against["only_other_right"]) == (1, 1)
    assert against["difference"]["wrong"]["estimate"] == pytest.approx(-0.2)
    assert "<script>" not in (page := (suite / "runs/builtin/score.html").read_text())
    assert "&lt;script&gt;" in page
    assert "Against nearest" in CliRunner().invoke(bench_app, arguments).stdout


@pytest.mark.slow
def test_resuming_plays_only_what_is_missing_or_was_lost_to_the_provider(suite, sent, monkeypatch):
    model = Scripted(*(call(name, **args) for name, args in CALLS), ProviderError("down"))
    monkeypatch.setattr(attempting, "_opened", lambda *_: model)
    options = {"agent": "react", "model": "openai:x", "limit": 2}
    assert run(suite, **options)["mishaps"] == 1
    model.requests.clear()
    assert run(suite, **options, resume=True)["played"] == 1
    scores = score(suite)
    assert (scores["right"], scores["wrong"], scores["warnings"]) == (1, 1, [])
    assert scores["cost"]["total"]["input_tokens"] == 600
    assert set(scores["trajectory"].values()) == {1}


def test_a_lost_worker_costs_only_the_task_at_fault(suite, monkeypatch):
    def crashing(worker, job):
        for errand in job.work.args[0]:
            if errand[0].id == "wrong":
                return Outcome(job.key, 0, 0, error="The worker ended with signal 9.")
            job.work.func([errand], 0)
        return Outcome(job.key, 0, 0)

    monkeypatch.setattr(Worker, "run", crashing)
    run(suite, limit=3, batch=3)
    lines = (suite / "runs/builtin/records-0.jsonl").read_text().splitlines()
    assert [json.loads(line)["status"] for line in lines] == ["answered", "failed", "refused"]


def test_a_run_on_other_tasks_is_not_scored(suite, sent):
    run(suite, limit=1)
    write_tasks(suite / "tasks.jsonl", [read_tasks(suite)[0].model_copy(update={"question": "Another?"})])
    with pytest.raises(InputError, match="another suite"):
        score(suite)


@pytest.mark.parametrize(
    "options", [{"agent": "near"}, {"agent": "team"}, {"splits": ["test"]}, {"min_steps": 9}, {"settings": {"x": 1}}]
)
def test_bad_options_leave_no_run(suite, options):
    with pytest.raises(InputError, match=r"^--"):
        run(suite, **options)
    assert not (suite / "runs").exists()


def test_a_training_task_is_not_its_own_neighbour(suite):
    tasks = read_tasks(suite)
    assert [each.id for each in Neighbours(tasks).of(tasks[-1])] == ["far"]


def test_a_repeated_call_halves_the_exact_prefix():
    calls = [Call(tool=CALLS[n][0], args=CALLS[n][1]) for n in (0, 0, 1)]
    metrics = against_gold(calls, Plan.model_validate(GOLD))
    assert (metrics["t_ord"], metrics["t_em"], metrics["eff"]) == (1, 0.5, 2 / 3)


def test_contract_rates_are_counted_from_the_trace():
    trace = [
        {"role": "GA", "phase": "tool", "ok": False, "category": "forbidden_tool"},
        *[{"role": "GA", "phase": "tool"}] * 3,
        {"role": "GA", "phase": "contract"},
        {"role": "PA", "phase": "contract", "ok": False, "category": "gave_up"},
    ]
    team = {"name": "team", "model": "m", "context_tokens": 1}
    found = contract_metrics([Record(id="a", scene="s", question="q", status="failed", trace=trace, agent=team)])
    assert [found["rates"][x] for x in ("TSR", "wrong_tool_rate", "contract_failure_rate")] == [0.75, 0.25, 0.5]
    assert found["violations"] == {"forbidden_tool": 1, "gave_up": 1}


@pytest.mark.slow
def test_cosines_are_scikit_learns(suite):
    from sklearn.feature_extraction.text import TfidfVectorizer

    tasks = [task.model_copy(update={"split": "train"}) for task in read_tasks(suite)]
    vectors = TfidfVectorizer(token_pattern=r"\w+").fit_transform([task.question for task in tasks]).toarray()
    assert Neighbours(tasks).cosines(PEOPLE) == pytest.approx(vectors @ vectors[0], abs=1e-6)


@pytest.mark.slow
def test_a_real_worker_plays_a_batch(suite):
    assert run(suite, limit=4, batch=4)["answered"] == 2


@pytest.mark.slow
def test_inspects_model_drives_an_agent(suite, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(suite))
    inspect_ai = pytest.importorskip("inspect_ai")
    from inspect_ai.model import ModelOutput, ModelUsage, get_model

    from aftermap.benchmarks.suite import inspecting

    def reply(messages, *_):
        output = ModelOutput.for_tool_call("mock", *CALLS[sum(each.role == "tool" for each in messages)])
        return output.model_copy(update={"usage": ModelUsage(input_tokens=1, output_tokens=1)})

    model = get_model("mockllm/model", custom_outputs=reply)
    [log] = inspect_ai.eval(inspecting.suite(str(suite)), model=model, limit=2, log_dir=str(suite), display="none")
    assert log.status == "success", log.error
    assert {x.id: x.scores["aftermap_truth"].value["right"] for x in log.samples} == {"right": 1, "wrong": 0}
