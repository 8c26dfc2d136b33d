"""Which buildings are most worth a label."""

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints
from aftermap.perception.grading.likeness import Likeness, squared_distances
from aftermap.perception.grading.model import SEVERE, Grading

_MOST_CANDIDATES = 5000
_ROUNDS = 15
# Sure buildings keep some weight, because a model can be sure and wrong.
_LEAST_DOUBT = 0.01


def propose(likeness: Likeness, count: int, *, skip: Bools, grading: Grading | None = None) -> Ints:
    """The most typical building of each of `count` groups that look alike, the largest group first. Once there is a
    grading, the groups gather where it is in doubt (Prabhu et al. 2021, clustering weighted by uncertainty)."""
    rng = np.random.default_rng(int(skip.sum()))
    candidates = np.flatnonzero(~skip)
    if len(candidates) <= count or count == 0:
        return candidates[:count]
    candidates = rng.permutation(candidates)[: max(_MOST_CANDIDATES, count)]
    points = np.column_stack([each[candidates] for each in likeness.looks])
    weights = np.ones(len(candidates))
    if grading is not None:
        doubt = (grading.chances * (1 - grading.chances))[candidates]
        weights = (doubt[:, SEVERE - 1] + doubt.mean(axis=1)) ** 2 + _LEAST_DOUBT**2
    centres, sizes = _clusters(points, weights, count, rng)
    distances, chosen = squared_distances(centres, points), []
    for cluster in np.argsort(-sizes, kind="stable"):
        chosen.append(nearest := int(distances[cluster].argmin()))
        distances[:, nearest] = np.inf
    return candidates[chosen]


def _clusters(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Weighted k-means from a k-means++ start: the centres, and the weight of each."""
    centres, nearest = np.empty((count, points.shape[1])), np.full(len(points), 1e6)
    for at in range(count):
        odds = weights * nearest + 1e-12
        centres[at] = points[rng.choice(len(points), p=odds / odds.sum())]
        nearest = np.minimum(nearest, ((points - centres[at]) ** 2).sum(axis=1))
    for _ in range(_ROUNDS):
        members = (squared_distances(centres, points).argmin(axis=0) == np.arange(count)[:, None]) * weights
        sizes = members.sum(axis=1)
        centres[sizes > 0] = (members @ points)[sizes > 0] / sizes[sizes > 0, None]
    return centres, sizes
