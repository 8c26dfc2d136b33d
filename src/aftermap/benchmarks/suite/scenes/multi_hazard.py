"""A town under one or two of a flood, a wildfire and an earthquake. `facts` holds each hazard's grid, by role."""

import random

import numpy as np
from numpy.typing import NDArray

from aftermap.benchmarks.suite.scenes.scene import TOWN_ROLES, Scene
from aftermap.benchmarks.suite.scenes.town import CELLS, shape_of

# From the fringe to the heart of a hazard. No value lies on a threshold that a question or a default uses.
_LEVELS = {
    "flood_depth": (0, 0.05, 0.25, 0.7, 1.2, 1.8, 2.4),
    "flood": (0, 0, 1, 1, 1, 1, 1),
    "burn": (0.01, 0.05, 0.15, 0.25, 0.35, 0.55, 0.75),
    "shaking": (4.3, 4.7, 5.5, 6.3, 6.7, 7.4, 8.3),
}
_AFFECTED_FROM_LEVEL = 2
_UNITS = {"flood_depth": {"unit": "m"}}


def draw(rng: random.Random) -> Scene:
    scene = Scene.somewhere("multi_hazard", rng)
    scene.facts = {}
    roles = rng.sample([rng.choice(["flood_depth", "flood_depth", "flood"]), "burn", "shaking"], rng.randint(1, 2))
    stale = rng.choice(["population", roles[0]]) if scene.misleading else None
    year, as_polygons = rng.randint(2018, 2025), rng.random() < 0.5

    def add(role: str, levels: NDArray[np.intp], **stated: str) -> None:
        if role == "flood" and as_polygons:
            scene.add_features(role, [shape_of(levels >= _AFFECTED_FROM_LEVEL)], None, **stated)
        else:
            values, dtype = np.take(_LEVELS[role], levels), "uint8" if role == "flood" else "float32"
            scene.add_raster(role, values, cell=100, dtype=dtype, bands=(), **_UNITS.get(role, {}), **stated)

    for role in roles:
        levels = _levels(rng)
        scene.facts[role] = np.take(_LEVELS[role], levels)
        scene.hazards[role] = shape_of(levels >= _AFFECTED_FROM_LEVEL)
        if role == stale:
            add(role, _levels(rng), date=str(year - rng.randint(4, 9)))
        add(role, levels, **({"date": str(year)} if role == stale else {}))
    if len(roles) > 1:
        scene.tags.add("two_hazards")
    if stale == "population":
        scene.add_raster(stale, np.ceil(scene.town.population * rng.uniform(0.5, 0.8)), date=str(year - 15))
        scene.add_raster(stale, scene.town.population, date=str(year))
    scene.add_town(*(role for role in TOWN_ROLES if role != stale))
    return scene


def _levels(rng: random.Random) -> NDArray[np.intp]:
    """Rings about a point, stretched and roughened. Between a fifth and a half of the town is affected."""
    rows, columns = np.indices((CELLS, CELLS)) - np.reshape([rng.uniform(5, 14), rng.uniform(5, 14)], (2, 1, 1))
    away = np.hypot(rows * rng.uniform(0.6, 1.6), columns + rows * rng.uniform(-0.6, 0.6))
    away += np.reshape([rng.uniform(0, 0.8) for _ in range(away.size)], away.shape)
    edges = np.quantile(away, rng.uniform(0.2, 0.5) * np.array([1.3, 1, 0.75, 0.55, 0.35, 0.15]))
    return np.digitize(away, edges)
