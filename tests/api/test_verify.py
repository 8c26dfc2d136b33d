import json
import shutil

import geopandas
import pytest

import aftermap
from tests.builders import write_raster
from tests.village import write_village


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("verify")
    aftermap.assess(write_village(root / "in"), out=root / "out")
    return root


@pytest.fixture
def root(original, tmp_path):
    """A copy of a run with its inputs, so every test also shows that they can move together."""
    return shutil.copytree(original, tmp_path / "moved")


def edit(path, change):
    document = json.loads(path.read_text(encoding="utf-8"))
    change(document)
    path.write_text(json.dumps(document), encoding="utf-8")


def found(root):
    verification = aftermap.verify(root / "out")
    assert verification.ok == (not verification.differences)
    return "\n".join(verification.differences)


def test_an_untouched_run_verifies(root):
    edit(root / "out" / "summary.json", lambda _: None)
    assert found(root) == ""


def test_a_changed_input_is_named_with_the_steps_it_moves(root):
    write_raster(root / "in" / "population.tif", [[15, 20, 30, 40]])
    differences = found(root)
    assert "population.tif has changed" in differences
    assert "Step 'people'" in differences
    assert "Step 'area'" not in differences


def test_a_missing_input_is_named(tmp_path):
    aftermap.run("flood", write_village(tmp_path / "in"), out=tmp_path / "out")
    (tmp_path / "in" / "roads.gpkg").unlink()
    assert "roads.gpkg is missing" in found(tmp_path)


def test_an_edited_figure_is_named(root):
    edit(root / "out" / "summary.json", lambda summary: summary["figures"]["people_exposed"].update(value=31))
    assert "people_exposed.value was recorded as 31" in found(root)


def test_an_edited_step_is_named(root):
    def change(evidence):
        next(step for step in evidence["steps"] if step["id"] == "roads")["output"]["exposed"]["value"] = 9

    edit(root / "out" / "evidence.json", change)
    assert "Step 'roads' (exposure)" in found(root)


def test_an_edited_report_is_named(root):
    (root / "out" / "report.html").write_text("All is well.", encoding="utf-8")
    assert "report.html" in found(root)


def test_the_cache_is_not_trusted(root, monkeypatch):
    monkeypatch.setattr("aftermap.plans.cache.Cache.default", lambda: pytest.fail("the cache was opened"))
    assert found(root) == ""


def test_a_folder_without_evidence_is_bad_input(tmp_path):
    with pytest.raises(aftermap.InputError, match=r"evidence\.json"):
        aftermap.verify(tmp_path)


def test_a_run_on_geodataframes_verifies_without_the_cache(village, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERMAP_CACHE", str(tmp_path / "cache"))
    west = geopandas.read_file(village / "zones.gpkg").iloc[:1]
    result = aftermap.run("flood", village / "population.tif", layers={"flood": west}, out=tmp_path / "out")
    assert result.figures["people_exposed"].value == pytest.approx(30, rel=1e-4)
    shutil.rmtree(tmp_path / "cache")
    assert found(tmp_path) == ""


def test_a_run_that_used_no_layer_verifies(village, tmp_path):
    plan = {"steps": [{"id": "needs", "tool": "needs", "args": {"people": 10}}], "answer": {"water": "$needs.water"}}
    assert aftermap.run(plan, village, out=tmp_path / "out").figures["water"].value == 150
    assert found(tmp_path) == ""
