import base64
import io
from html.parser import HTMLParser

import pytest
import shapely
from PIL import Image

from aftermap.impact.flood import flood_footprint
from aftermap.impact.marking import mark
from aftermap.impact.selection import ByValue
from aftermap.plans.evidence import Evidence, Figure, StepRecord
from aftermap.plans.plan import Plan, Step
from aftermap.reports.atlas import illustrations
from aftermap.reports.composing import compose
from aftermap.reports.display import isolated, shown
from aftermap.reports.prose import facts_of, plain, sentences
from aftermap.reports.report import write_report
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Credit, ResultTable, Summary, ZoneRow
from aftermap.reports.webmap.packing import web_map
from aftermap.spatial.bands import Bands
from aftermap.spatial.ranges import Ranges
from tests.builders import features

AWKWARD = '<b>Low & "wet"</b> $\\frac{$ {{ 7 }}'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.rows, self.figures, self.text = [], [], {}, ""
        self._in_cell, self._figure = False, None
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._figure = dict(attributes).get("data-figure", self._figure)
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, text):
        self.text += text
        if self._in_cell:
            self.rows[-1][-1] += text
        if self._figure:
            self.figures[self._figure], self._figure = text, None

    def values(self, attribute):
        return [attributes[attribute] for _, attributes in self.tags if attribute in attributes]


def figures(**values):
    units = {"km2": "km2", "pct": "%"}
    return {
        name: Figure(value=value, unit=units.get(name.split("_")[-1], "people"), evidence="count")
        for name, value in values.items()
    }


@pytest.fixture
def report(tmp_path):
    def write(scene=None, **fields):
        steps = [
            StepRecord(id="flood", tool="flood_extent", status="done", arguments={"note": AWKWARD}),
            StepRecord(id="count", tool="total", status="done"),
        ]
        plan = Plan(steps=[Step(id="flood", tool="flood_extent")], answer={"flood": "$flood"})
        evidence = Evidence(aftermap="0", created="2021-07-19", toolset="native", plan=plan, inputs=[], steps=steps)
        summary = Summary(**{"event": "Valley", "hazard": "flood", "figures": {}, **fields})
        pictures = illustrations(scene, summary) if scene else []
        write_report(tmp_path / "report.html", compose(summary, evidence, pictures), scene and web_map(scene, summary))
        page = Page(tmp_path / "report.html")
        page.warnings = list(dict.fromkeys(x for picture in pictures for x in picture.warnings))
        return page

    return write


def flooded(name):
    footprint = flood_footprint(flood=features([shapely.box(0, 0, 500, 500)]), bands=Bands((0.1,), "m"))
    return Scene(footprint=footprint, zones=features([shapely.box(0, 0, 500, 900)], name=[name]))


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (5556.4, "people", "5,556"),
        (0.2, "people", "< 1"),
        (0.0, "people", "0"),
        (4.8076, "km2", "4.81"),
        (0.0004, "km2", "< 0.01"),
        (80.64, "km", "80.6"),
        (0.04, "km", "0.04"),
        (99.8, "%", "> 99"),
        (100.0, "%", "100"),
        (None, "km", "–"),
        (["Rech", "Dernau"], None, "Rech and Dernau"),
    ],
)
def test_rounding_for_display(value, unit, text):
    assert shown(value, unit) == text


def test_every_figure_is_shown_and_links_to_its_step(report):
    page = report(figures=figures(people_exposed=5556.4, people_unobserved=0.3, affected_area_km2=4.808, goats_lost=7))
    expected = {"people_exposed": "5,556", "people_unobserved": "< 1", "affected_area_km2": "4.81", "goats_lost": "7"}
    assert page.figures == expected
    assert "Goats lost" in page.text
    assert page.values("href").count("#step-2") == 4 + 3  # Three are also highlights.
    assert "step-2" in page.values("id")
    assert page.rows[-1][:2] == ["2. count", "total"]
    assert "not checked on the ground" in page.text
    assert "SYNTHETIC" not in page.text


def test_zones_run_worst_first_and_an_unseen_one_is_not_zero(report):
    def zone(name, people, observed=None, code=None):
        seen = {} if observed is None else {"observed_pct": observed}
        return ZoneRow(name=name, code=code, figures=figures(people_exposed=people, **seen))

    zones = [zone("Dry", 0, 100), zone("Cloud", 0, 0), zone("Wet", 30, 50, "0101")]
    zones += [zone("outside any zone", 99), zone("without a location", 0)]
    assert report(figures=figures(people_exposed=129), zones=zones).rows[1:7] == [
        ["Wet 0101", "30", "50"],
        ["Dry", "0", "100"],
        ["Cloud", "not observed", "0"],
        ["outside any zone", "99", "–"],
        ["without a location", "0", "–"],
        ["Total", "129", "–"],
    ]


def test_band_tables_are_joined_and_a_single_band_is_left_out(report):
    def table(unit, **bands):
        rows = [{"band": band, "exposed": value} for band, value in bands.items()]
        return ResultTable(evidence="count", units={"exposed": unit}, rows=rows)

    page = report(tables={"people_by_band": table("people", deep=9.7), "area_by_band": table("km2", low=1.0, deep=2.0)})
    assert page.rows[:3] == [
        ["Band", "Flooded area km²", "People exposed"],
        ["low", "1.00", "–"],
        ["deep", "2.00", "10"],
    ]
    assert "Band" not in report(tables={"area_by_band": table("km2", flooded=1.0)}).text


