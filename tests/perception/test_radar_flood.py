"""Terrain, change, uncalibrated input, likelihood and depth, on generated ground with known answers."""

import numpy as np
import pytest
import rasterio
import shapely

from aftermap.api import mapping
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Runner
from aftermap.impact.flood import flood_footprint, with_estimated_depth
from aftermap.layers.vocabulary import UNCALIBRATED
from aftermap.perception.depth import estimate_depth
from aftermap.perception.drainage import height_above_drainage
from aftermap.perception.radar_water import map_water
from aftermap.spatial.bands import Bands
from tests.builders import features, raster, write_features, write_raster
from tests.perception.test_radar_water import cells, lakes, sar, speckled

BANDS = Bands.above(0.1, [0.5, 1, 2], "m")
ROWS, COLS = np.indices((120, 120))
# In cells of 10 m: a valley whose sides rise 1 in 100, and which falls 1 in 1000 to the south.
ACROSS_M = abs(COLS - 59.5) * 10
VALLEY = 50 + ACROSS_M / 100 - ROWS / 100
RIVER = shapely.box(300, -1200, 900, 0)


def test_height_above_drainage_is_height_over_the_valley_floor():
    across = abs(COLS - 60.0)
    heights = 100 + 2 * across - ROWS / 100
    heights[40, 80] -= 5  # A pit does not end the flow.
    above = height_above_drainage(heights, 10.0**2)
    np.testing.assert_allclose(above[50:100, 10:110], 2 * across[50:100, 10:110], atol=0.6)
    assert above[40, 81] == pytest.approx(42, abs=0.6)


def test_dark_ground_that_is_steep_or_high_is_dry(tmp_path):
    # A plain, a slope of 27 degrees from column 50, and from column 70 a terrace 100 m up.
    heights = 10 + np.clip(COLS - 50, 0, 20) * 5 + COLS / 20
    dark = (abs(ROWS - 60) < 10) & ((abs(COLS - 20) < 10) | (abs(COLS - 60) < 6) | (abs(COLS - 90) < 10))
    image = sar(tmp_path / "s.tif", np.where(dark, -22, -9))
    dem = raster(tmp_path / "dem.tif", heights, role="dem", cell=10)
    for runner in (Runner(), Runner(47)):
        mask = map_water(image, tmp_path / "m.tif", dem=dem, speckle_window=1, runner=runner)
        np.testing.assert_array_equal(cells(mask), dark & (COLS < 40))
    elsewhere = raster(tmp_path / "far.tif", heights, role="dem", west=90_000)
    assert any("no heights" in note for note in map_water(image, tmp_path / "m.tif", dem=elsewhere).warnings)


def test_change_finds_rough_water_and_clears_ground_that_was_always_dark(tmp_path):
    now, then = np.full((2, 40, 120), -8.0)
    now[:, 10:30] = -14  # Above the threshold, but a quarter of what it was.
    now[:, 50:70], then[:, 50:70] = -15.8, -15.2  # Sand.
    now[:, 90:110] = then[:, 90:110] = -14
    image, before = sar(tmp_path / "s.tif", now), sar(tmp_path / "b.tif", then)
    assert cells(map_water(image, tmp_path / "m.tif"))[20, [20, 60, 100]].tolist() == [0, 1, 0]
    assert cells(map_water(image, tmp_path / "m.tif", before=before))[20, [20, 60, 100]].tolist() == [1, 2, 0]


@pytest.mark.parametrize("share", [0, 0.3])
def test_speckle_alone_is_no_change(tmp_path, share):
    water = lakes(share, 200)
    image, before = (sar(tmp_path / f"{seed}.tif", speckled(water, seed=seed) - 2) for seed in (1, 2))
    assert (cells(map_water(image, tmp_path / "m.tif", before=before)) == 1).mean() < 0.01


@pytest.mark.parametrize(
    "stretch",
    [
        lambda db: np.clip((db + 30) * 8, 1, 255).round(),
        lambda db: 900 * 10 ** (db / 20),
        lambda db: (db * 100).round(),
    ],
)
@pytest.mark.parametrize("share", [0, 0.3])
def test_uncalibrated_values_are_mapped_and_said_to_be_so(tmp_path, stretch, share):
    water, lake = lakes(share, 200), lakes(share / 3, 200)
    image = sar(tmp_path / "s.tif", stretch(speckled(water)), unit=UNCALIBRATED)
    before = sar(tmp_path / "b.tif", stretch(speckled(lake, seed=5) + 3), unit=UNCALIBRATED)
    mask = map_water(image, tmp_path / "m.tif", before=before)
    assert (cells(mask) != water.astype(int) + lake).mean() < 0.03
    assert any("uncalibrated" in warning for warning in mask.warnings)


