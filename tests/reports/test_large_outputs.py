"""The quick ways of writing large results, against GDAL's own."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from matplotlib.text import Text
from rasterio.features import rasterize

from aftermap.grid.grid import Grid
from aftermap.layers.table import Features
from aftermap.reports.document import Cell, Sheet
from aftermap.reports.exports import geopackage
from aftermap.reports.exports.scanlines import burnt
from aftermap.reports.maps.description import Fill, Lines, Map, Markers, Names
from aftermap.reports.maps.picture import Picture
from aftermap.reports.maps.render import compose, render


def test_a_layer_filled_in_bulk_is_the_one_that_gdal_writes(tmp_path, monkeypatch):
    random, count = np.random.default_rng(0), 3000
    shapes = shapely.linestrings(random.uniform(-9, 9, (count, 1, 2)) + random.uniform(0, 0.1, (count, 3, 2)))
    shapes[5], shapes[6] = None, shapely.multilinestrings(shapes[7:9])

    def some(*values):
        return [values[at] for at in random.integers(len(values), size=count)]

    columns = {
        "real": some(0.1, np.nan, -3e9),
        "whole": np.arange(count) * 2**33,
        "gappy": pd.array(some(1, None), dtype="Int64"),
        "truth": some(True, False),
        "maybe": some(True, None),
        "fid": pd.array(some("007", "x'); DROP TABLE roads", "النيل", "", None), dtype="str"),
        "state": pd.Categorical(some("affected", None)),
        "level": pd.Categorical(some(1, 2)),
        "nested": some([1, 2], "a", None),
        "nothing": some(None),
    }
    layers = {"roads": Features(rows=pd.DataFrame({**columns, "geometry": shapes}))}
    geopackage.write_layers(bulk := tmp_path / "bulk.gpkg", layers, None)
    monkeypatch.setattr(geopackage, "_MANY_ROWS", count + 1)
    geopackage.write_layers(plain := tmp_path / "plain.gpkg", layers, None)

    for box in (None, (-1, 2, 3, 4)):
        ours, theirs = (
            pyogrio.read_dataframe(path, layer="roads", bbox=box, fid_as_index=True).sort_index()
            for path in (bulk, plain)
        )
        assert len(ours) > 30
        pd.testing.assert_frame_equal(ours.to_wkb(), theirs.to_wkb())
    ours, theirs = (pyogrio.read_info(path, layer="roads") for path in (bulk, plain))
    assert (ours["features"], ours["total_bounds"]) == (count, pytest.approx(theirs["total_bounds"]))
    with closing(sqlite3.connect(bulk)) as ours, closing(sqlite3.connect(plain)) as theirs:
        assert ours.execute("SELECT rtreecheck('rtree_roads_geom')").fetchone() == ("ok",)
        assert ours.execute("SELECT count(*) FROM rtree_roads_geom").fetchone() == (count - 1,)
        schema = "SELECT type, name FROM sqlite_master ORDER BY name"
        assert ours.execute(schema).fetchall() == theirs.execute(schema).fetchall()


def test_scanlines_burn_the_cells_that_gdal_does():
    random, shape = np.random.default_rng(1), (700, 300)
    centres = shapely.points(random.uniform(-20, (320, 720), (120, 2)))
    rings = shapely.difference(shapely.buffer(centres, random.uniform(5, 60, 120)), shapely.buffer(centres, 4))
    rings[::2] = shapely.reverse(rings[::2])
    within = np.array([shapely.Point(150, 350).buffer(330)])
    strips = burnt(Grid(shape), [(rings[:80], 1), (rings[80:], 2)], fill=7, within=within, beyond=255)
    expected = rasterize(zip(rings, [1] * 80 + [2] * 40, strict=True), shape, fill=7)
    expected[rasterize(within, shape) == 0] = 255
    np.testing.assert_array_equal(np.concatenate([cells for _, cells in strips]), expected)


def test_a_table_cut_twice_says_so_once():
    sheet = Sheet("Zones", [Cell("Zone")], [[Cell("a")]] * 300, note="Worst first.", count=500).first(300).first(60)
    assert len(sheet.rows) == 60
    assert sheet.note == "Worst first. The first 60 of 500 rows are shown; summary.json has them all."


def test_crowds_are_drawn_where_they_lie_and_specks_do_not_pass_for_a_flood():
    random = np.random.default_rng(2)
    x, y = random.uniform(10, 11, (2, 40_000))
    specks = Fill(shapely.box(x, y, x + 1e-4, y + 1e-4), colour="#0000ff")
    north_west = Markers(shapely.points(10 + (x - 10) / 4, 10.75 + (y - 10) / 4), colour="#ff0000")
    stubs = Lines(shapely.boundary(specks.geometries[x > 10.7]), colour="#00ff00")
    focus = np.array([shapely.box(10, 10, 11, 11)])
    dots = np.asarray(render(Map(title="Crowds", focus=focus, layers=(specks, stubs, north_west)), dpi=60).image)
    rows, columns = np.nonzero((dots == (255, 0, 0)).all(axis=2))
    assert len(rows) > 5000 and rows.max() < len(dots) / 2 and columns.max() < dots.shape[1] / 3
    # West of the stubs. The specks cover 0.04 % of the ground. At full strength they would ink two thirds of it.
    assert 225 < dots[200:350, 150:270, 0].mean() < 250


def test_a_dense_network_lets_the_ground_show_and_names_of_many_zones_are_spread():
    x, y = 10 + np.indices((25, 25)).reshape(2, -1) / 25
    zones = Names(geometries=shapely.points(x, y), texts=[f"Z{at}" for at in range(len(x))], ranked=False)
    starts = np.random.default_rng(4).uniform(10, 11, (30_000, 1, 2))
    roads = Lines(shapely.linestrings(starts + np.array([[0], [0.02]])), colour="#ff0000", width=2)
    focus = np.array([shapely.box(10, 10, 11, 11)])
    page, _ = compose(Map(title="Dense", focus=focus, layers=(Fill(focus, colour="#0000ff"), roads, zones)), dpi=60)
    red, _, blue = np.median(np.asarray(Picture.of(page.figure, []).image)[150:300, 100:250], axis=(0, 1))
    assert 30 < red < 80 and blue > 175
    named = [int(text.get_text()[1:]) for text in page.figure.findobj(Text) if text.get_text().startswith("Z")]
    assert np.histogram2d(x[named], y[named], bins=2)[0].min() >= len(named) / 6 > 4
