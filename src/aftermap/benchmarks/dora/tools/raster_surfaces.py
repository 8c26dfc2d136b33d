"""Slope, shading and moving windows; and rasters on new grids."""

import math
import re

import numpy as np

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import stem
from aftermap.benchmarks.dora.tools.quirks.rasters import mirrored_hillshade, unmasked_gradient, zero_filled_focal
from aftermap.benchmarks.dora.tools.raster_files import (
    Header,
    check_size,
    opened,
    read_band,
    read_header,
    write_like,
)
from aftermap.benchmarks.dora.tools.raster_measures import summary
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.layers.confinement.mosaics import names_a_file
from aftermap.perception import terrain

_FOCAL_STATISTICS = ("mean", "sum", "min", "max", "std")
_WIDEST_WINDOW = 4095
# For rasters whose size a model chooses, and for work that holds several copies as floats.
_MOST_MADE = 2**27
# A code, a PROJ string or WKT. GDAL would take other text for a file or an address.
_CRS_TEXT = re.compile(r"(?is)(epsg|esri|ogc):\w+(\+\d+)?|urn:ogc:def:crs:[\w:.]+|wgs84|\+[^/\\]+|[a-z_]+\[.*\]")


@dora_tool("ras.slope", "analysis", "slope_path units stats")
def slope(space: Space, dem_path: str, units: str = "degrees", out_path: str | None = None) -> Result:
    """The slope of an elevation raster, in `degrees` or `percent`. Its CRS must be in metres."""
    header, rises = _gradient(space, dem_path)
    cells = (100 * np.hypot(*rises) if units == "percent" else terrain.slope(*rises)).astype(np.float32)
    path = write_like(space.write("slope.tif", out_path), cells, header, nodata=_float32_nodata(header.nodata))
    return {"slope_path": path, "units": units, "stats": summary(cells, ("min", "max", "mean"))}


@dora_tool("ras.hillshade", "analysis", "hillshade_path shape stats")
def hillshade(
    space: Space,
    dem_path: str,
    azimuth: float = 315.0,
    altitude: float = 45.0,
    z_factor: float = 1.0,
    out_path: str | None = None,
) -> Result:
    """Shaded relief of an elevation raster, from 0 to 255. The sun's angles are in degrees."""
    header, rises = _gradient(space, dem_path, z_factor)
    cells = np.nan_to_num(255 * mirrored_hillshade(*rises, azimuth, altitude)).clip(0, 255).astype(np.uint8)
    return {
        "hillshade_path": write_like(space.write("hillshade.tif", out_path), cells, header),
        "shape": header.shape,
        "stats": {"min": int(cells.min()), "max": int(cells.max()), "mean": float(cells.mean())},
    }


@dora_tool("ras.focal_stats", "analysis", "output_path statistic window_size shape")
def focal_stats(
    space: Space,
    raster_path: str,
    statistic: str = "mean",
    window_size: int = 5,
    nodata: float | None = None,
    out_path: str | None = None,
) -> Result:
    """The mean, sum, min, max or std in a square window around each pixel. `window_size` is its side in pixels."""
    statistic = statistic.lower()
    if statistic not in _FOCAL_STATISTICS:
        raise InputError(f"statistic must be one of {', '.join(_FOCAL_STATISTICS)}, not {statistic!r}.")
    if not 1 <= window_size <= _WIDEST_WINDOW:
        raise InputError(f"window_size must be from 1 to {_WIDEST_WINDOW}, not {window_size}.")
    size = int(window_size) | 1
    header, values = _floats(space, raster_path)
    nodata = _float32_nodata(header.nodata if nodata is None else nodata)
    valid = np.ones(values.shape, dtype=bool) if nodata is None else values != nodata
    cells = zero_filled_focal(values, valid, statistic, size)
    cells[~valid] = values[~valid]
    path = space.write(f"{stem(raster_path)}_focal_{statistic}_{size}.tif", out_path)
    written = write_like(path, cells, header, nodata=nodata)
    return {"output_path": written, "statistic": statistic, "window_size": size, "shape": header.shape}


