"""Both published settings, the baseline, our own agents and `run`, on a loss history built here."""

import json

import numpy as np
import pytest
import rasterio
from affine import Affine
from typer.testing import CliRunner

from aftermap.agents.episode import Limits
from aftermap.apps.cli.bench import bench_app
from aftermap.benchmarks.geodisaster.records import task_of
from aftermap.benchmarks.geodisaster.release import INPUTS
from aftermap.benchmarks.geodisaster.running.baseline import play_template
from aftermap.benchmarks.geodisaster.running.desk import Desk
from aftermap.benchmarks.geodisaster.running.messages import DECISION, PLAN, SINGLE_TURN, InvalidReply, parse
from aftermap.benchmarks.geodisaster.running.multi import play_multi
from aftermap.benchmarks.geodisaster.running.ours import play_ours
from aftermap.benchmarks.geodisaster.running.run import entrant_of
from aftermap.benchmarks.geodisaster.running.single import play_single
from aftermap.benchmarks.geodisaster.running.teacher import Teacher
from aftermap.core.errors import InputError
from aftermap.llm.model import ProviderError
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say
from tests.llm.servers import Raw
from tests.scripted import Scripted, call

FILE = "source_assets/deforestation/000001/masks/lossyear.tif"
SCHEMA = {
    "type": "object",
    "properties": {"year": {"type": "integer"}, "loss_ha": {"type": "number"}},
    "required": ["year", "loss_ha"],
}
HISTORY = {"type": "forest_loss_history", "role": "hansen", "description": "Loss years."}
ENTRIES = [{"path": FILE, "label": "lossyear.tif", "exists": True}, {"path": "gt/a", "label": "CANARY", "exists": True}]
RECORD = {
    "id": "deforestation/000001/multi_year_loss_attribution",
    "question": {"text": "Which year from 2001 to 2023 had the largest forest loss?", "answer_schema": SCHEMA},
    "initial_artifacts": {"forest_loss_history_1": HISTORY | {"paths": {"masks": ENTRIES}}},
}
CHAIN = [
    {"tool": tool, "args": {"question": "question_1", **args}}
    for tool, args in [
        ("ReadData", {"input": "forest_loss_history_1", "role": "hansen", "time": "2001_2023"}),
        ("PrepareScene", {"inputs": {"loss_history": "scene_1"}, "mode": "forest_loss_history"}),
        ("ComputeStats", {"work": "work_1", "metrics": {"loss_area_ha_by_year": True}, "region": "aoi"}),
        ("DetectChange", {"work": "stats_1", "change": "largest_loss_year", "window": "2001_2023"}),
    ]
]
# Eight pixels of 900 m2.
ANSWER = {"year": 2016, "loss_ha": 0.72}
REFERENCE = {"answer_ref": "ANSWER_JSON:answer_1"}
TERMINATE, FINAL = {"tool": "Terminate", **REFERENCE}, {"tool": "FinalAnswer", **REFERENCE}
COMPLETE = {"tool": "TaskComplete", "status": "TASK_COMPLETE", "summary": "Done."}
DISPATCH = {"tool": "CallAgent", "step_id": "s1"}


@pytest.fixture
def desk(tmp_path):
    (tmp_path / FILE).parent.mkdir(parents=True)
    years = np.repeat(np.array([16, 16, 9, 0], "uint8"), 4).reshape(1, 4, 4)
    grid = {"width": 4, "height": 4, "crs": "EPSG:32720", "transform": Affine(30, 0, 5e5, 0, -30, 9e6)}
    with rasterio.open(tmp_path / FILE, "w", driver="GTiff", count=1, dtype="uint8", **grid) as raster:
        raster.write(years)
    return Desk(task_of(RECORD), tmp_path, tmp_path / "out")


def saying(*replies):
    return Scripted(*(json.dumps(each) if isinstance(each, dict) else each for each in replies))


def acting(*actions):
    return saying(*({"thought": "So.", "action": each} if isinstance(each, dict) else each for each in actions))


def plan(agent="GA", needs=()):
    return {"goal": "Find it.", "steps": [{"id": "s1", "agent": agent, "subtask": "Work.", "needs": list(needs)}]}


