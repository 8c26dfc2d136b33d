"""Looking at a raster's stored values in bounded memory: a spread sample, or an exact pass."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.grid.grid import Grid
from aftermap.layers.decoding import read_stored

_Sample: TypeAlias = tuple[NDArray[np.float64], set[float]]
_CELLS_AT_ONCE = 2**22
_PATCHES, _PATCH = 12, 128
_ALIGNED_FROM = 4096
_BANDS_AT_ONCE = 8
_MOST_CLASSES = 64
_MOST_FILLS = 8
_USUAL_FILLS = (-999, -9999, -99999, -999999, -32767, -32768, -(2**31), -(2**31) + 1, 2**31 - 1, 2**32 - 1)


def is_usual_fill(value: float) -> bool:
    """Whether this is one of the values that programs write for no data, and that nothing measures."""
    return value in _USUAL_FILLS or abs(value) >= 1e20


@dataclass
class Survey:
    """The stored values of a band, without those that the file masks and without `fills`."""

    low: float = np.inf
    high: float = -np.inf
    # None once there are too many to be classes.
    distinct: set[float] | None = field(default_factory=set)
    # The values found that mean no data, though the file does not say so.
    fills: set[float] = field(default_factory=set)
    has_gaps: bool = False

    @property
    def empty(self) -> bool:
        return self.low > self.high

    def classes(self, scale: float, offset: float) -> set[float] | None:
        """The true values, if they are a few whole numbers."""
        values = {value * scale + offset for value in self.distinct or ()}
        return values if values and all(value == round(value) for value in values) else None

    def add(self, values: NDArray[Any], is_fill: Callable[[float], bool]) -> None:
        while values.size:
            low, high = float(values.min()), float(values.max())
            fill = next((end for end in (low, high) if is_fill(end)), None)
            if fill is None or (fill not in self.fills and len(self.fills) == _MOST_FILLS):
                self.low, self.high = min(self.low, low), max(self.high, high)
                if self.distinct is not None:
                    no_others = low == high or (values.dtype.kind in "iu" and high - low == 1)
                    self.distinct.update((low, high) if no_others else _distinct(values)[: _MOST_CLASSES + 1].tolist())
                    self.distinct = self.distinct if len(self.distinct) <= _MOST_CLASSES else None
                return
            self.fills.add(fill)
            self.has_gaps = True
            values = values[values != (values.min() if fill == low else values.max())]


def survey(dataset: Any, index: int, is_fill: Callable[[float], bool], *, nodata: float | None) -> Survey:
    """Exact: a class or a dry cell that a sample missed would change the figures."""
    found = Survey()
    for window in _windows(dataset):
        values = _valid(dataset, index, window, nodata)
        (top, bottom), (left, right) = window
        found.has_gaps |= values.size < (bottom - top) * (right - left)
        found.add(values, is_fill)
    return found


def samples(dataset: Any, indices: Sequence[int], *, nodata: float | None) -> Iterator[_Sample]:
    """For each band, valid values from patches spread over it, and the usual fills among them. Empty only if the band
    is."""
    patches = list(product(*map(_spans, dataset.shape)))
    for first in range(0, len(indices), _BANDS_AT_ONCE):
        group = indices[first : first + _BANDS_AT_ONCE]
        # Patch by patch, because interleaved bands are decoded together.
        found = [[_valid(dataset, index, patch, nodata) for index in group] for patch in patches]
        for index, parts in zip(group, zip(*found, strict=True), strict=True):
            yield _sample(dataset, index, np.concatenate(parts), nodata)


def _sample(dataset: Any, index: int, spread: NDArray[Any], nodata: float | None) -> _Sample:
    found = Survey(distinct=None)

    def without_fills(values: NDArray[Any]) -> NDArray[np.float64]:
        found.add(values, is_usual_fill)
        wide = values.astype(np.float64)
        return wide[~np.isin(wide, list(found.fills))] if found.fills else wide

    values = without_fills(spread)
    for window in _windows(dataset):
        if values.size:
            break
        values = without_fills(_valid(dataset, index, window, nodata))
    return values, found.fills


def digest(values: NDArray[Any], grid: Grid) -> str:
    """The same for the same cells in two formats, to two decimals."""
    placed = np.round([*grid.shape, *(grid.bounds() or ())], 3) + 0.0
    return hashlib.sha256(placed.tobytes() + np.round(values.astype(np.float32), 2).tobytes()).hexdigest()


def _spans(length: int) -> list[tuple[int, int]]:
    """The last span ends at the edge, so that a file cut short is usually noticed."""
    if length <= _PATCHES * _PATCH:
        return [(0, length)]
    starts = np.linspace(0, length - _PATCH, _PATCHES).astype(int)
    if length > _ALIGNED_FROM:
        # Each patch then lies in one block of the file instead of up to four.
        starts[:-1] -= starts[:-1] % _PATCH
    return [(start, start + _PATCH) for start in starts.tolist()]


def _windows(dataset: Any) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    height, width = dataset.shape
    cols = width if dataset.block_shapes[0][1] >= width else 2048
    rows = max(_CELLS_AT_ONCE // cols, 1)
    for top in range(0, height, rows):
        for left in range(0, width, cols):
            yield (top, min(top + rows, height)), (left, min(left + cols, width))


def _valid(dataset: Any, index: int, window: Any, nodata: float | None) -> NDArray[Any]:
    stored, hidden = read_stored(dataset, index, window)
    values = stored.ravel() if hidden is None else stored[~hidden]
    if values.dtype.kind == "f" and not (finite := np.isfinite(values)).all():
        values = values[finite]
    with np.errstate(over="ignore"):
        return values if nodata is None else values[values != float(nodata)]


def _distinct(values: NDArray[Any]) -> NDArray[Any]:
    # Classes come in runs, and dropping the repeats first is much faster than sorting them.
    return np.unique(values[np.r_[True, values[1:] != values[:-1]]])
