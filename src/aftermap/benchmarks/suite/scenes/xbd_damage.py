"""Buildings graded on the xBD scale, worse in and near a flood."""

import random
from dataclasses import dataclass

import shapely

from aftermap.benchmarks.suite.scenes.scene import TOWN_ROLES, Scene
from aftermap.benchmarks.suite.scenes.tongues import draw_water
from aftermap.benchmarks.suite.scenes.town import SIDE, Town

GRADES = ("no-damage", "minor-damage", "major-damage", "destroyed")
UNGRADED = "un-classified"
_UNGRADED_SHARE = 0.04


@dataclass(frozen=True)
class Graded:
    shape: shapely.Polygon
    grade: str


def draw(rng: random.Random) -> Scene:
    scene = Scene.somewhere("xbd_damage", rng)
    town = scene.town
    water = scene.hazards["flood"] = draw_water(rng)
    scene.add_features("flood", [water])
    grades = _grades(rng, town, water)
    scene.facts = tuple(map(Graded, town.buildings, grades))
    scene.add_town(*(role for role in TOWN_ROLES if role not in ("buildings", "roads")))
    if scene.misleading:
        year = rng.randint(2018, 2024)
        scene.add_features("buildings", town.buildings, {"subtype": grades}, date=f"{year}-05-14")
        earlier = f"{year - rng.randint(2, 9)}-10-02"
        scene.add_features("buildings", town.buildings, {"subtype": _grades(rng, town, draw_water(rng))}, date=earlier)
    else:
        scene.add_features("buildings", town.buildings, {"subtype": grades})
    return scene


def _grades(rng: random.Random, town: Town, water: shapely.Geometry) -> list[str]:
    levels = [rng.gauss(2.8 - 5 * building.distance(water) / SIDE, 1.2) for building in town.buildings]
    return [UNGRADED if rng.random() < _UNGRADED_SHARE else GRADES[min(max(int(each), 0), 3)] for each in levels]