def test_the_teacher_leads_the_team_to_the_answer(desk):
    played = play_multi(desk, Teacher(desk, [*CHAIN, {"tool": "TaskComplete"}], "multi"))
    assert (played.status, played.answer, played.calls) == ("DONE", ANSWER, CHAIN)
    assert [step["needs"] for step in played.steps] == [
        ["question_1", "forest_loss_history_1"],
        ["question_1", "work_1"],
    ]
    assert [turn.role for turn in played.turns] == ["ORC", "ORC", *["GA"] * 3, "ORC", *["PA"] * 3, "ORC"]
    step = ["delegate", "step", "tool_call", "step", "tool_call", "step", "complete"]
    assert [item["phase"] for item in played.trace] == ["question", "plan", *step, *step, "terminate"]
    assert all((RECORD["question"]["text"] in str(turn.messages)) == (turn.role == "ORC") for turn in played.turns)


def test_the_teacher_leads_the_single_agent_to_the_answer(desk):
    played = play_single(desk, Teacher(desk, CHAIN, "single"))
    assert (played.status, played.answer, played.calls, len(played.turns)) == ("DONE", ANSWER, CHAIN, 6)
    assert "lossyear.tif" in str(played.turns[0].messages)
    assert "CANARY" not in str(played.turns)


def test_an_early_final_answer_is_refused_and_the_agent_goes_on(desk):
    played = play_single(desk, acting(FINAL, "oops", *CHAIN, FINAL))
    assert played.answer == ANSWER
    assert played.trace[1]["payload"]["text"] == "answer_reference_not_ready"
    assert [x["role"] for x in played.turns[2].messages] == ["system", "user", "user"]
    assert "oops" not in str(played.turns[2].messages)


@pytest.mark.parametrize(
    ("last", "status", "requests"),
    [
        (CHAIN[0], "MAX_TURNS", 18),
        (COMPLETE, "SCHEMA_OR_MODEL_ERROR", 6),
        (ProviderError("down"), "SCHEMA_OR_MODEL_ERROR", 5),
    ],
)
def test_a_single_agent_that_does_not_finish_predicts_nothing(desk, last, status, requests):
    played = play_single(desk, model := acting(*CHAIN, last))
    assert (played.status, played.answer, len(model.requests)) == (status, "", requests)
    assert bool(played.error) == isinstance(last, Exception)


@pytest.mark.parametrize(
    ("orc", "reason", "requests"),
    [
        (["no"], "orc_plan_invalid", 2),
        ([plan(), plan()], "orc_decide_invalid", 3),
        ([plan(), DISPATCH, DISPATCH], "orc_called_wrong_step", 3),
        ([plan(), plan() | {"tool": "Plan"}], "replans_exhausted", 4),
        ([plan(), DISPATCH, TERMINATE], "answer_reference_not_ready", 3),
        ([plan(), TERMINATE], "runtime_exception: the limit", 120),
        ([plan(), ProviderError("down")], "runtime_exception: transport", 2),
    ],
)
def test_how_orc_aborts(desk, orc, reason, requests):
    played = play_multi(desk, {"ORC": (model := saying(*orc)), "GA": acting(CHAIN[0], COMPLETE)})
    assert (played.status, played.abort_reason[: len(reason)], len(model.requests)) == ("ABORTED", reason, requests)


@pytest.mark.parametrize(
    ("role", "actions", "status", "calls"),
    [
        ("GA", [CHAIN[0]], "failed", 1),
        ("GA", [COMPLETE], "failed", 0),
        ("PA", [COMPLETE], "done", 0),
        ("GA", ["x", "x", "x", "x", CHAIN[0], COMPLETE], "failed", 0),
        ("GA", ["x", "x", CHAIN[0], "x", "x", COMPLETE], "done", 1),
        ("GA", [{"tool": f"T{n}"} for n in range(9)], "failed", 8),
        ("VRA", [CHAIN[0], COMPLETE], "failed", 1),
    ],
)
def test_how_a_step_ends(desk, role, actions, status, calls):
    played = play_multi(desk, {"ORC": saying(plan(role, ["question_1"]), DISPATCH), role: acting(*actions)})
    assert (played.steps[0]["status"], len(played.calls)) == (status, calls)
    assert played.answer == played.steps[0]["summary"]


def test_a_new_plan_keeps_the_handles(desk):
    orc = saying(plan(), DISPATCH, plan("PA", ["work_1"]) | {"tool": "Plan"}, DISPATCH, TERMINATE)
    played = play_multi(desk, {"ORC": orc, "GA": acting(*CHAIN[:3]), "PA": acting(*CHAIN[2:], COMPLETE)})
    assert played.answer == ANSWER
    assert desk.fields["failure_category"] == "forbidden_tool"


