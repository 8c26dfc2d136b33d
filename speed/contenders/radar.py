"""A radar scene decoded once, or its water mapped by a Lee filter and fixed thresholds: radar.py METHOD FOLDER"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio.windows import Window

_WINDOW, _LOOKS, _THRESHOLDS_DB = 7, 4.4, {1: -15.5, 2: -23}


def dark(power: np.ndarray, threshold_db: float) -> np.ndarray:
    from scipy.ndimage import uniform_filter

    valid = power > 0
    power = np.where(valid, power, 0)
    weight = np.float32(1) if valid.all() else np.maximum(uniform_filter(valid.astype(np.float32), _WINDOW), 1e-6)
    mean = uniform_filter(power, _WINDOW) / weight
    variance = np.maximum(uniform_filter(power * power, _WINDOW) / weight - mean * mean, 1e-12)
    gain = np.clip((1 - mean * mean / _LOOKS / variance) / (1 + 1 / _LOOKS), 0, 1)
    return valid & (mean + gain * (power - mean) < 10 ** (threshold_db / 10))


def decode(scene: Any) -> None:
    for _, window in scene.block_windows():
        scene.read(window=window)


def usual(scene: Any) -> int:
    """Whole bands in memory."""
    return np.count_nonzero(np.any([dark(scene.read(band), limit) for band, limit in _THRESHOLDS_DB.items()], axis=0))


def expert(scene: Any) -> int:
    """The file's own tiles, with a margin."""
    count, margin = 0, _WINDOW // 2
    for _, tile in scene.block_windows():
        left, top = max(tile.col_off - margin, 0), max(tile.row_off - margin, 0)
        bands = scene.read(window=Window(left, top, tile.width + 2 * margin, tile.height + 2 * margin))
        wet = np.any([dark(bands[band - 1], limit) for band, limit in _THRESHOLDS_DB.items()], axis=0)
        count += np.count_nonzero(wet[tile.row_off - top :, tile.col_off - left :][: tile.height, : tile.width])
    return count


def main(method: str, folder: Path) -> None:
    # The expert's cache holds three rows of tiles, so that none is decoded twice. Decoding needs none.
    cache = {"decode": {"GDAL_CACHEMAX": 16 << 20}, "expert": {"GDAL_CACHEMAX": 320 << 20}}.get(method, {})
    with rasterio.Env(GDAL_NUM_THREADS=1, **cache), rasterio.open(folder / "s1_rtc.tif") as scene:
        wet = {"decode": decode, "usual": usual, "expert": expert}[method](scene)
        totals = {} if wet is None else {"affected_area_km2": wet * scene.res[0] * scene.res[1] / 1e6}
    print(json.dumps({"totals": totals}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
