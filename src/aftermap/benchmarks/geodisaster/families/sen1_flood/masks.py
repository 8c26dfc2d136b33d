"""The published flood mask: the darker band under one Otsu threshold, with no filter and no clean-up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import rasterio
from affine import Affine
from scipy import ndimage

from aftermap.benchmarks.geodisaster.calls import Call
from aftermap.benchmarks.geodisaster.handles import Refusal
from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.files import atomic_path
from aftermap.grid.gdal import open_raster

METHOD = "s1_min_backscatter_otsu_v1"
SAR_NAMES = ("_s1portable.tif", "_s1hand.tif", "s1_image")
WATER_NAMES = ("_jrcwaterhand.tif", "jrc")
_BINS = 256


@dataclass(frozen=True, eq=False)
class Prediction:
    first_band: Floats
    valid: Bools
    flood: Bools
    threshold: float
    transform: Affine
    crs: Any

    @cached_property
    def labels(self) -> Ints:
        """Patches of eight neighbours, numbered in row order."""
        return np.asarray(ndimage.label(self.flood, structure=np.ones((3, 3)))[0])

    def write(self, path: Path, values: Ints, nodata: int) -> None:
        height, width = values.shape
        grid = {"width": width, "height": height, "crs": self.crs, "transform": self.transform}
        layout = {"driver": "GTiff", "count": 1, "dtype": values.dtype, "compress": "deflate", "zlevel": 1}
        with atomic_path(path) as partial, open_raster(partial, "w", nodata=nodata, **grid, **layout) as file:
            file.write(np.where(self.valid, values, values.dtype.type(nodata)), 1)


def declared_path(call: Call, names: tuple[str, ...]) -> str | None:
    present = [entry for entry in call.work.declared if call.files.exists(entry)]
    # A preview or a note may carry the same label as its raster.
    present.sort(key=lambda entry: PurePosixPath(entry.path).suffix.lower() not in (".tif", ".tiff"))
    return next((each.path for name in names for each in present if name in f"{each.path} {each.label}".lower()), None)


def predict(path: Path) -> Prediction:
    with _opened(path) as file:
        bands = file.read([1, min(2, file.count)], out_dtype="float32")
        transform, crs, nodata = file.transform, file.crs, file.nodata
    valid = np.isfinite(bands).all(axis=0)
    if nodata is not None and np.isfinite(nodata):
        valid &= (bands != np.float32(nodata)).all(axis=0)
    score = bands.min(axis=0)
    threshold = otsu_threshold(score[valid])
    return Prediction(bands[0], valid, valid & (score <= threshold), threshold, transform, crs)


def otsu_threshold(scores: Floats) -> float:
    """The centre of the last dark bin. It splits any histogram, so a dry chip is reported as flooded."""
    if not scores.size:
        return 0.0
    low, high = float(scores.min()), float(scores.max())
    if low == high:
        low, high = low - 0.5, high + 0.5
    # NumPy 1.26, which made the reference answers, computes edges in float64; NumPy 2 would use float32.
    edges = np.linspace(low, high, _BINS + 1).astype(np.float32)
    counts = np.histogram(scores, edges)[0].astype(float)
    centres = (edges[:-1] + edges[1:]) / np.float32(2)
    moments = counts * centres
    dark, bright = np.cumsum(counts)[:-1], np.cumsum(counts[::-1])[::-1][1:]
    dark_mean = np.cumsum(moments)[:-1] / np.maximum(dark, 1)
    bright_mean = np.cumsum(moments[::-1])[::-1][1:] / np.maximum(bright, 1)
    return float(centres[np.argmax(dark * bright * (dark_mean - bright_mean) ** 2)])


def known_water(call: Call, prediction: Prediction) -> tuple[Bools, list[float]]:
    """Where the JRC raster has water, and its distinct values."""
    name = declared_path(call, WATER_NAMES)
    if name is None:
        raise Refusal("no JRC known-water raster is declared in this lineage and present.", "missing_dependency")
    with _opened(call.files.open(name)) as file:
        values, nodata = file.read(1), file.nodata
        aligned = file.crs == prediction.crs and file.transform.almost_equals(prediction.transform, 1e-12)
    if not aligned or values.shape != prediction.flood.shape:
        raise Refusal(f"{name}: its shape, CRS or transform differs from the flood mask's.")
    distinct = [float(value) for value in np.unique(values[np.isfinite(values)])]
    if strange := sorted(set(distinct) - {0.0, 1.0, nodata}):
        raise Refusal(f"{name}: it holds {strange[0]:g}, but known water is 0, 1 or nodata.")
    return values == 1, distinct


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        # Another format could name further files, which no card declares.
        with open_raster(path, driver="GTiff") as file:
            yield file
    except rasterio.errors.RasterioError as error:
        raise Refusal(f"{path.name}: cannot be read as a GeoTIFF ({error}).") from error