@dora_tool("ras.reproject", "analysis", "output_path src_crs dst_crs shape")
def reproject(
    space: Space, raster_path: str, dst_crs: str, resampling: str = "bilinear", out_path: str | None = None
) -> Result:
    """A raster in another CRS, such as EPSG:32633. `resampling` is nearest (for masks), bilinear or cubic."""
    import rasterio
    from rasterio import warp

    header = read_header(space, raster_path)
    if not header.crs:
        raise InputError(f"{raster_path}: it has no CRS, so it cannot be reprojected.")
    if names_a_file(dst_crs) or not _CRS_TEXT.fullmatch(dst_crs.strip()):
        raise InputError(f"dst_crs must be a code such as EPSG:32633, a PROJ string or WKT, not {dst_crs!r}.")
    with opened(header.path) as source:
        crs = rasterio.CRS.from_user_input(dst_crs.strip())
        transform, width, height = warp.calculate_default_transform(
            source.crs, crs, source.width, source.height, *source.bounds
        )
        check_size(f"{raster_path} in {dst_crs}", header.count, height, width, _MOST_MADE)
        cells = np.zeros((header.count, height, width), dtype=header.dtype)
        for index, band in enumerate(cells, 1):
            method = _resampling(resampling)
            warp.reproject(rasterio.band(source, index), band, dst_transform=transform, dst_crs=crs, resampling=method)
    path = space.write("reprojected.tif", out_path)
    written = write_like(path, cells, header, crs=crs, transform=transform, nodata=header.nodata)
    return {"output_path": written, "src_crs": header.crs.to_string(), "dst_crs": dst_crs, "shape": [height, width]}


@dora_tool("ras.resample", "analysis", "output_path src_pixel_size_m dst_pixel_size_m shape")
def resample(
    space: Space,
    raster_path: str,
    target_pixel_size_m: float,
    resampling: str = "bilinear",
    out_path: str | None = None,
) -> Result:
    """A raster with another pixel size, in its CRS's units. `resampling` is nearest (for masks), bilinear or cubic."""
    if not 0 < target_pixel_size_m < math.inf:
        raise InputError(f"target_pixel_size_m must be above 0, not {target_pixel_size_m}.")
    header = read_header(space, raster_path)
    source_size = abs(header.transform.a)
    wanted = [max(1, size * (source_size / target_pixel_size_m)) for size in header.shape]
    check_size(f"{raster_path} at {target_pixel_size_m} per pixel", header.count, wanted[0], wanted[1], _MOST_MADE)
    height, width = map(int, wanted)
    with opened(header.path) as source:
        cells = source.read(out_shape=(header.count, height, width), resampling=_resampling(resampling))
    across, down = header.shape[1] / width, header.shape[0] / height
    a, b, c, d, e, f = header.transform[:6]
    transform = Grid((height, width), (a * across, b * down, c, d * across, e * down, f)).affine
    path = space.write("resampled.tif", out_path)
    return {
        "output_path": write_like(path, cells, header, transform=transform, nodata=header.nodata),
        "src_pixel_size_m": source_size,
        "dst_pixel_size_m": float(target_pixel_size_m),
        "shape": [height, width],
    }


def _floats(space: Space, given: str) -> tuple[Header, Floats]:
    header = read_header(space, given)
    check_size(given, 1, *header.shape, _MOST_MADE)
    with np.errstate(over="ignore"):
        return header, read_band(space, given).values.astype(np.float32)


def _gradient(space: Space, given: str, z_factor: float = 1.0) -> tuple[Header, tuple[Floats, Floats]]:
    header, heights = _floats(space, given)
    if min(header.shape) < 2:
        raise InputError(f"{given}: a slope needs at least 2 by 2 pixels.")
    return header, unmasked_gradient(heights * z_factor, header.transform)


def _float32_nodata(nodata: float | None) -> float | None:
    with np.errstate(over="ignore"):
        return None if nodata is None else float(np.float32(nodata))


def _resampling(name: str) -> int:
    from rasterio.enums import Resampling

    return Resampling[name if name in ("nearest", "cubic") else "bilinear"]
