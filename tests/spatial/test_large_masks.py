import os
import subprocess
import sys

import numpy as np
import pytest
import rasterio
import shapely
from affine import Affine
from scipy import ndimage

from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Runner, Tile
from aftermap.impact.flood import flood_footprint
from aftermap.spatial import joining
from aftermap.spatial.bands import Bands
from aftermap.spatial.regions import patches
from aftermap.spatial.resampling import cells_under
from tests.builders import METRES, raster

BANDS = Bands.above(0.1, [], "m")
LEGEND = {0: "dry", 1: "shallow", 2: "deep", 3: "permanent water"}


def noisy_mask():
    random = np.random.default_rng(0)
    wet = (ndimage.gaussian_filter(random.normal(size=(90, 110)), 4) > 0) ^ (random.random((90, 110)) < 0.08)
    return np.where(
        random.random(wet.shape) < 0.02, np.nan, wet * random.choice([1, 2, 3], wet.shape, p=[0.9, 0.06, 0.04])
    )


@pytest.mark.parametrize("tile_size", [23, 1024])
@pytest.mark.parametrize("crs", [METRES, "EPSG:4326"])
def test_patches_across_tiles_are_those_of_the_whole_array(tmp_path, monkeypatch, tile_size, crs):
    monkeypatch.setattr(joining, "_VERTICES_AT_ONCE", 2000)
    values, runner = noisy_mask(), Runner(tile_size)
    # On the equator, these steps of longitude and latitude are 11.132 and 11.057 m.
    cell, across, down = (10, 10, 10) if crs == METRES else (1e-4, 11.13195, 11.05743)
    mask = raster(tmp_path / "m.tif", values, role="flood", legend=LEGEND, cell=cell, crs=crs)
    found = patches(flood_footprint(flood=mask, bands=BANDS, runner=runner), runner=runner)
    wet = np.isin(values, [1, 2])
    sizes = np.sort(np.bincount(ndimage.label(wet)[0].ravel())[1:])[::-1]
    np.testing.assert_allclose(found.rows["area_km2"] * 1e6, sizes * across * down, rtol=1e-5)
    sides = [np.diff(np.pad(wet, 1), axis=axis).sum() for axis in (0, 1)]
    assert found.rows["perimeter_km"].sum() * 1e3 == pytest.approx(sides[0] * across + sides[1] * down, rel=1e-5)
    assert shapely.is_valid(found.geometries).all()


def test_a_mask_of_too_many_specks_is_refused(tmp_path, monkeypatch):
    mask = raster(tmp_path / "m.tif", noisy_mask(), role="flood", legend=LEGEND)
    monkeypatch.setenv("AFTERMAP_LIMITS", "vertices=1000")
    with pytest.raises(InputError, match=r"m, as polygons: has at least .* vertices"):
        flood_footprint(flood=mask, bands=BANDS, runner=Runner(23))


@pytest.mark.parametrize(
    "source",
    [
        Grid((300, 300), (0.0002, 0, 92.02, 0, -0.0002, 24.41), "EPSG:4326"),
        Grid((300, 300), (13, 2, 400_100.3, 2, -13, 2_699_000.1), "EPSG:32646"),
        Grid((900, 900), (3, 0, 1_008_000, 0, -3, 2_708_000), "EPSG:32645"),
    ],
)
def test_the_mesh_finds_the_cells_that_projecting_every_point_does(source):
    grid, tile = Grid((300, 300), (10, 0, 400_000, 0, -10, 2_700_000), "EPSG:32646"), Tile(-5, 17, 250, 201)
    rows, cols = np.mgrid[-5:245, 17:218] + 0.5
    exact = np.floor(np.array(source.to_cells(*grid.to_frame(cols, rows))[::-1]) + 1e-6)
    assert ((exact >= 0) & (exact < source.shape[0])).all(axis=0).any()
    assert np.array_equal(cells_under(source, grid, tile), np.clip(exact, -1, source.shape[0]))


_MEASURE = """
import sys
from pathlib import Path
import aftermap
run = aftermap.assess(layers={"flood": sys.argv[1]}).figures
peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
print(run["patch_count"].value, run["affected_area_km2"].value, peak.split()[1])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc.")
def test_one_block_in_a_whole_scene_is_one_patch_in_little_memory(tmp_path):
    path, place = tmp_path / "flood.tif", Affine(10, 0, -125_000, 0, -10, 125_000)
    with rasterio.open(path, "w", "GTiff", 25_000, 25_000, 1, METRES, place, "uint8", tiled=True, sparse_ok=True) as f:
        f.write(np.ones((100, 100), np.uint8), 1, window=((12_238, 12_338), (12_238, 12_338)))
    env = os.environ | {"AFTERMAP_CACHE": str(tmp_path / "cache"), "AFTERMAP_WORKERS": "2"}
    printed = subprocess.run([sys.executable, "-c", _MEASURE, path], env=env, capture_output=True, check=True).stdout
    count, km2, peak_kb = map(float, printed.split())
    assert (count, km2) == (1, pytest.approx(1, rel=1e-6))
    assert peak_kb < 1e6
