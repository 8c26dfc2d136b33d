"""A grid for polygons, and tiles saved as cloud-optimised GeoTIFF."""

import math
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path
from aftermap.grid.frames import Frame
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.grid.grid import Grid
from aftermap.grid.lonlat import WGS84, lonlat_bounds, transformer
from aftermap.grid.tiles import Tile

# Of a grid that is made for polygons.
_MOST_CELLS_ACROSS = 4096
_WIDEST_UTM_DEGREES, _UTM_LATITUDES = 12, (-80, 84)


def grid_around(shapes: Geometries, frame: Frame) -> Grid:
    """In UTM, or in degrees for ground too wide for one zone, with cells of a round size."""
    if frame.pixels:
        _, _, right, bottom = np.ceil(shapely.total_bounds(shapes)).astype(int).tolist()
        return Grid(frame.shape or (max(bottom, 1), max(right, 1)), pixel_size_m=frame.pixel_size_m)
    west, south, east, north = lonlat_bounds(shapes) or (-180, -90, 180, 90)
    span = east - west + 360 * (east < west)
    if span <= _WIDEST_UTM_DEGREES and _UTM_LATITUDES[0] <= south and north <= _UTM_LATITUDES[1]:
        zone = int((west + span / 2 + 180) % 360 // 6) + 1
        crs, finest = f"EPSG:{(32600 if south + north >= 0 else 32700) + zone}", 1.0
        west, south, east, north = transformer(WGS84, crs).transform_bounds(west, south, east, north, 101)
    else:
        crs, finest, east = "EPSG:4326", 1e-5, west + span
    least = max(max(east - west, north - south) / _MOST_CELLS_ACROSS, finest)
    cell = next(x for step in (1, 2, 5, 10) if (x := step * 10.0 ** math.floor(math.log10(least))) >= least)
    left, top = math.floor(west / cell) * cell, math.ceil(north / cell) * cell
    shape = max(math.ceil((top - south) / cell), 1), max(math.ceil((east - left) / cell), 1)
    return Grid(shape, (cell, 0, left, 0, -cell, top), crs)


def write_cog(
    path: Path,
    grid: Grid,
    tiles: Iterable[tuple[Tile, NDArray[Any]]],
    *,
    dtype: str,
    nodata: float,
    tags: Mapping[str, str],
    colours: Mapping[int, tuple[int, ...]] | None = None,
    unit: str | None = None,
) -> None:
    from rasterio._err import CPLE_BaseError
    from rasterio.errors import RasterioError
    from rasterio.shutil import copy

    placed = {"crs": grid.crs, "transform": grid.affine} if grid.crs else {}
    layout = {"tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "packbits", "bigtiff": "if_safer"}
    band = {"height": grid.shape[0], "width": grid.shape[1], "count": 1, "dtype": dtype, "nodata": nodata}
    # The COG driver can only copy, so the tiles go to a quickly written draft first.
    with atomic_path(path) as unfinished, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        draft, built = Path(scratch) / "draft.tif", Path(scratch) / "built.tif"
        try:
            with open_raster(draft, "w", driver="GTiff", **band, **placed, **layout) as dataset:
                dataset.update_tags(**tags)
                if colours:
                    dataset.write_colormap(1, colours)
                if unit:
                    dataset.units = (unit,)
                for tile, values in tiles:
                    window = (tile.row, tile.row + tile.height), (tile.col, tile.col + tile.width)
                    dataset.write(values, 1, window=window)
            with open_raster(draft) as dataset:
                copy(
                    dataset, built, driver="COG", compress="deflate", level=3, resampling="nearest", bigtiff="if_safer"
                )
        except (RasterioError, CPLE_BaseError) as error:
            raise InputError(f"{path.name}: cannot be written: {gdal_cause(error)}") from error
        shutil.move(built, unfinished)
