import numpy as np
import pytest
import rasterio
from affine import Affine

from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Runner
from aftermap.layers import decoding
from aftermap.layers.overviews import read_coarsely
from aftermap.layers.raster import Band, Raster

SHAPE = (1100, 2700)
BLOCKS = {"tiled": True, "blockxsize": 256, "blockysize": 256}


def saved(path, values, **profile):
    count, height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, 32632, Affine.scale(10, -10), values.dtype, **profile
    ) as f:
        f.write(values)
    return Raster(path=str(path), grid=Grid((height, width)), bands=tuple(Band(n + 1) for n in range(count)))


@pytest.fixture(scope="module")
def cells():
    return np.random.default_rng(0).integers(0, 200, (2, *SHAPE), dtype=np.uint8)


@pytest.mark.parametrize("layout", [BLOCKS, {}, {"interleave": "band"}], ids=["blocks", "strips", "band strips"])
def test_overlapping_tiles_decode_each_cell_once(tmp_path, monkeypatch, cells, layout):
    raster, decoded, read = saved(tmp_path / "r.tif", cells, nodata=7, **layout), [], decoding.read_stored

    def counting(dataset, index, window):
        decoded.append(np.diff(window).prod())
        return read(dataset, index, window)

    monkeypatch.setattr(decoding, "read_stored", counting)
    expected = np.pad(
        np.where(cells == 7, np.float32("nan"), cells), [(0, 0), (30, 30), (30, 30)], constant_values=np.nan
    )

    def agrees(tile):
        here = expected[:, tile.row : tile.row + tile.height + 60, tile.col : tile.col + tile.width + 60]
        return all(np.array_equal(raster.read(tile.padded(30), band), here[band], equal_nan=True) for band in (0, 1))

    runner = Runner(600, workers=2)
    assert all(runner.map(agrees, raster.tiles_in_reading_order(runner), ""))
    assert sum(decoded) == cells.size


def test_a_file_that_changes_is_read_again(tmp_path, cells):
    raster = saved(tmp_path / "r.tif", cells[:1], **BLOCKS)
    raster.read()
    saved(tmp_path / "r.tif", cells[1:], **BLOCKS)
    assert np.array_equal(raster.read(), cells[1])


def test_a_file_cut_short_fails_on_every_thread_and_every_time(tmp_path, cells):
    path, runner = tmp_path / "r.tif", Runner(600, workers=2)
    raster = saved(path, cells)
    path.write_bytes(path.read_bytes()[:3_000_000])
    for _ in range(2):
        with pytest.raises(InputError, match="cut short"):
            raster.statistics(runner=runner)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16"])
@pytest.mark.parametrize("nodata", [None, 0, -9999, -32768, 5])
@pytest.mark.parametrize("values", [[1, 2], [0, 5, 5.0000005, -9999, -9999.001, -5000]])
def test_gaps_are_those_that_gdal_masks(tmp_path, dtype, nodata, values):
    raster = saved(tmp_path / "r.tif", np.array([[values]]).astype(dtype), nodata=nodata)
    with rasterio.open(raster.path) as dataset:
        assert np.array_equal(np.isnan(raster.read()), dataset.read_masks(1) == 0)


def test_an_overview_shows_cells_near_the_places_asked_for(tmp_path):
    columns = np.broadcast_to(np.arange(6000, dtype=np.int16), (1, 40, 6000))
    raster = saved(tmp_path / "r.tif", columns)
    coarse = read_coarsely(raster, 0, ((0, 40), (1000, 6000)), (4, 500), Runner(1000))
    assert np.abs(coarse - (1005 + 10 * np.arange(500))).max() <= 2
    assert read_coarsely(raster, 0, ((0, 40), (0, 500)), (4, 500)) is None
