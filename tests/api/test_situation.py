"""The parts of a situation report that `assess` adds: needs, the comparison with an earlier run, a model's prose."""

import json
import shutil

import numpy as np
import pytest
import shapely

import aftermap
from aftermap.api.saving import saving
from aftermap.core.files import write_json
from aftermap.llm.model import ProviderError
from aftermap.reports.composing import compose
from aftermap.reports.document import Bullets
from aftermap.reports.prose import plain
from aftermap.reports.summary import Summary
from tests.builders import write_features, write_raster
from tests.scripted import Scripted
from tests.village import about

HALVES = [shapely.box(0, -100, 200, 0), shapely.box(200, -100, 400, 0)]


def hamlet(folder, depths=(1.5, 0.4, 0, 0), people=(10, 20, 30, 40), names=("West", "East"), codes=("0101", "NA")):
    folder.mkdir()
    write_raster(folder / "flood_depth.tif", [depths], nodata=np.nan)
    write_raster(folder / "population.tif", [people])
    write_features(folder / "zones.gpkg", HALVES, name=list(names), code=list(codes))
    return folder


def blocks(result, section):
    document = compose(Summary(**result.to_dict()), result._run.evidence)
    return next(each.blocks for each in document.sections if each.id == section)


def highlights(result):
    return [plain(item) for block in blocks(result, "highlights") if isinstance(block, Bullets) for item in block.items]


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    """Its layers, and its results as the first release wrote them."""
    root = tmp_path_factory.mktemp("monday")
    result = aftermap.assess(hamlet(root / "in"))
    summary = {key: value for key, value in result.to_dict().items() if key not in ("since", "prose", "observed")}
    with saving(root / "out", result._run.evidence) as staging:
        write_json(staging / "summary.json", summary)
    return root


def since(monday, *data, **options):
    return aftermap.assess(*data, since=monday / "out", **options).to_dict()["since"]


def test_needs_are_sphere_amounts_for_the_exposed(monday):
    result = aftermap.assess(monday / "in", settings={"needs_days": 2, "needs_share_pct": 50})
    figures = result.figures
    assert (figures["needs_water_l"].value, figures["needs_water_l"].evidence) == (about(15 * 15 * 2), "needs")
    assert figures["needs_covered_space_m2"].value == about(15 * 3.5)
    whom, caution, *_ = blocks(result, "needs")
    assert "for 15 people: 50% of those who live on flooded ground, for 2 days" in plain(whom.text)
    assert plain(caution.text).startswith("Exposed is not displaced.")


def test_differences_are_traced_to_both_runs_and_zones_match_by_code(monday, tmp_path):
    tuesday = hamlet(tmp_path / "in", depths=(1.5, 0.4, 0.4, 0), names=("East", "West"))
    result = aftermap.assess(tuesday, since=monday / "out")
    change = result.to_dict()["since"]
    people = change["figures"]["people_exposed"]
    assert (people["earlier"]["value"], people["now"]["value"], people["difference"]) == about((30, 60, 30))
    assert people["earlier"]["evidence"] == people["now"]["evidence"] == "people"
    outputs = json.loads((monday / "out" / "evidence.json").read_text(encoding="utf-8"))["outputs"]
    assert change["earlier"]["summary_hash"] == outputs["summary.json"]
    by_code = {zone["code"]: zone["figures"]["people_exposed"]["difference"] for zone in change["zones"]}
    assert by_code == pytest.approx({"0101": 0, "NA": 30}, abs=0.01)
    assert any("people exposed +30" in line for line in highlights(result))


def test_cloud_is_not_taken_for_a_receding_flood(monday, tmp_path):
    tuesday = hamlet(tmp_path / "in", depths=(1.5, np.nan, 0.4, 0), codes=("0101", "NA"))
    result = aftermap.assess(tuesday, since=monday / "out")
    change = result.to_dict()["since"]
    assert change["figures"]["people_exposed"]["difference"] is None
    assert change["figures"]["people_unobserved"]["difference"] == about(20)
    assert [zone["figures"]["people_exposed"]["difference"] for zone in change["zones"]] == [None, about(30)]
    assert any("ground not observed differs" in warning for warning in result.warnings)


def test_another_population_or_setting_withholds_only_what_rests_on_it(monday, tmp_path):
    change = since(monday, hamlet(tmp_path / "in", people=(1, 2, 3, 4), codes=("0101", "7")))
    assert "population source differs" in change["figures"]["needs_taps"]["withheld"]
    assert change["figures"]["affected_area_km2"]["difference"] == 0
    assert [zone["code"] for zone in change["zones"]] == ["0101"]
    assert any("no match by code" in caution for caution in change["cautions"])
    figures = since(monday, monday / "in", settings={"min_depth_m": 0.45})["figures"]
    assert "min_depth_m (0.1 then, 0.45 now)" in figures["people_exposed"]["withheld"]
    figures = since(monday, monday / "in", settings={"needs_days": 1})["figures"]
    assert (figures["people_exposed"]["difference"], figures["needs_water_l"]["difference"]) == (0, None)


def test_another_area_or_hazard_is_not_compared(monday, tmp_path):
    area = write_features(tmp_path / "area.gpkg", HALVES[:1])
    change = since(monday, monday / "in", area)
    assert all("assessed area differs" in figure["withheld"] for figure in change["figures"].values())
    change = since(monday, write_features(tmp_path / "landslide.gpkg", HALVES[:1]))
    assert ("another hazard" in change["declined"], change["figures"]) == (True, {})


def test_a_summary_alone_is_compared_with_a_caution_and_no_summary_is_an_error(monday, tmp_path):
    with pytest.raises(aftermap.InputError, match=r"holds no summary\.json"):
        aftermap.assess(monday / "in", since=tmp_path)
    shutil.copy(monday / "out" / "summary.json", tmp_path)
    change = aftermap.assess(monday / "in", since=tmp_path).to_dict()["since"]
    assert change["figures"]["people_exposed"]["difference"] == 0
    assert "settings are unchecked" in change["cautions"][0]


@pytest.fixture
def written_by(monday, monkeypatch):
    def assess(model):
        monkeypatch.setattr("aftermap.api.assessing.open_chosen", lambda *_: model)
        return aftermap.assess(monday / "in", model=model.name)

    return assess


def test_a_model_writes_placeholders_and_is_named(written_by):
    model = Scripted(
        "Some 35 people are wet.", "- {people_exposed} people are exposed, most in {top_zone}.\n2. 70 people are not."
    )
    result = written_by(model)
    assert highlights(result)[:2] == ["30 people are exposed, most in West. †", "70 people are not. †"]
    bullets, note = blocks(result, "highlights")
    assert bullets.items[0][0].step == "people"
    assert "language model (scripted:test)" in plain(note.text)
    assert not any("West" in message.text for message in model.requests[0][0])


@pytest.mark.parametrize(
    "reply",
    [
        "{people_exposed} in 777 houses.",
        "{people_exposed}, or a third of the town.",
        "{people_exposed}, thousands of them children.",
        "{people_drenched} are exposed.",
        "{people_exposed} are dead.",
        "All is well.",
        "",
        ProviderError("No connection."),
    ],
)
def test_a_model_that_invents_or_fails_gives_way_to_the_templates(written_by, reply):
    result = written_by(Scripted(reply))
    assert highlights(result)[0] == "An estimated 30 people live on flooded ground, with the most in West (30)."
    (warning,) = (each for each in result.warnings if "templates" in each)
    assert "777" not in warning
