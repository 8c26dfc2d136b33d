"""Every row of docs/benchmarks.md, run on a generated scene."""

import re
from functools import cache
from pathlib import Path

import pytest

import aftermap
from tests.coverage import scenes
from tests.coverage.known import KNOWN

DOCS = Path(__file__).parents[2] / "docs"
GEODISASTER = [
    "deforestation/forest_loss_detection",
    "deforestation/area_estimation",
    "deforestation/change_window_estimation",
    "deforestation/false_positive_rejection",
    "deforestation/baseline_canopy_assessment",
    "deforestation/multi_year_loss_attribution",
    "deforestation/cross_modal_concordance",
    "deforestation/severity_proxy_numeric",
    "multi_hazard/wildfire/A",
    "multi_hazard/wildfire/B",
    "multi_hazard/wildfire/C",
    "multi_hazard/wildfire/D",
    "multi_hazard/deforestation/A",
    "multi_hazard/deforestation/B",
    "multi_hazard/deforestation/C",
    "multi_hazard/deforestation/D",
    "multi_hazard/urban_expansion/A",
    "multi_hazard/urban_expansion/B",
    "multi_hazard/urban_expansion/C",
    "multi_hazard/urban_expansion/D",
    "multi_hazard/drought/A",
    "multi_hazard/drought/B",
    "multi_hazard/drought/C",
    "multi_hazard/drought/D",
    "multi_hazard/air_pollution/A",
    "multi_hazard/air_pollution/B",
    "multi_hazard/air_pollution/C",
    "multi_hazard/air_pollution/D",
    "xbd_damage/XBD-Q1",
    "xbd_damage/XBD-Q2",
    "xbd_damage/XBD-Q3",
    "xbd_damage/XBD-Q4",
    "xbd_damage/XBD-Q5",
    "xbd_damage/XBD-Q7",
    "xbd_damage/XBD-Q8",
    "routing/nearest_shelter",
    "routing/fastest_safest",
    "routing/visual_overlay",
    "sen1_flood/A",
    "sen1_flood/B",
    "sen1_flood/C",
    "sen1_flood/D",
    "sen1_flood/E",
]
DORA = ["t1", "t2", "t3", "t4", "t5"]
ROW = re.compile(r"^\| `(.+?)` \| .+? \| \[\w+\]\((.+?)\)(.*?) \| (.+) \|$", re.MULTILINE)
ROWS = ROW.findall((DOCS / "benchmarks.md").read_text(encoding="utf-8"))
CAUSES = ("deforestation", "harvest", "water", "burn", "agriculture", "no_change")


@pytest.fixture(scope="module")
def answer(tmp_path_factory):
    @cache
    def event(draw):
        folder = tmp_path_factory.mktemp(draw.__name__)
        draw(scenes.Scene(folder))
        return aftermap.load(folder)

    @cache
    def run(plan, draw, **settings):
        result = aftermap.run(DOCS / plan, event(draw), settings=settings)
        return {name: figure.value for name, figure in result.figures.items()}

    return run


def matches(found, known):
    """Of a row, only the columns that are known. Reprojection moves an edge by up to a millimetre."""
    if isinstance(known, dict):
        return all(matches(found[name], value) for name, value in known.items())
    if isinstance(known, list):
        return len(found) == len(known) and all(map(matches, found, known))
    if isinstance(known, bool | str):
        return type(found) is type(known) and found == known
    return found == pytest.approx(known, rel=1e-5, abs=0 if known else 1e-6)


def test_the_table_has_every_type_and_dimension_once():
    assert len(set(GEODISASTER)) == 43
    assert [row[0] for row in ROWS] == GEODISASTER + DORA


def test_every_plan_file_is_in_the_table():
    assert {DOCS / row[1] for row in ROWS} == set((DOCS / "plans").iterdir())


@pytest.mark.parametrize(("question", "plan", "settings", "fields"), ROWS, ids=[row[0] for row in ROWS])
def test_a_row_gives_the_known_answer(answer, question, plan, settings, fields):
    draw, known = KNOWN[question]
    unfiltered = {"speckle_window": 1} if draw is scenes.radar_chip else {}
    found = answer(plan, draw, **dict(re.findall(r"`(\w+)=(.+?)`", settings)), **unfiltered)
    wrong = {
        name: (found[name], known[name])
        for name in re.findall(r"`(\w+)`", fields)
        if not matches(found[name], known[name])
    }
    assert not wrong


@pytest.mark.parametrize(
    ("draw", "settings", "cause"),
    [
        (scenes.clearing, {}, "deforestation"),
        (scenes.clearing, {"min_canopy": "90 %"}, "harvest"),
        (scenes.clearing, {"year": 2018, "strong_ndvi": "0.1 NDVI", "strong_vh": "-1 dB"}, "deforestation"),
        (scenes.clearing, {"year": 2018, "water_vv": "-8.2 dB"}, "water"),
        (scenes.clearing, {"year": 2018}, "agriculture"),
        (scenes.scorched, {"burn_nbr": "0.3 NBR"}, "no_change"),
    ],
)
def test_each_rule_names_its_cause_alone(answer, draw, settings, cause):
    found = answer("plans/forest_cause.toml", draw, **settings)
    assert [name for name in CAUSES if found[name]] == [cause]


def test_a_year_without_loss_is_no_deforestation(answer):
    found = answer("plans/forest_loss_evidence.toml", scenes.scorched)
    assert (found["deforestation"], found["loss_ha"], "ndvi_drop" in found) == (False, 0, False)


def test_a_named_layer_without_a_role_is_not_called_unused(tmp_path):
    scenes.wildfire(scenes.Scene(tmp_path))
    warnings = " ".join(aftermap.run(DOCS / "plans/area_agreement.toml", tmp_path).warnings)
    assert "asks for @second" in warnings
    assert "not used" not in warnings
