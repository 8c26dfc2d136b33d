"""Hillshade or imagery under a panel, read no finer than the page can show."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import ndimage

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.grid.gdal import gdal_cause, open_raster
from aftermap.layers.mosaic import Mosaic
from aftermap.layers.overviews import read_coarsely
from aftermap.layers.raster import Band, Raster
from aftermap.layers.vocabulary import LINEAR_POWER
from aftermap.reports.maps.crowds import DotForDot
from aftermap.reports.maps.description import Backdrop
from aftermap.reports.maps.page import Page
from aftermap.reports.maps.panel import Panel

_DOTS_PER_INCH = {"hillshade": 70, "image": 130}
# Positions are projected at this many points along each side, and interpolated between.
_MESH = 33
_TRUE_COLOUR = (("red", "b4", "b04"), ("green", "b3", "b03"), ("blue", "b2", "b02"))


def paint_backdrop(page: Page, panel: Panel, backdrop: Backdrop) -> None:
    box, raster, dpi = panel.box, backdrop.raster, _DOTS_PER_INCH[backdrop.style]
    shape = (max(round(box.height * dpi), 2), max(round(box.width * dpi), 2))
    bands = _colour_bands(raster) if backdrop.style == "image" else raster.bands[:1]
    sampled = _sample(raster, bands, panel, shape)
    if sampled is None:
        return
    values, dots_per_cell = sampled
    if backdrop.style == "image":
        colours = _stretched(np.log(np.maximum(values, 1e-6)) if raster.unit == LINEAR_POWER else values)
    else:
        colours = _shaded(values[0], panel.metres_per_inch / dpi, dots_per_cell)
    image = DotForDot(page.bbox(box), interpolation="bilinear", origin="upper")
    image.set_data((np.nan_to_num(colours) * 255).astype(np.uint8))
    page.add(image, box)


def _colour_bands(raster: Raster) -> tuple[Band, ...]:
    named = [next((band for band in raster.bands if band.name.lower() in names), None) for names in _TRUE_COLOUR]
    if all(named):
        return tuple(filter(None, named))
    return raster.bands[:3] if len(raster.bands) in (3, 4) and raster.role != "sar" else raster.bands[:1]


def _sample(
    raster: Raster, bands: tuple[Band, ...], panel: Panel, shape: tuple[int, int]
) -> tuple[Floats, float] | None:
    """Each band's value at each dot of the panel, and how many dots a cell spans. None if no value is in view."""
    box = panel.box
    x, y = np.meshgrid(np.linspace(box.left, box.right, _MESH), np.linspace(box.top, box.bottom, _MESH))
    cols, rows = raster.grid.to_cells(*panel.to_frame(np.column_stack([x.ravel(), y.ravel()])).T)
    cells = np.array([rows, cols])
    if not np.isfinite(cells).all():
        return None
    first = np.clip(np.floor(cells.min(axis=1)) - 1, 0, raster.grid.shape).astype(int)
    last = np.clip(np.ceil(cells.max(axis=1)) + 1, 0, raster.grid.shape).astype(int)
    if (last <= first).any():
        return None
    cells_per_dot = float(np.hypot(*(cells[:, 1] - cells[:, 0]))) * (_MESH - 1) / shape[1]
    read_shape = np.maximum(np.round((last - first) / max(cells_per_dot, 1)), 1).astype(int)
    values = _read(raster, bands, tuple(zip(first.tolist(), last.tolist(), strict=True)), tuple(read_shape.tolist()))
    mesh = ((cells.T - first) * read_shape / (last - first) - 0.5).T.reshape(2, _MESH, _MESH)
    down, across = (_interpolation(size) for size in shape)
    at = (down @ mesh @ across.T).astype(np.float32)
    sampled = np.array([ndimage.map_coordinates(band, at, order=1, mode="nearest") for band in values])
    sampled[:, ((at < -0.5) | (at > read_shape[:, None, None] - 0.5)).any(axis=0)] = np.nan
    return (sampled, 1 / cells_per_dot) if np.isfinite(sampled).any() else None


