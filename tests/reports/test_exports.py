from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pyogrio
import pytest
import rasterio
import shapely

import aftermap
from aftermap.grid.frames import Frame
from aftermap.impact.flood import flood_footprint
from aftermap.layers.table import Features
from aftermap.reports.exports import cogs, scanlines, workbook, write_gpx
from aftermap.reports.exports.listings import Heading, Listing
from aftermap.reports.exports.rasters import write_rasters
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.spatial.bands import Bands
from tests.builders import features, raster
from tests.reports.writing import write_geopackage
from tests.village import FLOOD, plan, step

BANDS = Bands(breaks=(0.1, 1), unit="m")


def cells(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)


def test_a_flood_keeps_its_grid_across_tiles_and_reads_back(tmp_path, monkeypatch):
    monkeypatch.setattr(scanlines, "STRIP_ROWS", 16)
    depths = np.random.default_rng(1).choice([0, 0.5, 2, np.nan], size=(20, 35)).astype("float32")
    depth = raster(tmp_path / "depth.tif", depths, crs="EPSG:32633", west=5e5, north=5e6)
    write_rasters(tmp_path / "out", Scene(footprint=flood_footprint(depth=depth, bands=BANDS)))
    with rasterio.open(tmp_path / "out" / "flood.tif") as mask:
        assert (mask.transform, mask.crs.to_epsg(), mask.nodata) == (depth.grid.affine, 32633, 255)
        assert mask.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert mask.colormap(1)[0] != mask.colormap(1)[1]
        np.testing.assert_array_equal(mask.read(1), np.where(np.isnan(depths), 255, depths > 0))
    np.testing.assert_array_equal(cells(tmp_path / "out" / "flood_depth.tif"), depths)
    for name in ("flood.tif", "flood_classes.tif", "flood_depth.tif", "."):
        figures = aftermap.assess(tmp_path / "out" / name).figures
        assert figures["affected_area_km2"].value == pytest.approx((depths > 0).sum() / 100, rel=2e-3)
        assert figures["unobserved_area_km2"].value == pytest.approx(np.isnan(depths).sum() / 100, rel=2e-3)


@pytest.mark.parametrize(("hazard", "role"), [("wildfire", "burn"), ("forest loss", "forest_loss"), ("lava", "lava")])
def test_other_hazards_read_back_in_their_classes(tmp_path, hazard, role):
    depth = raster(tmp_path / "depth.tif", [[0, 0.5, 2, 2]])
    footprint = flood_footprint(depth=depth, bands=BANDS, area=features([shapely.box(0, -100, 300, 0)]))
    write_rasters(tmp_path / "out", Scene(footprint=replace(footprint, hazard=hazard, legend=("low", "high"))))
    (layer,) = aftermap.load(tmp_path / "out").layers
    assert (layer.role, layer.legend[1], layer.legend[2]) == (role, "low", "high")
    np.testing.assert_array_equal(layer.read(), [[0, 1, 2, np.nan]])


def test_polygons_across_the_antimeridian_get_a_grid_of_their_own(tmp_path, monkeypatch):
    monkeypatch.setattr(cogs, "_MOST_CELLS_ACROSS", 200)
    flood = features([shapely.box(499e3, 8100e3, 501e3, 8101e3)], crs="+proj=tmerc +lon_0=180 +x_0=5e5 +y_0=1e7")
    write_rasters(tmp_path, Scene(footprint=flood_footprint(flood=flood, bands=BANDS)))
    with rasterio.open(tmp_path / "flood.tif") as mask:
        assert (mask.read(1) == 1).sum() * mask.res[0] ** 2 == pytest.approx(2e6, rel=0.02)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_grades_on_an_image_become_a_mask(tmp_path):
    rows = pd.DataFrame({"grade": ["destroyed", None], "geometry": [shapely.box(0, 0, 1, 1), shapely.box(2, 1, 3, 2)]})
    write_rasters(tmp_path, Scene(damage=Features(rows=rows, frame=Frame(True, None, (2, 3)))))
    assert cells(tmp_path / "damage.tif").tolist() == [[4, 0, 0], [0, 0, 255]]


def test_the_table_of_styles_is_not_read_as_a_layer(tmp_path):
    write_geopackage(tmp_path / "x.gpkg", Scene(buildings=features([shapely.box(0, 0, 9, 9)], state=["affected"])))
    assert [name for name, _ in pyogrio.list_layers(tmp_path / "x.gpkg")] == ["buildings", "layer_styles"]
    assert len(aftermap.load(tmp_path / "x.gpkg").layers) == 1


def test_flooded_ground_without_a_depth_is_not_saved_as_dry(tmp_path):
    flood, depth = raster(tmp_path / "f.tif", [[1, 1, 0]]), raster(tmp_path / "d.tif", [[2, 0, 2]])
    write_rasters(tmp_path / "out", Scene(footprint=flood_footprint(flood=flood, depth=depth, bands=BANDS)))
    np.testing.assert_array_equal(cells(tmp_path / "out" / "flood_depth.tif"), [[2, np.nan, 0]])


def test_a_workbook_keeps_within_excels_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 10)
    title, summary = "a/b: " + "long " * 9, Summary(event="", hazard="flood", figures={}, synthetic=True)
    tables = [
        Listing("rows", title, [Heading("x")], [{"x": 1}] * 20),
        Listing("text", title, [Heading("x")], [{"x": "y" * 40_000}]),
    ]
    assert len(workbook.write_workbook(tmp_path / "x.xlsx", tables, summary, "2024-01-01T00:00:00+00:00")) == 2
    rows, text = openpyxl.load_workbook(tmp_path / "x.xlsx")
    assert rows.max_row <= 10
    assert len(text["A4"].value) == 32_767
    assert rows["A1"].value.startswith("SYNTHETIC")


def test_a_route_is_saved_as_gpx_and_goes_when_the_answer_does(village, tmp_path):
    network = step("net", "road_network", roads="@roads", hazard="$flood")
    start, end = (list(x.coords[0]) for x in features([shapely.Point(380, -50), shapely.Point(220, -50)]).geometries)
    route = step("way", "route", network="$net", start=start, end=end)
    aftermap.run(plan(FLOOD, network, route, km="$way.km"), village, out=tmp_path)
    (track,) = pyogrio.read_dataframe(tmp_path / "route.gpx", layer="tracks").itertuples()
    assert shapely.get_coordinates(track.geometry)[[0, -1]] == pytest.approx(np.array([start, end]), abs=1e-6)
    assert "not observed" in track.desc
    assert aftermap.verify(tmp_path).ok
    aftermap.ask("How many people are exposed?", village, out=tmp_path)
    assert not (tmp_path / "route.gpx").exists()


def test_gpx_holds_any_name_and_refuses_pixels(tmp_path):
    route = Features(rows=pd.DataFrame({"name": ["<a>&\x07"], "geometry": [shapely.LineString([(179, 1), (180, 2)])]}))
    write_gpx(tmp_path / "x.gpx", route)
    _, _, end, _ = ElementTree.parse(tmp_path / "x.gpx").getroot()
    assert (end[0].text, end.get("lon")) == ("<a>& ", "-180.0000000")
    with pytest.raises(aftermap.InputError, match="pixels"):
        write_gpx(tmp_path / "x.gpx", replace(route, frame=Frame(True)))
