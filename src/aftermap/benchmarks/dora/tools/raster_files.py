"""Reading and writing rasters for DORA's tools. Arrays that are read are shared, so they cannot be changed."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.arrays import Bools
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.tiles import Tile
from aftermap.layers.reading.formats import RASTER_SUFFIXES

Cells: TypeAlias = NDArray[Any]
# The tools hold whole rasters in memory, as the published ones do.
MOST_VALUES = 2**29
_KEPT_BYTES = 2**26
_PLAIN_FORMATS = ("PNG", "TIFF", "JPEG", "BMP", "WEBP", "GIF")


@dataclass(frozen=True, eq=False)
class Header:
    path: Path
    shape: tuple[int, int]
    count: int
    dtype: str
    # rasterio's CRS, or None.
    crs: Any
    # An Affine: the identity without georeferencing.
    transform: Any
    nodata: float | None

    @property
    def is_small(self) -> bool:
        """Whether its cells are kept from call to call."""
        return self.count * self.shape[0] * self.shape[1] * np.dtype(self.dtype).itemsize <= _KEPT_BYTES


@dataclass(frozen=True, eq=False)
class Band:
    values: Cells
    header: Header

    @cached_property
    def valid(self) -> Bools:
        return valid_in(self.values, self.header.nodata)


def valid_in(values: Cells, nodata: float | None) -> Bools:
    finite = np.isfinite(values)
    with np.errstate(over="ignore"):
        return finite if nodata is None else finite & (values != nodata)


def read_header(space: Space, given: str | None) -> Header:
    return space.kept(space.read(given), _header)


def read_band(space: Space, given: str | None, band: int = 1) -> Band:
    """One band, counted from 1, with its grid."""
    header = read_header(space, given)
    if not 1 <= band <= header.count:
        raise InputError(f"{given}: there is no band {band}; it has {header.count}, counted from 1.")
    values = space.kept(header.path, _cells)[band - 1] if header.is_small else _cells(header.path, [band])[0]
    return Band(values, header)


def read_cells(space: Space, header: Header, tile: Tile | None = None) -> Cells:
    """Bands, rows, columns: of the whole raster, or of a tile that lies inside it."""
    if not header.is_small:
        return _cells(header.path, tile=tile)
    cells = space.kept(header.path, _cells)
    return cells if tile is None else cells[:, tile.row : tile.row + tile.height, tile.col : tile.col + tile.width]


def read_image(space: Space, given: str | None) -> Cells:
    """As a plain image: rows, columns, and channels if it has several. A palette gives its indices."""
    header = read_header(space, given)
    return space.kept(header.path, _image) if header.is_small else _image(header.path)


def write_raster(
    path: Path, cells: Cells, *, crs: Any = None, transform: Any = None, nodata: float | None = None, **options: Any
) -> str:
    """A GeoTIFF of one band (rows, columns) or several (bands first), at a path from `space.write`."""
    bands = cells[None] if cells.ndim == 2 else cells
    count, height, width = bands.shape
    profile = {"count": count, "height": height, "width": width, "dtype": bands.dtype, "nodata": nodata, **options}
    if transform is not None and (crs or not transform.is_identity):
        profile["transform"] = transform
    with atomic_path(path) as partial, open_raster(partial, "w", driver="GTiff", crs=crs, **profile) as dataset:
        dataset.write(bands)
    return str(path)


def write_like(path: Path, cells: Cells, header: Header, **options: Any) -> str:
    """`write_raster` with another raster's CRS and transform, unless `options` give them."""
    return write_raster(path, cells, **{"crs": header.crs, "transform": header.transform, **options})


def check_size(what: object, count: float, height: float, width: float, most: int = MOST_VALUES) -> None:
    if not count * height * width <= most:
        raise InputError(
            f"{what}: {count} band(s) of {height:,.0f} by {width:,.0f} pixels are more than the {most:,} values "
            "that this tool holds. Clip the raster, or use larger pixels."
        )


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The dataset at a path from `space.read`."""
    from rasterio.errors import RasterioError

    try:
        with open_raster(path) as dataset:
            yield dataset
    except RasterioError as error:
        raise InputError(f"{path}: cannot be read as a raster ({gdal_cause(error)})") from error


def _header(path: Path) -> Header:
    # Only a file with a raster's name was vetted as one, and GDAL goes by content.
    if path.suffix.lower() not in RASTER_SUFFIXES:
        raise InputError(f"{path}: a raster is needed, such as a GeoTIFF or a PNG.")
    with opened(path) as raster:
        if not raster.count:
            raise InputError(f"{path}: it has no bands.")
        return Header(
            path, raster.shape, raster.count, raster.dtypes[0], raster.crs or None, raster.transform, raster.nodata
        )


def _cells(path: Path, bands: list[int] | None = None, tile: Tile | None = None) -> Cells:
    with opened(path) as dataset:
        tile = tile or Tile(0, 0, *dataset.shape)
        check_size(path, len(bands or dataset.indexes), *tile.shape)
        cells = dataset.read(bands, window=((tile.row, tile.row + tile.height), (tile.col, tile.col + tile.width)))
    cells.flags.writeable = False
    return cells


def _image(path: Path) -> Cells:
    from PIL import Image

    # What Pillow cannot open, such as float64 or a very large scene, is left to GDAL.
    with warnings.catch_warnings(), suppress(OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        warnings.simplefilter("ignore")
        with Image.open(path, formats=_PLAIN_FORMATS) as image:
            pixels = np.asarray(image)
        return (pixels > 0).view(np.uint8) if pixels.dtype == bool else pixels
    cells = _cells(path)
    return cells[0] if len(cells) == 1 else np.moveaxis(cells, 0, -1)
