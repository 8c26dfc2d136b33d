"""Optical water and co-registration on real images, beside plain baselines.

Usage: python speed/accuracy_optical.py [DATA]
"""

import sys
import tempfile
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage
from skimage.filters import threshold_otsu
from skimage.registration import phase_cross_correlation

import aftermap
from aftermap.core.arrays import Floats
from aftermap.grid.grid import Grid
from aftermap.layers.raster import Band, Raster
from aftermap.layers.vocabulary import DISPLAY
from aftermap.perception.optical_water import map_water
from aftermap.perception.registration import shift_between
from aftermap.perception.scoring import Confusion, confusion

_CHIP = "sen1floods11/{0}Hand/Spain_7370579_{0}Hand.tif"


def read(path: Path) -> Floats:
    with rasterio.open(path) as dataset:
        return dataset.read().astype(float)


def show(title: str, methods: dict[str, Confusion]) -> None:
    print(title)
    for name, counts in methods.items():
        scores, unseen = counts.of(unobserved_missed=True), sum(counts.unobserved.values())
        print(
            f"  {name:22} IoU {scores.iou:.3f}  precision {scores.precision:.3f}  recall {scores.recall:.3f}  "
            f"not observed {unseen / (unseen + counts.scored):.1%}"
        )


def sen1floods11(data: Path, out: Path) -> None:
    path, labels = data / _CHIP.format("S2"), read(data / _CHIP.format("Label"))[0]
    image = aftermap.load(path).find("optical")
    assert isinstance(image, Raster)
    mask = read(Path(map_water(image, out).path))[0]
    green, nir, swir1 = read(path)[[2, 7, 11]]
    methods = {"Aftermap": confusion(mask == 1, labels == 1, valid=labels >= 0, observed=mask != 255)}
    for name, water in {
        "MNDWI > 0": green > swir1,
        "NDWI > 0": green > nir,
        "Otsu on NIR": nir < threshold_otsu(nir),
    }.items():
        methods[name] = confusion(water, labels == 1, valid=labels >= 0)
    show("Sen1Floods11, 1 chip", methods)


def ombria(data: Path, out: Path) -> None:
    bands = tuple(Band(index, name) for index, name in enumerate(("swir1", "nir", "green"), start=1))
    methods: dict[str, Confusion] = defaultdict(Confusion)
    tiles = sorted(data.glob("ombria/*/*_s2_after.png"))
    for path in tiles:
        after, before = (
            Raster(
                path=str(path).replace("_after", when), role="optical", grid=Grid((256, 256)), bands=bands, unit=DISPLAY
            )
            for when in ("_after", "_before")
        )
        labels, (swir1, nir, green) = read(Path(str(path).replace("s2_after", "mask")))[0] > 0, read(path)[:3]
        for name, earlier in {"Aftermap, with before": before, "Aftermap, after only": None}.items():
            mask = read(Path(map_water(after, out, before=earlier).path))[0]
            methods[name] += confusion(mask == 1, labels, observed=mask != 255)
        methods["MNDWI > 0"] += confusion(green > swir1, labels)
        methods["NDWI > 0"] += confusion(green > nir, labels)
        methods["Otsu on NIR"] += confusion(nir < threshold_otsu(nir), labels)
    show(f"OMBRIA, {len(tiles)} tiles", methods)


def registration(data: Path) -> None:
    """A known shift is added to a real pair, whose own is not known: the estimate should change by that much."""
    random, errors = np.random.default_rng(0), defaultdict(list)
    tiles = sorted(data.glob("ombria/*/*_s2_after.png"))
    pairs = [(read(Path(str(path).replace("_after", "_before")))[1], read(path)[1]) for path in tiles]
    for before, after in pairs:
        added, inner = random.uniform(-5, 5, 2), np.s_[8:-8, 8:-8]
        later = (after[inner], ndimage.shift(after, added)[inner])
        own, found = (shift_between(before[inner], image) for image in later)
        first, second = (phase_cross_correlation(image, before[inner], upsample_factor=20)[0] for image in later)
        errors["scikit-image"].append(np.hypot(*(second - first - added)))
        if own.reliable and found.reliable:
            errors["Aftermap"].append(np.hypot(*([found.rows - own.rows, found.cols - own.cols] - added)))
    print(f"Co-registration, {len(pairs)} pairs")
    for name, cells in errors.items():
        print(
            f"  {name:22} answers {len(cells)}  median {np.median(cells):.2f}  over 1 cell {sum(x > 1 for x in cells)}"
        )
    strangers = sum(shift_between(pairs[at - 7][0], after).reliable for at, (_, after) in enumerate(pairs))
    print(f"  pairs of different places taken as reliable: {strangers}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
    with tempfile.TemporaryDirectory() as scratch:
        sen1floods11(folder, Path(scratch) / "water.tif")
        ombria(folder, Path(scratch) / "water.tif")
    registration(folder)