def test_a_reply_is_the_first_object_in_the_text():
    assert parse('```json\n{"tool": "CallAgent", "step_id": "}"}\n``` {}', DECISION).step_id == "}"


@pytest.mark.parametrize(
    ("text", "shape"),
    [
        (json.dumps(plan() | {"tool": "Plan"}), PLAN),
        (json.dumps({"goal": "g", "steps": plan()["steps"] * 2}), PLAN),
        (json.dumps(TERMINATE | {"answer": 3}), DECISION),
        ('{"tool": ["Plan"]}', DECISION),
        ('{"thought": "t", "action": {"tool": "X", "args": {"a": 1e999}}}', SINGLE_TURN),
        ('{"a":' * 5000, SINGLE_TURN),
    ],
    ids=range(6),
)
def test_nothing_is_repaired(text, shape):
    with pytest.raises(InvalidReply):
        parse(text, shape)


def test_the_template_needs_no_model(desk):
    played = play_template(desk)
    assert (played.answer, played.calls, played.usage.requests) == (ANSWER, CHAIN, 0)


def our_script(agent):
    calls = [call(each["tool"], **each["args"]) for each in CHAIN]
    if agent == "react":
        return [call("final_answer", fields={"year": 1999}), *calls, call("final_answer", fields={"year": 1999})]
    if agent == "plan":
        return [call("submit_plan", steps=[{"id": f"s{n}", **each} for n, each in enumerate(CHAIN)], answer={})]
    delivers = [{"name": "made", "kind": "figure"}]
    steps = [{"agent": role, "subtask": "Work.", "needs": [], "delivers": delivers} for role in ("GA", "PA")]
    return [
        *(call("plan", steps=steps), call("dispatch", step="s1"), *calls[:2]),
        *(call("complete", delivers={"made": "$PrepareScene_1.handle"}), call("dispatch", step="s2"), *calls[2:]),
        call("complete", delivers={"made": "$DetectChange_1.answer_ready"}),
        call("answer", fields=[{"name": "made", "handle": "$DetectChange_1.answer_ready"}]),
    ]


@pytest.mark.parametrize("agent", ["react", "plan", "team"])
def test_our_agents_get_the_projected_answer(desk, agent):
    played = play_ours(desk, agent, Scripted(*our_script(agent)), Limits())
    assert (played.abort_reason, played.answer, played.calls) == (None, ANSWER, CHAIN)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (("multy", None), "multi"),
        (("single", None), "Give a model"),
        (("template", "ollama:x"), "no model"),
        (("multi", None, ["ORC=ollama:x"]), "for GA, PA and VRA"),
        (("multi", "ollama:x", ["BOSS=ollama:x"]), "ROLE=MODEL"),
    ],
)
def test_a_run_that_cannot_work_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        entrant_of(*given)


@pytest.mark.slow
def test_a_run_asks_each_role_s_model_and_resumes_after_losing_it(desk, tmp_path, request):
    mock = request.getfixturevalue("server")
    (tmp_path / "data/core").mkdir(parents=True)
    (tmp_path / "data" / INPUTS).write_text(json.dumps(RECORD))
    command = ["geodisaster", "run", "--data", str(tmp_path), "--output-dir", str(tmp_path), "--run-name", "r"]
    command += ["--model", "vllm:small", "--role-model", "ORC=vllm:large"]
    mock.script = [Raw(401)]
    lost = CliRunner().invoke(bench_app, command)
    mock.script = [Say(turn.text) for turn in play_multi(desk, Teacher(desk, CHAIN, "multi")).turns]
    mock.requests.clear()
    resumed = CliRunner().invoke(bench_app, [*command, "--resume"])
    assert (bool(lost.exit_code), resumed.exit_code) == (True, 0), resumed.output
    [line] = map(json.loads, (tmp_path / "r/predictions.jsonl").read_text().splitlines())
    assert (line["answer"], line["calls"], line["usage"]["requests"]) == (ANSWER, CHAIN, 10)
    assert [x["model"] == "large" for x in mock.requests] == [turn["role"] == "ORC" for turn in line["turns"]]
    assert all(x["temperature"] == 0 and "tools" not in x for x in mock.requests)
