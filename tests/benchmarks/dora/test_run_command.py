"""`bench dora run`, with every model on a loopback server."""

import json
import subprocess
import sys
import time

import psutil
import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.benchmarks import speakers
from aftermap.benchmarks.dora.running.run import Entrant
from aftermap.benchmarks.dora.tasks import DIMENSIONS, load_tasks
from aftermap.benchmarks.runner import journal
from aftermap.benchmarks.speakers import read_config
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say
from tests.llm.servers import KEY, SLOW

pytestmark = pytest.mark.usefixtures("server")
RECORD_KEYS = "question_id task_scoped_question_id task_category task_category_code sample_id worker_id question "
RECORD_KEYS += "predicted_answer error trajectory elapsed_time timestamp"


@pytest.fixture
def mock(request, monkeypatch):
    for name in ("AZURE_OPENAI_DEPLOYMENT", "AZURE_OPENAI_API_VERSION", "DORA_SUMMARIZE_MODEL"):
        monkeypatch.delenv(name, raising=False)
    speakers._opened.cache_clear()
    return request.getfixturevalue("server")


def dora(*words):
    return CliRunner().invoke(app, ["bench", "dora", *map(str, words)])


def config_in(folder, **fields):
    (path := folder / "model.json").write_text(json.dumps({"name": "mock", "model": "mock", **fields}))
    return path


def answering(task):
    return Say(f"<Answer>{json.dumps(task.gold.answer)}</Answer>")


def first_request(mock, miniature, folder, agent="published", **fields):
    mock.script = [Say(calls=[("calc_add", {"a": 1, "b": 2})]), Say('<Answer>{"a": 3}</Answer>')]
    if agent == "react":
        mock.script[1] = Say(calls=[("final_answer", {"fields": {"destroyed_count": "$calc_add_1.sum"}})])
    entrant = Entrant(read_config(str(config_in(folder, **fields))), agent)
    assert 3 in entrant.assignment(load_tasks(miniature)[0], miniature, folder)(0).answer.values()
    return mock.requests[0]


@pytest.mark.slow
def test_an_openai_config(mock, miniature, tmp_path, monkeypatch):
    monkeypatch.setenv("OWN_KEY", "own-key")
    arguments = {"max_completion_tokens": 4096, "top_k": 7}
    body = first_request(
        mock, miniature, tmp_path, base_url=f"{mock.url}/own", api_key_env="OWN_KEY", generate_args=arguments
    )
    assert (mock.paths[-1], mock.headers[-1]["authorization"]) == ("/own/chat/completions", "Bearer own-key")
    assert (body["temperature"], body["top_k"], body["max_tokens"], len(body["tools"])) == (0.1, 7, 4096, 108)
    assert "tool_choice" not in body and [message["role"] for message in body["messages"]] == ["user"]


@pytest.mark.slow
def test_an_azure_config(mock, miniature, tmp_path):
    first_request(mock, miniature, tmp_path, provider="azure", azure_deployment="mine")
    assert mock.paths[-1] == "/openai/deployments/mine/chat/completions?api-version=2024-12-01-preview"


@pytest.mark.parametrize("agent", ["published", "react"])
@pytest.mark.slow
def test_a_gemini_config(mock, miniature, tmp_path, agent):
    arguments = {"temperature": 0.3, "max_tokens": 4096, "top_p": 0.5}
    body = first_request(
        mock, miniature, tmp_path, agent, provider="gemini", model="gemini-2.5-flash", generate_args=arguments
    )
    assert {"temperature": 0.3, "maxOutputTokens": 4096, "topP": 0.5}.items() <= body["generationConfig"].items()


