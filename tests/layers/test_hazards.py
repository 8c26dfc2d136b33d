"""Expected values for real data are those of each set's SOURCE.md and reference.json."""

import json
import pickle

import numpy as np
import pytest
import shapely

from aftermap.core.errors import InputError
from aftermap.layers.loading import read_event, read_source
from aftermap.layers.source import Source
from tests.builders import write_features, write_raster
from tests.layers.reading_helpers import read, said, written


@pytest.mark.parametrize(
    ("name", "stored", "dtype", "role", "unit", "true"),
    [
        ("dnbr", [-120, 660], "int16", "burn", "dNBR", [-0.12, 0.66]),
        ("wildfire_dNBR", [0.05, 0.7], "float32", "burn", "dNBR", [0.05, 0.7]),
        ("lossyear", [0, 1], "uint8", "forest_loss", "year", [0, 2001]),
        ("forest_loss", [0, 2015], "uint16", "forest_loss", "year", [0, 2015]),
        ("forest_loss", [0, 1], "uint8", "forest_loss", None, [0, 1]),
        ("canopy", [0.1, 0.9], "float32", "tree_cover", "%", [10, 90]),
        ("ndvi", [-3000, 5000], "int16", "vegetation", "NDVI", [np.nan, 0.5]),
        ("ndvi_normal_03", [0.2, 0.5], "float32", "vegetation_normal", "NDVI", [0.2, 0.5]),
        ("lst", [0, 15000], "uint16", "temperature", "K", [np.nan, 300]),
        ("temperature", [0, 30], "float32", "temperature", "K", [273.15, 303.15]),
        ("no2", [1e-5, 9e-5], "float32", "no2", "mol/m2", [1e-5, 9e-5]),
        ("tsunami_depth_cm", [0, 150], "int16", "tsunami", "m", [0, 1.5]),
        ("lava", [0, 255], "uint8", "lava", None, [0, 255]),
        ("landslides", [0, 1, 255], "uint8", "landslide", None, [0, 1, np.nan]),
        ("midwest-flooding_00000002_post_disaster_target", [0, 4, 5], "uint8", "damage", None, [0, 4, np.nan]),
    ],
)
def test_true_values(tmp_path, name, stored, dtype, role, unit, true):
    write_raster(tmp_path / f"{name}.tif", [stored], dtype=dtype)
    layer = read(tmp_path / f"{name}.tif")
    assert (layer.role, layer.unit, bool(layer.legend)) == (role, unit, unit is None)
    assert layer.read()[0] == pytest.approx(true, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "role", "stored"),
    [
        ("burn_date", "burn", [0, 213]),
        ("no2", "no2", [12, 40]),
        ("shakemap", "shaking", [5, 85]),
        ("lava", "lava", [0.5, 2]),
    ],
)
def test_values_that_do_not_fit_the_role(tmp_path, name, role, stored):
    write_raster(path := tmp_path / f"{name}.tif", [stored])
    assert read(path).role is None and "is not used" in said(read(path))
    with pytest.raises(InputError, match=name):
        read(path, role=role)


def test_a_stated_legend(tmp_path):
    write_raster(path := tmp_path / "a.tif", [[1, 2, 3]], dtype="uint8")
    layer = read(path, role="burn", legend={"1": "Unburned", "2": "low", "3": "cloud"})
    assert layer.legend == {1: "unaffected", 2: "low", 3: "not observed"}


def test_each_event_type_is_a_layer(tmp_path):
    boxes = [shapely.box(x, 0, x + 50, 50) for x in (0, 100, 200)]
    events = {"event_type": ["6-Mass Movement", "3-Volcanic Activity", "9-Other"], "obj_desc": ["", "Lava flow", ""]}
    write_features(path := tmp_path / "EMSR1_observedEventA.geojson", boxes, **events)
    assert {x.role: len(x) for x in read_event([path]).layers} == {"landslide": 1, "lava": 1, "hazard": 1}
    assert len(read(path, role="hazard")) == 3


def test_unaffected_polygons_are_left_out(tmp_path):
    write_features(path := tmp_path / "burnt.geojson", [shapely.box(0, 0, 9, 9), shapely.box(9, 0, 20, 9)], DN=[0, 1])
    assert (read(path).role, len(read(path))) == ("burn", 1)


def test_shakemap(data, tmp_path):
    folder = data / "shakemap-loma-prieta"
    layer = pickle.loads(pickle.dumps(read_event([folder]).find("shaking")))
    assert (layer.unit, layer.date) == ("MMI", "1989-10-18")
    assert layer.sample(np.array([-121.78]), np.array([37.04]))[0] == pytest.approx(8.72)
    assert layer.grid.transform == pytest.approx(read(folder / "mmi.tif").grid.transform)
    motion = read(folder / "grid.xml", layer="PGA")
    assert (motion.unit, motion.statistics().max) == ("%g", 85.02)
    with pytest.raises(InputError, match="cut short"):
        read(written(tmp_path / "grid.xml", (folder / "grid.xml").read_text(encoding="utf-8")[:9000]))


