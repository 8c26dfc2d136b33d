"""The published snapping, cutting and choosing of routes."""

from collections import defaultdict
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from itertools import count, pairwise

import numpy as np

from aftermap.benchmarks.dora.tools.pixel_graph import PixelGraph, Runs
from aftermap.core.arrays import Floats, Ints
from aftermap.spatial.roads.paths import Arcs

_CANDIDATES = 64
# Costs this close may differ only by the order in which they were added up.
_SAME_COST = 1e-13


@dataclass(frozen=True)
class Snapped:
    pixel: list[int]
    edge: int


def snapped_past_damage(graph: PixelGraph, point: list[int], reach: float) -> Snapped | None:
    """An intact edge within reach wins over a nearer damaged one, so a route may start beyond a blockage."""
    pixels, owners = graph.runs.pixels, graph.runs.owners
    distances = np.sqrt((pixels[:, 0] - float(point[0])) ** 2 + (pixels[:, 1] - float(point[1])) ** 2)
    if not len(found := np.flatnonzero(distances <= reach)):
        return None
    found = found[np.argsort(distances[found], kind="stable")]
    best = found[graph.damaged[owners[found]].argmin()]
    as_near = found[distances[found] <= distances[best]]
    # The tree's order decides only between equally near pixels, and where there are too many candidates.
    if len(as_near) > _CANDIDATES or (pixels[as_near[distances[as_near] == distances[best]]] != pixels[best]).any():
        distances, found = graph.pixel_tree.query(point, k=range(1, min(_CANDIDATES, len(pixels)) + 1))
        found = found[distances <= reach]
    chosen = found[graph.damaged[owners[found]].argmin()]
    return Snapped(pixels[chosen].tolist(), int(owners[chosen]))


def cut_by_node_order(graph: PixelGraph, at: Snapped, edges_before: int) -> tuple[PixelGraph, int]:
    """The graph with a node at a snapped pixel, and that node. Halves of earlier cuts follow `edges_before`.

    The list's head goes to the smaller node whichever way it runs, which can swap the halves' lengths.
    """
    if len(existing := np.flatnonzero((graph.nodes == at.pixel).all(axis=1))):
        return graph, int(existing[0])
    edge, position = next(
        (edge, int(position))
        for edge in (at.edge, *range(edges_before, len(graph.ends)))
        if not graph.damaged[edge]
        for position in np.flatnonzero((graph.runs[edge] == at.pixel).all(axis=1))
    )
    node, pixels = len(graph.nodes), graph.runs[edge]
    halves = Runs.of(np.vstack([pixels[: position + 1], pixels[position:]]), [position + 1, len(pixels) - position])
    # The edge that was cut keeps its row, closed. So does the head of a loop, which its tail replaces.
    damaged = np.r_[graph.damaged, graph.ends[edge, 0] == graph.ends[edge, 1], False]
    damaged[edge] = True
    return replace(
        graph,
        nodes=np.vstack([graph.nodes, at.pixel]),
        ends=np.vstack([graph.ends, np.column_stack([graph.ends[edge], [node, node]])]),
        runs=Runs.of(np.vstack([graph.runs.pixels, halves.pixels]), np.r_[graph.runs.counts, halves.counts]),
        lengths=np.r_[graph.lengths, halves.lengths()],
        damaged=damaged,
    ), node


def joined_pixels(graph: PixelGraph, nodes: list[int], edges: list[int]) -> Ints:
    """Each list is turned by which end is nearer, so the line jumps where halves were swapped."""
    runs = graph.runs.take(np.array(edges))
    left = graph.nodes[nodes[:-1]]
    head, tail = (((runs.pixels[at] - left) ** 2).sum(axis=1) for at in (runs.starts[:-1], runs.starts[1:] - 1))
    index, owner = np.arange(len(runs.pixels)), runs.owners
    turned = np.where((tail < head)[owner], runs.starts[owner] + runs.starts[owner + 1] - 1 - index, index)
    return runs.pixels[np.delete(turned, runs.starts[1:-1])]


