"""Three wards of 1 km2 in a row, with 1,000, 2,000 and 4,000 people. The water covers the first and half the second."""

import json

import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import aftermap
from aftermap.core.errors import InputError
from aftermap.layers.loading import read_event
from tests.builders import line, write_features, write_raster
from tests.layers.reading_helpers import said, workbook, written
from tests.village import about

WARDS = [shapely.box(x, 0, x + 1000, 1000) for x in (0, 1000, 2000)]
CLEAN = "ADM2_PCODE,population\nXA0101,1000\nXA0102,2000\nXA0201,4000\n"


@pytest.fixture(scope="module")
def boundaries(tmp_path_factory):
    columns = {
        "ADM2_EN": ["Ash", "Birch", "Cedar"],
        "ADM2_PCODE": ["XA0101", "XA0102", "XA0201"],
        "ADM1_PCODE": ["XA01", "XA01", "XA02"],
        "AGS": ["01001", "01002", "02001"],
        "iso": ["NA", "NE", "NG"],
        "id": [1, 2, 3],
    }
    return write_features(tmp_path_factory.mktemp("census") / "wards.geojson", WARDS, **columns).read_text("utf-8")


@pytest.fixture
def folder(tmp_path, boundaries):
    return written(tmp_path / "wards.geojson", boundaries).parent


def population(folder, text, stated=None):
    written(folder / "census.csv", text)
    if stated is not None:
        written(folder / "event.toml", f'[[layers]]\npath = "census.csv"\nrole = "population"\n{stated}')
    return read_event([folder]).find("population")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "admin2Pcode;T_TL\r\n xa0201 ;4.000\r\nxa0101;1.000\r\nxa0102;2.000\r\n",
        'Census\n\nName,Code,Total\nAsh,XA0101,"1,000"\nBirch,XA0102,"2,000"\nCedar,XA0201,"4,000"\nTotal,,"7,000"',
        "AGS,Einwohner\n1001,1000\n1002,2000\n2001,4000\n1000,3000\nQuelle: Amt,\n",
        "iso,population\nNA,1000\nNE,2000\nNG,4000\n",
        "pcode,population\nXA,7000\nXA01,3000\nXA0101,1000\nXA010101,400\nXA0102,2000\nXA02,4000\nXA0201,4000\n",
        "ADM1_PCODE,ADM2_PCODE,pop\nXA01,,3000\nXA01,XA0101,1000\nXA01,XA0102,2000\nXA02,XA0201,4000\n,,7000\n",
        "adm2_pcode,adm3_pcode,pop\nXA0101,,1000\nXA0101,a,400\nXA0101,b,600\nXA0102,c,2000\nXA0201,d,4000\n",
        "Kod,Ludność\n#adm2+code,#population+total\nXA0101,1000\nXA0102,2000\nXA0201,4000\n",
        "pcode,people_per_km2\nXA0101,1000\nXA0102,2000\nXA0201,4000\n",
    ],
)
def test_ways_to_write_one_census(folder, text):
    layer = population(folder, text)
    assert layer.texts("name") == ["Ash", "Birch", "Cedar"]
    assert list(layer.rows["people"]) == about([1000, 2000, 4000])
    assert "joined by" in said(layer)


def test_a_coarser_table_joins_to_the_zones_of_each_code(folder):
    layer = population(folder, "ADM1_PCODE,population\nXA01,3000\nXA02,4000\n")
    assert (layer.texts("code"), list(layer.rows["people"])) == (["XA01", "XA02"], [3000, 4000])
    assert layer.geometries[0].area == about(2 * layer.geometries[1].area)


def test_of_several_sheets_the_finest_is_used(folder):
    coarse, fine = (
        [["ADM1_PCODE", "T_TL"], ["XA01", 3], ["XA02", 4]],
        [["AGS", "T_TL"], [1001, 1], [1002, 2], [2001, 4]],
    )
    workbook(folder / "xa_admpop.xlsx", About=[["Projected figures"]], adm1=coarse, adm2=fine)
    assert list(read_event([folder]).find("population").rows["people"]) == [1, 2, 4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "XA0102,5\n", "several rows for XA0102"),
        ("name,population\nAsh,1\nBirch,2\nCedar,4\n", "names are not joined on"),
        (CLEAN.replace("XA", "YB"), "too few of the codes.*YB0101"),
        ("id,name,population\n1,Cedar,4\n2,Ash,1\n3,Birch,2\n", "different names"),
        ("from_code,to_code,population\nXA0101,XA0102,1\nXA0102,XA0101,2\n", "could be joined by"),
        ("pcode,pop2010,pop2020\nXA0101,1,2\n", "could each be the count"),
        (CLEAN.replace("2000", "<5"), "holds '<5'"),
    ],
)
def test_a_doubt_gives_no_population(folder, text, cause):
    assert population(folder, text) is None
    assert "is not used as the population" in said(read_event([folder]).find("census"))
    with pytest.raises(InputError, match=f"census.csv: .*{cause}"):
        population(folder, text, stated="")


