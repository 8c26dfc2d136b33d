import json

import pytest

from aftermap.benchmarks.speakers import open_speaker, read_config
from aftermap.llm import failures, remote
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say
from tests.llm.servers import QUESTION, SLOW

HOSTED = [("azure", "gpt-4o"), ("gemini", "gemini-2.5-flash")]


def speaker(folder, provider, model, **agent):
    # Models are opened once for each config, and each test has a server of its own.
    config = {"name": folder.name, "provider": provider, "model": model, "agent": agent}
    (folder / "model.json").write_text(json.dumps(config), encoding="utf-8")
    return open_speaker(read_config(str(folder / "model.json")), free_text=True)


@pytest.mark.usefixtures("server")
@pytest.mark.parametrize(("provider", "model"), HOSTED)
def test_a_config_may_wait_longer_than_our_own_limits(tmp_path, monkeypatch, provider, model):
    monkeypatch.setattr(remote, "_HOSTED_SILENCE_S", 1e-9)
    monkeypatch.setattr(remote, "_DEFAULT_TIMEOUT_S", 1e-9)
    reply = speaker(tmp_path, provider, model).complete(QUESTION)
    assert (reply.message.text, reply.usage.retries) == ("Hello.", 0)


def test_a_request_past_its_timeout_is_sent_again(server, tmp_path):  # noqa: F811
    model = speaker(tmp_path, *HOSTED[0], request_timeout_s=0.5)
    server.script = [SLOW, Say("Back.")]
    reply = model.complete(QUESTION)
    assert reply.message.text == "Back."
    assert 1 <= reply.usage.retries <= failures.MAX_RETRIES


@pytest.mark.usefixtures("server")
def test_gemini_has_no_request_timeout(tmp_path):
    assert speaker(tmp_path, *HOSTED[1], request_timeout_s=1e-9).complete(QUESTION).message.text == "Hello."
