"""Drawing time and memory as a scene grows to 500,000 buildings and 1,000,000 roads.

python speed/maps.py [FOLDER]    with a folder, the largest map is saved there
"""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import shapely

from aftermap.layers.table import Features
from aftermap.reports.atlas import illustrations
from aftermap.reports.scene import Scene
from aftermap.reports.summary import Summary
from aftermap.spatial.footprint import Footprint


def scene_with(buildings: int) -> Scene:
    """Forty towns in a square of half a degree, with a river through it, and two roads for each building."""
    random = np.random.default_rng(0)
    towns, river = (
        random.uniform(0.05, 0.45, (40, 2)),
        shapely.LineString([(0, 0.1), (0.2, 0.3), (0.5, 0.35)]).buffer(0.03),
    )

    def layer(count: int, shapes_at: Callable[[np.ndarray], np.ndarray]) -> Features:
        points = towns[random.integers(0, 40, count)] + random.normal(0, 0.015, (count, 2))
        state = np.where(shapely.contains_xy(river, *points.T), "affected", "unaffected")
        return Features(rows=pd.DataFrame({"state": pd.Categorical(state), "geometry": shapes_at(points)}))

    def roads(points: np.ndarray) -> np.ndarray:
        return shapely.linestrings(points[:, None] + np.cumsum(random.normal(0, 3e-4, (len(points), 4, 2)), axis=1))

    flood = Footprint(
        hazard="flood",
        pieces=np.array([river]),
        classes=np.array([0]),
        legend=("flooded",),
        area=shapely.box(0, 0, 0.5, 0.5),
    )
    houses = layer(buildings, lambda points: shapely.box(*points.T, *(points + 1.2e-4).T))
    return Scene(footprint=flood, buildings=houses, roads=layer(2 * buildings, roads))


def peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    summary = Summary(event="Generated", hazard="flood", synthetic=True, figures={})
    illustrations(scene_with(10), summary)
    first = None
    for count in (5_000, 500_000):
        scene = scene_with(count)
        held, started = peak_mb(), time.process_time()
        (drawn,) = illustrations(scene, summary)
        seconds = time.process_time() - started
        first = first or seconds
        print(f"{count:,} buildings: {seconds:.1f} CPU-s, {seconds / first:.1f} x, peak {peak_mb() - held:+.0f} MB")
    if len(sys.argv) > 1:
        Path(sys.argv[1], f"large.{drawn.media_type.partition('/')[2]}").write_bytes(drawn.content)
