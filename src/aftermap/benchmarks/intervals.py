"""Bootstrap intervals of a benchmark's mean score, and of the difference between two runs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from aftermap.core.errors import InputError

RESAMPLES = 10_000
LEVEL = 0.95
# Bounds the memory of one block of resamples.
_DRAWS_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Interval:
    estimate: float
    # None where no stratum has two groups, so that nothing shows the spread.
    low: float | None
    high: float | None


def mean_interval(
    values: Sequence[float],
    *,
    groups: Sequence[Hashable] | None = None,
    strata: Sequence[Hashable] | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Interval:
    """The mean and its percentile interval.

    Values with one label in `groups`, such as the questions on one scene, are drawn together. Each of the `strata`
    is resampled by itself, and the figure is the unweighted mean of their means. A stratum of one group adds no
    spread, so many of those make the interval too narrow.
    """
    scores = np.asarray(values, dtype=float)
    groups = range(len(scores)) if groups is None else groups
    strata = [None] * len(scores) if strata is None else strata
    if not (len(scores) == len(groups) == len(strata) > 0 and np.isfinite(scores).all()):
        raise InputError("An interval needs at least one value, all finite, each with its group and stratum.")
    if not 0 < level < 1 or resamples < 1 or seed < 0:
        raise InputError("An interval needs a level between 0 and 1, at least one resample, and a seed from 0.")
    members: dict[Hashable, dict[Hashable, list[float]]] = {}
    for score, group, stratum in zip(scores.tolist(), groups, strata, strict=True):
        members.setdefault(stratum, {}).setdefault(group, []).append(score)
    totals = [np.array([(sum(each), len(each)) for each in stratum.values()]).T for stratum in members.values()]
    estimate = float(np.mean([sums.sum() / sizes.sum() for sums, sizes in totals]))
    if all(len(stratum) < 2 for stratum in members.values()):
        return Interval(estimate, None, None)
    generator = np.random.default_rng(seed)
    means = np.mean([_resampled_means(sums, sizes, resamples, generator) for sums, sizes in totals], axis=0)
    low, high = np.quantile(means, [(1 - level) / 2, (1 + level) / 2])
    return Interval(estimate, float(low), float(high))


def difference_interval(
    values: Sequence[float],
    baseline: Sequence[float],
    *,
    groups: Sequence[Hashable] | None = None,
    strata: Sequence[Hashable] | None = None,
    level: float = LEVEL,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Interval:
    """`values` less `baseline`: two runs' scores on the same questions, in the same order, drawn in pairs."""
    if len(values) != len(baseline):
        raise InputError(f"Paired runs need the same questions, not {len(values)} and {len(baseline)}.")
    differences = [value - other for value, other in zip(values, baseline, strict=True)]
    return mean_interval(differences, groups=groups, strata=strata, level=level, resamples=resamples, seed=seed)


def _resampled_means(sums: np.ndarray, sizes: np.ndarray, count: int, generator: np.random.Generator) -> np.ndarray:
    step = max(_DRAWS_AT_ONCE // len(sums), 1)
    blocks = (generator.integers(len(sums), size=(min(step, count - at), len(sums))) for at in range(0, count, step))
    return np.concatenate([sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1) for drawn in blocks])
