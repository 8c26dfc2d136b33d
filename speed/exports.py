"""CPU time to export a large flood mask, beside GDAL's own copy of it to a cloud-optimised GeoTIFF.

python speed/exports.py [--side PIXELS]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import rasterio.shutil
import shapely

from aftermap.grid.grid import Grid
from aftermap.reports.exports.rasters import write_rasters
from aftermap.reports.scene import Scene
from aftermap.spatial.footprint import Footprint


def scattered_flood(side: int) -> Footprint:
    grid = Grid((side, side), (10, 0, 400_000, 0, -10, 5_000_000), "EPSG:32633")
    random = np.random.default_rng(0)
    ponds = shapely.buffer(shapely.points(random.uniform(0, side, (side, 2))), random.uniform(2, 40, side))
    pieces = shapely.transform(ponds, grid.to_frame, interleaved=False)
    return Footprint(hazard="flood", pieces=pieces, classes=np.zeros(side, dtype=int), legend=("flooded",), grid=grid)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=20_000)
    scene = Scene(footprint=scattered_flood(parser.parse_args().side))
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        write_rasters(Path(scratch), scene)
        ours, megabytes = time.process_time() - started, psutil.Process().memory_info().rss / 1e6
        started = time.process_time()
        rasterio.shutil.copy(f"{scratch}/flood.tif", f"{scratch}/copy.tif", driver="COG", overviews="ignore_existing")
        copying = time.process_time() - started
    print(f"Export: {ours:.1f} CPU-s, {ours / copying:.2f} times GDAL's copy; {megabytes:.0f} MB held afterwards.")


if __name__ == "__main__":
    main()
