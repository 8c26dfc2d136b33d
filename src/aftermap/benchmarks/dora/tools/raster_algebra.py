"""New rasters from the cells of others: thresholds, differences, compositions, windows and stacks."""

import operator

import numpy as np

from aftermap.benchmarks.dora.tools.declaring import Result, dora_tool
from aftermap.benchmarks.dora.tools.naming import digest, short_name, stem
from aftermap.benchmarks.dora.tools.quirks.rasters import RESCUENET_LABELS
from aftermap.benchmarks.dora.tools.raster_files import (
    Header,
    check_size,
    read_band,
    read_cells,
    read_header,
    write_like,
)
from aftermap.benchmarks.dora.tools.raster_measures import summary
from aftermap.benchmarks.dora.tools.space import Space
from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile

_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt, "==": operator.eq}
_NO_DIFFERENCE = -9999.0


@dora_tool("ras.threshold", "analysis", "image_path mask_path threshold op band selected_pixels true_value false_value")
def threshold(
    space: Space,
    image_path: str,
    threshold: float,
    op: str = ">=",
    band: int = 1,
    true_value: int = 255,
    false_value: int = 0,
) -> Result:
    """A mask with `true_value` where a band compares to the threshold by `op`: >=, >, <=, < or ==."""
    if op not in _COMPARISONS:
        raise InputError(f"op must be one of {', '.join(_COMPARISONS)}, not {op!r}.")
    _check_bytes([true_value, false_value])
    compare, read = _COMPARISONS[op], read_band(space, image_path, band)
    selected = read.valid & compare(read.values, float(threshold))
    path = space.write(short_name(stem(image_path), f"thr_{compare.__name__}_{threshold}", suffix=".tif"))
    mask = np.where(selected, np.uint8(true_value), np.uint8(false_value))
    return {
        "image_path": image_path,
        "mask_path": write_like(path, mask, read.header, nodata=false_value),
        "threshold": float(threshold),
        "op": op,
        "band": band,
        "selected_pixels": np.count_nonzero(selected),
        "true_value": true_value,
        "false_value": false_value,
    }


@dora_tool(
    "ras.diff", "analysis", "image_a_path image_b_path output_path band_a band_b nodata min max mean valid_pixels"
)
def diff(space: Space, image_a_path: str, image_b_path: str, band_a: int = 1, band_b: int = 1) -> Result:
    """A minus B, pixel by pixel, with its minimum, maximum and mean. Both rasters must have the same grid."""
    a, b = read_band(space, image_a_path, band_a), read_band(space, image_b_path, band_b)
    _check_alike(a.header, b.header, "shape", "crs", "transform")
    valid = a.valid & b.valid
    values = a.values[valid].astype(np.float32) - b.values[valid].astype(np.float32)
    cells = np.full(valid.shape, _NO_DIFFERENCE, dtype=np.float32)
    cells[valid] = values
    path = space.write(short_name(stem(image_a_path), "minus", stem(image_b_path), suffix=".tif"))
    return {
        "image_a_path": image_a_path,
        "image_b_path": image_b_path,
        "output_path": write_like(path, cells, a.header, nodata=_NO_DIFFERENCE, compress="lzw"),
        "band_a": band_a,
        "band_b": band_b,
        "nodata": _NO_DIFFERENCE,
        **summary(values, ("min", "max", "mean")),
        "valid_pixels": values.size,
    }


@dora_tool("mask.compose_multiclass", "analysis", "mask_path class_values classes")
def compose_multiclass(space: Space, mask_paths: list[str], class_values: list[int]) -> Result:
    """One mask from several of equal size: each one's pixels above 0 take its class value. Later masks win."""
    if not mask_paths or len(mask_paths) != len(class_values):
        raise InputError("Give at least one mask, and one class value for each mask.")
    _check_bytes(class_values)
    first = read_header(space, mask_paths[0])
    check_size(first.path, 1, *first.shape)
    cells = np.zeros(first.shape, dtype=np.uint8)
    for given, value in zip(mask_paths, class_values, strict=True):
        mask = read_band(space, given)
        _check_alike(first, mask.header, "shape")
        cells[mask.values > 0] = value
    name = short_name("compose_multiclass", *map(stem, mask_paths), *class_values, suffix=".tif")
    labels = {str(value): RESCUENET_LABELS.get(value, f"class_{value}") for value in class_values if value}
    return {
        "mask_path": write_like(space.write(name), cells, first, nodata=0),
        "class_values": class_values,
        "classes": {"0": "background", **labels},
    }


