"""The declared rasters of a sample, and the published way of averaging them."""

import math
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.geodisaster.calls import Files
from aftermap.benchmarks.geodisaster.handles import Card, Entry, Refusal
from aftermap.grid.gdal import gdal_cause, open_raster

_NUMPY_1_BUFFER = 8192


@dataclass(frozen=True)
class Bands:
    values: NDArray[Any]
    nodata: float | None
    transform: Any
    crs: Any

    @property
    def valid(self) -> NDArray[np.bool_]:
        """Of the first band."""
        finite = np.isfinite(self.values[0])
        return finite if self.nodata is None else finite & (self.values[0] != self.nodata)


@dataclass(frozen=True)
class Sources:
    """What a handle's lineage declares. The release tells its files apart by name alone."""

    card: Card
    files: Files

    def matching(self, pattern: str) -> list[Entry]:
        return [entry for entry in self.card.declared if re.fullmatch(pattern, name_of(entry))]

    def named(self, name: str) -> Entry | None:
        return next(iter(self.matching(re.escape(name))), None)

    def needed(self, name: str) -> Entry:
        if entry := self.named(name):
            return entry
        raise Refusal(f"{name} is not declared in the lineage of {self.card.handle}.", "missing_dependency")

    def read(self, entry: Entry, bands: tuple[int, ...] = (1,)) -> Bands:
        from rasterio.errors import RasterioError

        path = self.files.open(entry)
        try:
            # A virtual raster under this name could read files that are not declared.
            with open_raster(path, driver="GTiff") as file:
                if file.count < max(bands):
                    raise Refusal(f"{entry.path} has {file.count} band(s), but band {max(bands)} is needed.")
                return Bands(file.read(list(bands)), file.nodata, file.transform, file.crs)
        except RasterioError as error:
            raise Refusal(f"{entry.path} cannot be read: {gdal_cause(error)}") from error

    def imagery(self, entry: Entry, bands: tuple[int, ...]) -> NDArray[np.float32]:
        """As published, 0 means no data whatever the file's own tag says."""
        values = self.read(entry, bands).values.astype(np.float32)
        values[values == 0] = np.nan
        return values


def name_of(entry: Entry) -> str:
    return PurePosixPath(entry.path).name


def float32_mean(values: NDArray[np.float32]) -> float | None:
    """NumPy 1.26's nanmean. It added blocks one after another; NumPy 2.4 does not, and can differ by over 1e-6."""
    cells = values.ravel()
    gaps = np.isnan(cells)
    if gaps.all():
        return None
    cells, total = np.where(gaps, np.float32(0), cells), np.float32(0)
    for start in range(0, cells.size, _NUMPY_1_BUFFER):
        total += cells[start : start + _NUMPY_1_BUFFER].sum()
    mean = float(np.float32(float(total) / (cells.size - np.count_nonzero(gaps))))
    return mean if math.isfinite(mean) else None


def average(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None and math.isfinite(value)]
    return sum(known) / len(known) if known else None


def difference(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second
