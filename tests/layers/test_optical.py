import pickle

import numpy as np
import pytest
import rasterio

from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile
from aftermap.layers.loading import read_event
from tests.builders import write_raster
from tests.layers.reading_helpers import read, said, written


def scene(path, red=1500, tags=None, scaling=None):
    write_raster(path, [[[red, 0]], [[3000, 0]]], dtype="uint16", bands=["B04", "B08"])
    with rasterio.open(path, "r+") as dataset:
        dataset.update_tags(**(tags or {}))
        if scaling:
            dataset.scales, dataset.offsets = [scaling[0]] * 2, [scaling[1]] * 2
    return path


def first_cells(layer):
    return {band.name: round(float(layer.read(band=at)[0, 0]), 4) for at, band in enumerate(layer.bands)}


@pytest.mark.parametrize(
    ("name", "written_with", "stated"),
    [
        ("a", {"tags": {"PROCESSING_BASELINE": "04.00"}}, {}),
        ("a", {"tags": {"s2:processing_baseline": "05.09"}}, {}),
        ("a", {"tags": {"BOA_ADD_OFFSET": "-1000"}}, {}),
        ("S2A_MSIL2A_20190818T115221_N0500_R123_T28RDR", {}, {}),
        ("s2_2023-08-01", {}, {}),
        ("a", {}, {"offset": -1000}),
        ("a", {}, {"scale": 0.0001, "offset": -0.1}),
        ("a", {"tags": {"PROCESSING_BASELINE": "04.00"}, "scaling": (0.0001, -0.1)}, {}),
        ("a", {"tags": {"PROCESSING_BASELINE": "04.00"}, "scaling": (0.0001, 0)}, {}),
    ],
)
def test_the_offset_comes_off_once(tmp_path, name, written_with, stated):
    layer = read(scene(tmp_path / f"{name}.tif", **written_with), **stated)
    assert (layer.role, layer.unit, first_cells(layer)) == ("optical", "reflectance", {"red": 0.05, "nir": 0.2})
    assert np.isnan(layer.read()[0, 1])


def test_scenes_without_the_offset(tmp_path):
    old = read(scene(tmp_path / "a.tif", tags={"PROCESSING_BASELINE": "03.01"}))
    assert first_cells(old)["red"] == 0.15 and not old.warnings
    removed = read(scene(tmp_path / "b.tif", red=500, tags={"PROCESSING_BASELINE": "04.00"}))
    assert first_cells(removed) == {"red": 0.05, "nir": 0.3} and "seems removed" in said(removed)
    unknown = read(scene(tmp_path / "c.tif"))
    assert first_cells(unknown)["red"] == 0.15 and "offset = -0.1" in unknown.warnings[0]


@pytest.mark.parametrize(("count", "red", "swir2"), [(13, 4, 13), (12, 4, 12), (10, 3, 10), (6, 3, 6), (4, 3, None)])
def test_bands_by_count(tmp_path, count, red, swir2):
    write_raster(tmp_path / "a.tif", np.arange(1, count + 1).reshape(-1, 1, 1) * 100, dtype="uint16")
    numbers = {band.name: band.index for band in read(tmp_path / "a.tif").bands}
    assert (numbers["red"], numbers.get("swir2")) == (red, swir2)


def test_stated_bands(tmp_path):
    write_raster(tmp_path / "a.tif", [[[3000]], [[1500]], [[4]]], dtype="uint16")
    entry = '[[layers]]\npath = "a.tif"\nrole = "optical"\nscale = 0.0001\noffset = -0.1\nbands = '
    written(tmp_path / "event.toml", entry + '["nir", "B04", "SCL"]')
    assert first_cells(read_event([tmp_path]).find("optical")) == {"nir": 0.2, "red": 0.05}
    written(tmp_path / "event.toml", entry + '["nir"]')
    with pytest.raises(InputError, match="has 3 bands"):
        read_event([tmp_path])


def test_a_file_for_each_band(tmp_path):
    folder = tmp_path / "S2A_MSIL2A_20230801T101010_N0509_R022_T32ULA"
    folder.mkdir()
    write_raster(folder / "B04.tif", np.full((2, 4), 1500), cell=10, dtype="uint16")
    write_raster(folder / "B08.tif", np.full((2, 4), 3000), cell=10, dtype="uint16")
    write_raster(folder / "B12.tif", [[2000, 2500]], cell=20, dtype="uint16")
    write_raster(folder / "SCL.tif", [[4, 9]], cell=20, dtype="uint8")
    (layer,) = pickle.loads(pickle.dumps(read_event([tmp_path]).layers))
    assert (layer.date, first_cells(layer)) == ("2023-08-01", {"red": 0.05, "nir": 0.2, "swir2": 0.1})
    for band in range(3):
        assert np.isnan(layer.read(Tile(1, 1, 1, 3), band)).tolist() == [[False, True, True]]
    write_raster(folder / "B04.tif", np.full((2, 4), 500), cell=10, dtype="uint16")
    assert first_cells(read_event([tmp_path]).find("optical")) == {"red": 0.05, "nir": 0.3, "swir2": 0.2}
    write_raster(folder / "B12.tif", [[2000, 2500]], cell=20, west=500, dtype="uint16")
    with pytest.raises(InputError, match="same ground"):
        read_event([tmp_path])


def test_landsat_counts_its_bands_differently(tmp_path):
    for band, count in (("B4", 10000), ("B5", 20000)):
        write_raster(tmp_path / f"LC08_L2SP_044034_20200101_20200113_02_T1_SR_{band}.TIF", [[count]], dtype="uint16")
    assert first_cells(read_event([tmp_path]).find("optical", "2020-01-01")) == {"red": 0.075, "nir": 0.35}
