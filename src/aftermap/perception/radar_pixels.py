"""The class and the likelihood of each pixel in one tile of a radar image."""

from collections import Counter
from collections.abc import Iterable
from functools import partial, reduce

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats
from aftermap.grid.tiles import Tile
from aftermap.perception.drainage import Uplands
from aftermap.perception.lookup import values_under
from aftermap.perception.patches import drop_small_patches, grow
from aftermap.perception.radar_change import STEADY_DB, Change, levels_under, power
from aftermap.perception.radar_scene import Scene
from aftermap.perception.speckle import power_at, to_decibels
from aftermap.perception.thresholds import CONTRAST_DB
from aftermap.perception.water_mask import FLOOD, NOT_OBSERVED, PERMANENT


def classify(
    scene: Scene, change: Change | None, uplands: Uplands | None, likelihood: bool, tile: Tile
) -> tuple[NDArray[np.uint8], Counter[str]]:
    """The tile's mask, or its likelihood, and the counts that warnings rest on."""
    # The filter mixes land into water as far as its window reaches, so that is how far water may grow back.
    steps = scene.speckle_window
    margin = steps + 2 * scene.min_patch_pixels + 1
    padded, inner = tile.padded(margin), np.s_[margin:-margin, margin:-margin]
    now = {channel: power(scene, channel, padded) for channel in scene.channels}
    observed = ~reduce(np.logical_and, map(np.isnan, now.values()))
    if not observed.any():
        return np.full(tile.shape, NOT_OBSERVED, dtype=np.uint8), Counter()
    seeds = _in_any(each < power_at(channel.threshold.water_db) for channel, each in now.items())
    allowed = _in_any(each < power_at(channel.threshold.edge_db) for channel, each in now.items())
    bright = _in_any(each >= power_at(channel.threshold.edge_db) for channel, each in now.items())

    drops: list[Floats] = []
    dark_before = np.zeros(padded.shape, dtype=bool)
    if change and change.pairs:
        for pair in change.pairs:
            then = levels_under(scene, change.earlier, pair, padded)
            drops.append(then - to_decibels(now[pair.now]))
            dark_before |= then < pair.now.threshold.water_db
        if change.finds_water:
            near = _in_any(now[pair.now] < power_at(pair.now.cap_db + CONTRAST_DB) for pair in change.pairs)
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
    counts["observed"] = int(np.count_nonzero(observed[inner]))
    counts["water"] = int(np.count_nonzero(water))
    counts["bright in one band"] = int(np.count_nonzero(water & bright[inner]))

    values = water * np.uint8(FLOOD)
    if change and water.any():
        was_water, seen = _water_before(scene, change, tile, water, dark_before[inner], drops, inner)
        values[water & was_water] = PERMANENT
        counts["permanent"] = int((water & was_water).sum())
        counts["unseen before"] = int((water & ~seen).sum())
    if likelihood:
        # How far below its threshold the darkest band is.
        darkness = np.fmax.reduce(
            [channel.threshold.water_db - to_decibels(each[inner]) for channel, each in now.items()]
        )
        values = np.where(upland, 0, _likelihood(darkness, water)).astype(np.uint8)
    values[~observed[inner]] = NOT_OBSERVED
    return values, counts


def _in_any(bands: Iterable[Bools]) -> Bools:
    return reduce(np.logical_or, bands)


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
    elif change.earlier.image.grid == scene.image.grid:
        mask, _ = classify(change.earlier, None, None, False, tile)
        was_water, seen = mask == FLOOD, mask != NOT_OBSERVED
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
