"""A flood seen only by radar, once or on three to five dates."""

import datetime
import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.suite.scenes.scene import Scene
from aftermap.benchmarks.suite.scenes.town import CELL, CELLS, shape_of

_PIXELS_A_CELL = 4
# Land and water lie so far apart, and noise is so slight, that any sound method maps the same pixels. So these scenes
# test the plan, not the mapping.
_LAND_DB, _WATER_DB, _NOISE_DB = {"VV": -10.0, "VH": -17.5}, {"VV": -25.0, "VH": -32.0}, 0.3
# A threshold can be read from an image only if enough of it is water.
_LEAST_WET_SHARE = 0.07
_SERIES_SHARE = 0.6


@dataclass(frozen=True)
class Waters:
    # The wet cells by date, in order. A lone image has the date "".
    wet: dict[str, NDArray[np.bool_]]


def draw(rng: random.Random) -> Scene:
    scene = Scene.somewhere("sen1_flood", rng)
    noise = np.random.default_rng(rng.getrandbits(32))
    dates = _dates(rng) if rng.random() < _SERIES_SHARE else [""]
    hollows = _hollows(rng)
    peak = rng.randrange(len(dates) - 1) if len(dates) > 1 else 0
    wet = {date: _water(rng, hollows, 0.95 - 0.15 * abs(turn - peak)) for turn, date in enumerate(dates)}

    scene.facts = Waters(wet)
    scene.hazards["sar"] = shape_of(wet[dates[-1]])
    scene.tags |= {"patches", "radar_series"} if len(dates) > 1 else {"patches"}
    scene.add_town()
    for date, cells in wet.items():
        stated = {"unit": "dB"} | ({"date": date} if date else {})
        image = _backscatter(noise, cells)
        scene.add_raster("sar", image, cell=CELL / _PIXELS_A_CELL, dtype="float32", bands=list(_LAND_DB), **stated)
    if scene.misleading:
        scene.add_raster(None, _water(rng, _hollows(rng), 1), dtype="uint8", name="flood_risk")
    return scene


def _dates(rng: random.Random) -> list[str]:
    start = datetime.date(rng.randint(2017, 2024), rng.randint(1, 12), rng.randint(1, 28))
    revisit = datetime.timedelta(days=rng.choice((6, 12)))
    return [str(start + turn * revisit) for turn in range(rng.randint(3, 5))]


def _hollows(rng: random.Random) -> list[tuple[int, int]]:
    """The middle cells of the places that can fill."""
    return rng.sample([(row, column) for row in (3, 10, 16) for column in (3, 10, 16)], rng.randint(4, 8))


def _water(rng: random.Random, hollows: list[tuple[int, int]], level: float) -> NDArray[np.bool_]:
    """Shores shift from date to date, so water both spreads and recedes."""
    wet = np.zeros((CELLS, CELLS), dtype=bool)
    while wet.mean() < _LEAST_WET_SHARE:
        for row, column in [each for each in hollows if rng.random() < level + 0.2] * 2:
            north, south, west, east = (1 + round(rng.uniform(0, 2.6) * level) for _ in range(4))
            wet[max(row - north, 0) : row + south, max(column - west, 0) : column + east] = True
    return wet


def _backscatter(noise: np.random.Generator, wet: NDArray[np.bool_]) -> NDArray[np.float64]:
    pixels = wet.repeat(_PIXELS_A_CELL, axis=0).repeat(_PIXELS_A_CELL, axis=1)
    bands = np.array([np.where(pixels, _WATER_DB[band], land) for band, land in _LAND_DB.items()])
    return np.asarray(bands + noise.uniform(-_NOISE_DB, _NOISE_DB, bands.shape))
