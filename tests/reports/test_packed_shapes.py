"""Outputs made from flat arrays, against those made from shapely's objects."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely

from aftermap.grid import packed
from aftermap.grid.flat import flattened
from aftermap.layers.table import Features
from aftermap.plans import archives, codec
from aftermap.reports.exports.blobs import Blobs
from aftermap.reports.exports.geopackage import write_layers
from aftermap.reports.maps.render import render
from aftermap.reports.maps.themes import access_map, exposure_map
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.reports.webmap.packing import web_map
from aftermap.spatial.footprint import Footprint

HOLED = "((0 0, 9 0, 9 9, 0 0), (5 1, 7 1, 7 3, 5 1))"
EVERY_KIND = shapely.from_wkt(
    [
        "POINT (1 2)",
        "LINESTRING (0 0, 3 4, 3 5)",
        f"POLYGON {HOLED}",
        None,
        "MULTIPOINT (1 1, 2 -2)",
        "LINESTRING (7 7, 8 -8)",
        "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3, 4 5))",
        f"MULTIPOLYGON ({HOLED}, ((20 20, 21 20, 21 21, 20 20)))",
        "GEOMETRYCOLLECTION (POINT (4 4), LINESTRING (0 0, 1 1))",
        "POLYGON ((1 1, 2 1, 2 2, 1 2, 1 1))",
        "POINT (-3 4)",
    ]
)


@pytest.mark.parametrize("rows", [slice(None), slice(0), [3], [5, 1], [10, 7, 7, 3, 8, 2, 6, 9, 4, 5]])
def test_any_part_measures_and_encodes_as_its_objects_do(rows):
    shapes, expected = packed.PackedShapes.of(flattened(EVERY_KIND))[rows], EVERY_KIND[rows]
    assert packed.built(shapes).tolist() == expected.tolist()
    np.testing.assert_array_equal(packed.bounds_of(shapes), shapely.bounds(expected))
    np.testing.assert_array_equal(packed.types_of(shapes), shapely.get_type_id(expected))
    np.testing.assert_array_equal(packed.vertex_counts(shapes), shapely.get_num_coordinates(expected))
    np.testing.assert_allclose(packed.lengths_of(shapes), shapely.length(expected))
    for multi in (False, True):
        assert Blobs(shapes, 4326, multi)[:].tolist() == Blobs(expected, 4326, multi)[:].tolist()


def stored(features: Features, path: Path) -> Features:
    with path.open("wb") as stream:
        codec.save(features, stream, path=path)
    return codec.load(path)


@pytest.fixture
def lazily(monkeypatch):
    monkeypatch.setattr(archives, "_LARGE_BYTES", 0)
    monkeypatch.setattr(archives, "_SHARED_FROM", 100)


def test_borrowed_geometry_is_exported_in_the_borrowers_order(tmp_path, lazily):
    x = np.linspace(0, 50, 5000)
    whole = stored(Features(rows=pd.DataFrame({"x": x, "geometry": shapely.box(x, 0, x + 1, 1)})), tmp_path / "whole")
    part = stored(whole.taking(np.arange(4999, 0, -2)), tmp_path / "part")
    assert (tmp_path / "part").stat().st_size < (tmp_path / "whole").stat().st_size / 10
    write_layers(tmp_path / "layers.gpkg", {"buildings": part}, None)
    written = pyogrio.read_dataframe(tmp_path / "layers.gpkg", layer="buildings")
    assert written["x"].tolist() == written.bounds["minx"].tolist() == x[:0:-2].tolist()


@pytest.mark.slow
def test_stored_layers_are_drawn_the_same_and_never_built_whole(tmp_path, lazily, monkeypatch):
    random = np.random.default_rng(3)
    x, y = random.uniform(10, 11, (2, 45_000))
    state = pd.Categorical(np.where(x > 10.5, "affected", "unaffected"))
    access = pd.Categorical(np.where(y > 10.5, "cut_off", "connected"))
    lines = shapely.linestrings(np.column_stack([x, y])[:, None] + random.uniform(0, 0.002, (len(x), 3, 2)))
    layers = {
        "roads": Features(rows=pd.DataFrame({"state": state, "geometry": lines})),
        "buildings": Features(rows=pd.DataFrame({"state": state, "geometry": shapely.box(x, y, x + 1e-4, y + 1e-4)})),
        "access": Features(rows=pd.DataFrame({"access": access, "people": x, "geometry": shapely.points(x, y)})),
    }
    flood = Footprint(
        hazard="flood",
        legend=("flooded",),
        pieces=np.array([shapely.box(10.5, 10, 11, 11)]),
        classes=np.zeros(1, int),
        extent=shapely.box(10, 10, 11, 11),
    )
    summary = Summary(event="", hazard="flood", synthetic=False, figures={})

    def drawn(scene):
        sheets = [render(theme(scene, summary), dpi=50).image.tobytes() for theme in (exposure_map, access_map)]
        return sheets, web_map(scene, summary).data

    expected = drawn(Scene(footprint=flood, **layers))
    scene = Scene(footprint=flood, **{name: stored(layer, tmp_path / name) for name, layer in layers.items()})
    monkeypatch.setattr(archives.Archive, "geometries", lambda *_: pytest.fail("a whole layer was built"))
    assert drawn(scene) == expected
    write_layers(tmp_path / "layers.gpkg", scene.results(), flood)