@dora_tool("ras.clip", "analysis", "output_path window out_shape bands dtype crs transform clamped")
def clip(space: Space, image_path: str, x1: int, x2: int, y1: int, y2: int) -> Result:
    """Cut rows x1 up to x2 and columns y1 up to y2 out of a raster. Note that x is the row."""
    header = read_header(space, image_path)
    (x1, x2), (y1, y2) = sorted([int(x1), int(x2)]), sorted([int(y1), int(y2)])
    height, width = header.shape
    top, bottom, left, right = max(x1, 0), min(x2, height), max(y1, 0), min(y2, width)
    if top >= bottom or left >= right:
        raise InputError(f"{image_path}: the window holds none of its {height} rows by {width} columns.")
    tile = Tile(top, left, bottom - top, right - left)
    cells, transform = read_cells(space, header, tile), Grid(header.shape, header.transform[:6]).crop(tile).affine
    path = space.write(f"clip_{stem(image_path)}_{digest(f'{image_path}|{x1}|{y1}|{x2}|{y2}')}.tif")
    return {
        "output_path": write_like(path, cells, header, transform=transform, nodata=header.nodata),
        "window": {"x1": top, "x2": bottom, "y1": left, "y2": right},
        "out_shape": cells.shape[1:],
        "bands": header.count,
        "dtype": header.dtype,
        "crs": header.crs.to_string() if header.crs else None,
        "transform": list(transform),
        "clamped": (top, bottom, left, right) != (x1, x2, y1, y2),
    }


@dora_tool("ras.concat", "analysis", "output_path height width bands dtype crs transform band_map note")
def concat(space: Space, image_path_list: list[str], dim: str = "bands") -> Result:
    """Stack the bands of rasters that have the same grid into one file, in the order given."""
    if dim.lower() not in ("bands", "channels"):
        raise InputError(f"dim must be bands or channels, not {dim!r}.")
    if not image_path_list:
        raise InputError("Give at least one raster.")
    headers = [read_header(space, given) for given in image_path_list]
    first, bands, band_map = headers[0], 0, []
    for given, header in zip(image_path_list, headers, strict=True):
        _check_alike(first, header, "shape", "transform", *(["crs"] if first.crs and header.crs else []))
        start, bands = bands + 1, bands + header.count
        band_map.append({"path": given, "in_bands": header.count, "out_start_band": start, "out_end_band": bands})
    check_size("The stack", bands, *first.shape)
    cells = np.concatenate([read_cells(space, header) for header in headers])
    path = space.write(f"{stem(image_path_list[0])}_concat_{digest('|'.join(image_path_list))}.tif")
    return {
        "output_path": write_like(path, cells, first, compress="lzw"),
        "height": first.shape[0],
        "width": first.shape[1],
        "bands": bands,
        "dtype": cells.dtype.name,
        "crs": first.crs.to_string() if first.crs else None,
        "transform": list(first.transform),
        "band_map": band_map,
        "note": "The bands follow the order of the inputs. No nodata value is kept.",
    }


def _check_bytes(values: list[int]) -> None:
    if not all(0 <= value <= 255 for value in values):
        raise InputError(f"A mask holds values from 0 to 255, not {values}.")


def _check_alike(first: Header, other: Header, *aspects: str) -> None:
    for aspect in aspects:
        if getattr(first, aspect) != getattr(other, aspect):
            raise InputError(f"{other.path}: its {aspect} differs from that of {first.path}.")
