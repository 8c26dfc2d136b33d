import pytest

import aftermap


@pytest.mark.slow
def test_a_real_models_answer_rests_on_its_steps(data, tmp_path):
    """Holds however well the model does."""
    ahr, out = data / "ahr-flood-2021", tmp_path / "out"
    answer = aftermap.ask(
        "How many people are in the flood?",
        ahr / "flood.geojson",
        ahr / "population.tif",
        agent="react",
        model="hf:ibm-granite/granite-4.0-350m",
        settings={"max_steps": 5, "max_seconds": 90},
        out=out,
    )
    document = answer.to_dict()
    assert answer.status in ("answered", "refused", "failed")
    assert document["agent"]["usage"]["output_tokens"] > 0
    assert bool(answer.figures) == (answer.status == "answered")
    assert {figure.evidence for figure in answer.figures.values()} <= {step["id"] for step in document["evidence"]}
    # It computes each step again, and compares every figure with its step's.
    assert aftermap.verify(out).ok
