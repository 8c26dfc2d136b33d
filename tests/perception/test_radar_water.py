import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import rasterio
from scipy import ndimage

from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Runner
from aftermap.layers.raster import Band, Raster
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER, UNCALIBRATED
from aftermap.perception.radar_water import map_water
from aftermap.perception.speckle import lee_filter
from tests.builders import raster

# Land and calm water, in dB.
LEVELS = {"VV": (-9, -21), "VH": (-16, -27)}


def sar(path, values, *, unit=DECIBELS, names=("VV",), cell=10, **placement):
    image = raster(path, values, role="sar", unit=unit, cell=cell, **placement)
    return replace(image, bands=tuple(Band(index, name) for index, name in enumerate(names, start=1)))


def lakes(share, size=400):
    height = ndimage.gaussian_filter(np.random.default_rng(1).normal(size=(size, size)), 14)
    return height < np.quantile(height, share)


def speckled(water, names=("VV",), seed=2):
    """In dB, with the speckle of 4.4 looks."""
    speckle = np.random.default_rng(seed).gamma(4.4, 1 / 4.4, (len(names), *water.shape))
    return np.array([np.where(water, LEVELS[name][1], LEVELS[name][0]) for name in names]) + 10 * np.log10(speckle)


def cells(mask):
    with rasterio.open(mask.path) as dataset:
        return dataset.read(1)


@pytest.mark.parametrize("threshold_db", [-18, None])
@pytest.mark.parametrize(("values", "unit"), [([0.005, 0.1], LINEAR_POWER), ([-23.01, -10], DECIBELS)])
def test_two_pixels_give_water_and_land_in_either_scale(tmp_path, values, unit, threshold_db):
    image = sar(tmp_path / "s.tif", values, unit=unit, names=[""])
    mask = map_water(image, tmp_path / "m.tif", threshold_db=threshold_db)
    assert cells(mask).tolist() == [[1, 0]]
    assert f"read as {unit}" in mask.assumptions[0]


def test_a_dry_scene_stays_dry_with_a_fallback_warning(tmp_path):
    image = sar(tmp_path / "s.tif", np.random.default_rng(0).normal(-9, 1.5, (100, 100)))
    mask = map_water(image, tmp_path / "m.tif")
    assert (cells(mask) == 1).mean() < 0.001
    assert any("fallback" in warning for warning in mask.warnings)


@pytest.mark.parametrize("names", [("VV",), ("VH",), ("VV", "VH")])
@pytest.mark.parametrize("share", [0, 0.02, 0.3, 0.95])
def test_the_area_of_water_survives_speckle(tmp_path, share, names):
    water = lakes(share)
    found = cells(map_water(sar(tmp_path / "s.tif", speckled(water, names), names=names), tmp_path / "m.tif")) == 1
    assert found.sum() == pytest.approx(water.sum(), rel=0.03)
    assert (found != water).mean() < 0.01


def test_the_file_describes_itself(tmp_path):
    image = replace(sar(tmp_path / "s.tif", speckled(lakes(0.3, 60))), date="2024-05-01", credit="Copernicus")
    mask = map_water(image, tmp_path / "m.tif")
    assert (mask.role, mask.date, mask.credit, mask.legend[1]) == ("flood", "2024-05-01", "Copernicus", "flood")
    assert any("no before image" in warning for warning in mask.warnings)
    with rasterio.open(mask.path) as dataset:
        assert (dataset.dtypes[0], dataset.nodata, dataset.tags()["AFTERMAP_ROLE"]) == ("uint8", 255, "flood")
        assert dataset.colormap(1)[0] != dataset.colormap(1)[1]


def test_a_gap_spoils_no_neighbour():
    power = np.full((20, 20), 0.1, dtype=np.float32)
    power[3, 4] = np.nan
    np.testing.assert_allclose(lee_filter(power, 7), power, rtol=1e-5)


@pytest.mark.parametrize("fill", [np.nan, -np.inf, 0, -9999])
@pytest.mark.parametrize("unit", [DECIBELS, LINEAR_POWER])
def test_fill_is_not_observed(tmp_path, fill, unit):
    values = np.full((30, 30), -9.0 if unit == DECIBELS else 0.12)
    values[:, :10] = fill
    found = cells(map_water(sar(tmp_path / "s.tif", values, unit=unit), tmp_path / "m.tif"))
    assert (found[:, :10] == 255).all()
    assert (found[:, 10:] == 0).all()


def test_unnamed_bands_are_told_apart_by_brightness(tmp_path):
    water = lakes(0.3, 200)
    mask = map_water(sar(tmp_path / "s.tif", speckled(water, ("VH", "VV")), names=("", "")), tmp_path / "m.tif")
    assert any("band 2 was taken as VV" in note for note in mask.assumptions)
    assert (cells(mask) != water).mean() < 0.01