def _interpolation(size: int) -> Floats:
    """The weight of each mesh point at the middle of each of `size` dots."""
    return np.maximum(1 - np.abs((np.arange(size)[:, None] + 0.5) / size * (_MESH - 1) - np.arange(_MESH)), 0)


def _read(raster: Raster, bands: tuple[Band, ...], window: Any, shape: tuple[int, ...]) -> Floats:
    from rasterio.enums import Resampling
    from rasterio.errors import RasterioError

    indirect = isinstance(raster, Mosaic) or raster.cells is not None or bool(raster.screen)
    indirect = indirect or any(band.address(raster.path) != raster.path or band.path or band.limits for band in bands)
    # Mapping water leaves an overview behind, which spares decoding the scene again.
    if raster.role == "sar" and (indirect or not _has_overviews(raster)):
        coarse = read_coarsely(raster, raster.bands.index(bands[0]), window, shape)
        if coarse is not None and len(bands) == 1:
            return coarse[None]
    if indirect:
        return np.array([_picked(raster, raster.bands.index(band), window, shape) for band in bands])
    # Averaging would mix in the values that only the layer knows to mean no data.
    resampling = Resampling.nearest if any(band.nodata for band in bands) else Resampling.average
    try:
        with open_raster(raster.path) as dataset:
            indices = [band.index for band in bands]
            stored = dataset.read(
                indices, window=window, out_shape=(len(bands), *shape), masked=True, resampling=resampling
            )
    except RasterioError as error:
        raise InputError(f"{raster.title}: cannot be read ({gdal_cause(error)})") from error
    values = stored.astype(np.float32).filled(np.nan)
    for band, plane in zip(bands, values, strict=True):
        plane[np.isinf(plane) | np.isin(plane, np.array(band.nodata, dtype=np.float32))] = np.nan
        plane[:] = plane * band.scale + band.offset
    return values


def _has_overviews(raster: Raster) -> bool:
    from rasterio.errors import RasterioError

    with suppress(RasterioError), open_raster(raster.path) as dataset:
        return bool(dataset.overviews(1))
    return False


def _picked(raster: Raster, band: int, window: Any, shape: tuple[int, ...]) -> Floats:
    """The nearest cells, for a layer that is more than one file's bands."""
    spans = window.toranges() if hasattr(window, "toranges") else window
    rows, cols = (low + (np.arange(n) + 0.5) * (high - low) / n for (low, high), n in zip(spans, shape, strict=True))
    x, y = raster.grid.to_frame(*(each.ravel() for each in np.meshgrid(cols, rows)))
    return raster.sample(x, y, band).reshape(shape)


def _stretched(values: Floats) -> Floats:
    """Paled, so that what is drawn over it stands out."""
    low, high = np.nanpercentile(values, [2, 98])
    paled = 0.35 + 0.65 * np.clip((values - low) / (high - low or 1), 0, 1)
    return np.dstack([*np.broadcast_to(paled, (3, *paled.shape[1:])), np.isfinite(values).all(axis=0)])


def _shaded(heights: Floats, dot_m: float, dots_per_cell: float) -> Floats:
    """Lit from the top left: a shadow whose opacity grows on slopes that face away, and on steep ones."""
    down, across = np.gradient(heights, dot_m)
    known = np.isfinite(down + across)
    if not known.any():
        return np.zeros((*heights.shape, 4))
    # Smoothing hides the facets that interpolation leaves.
    down, across = (ndimage.gaussian_filter(np.where(known, x, 0), min(dots_per_cell / 2, 12)) for x in (down, across))
    steepness = np.hypot(down, across)
    # Gentle relief is exaggerated, though not so much that noise on a plain looks like hills.
    full = max(float(np.percentile(steepness[known], 98)), 0.08)
    shadow = np.clip(0.07 + (0.09 * steepness - 0.11 * (down + across)) / full, 0.03, 0.36)
    return np.dstack([*(np.full(heights.shape, tone) for tone in (0.27, 0.27, 0.24)), shadow * known])
