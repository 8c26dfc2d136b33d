"""Ranges of an intensity, such as depth, and their names."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from aftermap.core.arrays import Floats, Ints


@dataclass(frozen=True)
class Bands:
    """Band `i` lies between `breaks[i]` and the next; the last is open above.

    The first break is a floor that a value must exceed. A value equal to a later one belongs to the band below it,
    or with `from_break` to the band above.
    """

    breaks: tuple[float, ...]
    unit: str
    from_break: bool = False

    @classmethod
    def above(cls, floor: float, breaks: list[float], unit: str, *, from_break: bool = False) -> "Bands":
        return cls((floor, *sorted({value for value in breaks if value > floor})), unit, from_break)

    @property
    def labels(self) -> tuple[str, ...]:
        *_, last = self.breaks
        if self.from_break and len(self.breaks) > 1:
            closed = [f"{low:g} to under {high:g} {self.unit}" for low, high in pairwise(self.breaks)]
            return (*closed, f"{last:g} {self.unit} or more")
        return (
            *(f"{low:g} to {high:g} {self.unit}" for low, high in pairwise(self.breaks)),
            f"over {last:g} {self.unit}",
        )

    def index(self, values: Floats) -> Ints:
        """The band of each value; -1 at or below the floor, and for NaN."""
        # In the values' own precision, so that a stored 0.3 equals a break of 0.3.
        floor, *later = np.array(self.breaks, dtype=values.dtype)
        above = values > floor
        index = above.astype(np.int16) - 1
        for limit in later:
            index += above & (values >= limit if self.from_break else values > limit)
        return index