def cheapest_path(
    ends: Ints, costs: Floats, node_count: int, source: int, target: int
) -> tuple[list[int], list[int]] | None:
    """Nodes and edges in travel order. An infinite cost closes an edge."""
    if source == target:
        return [source], []
    if not len(ends):
        return None
    arcs = Arcs.of(ends[:, 0], ends[:, 1], np.zeros(len(ends), int), node_count)
    paths = arcs.towards(np.array([target]), costs)
    if not np.isfinite(paths.cost[source]):
        return None
    edges, entered = paths.walk(source)
    leaving = np.flatnonzero(np.isin(arcs.origin, entered))
    onward = costs[arcs.edge[leaving]] + paths.cost[arcs.target[leaving]]
    allowed = paths.cost[arcs.origin[leaving]] + _SAME_COST * paths.cost[source]
    if np.count_nonzero(onward <= allowed) > len(entered):
        return _first_met(ends, costs, source, target)
    return [*entered.tolist(), target], edges.tolist()


def _first_met(ends: Ints, costs: Floats, source: int, target: int) -> tuple[list[int], list[int]]:
    """Of equally cheap paths, the published one is the first on which searches from both ends, in turn, meet."""
    beside: dict[int, dict[int, int]] = defaultdict(dict)
    passable, cost_of = np.flatnonzero(np.isfinite(costs)), costs.tolist()
    for edge, a, b in zip(passable.tolist(), *ends[passable].T.tolist(), strict=True):
        beside[a][b] = beside[b][a] = edge
    ticket, best, middle = count(), np.inf, source
    here, there = (_Search([(0.0, next(ticket), node)], {node: 0.0}, {}, set()) for node in (target, source))
    forward, backward = there, here
    while here.queue and there.queue:
        here, there = there, here
        so_far, _, node = heappop(here.queue)
        if node in here.settled:
            continue
        if node in there.settled:
            break
        here.settled.add(node)
        for neighbour, edge in beside[node].items():
            if (cost := so_far + cost_of[edge]) < here.costs.get(neighbour, np.inf):
                here.costs[neighbour], here.parents[neighbour] = cost, node
                heappush(here.queue, (cost, next(ticket), neighbour))
                if (total := cost + there.costs.get(neighbour, np.inf)) < best:
                    best, middle = total, neighbour
    nodes = [*forward.back_from(middle)[::-1], *backward.back_from(middle)[1:]]
    return nodes, [beside[a][b] for a, b in pairwise(nodes)]


@dataclass
class _Search:
    queue: list[tuple[float, int, int]]
    costs: dict[int, float]
    parents: dict[int, int]
    settled: set[int]

    def back_from(self, node: int) -> list[int]:
        nodes = [node]
        while nodes[-1] in self.parents:
            nodes.append(self.parents[nodes[-1]])
        return nodes


def substitute_ends(ids: list[int | str], ends: Ints) -> tuple[int, int]:
    """For unknown ends: the smallest id of the largest component, and the first node found the most hops from it."""
    beside: list[list[int]] = [[] for _ in ids]
    for a, b in ends.tolist():
        beside[a].append(b)
        beside[b].append(a)

    def hops_from(start: int) -> dict[int, int]:
        hops, queue = {start: 0}, [start]
        for node in queue:
            for neighbour in beside[node]:
                if neighbour not in hops:
                    hops[neighbour] = hops[node] + 1
                    queue.append(neighbour)
        return hops

    seen: set[int] = set()
    largest: dict[int, int] = {}
    for node in range(len(ids)):
        if node not in seen:
            seen.update(component := hops_from(node))
            largest = max(largest, component, key=len)
    source = min(largest, key=lambda node: (isinstance(ids[node], str), ids[node]))
    hops = hops_from(source)
    return source, max(hops, key=hops.__getitem__)