@pytest.mark.parametrize(
    ("words", "fields", "message"),
    [
        ("", {"api_key_env": "NO_SUCH_KEY"}, "NO_SUCH_KEY"),
        ("", {"provider": "other"}, "provider"),
        ("", {"agent": {"recursion_limit": 0}}, "recursion_limit"),
        ("", {"provider": "gemini", "generate_args": {"top_z": 1}}, "top_z"),
        ("--model absent.json", {}, "neither a config file"),
        ("--model hf:some/model", {}, "held to tool calls"),
        ("--toolset native", {}, "choose an --agent"),
        ("--agent builtin", {}, "without --model"),
        ("--agent plan --toolset native --mode if", {}, "--mode if"),
        ("--tasks t1 t9", {}, "t9"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(miniature, tmp_path, words, fields, message):
    flags = ["--data", miniature, "--output-dir", tmp_path / "out", "--model", config_in(tmp_path, **fields)]
    result = dora("run", *flags, *words.split())
    assert result.exit_code == 2 and message in result.output
    assert not (tmp_path / "out").exists()


def test_a_dry_run_needs_no_key_and_names_what_is_missing(miniature, tmp_path):
    config = config_in(tmp_path, api_key_env="NO_SUCH_KEY")
    assert dora("run", "--data", miniature, "--model", config, "--dry-run").exit_code == 0
    (tmp_path / "tasks").symlink_to(miniature / "tasks")
    result = dora("run", "--data", tmp_path, "--dry-run", "--tasks", "t1", "--limit", 1, "--json")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["tasks"], len(found["missing_checkpoints"])) == (1, 1, 13)
    assert str(tmp_path / "images/town/post.tif") in found["missing_inputs"]


@pytest.mark.slow
def test_run_kill_resume_and_score(mock, miniature, tmp_path):
    tasks, run = load_tasks(miniature), tmp_path / "mock_AP"
    flags = ["--data", miniature, "--model", "openai:mock", "--output-dir", tmp_path, "--rate-limit", 0]
    # The second task breaks a schema, and the runner is killed during the fourth.
    mock.script = [answering(tasks[0]), Say(calls=[("calc_add", {})]), answering(tasks[2]), SLOW]
    with subprocess.Popen([sys.executable, "-m", "aftermap", "bench", "dora", "run", *map(str, flags)]) as runner:
        while len(mock.requests) < 4 and runner.poll() is None:
            time.sleep(0.05)
        (worker,) = psutil.Process(runner.pid).children()
        runner.kill()
    deadline = time.monotonic() + 20
    while worker.is_running() and not _is_zombie(worker):
        assert time.monotonic() < deadline, "The worker outlived its runner."
        time.sleep(0.05)
    lines = run / DIMENSIONS["t1"] / "benchmark.jsonl"
    assert [record["error"] is None for record in journal.read(lines)] == [True, False, True]
    with lines.open("a") as stream:
        stream.write('{"question_id": "cut sho')

    assert dora("run", *flags).exit_code == 2
    mock.script = [answering(task) for task in (tasks[1], *tasks[3:])]
    result = dora("run", *flags, "--resume", "--json")
    assert (result.exit_code, json.loads(result.stdout)["skipped"], len(mock.requests)) == (0, 2, len(tasks) + 2)

    records = [json.loads(line) for line in lines.read_text().splitlines()]
    assert list(records[0]) == RECORD_KEYS.split()
    assert (records[1]["predicted_answer"], records[1]["trajectory"]) == (f"Error: {records[1]['error']}", [])
    stats = json.loads(lines.with_name("run_stats.json").read_text())
    assert (stats["total"], stats["success"], stats["failed"]) == (len(records), len(records) - 1, 1)
    first = tasks[0].question
    kept = json.loads((lines.parent / "trajectories" / f"{first.category}__{first.id}_trajectory.json").read_text())
    assert kept["final_answer"] == tasks[0].gold.answer and (lines.parent / "workers/w0/tmp" / first.id).is_dir()
    assert not any(KEY.encode() in path.read_bytes() for path in run.rglob("*") if path.is_file())
    assert dora("score", "--data", miniature, "--run", run).exit_code == 0
    assert json.loads((run / "eval.json").read_text())["dora_score"] == 1


def _is_zombie(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
