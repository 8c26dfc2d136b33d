import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.text import Text
from PIL import Image

import aftermap
from aftermap.agents.builtin.picturing import wish_in
from aftermap.core.errors import NotApplicableError
from aftermap.grid.frames import Frame
from aftermap.layers.table import Table
from aftermap.plans.evidence import Figure
from aftermap.reports.choosing import choose
from aftermap.reports.figures.chart_themes import ranking_chart
from aftermap.reports.gathering import gather
from aftermap.reports.maps import fonts
from aftermap.reports.maps.damage_theme import damage_map
from aftermap.reports.maps.description import Fill, Lines, Map, Names
from aftermap.reports.maps.layout import lay_out
from aftermap.reports.maps.render import compose, render
from aftermap.reports.maps.route_theme import route_map
from aftermap.reports.maps.zone_theme import zone_map
from aftermap.reports.maps.zone_values import from_summary
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary, ZoneRow
from aftermap.sources.demo_town import write_demo_event
from tests.builders import features, line

SUMMARY = Summary(event="Valley", hazard="flood", figures={})


def words(description):
    return [x.get_text() for x in compose(description, dpi=72)[0].figure.artists if isinstance(x, Text)]


@pytest.mark.parametrize(
    ("place", "country"), [((7, 50.5), "Germany"), ((90.4, 23.8), "Bangladesh"), ((178, -17.8), "Fiji")]
)
def test_the_locator_names_the_country(place, country):
    assert country in words(Map(title="", focus=np.array([shapely.Point(place).buffer(0.05)])))


def test_an_image_has_no_locator():
    assert "Natural" not in " ".join(words(Map(title="", frame=Frame(True), focus=np.array([shapely.box(0, 0, 9, 9)]))))


def test_an_unobserved_zone_is_hatched_and_not_ranked_as_zero():
    def row(name, people, observed):
        figures = {"people_exposed": (people, "people"), "observed_pct": (observed, "%")}
        return ZoneRow(name=name, figures={k: Figure(value=v, unit=u, evidence="") for k, (v, u) in figures.items()})

    names = ["Wet", "Damp", "Dry", "Cloud"]
    scene = Scene(zones=features([shapely.box(x, 0, x + 900, 900) for x in range(0, 4000, 1000)], name=names))
    rows = [*map(row, names, (1200.0, 30.0, 0.0, 0.0), (100.0, 40.0, 100.0, 0.0)), row("-", 7.0, 0), row("?", 0, 0)]
    summary = SUMMARY.model_copy(update={"zones": rows})
    values = from_summary(scene, summary, "people_exposed")
    sheet = zone_map(scene, summary, values)
    fills = {x.label: x for x in sheet.layers if isinstance(x, Fill)}
    assert fills["Zone not observed"].hatch
    assert fills["Zone not observed"].geometries[0].equals(scene.zones.geometries[3])
    assert [shape.equals(scene.zones.geometries[2]) for shape in fills["0"].geometries] == [True]
    assert {"Wet: 1,200", "Dry: 0", "Cloud: not observed"} <= set(words(sheet))
    chart = ranking_chart(summary, values)
    assert (chart.labels, chart.remarks) == (["Wet", "Damp"], ["", "40% of its ground observed"])
    assert {"Not observed, and so not ranked: Cloud.", "In no zone: 7 people."} <= set(chart.notes)
    assert any(note.startswith("Ground observed is the share of the whole zone") for note in chart.notes)


def test_a_series_is_spaced_as_in_time():
    rows = pd.DataFrame({"date": ["2021-07-31", "2021-07-01", "2021-07-04"], "area_km2": [1.0, 2.0, 9.0]})
    found = gather([Table(rows=rows, units={"area_km2": "km2"})])
    theme, chart = choose(found, SUMMARY, "auto")
    assert (theme, chart.values, np.diff(chart.times).tolist()) == ("series", [2, 9, 1], [3, 27])
    with pytest.raises(NotApplicableError, match="found a route"):
        choose(found, SUMMARY, "route")


def test_a_route_has_its_ends_and_length():
    route = features([line((0, 0), (3000, 0))], name=["Clinic"], km=[3.0], minutes=[6.0])
    assert {"Route to Clinic: Valley", "3.0 km · 6.0 min", "Start", "Destination"} <= set(
        words(route_map(Scene(route=route), SUMMARY))
    )


