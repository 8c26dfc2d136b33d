"""Statistics of weighted values in groups, gathered a tile at a time in bounded memory."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Floats, Ints, sum_by

# A cell covered by less than this is there by rounding, and must not set an extreme.
_SLIVER = 1e-6


@dataclass(frozen=True, eq=False)
class Counts:
    """The weight of each distinct value of each group, sorted by group and then by value."""

    group: Ints
    value: Floats
    weight: Floats

    @classmethod
    def of(cls, group: Ints, value: Floats, weight: Floats) -> "Counts":
        order = np.lexsort((value, group))
        group, value = group[order], value[order]
        first = np.r_[True, (np.diff(group) != 0) | (np.diff(value) != 0)][: len(group)]
        return cls(group[first], value[first], sum_by(np.cumsum(first) - 1, weight[order], int(first.sum())))

    def plus(self, other: "Counts") -> "Counts":
        return Counts.of(
            np.r_[self.group, other.group], np.r_[self.value, other.value], np.r_[self.weight, other.weight]
        )

    def by_group(self, count: int) -> Iterable[tuple[Floats, Floats]]:
        starts = np.searchsorted(self.group, np.arange(1, count))
        return zip(np.split(self.value, starts), np.split(self.weight, starts), strict=True)


@dataclass(frozen=True, eq=False)
class Moments:
    """One entry for each group. `peak` is the lowest id among the cells that hold the greatest value."""

    covered: Floats
    weight: Floats
    total: Floats
    # The weighted sum of squared distances from the mean.
    squares: Floats
    low: Floats
    high: Floats
    peak: Floats

    @classmethod
    def of(cls, group: Ints, value: Floats, weight: Floats, cell: Ints, count: int) -> "Moments":
        covered, known = sum_by(group, weight, count), usable(value, weight)
        group, value, weight, cell = group[known], value[known], weight[known], cell[known]
        weights, total = sum_by(group, weight, count), sum_by(group, weight * value, count)
        squares = sum_by(group, weight * (value - _ratio(total, weights)[group]) ** 2, count)
        low, high, peak = np.full(count, np.inf), np.full(count, -np.inf), np.full(count, np.inf)
        np.minimum.at(low, group, value)
        np.maximum.at(high, group, value)
        highest = value == high[group]
        np.minimum.at(peak, group[highest], cell[highest].astype(float))
        return cls(covered, weights, total, squares, low, high, peak)

    @property
    def mean(self) -> Floats:
        return _ratio(self.total, self.weight)

    @property
    def std(self) -> Floats:
        return np.sqrt(_ratio(self.squares, self.weight))

    def plus(self, other: "Moments") -> "Moments":
        weight, high = self.weight + other.weight, np.maximum(self.high, other.high)
        between = (self.mean - other.mean) ** 2 * _ratio(self.weight * other.weight, weight)
        return Moments(
            self.covered + other.covered,
            weight,
            self.total + other.total,
            self.squares + other.squares + between,
            np.minimum(self.low, other.low),
            high,
            np.minimum(
                np.where(self.high == high, self.peak, np.inf), np.where(other.high == high, other.peak, np.inf)
            ),
        )


def usable(value: Floats, weight: Floats) -> np.ndarray:
    return ~np.isnan(value) & (weight > _SLIVER)


def weighted_percentile(values: Floats, weights: Floats, percent: float) -> float:
    """Of sorted values: the mean of the one cell's worth of weight that lies at this rank.

    With whole cells this is the usual linear interpolation between ranks.
    """
    if not len(values):
        return np.nan
    ends = np.cumsum(weights)
    start = percent / 100 * max(ends[-1] - 1, 0)
    shares = np.diff(np.clip(np.r_[0, ends], start, start + 1))
    return float(shares @ values / shares.sum())


def _ratio(total: Floats, weight: Floats) -> Floats:
    return np.divide(total, weight, out=np.zeros(len(total)), where=weight > 0)
