from dataclasses import replace

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from pyproj import Geod, Transformer
from rasterio.features import rasterize

import aftermap
from aftermap.grid.tiles import Tile
from aftermap.layers import raster as raster_module
from aftermap.layers.event import Event
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER
from tests.builders import raster, write_raster

WATER = {0: "dry", 1: "flood", 255: "not observed"}
nan = np.nan


def joined(role, *rasters):
    """As if each file's role were stated."""
    return Event(layers=tuple(replace(x, role=role, sources=(Source(path=x.path, role=role),)) for x in rasters)).find(
        role
    )


def figures(*data, **more):
    return {name: figure.value for name, figure in aftermap.assess(*data, **more).figures.items()}


def test_tiles_give_the_figures_of_the_whole_and_verify(tmp_path):
    rng = np.random.default_rng(1)
    wet, people = rng.random((12, 12)) < 0.4, rng.integers(0, 90, (12, 12))
    (folder := tmp_path / "event").mkdir()
    for number, (row, col) in enumerate([(0, 0), (0, 5), (5, 0), (5, 5)]):
        window, corner = np.s_[row : row + 7, col : col + 7], {"west": 100 * col, "north": -100 * row}
        write_raster(folder / f"flood_{'abcd'[number]}.tif", wet[window], dtype="uint8", **corner)
        write_raster(folder / f"population_{'abcd'[number]}.tif", people[window], **corner)
    found = figures(folder)
    assert found["affected_area_km2"] == pytest.approx(wet.sum() / 100)
    assert found["people_exposed"] == pytest.approx(people[wet].sum())
    assert found["people_unexposed"] == pytest.approx(people[~wet].sum())
    aftermap.ask("How many people are exposed?", folder, out=tmp_path / "out")
    assert aftermap.verify(tmp_path / "out").differences == ()


def test_affected_wins_then_observed_whatever_the_codes(tmp_path):
    west = raster(tmp_path / "a.tif", [[0, 1, 0, 255, 9, 255]], legend=WATER, nodata=9)
    east = raster(tmp_path / "b.tif", [[1, 2, 1, 2, 0, 1]], west=100, legend={0: "not observed", 1: "dry", 2: "water"})
    assert joined("flood", west, east).read().tolist() == [[0, 1, 1, 0, 1, 255, 0]]


def test_the_deepest_water_wins_and_only_a_tiles_own_gaps_are_dry(tmp_path):
    west = raster(tmp_path / "a.tif", [[-1, 2, 1]], nodata=-1, gap_value=0)
    middle, east = raster(tmp_path / "b.tif", [[1, 3, 4]], west=100), raster(tmp_path / "c.tif", [[5]], west=500)
    np.testing.assert_array_equal(joined("flood_depth", west, middle, east).read(), [[0, 2, 3, 4, nan, 5]])


def test_radar_in_power_joins_radar_in_decibels(tmp_path):
    west = raster(tmp_path / "a.tif", [[-5, -6, 0]], nodata=0, unit=DECIBELS)
    east = raster(tmp_path / "b.tif", [[0.1, 0.01, 1]], west=100, unit=LINEAR_POWER)
    np.testing.assert_allclose(joined("sar", west, east).read(), [[-5, -6, -20, 0]], atol=1e-5)


def test_a_coarser_tile_is_read_on_the_finer_grid(tmp_path):
    coarse, fine = raster(tmp_path / "a.tif", [[1, 2]], cell=200), raster(tmp_path / "b.tif", [[7, 8]] * 2, west=300)
    assert joined("dem", coarse, fine).read().tolist() == [[1, 1, 2, 7, 8]] * 2


def test_tiles_meet_across_the_antimeridian(tmp_path):
    tiles = [
        raster(tmp_path / f"{n}.tif", [[n, n]], cell=0.5, west=x, crs="EPSG:4326") for n, x in ((1, 179), (2, -180))
    ]
    assert joined("population", *tiles).read().tolist() == [[1, 1, 2, 2]]


def test_a_flood_across_two_utm_zones_counts_once(tmp_path):
    flood = shapely.Point(6, 50).buffer(0.02, 64)
    for zone, shift in ((32631, -3000), (32632, -500)):
        project = Transformer.from_crs(4326, zone, always_xy=True).transform
        x, y = project(6, 50)
        west, north = round(x + shift, -1), round(y + 3000, -1)
        shape = shapely.transform(flood, project, interleaved=False)
        cells = rasterize([shape], (300, 175), transform=Affine(20, 0, west, 0, -20, north))
        write_raster(
            tmp_path / f"flood_{zone}.tif", cells, cell=20, west=west, north=north, crs=f"EPSG:{zone}", dtype="uint8"
        )
    expected = abs(Geod(ellps="WGS84").geometry_area_perimeter(flood)[0]) / 1e6
    assert figures(tmp_path)["affected_area_km2"] == pytest.approx(expected, rel=0.003)
    mosaic = aftermap.load(tmp_path).find("flood")
    np.testing.assert_array_equal(mosaic.read(Tile(37, 101, 150, 83)), mosaic.read()[37:187, 101:184])


def test_only_the_files_under_a_tile_are_opened(tmp_path, monkeypatch):
    mosaic = joined("dem", *(raster(tmp_path / f"{n}.tif", [[n, n]], west=200 * n) for n in range(5)))
    opened = []
    monkeypatch.setattr(raster_module, "open_raster", lambda path: opened.append(path) or rasterio.open(path))
    assert mosaic.read(Tile(0, 4, 1, 2)).tolist() == [[2, 2]]
    assert opened == [str(tmp_path / "2.tif")]


@pytest.mark.parametrize(
    ("role", "second", "message"),
    [
        ("population", {"west": 200}, "disagrees with it: 1 against 3"),
        ("population", {"west": 350}, "would not conserve"),
        ("dem", {"west": 300, "unit": "ft"}, "units differ"),
        ("flood", {"west": 300, "legend": WATER}, "some hold classes"),
        ("flood", {}, "could each be the flood layer"),
        ("flood", {"west": 500_000}, "could each be the flood layer"),
    ],
)
def test_what_cannot_be_joined_soundly_is_refused(tmp_path, role, second, message):
    with pytest.raises(aftermap.InputError, match=message):
        joined(role, raster(tmp_path / "a.tif", [[1, 2, 3]]), raster(tmp_path / "b.tif", [[1, 2, 3]], **second)).read()
