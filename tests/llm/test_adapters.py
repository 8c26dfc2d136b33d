import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from aftermap.core.errors import InputError
from aftermap.llm.local import live_model, open_local
from aftermap.llm.local_adapters import find_adapters
from aftermap.llm.local_chat import Chat, tokens_and_mask
from aftermap.llm.model import Message, ProviderError, ToolCall, ToolSpec, for_role, is_terse
from aftermap.llm.opening import open_model
from aftermap.llm.terse import call_text, terse_turns

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PROPERTIES = {"layer": {"enum": ["$flood", "$roads"]}, "metres": {"type": "integer", "minimum": 1, "maximum": 999}}
TOOLS = [
    ToolSpec(name="geo.buffer", description="", schema_={"properties": PROPERTIES, "required": ["metres"]}),
    ToolSpec(name="geo", description="", schema_={"properties": {"names": {"type": "array", "maxItems": 2}}}),
    ToolSpec(name="stop", description="", schema_={}),
]


def asked(text):
    return [Message(role="system", text="You are GA."), Message(role="user", text=text)]


@pytest.fixture(scope="module")
def tokenizer():
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(SMOL)


def tiny(tokenizer, family="llama", base=None):
    import peft
    import torch
    import transformers

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "head_dim": 8}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(tokenizer), num_attention_heads=4, num_key_value_heads=2, initializer_range=0.2, **sizes
    )
    backbone = transformers.AutoModelForCausalLM.from_config(config)
    if base:
        backbone.save_pretrained(base)
        tokenizer.save_pretrained(base)
        backbone = transformers.AutoModelForCausalLM.from_pretrained(base)
    lora = {"r": 2, "target_modules": "all-linear", "init_lora_weights": False, "task_type": "CAUSAL_LM"}
    network = peft.get_peft_model(backbone, peft.LoraConfig(**lora), adapter_name="orc")
    network.add_adapter("ga", peft.LoraConfig(**lora))
    return network.eval()


def check_against_peft(network, generation):
    import torch

    network.set_adapter(generation.role)
    with torch.no_grad():
        logits = network(input_ids=torch.tensor([generation.prompt + generation.tokens])).logits[0]
    assert any(generation.sampled)
    for row, token, choice in zip(
        logits[len(generation.prompt) - 1 :], generation.tokens, generation.choices, strict=False
    ):
        if choice:
            expected = row.masked_fill(~torch.from_numpy(choice.allowed(len(row))), -torch.inf).log_softmax(0)[token]
            assert choice.log_probability == pytest.approx(float(expected), abs=1e-3)


def test_a_terse_call_has_no_spaces_and_keeps_accents():
    call = ToolCall(id="1", name="geo.find", arguments={"name": "São Brás", "near": [1, 2]})
    assert call_text(call) == 'geo.find{"name":"São Brás","near":[1,2]}'


def test_a_hosted_model_cannot_be_terse():
    with pytest.raises(InputError, match="only an hf: model"):
        open_model("openai:any", terse=True)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"training.json": "{}"}, "no adapter yet"),
        ({"ga/adapter_config.json": "{"}, r"adapter_config\.json: cannot be read"),
        ({"ga/adapter_config.json": "{}"}, "has no adapter_model"),
        ({"ga/adapter_config.json": "{}", "training.json": '{"format": 2}'}, "format 2"),
        ({"ga/adapter_config.json": "{}", "ga/adapter_model.safetensors": ""}, "one backbone"),
    ],
)
def test_a_bad_adapter_folder_is_explained(tmp_path, files, cause):
    (tmp_path / "ga").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        find_adapters(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "granite"])
