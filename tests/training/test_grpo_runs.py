"""`train grpo` with a tiny random model."""

import json
import math
import shutil

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app
from aftermap.benchmarks.suite.tasks import Task, Truth, write_tasks
from aftermap.training.agents.grpo.advantages import advantages_of
from aftermap.training.agents.grpo.passages import passages_of
from aftermap.training.agents.grpo.settings import GrpoSettings
from tests.benchmarks.geodisaster.conftest import miniature  # noqa: F401
from tests.training.test_grpo_rewards import move, rollout
from tests.training.test_sft_runs import home, stored  # noqa: F401

pytestmark = pytest.mark.slow
SETTINGS = ("questions=3", "questions_an_update=1", "most_turns=2", "reply_tokens=24", "learning_rate=0.001")


@pytest.fixture(scope="module")
def folder(home, village):  # noqa: F811
    """With untrained adapters, and a suite."""
    from aftermap.training.agents.backbone import Backbone
    from aftermap.training.agents.folder import save_adapter, write_record

    # A token is a byte, and the published prompts are long.
    config = home / "tiny/config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"max_position_embeddings": 16_384}))
    backbone = Backbone(str(home / "tiny"), device="cpu")
    for role in ("orc", "ga"):
        backbone.add(role, rank=4, alpha=8)
        save_adapter(home / "sft", role, backbone.config(role), backbone.weights(role))
    write_record(home / "sft", base_model=backbone.name, prompts="terse")
    asked = {"scene": str(village), "truth": [Truth(value=1)], "split": "train"}
    write_tasks(home / "suite/tasks.jsonl", [Task(id=str(n), question=f"How many{'?' * n}", **asked) for n in range(3)])
    return home


def train(folder, out, *more, data="suite", start="sft", status=0):
    command = ["train", "grpo", str(folder / data), "--from", str(folder / start), "-o", str(folder / out), "--json"]
    result = CliRunner().invoke(app, [*command, *(f"--set={each}" for each in (*SETTINGS, "threads=1")), *more])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def test_the_objective_by_arithmetic():
    import torch

    from aftermap.training.agents.grpo.updating import turn_loss

    current, old, reference = (torch.tensor(x).log() for x in ([0.6, 0.2], [0.3, 0.4], [0.6, 0.4]))
    kl = (2 - math.log(2) - 1) / 2
    # The ratios are 2 and 0.5. Each is clipped only where that is the worse for the policy.
    for advantage, gain in ((1, (1.2 + 0.5) / 2), (-1, -(2 + 0.8) / 2)):
        loss, found = turn_loss(current, old, reference, advantage, clip=0.2, kl_weight=0.04)
        assert (loss.item(), found) == pytest.approx((0.04 * kl - gain, kl))


@pytest.mark.parametrize("reward", ["contract", "published"])
def test_a_step_raises_the_probability_of_the_better_rollout(folder, reward):
    from aftermap.training.agents.backbone import Backbone
    from aftermap.training.agents.grpo.updating import Learner

    backbone = Backbone(str(folder / "tiny"), device="cpu")
    learner = Learner(backbone, folder / "sft", ["orc", "ga"], GrpoSettings(learning_rate=1e-3, passes=2))
    group = [
        rollout(verdict, move([5, 6], reply, role="ORC"), move([7, 8], reply))
        for verdict, reply in (("right", [10, 11]), ("wrong", [20, 21]))
    ]

    def log_probabilities(adapter, turn):
        backbone.use(adapter)
        said = [each.moves[turn].tokens for each in group]
        return [backbone.log_probabilities(x.prompt + x.reply, [2, 3]).sum().item() for x in said]

    before = {role: log_probabilities(role, turn) for turn, role in enumerate(learner.roles)}
    assert learner.update(passages_of(group, advantages_of(group, reward))) == 0
    for turn, role in enumerate(learner.roles):
        better, worse = log_probabilities(role, turn)
        assert better > before[role][0]
        assert worse < before[role][1]
        assert log_probabilities(f"frozen_{role}", turn) == before[role]


def test_a_run_that_is_paused_and_killed_equals_an_unbroken_one(folder, monkeypatch):
    from aftermap.llm.model import Message, for_role
    from aftermap.llm.opening import open_model
    from aftermap.training.agents.grpo import training

    whole = train(folder, "whole")
    assert (whole["status"], whole["questions_done"], whole["updates"] > 1) == ("finished", 3, True)
    assert stored(folder / "whole") != stored(folder / "sft")
    assert len((folder / "whole/curves.jsonl").read_text().splitlines()) == 3
    monkeypatch.setattr(training, "write_curves", lambda *_, **__: None)
    assert train(folder, "pieces", "--set=minutes=1e-9")["status"] == "paused"
    orc = for_role(open_model(f"hf:{folder / 'pieces'}"), "orc")
    assert orc.complete([Message(role="user", text="?")], max_tokens=2).usage.output_tokens == 2
    learn, budget = training._learn, iter(range(2))
    with monkeypatch.context() as patch:
        patch.setattr(training, "_learn", lambda *given: (learn(*given), next(budget))[0])
        train(folder, "pieces", status=1)
    assert train(folder, "pieces")["means"] == whole["means"]
    assert stored(folder / "pieces") == stored(folder / "whole")
    assert "differs in: reward" in train(folder, "pieces", "--set=reward=published", status=2)["error"]
    drifted = train(folder, "drifted", "--set=kl_limit=1e-12", "--set=threads=4", status=1)
    assert (drifted["status"], drifted["updates"]) == ("drifted", 2)


def test_a_dry_run_writes_nothing_and_bad_input_is_named(folder):
    assert train(folder, "dry", "--dry-run")["questions"] == 3
    assert not (folder / "dry").exists()
    assert "frozen reference" in train(folder, "sft", "--restart", status=2)["error"]
    assert "holds no tasks" in train(folder, "dry", data="tiny", status=2)["error"]
    assert "training.json" in train(folder, "dry", start="tiny", status=2)["error"]


def test_a_release_is_played_by_the_published_team(folder, miniature):  # noqa: F811
    assert "published team" in train(folder, "release", data=miniature, status=2)["error"]
    record = shutil.copytree(folder / "sft", folder / "full") / "training.json"
    record.write_text(record.read_text().replace("terse", "full"))
    small = ("--set=questions=1", "--set=rollouts=2", "--set=reply_tokens=4", "--set=reward=published")
    found = train(folder, "release", *small, data=miniature, start="full")
    assert found["means"] == pytest.approx(
        {"reward": -0.7, "right": 0, "wrong": 0, "refused": 0, "failed": 1, "no_signal": 1}
    )
