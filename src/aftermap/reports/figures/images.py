"""Images and masks as they are shown, whatever their georeferencing."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from aftermap.core.errors import InputError
from aftermap.grid.gdal import open_raster

Colour = tuple[int, int, int]


def read_picture(path: Path) -> Image.Image:
    """As RGB. Anything but 8-bit data is stretched from its least to its greatest value."""
    with suppress(OSError, ValueError), Image.open(path) as image:
        # Pillow keeps only the high byte of a 16-bit TIFF, which is often all black.
        if image.format != "TIFF" and not image.mode.startswith(("I", "F")):
            return image.convert("RGB")
        if image.mode in ("P", "1"):
            return image.convert("RGB")
    bands: np.ndarray = _bands(path)
    if bands.dtype != np.uint8:
        values = np.ma.masked_invalid(bands.astype(np.float32))
        low, high = (values.min(), values.max()) if values.count() else (0, 0)
        bands = ((values - low) / ((high - low) or 1) * 255).filled(0)
    pixels = np.moveaxis(np.asarray(bands).astype(np.uint8), 0, -1)
    return Image.fromarray(pixels if len(bands) == 3 else pixels[..., 0]).convert("RGB")


def stretched_classes(values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """As whole numbers, at `size`, which is width and height. What is not a number becomes 0."""
    whole = np.where(np.abs(values.astype(np.float32)) < 2**31, values, 0).astype(np.int32)
    return np.asarray(Image.fromarray(whole).resize(size, Image.Resampling.NEAREST))


def tinted(image: Image.Image, classes: np.ndarray, colours: Mapping[int, Colour], alpha: float) -> Image.Image:
    pixels = np.array(image)
    if colours:
        values = np.array(sorted(colours))
        chosen = np.isin(classes, values)
        tints = np.array([colours[value] for value in values])[np.searchsorted(values, classes[chosen])]
        pixels[chosen] = np.clip((1 - alpha) * pixels[chosen] + alpha * tints, 0, 255)
    return Image.fromarray(pixels)


def _bands(path: Path) -> np.ma.MaskedArray:
    import rasterio

    try:
        with open_raster(path) as source:
            bands: np.ma.MaskedArray = source.read([1, 2, 3] if source.count >= 3 else [1], masked=True)
            return bands
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path}: cannot be read as an image: {error}") from error