def test_depth_in_a_valley_from_polygons(tmp_path):
    flood = flood_footprint(flood=features([RIVER], role="flood"), bands=BANDS)
    depth = estimate_depth(flood, raster(tmp_path / "dem.tif", VALLEY, role="dem", cell=10), tmp_path / "d.tif")
    # The shore is 300 m out, so 3 m over the floor. The DEM's edge is no shore.
    x, y = features([shapely.Point(595, -5), shapely.Point(455, -605)]).geometries.tolist()
    np.testing.assert_allclose(depth.sample(np.array([x.x, y.x]), np.array([x.y, y.y])), [2.95, 1.55], atol=0.03)
    graded = with_estimated_depth(flood, depth, BANDS)
    areas = graded.summary()["km2_before_clipping"]
    assert sum(areas.values()) == pytest.approx(0.6 * 1.2, rel=1e-3)
    assert areas[BANDS.labels[-1]] == pytest.approx(0.2 * 1.2, rel=0.01)
    assert any("estimate" in warning for warning in graded.warnings)


def test_ground_that_was_not_seen_is_no_shore(tmp_path):
    cloud = features([shapely.box(550, -1200, 1200, 0)], role="not_observed")
    seen = features([shapely.box(300, -1200, 550, 0)], role="flood")
    flood = flood_footprint(flood=seen, not_observed=cloud, bands=BANDS)
    depth = estimate_depth(flood, raster(tmp_path / "dem.tif", VALLEY, role="dem", cell=10), tmp_path / "d.tif")
    assert np.nanmax(depth.read()) == pytest.approx(2.45, abs=0.05)


def test_the_command_writes_every_layer(tmp_path):
    values = speckled(ACROSS_M < 300, ("VV", "VH"))
    values[:, :10] = np.nan
    image = write_raster(tmp_path / "s1.tif", values, cell=10, bands=("VV", "VH"))
    files = {
        "dem": write_raster(tmp_path / "dem.tif", VALLEY, cell=10),
        "permanent_water": write_features(tmp_path / "river.gpkg", [shapely.box(550, -1200, 650, 0)]),
        "likelihood": tmp_path / "likelihood.tif",
        "depth": tmp_path / "depth.tif",
    }
    result = mapping.map_water(image, tmp_path / "mask.tif", **files)
    assert result["figures"]["affected_area_km2"]["value"] == pytest.approx(0.5 * 1.1, rel=0.03)
    layers = {}
    for name in ("mask", "likelihood", "depth"):
        with rasterio.open(result[name]) as dataset:
            layers[name] = dataset.read(1)
    assert layers["mask"][[5, 60, 60, 60], [60, 10, 40, 60]].tolist() == [255, 0, 1, 2]
    np.testing.assert_array_equal(layers["likelihood"] >= 50, layers["mask"] > 0)
    assert layers["likelihood"][60, 10] < 10 < 90 < layers["likelihood"][60, 40]
    assert np.nanmax(layers["depth"]) == pytest.approx(2.45, abs=0.2)
    with pytest.raises(InputError, match="--dem"):
        mapping.map_water(image, tmp_path / "mask.tif", depth=files["depth"])
    with pytest.raises(InputError, match="is the mask"):
        mapping.map_water(image, tmp_path / "mask.tif", likelihood=tmp_path / "mask.tif")


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_an_optical_image_gets_the_optical_method(tmp_path):
    wet = ACROSS_M < 300
    bands = [np.where(wet, *pair) for pair in ((0.05, 0.04), (0.06, 0.07), (0.04, 0.05), (0.02, 0.3), (0.01, 0.2))]
    image = write_raster(tmp_path / "s2.tif", bands, cell=10, bands=("B2", "B3", "B4", "B8", "B11"))
    result = mapping.map_water(image, tmp_path / "mask.tif")
    assert result["figures"]["affected_area_km2"]["value"] == pytest.approx(0.72, rel=0.01)
    assert any("MNDWI" in note for note in result["assumptions"])
