import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from aftermap.core.errors import InputError
from aftermap.layers.confinement.discovery import discover_within
from aftermap.layers.confinement.fence import Fence
from aftermap.layers.loading import read_event
from aftermap.perception.grading.labels import read_labels
from tests.layers.reading_helpers import read, said, workbook, written

HEADER = ["name", "code", "capacity", "lat", "lon"]
ROWS = [["Süd", "0101", 1500, 50.125, 7.25], ["NA", "NA", 40, -3.25, -7.5]]


def titled(book):
    book["Data"].merge_cells("A1:E1")
    book["Data"]["B4"] = 101
    book["Data"]["B4"].number_format = "0000"


def two_header_rows(book):
    for cells in ("A1:A2", "B1:B2", "C1:C2", "D1:E1"):
        book["Data"].merge_cells(cells)


def hidden(book):
    book["Old"].sheet_state = "hidden"


@pytest.mark.parametrize(
    "sheets",
    [
        {"Data": [HEADER, *ROWS]},
        {"Data": [["Shelters"], [], HEADER, *ROWS, ["Total", None, "=SUM(C4:C5)"]], "change": titled},
        {"Data": [[*HEADER[:3], "Coordinates"], [None] * 3 + HEADER[3:], *ROWS], "change": two_header_rows},
        {"Data": [[None, *row] for row in (HEADER, ["Süd", "0101", "1500", "50,125", "7,25"], ROWS[1])]},
        {"Cover": [["Shelters of July"]], "Empty": [], "Data": [HEADER, *ROWS]},
        {"Data": [HEADER, *ROWS], "Old": [HEADER, ROWS[0]], "change": hidden},
    ],
)
def test_ways_to_lay_out_the_same_sheet(tmp_path, sheets):
    layer = read(workbook(tmp_path / "shelters.xlsx", **sheets))
    assert (layer.role, layer.texts("name"), layer.texts("code")) == ("shelters", ["Süd", "NA"], ["0101", "NA"])
    assert list(layer.rows["capacity"]) == [1500, 40]
    assert [(point.x, point.y) for point in layer.geometries] == [(7.25, 50.125), (-7.5, -3.25)]


def test_each_sheet_is_a_layer_and_one_can_be_picked(tmp_path):
    path = workbook(tmp_path / "sites.xlsx", Shelters=[HEADER, *ROWS], Hospitals=[HEADER, ROWS[0]])
    assert {layer.role: len(layer) for layer in read_event([tmp_path]).layers} == {"shelters": 2, "facilities": 1}
    assert len(read(path, role="shelters", layer="hospitals")) == 1
    with pytest.raises(InputError, match="sheets Shelters and Hospitals"):
        read(path, role="shelters")
    assert [source.path for source in discover_within(Fence.around([tmp_path]), [path], [])[0].sources] == [str(path)]


def test_merged_words_hold_for_each_row_and_merged_numbers_once(tmp_path):
    def merge(book):
        book["Data"].merge_cells("A2:A3")
        book["Data"].merge_cells("C2:C3")

    layer = read(workbook(tmp_path / "shelters.xlsx", merge, Data=[HEADER, *ROWS]))
    assert (layer.texts("name"), layer.rows["capacity"].sum()) == (["Süd", "Süd"], 1500)


@pytest.mark.parametrize("stored", [30, 0])
def test_a_formula_gives_its_result_and_never_a_false_zero(tmp_path, stored):
    with xlsxwriter.Workbook(path := tmp_path / "population.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["lat", "lon", "population"])
        sheet.write_row(1, 0, [50, 7])
        sheet.write_formula("C2", "=10+20", None, stored)
    if stored:
        assert list(read(path).rows["people"]) == [30]
    else:
        with pytest.raises(InputError, match="formulas computed"):
            read(path)


def test_faults_are_named(tmp_path, monkeypatch):
    path = workbook(tmp_path / "shelters.xlsx", Data=[HEADER, ROWS[0], [], ["C", "1", 2, "#REF!", 7]])
    with pytest.raises(InputError, match="line 4 has '#REF!'"):
        read(path, found=True)
    with pytest.raises(InputError, match="password"):
        read(written(tmp_path / "locked.xlsx", "\xd0\xcf\x11\xe0 ", "latin-1"))
    monkeypatch.setenv("AFTERMAP_LIMITS", "sheet_cells=9")
    with pytest.raises(InputError, match="cells in one sheet"):
        read(path)


def test_labels_may_be_a_workbook(tmp_path):
    rows = [["Graded on Monday", "by the north team", "draft"], ["UID", "Grade"], [7, "Minor damage"], ["b", None]]
    assert read_labels(workbook(tmp_path / "labels.xlsx", Notes=[["a"], ["b"]], Data=rows)) == {"7": "minor-damage"}


_CELLS = st.sampled_from([None, True, 0, 1.5, -95, 1e20, "", "=A1", "1.500", "Total", "#N/A", "#geo+lat", *HEADER])


@pytest.mark.slow
@given(rows=st.lists(st.lists(_CELLS, max_size=6), max_size=4), headed=st.booleans(), damage=st.integers(0, 12_000))
def test_any_workbook_gives_a_layer_or_a_clear_error(tmp_path, rows, headed, damage):
    path = workbook(tmp_path / "shelters.xlsx", Data=[HEADER, ROWS[0]] * headed + rows)
    if 0 < damage < len(content := path.read_bytes()):
        path.write_bytes(content[:damage] + b"??" + content[damage + 2 :])
    try:
        layer = read(path)
        assert len(layer) > 0 and (layer.role or said(layer))
    except InputError as error:
        assert "shelters.xlsx" in str(error)
