"""What commit 7da38e1 offered and saved still works.

That commit printed `surface.txt` and wrote `saved/`, on the cells of tests/village.py. Since then the folder's path was
replaced by `/saved`, and two large outputs were removed. Later code never writes `saved/` again.
"""

import json
import shutil
from pathlib import Path

import pytest

import aftermap
from tests.builders import write_raster
from tests.released.surface import REQUIRED, surface
from tests.village import about

HERE = Path(__file__).parent


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(HERE / "saved", tmp_path / "saved")


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def keys(document, above=""):
    """Of a document and of the objects within it, but not within lists."""
    members = document.items() if isinstance(document, dict) else ()
    return {name for key, value in members for name in (f"{above}/{key}", *keys(value, f"{above}/{key}"))}


def test_every_released_name_remains_and_none_needs_more_than_it_did():
    released, now = set((HERE / "surface.txt").read_text(encoding="utf-8").splitlines()), set(surface())
    assert {line for line in released - now if line.removesuffix(REQUIRED) not in now} == set()
    for line in (line for line in now - released if line.endswith(REQUIRED)):
        owner = line.split(" -")[0].split(" argument")[0] if line.startswith("aftermap") else " ".join(line.split()[:2])
        assert owner not in released, line


def test_its_event_file_and_plan_give_the_same_answer(saved):
    result = aftermap.run(saved / "plan.json", saved / "event")
    assert result.figures["people"].value == about(10 + 20)
    assert keys(read(saved / "ran" / "answer.json")) <= keys(result.to_dict())


def test_an_answer_keeps_its_keys(saved):
    answer = aftermap.ask("How many people are in the flood?", saved / "event")
    assert answer.value == about(10 + 20)
    assert keys(read(saved / "asked" / "answer.json")) <= keys(answer.to_dict())


@pytest.mark.parametrize(
    ("folder", "removed"),
    [("ran", []), ("asked", []), pytest.param("assessed", ["layers.gpkg", "report.html"], marks=pytest.mark.slow)],
)
def test_its_folders_verify(saved, folder, removed):
    verification = aftermap.verify(saved / folder)
    assert sorted(verification.differences) == [f"{name}: is missing." for name in removed]
    assert verification.steps > 1


@pytest.mark.slow
def test_a_later_assessment_is_compared_with_its_summary(saved):
    write_raster(saved / "event" / "model.tif", [[1.5, 0, 0, float("nan")]], nodata=float("nan"))
    later = aftermap.assess(saved / "event", since=saved / "assessed").to_dict()
    change = later["since"]["figures"]["people_exposed"]
    assert (change["earlier"]["value"], change["difference"]) == (about(10 + 20), about(-20))
    assert keys(read(saved / "assessed" / "summary.json")) <= keys(later)
