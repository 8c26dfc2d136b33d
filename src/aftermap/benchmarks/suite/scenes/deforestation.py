"""A forest that is cleared over the years: a loss map, the canopy before it, and optical images."""

import random
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.suite.scenes.scene import Scene
from aftermap.benchmarks.suite.scenes.town import CELLS, shape_of

_SHAPE = (CELLS, CELLS)
# Reflectance under trees and on cleared ground. NDVI is about 0.8 and 0.2.
_BANDS = {"red": (0.04, 0.16), "nir": (0.36, 0.24), "swir2": (0.09, 0.22)}


@dataclass(frozen=True)
class Forest:
    # The calendar year; 0 for never.
    lost_in: NDArray[np.int64]
    canopy_pct: NDArray[np.int64]
    # By date, in order, and then by band.
    images: dict[str, dict[str, NDArray[np.float64]]]

    @property
    def years(self) -> list[int]:
        return [int(year) for year in np.unique(self.lost_in) if year]

    def lost(self, first: int, last: int) -> NDArray[np.bool_]:
        return (self.lost_in >= first) & (self.lost_in <= last)

    def index(self, name: str, date: str) -> NDArray[np.float64]:
        bands = self.images[date]
        nir, other = bands["nir"], bands[{"ndvi": "red", "nbr": "swir2"}[name]]
        return (nir - other) / (nir + other)


def draw(rng: random.Random) -> Scene:
    scene = Scene.somewhere("deforestation", rng)
    noise = np.random.default_rng(rng.getrandbits(32))
    first = rng.randint(2004, 2016)
    years = range(first, first + rng.randint(5, 7))
    lost_in = _clearings(rng, years)
    canopy = np.kron(noise.integers(20, 91, (5, 5)), np.ones((4, 4), dtype=int)) + noise.integers(-8, 9, _SHAPE)
    # Taken at the year's end, so each shows all of that year's loss.
    pictured = [first - 1, *sorted(rng.sample(years, rng.randint(2, 4)))]
    images = {f"{year}-12-{rng.randint(10, 28)}": _image(noise, (lost_in > 0) & (lost_in <= year)) for year in pictured}

    scene.facts = Forest(lost_in, canopy, images)
    scene.hazards["forest_loss"] = shape_of(lost_in > 0)
    scene.tags.add("patches")
    scene.add_town()
    scene.add_raster("forest_loss", np.where(lost_in, lost_in - 2000, 0), dtype="uint8")
    scene.add_raster("tree_cover", canopy, dtype="uint8")
    for date, bands in images.items():
        scene.add_raster("optical", np.array(list(bands.values())), bands=list(bands), date=date, unit="reflectance")
    if scene.misleading:
        scene.add_raster(None, _clearings(rng, years) > 0, dtype="uint8", name="planned_logging")
    return scene


def _clearings(rng: random.Random, years: range) -> NDArray[np.int64]:
    lost_in = np.zeros(_SHAPE, dtype=np.int64)
    for year in years:
        for _ in range(rng.randint(1, 3)):
            height, width = rng.randint(2, 6), rng.randint(2, 6)
            row, column = rng.randint(0, CELLS - height), rng.randint(0, CELLS - width)
            plot = lost_in[row : row + height, column : column + width]
            plot[plot == 0] = year
    return lost_in


def _image(noise: np.random.Generator, cleared: NDArray[np.bool_]) -> dict[str, NDArray[np.float64]]:
    return {
        band: np.where(cleared, bare, wooded) * noise.uniform(0.93, 1.07, _SHAPE)
        for band, (wooded, bare) in _BANDS.items()
    }