def test_threads_get_what_each_would_alone_and_what_peft_computes(tokenizer, family):
    network = tiny(tokenizer, family)

    def play(model, seed):
        model, messages = model.sampled(temperature=1, seed=seed), asked("Buffer the roads. " * (8 + seed // 2))
        for _ in range(2):
            reply = for_role(model, ("ORC", "GA")[seed % 3 % 2]).complete(messages, tools=TOOLS[:1])
            messages += [reply.message, Message(role="tool", text="$s1")]
        return model.generations

    model = live_model(network, tokenizer)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda seed: play(model, seed), range(4)))
    model = live_model(network, tokenizer)
    for seed, generations in enumerate(together):
        assert [each.tokens for each in generations] == [each.tokens for each in play(model, seed)]
        check_against_peft(network, generations[-1])
    assert len({generations[0].tokens for generations in together}) > 1


@pytest.mark.slow
def test_an_update_voids_the_cache_and_a_timeout_harms_no_later_call(tokenizer):
    import torch

    network = tiny(tokenizer)
    model = for_role(live_model(network, tokenizer).sampled(temperature=1), "ga")
    with pytest.raises(ProviderError, match="time"):
        model.complete(asked("Go."), tools=TOOLS, timeout_s=0)
    model.complete(asked("Go."), tools=TOOLS[:1])
    with torch.no_grad():
        next(weight for name, weight in network.named_parameters() if "v_proj.lora_B.ga" in name).mul_(-5)
    model.complete(asked("Go."), tools=TOOLS[:1])
    check_against_peft(network, model.generations[-1])


@pytest.mark.slow
def test_a_saved_folder_plays_as_the_network_did(tokenizer, tmp_path):
    network, folder = tiny(tokenizer, base=tmp_path / "base"), tmp_path / "team"
    network.save_pretrained(folder)
    assert not find_adapters(folder).terse
    (folder / "training.json").write_text(json.dumps({"format": 1, "prompts": "terse"}))
    model = open_local(str(folder)).sampled(temperature=1)
    assert is_terse(model)
    assert not is_terse(for_role(model, "single"))
    for role in ("orc", "ga"):
        for_role(model, role).complete(asked("Go."), tools=TOOLS[:1])
        check_against_peft(network, model.generations[-1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "allowed"),
    [
        ('geo.buffer{"layer":"$roads","metres":250}', True),
        ('geo.buffer{"metres":250,"layer":"$flood"}', True),
        ('geo{"names":["São Brás",{"a":-1.5}]}', True),
        ("geo{}", True),
        ("stop{}", True),
        ('geo.buffer{"layer":"$roads"}', False),
        ('geo.buffer{"metres":2,"metres":2}', False),
    ],
)
def test_the_grammar_lets_a_model_write_the_tokens_that_it_learnt(tokenizer, text, allowed):
    import torch

    from aftermap.llm.local_sampling import Sampling
    from aftermap.llm.local_writing import Writing

    tokens, (span,) = Chat(tokenizer).terse_tokens(terse_turns([*asked("Go."), {"role": "assistant", "content": text}]))
    learnt = tokens[span.start :]
    matcher = live_model(tiny(tokenizer), tokenizer)._loaded.matcher(TOOLS, terse=True)
    writing = Writing([0], matcher, None, Sampling(), (), len(learnt), 0)
    while not writing.done:
        writing.choose(torch.eye(1, len(tokenizer))[0].roll(learnt[len(writing.reply)]))
    assert (writing.whole and writing.reply == learnt) == allowed


@pytest.mark.slow
def test_training_reads_the_templates_text_and_learns_only_good_replies(tokenizer):
    said = [("system", "GA"), ("user", "Go."), ("assistant", "bad{}"), ("user", "No."), ("assistant", "stop{}")]
    rows = [{"role": role, "content": text, "train": text != "bad{}"} for role, text in said]
    tokens, mask = tokens_and_mask(tokenizer, rows)
    assert tokens == tokenizer.encode(tokenizer.apply_chat_template(rows, tokenize=False).rstrip())
    assert tokenizer.decode([token for token, on in zip(tokens, mask, strict=True) if on]) == "stop{}<|im_end|>"
