"""Everyone's minutes to the nearest shelter, from a city's edge arrays: shelters.py METHOD FOLDER EDGES.npz

Only building the graph and searching it are timed. The method `prepare` saves the arrays.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

_KMH = {"primary": 60, "secondary": 50, "tertiary": 40, "track": 15}
Search = Callable[[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, int], np.ndarray]


def prepare(folder: Path, path: Path) -> None:
    import geopandas
    from scipy.spatial import KDTree

    roads, shelters = (geopandas.read_file(folder / f"{name}.gpkg") for name in ("roads", "shelters"))
    roads = roads.to_crs(roads.estimate_utm_crs())
    points = roads.get_coordinates().groupby(level=0)
    nodes, ids = np.unique(np.concatenate([points.first(), points.last()]) @ (1, 1j), return_inverse=True)
    ends = KDTree(np.column_stack([nodes.real, nodes.imag])).query(shelters.to_crs(roads.crs).get_coordinates())[1]
    minutes = roads.length / roads["highway"].map(_KMH).fillna(30) * 0.06
    tail, head = ids.reshape(2, -1)
    np.savez(path, tail, head, (roads["oneway"] == "yes").to_numpy(dtype=np.int8), minutes, np.unique(ends))


def _directed(tail: np.ndarray, head: np.ndarray, one_way: np.ndarray, minutes: np.ndarray) -> list[np.ndarray]:
    both = one_way == 0
    return [np.concatenate([a, b[both]]) for a, b in ((tail, head), (head, tail), (minutes, minutes))]


def searcher(method: str) -> Search:
    """Imports what the method needs, so that no timing includes it."""
    import scipy.sparse.csgraph

    if method == "usual":
        import networkx
    elif method == "aftermap":
        from aftermap.spatial.roads.paths import Arcs

    def search(
        tail: np.ndarray, head: np.ndarray, one_way: np.ndarray, minutes: np.ndarray, ends: np.ndarray, count: int
    ) -> np.ndarray:
        if method == "aftermap":
            return Arcs.of(tail, head, one_way, count).towards(ends, minutes).cost
        tail, head, minutes = _directed(tail, head, one_way, minutes)
        if method == "usual":
            graph = networkx.DiGraph()
            graph.add_weighted_edges_from(zip(tail.tolist(), head.tolist(), minutes.tolist(), strict=True))
            found = networkx.multi_source_dijkstra_path_length(graph.reverse(copy=False), set(ends.tolist()))
            return np.array([found.get(node, np.inf) for node in range(count)])
        # A sparse matrix would add parallel edges together, so the quickest of each is kept first.
        order = np.argsort(pair := head * count + tail)
        first = np.flatnonzero(np.diff(pair[order], prepend=-1))
        arcs = np.minimum.reduceat(minutes[order], first), (head[order[first]], tail[order[first]])
        return scipy.sparse.csgraph.dijkstra(scipy.sparse.csr_array(arcs, (count, count)), indices=ends, min_only=True)

    return search


def main(method: str, folder: Path, path: Path) -> None:
    if method == "prepare":
        prepare(folder, path)
        print("{}")
        return
    search, (tail, head, one_way, minutes, ends) = searcher(method), np.load(path).values()
    count = int(max(tail.max(), head.max())) + 1
    wall, cpu = time.perf_counter(), time.process_time()
    cost = search(tail, head, one_way, minutes, ends, count)
    timed = {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}
    reached = cost[np.isfinite(cost)]
    totals = {"nodes_reached": len(reached), "sum_of_minutes": reached.sum(), "longest_minutes": reached.max()}
    print(json.dumps({"totals": totals, "timed": timed}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
