"""One assessment, read back from every format that it is saved in."""

import csv
import html
import json
import re
from functools import partial
from pathlib import Path

import openpyxl
import pyogrio
import pypdfium2
import pytest
import shapely

import aftermap
from aftermap.layers.discovery import discover
from aftermap.reports import pdf_fonts
from aftermap.reports.display import shown
from aftermap.reports.document import Document, Header, Paragraph, Section, Span
from aftermap.reports.pdf import write_pdf
from tests.builders import write_features
from tests.village import about, write_village

pytestmark = pytest.mark.slow

NAMES = ["=SUM(A1:A9)", '#panic("x") *b* $a$', "<r><b>x</b> & y</r>", "@Dümpel, 'a'"]
CODES = ["0101", "NA", "-99", "1e5"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = write_village(tmp_path_factory.mktemp("formats") / "event")
    (folder / "zones.gpkg").unlink()
    cells = [shapely.box(100 * at, -100, 100 * at + 100, 0) for at in range(4)]
    write_features(folder / "zones.gpkg", cells, name=NAMES, code=CODES)
    aftermap.assess(folder, out=folder / "out")
    return folder / "out"


def pdf_text(path):
    return " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in pypdfium2.PdfDocument(path))


def sheet_rows(out, name):
    header, *rows = openpyxl.load_workbook(out / "tables.xlsx")[name].iter_rows(min_row=3)
    return [{title.value: cell for title, cell in zip(header, row, strict=True)} for row in rows]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def as_excel_shows(cell):
    if literal := re.match(r'\[.*?\]"(.*?)"', cell.number_format):
        return literal[1]
    return f"{cell.value:,.{len(cell.number_format.partition('.')[2])}f}"


def test_every_figure_agrees_across_json_html_pdf_workbook_and_csv(out):
    figures = json.loads((out / "summary.json").read_text())["figures"]
    page, printed = (out / "report.html").read_text(), pdf_text(out / "report.pdf")
    book = {row["Name"].value: row for row in sheet_rows(out, "Key figures")}
    table = {row["name"]: row for row in csv_rows(out / "tables" / "key_figures.csv")}
    assert figures["people_exposed"]["value"] == about(30)
    assert set(book) == set(table) == set(figures)
    for name, figure in figures.items():
        text, cell = shown(figure["value"], figure["unit"]), book[name]["Value"]
        assert (cell.value, as_excel_shows(cell)) == (pytest.approx(figure["value"], rel=1e-14), text), name
        assert (float(table[name]["value"]), table[name]["step"]) == (figure["value"], figure["evidence"])
        assert (book[name]["Unit"].value, book[name]["Step"].value) == (figure["unit"], figure["evidence"])
        linked = re.findall(r'href="#step-(\d+)"[^>]*>' + re.escape(html.escape(text)) + r"[<\s]", page)
        steps = [x for x in linked if re.search(rf"\[{x}\] {figure['evidence']} ", printed)]
        assert any(re.search(rf"(?<![\d.,]){re.escape(text)}( \D\S*)? ?\[{x}\]", printed) for x in steps), name


def test_zone_rows_agree_and_an_unseen_zone_is_not_shown_as_safe(out):
    rows = sheet_rows(out, "By zone")[:7]
    assert [row["People exposed"].value for row in rows] == pytest.approx([10, 20, 0, 0, 0, 0, 30], abs=0.01)
    assert [row["People in assessed area"].value for row in rows[:4]] == about([10, 20, 30, 40])
    assert rows[0]["Zone area (km²)"].value == about(0.01)
    assert [as_excel_shows(row["Facilities exposed"]) for row in rows[2:4]] == ["0", "not observed"]
    assert f"{NAMES[0]} 0101 0.01 10 " in pdf_text(out / "report.pdf")
    layer = pyogrio.read_dataframe(out / "layers.gpkg", layer="zone_totals")
    assert layer["people_exposed"].sum() == about(30)
    assert layer.geometry.isna().tolist() == [False] * 4 + [True] * 2


def test_names_stay_text_and_codes_survive(out):
    cells = [(row["Name"], row["Code"]) for row in sheet_rows(out, "By zone")[:4]]
    assert [(name.value, code.value) for name, code in cells] == list(zip(NAMES, CODES, strict=True))
    assert {cell.data_type for pair in cells for cell in pair} == {"s"}
    table = pyogrio.read_dataframe(out / "tables" / "zones.csv")
    assert table["name"].tolist()[:4] == [f"'{NAMES[0]}", *NAMES[1:3], f"'{NAMES[3]}"]
    assert table["people_exposed"].dtype.kind == "f"
    layer = pyogrio.read_dataframe(out / "layers.gpkg", layer="zone_totals")
    assert table["code"].tolist()[:4] == layer["code"].tolist()[:4] == CODES
    assert layer["name"].tolist()[:4] == NAMES
    printed, page = pdf_text(out / "report.pdf"), (out / "report.html").read_text()
    assert all(f"{name} {code}" in printed for name, code in zip(NAMES, CODES, strict=True))
    assert NAMES[2] not in page


def test_pages_are_numbered_a4_with_a_sheet_for_each_map(out):
    document = pypdfium2.PdfDocument(out / "report.pdf")
    assert {tuple(sorted(map(round, page.get_size()))) for page in document} == {(595, 842)}
    assert f"Page 2 of {len(document)}" in pdf_text(out / "report.pdf")
    marks = [mark.get_title() for mark in document.get_toc()]
    assert sum(mark.startswith("Map ") for mark in marks) == len(list((out / "maps").glob("map_*"))) > 0


def test_every_layer_has_a_default_style(out):
    styles = pyogrio.read_dataframe(out / "layers.gpkg", layer="layer_styles")
    layers = {name for name, _ in pyogrio.list_layers(out / "layers.gpkg")} - {"layer_styles"}
    assert sorted(styles[styles["useAsDefault"]]["f_table_name"]) == sorted(layers)
    assert styles["update_time"].notna().all()


def test_exports_are_not_taken_for_layers(out):
    assert not any("out" in source.path.split("/") for x in aftermap.load(out.parent).layers for source in x.sources)
    assert {Path(source.path).name for source in discover([out]).sources} <= {"layers.gpkg", "evidence.json"}


def test_a_missing_font_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pdf_fonts, "_installed", partial(pdf_fonts._installed, system=False))
    section = Section("zones", "Zones", (Paragraph((Span("সিলেট 汶川 درنة"),)),))
    header = Header("Flood", "Town", "", "", "", synthetic="Synthetic event")
    bengali, chinese = write_pdf(tmp_path / "x.pdf", Document(header, (section,), "", {}))
    assert "Noto Sans Bengali" in bengali
    assert "Noto Sans CJK" in chinese
    assert "Synthetic event" in pdf_text(tmp_path / "x.pdf")
