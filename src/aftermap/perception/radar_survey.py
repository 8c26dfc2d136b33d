"""The histograms that a radar image's thresholds are taken from: of all of it, or of a sample of a large one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from aftermap.core.arrays import Ints
from aftermap.grid.tiles import Runner, Tile
from aftermap.layers.raster import Raster
from aftermap.perception import thresholds
from aftermap.perception.radar_scale import Scale, filtered_power
from aftermap.perception.thresholds import BLOCK_PIXELS, Split

# Fixed, and a whole number of blocks, so that thresholds do not depend on the runner's tiles.
SURVEY_PIXELS = 10 * BLOCK_PIXELS
SAMPLE_WINDOWS, SAMPLE_PIXELS = 96, 5 * BLOCK_PIXELS
# A window and the filter's margin fit in a square of this side, and so in whole blocks of most files.
_SQUARE = 512
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Survey:
    counts: Ints
    splits: tuple[Split, ...]


def sample_windows(shape: tuple[int, int]) -> list[Tile]:
    """Spread evenly, on a Fibonacci lattice. There are none if they would be over half of the image."""
    rows, cols = shape[0] // _SQUARE, shape[1] // _SQUARE
    if rows * cols < 2 * SAMPLE_WINDOWS:
        return []
    steps, inset = np.arange(SAMPLE_WINDOWS) + 0.5, (_SQUARE - SAMPLE_PIXELS) // 2
    along, across = steps / SAMPLE_WINDOWS, steps * _GOLDEN_RATIO % 1
    places = np.column_stack([along, across] if rows >= cols else [across, along])
    corners = np.unique((places * (rows, cols)).astype(int), axis=0) * _SQUARE + inset
    return [Tile(row, col, SAMPLE_PIXELS, SAMPLE_PIXELS) for row, col in corners.tolist()]


def survey(
    image: Raster, scale: Scale, bands: Sequence[int], window: int, runner: Runner, sample: Sequence[Tile] = ()
) -> dict[int, Survey]:
    """For each band that has a valid pixel."""
    tiles = sample or image.tiles_in_reading_order(replace(runner, tile_size=SURVEY_PIXELS))
    work = partial(_survey_tile, image, scale, bands, window)
    parts = list(runner.map(work, tiles, f"Finding a threshold in {image.title}"))
    surveys = {
        band: Survey(np.sum([part.counts for part in own], axis=0), tuple(s for part in own for s in part.splits))
        for band, own in zip(bands, zip(*parts, strict=True), strict=True)
    }
    return {band: each for band, each in surveys.items() if each.counts.any()}


def _survey_tile(image: Raster, scale: Scale, bands: Sequence[int], window: int, tile: Tile) -> list[Survey]:
    histograms = (thresholds.block_histograms(filtered_power(image, scale, band, tile, window)) for band in bands)
    return [Survey(blocks.sum(axis=0), thresholds.bimodal_splits(blocks)) for blocks in histograms]
