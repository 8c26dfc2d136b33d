"""Accuracy of radar water maps and of estimated depth, beside plain baselines.

python speed/accuracy_radar.py [sen1floods11] [ombria-test] [ombria-train] [depth]
"""

import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import ndimage
from skimage.filters import threshold_otsu

from aftermap.api.loading import load
from aftermap.core.arrays import Floats
from aftermap.grid.gdal import open_raster
from aftermap.layers.raster import Raster
from aftermap.perception.depth import water_level
from aftermap.perception.radar_water import map_water
from aftermap.perception.scoring import Confusion, confusion

DATA = Path(os.environ.get("AFTERMAP_TEST_DATA", "../shared/data"))


def cells(path: Path | str) -> Floats:
    with open_raster(path) as dataset:
        return dataset.read()


def layer(role: str, path: Path) -> Raster:
    (found,) = load(layers={role: path}).layers
    assert isinstance(found, Raster)
    return found


def show(results: dict[str, list[Confusion]]) -> None:
    for method, scenes in results.items():
        pooled = sum(scenes, Confusion()).of(unobserved_missed=True)
        print(f"{method}: IoU {pooled.iou:.3f}, precision {pooled.precision:.3f}, recall {pooled.recall:.3f}")


def sen1floods11(out: Path) -> None:
    results = defaultdict(list)
    for path in sorted((DATA / "sen1floods11" / "S1Hand").glob("*.tif")):
        bands, label = cells(path), cells(str(path).replace("S1Hand", "LabelHand"))[0]
        valid = (label >= 0) & np.isfinite(bands).all(axis=0)
        if not valid.any():
            continue
        vh = bands[1]
        maps = {
            "Otsu on VH": vh < threshold_otsu(vh[np.isfinite(vh)]),
            "VH < -22 dB": vh < -22,
            "map water": cells(map_water(layer("sar", path), out).path)[0] == 1,
        }
        for method, water in maps.items():
            results[method].append(confusion(water, label == 1, valid=valid))
        print(f"{path.stem}: IoU {results['map water'][-1].of().iou or 0:.2f}, water {water[valid].mean():.2%}")
    show(results)


def ombria(split: str, out: Path) -> None:
    results = defaultdict(list)
    for path in sorted((DATA / "ombria" / split).glob("*_mask.png")):
        after, before = (path.with_name(path.name.replace("mask", f"s1_{date}")) for date in ("after", "before"))
        grey, image = cells(after)[0], layer("sar", after)
        maps = {
            "Otsu, after only": grey < threshold_otsu(grey),
            "map water, after only": cells(map_water(image, out).path)[0] == 1,
            "map water --before": cells(map_water(image, out, before=layer("sar", before)).path)[0] == 1,
        }
        for method, water in maps.items():
            results[method].append(confusion(water, cells(path)[0] > 0))
    show(results)


def depth() -> None:
    """Real terrain under a level lake, whose depth is known by arithmetic; then with errors added to the DEM."""
    heights = layer("dem", DATA / "neiba-forest" / "dem.tif").read()
    surface = np.nanquantile(heights, 0.1)
    wet, dry = heights < surface, heights >= surface
    truth = (surface - heights)[wet]
    print(f"{wet.sum()} cells, mean depth {truth.mean():.1f} m")
    print(f"the mean depth everywhere: mean error {abs(truth - truth.mean()).mean():.2f} m")
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=heights.shape), 1)
    for error_m in (0, 2):
        dem = heights + error_m * noise / noise.std()
        errors = (water_level(dem, wet, dry, np.zeros_like(wet)) - dem)[wet] - truth
        print(f"DEM error {error_m} m: mean error {np.nanmean(abs(errors)):.2f} m, bias {np.nanmean(errors):.2f} m")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "mask.tif"
        for name in sys.argv[1:] or ["sen1floods11", "ombria-test", "depth"]:
            print(f"\n{name}")
            if name.startswith("ombria-"):
                ombria(name.removeprefix("ombria-"), out)
            elif name == "depth":
                depth()
            else:
                sen1floods11(out)


if __name__ == "__main__":
    main()
