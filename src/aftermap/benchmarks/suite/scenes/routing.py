"""A flood that closes some of a town's roads."""

import math
import random

from aftermap.benchmarks.suite.scenes.scene import Scene
from aftermap.benchmarks.suite.scenes.streets import Streets
from aftermap.benchmarks.suite.scenes.tongues import draw_water


def draw(rng: random.Random) -> Scene:
    scene = Scene.somewhere("routing", rng)
    streets = Streets(scene.town, draw_water(rng))
    while not _makes_questions(streets):
        scene = Scene.somewhere("routing", rng)
        streets = Streets(scene.town, draw_water(rng))
    scene.facts, scene.hazards["flood"] = streets, streets.water
    scene.add_town()
    if scene.misleading:
        year = rng.randint(2018, 2024)
        scene.add_features("flood", [streets.water], date=f"{year}-05-14")
        scene.add_features("flood", [draw_water(rng)], date=f"{year - rng.randint(2, 9)}-10-02")
    else:
        scene.add_features("flood", [streets.water])
    return scene


def _makes_questions(streets: Streets) -> bool:
    """Some pairs of places are still joined and some are not, and there is a choice of shelters."""
    town = streets.town
    if not streets.is_clear_cut or sum(map(streets.is_dry, town.shelters)) < 2:
        return False
    joined = [math.isfinite(streets.metres(a, b)) for a in town.places for b in town.places if a is not b]
    return 0.25 < sum(joined) / len(joined) < 0.75