def test_users_text_stays_text_and_nothing_is_loaded(report):
    page = report(
        flooded(AWKWARD),
        event=AWKWARD,
        zones=[ZoneRow(name=name, figures=figures(people_exposed=1)) for name in (AWKWARD, "outside", "nowhere")],
        tables={"other": ResultTable(evidence="count", rows=[{AWKWARD: AWKWARD}])},
        omitted={"people_cut_off": AWKWARD},
        warnings=[AWKWARD],
        assumptions=[AWKWARD],
        sources=[Credit(name="roads", role="roads", files=["roads.gpkg"], credit=f"https://example.org {AWKWARD}")],
    )
    assert [AWKWARD, "1"] in page.rows
    assert [AWKWARD] in page.rows
    assert not {"b", "iframe"} & {tag for tag, _ in page.tags}
    assert "<b>Low" not in page.source
    assert all(address.startswith(("#", "data:")) for address in page.values("href") + page.values("src"))
    assert "url(" not in page.source.partition("</style>")[0]
    assert "@import" not in page.source
    picture = page.values("src")[0]
    assert Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))).width > 1000


def test_a_synthetic_event_is_labelled_on_the_page_and_in_the_picture(report):
    real, made_up = (report(flooded("Town"), synthetic=synthetic) for synthetic in (False, True))
    assert "SYNTHETIC" in made_up.text
    assert real.values("src") != made_up.values("src")


def test_letters_without_a_font_are_warned_of_and_stay_in_the_page(report):
    # No font holds an unassigned code point.
    page = report(flooded("\u0378town"))
    (warning,) = page.warnings
    assert "font" in warning
    assert warning in page.text


def test_a_list_leaves_out_columns_that_say_nothing(report):
    rows = [{"name": None, "access": "cut_off", "count": 1, "state": "unobserved", "km": None, "length_km": 2.0}]
    nameless = report(tables={"places_cut_off_list": ResultTable(evidence="count", rows=rows)})
    assert "1 in all, without names" in nameless.text
    page = report(tables={"places_cut_off_list": ResultTable(evidence="count", rows=[*rows, {"name": "Rech"}])})
    assert page.rows[:2] == [["Name", "State", "Length km"], ["unnamed", "not observed", "2.0"]]


def test_a_section_without_data_says_why(report):
    page = report(omitted={"road_km_closed": "There is no roads layer. Give one with --layer roads=PATH."})
    sections = ["highlights", "figures", "situation", "zones", "access", "needs", "changes", "limits", "method"]
    assert [each["id"] for tag, each in page.tags if tag == "section"] == sections
    assert page.text.count("No information.") == 7
    assert "Road access was not assessed. There is no roads layer.\n" in page.text
    assert "script" not in {tag for tag, _ in page.tags}


@pytest.mark.parametrize(
    ("hazard", "people", "sentence"),
    [
        ("flood", 1234.4, "An estimated 1,234 people live on flooded ground."),
        ("wildfire", 1.2, "An estimated 1 person lives on burnt ground."),
        ("forest loss", 0, "No resident of the observed ground is found on cleared ground"),
        ("{ground} [ash]", 2, "An estimated 2 people live on affected ground."),
    ],
)
def test_highlights_suit_the_hazard_and_the_number(report, hazard, people, sentence):
    assert sentence in report(hazard=hazard, figures=figures(people_exposed=people)).text


def test_the_highlights_say_what_qualifies_their_figures(report):
    rows = [
        {"kind": "fire_station", "exposed": 2},
        {"kind": "hospital", "exposed": 1},
        {"kind": "school", "exposed": 0},
    ]
    tables = {"typed_buildings_by_kind": ResultTable(evidence="count", units={}, rows=rows)}
    warning = "Detours outside it are missing, so cut off is overstated."
    text = report(figures=figures(people_cut_off=40), tables=tables, warnings=[warning]).text
    assert "rather than facilities: fire station (2) and hospital (1)" in text
    assert "cut off are likely to be too high" in text
    bare = report(figures=figures(people_cut_off=40)).text
    assert "too high" not in bare and "rather than facilities" not in bare


@pytest.mark.parametrize("least", [5, 6.5])
def test_an_earthquakes_highlights_give_the_least_shaking_counted(least):
    shaking = features([shapely.box(0, 0, 500, 500)], mmi=[7.0])
    selection = ByValue(Ranges.at([least], "MMI"), "MMI", "min_mmi", "mmi")
    assumed = list(mark(shaking, selection, "earthquake", projected_from=2025).assumptions)
    steps = [StepRecord(id="hazard", tool="footprint", status="done", assumptions=assumed)]
    plan = Plan(steps=[Step(id="hazard", tool="footprint")], answer={"hazard": "$hazard"})
    evidence = Evidence(aftermap="0", created="1989-10-18", toolset="native", plan=plan, inputs=[], steps=steps)
    (caveat,) = sentences("caveats", facts_of(Summary(event="Bay", hazard="earthquake", figures={}), evidence))
    assert plain(caveat).startswith(f"Shaken means {least} MMI or more. ")


def test_a_road_map_full_of_gaps_is_not_said_to_overstate(report):
    warnings = ["On roads that led nowhere, and counted as never connected: 900.", "So cut off is overstated."]
    text = report(figures=figures(people_cut_off=40, people_never_connected=900), warnings=warnings).text
    assert "Do not rely on the numbers cut off" in text and "too high" not in text


def test_only_a_right_to_left_name_is_marked_off_from_its_figure():
    assert [isolated(x) for x in ("بحري", "郑州市", "Rech")] == ["بحري\u200e", "郑州市", "Rech"]