def test_an_event_file_settles_the_join(folder):
    stated = 'columns = { code = "Ward", people = "V1" }\njoin_to = "wards.geojson"\njoin_on = "adm2_en"'
    layer = population(folder, "Ward,V1\ncedar,4\nAsh,1\nBirch,2\n", stated)
    assert list(layer.rows["people"]) == [1, 2, 4] and "holds the zones' names" in said(layer)


def test_it_gives_way_to_a_grid_unless_stated(folder):
    write_raster(folder / "population.tif", [[5]])
    assert population(folder, CLEAN).kind == "raster"
    assert population(folder, CLEAN, stated="").kind == "features"


def test_a_count_of_the_affected_is_no_census(folder):
    written(folder / "affected_population.csv", CLEAN)
    assert read_event([folder]).find("population") is None


@pytest.mark.slow
def test_unmatched_codes_are_named_and_never_zero_and_verify_repeats_the_join(folder, tmp_path_factory):
    write_features(folder / "flood.gpkg", [shapely.box(-10, -10, 1500, 1010)])
    write_features(folder / "roads.gpkg", [line((0, 500), (3000, 500))])
    write_features(folder / "hospitals.gpkg", [shapely.Point(2990, 510)], name=["General"])
    written(folder / "census.csv", CLEAN.replace("XA0102", "XA0120"))
    aftermap.assess(folder, out=(out := tmp_path_factory.mktemp("out")))
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    figures = {name: figure["value"] for name, figure in summary["figures"].items()}
    assert (figures["people_exposed"], figures["people_unobserved"]) == (about(1000), 2000)
    (birch,) = (zone["figures"] for zone in summary["zones"] if zone["name"] == "Birch")
    assert birch.get("people_exposed") is None and birch.get("people_cut_off") is None
    assert "Birch (XA0102)" in str(summary["warnings"]) and "XA0120" in str(summary["warnings"])
    for question in ("How many people are exposed in Birch?", "How many people are cut off in Birch?"):
        assert aftermap.ask(question, folder).value is None
    assert aftermap.verify(out).differences == ()
    written(folder / "census.csv", CLEAN)
    assert "census.csv has changed" in aftermap.verify(out).differences[0]
    assert aftermap.ask("How many people are exposed?", folder).value == about(2000)


_CELL = st.sampled_from(["", "XA0101", "XA0102", "XA01", "XA", "1", "01001", "NA", "0", "-5", "1.500", "Total", "Ash"])
_COLUMN = st.sampled_from(["pcode", "ADM1_PCODE", "ADM3_PCODE", "id", "name", "pop", "density", "geometry", ""])


@pytest.mark.slow
@settings(max_examples=40)
@given(header=st.tuples(_COLUMN, _COLUMN), rows=st.lists(st.tuples(_CELL, _CELL, st.sampled_from("0159")), max_size=5))
def test_any_table_gives_a_population_or_a_clear_error(folder, header, rows):
    try:
        layer = population(folder, "".join(",".join(row) + "\n" for row in [(*header, "population"), *rows]), stated="")
    except InputError as error:
        assert "census.csv" in str(error)
    else:
        assert layer.rows["people"].sum() <= sum(int(row[2]) for row in rows)


@pytest.mark.slow
def test_the_workbench_lists_a_census_once(folder, tmp_path_factory):
    from tests.apps.workbenches import opened

    workbook(folder / "census.xlsx", Data=[line.split(",") for line in CLEAN.split()])
    with opened(tmp_path_factory.mktemp("home"), folder) as client:
        layers = client.get("state").raise_for_status().json()["layers"]
    assert sorted((layer["role"], layer["count"]) for layer in layers) == [("population", 3), ("zones", 3)]
