"""How well a map agrees with labels: counts that add up over scenes, and the scores that follow from them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scores:
    """One class against the rest. A score with nothing to divide by is None."""

    tp: int = 0
    fp: int = 0
    fn: int = 0

    @property
    def iou(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fp + self.fn)

    @property
    def precision(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> float | None:
        return _ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> float | None:
        return _ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)


@dataclass(frozen=True)
class Confusion:
    """Cells or features by (labelled class, mapped class). Pool scenes with `sum(scenes, Confusion())`."""

    counts: Mapping[tuple[int, int], int] = field(default_factory=dict)
    unobserved: Mapping[int, int] = field(default_factory=dict)
    """By labelled class, those of which the map says nothing."""
    unlabelled: int = 0

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion(
            Counter(self.counts) + Counter(other.counts),
            Counter(self.unobserved) + Counter(other.unobserved),
            self.unlabelled + other.unlabelled,
        )

    @property
    def classes(self) -> list[int]:
        return sorted({value for pair in self.counts for value in pair} | set(self.unobserved))

    @property
    def scored(self) -> int:
        return sum(self.counts.values())

    @property
    def accuracy(self) -> float | None:
        return _ratio(sum(count for (label, mapped), count in self.counts.items() if label == mapped), self.scored)

    def of(self, *classes: int, unobserved_missed: bool = False) -> Scores:
        """The scores of these classes taken as one (class 1 if none is named), where the map observed."""
        wanted = set(classes or (1,))
        found: Counter[tuple[bool, bool]] = Counter()
        for (label, mapped), count in self.counts.items():
            found[label in wanted, mapped in wanted] += count
        unseen = sum(self.unobserved.get(value, 0) for value in wanted) if unobserved_missed else 0
        return Scores(tp=found[True, True], fp=found[False, True], fn=found[True, False] + unseen)


def confusion(
    mapped: NDArray[Any],
    labels: NDArray[Any],
    *,
    valid: NDArray[np.bool_] | None = None,
    observed: NDArray[np.bool_] | None = None,
) -> Confusion:
    """Counts two arrays of booleans or class codes. `valid` is where labels hold, `observed` where the map does."""
    if mapped.shape != labels.shape:
        raise ValueError(f"The map has the shape {mapped.shape}, and the labels {labels.shape}.")
    labelled = np.ones(labels.shape, bool) if valid is None else valid
    both = labelled if observed is None else labelled & observed
    label_codes, label_index = _coded(labels[both])
    map_codes, map_index = _coded(mapped[both])
    cells = np.bincount(label_index * len(map_codes) + map_index)
    counts = {
        (label_codes[cell // len(map_codes)], map_codes[cell % len(map_codes)]): int(cells[cell])
        for cell in np.flatnonzero(cells)
    }
    codes, unseen = np.unique(labels[labelled & ~both], return_counts=True)
    return Confusion(counts, dict(zip(map(int, codes), map(int, unseen), strict=True)), int((~labelled).sum()))


def _coded(values: NDArray[Any]) -> tuple[list[int], NDArray[np.intp]]:
    codes = np.unique(values)
    return [int(code) for code in codes], np.searchsorted(codes, values)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
