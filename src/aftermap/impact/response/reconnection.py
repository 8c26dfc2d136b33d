"""Which closed arcs of a directed graph to reopen. One repair reopens every arc that carries its number."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.core.errors import InputError
from aftermap.impact.response.solving import HEURISTIC, PROVEN, Proof, minimise, sparse

OPEN = -1
# For one node: each set of repairs that reconnects it and has none to spare.
_Options: TypeAlias = list[frozenset[int]]
_MOST_OPTIONS = 64
_MOST_OPTIONS_IN_ALL = 20_000
_MOST_OPTIONS_SOLVED = 100_000


@dataclass(frozen=True, eq=False)
class Closures:
    """Arcs from `origin` to `target`, each OPEN or waiting for a `repair`. Everyone is bound for the node `goal`."""

    node_count: int
    origin: Ints
    target: Ints
    repair: Ints
    goal: int

    @classmethod
    def of(cls, origin: Ints, target: Ints, repair: Ints, goals: Ints, node_count: int) -> tuple["Closures", Ints]:
        """With nodes that reach each other made one, as are all that reach a goal; and each old node's new number."""
        to_goal = (np.r_[origin, goals], np.r_[target, np.full(len(goals), node_count)])
        whole = cls(node_count + 1, *to_goal, np.r_[repair, np.full(len(goals), OPEN)], node_count)
        part = whole._parts(whole.repair == OPEN)
        part[whole.connected(np.empty(0, dtype=int))] = part[whole.goal]
        return whole._merged(part), part[:node_count]

    @cached_property
    def arriving(self) -> dict[int, list[tuple[int, int]]]:
        """The origin and repair of each arc into a node."""
        arriving = defaultdict(list)
        for origin, target, repair in np.column_stack([self.origin, self.target, self.repair]).tolist():
            arriving[target].append((origin, repair))
        return arriving

    def connected(self, repairs: Ints) -> Bools:
        """The nodes that reach the goal after these repairs."""
        usable = (self.repair == OPEN) | np.isin(self.repair, repairs)
        return self._reached(self.goal, self.target[usable], self.origin[usable])

    def _reached(self, start: int, origin: Ints, target: Ints) -> Bools:
        from scipy.sparse.csgraph import breadth_first_order

        reached = np.zeros(self.node_count, dtype=bool)
        links = sparse((self.node_count,) * 2, (origin, target, 1))
        reached[breadth_first_order(links, start, return_predecessors=False)] = True
        return reached

    def _parts(self, arcs: Bools) -> Ints:
        from scipy.sparse.csgraph import connected_components

        links = sparse((self.node_count,) * 2, (self.origin[arcs], self.target[arcs], 1))
        return connected_components(links, connection="strong")[1]

    def _merged(self, part: Ints) -> "Closures":
        arcs = np.stack([part[self.origin], part[self.target], self.repair])
        origin, target, repair = np.unique(arcs[:, (arcs[0] != arcs[1]) & (arcs[0] != part[self.goal])], axis=1)
        return Closures(int(part.max()) + 1, origin, target, repair, int(part[self.goal]))

    def from_node(self, start: int) -> tuple["Closures", int]:
        """Only the arcs that `start` can come to, with the inside of each closed stretch made one node."""
        ends, repairs = np.r_[self.origin, self.target], np.tile(self.repair, 2)
        least, most = np.full(self.node_count, np.iinfo(int).max), np.full(self.node_count, OPEN)
        np.minimum.at(least, ends, repairs)
        np.maximum.at(most, ends, repairs)
        inner = (least == most) & ~np.isin(np.arange(self.node_count), [start, self.goal])
        part = self._parts(inner[self.origin] & inner[self.target])
        near = self._reached(start, self.origin, self.target)[self.origin]
        kept = Closures(self.node_count, self.origin[near], self.target[near], self.repair[near], self.goal)
        return kept._merged(part), int(part[start])


def fewest_repairs(closures: Closures, start: int, size: Floats) -> tuple[Ints | None, Proof]:
    """The fewest that take `start` to the goal, and of those the least `size`. None if no repairs do.

    A shortest path would pay again each time it met the same repair, so one unit of flow is sent instead.
    """
    if start == closures.goal:
        return np.empty(0, dtype=int), PROVEN
    if not closures.connected(closures.repair)[start]:
        return None, PROVEN
    graph, start = closures.from_node(start)
    closed = np.flatnonzero(graph.repair != OPEN)
    repairs, which = np.unique(graph.repair[closed], return_inverse=True)
    flow, limit = len(repairs) + np.arange(len(graph.origin)), graph.node_count + np.arange(len(closed))
    matrix = sparse(
        (graph.node_count + len(closed), len(repairs) + len(flow)),
        *((graph.origin, flow, 1), (graph.target, flow, -1), (limit, flow[closed], 1), (limit, which, -1)),
    )
    balance = np.zeros(graph.node_count)
    balance[[start, graph.goal]] = 1, -1
    cost = np.r_[size[repairs] + size[repairs].sum() + 1, np.zeros(len(flow))]
    low, high = np.r_[balance, np.full(len(closed), -np.inf)], np.r_[balance, np.zeros(len(closed))]
    found, proof = minimise(cost, matrix, low, high, binary=len(repairs))
    if found is None:
        return _without_spares(graph, repairs, np.arange(graph.node_count) == start), proof
    return repairs[found[: len(repairs)] > 0.5], proof


