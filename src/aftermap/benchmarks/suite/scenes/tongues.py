"""A flood outline that follows no grid."""

import math
import random

import shapely

from aftermap.benchmarks.suite.scenes.town import SIDE


def draw_water(rng: random.Random) -> shapely.Geometry:
    """One or two tongues of water within the town."""
    tongues = []
    for _ in range(rng.randint(1, 2)):
        x, y = (rng.uniform(0.15, 0.85) * SIDE for _ in range(2))
        heading, reach = rng.uniform(0, math.pi), rng.uniform(200, 600)
        east, north = reach * math.cos(heading), reach * math.sin(heading)
        spine = shapely.LineString([(x - east, y - north), (x + east, y + north)])
        tongues.append(spine.buffer(rng.uniform(80, 220), quad_segs=2))
    return shapely.union_all(tongues).intersection(shapely.box(0, 0, SIDE, SIDE))