def test_an_unnamed_band_that_may_be_dry_vh_is_refused(tmp_path):
    with pytest.raises(InputError, match="threshold_db"):
        map_water(sar(tmp_path / "s.tif", speckled(lakes(0, 100), ("VH",)), names=[""]), tmp_path / "m.tif")


def test_a_before_image_on_another_grid_marks_permanent_water(tmp_path):
    now, then = np.full((60, 60), -9.0), np.full((20, 30), -9.0)
    now[:, 10:40], then[:, 5:10] = -22, -22
    before = sar(tmp_path / "b.tif", then, cell=20)
    mask = map_water(sar(tmp_path / "s.tif", now), tmp_path / "m.tif", before=before)
    expected = np.zeros((60, 60))
    expected[:, 10:40], expected[:40, 10:20] = 1, 2
    np.testing.assert_array_equal(cells(mask), expected)
    assert any("no data under 600 water pixels" in warning for warning in mask.warnings)


@pytest.mark.slow
def test_tiles_and_processes_do_not_change_the_mask(tmp_path):
    names = ("VV", "VH")
    # Rough ground makes many patches near the size that is removed.
    rough = 12 * ndimage.gaussian_filter(np.random.default_rng(3).normal(size=(210, 210)), 1)
    values = speckled(lakes(0.3, 210), names) + rough
    values[:, 50:70, 60:130] = np.nan
    image = sar(tmp_path / "s.tif", values, names=names)
    before = sar(tmp_path / "b.tif", speckled(lakes(0.1, 210), names, 4), names=names, cell=13, west=200)
    whole = map_water(image, tmp_path / "whole.tif", before=before)
    assert set(np.unique(cells(whole))) == {0, 1, 2, 255}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for runner in (Runner(37), Runner(128, pool)):
            tiled = map_water(image, tmp_path / "tiled.tif", before=before, runner=runner)
            np.testing.assert_array_equal(cells(tiled), cells(whole))
            assert (tiled.assumptions, tiled.warnings) == (whole.assumptions, whole.warnings)


@pytest.mark.parametrize(
    ("image", "before", "options", "cause"),
    [
        ({"values": [np.nan, np.nan]}, None, {}, "no valid"),
        ({"unit": UNCALIBRATED}, None, {"threshold_db": -18}, "uncalibrated"),
        ({}, {"west": 50_000}, {}, "does not overlap"),
        ({}, {"crs": None}, {}, "cannot be compared"),
        ({}, {"names": ["VH"]}, {"threshold_db": -18}, "cannot serve both"),
        ({}, None, {"threshold_db": 0.02}, "must be in dB"),
        ({}, None, {"speckle_window": 4}, "must be odd"),
    ],
)
@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
def test_bad_input_is_refused_and_writes_nothing(tmp_path, image, before, options, cause):
    image = sar(tmp_path / "s.tif", **{"values": [-22, -9], **image})
    before = sar(tmp_path / "b.tif", [-22, -9], **before) if before else None
    with pytest.raises(InputError, match=cause):
        map_water(image, tmp_path / "m.tif", before=before, **options)
    assert not (tmp_path / "m.tif").exists()


def test_the_image_is_not_overwritten(tmp_path):
    with pytest.raises(InputError, match="image itself"):
        map_water(sar(tmp_path / "s.tif", [-22, -9]), tmp_path / "s.tif")


def test_accuracy_on_sen1floods11(data, tmp_path):
    both = either = 0
    dry_shares = []
    for path in sorted((data / "sen1floods11" / "S1Hand").glob("*.tif")):
        with rasterio.open(path) as chip, rasterio.open(str(path).replace("S1Hand", "LabelHand")) as labels:
            label = labels.read(1)
            valid = (label >= 0) & np.isfinite(chip.read()).all(axis=0)
            grid = Grid(chip.shape, tuple(chip.transform)[:6], "EPSG:4326")
        if not valid.any():
            continue
        image = Raster(path=str(path), grid=grid, role="sar", unit=DECIBELS, bands=(Band(1, "VV"), Band(2, "VH")))
        found, water = (cells(map_water(image, tmp_path / path.name)) == 1)[valid], (label == 1)[valid]
        both, either = both + (found & water).sum(), either + (found | water).sum()
        if not water.any():
            dry_shares.append(found.mean())
    print(f"pooled IoU {both / either:.3f}; water on the dry chips {np.round(100 * np.array(dry_shares), 2)} %")
    assert both / either >= 0.70
    assert len(dry_shares) == 2
    assert max(dry_shares) < 0.01
