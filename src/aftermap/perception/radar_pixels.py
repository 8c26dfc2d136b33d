"""The class and the likelihood of each pixel in one tile of a radar image."""

from collections import Counter
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats
from aftermap.grid.tiles import Tile
from aftermap.perception.drainage import Uplands
from aftermap.perception.lookup import values_under
from aftermap.perception.patches import drop_small_patches, grow
from aftermap.perception.radar_change import STEADY_DB, Change, levels, levels_before
from aftermap.perception.radar_scene import Scene
from aftermap.perception.thresholds import CONTRAST_DB
from aftermap.perception.water_mask import DRY, FLOOD, NOT_OBSERVED, PERMANENT


def classify(
    scene: Scene, change: Change | None, uplands: Uplands | None, likelihood: bool, tile: Tile
) -> tuple[NDArray[np.uint8], Counter[str]]:
    """The tile's mask, or its likelihood, and the counts that warnings rest on."""
    # The filter mixes land into water as far as its window reaches, so that is how far water may grow back.
    steps = scene.speckle_window
    margin = steps + 2 * scene.min_patch_pixels + 1
    padded, inner = tile.padded(margin), np.s_[margin:-margin, margin:-margin]
    now = {channel: levels(scene, channel, padded) for channel in scene.channels}
    # How far below its threshold the darkest band is.
    darkness = np.fmax.reduce([channel.threshold.water_db - level for channel, level in now.items()])
    observed, seeds = ~np.isnan(darkness), darkness > 0
    below_edge = np.array([channel.threshold.edge_db - level for channel, level in now.items()])
    allowed = np.fmax.reduce(below_edge) > 0

    drops: list[Floats] = []
    dark_before = np.zeros(padded.shape, dtype=bool)
    if change and change.pairs:
        rows, cols = np.indices(padded.shape).reshape(2, -1)
        for pair in change.pairs:
            then = levels_before(scene, change.earlier, pair, rows + padded.row, cols + padded.col)
            drops.append(then.reshape(padded.shape) - now[pair.now])
            dark_before |= then.reshape(padded.shape) < pair.now.threshold.water_db
        if change.finds_water:
            near = np.any([now[pair.now] < pair.now.cap_db + CONTRAST_DB for pair in change.pairs], axis=0)
            seeds |= near & _darkened(drops, scene.speckle_window)

    water = grow(drop_small_patches(seeds, scene.min_patch_pixels), allowed, steps)
    water = (observed & ~drop_small_patches(~water, scene.min_patch_pixels))[inner]
    counts: Counter[str] = Counter()
    upland = np.zeros(tile.shape, dtype=bool)
    if uplands and water.any():
        rows, cols = np.nonzero(water)
        found = uplands.hold(scene.image.grid, rows + tile.row, cols + tile.col)
        upland[water] = found == 1
        counts.update({"upland": int(upland.sum()), "no height": int(np.isnan(found).sum())})
        water &= ~upland
    bright = np.fmin.reduce(below_edge)[inner] <= 0
    counts.update({"water": int(water.sum()), "bright in one band": int((water & bright).sum())})

    values = np.where(water, FLOOD, DRY)
    if change and water.any():
        was_water, seen = _water_before(scene, change, tile, water, dark_before[inner], drops, inner)
        values[water & was_water] = PERMANENT
        counts["permanent"] = int((water & was_water).sum())
        counts["unseen before"] = int((water & ~seen).sum())
    if likelihood:
        values = np.where(upland, 0, _likelihood(darkness[inner], water))
    return np.where(observed[inner], values, NOT_OBSERVED).astype(np.uint8), counts


def _darkened(drops: list[Floats], window: int) -> Bools:
    """Halved in power in every band, over a patch wider than the speckle that the filter leaves along edges."""
    from scipy import ndimage

    # One band alone changes with wind on a lake, or with the harvest.
    halved = np.fmin.reduce(drops) >= CONTRAST_DB
    return ndimage.minimum_filter(halved, min(window, 3))


def _water_before(
    scene: Scene, change: Change, tile: Tile, water: Bools, dark: Bools, drops: list[Floats], inner: tuple[slice, slice]
) -> tuple[Bools, Bools]:
    """Where water was there already, and where the before image has data."""
    if change.matched:
        was_water, seen = dark, ~np.isnan(drops[0][inner])
    else:
        rows, cols = np.nonzero(water)
        then = np.full(tile.shape, np.nan)
        earlier = partial(_water_alone, change.earlier)
        then[water] = values_under(
            earlier, change.earlier.image.grid, scene.image.grid, rows + tile.row, cols + tile.col
        )
        was_water, seen = then == FLOOD, ~np.isnan(then)
    if drops:
        # Dark ground that crosses the threshold without changing is no flood.
        steady = np.fmax.reduce(drops)[inner] < STEADY_DB
        was_water = was_water | (steady & (change.matched | _wide(drops)[inner]))
    return was_water, seen


def _wide(drops: list[Floats]) -> Bools:
    """Steady all around, which speckle alone is not."""
    from scipy import ndimage

    return ndimage.minimum_filter(np.fmax.reduce(drops) < STEADY_DB, 3)


def _water_alone(scene: Scene, tile: Tile) -> Floats:
    mask, _ = classify(scene, None, None, False, tile)
    return np.where(mask == NOT_OBSERVED, np.nan, mask)


def _likelihood(darkness: Floats, water: Bools) -> Floats:
    """A logistic curve from 5 to 95 over `CONTRAST_DB` either side of the threshold, held to the mask's side of 50."""
    score = np.round(50 + 50 * np.tanh(1.5 * np.nan_to_num(darkness) / CONTRAST_DB))
    return np.where(water, np.maximum(score, 50), np.minimum(score, 49))
