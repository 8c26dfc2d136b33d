import pytest
from hypothesis import given
from hypothesis import strategies as st

from aftermap.core.errors import InputError
from tests.layers.reading_helpers import read, said, written

CLEAN = "name,code,capacity,lat,lon\nSüd,0101,1500,50.5,7.25\nNA,NA,40,-3.25,-7.5\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN, "cp1252"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ",").replace("1500", "1.500"), "utf-8"),
        (CLEAN.replace("1500", '"1,500"'), "utf-8"),
        ("```csv\n" + CLEAN.replace("lon\n", "lon\n,,(people),°N,°E\n") + "```", "utf-8"),
        ("sep=|\n" + CLEAN.replace(",", "|"), "utf-8"),
        (f"Shelters, July\n\n{CLEAN},,,,\nTotal,,1540,,\nSource: the council\n", "utf-8"),
        (CLEAN.replace("lat,lon\n", "Latitude (deg), LONG\n#loc+name,#code,,#geo+lat,#geo+lon\n"), "utf-8"),
        (CLEAN.replace("50.5,7.25", "50°30'N,7°15'E").replace("-3.25,-7.5", "3.25 S,7.5 W"), "utf-8"),
        ("name,code,capacity,WKT\nSüd,0101,1500,POINT (7.25 50.5)\nNA,NA,40,POINT (-7.5 -3.25)", "utf-8"),
        ("name;code;capacity;location\nSüd;0101;1500;50.5, 7.25\nNA;NA;40;-3.25, -7.5", "utf-8"),
        ("name;code;capacity;GPS\nSüd;0101;1 500;50,5 7,25\nNA;NA;40;3°15'S, 7°30'W", "utf-8"),
        ("name,code,capacity,gps\nSüd,0101,1500,50.5 7.25 120.0 4.5\nNA,NA,40,S 3.25 W 7.5", "utf-8"),
        (CLEAN.replace("lat,lon\n", "Szer,Dług\n#loc+name,#code,,#geo+lat,#geo+lon\n"), "utf-8"),
    ],
)
def test_ways_to_save_the_same_table(tmp_path, text, encoding):
    layer = read(written(tmp_path / "shelters.csv", text, encoding))
    assert (layer.role, layer.texts("name"), layer.texts("code")) == ("shelters", ["Süd", "NA"], ["0101", "NA"])
    assert list(layer.rows["capacity"]) == [1500, 40]
    assert [(point.x, point.y) for point in layer.geometries] == [(7.25, 50.5), (-7.5, -3.25)]


def test_rows_without_coordinates_stay(tmp_path):
    layer = read(written(tmp_path / "shelters.csv", CLEAN + "C,,,,\nD,,,0,0\nE,,,n/a,n/a\n"))
    assert [shape is None for shape in layer.geometries] == [False, False, True, True, True]
    assert "3 rows without a location" in said(layer)


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        ("C,1,2,fifty,7\n", "line 4 has 'fifty'"),
        ("C,1,2,50", "cut short"),
        ('"C,1,2', "never closed"),
        ("C, D,1,2,50,7\n", "line 4 has more cells"),
        ("C,1,2,120,7\n", "swapped"),
    ],
)
def test_errors_name_their_cause(tmp_path, tail, cause):
    with pytest.raises(InputError, match=cause):
        read(written(tmp_path / "shelters.csv", CLEAN + tail), found=True)


def test_a_count_that_reads_two_ways_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"line 2 has '1\.500'.*decimals or thousands"):
        read(written(tmp_path / "shelters.csv", CLEAN.replace("1500", "1.500")))


def test_without_coordinates_it_has_no_role(tmp_path):
    path = written(tmp_path / "shelters.csv", "id,depth\nD_0,0.5\n")
    assert (read(path).kind, read(path).role) == ("table", None)
    with pytest.raises(InputError, match="has no coordinates"):
        read(path, role="shelters")


@pytest.mark.parametrize(
    ("name", "types", "kinds"),
    [
        ("facilities", ("Krankenhaus", "Town Hall"), ["hospital", "town hall"]),
        ("facilities", ("", ""), ["school", "unspecified"]),
        ("facilities", ("Veterinary clinic", "Health Post"), ["veterinary clinic", "clinic"]),
        ("hospitals", ("public", "private"), ["hospital", "hospital"]),
    ],
)
def test_kinds(tmp_path, name, types, kinds):
    text = f"name,type,lon,lat\nEscola 1,{types[0]},7,50\nB,{types[1]},7,51\n"
    assert read(written(tmp_path / f"{name}.csv", text)).texts("kind") == kinds


@given(cuts=st.lists(st.tuples(st.integers(0, len(CLEAN)), st.text(',;"\n#.-a1 \0', max_size=3)), max_size=4))
def test_a_mangled_file_gives_a_layer_or_a_clear_error(tmp_path, cuts):
    text = CLEAN
    for at, inserted in cuts:
        text = text[:at] + inserted + text[at + 2 :]
    try:
        assert len(read(written(tmp_path / "shelters.csv", text))) > 0
    except InputError as error:
        assert "shelters.csv" in str(error)
