import time
import traceback

import pytest

from aftermap.llm import remote
from aftermap.llm.model import ProviderError
from aftermap.llm.opening import open_model
from tests.llm.dialects import Say
from tests.llm.servers import CUT, KEY, NATIVE, QUESTION, SLOW, Raw

pytestmark = pytest.mark.parametrize("name", [*NATIVE, "openrouter:meta/llama"])


@pytest.mark.slow
def test_passing_faults_are_retried_and_counted(server, name):
    server.script = [Raw(429), Raw(500), Raw(529), CUT, Say("Back.")]
    reply = open_model(name).complete(QUESTION)
    assert (reply.message.text, reply.usage.retries, reply.usage.requests) == ("Back.", 4, 1)
    assert len(server.requests) == 5


def test_each_wait_is_told(server, name):
    server.script, told = [Raw(429), Say("Back.")], []
    open_model(name, on_wait=told.append).complete(QUESTION)
    assert [line.partition(" in ")[0] for line in told] == [f"{name}: HTTP 429; retry 1 of 5"]


def test_malformed_bodies_are_retried(server, name):
    page = Raw(200, b"<html>", {"Content-Type": "text/html"})
    server.script = [Raw(200, b"\xff{"), page, Raw(200, {}), Raw(200, [1]), Raw(200, b""), Say("Back.")]
    reply = open_model(name).complete(QUESTION)
    assert (reply.message.text, reply.usage.retries) == ("Back.", 5)


def test_a_lasting_fault_gives_the_providers_reason(server, name):
    server.script = [Raw(503, "Down for repairs.")]
    with pytest.raises(ProviderError, match="after 6 tries: HTTP 503: Down for repairs"):
        open_model(name).complete(QUESTION)


@pytest.mark.parametrize("status", [400, 401, 404])
def test_a_refusal_is_final_and_hides_the_key(server, name, status):
    server.script = [Raw(status, f"No good: {KEY}")]
    with pytest.raises(ProviderError, match=f"HTTP {status}: No good") as raised:
        open_model(name).complete(QUESTION)
    assert len(server.requests) == 1
    assert KEY not in "".join(traceback.format_exception(raised.value))


def test_retry_after_is_obeyed_within_the_time_allowed(server, name, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.script = [Raw(429, headers={"Retry-After": 7}), Raw(429, headers={"Retry-After": 90})]
    with pytest.raises(ProviderError, match="wait of 90 s"):
        open_model(name).complete(QUESTION, timeout_s=60)
    assert waits == [7]


def test_silence_ends_at_the_time_allowed(server, name):
    server.script = [SLOW]
    with pytest.raises(ProviderError, match="did not answer in time"):
        open_model(name).complete(QUESTION, timeout_s=0.1)


def test_a_lost_request_is_sent_again(server, name, monkeypatch):
    model = open_model(name)
    model.complete(QUESTION)
    monkeypatch.setattr(remote, "_HOSTED_SILENCE_S", 0.4)
    server.script = [SLOW, Say("Back.")]
    reply = model.complete(QUESTION)
    assert reply.message.text == "Back."
    assert reply.usage.retries >= 1
