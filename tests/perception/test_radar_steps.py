"""The quick steps of radar mapping, against SciPy and against the whole image."""

import numpy as np
import pytest
from scipy import ndimage

from aftermap.perception import radar_scene, radar_survey, speckle, thresholds
from aftermap.perception.patches import drop_small_patches, grow, solid_blocks
from aftermap.perception.radar_water import map_water
from tests.perception.test_radar_water import cells, lakes, sar, speckled


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (40, 64), (53, 37)])
@pytest.mark.parametrize("share", [0.05, 0.35, 0.9])
def test_cleaning_and_growing_agree_with_scipy(shape, share):
    mask, allowed = np.random.default_rng(0).random((2, *shape)) < np.array([share, 0.6])[:, None, None]
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    assert np.array_equal(drop_small_patches(mask, 5), mask & (np.bincount(labels.ravel()) >= 5)[labels])
    assert np.array_equal(grow(mask, allowed, 7), ndimage.binary_dilation(mask, iterations=7, mask=allowed))
    assert np.array_equal(solid_blocks(mask, 3), ndimage.binary_opening(mask, np.ones((3, 3))))


@pytest.mark.parametrize("window", [3, 7, 21])
def test_the_lee_filter_agrees_with_scipy(monkeypatch, window):
    monkeypatch.setattr(speckle, "_CELLS_AT_ONCE", 500)
    power = np.random.default_rng(0).gamma(3, 0.03, (70, 45)).astype(np.float32)
    power[5:32], power[50, 7] = np.nan, np.nan
    count, total, squares = (
        ndimage.uniform_filter(np.where(np.isnan(power), 0, power.astype(float) ** n), window, mode="constant")
        for n in range(3)
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = total / count
        weight = np.maximum(1 - mean**2 / 4.4 / np.maximum(squares / count - mean**2, 0), 0)
        expected = mean + weight * (power - mean)
    np.testing.assert_allclose(speckle.lee_filter(power, window), expected, rtol=1e-4)


def test_comparing_powers_is_comparing_decibels():
    for level in np.arange(-300, -100).tolist():
        near = np.float32(10 ** (level / 100)) * np.linspace(1 - 1e-5, 1 + 1e-5, 400, dtype=np.float32)
        assert np.array_equal(near < speckle.power_at(level / 10), 10 * np.log10(near) < level / 10)


def test_no_block_with_a_split_is_ruled_out_early():
    random = np.random.default_rng(0)
    levels = random.normal(-15, 1, (100, 30_000)) - np.linspace(0, 8, 30_000) * (random.random((100, 30_000)) < 0.4)
    histograms = thresholds.block_histograms(10 ** (levels / 10))
    splits = thresholds.bimodal_splits(histograms)
    assert 0 < len(splits) < len(histograms) == 300
    assert splits == tuple(filter(None, map(thresholds.bimodal_split, histograms)))


def test_a_sample_spreads_over_a_whole_scene_and_a_small_one_has_none():
    corners = np.array([(tile.row, tile.col) for tile in radar_survey.sample_windows((17_000, 25_000))])
    assert np.histogram2d(*corners.T, 4, [(0, 17_000), (0, 25_000)])[0].min() >= 4
    assert not radar_survey.sample_windows((7000, 7000))


@pytest.mark.parametrize("widespread", [True, False])
def test_a_sample_counts_only_if_it_holds_enough_shores(tmp_path, monkeypatch, widespread):
    water = lakes(0.3, 420) & (widespread or np.arange(420) > 330)
    image = sar(tmp_path / "s.tif", speckled(water))
    whole = map_water(image, tmp_path / "whole.tif")
    monkeypatch.setattr(radar_scene, "_FEWEST_SAMPLED_SHORES", 3)
    monkeypatch.setattr(radar_scene, "sample_windows", lambda _: [radar_survey.Tile(0, 0, 300, 300)])
    sampled = map_water(image, tmp_path / "sampled.tif")
    assert (sampled.assumptions != whole.assumptions) == widespread == ("spread evenly" in sampled.assumptions[-1])
    assert (cells(sampled) != cells(whole)).mean() <= (0.001 if widespread else 0)


@pytest.mark.parametrize("share_before", [None, 0.1])
def test_the_statistics_counted_while_mapping_are_those_of_the_file(tmp_path, share_before):
    values = speckled(lakes(0.3, 120))
    values[:, :9] = np.nan
    before = share_before and sar(tmp_path / "b.tif", speckled(lakes(share_before, 120), seed=3))
    mask = map_water(sar(tmp_path / "s.tif", values), tmp_path / "m.tif", before=before)
    held = cells(mask)[9:]
    assert vars(mask.statistics()) == {"count": held.size, "min": 0, "max": 2 if before else 1, "mean": held.mean()}
