import pytest

from aftermap.core.errors import InputError
from aftermap.llm.model import Message, ProviderError
from aftermap.llm.opening import open_model
from tests.llm.dialects import Chat, Say
from tests.llm.servers import KEY, QUESTION, Raw, spec

# About 10,000 tokens.
LONG = [Message(role="user", text="The river rose again. " * 2000)]


@pytest.mark.parametrize("name", ["gpt-4o", "opnai:gpt-4o", "openai:", ""])
def test_an_unknown_name_lists_the_providers(server, name):
    with pytest.raises(InputError, match=r"PROVIDER:NAME.*anthropic"):
        open_model(name)


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [
        ("anthropic:claude", "ANTHROPIC_API_KEY", ""),
        ("gemini:gemini", "GEMINI_API_KEY", ""),
        ("openrouter:a/b", "OPENROUTER_API_KEY", " "),
        ("azure:mine", "AZURE_OPENAI_API_KEY", ""),
        ("openai:gpt-4o", "OPENAI_API_KEY", f"{KEY}\nmore"),
        ("openai:gpt-4o", "OPENAI_BASE_URL", "127.0.0.1:port"),
    ],
)
def test_a_missing_or_bad_setting_is_named(server, monkeypatch, name, variable, value):
    monkeypatch.delenv("GOOGLE_API_KEY")
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=variable) as raised:
        open_model(name)
    assert KEY not in str(raised.value)
    assert not server.paths


def test_a_compatible_server_needs_no_key(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert open_model("openai:local").complete(QUESTION).message.text == "Hello."


@pytest.mark.parametrize("name", ["ollama:a", "vllm:a", "llamacpp:a"])
def test_other_providers_keys_stay_at_home(server, name):
    open_model(name).complete(QUESTION)
    assert server.paths[-1] == "/v1/chat/completions"
    assert KEY not in str(server.headers)


def test_ollama_host_needs_no_scheme(server, monkeypatch):
    monkeypatch.delenv("OLLAMA_BASE_URL")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{server.server_port}")
    assert open_model("ollama:a").complete(QUESTION).message.text == "Hello."


def test_azure_with_and_without_a_version(server, monkeypatch):
    open_model("azure:mine").complete(QUESTION)
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    open_model("azure:mine").complete(QUESTION)
    versioned = "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert server.paths == ["/openai/v1/chat/completions", versioned]
    assert server.headers[1]["api-key"] == KEY


# List prices in dollars a million tokens, in and out.
@pytest.mark.parametrize(
    ("name", "prices"),
    [
        ("openai:gpt-4o", (2.5, 10)),
        ("anthropic:claude-sonnet-4-5", (3, 15)),
        ("gemini:gemini-2.5-flash", (0.3, 2.5)),
        ("openai:unheard-of", None),
        ("vllm:gpt-4o", None),
    ],
)
def test_tokens_and_cost(server, name, prices):
    usage = open_model(name).complete(QUESTION).usage
    assert (usage.input_tokens, usage.output_tokens) == (1000, 100)
    assert usage.cost_usd == (prices and pytest.approx((1000 * prices[0] + 100 * prices[1]) / 1e6))


def test_openrouters_own_bill_is_used(server):
    body = Chat.reply({"model": "a/b"}, Say("Hello."), 1)
    body["usage"]["cost"] = 0.125
    server.script = [Raw(200, body)]
    assert open_model("openrouter:a/b").complete(QUESTION).usage.cost_usd == 0.125


OLLAMA = {
    "/api/show": {"capabilities": ["tools", "vision"], "model_info": {"llama.context_length": 131072}},
    "/api/ps": {"models": [{"name": "b:latest", "context_length": 512}, {"name": "a:latest", "context_length": 8192}]},
}
LISTED = {"/v1/models": {"data": [{"id": "a", "max_model_len": 20000}]}}
PROPS = {"/props": {"default_generation_settings": {"n_ctx": 6000}, "modalities": {"vision": True}}}


@pytest.mark.parametrize(
    ("name", "pages", "expected"),
    [
        ("ollama:a", OLLAMA, (8192, True)),
        ("ollama:c", OLLAMA, (4096, True)),
        ("ollama:llama3.1", {}, (4096, False)),
        ("ollama:a", {"/api/show": {"parameters": 'stop "x"\nnum_ctx    12000'}}, (12000, False)),
        ("vllm:a", LISTED, (20000, False)),
        ("vllm:a", {"/v1/models": [1]}, (8192, False)),
        ("openai:a", LISTED, (20000, False)),
        ("llamacpp:a", PROPS, (6000, True)),
        ("openai:gpt-4o", {}, (128000, True)),
    ],
)
def test_context_and_vision_are_what_is_served(server, name, pages, expected):
    server.pages = pages
    model = open_model(name)
    assert (model.context_tokens, model.vision) == expected


def test_an_override_cannot_exceed_what_is_served(server):
    server.pages = OLLAMA
    model = open_model("ollama:a", context_tokens=5000, vision=False)
    assert (model.context_tokens, model.vision) == (5000, False)
    with pytest.raises(InputError, match=r"8,192.*OLLAMA_CONTEXT_LENGTH"):
        open_model("ollama:a", context_tokens=32768)


@pytest.mark.parametrize(("name", "read"), [("ollama:a", 4096), ("ollama:a", 300), ("openai:a", 4096)])
def test_a_silently_cut_prompt_is_an_error(server, name, read):
    server.script = [Say("Confident.", read=read)]
    with pytest.raises(ProviderError, match=f"read only {read:,} tokens"):
        open_model(name).complete(LONG)


def test_a_whole_prompt_is_not_taken_for_a_cut_one(server):
    server.script = [Say("Fine.", read=10_000), Say("Cached.", read=5), Say("No tools here.", read=1100)]
    model = open_model("ollama:a", context_tokens=32768)
    assert [model.complete(LONG).message.text for _ in range(2)] == ["Fine.", "Cached."]
    tools = [spec("find", "Finds a place. " * 2000)]
    assert open_model("openai:a").complete(QUESTION, tools=tools).message.text == "No tools here."
