"""Counting, summarising and sampling rasters."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from aftermap.benchmarks.dora.tools.declaring import Result, SoftStub, dora_tool
from aftermap.benchmarks.dora.tools.quirks.rasters import truncated_values
from aftermap.benchmarks.dora.tools.raster_files import Cells, Header, read_band, read_cells, read_header, read_image
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError
from aftermap.grid.tiles import Tile

_MOST_WINDOWS_ACROSS = 256


def summary(values: Cells, names: Iterable[str]) -> dict[str, float | None]:
    """Of `min`, `max`, `mean` and `std`, in the values' own precision."""
    return {name: float(getattr(values, name)()) if values.size else None for name in names}


@dora_tool("ras.area", "calculate", "area_m2 pixel_count pixel_size_m")
def area(space: Space, mask_path: str, pixel_size_m: float, classes: list[int] | None = None) -> Result:
    """Area in square metres of a mask's pixels in `classes`, or of all above 0. `pixel_size_m` is a pixel's side."""
    pixels = read_image(space, mask_path)
    count = sum(_counts(pixels, classes).values()) if classes else int(np.count_nonzero(pixels > 0))
    size = float(pixel_size_m)
    return {"area_m2": count * size**2, "pixel_count": count, "pixel_size_m": size}


@dora_tool("ras.count_pixels", "analysis", "counts total classes")
def count_pixels(space: Space, mask_path: str, classes: list[int]) -> Result:
    """How many pixels of a mask have each value in `classes`, and their total."""
    counts = _counts(read_image(space, mask_path), classes)
    return {"counts": counts, "total": sum(counts.values()), "classes": classes}


@dora_tool("ras.stats", "analysis", "image_path band nodata min max mean std valid_pixels")
def stats(space: Space, image_path: str, band: int = 1, ignore_nodata: bool = True) -> Result:
    """Minimum, maximum, mean and standard deviation of one band of a raster. Bands count from 1."""
    read = read_band(space, image_path, band)
    values = read.values[read.valid if ignore_nodata else np.isfinite(read.values)]
    figures = summary(values, ("min", "max", "mean", "std"))
    return {
        "image_path": image_path,
        "band": band,
        "nodata": read.header.nodata,
        **figures,
        "valid_pixels": values.size,
    }


@dora_tool("ras.sample_point", "analysis", "row col pixel_values is_inside")
def sample_point(space: Space, image_path: str, row: int, col: int) -> Result:
    """Each band's value at one pixel, cut to a whole number: `pixel_values` maps the band's number to it."""
    header = read_header(space, image_path)
    sample = _sample(space, header, row, col)
    if not sample["is_inside"]:
        bounds = "0-{}, 0-{}".format(*header.shape)
        raise SoftStub("The point lies outside the image.", row=row, col=col, image_bounds=bounds)
    return sample


@dora_tool("ras.sample_points", "analysis", "image_path total_points results")
def sample_points(space: Space, image_path: str, points: list[dict[str, int]]) -> Result:
    """Each band's value, cut to a whole number, at several pixels. A point is {"row": ..., "col": ...}."""
    header = read_header(space, image_path)
    if not all("row" in point and "col" in point for point in points):
        raise InputError("Each point needs a `row` and a `col`.")
    results = [_sample(space, header, point["row"], point["col"]) for point in points]
    return {"image_path": image_path, "total_points": len(points), "results": results}


@dora_tool("ras.grid_windows", "calculate", "windows image_shape base_tile_px count note")
def grid_windows(space: Space, image_path: str, n: int) -> Result:
    """Split an image into n by n windows [x1, x2, y1, y2], row after row. x is the row and y the column."""
    shape = read_header(space, image_path).shape
    most = min(*shape, _MOST_WINDOWS_ACROSS)
    if not 1 <= n <= most:
        raise InputError(f"{image_path}: n must be from 1 to {most}, not {n}.")
    rows, cols = (list(pairwise([*(step * (size // n) for step in range(n)), size])) for size in shape)
    return {
        "windows": [[*row, *col] for row in rows for col in cols],
        "image_shape": shape,
        "base_tile_px": [size // n for size in shape],
        "count": n * n,
        "note": "A window is [x1, x2, y1, y2]: rows x1 up to x2, and columns y1 up to y2.",
    }


def _counts(pixels: Cells, classes: list[int]) -> dict[int, int]:
    return {value: int(np.count_nonzero(pixels == value)) for value in dict.fromkeys(map(int, classes))}


def _sample(space: Space, header: Header, row: int, col: int) -> Result:
    row, col = int(row), int(col)
    inside = 0 <= row < header.shape[0] and 0 <= col < header.shape[1]
    values = truncated_values(read_cells(space, header, Tile(row, col, 1, 1)).ravel()) if inside else None
    return {"row": row, "col": col, "pixel_values": values, "is_inside": inside}
