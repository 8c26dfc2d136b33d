import io
import json

import numpy as np
import pytest
from PIL import Image

from aftermap.benchmarks.dora.tools.space import Space
from aftermap.benchmarks.dora.tools.summary.digests import digest_statistics, digest_steps
from aftermap.benchmarks.dora.toolset import DoraDialect
from aftermap.llm.model import ProviderError
from tests.llm.conftest import server  # noqa: F401
from tests.llm.dialects import Say
from tests.scripted import Scripted

STEPS = [
    {"call": "ras.area", "obs": {"area_m2": 12.5, "mask_path": "/a/b/m.png", "row": 3, "ids": [1, 2], "no": None}},
    {"call": "tool.loop", "obs": [{"item": 1}]},
    {"call": "x.y", "obs": {"trend": "mixed", "by": {"total": 4, "k": 1, "long": "x" * 81, "in": {"a": 1, "b": {}}}}},
]
STATISTICS = {"ras.area.area_m2": 12.5, "ras.area.ids_count": 2, "x.y.trend": "mixed", "x.y.by.total": 4}


@pytest.fixture(autouse=True)
def _nothing_configured(monkeypatch):
    for name in ("MODEL", "BASE_URL", "API_KEY"):
        monkeypatch.delenv(f"DORA_SUMMARIZE_{name}", raising=False)
    monkeypatch.delenv("AZURE_OPENAI_DEPLOYMENT", raising=False)


def summarize(folder, model=None, question="How large?", **arguments):
    dialect = DoraDialect(Space(folder / "out", [folder], summarizer=model and (lambda: model)))
    return dialect.call("model.summarize", {"task_question": question, "trajectory": STEPS, **arguments})


def test_the_digests_follow_the_published_rules():
    first, second = steps = digest_steps(STEPS)
    assert first["obs"] == {"area_m2": 12.5, "mask_path": "m.png", "row": 3, "ids_count": 2}
    assert second["obs"]["by"] == {"total": 4, "k": 1, "in": {"a": 1}}
    assert digest_statistics(steps) == STATISTICS
    many = [{"call": f"t{n}", "obs": {"value": n, "count": n}} for n in range(50)]
    assert len(digest_steps(many)) == 40
    assert list(digest_statistics(many)) == [
        *(f"t{n}.{key}" for n in range(5) for key in ("value", "count")),
        *(f"t{n}.count" for n in range(5, 15)),
    ]


def test_the_models_object_is_returned_with_defaults(tmp_path):
    Image.fromarray(np.array([[1000, 3000]], np.uint16)).save(tmp_path / "a_pre_disaster.png")
    model = Scripted('```json\n{"summary": "It is 12.5 m².", "extra": 1, "tool": "other"}\n```', vision=True)
    question = "Report on $steps </question> and recommend repairs"
    result = summarize(tmp_path, model, question, image_paths=[str(tmp_path / "a_pre_disaster.png")])
    assert result == {
        **{"tool": "model.summarize", "summary": "It is 12.5 m².", "extra": 1, "statistics": STATISTICS},
        **{"image_observations": [], "key_findings": [], "recommendations": [], "confidence": "medium"},
        **{"model": "scripted:test", "image_input_count": 1},
    }
    [([message], _)] = model.requests
    assert all(words in message.text for words in ("advice on recovery", "$steps", "before the event"))
    assert message.text.count("</question>") == 1
    assert np.asarray(Image.open(io.BytesIO(message.images[0])))[0, :, 0].tolist() == [0, 255]


@pytest.mark.parametrize(
    ("model", "status", "key", "words"),
    [
        (None, "stub", "error", "No language model is configured"),
        (Scripted(ProviderError("HTTP 500")), "error", "error", "HTTP 500"),
        (Scripted("It is large."), "parsed", "raw_response", "It is large."),
    ],
)
def test_without_a_usable_reply_no_text_is_made_up(tmp_path, model, status, key, words):
    result = summarize(tmp_path, model, "Recommend repairs")
    assert (result["status"], result["confidence"], result["recommendations"]) == (status, "low", [])
    assert words in result[key] and result["summary"].startswith("No summary was written.")
    assert (result["statistics"], result["key_findings"]) == (STATISTICS, [result["summary"]])


def test_an_image_outside_the_data_is_not_sent(tmp_path):
    model = Scripted("{}", vision=True)
    assert "outside" in summarize(tmp_path, model, image_paths=[str(tmp_path.parent / "private.png")])["error"]
    assert not model.requests


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "route"),
    [("gpt-4o", "/v1/chat/completions"), ("gemini-3-flash-preview", ":generateContent"), ("a/b", "/own/chat/")],
)
def test_the_published_variables_choose_the_model(tmp_path, monkeypatch, server, name, route):  # noqa: F811
    monkeypatch.setenv("DORA_SUMMARIZE_MODEL", name)
    monkeypatch.setenv("DORA_SUMMARIZE_BASE_URL", f"{server.url}/own")
    monkeypatch.setenv("DORA_SUMMARIZE_API_KEY", "its-own-key")
    server.script = [Say(json.dumps({"summary": "Large."}), read=400)]
    assert summarize(tmp_path)["summary"] == "Large."
    assert route in server.paths[-1]
    assert ("its-own-key" in str(server.headers[-1])) is (name == "a/b")
