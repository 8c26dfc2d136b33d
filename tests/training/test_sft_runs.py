import json

import pytest
from typer.testing import CliRunner

from aftermap.apps.cli.main import app

pytestmark = pytest.mark.slow
TEMPLATE = (
    "{% for m in messages %}<|s|>{{ m.role }}\n{{ m.content }}<|e|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|s|>assistant\n{% endif %}"
)
SETTINGS = ("shared_epochs=3", "epochs=1", "learning_rate=0.01", "rank=4", "dropout=0.1", "validate_every=4")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A tiny random chat model, and rows."""
    import tokenizers
    import torch
    import transformers

    home = tmp_path_factory.mktemp("sft")
    letters = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    core = tokenizers.Tokenizer(tokenizers.models.BPE({letter: n for n, letter in enumerate(letters)}, []))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, bos_token="<|s|>", eos_token="<|e|>")
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(home / "tiny")
    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.2, **shape)
    transformers.LlamaForCausalLM(config).save_pretrained(home / "tiny")
    with (home / "rows.jsonl").open("w") as stream:
        for n in range(12):
            for role, reply in (("orc", "plan{}"), ("ga", 'area{"of":1}')):
                messages = [{"role": "user", "content": f"{role} {n}?"}, {"role": "assistant", "content": reply}]
                print(
                    json.dumps({"id": f"{role}{n}", "group": str(n), "role": role, "messages": messages}), file=stream
                )
    return home


def train(home, out, *more, status=0):
    command = ["train", "sft", str(home / "rows.jsonl"), "-o", str(home / out), "--model", str(home / "tiny"), "--json"]
    result = CliRunner().invoke(app, [*command, *(f"--set={each}" for each in SETTINGS), *more])
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def stored(folder):
    return [(folder / role / "adapter_model.safetensors").read_bytes() for role in ("orc", "ga")]


@pytest.fixture(scope="module")
def unbroken(home):
    return train(home, "unbroken")


def test_the_loss_falls_and_the_best_weights_are_kept(home, unbroken):
    points = [json.loads(line) for line in (home / "unbroken/curves.jsonl").read_text().splitlines()]
    assert (unbroken["status"], unbroken["prompts"], unbroken["roles"]) == ("finished", "terse", ["orc", "ga"])
    assert points[-1]["loss"] < points[0]["loss"] / 2
    losses = [x["validation_loss"] for x in points if x["phase"] == "shared" and "validation_loss" in x]
    assert unbroken["phases"]["shared"]["validation_loss"] == min(losses)
    assert len(set(stored(home / "unbroken"))) == 2


def test_a_run_that_is_paused_and_killed_equals_an_unbroken_one(home, unbroken, monkeypatch):
    from aftermap.training.agents import sft, sft_fitting

    assert train(home, "pieces", "--set=minutes=1e-9")["status"] == "paused"
    learn, budget = sft_fitting._learn, iter(range(unbroken["phases"]["shared"]["steps"]))
    with monkeypatch.context() as patch:
        patch.setattr(sft, "_SAVE_EVERY_SECONDS", 0)
        patch.setattr(sft, "write_curves", lambda *_, **__: None)
        patch.setattr(sft_fitting, "_learn", lambda *given: (next(budget), learn(*given))[1])
        train(home, "pieces", status=1)
    assert train(home, "pieces")["resumed_after"] == unbroken["phases"]["shared"]["steps"] + 1
    assert stored(home / "pieces") == stored(home / "unbroken")
    assert "differs in: seed" in train(home, "pieces", "--set=seed=1", status=2)["error"]


def test_a_checkpoint_that_names_no_orc_weight_resumes(home):
    import torch

    train(home, "earlier", "--set=minutes=1e-9")
    saved = torch.load(home / "earlier/checkpoint.pt")
    del saved["recipe"]["orc_weight"]
    torch.save(saved, home / "earlier/checkpoint.pt")
    assert "differs in: orc_weight" in train(home, "earlier", "--set=orc_weight=2", status=2)["error"]
    assert train(home, "earlier", "--set=minutes=1e-9")["resumed_after"] == 1


def test_packed_rows_score_as_peft_scores_each_alone(home, unbroken):
    import peft
    import torch
    import transformers

    from aftermap.training.agents.backbone import Backbone

    backbone = Backbone(str(home / "tiny"), device="cpu")
    for role in ("orc", "ga"):
        backbone.load(role, home / "unbroken" / role)
    rows = [([5, 6, 7, 8, 9], [2, 4]), ([20, 21, 22, 23], [1, 2])]
    base = transformers.AutoModelForCausalLM.from_pretrained(home / "tiny")
    plain = peft.PeftModel.from_pretrained(base, home / "unbroken/ga")
    with torch.no_grad():
        alone = [
            plain(torch.tensor([tokens])).logits[0, at - 1].log_softmax(-1)[tokens[at]].item()
            for tokens, positions in rows
            for at in positions
        ]
        assert backbone.pack_log_probabilities(rows).tolist() == pytest.approx(alone, abs=1e-4)


def test_a_dry_run_checks_lengths_and_trains_nothing(home):
    assert "too short for 24 rows" in train(home, "dry", "--dry-run", "--set=max_length=5", status=2)["error"]
    assert train(home, "dry", "--dry-run", "--roles=ga")["phases"].keys() == {"ga"}
    assert [path.name for path in (home / "dry").iterdir()] == ["sft_preflight.json"]
