"""Tiled against whole-image inference: python speed/segmentation.py SEN1FLOODS11_FOLDER OUT_FOLDER

Needs the `train` extra. The U-Net of `train segmenter` is fitted briefly to the chips that it then maps: enough to
draw shores on which seams would show, and no measure of accuracy.
"""

import sys
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
import torch
from matplotlib.figure import Figure

from aftermap.layers.loading import read_event
from aftermap.perception.segmentation.card import NO_DATA, ModelCard
from aftermap.perception.segmentation.mapping import segment
from aftermap.perception.segmentation.networks import load_network
from aftermap.perception.segmentation.preprocessing import normalise
from aftermap.training.segmenter.exporting import export
from aftermap.training.segmenter.network import UNet

CARD = ModelCard.model_validate(
    {"name": "brief", "licence": "unknown", "sensor": "sar", "bands": ["VV", "VH"], "unit": "dB"}
    | {"scaling": {"mean": [-11, -18], "std": [5]}, "resolution_m": [5, 20]}
    | {"role": "flood", "legend": {0: "dry", 1: "flood"}}
)
STEPS, CROP = 60, 96


def mosaic(folder: Path) -> tuple[Any, dict[str, Any]]:
    """The chips in three rows of three, rolled so that their edges are not those of windows."""
    chips = []
    for path in sorted(folder.glob("*.tif"))[-9:]:
        with rasterio.open(path) as dataset:
            chips.append(dataset.read())
            placed = {"crs": dataset.crs, "transform": dataset.transform}
    return np.roll(np.block([chips[:3], chips[3:6], chips[6:]]), (200, 200), axis=(1, 2)), placed


def fit(image: Any, labels: Any, out: Path) -> None:
    torch.manual_seed(0)
    scaled, known = normalise(CARD, image)
    targets, network = np.where(known, labels[0], -1).astype(np.int64), UNet(2, 2)
    optimiser = torch.optim.Adam(network.parameters(), 3e-3)
    for corners in np.random.default_rng(0).integers(0, len(known) - CROP, (STEPS, 8, 2)):
        x, y = (np.stack([each[..., r : r + CROP, c : c + CROP] for r, c in corners]) for each in (scaled, targets))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(torch.from_numpy(x)), torch.from_numpy(y), ignore_index=-1).backward()
        optimiser.step()
    export(network, out / CARD.weights, [x])
    CARD.write(out)


def scene(path: Path, image: Any, placed: dict[str, Any]) -> Any:
    _, height, width = image.shape
    with rasterio.open(path, "w", "GTiff", width, height, 2, dtype="float32", tiled=True, **placed) as dataset:
        dataset.write(image)
        dataset.descriptions = CARD.bands
    return read_event([path]).layers[0]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    work()
    started = time.process_time()
    return work(), time.process_time() - started


def main(data: Path, out: Path) -> None:
    image, placed = mosaic(data / "S1Hand")
    if not (out / CARD.weights).exists():
        fit(image, mosaic(data / "LabelHand")[0], out)
    layer, (scaled, known) = scene(out / "s1.tif", image, placed), normalise(CARD, image)
    whole, bare = timed(lambda: load_network(out, CARD)(scaled).argmax(axis=0))
    print(f"whole image, the network alone: {known.size / 1e6 / bare:.2f} megapixels per CPU-second")
    panels = {"VH": np.clip(image[1], -30, -8)}
    for overlap in (CARD.overlap, 0):
        card = CARD.model_copy(update={"overlap": overlap})
        mask, seconds = timed(lambda card=card: segment(out, card, layer, out / "mask.tif"))
        cells = np.nan_to_num(mask.read(), nan=NO_DATA)
        differing = known & (cells != whole)
        print(
            f"overlap {overlap}, file to file: {known.size / 1e6 / seconds:.2f} megapixels per CPU-second, "
            f"{seconds / bare:.2f} times as long; {differing.sum()} of {known.sum()} cells differ"
        )
        panels.setdefault("tiled", np.where(known, cells, np.nan))
        panels[f"differences, overlap {overlap}"] = ~differing
    for across in (1, 3, 6):
        wide = scene(out / "s1_wide.tif", np.tile(image, (1, 1, across)), placed)
        tracemalloc.start()
        segment(out, CARD, wide, out / "mask_wide.tif")
        print(f"{wide.grid.shape}: arrays peak at {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    figure = Figure(figsize=(16, 16), layout="tight")
    for axis, (title, values) in zip(figure.subplots(2, 2).flat, panels.items(), strict=True):
        axis.imshow(values, cmap="cividis" if title == "tiled" else "gray", vmin=None if title == "VH" else 0)
        axis.set_title(title)
    figure.savefig(out / "seams.png")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))
