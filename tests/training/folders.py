"""Small training folders whose right answer is known."""

import numpy as np

from aftermap.grid.gdal import open_raster


def write(path, bands, *, west=500_000, **profile):
    bands = np.array(bands, ndmin=3)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tif":
        from affine import Affine

        profile |= {"crs": "EPSG:32633", "transform": Affine(10, 0, west, 0, -10, 5_000_000)}
    count, height, width = bands.shape
    with open_raster(path, "w", count=count, height=height, width=width, dtype=bands.dtype, **profile) as dataset:
        dataset.write(bands)


def radar_pairs(folder, count=6, shape=(70, 90)):
    """Each has a lake that is dark on both dates and no flood, and a flood that is dark only after."""
    for number in range(count):
        random = np.random.default_rng(number)
        lake, flood = np.zeros((2, *shape), bool)
        for water in lake, flood:
            top, left = random.integers(0, np.array(shape) - 30)
            water[top : top + 30, left : left + 30] = True
        for date, dark in (("before", lake), ("after", lake | flood)):
            decibels = np.where(dark, -22, -8) + random.normal(size=shape)
            write(folder / date / f"tile_{number}.tif", decibels.astype("float32"))
        write(folder / "masks" / f"tile_{number}.tif", (flood & ~lake).astype("uint8"))
    return folder
