import json

import pytest

import aftermap
from tests.llm.dialects import Say
from tests.llm.servers import KEY, NATIVE, Raw
from tests.village import write_village


@pytest.mark.parametrize("agent", ["react", "plan", "team"])
@pytest.mark.parametrize("name", [*NATIVE[1:], "openai:gemini-3-flash-preview"])
@pytest.mark.slow
def test_an_agents_requests_keep_the_rules_and_an_outage_is_counted_apart(server, tmp_path, monkeypatch, agent, name):
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))
    (tmp_path / "event").mkdir()
    write_village(tmp_path / "event")
    server.script = [Say(calls=[("no_such_tool", {})] * 2, signed=True), Say("Hm."), Raw(401, f"Revoked: {KEY}")]
    aftermap.ask("How many people are flooded?", tmp_path / "event", agent=agent, model=name, out=tmp_path / "out")
    evidence = next((tmp_path / "out").rglob("evidence.json")).read_text(encoding="utf-8")
    # Only a request that keeps the rules uses up the script.
    assert len(server.requests) == 3
    assert json.loads(evidence)["agent"]["failure"] == "provider"
    assert KEY not in evidence
