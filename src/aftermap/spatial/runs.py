"""A mask as runs of equal cells along its rows. Work on these grows with the edges, not the area."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Ints, expand


@dataclass(frozen=True, eq=False)
class Runs:
    """In reading order. A run holds the columns from `start` up to, but without, `stop`."""

    row: Ints
    start: Ints
    stop: Ints
    value: NDArray[Any]

    @classmethod
    def of(cls, cells: NDArray[Any]) -> "Runs":
        begins = np.ones(cells.shape, dtype=bool)
        np.not_equal(cells[:, 1:], cells[:, :-1], out=begins[:, 1:])
        first = np.flatnonzero(begins)
        row, start = np.divmod(first, cells.shape[1])
        return cls(row, start, start + np.diff(first, append=cells.size), cells[row, start])

    @classmethod
    def of_mask(cls, mask: Bools) -> "Runs":
        """Only the runs of true cells."""
        runs = cls.of(mask)
        return runs.where(runs.value)

    def __len__(self) -> int:
        return len(self.row)

    @property
    def length(self) -> Ints:
        return self.stop - self.start

    def where(self, kept: Bools) -> "Runs":
        return Runs(self.row[kept], self.start[kept], self.stop[kept], self.value[kept])

    def recoded(self, value: NDArray[Any]) -> "Runs":
        """With other values: neighbours that become equal are joined. The runs must cover their rows."""
        first = np.flatnonzero((self.start == 0) | (value != np.roll(value, 1)))
        return Runs(self.row[first], self.start[first], self.stop[np.roll(first, -1) - 1], value[first])

    def cells(self) -> tuple[Ints, Ints]:
        """The row and the column of each cell."""
        run, position = expand(self.length)
        return self.row[run], self.start[run] + position

    def contacts(self, *, corners: bool = False) -> tuple[Ints, Ints]:
        """The pairs of runs that share a side with one in the row above: the lower, and the upper. In reading order."""
        pitch = int(self.stop.max(initial=0)) + 2
        start, stop = self.row * pitch + self.start, self.row * pitch + self.stop
        first = np.searchsorted(stop, start - pitch - corners, side="right")
        lower, position = expand(np.searchsorted(start, stop - pitch + corners) - first)
        return lower, first[lower] + position

    def count_regions(self) -> int:
        """Regions of cells joined by their sides, whatever their values."""
        if not len(self):
            return 0
        lower, upper = self.contacts()
        before = np.flatnonzero((self.row[1:] == self.row[:-1]) & (self.start[1:] == self.stop[:-1]))
        return int(linked_groups(len(self), np.r_[lower, before + 1], np.r_[upper, before]).max()) + 1


def linked_groups(count: int, one: Ints, other: Ints) -> Ints:
    """The group of each of `count` items, given the pairs that are linked."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    return connected_components(csr_array((np.ones(len(one)), (one, other)), shape=(count, count)), directed=False)[1]
