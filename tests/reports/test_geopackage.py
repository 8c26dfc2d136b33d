import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from aftermap.core.errors import InputError
from aftermap.grid.frames import Frame
from aftermap.impact.flood import flood_footprint
from aftermap.reports.scene import Scene
from aftermap.spatial.bands import Bands
from aftermap.spatial.footprint import Footprint
from tests.builders import features, line, raster
from tests.reports.writing import write_geopackage

BANDS = Bands((0.1, 1), "m")


def test_ground_is_dissolved_by_class_and_clipped_to_the_area(tmp_path):
    depth = raster(tmp_path / "depth.tif", [[0.5, 0.5, 2], [0.5, np.nan, 2]])
    # Half of each deep cell, and one row beyond the raster.
    area = features([shapely.box(0, -300, 250, 0)])
    write_geopackage(tmp_path / "x.gpkg", Scene(footprint=flood_footprint(depth=depth, bands=BANDS, area=area)))
    flood = pyogrio.read_dataframe(tmp_path / "x.gpkg", layer="flood")
    assert flood.crs.to_epsg() == 4326
    assert flood["band"].tolist() == ["0.1 to 1 m", "over 1 m"]
    assert flood["area_km2"].tolist() == pytest.approx([0.03, 0.01], rel=1e-3)
    unseen = pyogrio.read_dataframe(tmp_path / "x.gpkg", layer="not_observed")
    assert unseen["area_km2"].sum() == pytest.approx(0.01 + 0.025, rel=1e-3)


def test_text_stays_text_and_clashing_names_are_kept_apart(tmp_path):
    columns = {"code": ["NA", "0101"], "fid": ["a", "a"], "GEOM": [1, 2], "Name": ["x", None], "name": ["y", "z"]}
    columns |= {"name_2": [3, 4], "state": pd.Categorical(["affected", None]), "tags": [["a"], {"b": 1}]}
    write_geopackage(tmp_path / "x.gpkg", Scene(buildings=features([shapely.Point(0, 0), None], **columns)))
    found = pyogrio.read_dataframe(tmp_path / "x.gpkg", layer="buildings")
    assert found.geometry.isna().tolist() == [False, True]
    assert found.drop(columns="geometry").fillna("null").to_dict("list") == {
        "code": ["NA", "0101"],
        "fid_2": ["a", "a"],
        "GEOM_2": [1, 2],
        "Name": ["x", "null"],
        "name_3": ["y", "z"],
        "name_2": [3, 4],
        "state": ["affected", "null"],
        "tags": ["['a']", "{'b': 1}"],
    }


def test_single_multiple_and_mixed_geometries(tmp_path):
    roads = features([line((0, 0), (9, 9)), shapely.MultiLineString([[(0, 0), (5, 0)], [(7, 0), (9, 0)]])])
    buildings = features([shapely.Point(0, 0), shapely.box(0, 0, 9, 9)])
    write_geopackage(tmp_path / "x.gpkg", Scene(roads=roads, buildings=buildings, route=features([])))
    layers = dict(pyogrio.list_layers(tmp_path / "x.gpkg"))
    assert layers == {"roads": "MultiLineString", "buildings": "Unknown", "route": "Unknown", "layer_styles": None}


def test_a_pixel_frame_has_no_crs(tmp_path):
    pieces = np.array([shapely.box(10, 20, 30, 40)])
    footprint = Footprint(hazard="flood", frame=Frame(True), pieces=pieces, classes=np.array([0]), legend=("flooded",))
    write_geopackage(tmp_path / "x.gpkg", Scene(footprint=footprint))
    flood = pyogrio.read_dataframe(tmp_path / "x.gpkg", layer="flood")
    assert flood.crs is None
    assert flood.total_bounds.tolist() == [10, 20, 30, 40]


def test_a_dry_or_empty_scene_replaces_an_earlier_file(tmp_path):
    path = tmp_path / "x.gpkg"
    dry = flood_footprint(depth=raster(tmp_path / "depth.tif", [[0, 0]]), bands=BANDS)
    write_geopackage(path, Scene(footprint=dry))
    assert len(pyogrio.read_dataframe(path, layer="flood")) == 0
    write_geopackage(path, Scene())
    assert pyogrio.list_layers(path)[:, 0].tolist() == ["affected"]


def test_a_place_that_cannot_be_written_is_named_and_left_clean(tmp_path):
    (tmp_path / "x.gpkg").mkdir()
    with pytest.raises(InputError, match=r"x\.gpkg: cannot be written"):
        write_geopackage(tmp_path / "x.gpkg", Scene())
    assert [path.name for path in tmp_path.iterdir()] == ["x.gpkg"]