def test_a_route_from_before_the_event_says_so():
    scene = Scene(route=features([line((0, 0), (3000, 0))], name=["Clinic"]))
    figures = {"reason": Figure(value="The fastest route before is found.", evidence="")}
    sheet = route_map(scene, SUMMARY.model_copy(update={"figures": figures}))
    assert (sheet.title, sheet.subtitle) == ("Route to Clinic BEFORE the event: Valley", "It may be closed now")


def test_estimated_grades_are_called_so():
    grades = pd.Categorical(["destroyed"] * 2, ["no-damage", "minor-damage", "major-damage", "destroyed"])
    graded = features(
        [shapely.Point(0, 0), shapely.Point(90, 0)], grade=grades, grade_source=["model estimate", "label"]
    )
    sheet = damage_map(Scene(damage=graded), SUMMARY)
    assert "estimated by a model" in sheet.title
    assert sheet.notes[0].startswith("1 of 2 grades")
    observed = replace(graded, rows=graded.rows.assign(grade_source="label"))
    assert "model" not in damage_map(Scene(damage=observed), SUMMARY).title


def test_the_missing_font_is_named(monkeypatch):
    monkeypatch.setattr(fonts, "_family", lambda letter: "DejaVu Sans" if letter < "\u0900" else None)
    points = features([shapely.Point(0, 0), shapely.Point(900, 900)]).geometries
    focus = features([shapely.box(-500, -500, 1500, 1500)]).geometries
    (warning,) = compose(Map(title="", focus=focus, layers=(Names(geometries=points, texts=["ঢাকা", "郑州"]),)))[1]
    assert "Noto Sans Bengali and Noto Sans CJK" in warning


def test_a_crowd_of_roads_is_drawn_where_it_lies():
    starts = np.r_[np.random.default_rng(0).uniform(0, 0.05, (21_000, 2)), [[0.8, 0.5]]]
    roads = shapely.linestrings(np.stack([starts, starts + np.array([0.1, 0])], axis=1))
    sheet = Map(title="", focus=np.array([shapely.box(0, 0, 1, 1)]), layers=(Lines(roads, colour="#00ff00", width=2),))
    pixels = np.asarray(render(sheet, dpi=72).image).astype(int)[:, 200:]
    _, columns = np.nonzero(pixels[..., 1] - pixels[..., 0] > 150)
    panel = lay_out(sheet, 0.22, 0, 8.56).main
    ends = panel.place_points(np.array([[0.8, 0.5], [0.9, 0.5]]))[:, 0] * 72 - 200
    assert [columns.min(), columns.max()] == pytest.approx(ends, abs=2)
    # Interpolated positions agree with the projection's own.
    assert panel.place_points(starts) == pytest.approx(panel.from_plane(panel.plane.project_points(starts)), abs=1e-3)


@pytest.mark.parametrize(
    ("text", "wish"),
    [
        ("Please show me a map of the flood.", ("map", "the flood")),
        ("Can you draw a damage map?", ("map", "the damage")),
        ("Plot people exposed by zone as a chart", ("chart", "people exposed by zone")),
        ("How many people are on the flood map?", None),
        ("The number of people on the flood map", None),
    ],
)
def test_requests_for_pictures(text, wish):
    found = wish_in(text)
    assert (found and (found.form, found.question)) == wish


@pytest.mark.slow
def test_a_drawing_is_cached_saved_and_verified(tmp_path):
    write_demo_event(tmp_path / "event")
    event, out = aftermap.load(tmp_path / "event"), tmp_path / "out"
    for cached in (False, True):
        answer = aftermap.ask("Draw a chart of the flooded area by zone", event, out=out).to_dict()
        assert [step["cached"] for step in answer["evidence"] if step["tool"] == "draw"] == [cached]
    assert Image.open(io.BytesIO((out / "chart.png").read_bytes())).width == 1530
    assert aftermap.verify(out).ok
    aftermap.ask("How many people are cut off?", event, out=out)
    assert [path.name for path in out.glob("*.png")] == ["map.png"]