def test_forest(data):
    event = read_event([data / "neiba-forest"])
    assert event.dates("population") == [str(year) for year in range(2010, 2021)]
    years = np.unique(event.find("forest_loss").read())
    assert (years[0], years[1] > 2000, years[-1], event.find("forest_loss").date) == (0, True, 2023, None)
    assert (event.find("tree_cover").unit, event.find("dem").unit) == ("%", "m")
    assert "forest" in event.find("land_cover", "2015").legend[112]


def test_series(data):
    event = read_event([data / "time-series"])
    reference = json.loads((data / "time-series" / "reference.json").read_bytes())

    def means(role):
        return [event.find(role, date).statistics().mean for date in event.dates(role)]

    assert event.dates("vegetation") == list(reference["ndvi_sinop_mean"])
    assert means("vegetation") == pytest.approx(list(reference["ndvi_sinop_mean"].values()), rel=0.005)
    assert np.array(means("no2")) / 1e15 == pytest.approx(reference["no2_2020_mean_1e15"], abs=1e-4)
    assert np.array(means("no2_normal")) / 1e15 == pytest.approx(reference["no2_2015_2019_mean_1e15"], abs=1e-4)
    normal, march = event.find("no2_normal", "2020-03"), event.find("no2", "2020-03-15")
    assert (normal.date, march.date) == ("--03", "2020-03")
    # One file is south-up and the other is not.
    ours, theirs = np.ma.masked_invalid([march.read(), normal.read()])
    assert np.ma.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > np.ma.corrcoef(ours[::-1].ravel(), theirs.ravel())[0, 1]
    heat = event.find("temperature")
    assert [heat.statistics(band).mean for band in (0, 1)] == pytest.approx([266.829, 265.3275], abs=1e-3)
    built = event.find("built_up")
    assert ((built.read() > 0) & (built.read() <= 2020)).sum() == 434_295 and "projections" in said(built)


def test_netcdf_from_0_to_360(data):
    path = data / "awkward" / "reduced.nc"
    assert [layer.name for layer in read_event([path]).layers] == ["sst", "anom", "err", "ice"]
    sst = read(path, layer="sst")
    assert sst.sample(np.array([-70.0]), np.array([21.0]))[0] == pytest.approx(25.97)
    assert sst.statistics().count == 11_752
    with pytest.raises(InputError, match="Pick one"):
        read(path, role="temperature")


def test_wildfire_masks(data):
    event = read_event([data / "cems-wildfire"])
    assert (event.find("burn").legend[4], event.find("optical").unit) == ("Destroyed", "display")
    assert event.find("not_observed").name.endswith("CM")


def test_xbd(data):
    event = read_event([data / "xbd" / "pairs_1024"])
    path = data / "xbd" / "pairs_1024" / "labels" / "socal-fire_00000031_post_disaster.json"
    after, drawn = event.find(path.stem), json.loads(path.read_bytes())["features"]["xy"]
    assert (after.role, after.date, after.frame.pixels) == ("buildings", "after", False)
    grades = [each["properties"]["subtype"] for each in drawn]
    assert after.texts("grade") == [None if grade == "un-classified" else grade for grade in grades]
    assert after.rows["image_area_px"][0] == pytest.approx(shapely.from_wkt(drawn[0]["wkt"]).area)
    assert (after.rows["disaster"][0], after.rows["captured"][0]) == ("socal-fire", "2018-11-14")
    assert "grade" not in event.find("socal-fire_00000031_pre_disaster").rows


def test_xbd_without_places_or_buildings(tmp_path):
    building = {"properties": {"uid": "a", "subtype": "destroyed"}, "wkt": "POLYGON ((0 0, 4 0, 4 4, 0 0))"}
    path = written(tmp_path / "a.json", json.dumps({"features": {"xy": [building]}}))
    assert read(path).frame.pixels
    written(path, json.dumps({"features": {"lng_lat": [], "xy": []}}))
    assert read_source(Source(path=str(path), found=True)).passed_over
    with pytest.raises(InputError, match="without buildings"):
        read(path)


def test_an_empty_raster_among_others(tmp_path):
    write_raster(tmp_path / "ndvi_2020-01.tif", [[0.5]])
    write_raster(tmp_path / "ndvi_2020-02.tif", [[np.nan]])
    assert "ndvi_2020-02.tif: has no valid cell" in " ".join(read_event([tmp_path]).warnings)
    write_raster(tmp_path / "population.tif", [[np.nan]])
    with pytest.raises(InputError, match=r"population\.tif: has no valid cell"):
        read_event([tmp_path])
