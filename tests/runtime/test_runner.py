import threading
import time
from contextvars import ContextVar
from functools import partial

import numpy as np
import pytest
from rasterio.env import get_gdal_config

from aftermap import InputError
from aftermap.grid.gdal import open_raster
from aftermap.grid.threads import AHEAD, worker_count
from aftermap.grid.tiles import Runner
from tests.builders import write_raster


def test_items_run_together_and_come_back_in_order():
    together, told = threading.Barrier(3, timeout=30), []

    def square(number):
        together.wait()
        time.sleep(0.002 * (9 - number))
        return number**2

    runner = Runner(workers=3, progress=lambda *news: told.append(news))
    assert list(runner.map(square, range(9), "Squares")) == [0, 1, 4, 9, 16, 25, 36, 49, 64]
    assert told == [("Squares", done, 9) for done in range(1, 10)]


def test_only_a_few_items_run_ahead_and_none_after_the_end():
    begun = []
    outcomes = Runner(workers=2).map(begun.append, range(1000), "")
    next(outcomes)
    time.sleep(0.05)
    outcomes.close()
    assert len(begun) <= 2 * AHEAD


def test_one_item_stays_on_the_callers_thread():
    assert list(Runner(workers=4).map(lambda _: threading.get_ident(), [0], "")) == [threading.get_ident()]


def test_a_mapped_function_may_map_and_sees_the_callers_context():
    runner, factor = Runner(workers=2), ContextVar("factor")
    factor.set(10)
    sums = runner.map(lambda n: sum(runner.map(lambda m: m * factor.get(), range(n), "")), range(6), "")
    assert list(sums) == [0, 0, 10, 30, 60, 100]


def test_an_error_comes_after_the_outcomes_before_it():
    outcomes = Runner(workers=2).map(partial(divmod, 6), [3, 2, 0, 1], "")
    assert (next(outcomes), next(outcomes)) == ((2, 0), (3, 0))
    with pytest.raises(ZeroDivisionError):
        next(outcomes)


@pytest.mark.parametrize("stated", ["0", "-1", "many", "1.5"])
def test_a_bad_number_of_workers_is_named(monkeypatch, stated):
    monkeypatch.setenv("AFTERMAP_WORKERS", stated)
    with pytest.raises(InputError, match=f"AFTERMAP_WORKERS={stated}"):
        worker_count()


@pytest.mark.filterwarnings("error::rasterio.errors.NotGeoreferencedWarning")
def test_threads_open_rasters_without_undoing_each_others_settings(tmp_path):
    with open_raster(tmp_path / "plain.tif", "w", driver="GTiff", count=1, width=2, height=1, dtype="uint8") as plain:
        plain.write(np.array([[[3, 4]]]))
    before = get_gdal_config("GDAL_CACHEMAX")

    def read(_):
        with open_raster(tmp_path / "plain.tif") as dataset:
            return int(dataset.read().sum()), get_gdal_config("GDAL_CACHEMAX")

    assert set(Runner(workers=4).map(read, range(60), "")) == {(7, 128 * 2**20)}
    assert get_gdal_config("GDAL_CACHEMAX") == before


def test_a_raster_that_the_disk_cuts_short_is_an_error(tmp_path):
    resource = pytest.importorskip("resource")
    cells = (np.random.default_rng(0).random((1, 600, 600)) < 0.1).astype("uint8")
    layout = {"driver": "GTiff", "count": 1, "width": 600, "height": 600, "dtype": "uint8", "compress": "deflate"}

    def write(path):
        with open_raster(path, "w", tiled=True, **layout) as dataset:
            dataset.write(cells)
        return path.stat().st_size

    whole, limits = write(write_raster(tmp_path / "whole.tif", [[0]])), resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in (100, whole // 2, whole - 1):
        with pytest.raises(OSError):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
            try:
                write(tmp_path / f"{room}.tif")
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
