"""Scenes cut into chips that fit in memory, and the random crops that training takes from them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from numpy.typing import NDArray

from aftermap.grid.tiles import Tile
from aftermap.perception.segmentation.card import NO_DATA, ModelCard
from aftermap.perception.segmentation.preprocessing import Stack, normalise, read_channels
from aftermap.training.segmenter.imagery import Opened
from aftermap.training.segmenter.masks import UNLABELLED, Classes, read_mask
from aftermap.training.segmenter.settings import Settings

CHIP_SIDE = 512
_KEPT_BYTES = 512 * 2**20
# In standard deviations: scenes differ in calibration, season and stretch.
_GAIN_SPREAD, _OFFSET_SPREAD = 0.1, 0.1


@dataclass(frozen=True)
class Chip:
    source: Opened
    tile: Tile
    # Mask value to its number of cells that have imagery.
    counts: dict[int, int]
    # For each channel, over those cells: the sum of values, and of their squares.
    sums: NDArray[np.float64]

    def labelled(self, classes: Classes) -> int:
        return sum(count for value, count in self.counts.items() if value in classes.channels)


def survey(source: Opened, card: ModelCard, side: int) -> Iterator[Chip]:
    """Cuts a scene evenly, so that no chip is a sliver."""
    edges = (np.linspace(0, size, -(-size // side) + 1).astype(int).tolist() for size in source.images[0].grid.shape)
    for (top, bottom), (left, right) in product(*map(pairwise, edges)):
        tile = Tile(top, left, bottom - top, right - left)
        channels, mask = read_channels(card, source.images, tile), read_mask(source.scene.mask, tile)
        known = np.isfinite(channels).all(axis=0) & (mask != UNLABELLED)
        values, counts = np.unique(mask[known], return_counts=True)
        cells = channels[:, known].astype(np.float64)
        sums = np.stack([cells.sum(axis=1), np.square(cells).sum(axis=1)])
        yield Chip(source, tile, dict(zip(values.tolist(), counts.tolist(), strict=True)), sums)


class Chips:
    """Scaled chips with their targets. As many as fit a budget stay in memory; the rest are read when wanted."""

    def __init__(self, chips: Sequence[Chip], card: ModelCard, classes: Classes) -> None:
        self._chips, self._card, self._classes = chips, card, classes
        labelled = np.array([chip.labelled(classes) for chip in chips])
        self._chances = labelled / labelled.sum()
        self._kept: dict[int, tuple[Stack, NDArray[np.uint8]]] = {}
        self._room = _KEPT_BYTES

    def __iter__(self) -> Iterator[tuple[Stack, NDArray[np.uint8]]]:
        return map(self._read, range(len(self._chips)))

    def batch(self, random: np.random.Generator, settings: Settings) -> tuple[Stack, NDArray[np.uint8]]:
        chosen = random.choice(len(self._chips), settings.batch_size, p=self._chances).tolist()
        images, targets = zip(*(_varied(*self._read(at), settings.crop, random) for at in chosen), strict=True)
        return np.stack(images, dtype=np.float32), np.stack(targets)

    def _read(self, at: int) -> tuple[Stack, NDArray[np.uint8]]:
        if at in self._kept:
            return self._kept[at]
        chip = self._chips[at]
        image, known = normalise(self._card, read_channels(self._card, chip.source.images, chip.tile))
        target = self._classes.of(read_mask(chip.source.scene.mask, chip.tile))
        target[~known] = NO_DATA
        if (size := image.nbytes + target.nbytes) <= self._room:
            self._kept[at], self._room = (image, target), self._room - size
        return image, target


def grown(image: Stack, height: int, width: int) -> Stack:
    """Mirrored at its bottom and right, as inference does."""
    return np.pad(image, ((0, 0), (0, height - image.shape[1]), (0, width - image.shape[2])), mode="reflect")


def _varied(
    image: Stack, target: NDArray[np.uint8], side: int, random: np.random.Generator
) -> tuple[Stack, NDArray[np.uint8]]:
    """A random crop, turned, mirrored, and a little brighter or darker."""
    # Drawn past the edges and pushed back, or a chip's rim would hardly ever be seen.
    spare = np.maximum(np.array(target.shape) - side, 0)
    top, left = np.clip(random.integers(-side // 4, spare + side // 4 + 1), 0, spare)
    image, target = image[:, top : top + side, left : left + side], target[top : top + side, left : left + side]
    if target.shape != (side, side):
        image = grown(image, side, side)
        target = np.pad(target, [(0, side - size) for size in target.shape], constant_values=NO_DATA)
    turns = int(random.integers(4))
    image, target = np.rot90(image, turns, axes=(1, 2)), np.rot90(target, turns)
    if random.random() < 0.5:
        image, target = image[..., ::-1], target[..., ::-1]
    gain, offset = random.standard_normal((2, len(image), 1, 1), dtype=np.float32)
    return image * (1 + _GAIN_SPREAD * gain) + _OFFSET_SPREAD * offset, target
