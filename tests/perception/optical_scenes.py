"""Generated optical scenes of 10 m cells, with textbook spectra."""

import numpy as np
import rasterio
from scipy import ndimage

BANDS = ("blue", "green", "red", "nir", "swir1", "swir2")
FOREST = (0.03, 0.06, 0.04, 0.40, 0.18, 0.10)  # NBR 0.6, NDVI 0.82
SINGED = (0.04, 0.06, 0.06, 0.28, 0.20, 0.12)  # NBR 0.4, NDVI 0.65
CHAR = (0.04, 0.05, 0.06, 0.10, 0.20, 0.20)  # NBR -0.33, NDVI 0.25
SOIL = (0.10, 0.15, 0.20, 0.27, 0.35, 0.28)  # NBR -0.02, NDVI 0.15
WATER = (0.06, 0.07, 0.05, 0.02, 0.01, 0.005)
MUDDY = (0.12, 0.16, 0.19, 0.17, 0.03, 0.02)
CLOUD = (0.55, 0.54, 0.55, 0.58, 0.45, 0.35)
SHADOW = (0.03, 0.03, 0.02, 0.07, 0.02, 0.01)
SNOW = (0.85, 0.85, 0.82, 0.75, 0.08, 0.06)
SIZE = 120


def texture(size=SIZE, seed=0):
    """Brightness that all bands share, so that it leaves every index as it is."""
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(size, size)), 1.2)
    return 1 + 0.06 * noise / noise.std()


def scene(*patches, seed=0):
    cells = np.ones((6, SIZE, SIZE)) * np.array(FOREST)[:, None, None]
    for spectrum, where in patches:
        cells[:, where[0], where[1]] = np.array(spectrum)[:, None, None]
    return cells * texture(seed=seed)


def write(path, cells, bands=BANDS, dtype="float32", cell=10):
    cells = np.asarray(cells).reshape(-1, *np.shape(cells)[-2:])
    # On UTM's central meridian, where a cell of 10 m covers 100.08 m2.
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(cell, 0, 500_000, 0, -cell, 4_500_000)}
    count, height, width = cells.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype=dtype, **place) as dataset:
        dataset.write(cells.astype(dtype))
        if bands:
            dataset.descriptions = bands
    return path


def read(path):
    with rasterio.open(path) as dataset:
        return dataset.read(1)
