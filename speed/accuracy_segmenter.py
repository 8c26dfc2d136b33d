"""Flood IoU on OMBRIA's test tiles: a model trained on its train/ folder, beside plain thresholds.

python speed/accuracy_segmenter.py OMBRIA MODEL [--sheet FILE.png]

MODEL is trained with the default settings unless it is there already.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.filters import gaussian, threshold_otsu

from aftermap.api.segmenting import map_segment
from aftermap.grid.gdal import open_raster
from aftermap.perception.scoring import Confusion, confusion


def read(path: Path) -> np.ndarray:
    with open_raster(path) as dataset:
        return dataset.read(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ombria", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--sheet", type=Path, help="draw every sixth tile: before, after, labels, map")
    given = parser.parse_args()
    if not (given.model / "model-card.json").exists():
        command = ["train", "segmenter", given.ombria / "train", "-o", given.model, "--role", "flood"]
        subprocess.run([sys.executable, "-m", "aftermap", *command], check=True)
    tiles: dict[str, list[Confusion]] = defaultdict(list)
    columns, started = [], time.process_time()
    with tempfile.TemporaryDirectory() as scratch:
        for mask in sorted((given.ombria / "test").glob("*_mask.png")):
            before, after = (mask.with_name(mask.name.replace("mask", f"s1_{date}")) for date in ("before", "after"))
            map_segment(after, str(given.model), out := Path(scratch) / "map.tif", before=before)
            labels, grey, mapped = read(mask), read(after), read(out) == 1
            smooth = gaussian(grey, 2)
            maps = {
                "Everything flooded": np.ones_like(mapped),
                "Otsu per tile": grey <= threshold_otsu(grey),
                "Otsu per tile, smoothed first": smooth <= threshold_otsu(smooth),
                "Trained U-Net": mapped,
            }
            for method, flood in maps.items():
                tiles[method].append(confusion(flood, labels > 0))
            columns.append(np.vstack([read(before), grey, labels, mapped * np.uint8(255)]))
    print(f"{len(columns)} tiles in {time.process_time() - started:.0f} CPU-seconds")
    print("| Method | Flood IoU | 95 % range | Precision | Recall | F1 |\n|---|---|---|---|---|---|")
    for method, scenes in tiles.items():
        pooled = sum(scenes, Confusion()).of(1)
        counts = np.array([(x.tp, x.tp + x.fp + x.fn) for x in (scene.of(1) for scene in scenes)])
        both, either = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1).T
        low, high = np.percentile(both / either, [2.5, 97.5])
        others = f"{pooled.precision:.3f} | {pooled.recall:.3f} | {pooled.f1:.3f}"
        print(f"| {method} | {pooled.iou:.3f} | {low:.2f} to {high:.2f} | {others} |")
    if given.sheet:
        Image.fromarray(np.hstack(columns[::6])[::2, ::2]).save(given.sheet)


if __name__ == "__main__":
    main()
