"""Everyone to the nearest of 200 shelters, against networkx in the same run: python speed/routing.py [SIDE]"""

import sys
import time
from collections.abc import Callable
from typing import Any

import networkx
import numpy as np
import pandas as pd
import scipy.sparse.csgraph  # noqa: F401 (imported here so that no timing includes it)
import scipy.spatial  # noqa: F401
import shapely

from aftermap.impact.access import access_of
from aftermap.impact.network_building import build_network
from aftermap.impact.origins import origins_of
from aftermap.layers.table import Features
from aftermap.spatial.metric import ELLIPSOID
from aftermap.spatial.roads.paths import Arcs

SHELTERS = 200


def timed(work: Callable[[], Any]) -> tuple[Any, float, float]:
    """The result, and the wall and CPU seconds it took."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work()
    return result, time.perf_counter() - wall, time.process_time() - cpu


def main(side: int) -> None:
    # A jittered grid of 100 m blocks with a third of its streets missing: a million directed edges at side 612.
    random = np.random.default_rng(0)
    count, node = side * side, np.arange(side * side).reshape(side, side)
    places = (np.column_stack(np.divmod(node.ravel(), side)) + random.uniform(-0.3, 0.3, (count, 2))) * 0.0009 + 10
    streets = np.concatenate([[node[:-1].ravel(), node[1:].ravel()], [node[:, :-1].ravel(), node[:, 1:].ravel()]], 1)
    tail, head = streets[:, random.random(streets.shape[1]) < 0.6687]
    speed = random.uniform(20, 60, len(tail))
    minutes = ELLIPSOID.distances(places[tail], places[head]) / speed * 0.06
    homes = np.union1d(tail, head)
    shelters = random.choice(homes, SHELTERS, replace=False)

    def with_networkx() -> np.ndarray:
        graph = networkx.DiGraph()
        for a, b in ((tail, head), (head, tail)):
            graph.add_weighted_edges_from(zip(a.tolist(), b.tolist(), minutes.tolist(), strict=True))
        found = networkx.multi_source_dijkstra_path_length(graph.reverse(copy=False), set(shelters.tolist()))
        return np.array([found.get(home, np.inf) for home in homes.tolist()])

    def from_arrays() -> np.ndarray:
        return Arcs.of(tail, head, np.zeros(len(tail), dtype=np.int8), count).towards(shelters, minutes).cost[homes]

    lines = shapely.linestrings(np.stack([places[tail], places[head]], axis=1))
    roads = Features(rows=pd.DataFrame({"speed_kmh": speed, "geometry": lines}))
    origins, ends = (Features(rows=pd.DataFrame({"geometry": shapely.points(places[at])})) for at in (homes, shelters))

    def from_lines() -> np.ndarray:
        result: Any = access_of(build_network(roads), origins_of(origins, None, None), ends)
        return result.fields["rows"].rows["minutes"].fillna(np.inf).to_numpy()

    print(f"{2 * len(tail):,} directed edges, {len(homes):,} origins, {SHELTERS} shelters")
    ours = {"Aftermap, from edge arrays": timed(from_arrays), "Aftermap, from lines and points": timed(from_lines)}
    expected, _, baseline = theirs = timed(with_networkx)
    for name, (found, wall, cpu) in {"networkx, from edge arrays": theirs, **ours}.items():
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
        print(f"{name:34} {wall:6.2f} s wall {cpu:6.2f} s CPU {baseline / cpu:6.1f} x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 612)
