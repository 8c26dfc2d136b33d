"""A road graph whose edges are runs of pixels, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints, expand, sum_by

DIAGONAL = 1.41421356237


@dataclass(frozen=True, eq=False)
class Runs:
    """Lists of (row, col), end to end: list i is `pixels[starts[i] : starts[i + 1]]`."""

    pixels: Ints
    starts: Ints

    @classmethod
    def of(cls, pixels: Ints, counts: Any) -> "Runs":
        return cls(pixels, np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]))

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, at: int) -> Ints:
        return self.pixels[self.starts[at] : self.starts[at + 1]]

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.counts)

    def take(self, chosen: Ints) -> "Runs":
        counts = self.counts[chosen]
        owner, position = expand(counts)
        return Runs.of(self.pixels[self.starts[chosen][owner] + position], counts)

    def lengths(self) -> Floats:
        """As published, a step that is not a one-pixel diagonal counts 1, however long it is."""
        rows, cols = np.abs(np.diff(self.pixels, axis=0)).T
        steps = np.where((rows == 1) & (cols == 1), DIAGONAL, 1.0)
        return sum_by(self.owners[1:], steps * (self.owners[1:] == self.owners[:-1]), len(self))


@dataclass(frozen=True, eq=False)
class PixelGraph:
    """Undirected. An edge's pixels may run from either of its ends."""

    # The (row, col) of each node.
    nodes: Ints
    # Each edge's nodes, the smaller first.
    ends: Ints
    runs: Runs
    lengths: Floats
    damaged: Bools
    # Those of img_h, img_w, pixel_transform and crs_wkt that are known.
    frame: dict[str, Any]

    @cached_property
    def pixel_tree(self) -> Any:
        from scipy.spatial import cKDTree

        return cKDTree(self.runs.pixels)


def distinct_edges(ends: Ints) -> tuple[Ints, Ints]:
    """The first and the last edge between each pair of nodes, by smaller node and then by first appearance."""
    smaller, larger = ends.min(axis=1), ends.max(axis=1)
    pairs = smaller * (larger.max(initial=0) + 1) + larger
    first = np.unique(pairs, return_index=True)[1]
    last = len(pairs) - 1 - np.unique(pairs[::-1], return_index=True)[1]
    order = np.lexsort((first, smaller[first]))
    return first[order], last[order]


def graph_of_lines(runs: Runs, damaged: Bools, frame: dict[str, Any]) -> PixelGraph:
    """Nodes are the lines' ends in order of appearance. A later line between two nodes replaces the earlier."""
    tips = runs.pixels[np.column_stack([runs.starts[:-1], runs.starts[1:] - 1]).ravel()]
    _, first, place = np.unique(tips[:, 0] + 1j * tips[:, 1], return_index=True, return_inverse=True)
    ends = np.argsort(np.argsort(first))[place].reshape(-1, 2)
    _, kept = distinct_edges(ends)
    runs = runs.take(kept)
    return PixelGraph(tips[np.sort(first)], np.sort(ends[kept]), runs, runs.lengths(), damaged[kept], frame)
