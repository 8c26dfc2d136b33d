"""Expected values are those of each set's SOURCE.md."""

import json

import pyproj
import pytest
import shapely

from aftermap.layers.describe import describe_layer
from aftermap.layers.loading import read_event
from tests.layers.reading_helpers import read, said


def km2(shape):
    return pyproj.Geod(ellps="WGS84").geometry_area_perimeter(shapely.orient_polygons(shape))[0] / 1e6


def test_ahr(data):
    event = read_event([data / "ahr-flood-2021"])
    counts = {"flood": 77, "buildings": 3814, "roads": 4323, "facilities": 20, "zones": 20, "places": 35, "area": 1}
    assert {role: len(event.find(role)) for role in counts} == counts
    roads = event.find("roads").rows
    assert (roads["bridge"].sum(), (roads["grade"][roads["bridge"]] == "Destroyed").sum()) == (34, 15)
    assert "Unknown" not in event.find("buildings").texts("name")
    unseen = shapely.union_all(event.find("not_observed").geometries) & event.find("area").geometries[0]
    assert km2(unseen) == pytest.approx(10.22, abs=0.01)
    assert event.find("population").unit == "people"
    assert json.dumps([describe_layer(layer) for layer in event.layers], allow_nan=False)


def test_ahr_under_meaningless_names(data, tmp_path):
    roles = {"aoi": "area", "buildings": "buildings", "flood": "flood", "image_footprints": "not_observed"}
    for name, role in roles.items():
        document = json.loads((data / "ahr-flood-2021" / f"{name}.geojson").read_bytes())
        (tmp_path / "a.geojson").write_text(json.dumps(document | {"name": "a"}), encoding="utf-8")
        assert read(tmp_path / "a.geojson").role == role


def test_quelimane(data):
    event = read_event([data / "quelimane-flood"])
    assert [layer.role for layer in event.layers if layer.role] == [
        "area",
        "flood_depth",
        "roads",
        "places",
        "shelters",
    ]
    assert (event.find("flood_depth").gap_value, event.find("shelters").name) == (0, "shelters")


def test_a_radar_chip_and_its_label(data):
    folder = data / "sen1floods11"
    event = read_event([folder / f"{kind}/Spain_7370579_{kind}.tif" for kind in ("S1Hand", "LabelHand", "S2Hand")])
    assert [layer.role for layer in event.layers] == ["sar", "flood", "optical"]
    assert (event.find("sar").unit, [band.name for band in event.find("sar").bands]) == ("dB", ["VV", "VH"])


def test_awkward_features(data):
    folder = data / "awkward"
    blocks = read(folder / "blockgroups.zip")
    assert (len(blocks), blocks.rows["people"].sum()) == (663, 808_561) and "no CRS" in said(blocks)
    olinda = read(folder / "olinda1.shp", role="population", columns={"people": "V014", "name": "NM_BAIR"})
    assert olinda.rows["people"].sum() == 377_779 and "Alto da Nação" in olinda.texts("name")
    flood = read(next(folder.glob("*.kmz")))
    assert (flood.role, sum(map(km2, flood.geometries))) == ("flood", pytest.approx(5.2651, abs=1e-3))
    assert {x.role: len(x) for x in read_event([folder / "jakarta.gpkg"]).layers} == {"buildings": 181, "roads": 185}
    assert len(read(folder / "jakarta.gpkg", role="roads")) == 185
    markets = describe_layer(read(folder / "wfp_markets_nic.csv"))
    assert (markets["count"], markets["without_location"]) == (26, 2)
    health = read(folder / "hospitales.csv")
    assert (len(health), health.texts("kind").count("hospital"), health.rows["Camas"].sum()) == (62, 14, 4156)
    assert health.geometries[0].coords[0] == pytest.approx((-0.36445, 39.47805), abs=1e-5)
