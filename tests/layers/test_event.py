import subprocess
import sys
from pathlib import Path

import geopandas
import pytest
from shapely import box

from aftermap.core.errors import InputError
from aftermap.layers.loading import discover, parse_layer_flag, read_event, source_files
from aftermap.layers.source import Source
from tests.builders import write_features, write_raster
from tests.layers.reading_helpers import said, written


def polygons(path, **columns):
    return write_features(path, [box(0, 0, 100, 100)], **columns)


def test_a_folder_is_walked_without_what_is_no_layer(tmp_path):
    polygons(tmp_path / "flood.shp")
    for name in ("README.md", "plan.json", ".hidden.tif", "out/evidence.json", "out/layers.gpkg", "x.hdf"):
        written(tmp_path / name, "{}")
    event = read_event([tmp_path])
    assert [layer.name for layer in event.layers] == ["flood"]
    assert event.warnings[0] == "Passed over plan.json and README.md: not a map layer."
    assert "not read yet" in event.warnings[1]
    for name in ("README.md", "x.hdf", "absent.tif"):
        with pytest.raises(InputError, match=name):
            read_event([tmp_path / name])


def test_no_layer_at_all(tmp_path):
    with pytest.raises(InputError, match="No layer"):
        read_event([tmp_path])


def test_the_event_file(tmp_path):
    for name in ("a", "flood", "aoi"):
        polygons(tmp_path / f"{name}.geojson")
    text = 'name = "Ahr"\nsynthetic = true\n[[layers]]\npath = "a.geojson"\nrole = "flood"\ndate = 2021-07-15\n'
    written(tmp_path / "event.toml", text + '[[layers]]\npath = "flood.geojson"\nrole = "ignore"\n')
    event = read_event([tmp_path])
    assert (event.name, event.synthetic) == ("Ahr", True)
    assert [(x.name, x.role, x.date) for x in event.layers] == [("a", "flood", "2021-07-15"), ("aoi", "area", None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "Upgrade"),
        ("nmae = 'x'", "Did you mean 'name'"),
        ("synthetic = 'false'", "true or false"),
        ("[layers]\npath = '.'", "double brackets"),
        ("[[layers]]\npath = 'gone.tif'", "does not exist"),
        ("[[layers]]\npath = '.'\nrole = 'flod'", "Did you mean 'flood'"),
        ("[[layers]]\npath = '.'\ndate = '01/02/2024'", "not a date"),
        ("[[layers]]\npath = '.'\ncolumns = { peple = 'n' }", "Did you mean 'people'"),
        ("name = ", "not valid TOML"),
    ],
)
def test_mistakes_in_the_event_file(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        discover([written(tmp_path / "event.toml", text)])


def test_layer_flags():
    source = parse_layer_flag(r"sar@before=C:\data\a=b@c.tif")
    assert (source.role, source.date) == ("sar", "before") and source.path.endswith(r"C:\data\a=b@c.tif")
    source = parse_layer_flag("roads=city.gpkg#streets")
    assert (Path(source.path), source.layer) == (Path.cwd() / "city.gpkg", "streets")
    for text, cause in (("flood.tif", "ROLE=PATH"), ("road=a.shp", "mean 'roads'"), ("sar@May=a.tif", "not a date")):
        with pytest.raises(InputError, match=cause):
            parse_layer_flag(text)


def test_stating_one_layer_of_a_geopackage_keeps_the_others(tmp_path):
    for name in ("x", "aoi"):
        geopandas.GeoSeries([box(0, 0, 1, 1)], crs=4326).to_file(tmp_path / "all.gpkg", layer=name)
    event = read_event([tmp_path], [parse_layer_flag(f"flood={tmp_path / 'all.gpkg'}#x")])
    assert [(layer.name, layer.role) for layer in event.layers] == [("x", "flood"), ("aoi", "area")]


def test_two_floods_need_a_choice(tmp_path):
    first, second = polygons(tmp_path / "flood.geojson"), write_features(tmp_path / "flood.gpkg", [box(0, 0, 50, 50)])
    event = read_event([tmp_path])
    assert event.has("flood") and not event.has("roads") and len({layer.name for layer in event.layers}) == 2
    with pytest.raises(InputError, match=r"flood\.geojson and .*flood\.gpkg.*--layer flood="):
        event.find("flood")
    written(tmp_path / "event.toml", f"[[layers]]\npath = '{first.name}'\nrole = 'flood'")
    assert read_event([tmp_path]).find("flood").title == first.name
    flagged = read_event([tmp_path], [parse_layer_flag(f"flood={second}")])
    assert (flagged.find("flood").title, len(flagged.layers)) == (second.name, 2)


def test_dates(tmp_path):
    polygons(tmp_path / "flood_2021-07-15.geojson")
    polygons(tmp_path / "flood_20210720.geojson")
    write_raster(tmp_path / "s1_before.tif", [[-9.5]])
    event = read_event([tmp_path])
    assert event.find("flood").date == "2021-07-20" and "latest" in said(event.find("flood"))
    assert event.find("flood", "2021-07-15").date == "2021-07-15" and event.find("flood", "2021-07-16") is None
    assert event.find("sar") is None and event.find("sar", "before") is event.find("s1_before")


def test_facilities_are_merged(tmp_path):
    written(tmp_path / "hospitals.csv", "name,lon,lat\nA,7,50\n")
    written(tmp_path / "facilities.csv", "name,type,lon,lat\nA,hospital,7,50\nB,school,7,50\n")
    event = read_event([tmp_path])
    merged = event.find("facilities")
    assert merged.texts("kind") == ["hospital", "school"] and merged.rows["kind"].dtype == "category"
    assert len(merged.sources) == 2 and merged is event.find("facilities")


def test_swapped_axes_show_against_other_layers(tmp_path):
    polygons(tmp_path / "flood.geojson")
    written(tmp_path / "schools.csv", "name,lon,lat\nA,45,10\n")
    with pytest.raises(InputError, match=r"schools\.csv.*swapped"):
        read_event([tmp_path])


def test_the_files_behind_a_layer(tmp_path):
    parts = source_files(Source(path=str(polygons(tmp_path / "flood.shp"))))
    assert {part.suffix for part in parts} == {".shp", ".shx", ".dbf", ".prj", ".cpg"}
    tile, side = write_raster(tmp_path / "tile.tif", [[1]]), written(tmp_path / "tile.tif.aux.xml", "<PAMDataset/>")
    mosaic = written(tmp_path / "depth.vrt", '<SourceFilename relativeToVRT="1">tile.tif</SourceFilename>')
    assert source_files(Source(path=str(mosaic))) == [mosaic, tile, side]
    assert [Path(source.path).name for source in discover([tmp_path]).sources] == ["depth.vrt", "flood.shp"]


def test_names_stay_text_in_a_notebook(tmp_path):
    event = read_event([], [Source(path=str(polygons(tmp_path / "flood.geojson")), name="<b>")])
    assert "&lt;b&gt;" in event._repr_html_()


def test_loading_imports_nothing_heavy():
    code = "import sys, aftermap.layers.loading; print({'rasterio', 'pyogrio', 'geopandas', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
