"""The deforestation samples: what is planted in each, and its files. Imagery is always generated."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from affine import Affine
from numpy.typing import NDArray

from aftermap.core.files import atomic_path
from aftermap.grid.gdal import open_raster

EPOCHS = ("pre_3", "pre_2", "pre_1", "post_1", "post_2", "post_3")
# Indices are in eighths, which float32 holds and adds exactly.
STANDING_NDVI, STANDING_NBR = 6, 5
STANDING_VV_DB, STANDING_VH_DB = -8.0, -14.0
_HANSEN_GRID = Affine(0.00025, 0, -55.0, 0, -0.00025, -7.0)


@dataclass(frozen=True)
class Plot:
    name: str
    year: int
    grid: Affine
    cover: NDArray[Any]
    codes: NDArray[Any]
    # Where the imagery changes, from which epoch on, and what it falls by.
    changed: NDArray[np.bool_]
    first_changed: str
    ndvi_fall: int
    nbr_fall: int
    # Over the whole plot, in both polarisations.
    radar_fall_db: float
    # The folder of real masks, if it has them.
    source: Path | None = None


def plots(real: Path | None, seed: int, size: int = 32) -> list[Plot]:
    """A clearing, a burn that Hansen does not map, and a felled plantation or the real Sierra de Neiba."""
    random, shape = np.random.default_rng(seed), (size, size)
    codes = np.zeros(shape, np.uint8)
    codes[4:20, 4:24], codes[22:26, 2:9], codes[28:, 20:] = 19, 7, 24
    dense, middling, thin = (random.integers(low, low + 20, shape).astype(np.uint8) for low in (75, 35, 5))
    clearing = Plot("000001", 2019, _HANSEN_GRID, dense, codes, codes == 19, "post_1", 5, 6, 3.5)
    burn = Plot("000002", 2021, _HANSEN_GRID, middling, codes * 0, np.ones(shape, bool), "post_1", 1, 4, 0.0)
    third = Plot("000003", 2007, _HANSEN_GRID, thin, codes, codes == 7, "post_2", 3, 2, 1.5)
    if real and (source := real / "neiba-forest").is_dir():
        with open_raster(source / "treecover2000.tif") as cover, open_raster(source / "lossyear.tif") as loss:
            masks = {"grid": loss.transform, "cover": cover.read(1), "codes": loss.read(1)}
        third = replace(third, year=2017, changed=masks["codes"] == 17, source=source, **masks)
    return [clearing, burn, third]


def write_plot(root: Path, plot: Plot) -> dict[str, list[dict[str, Any]]]:
    """Returns the path entries, as `optical`, `sar` and `masks`."""

    def write(name: str, bands: NDArray[Any], nodata: int, **more: str) -> dict[str, Any]:
        path = Path("source_assets/deforestation", plot.name, name)
        count, height, width = bands.shape
        grid = {"count": count, "height": height, "width": width, "crs": "EPSG:4326", "transform": plot.grid}
        with atomic_path(root / path) as partial:
            if plot.source and (plot.source / path.name).is_file():
                shutil.copyfile(plot.source / path.name, partial)
            else:
                with open_raster(partial, "w", driver="GTiff", dtype=bands.dtype, nodata=nodata, **grid) as file:
                    file.write(bands)
        return {"path": path.as_posix(), "label": path.name, "exists": True, "optional": False, **more}

    optical = [write(f"cache/s2/{epoch}.tif", _reflectance(plot, epoch), 0) for epoch in EPOCHS]
    sar = []
    # The two passes of a side lie equally far above and below its mean.
    for month, side, offset in ((2, "pre", 0.5), (3, "pre", -0.5), (9, "post", 0.25), (10, "post", -0.25)):
        date, shift = f"{plot.year}-{month:02}-15", offset - (plot.radar_fall_db if side == "post" else 0)
        bands = np.stack([np.full(plot.codes.shape, db + shift, np.float32) for db in (STANDING_VV_DB, STANDING_VH_DB)])
        bands[:, :, 0] = 0
        sar.append(write(f"cache/s1_grd/s1_{date}.tif", bands, 0, temporal_role=side, acquisition_date=date))
    event = (plot.codes == plot.year - 2000).astype(np.uint8)
    masks = {"lossyear": plot.codes, "treecover2000": plot.cover, f"loss_year_{plot.year}": event}
    written = [write(f"masks/{name}.tif", mask[None], 255) for name, mask in masks.items()]
    return {"optical": optical, "sar": sar, "masks": written}


def _reflectance(plot: Plot, epoch: str) -> NDArray[np.uint16]:
    changed = plot.changed & (EPOCHS.index(epoch) >= EPOCHS.index(plot.first_changed))
    ndvi, nbr = STANDING_NDVI - plot.ndvi_fall * changed, STANDING_NBR - plot.nbr_fall * changed
    near = 20 * (8 + ndvi) * (8 + nbr)
    red, shortwave = near * (8 - ndvi) // (8 + ndvi), near * (8 - nbr) // (8 + nbr)
    blue, green, other_shortwave = (np.full(near.shape, value) for value in (400, 700, 1800))
    return np.stack([blue, green, red, near, other_shortwave, shortwave]).astype(np.uint16)