def single_gains(closures: Closures, weight: Floats, count: int) -> Floats:
    """For each of `count` repairs, the weight of the nodes that it reconnects alone."""
    gains = np.zeros(count)
    *_, (found, _) = _options(closures, 1, count)
    for node, options in found.items():
        gains[[repair for option in options for repair in option]] += weight[node]
    return gains


def best_repairs(
    closures: Closures, weight: Floats, k: int, *, most_options: int = _MOST_OPTIONS
) -> tuple[Ints, Proof]:
    """At most `k` repairs that together reconnect the greatest weight of nodes, with none to spare."""
    while True:
        # Groups only grow as larger options are added, so a search that has too many can stop there.
        for options, complete in _options(closures, k, most_options):  # noqa: B007 (the last is used below)
            groups = _groups(options, weight, closures.goal)
            if (too_many := sum(map(len, groups)) > _MOST_OPTIONS_IN_ALL) and most_options > 1:
                break
        if not too_many or most_options == 1:
            break
        most_options //= 2
    if (count := sum(map(len, groups))) > _MOST_OPTIONS_SOLVED:
        raise InputError(
            f"There are {count:,} ways to reconnect a place, and the limit for choosing several repairs is "
            f"{_MOST_OPTIONS_SOLVED:,}. Use k=1, which ranks every single repair, or give --layer area=PATH."
        )
    if not groups:
        return np.empty(0, dtype=int), PROVEN
    # A group takes at most one of its options, and those of them that hold a repair can add up to no more than it.
    taken = [(group, option) for group, sets in enumerate(groups) for option in sorted(map(sorted, sets))]
    group = np.array([each for each, _ in taken])
    option, repair = np.array([(index, repair) for index, (_, each) in enumerate(taken) for repair in each]).T
    repairs, which = np.unique(repair, return_inverse=True)
    uses, use = np.unique(np.stack([group[option], which]), axis=1, return_inverse=True)
    count, first = len(repairs), 1 + len(groups)
    matrix = sparse(
        (first + uses.shape[1], count + len(taken)),
        (0, np.arange(count), 1),
        (1 + group, count + np.arange(len(taken)), 1),
        (first + use.ravel(), count + option, 1),
        (first + np.arange(uses.shape[1]), uses[1], -1),
    )
    cost = np.r_[np.zeros(count), -np.array(list(groups.values()))[group]]
    high = np.r_[k, np.ones(len(groups)), np.zeros(uses.shape[1])]
    found, proof = minimise(cost, matrix, -np.inf, high, binary=count)
    chosen = np.array(taken[int(cost[count:].argmin())][1]) if found is None else repairs[found[:count] > 0.5]
    return _without_spares(closures, chosen, weight > 0), proof if complete else HEURISTIC


def _groups(options: dict[int, _Options], weight: Floats, goal: int) -> dict[frozenset[frozenset[int]], float]:
    """The weight of the nodes that have the same options."""
    groups: dict[frozenset[frozenset[int]], float] = defaultdict(float)
    for node, sets in options.items():
        if weight[node] > 0 and node != goal:
            groups[frozenset(sets)] += weight[node]
    return groups


def _options(closures: Closures, k: int, most: int) -> Iterator[tuple[dict[int, _Options], bool]]:
    """After each size up to `k`: the options so far, smallest first, and whether they are all there. A node keeps
    `most`."""
    arriving = closures.arriving
    waiting: list[list[tuple[int, frozenset[int]]]] = [[(closures.goal, frozenset())], *([] for _ in range(k))]
    options: dict[int, _Options] = defaultdict(list)
    complete = True
    for size, queue in enumerate(waiting):
        while queue:
            node, option = queue.pop()
            if any(map(option.issuperset, options[node])):
                continue
            if size > 1 and len(options[node]) >= most:
                complete = False
                continue
            options[node].append(option)
            for origin, repair in arriving[node]:
                if repair == OPEN or repair in option:
                    queue.append((origin, option))
                elif size < k:
                    waiting[size + 1].append((origin, option | {repair}))
        yield options, complete


def _without_spares(closures: Closures, repairs: Ints, wanted: Bools) -> Ints:
    served = closures.connected(repairs) & wanted
    for repair in repairs[::-1]:
        if closures.connected(fewer := repairs[repairs != repair])[served].all():
            repairs = fewer
    return repairs
