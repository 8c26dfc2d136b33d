"""Choosing sites: maximal coverage, and least total travel (p-median).

`cost[site, origin]` is infinite where there is no way, and `present[origin]` is the cost to what exists already.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from aftermap.core.arrays import Floats, Ints
from aftermap.impact.response.solving import HEURISTIC, PROVEN, Proof, minimise, sparse

# From rows of costs, a row of losses for each. An earlier loss outranks the later ones.
_Losses: TypeAlias = Callable[[Floats], Floats]
_MOST_COVERINGS, _MOST_PAIRS = 250_000, 15_000
_COSTS_AT_ONCE = 500_000


def most_covered(cost: Floats, present: Floats, weight: Floats, k: int, limit: float) -> tuple[Ints, Proof]:
    """At most `k` sites, so that the most weight is within `limit`. Swaps then shorten travel where that is free."""

    def losses(costs: Floats) -> Floats:
        return np.column_stack([(costs > limit) @ weight, _travel_losses(costs, weight)])

    chosen, proof = _swapped(cost, present, losses, _greedy(cost, present, losses, k)), PROVEN
    gained = (cost <= limit) & (present > limit) & (weight > 0)
    coverable = gained.any(axis=0)
    if k > 1 and (gained[chosen].any(axis=0) != coverable).any():
        found, proof = _cover(gained[:, coverable], weight[coverable], k)
        if found is not None and gained[found].any(axis=0) @ weight > gained[chosen].any(axis=0) @ weight:
            chosen = _swapped(cost, present, losses, found)
    return _without_spares(cost, present, lambda costs: losses(costs)[:, :1], chosen), proof


def least_travel(cost: Floats, present: Floats, weight: Floats, k: int) -> tuple[Ints, Proof]:
    """At most `k` sites, so that the most weight can reach one at all, and then at the least total cost."""

    def losses(costs: Floats) -> Floats:
        return _travel_losses(costs, weight)

    chosen, proof = _swapped(cost, present, losses, _greedy(cost, present, losses, k)), PROVEN
    if k > 1 and (better := (cost < present) & (weight > 0)).any():
        found, proof = _median(cost, present, weight, k) if better.sum() <= _MOST_PAIRS else (None, HEURISTIC)
        if found is not None:
            chosen = min(chosen, found, key=lambda sites: _loss(cost, present, losses, sites))
    return _without_spares(cost, present, losses, chosen), proof


def _travel_losses(costs: Floats, weight: Floats) -> Floats:
    lost = np.isinf(costs)
    return np.column_stack([lost @ weight, np.where(lost, 0, costs) @ weight])


def _with(cost: Floats, present: Floats, sites: Ints) -> Floats:
    return np.minimum(present, cost[sites].min(axis=0, initial=np.inf))


def _loss(cost: Floats, present: Floats, losses: _Losses, sites: Ints) -> list[float]:
    # Rounded, so that the order of a sum decides nothing.
    return np.round(losses(_with(cost, present, sites)[None])[0], 6).tolist()


def _best_added(cost: Floats, present: Floats, losses: _Losses, sites: Ints) -> Ints:
    least, step = _with(cost, present, sites), _COSTS_AT_ONCE // max(cost.shape[1], 1) + 1
    parts = [losses(np.minimum(cost[first : first + step], least)) for first in range(0, len(cost), step)]
    each = np.round(np.concatenate(parts), 6)
    return np.union1d(sites, np.lexsort(each.T[::-1])[:1])


def _greedy(cost: Floats, present: Floats, losses: _Losses, k: int) -> Ints:
    sites: Ints = np.empty(0, dtype=int)
    for _ in range(min(k, len(cost))):
        sites = _best_added(cost, present, losses, sites)
    return sites


def _swapped(cost: Floats, present: Floats, losses: _Losses, sites: Ints) -> Ints:
    while True:
        start = sites
        for site in start:
            other = _best_added(cost, present, losses, sites[sites != site])
            if len(other) <= len(sites) and _loss(cost, present, losses, other) < _loss(cost, present, losses, sites):
                sites = other
        if sites is start:
            return sites


def _without_spares(cost: Floats, present: Floats, losses: _Losses, sites: Ints) -> Ints:
    for site in sites[::-1]:
        if _loss(cost, present, losses, sites[sites != site]) <= _loss(cost, present, losses, sites):
            sites = sites[sites != site]
    return sites


def _cover(covers: np.ndarray, weight: Floats, k: int) -> tuple[Ints | None, Proof]:
    # A site that covers only part of what another does is never needed, and origins with the same sites are one.
    common = covers.astype(np.float32) @ covers.T.astype(np.float32)
    within = common == common.diagonal()[:, None]
    sites = np.flatnonzero(~(within & (~within.T | np.tri(len(covers), k=-1, dtype=bool))).any(axis=1))
    _, first, group = np.unique(np.packbits(covers[sites], axis=0), axis=1, return_index=True, return_inverse=True)
    site, origin = np.nonzero(covers[sites][:, first])
    if len(site) > _MOST_COVERINGS:
        return None, HEURISTIC
    count, each = len(sites), np.arange(len(first))
    matrix = sparse(
        (1 + len(first), count + len(first)),
        (0, np.arange(count), 1),
        (1 + each, count + each, 1),
        (1 + origin, site, -1),
    )
    cost = np.r_[np.zeros(count), -np.bincount(group.ravel(), weight)]
    found, proof = minimise(cost, matrix, -np.inf, np.r_[k, np.zeros(len(first))], binary=count)
    return None if found is None else sites[found[:count] > 0.5], proof


def _median(cost: Floats, present: Floats, weight: Floats, k: int) -> tuple[Ints | None, Proof]:
    """First the most weight that can be newly reached, and then the least cost with that much reached."""
    stranded = np.isinf(present) & (weight > 0) & np.isfinite(cost).any(axis=0)
    reached = 0.0
    if stranded.any():
        sites, proof = _cover(np.isfinite(cost[:, stranded]), weight[stranded], k)
        if sites is None or not proof.optimal:
            return sites, HEURISTIC
        reached = float(np.isfinite(cost[sites][:, stranded]).any(axis=0) @ weight[stranded])
    site, origin = np.nonzero((cost < present) & (weight > 0))
    (count, origins), pair = cost.shape, np.arange(len(site))
    matrix = sparse(
        (2 + origins + len(pair), count + len(pair)),
        (0, np.arange(count), 1),
        (1, count + pair, -(weight * stranded)[origin]),
        (2 + origin, count + pair, 1),
        (2 + origins + pair, count + pair, 1),
        (2 + origins + pair, site, -1),
    )
    change = (cost[site, origin] - np.where(np.isinf(present), 0, present)[origin]) * weight[origin]
    high = np.r_[k, -reached * (1 - 1e-9), np.ones(origins), np.zeros(len(pair))]
    found, proof = minimise(np.r_[np.zeros(count), change], matrix, -np.inf, high, binary=count)
    return None if found is None else np.flatnonzero(found[:count] > 0.5), proof
