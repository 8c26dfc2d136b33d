"""How much darker the ground has become since a before image."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats
from aftermap.grid.tiles import Runner, Tile
from aftermap.perception.lookup import values_under
from aftermap.perception.radar_scale import filtered_power
from aftermap.perception.radar_scene import Channel, Scene
from aftermap.perception.radar_survey import SURVEY_PIXELS
from aftermap.perception.speckle import to_decibels
from aftermap.perception.thresholds import CONTRAST_DB
from aftermap.spatial.resampling import cells_under, values_in

# Sentinel-1's radiometric accuracy: a smaller difference between two dates is no change.
STEADY_DB = 1.0
_FEWEST_PIXELS = 256


@dataclass(frozen=True)
class Pair:
    """One polarisation at both dates. Earlier dB x `gain` + `offset` is on the later image's scale."""

    now: Channel
    then: Channel
    gain: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Change:
    earlier: Scene
    pairs: tuple[Pair, ...]
    # The two dates were brought to one scale, so the later thresholds serve both.
    matched: bool = False
    # Whether ground that has darkened may be water although it is above the threshold.
    finds_water: bool = False


def power(scene: Scene, channel: Channel, tile: Tile) -> Floats:
    return filtered_power(scene.image, scene.scale, channel.band, tile, scene.speckle_window)


def levels(scene: Scene, channel: Channel, tile: Tile) -> Floats:
    """Filtered backscatter in dB."""
    return to_decibels(power(scene, channel, tile))


def levels_under(scene: Scene, earlier: Scene, pair: Pair, tile: Tile) -> Floats:
    """As `levels_before`, for a whole tile."""
    if earlier.image.grid == scene.image.grid:
        return levels(earlier, pair.then, tile) * pair.gain + pair.offset
    own = earlier.image.grid
    found = values_in(partial(levels, earlier, pair.then), own, *cells_under(own, scene.image.grid, tile))
    return found * pair.gain + pair.offset


def levels_before(scene: Scene, earlier: Scene, pair: Pair, rows: NDArray[np.intp], cols: NDArray[np.intp]) -> Floats:
    """Under some cells of `scene`. The filter runs on the earlier grid, because speckle cannot be resampled."""
    found = values_under(partial(levels, earlier, pair.then), earlier.image.grid, scene.image.grid, rows, cols)
    return found * pair.gain + pair.offset


def prepare_change(scene: Scene, earlier: Scene, runner: Runner, *, stated: bool) -> Change:
    pairs = tuple(
        Pair(now, then)
        for now in scene.channels
        for then in earlier.channels
        if now.cross_polarised == then.cross_polarised
    )
    title = earlier.image.title
    if scene.scale.calibrated and earlier.scale.calibrated:
        if not pairs:
            return Change(earlier, pairs)
        note = f"{title}: water that has not darkened since is permanent"
        note += "." if stated else f"; ground near the threshold that has darkened by {CONTRAST_DB:g} dB is flood."
        return Change(replace(earlier, assumptions=(*earlier.assumptions, note)), pairs, finds_water=not stated)
    matched = tuple(filter(None, (_matched(scene, earlier, pair, runner) for pair in pairs)))
    if not matched:
        return Change(earlier, ())
    note = f"{title}: was matched to {scene.image.title} over dry land; water that has not darkened since is permanent."
    doubt = f"{title}: the pair is not calibrated alike, so change between the dates is only relative."
    return Change(replace(earlier, assumptions=(note,), warnings=(doubt,)), matched, matched=True)


def _matched(scene: Scene, earlier: Scene, pair: Pair, runner: Runner) -> Pair | None:
    """With the same mean and spread at both dates over what is still land; None if too little is."""
    tiles = scene.image.tiles_in_reading_order(replace(runner, tile_size=SURVEY_PIXELS))
    parts = runner.map(partial(_land_moments, scene, earlier, pair), tiles, f"Matching {earlier.image.title}")
    count, sums, squares = np.sum(list(parts), axis=0)
    if count[0] < _FEWEST_PIXELS:
        return None
    mean = sums / count
    spread = np.sqrt(np.maximum(squares / count - mean**2, 1e-6))
    # On even land the spreads are noise, and their ratio says little of the stretch.
    gain = float(np.clip(spread[0] / spread[1], 0.5, 2)) if spread.min() > STEADY_DB / 2 else 1.0
    return replace(pair, gain=gain, offset=float(mean[0] - gain * mean[1]))


def _land_moments(scene: Scene, earlier: Scene, pair: Pair, tile: Tile) -> Floats:
    now = levels(scene, pair.now, tile)
    rows, cols = np.nonzero(now >= pair.now.threshold.edge_db)
    both = np.array([now[rows, cols], levels_before(scene, earlier, pair, rows + tile.row, cols + tile.col)], float)
    both = both[:, ~np.isnan(both[1])]
    return np.array([(both**order).sum(axis=1) for order in range(3)])
