"""Pairing boxes that may meet, with arrays alone. Boxes are (4, n) arrays: west, south, east and north."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats, Ints

# Items in one block of work: few enough for its arrays to stay in the processor's cache.
BLOCK = 40_000


def boxes_of(start: Floats, end: Floats, margin: float = 0) -> Floats:
    boxes = np.empty((4, len(start)))
    for axis in (0, 1):
        np.minimum(start[:, axis], end[:, axis], out=boxes[axis])
        np.maximum(start[:, axis], end[:, axis], out=boxes[axis + 2])
    if margin:
        boxes[:2] -= margin
        boxes[2:] += margin
    return boxes


def bounds_of(boxes: Floats) -> Floats:
    return np.r_[boxes[:2].min(axis=1), boxes[2:].max(axis=1)]


def meeting(boxes: Floats, bounds: Floats) -> Ints:
    west, south, east, north = bounds
    return np.flatnonzero((boxes[0] <= east) & (boxes[2] >= west) & (boxes[1] <= north) & (boxes[3] >= south))


def blocks(own: Floats, others: Floats, reach: Floats | float = 0) -> list[tuple[Ints, Ints]]:
    """The boxes `own` in compact blocks, each with the `others` within `reach` (in x and y) of it. Both keep order."""
    margin = np.array([-1, -1, 1, 1]) * np.resize(reach, 4)
    found: list[tuple[Ints, Ints]] = []
    waiting = [(np.arange(own.shape[1], dtype=np.int32), np.arange(others.shape[1], dtype=np.int32), others)]
    while waiting and own.shape[1]:
        these, those, nearby = waiting.pop()
        boxes = own if len(these) == own.shape[1] else own.take(these, axis=1)
        west, south, east, north = bounds = bounds_of(boxes)
        inside = meeting(nearby, bounds + margin)
        those = those.take(inside)
        if len(these) <= BLOCK:
            found.append((these, those))
            continue
        # Up to eight slices at once, so that the boxes are gone through few times.
        places = boxes[0 if east - west > north - south else 1]
        count = min(8, int(np.ceil(np.sqrt(len(these) / BLOCK))) if len(these) > 8 * BLOCK else len(these) // BLOCK + 1)
        limits = np.quantile(places[:: len(places) // 2048 + 1], np.arange(1, count) / count)
        part = sum((places > limit).view(np.uint8) for limit in limits)
        parts = [these.compress(part == number) for number in range(count)]
        if max(map(len, parts)) == len(these):
            parts = np.array_split(these, count)
        nearby = nearby if len(inside) == nearby.shape[1] else nearby.take(inside, axis=1)
        waiting += [(each, those, nearby) for each in parts if len(each)]
    return found


@dataclass(frozen=True, eq=False)
class Cells:
    """A grid whose first cell has its corner at `corner`; `shape` is columns, then rows."""

    corner: Floats
    size: float
    shape: tuple[int, int]

    @classmethod
    def over(cls, bounds: Floats, count: int, *, least: float = 0) -> "Cells":
        """About `count` square cells, or fewer if their sides would be under `least`."""
        width, height = bounds[2:] - bounds[:2]
        size = max(np.sqrt(width * height / count), max(width, height) / count, least, 1e-9)
        # With a margin, so that rounding leaves nothing outside.
        return cls(bounds[:2] - size / 4, size, (int(width / size + 0.5) + 1, int(height / size + 0.5) + 1))

    def index(self, values: Floats, axis: int) -> Ints:
        """The column or row: -1 before the grid, and its size after it."""
        steps = values - (self.corner[axis] - self.size)
        steps *= 1 / self.size
        # One cell on, so that dropping the fraction rounds down.
        index = steps.clip(0, self.shape[axis] + 1, out=steps).astype(np.intp)
        index -= 1
        return index

    def spans(self, boxes: Floats, reach: Floats | float = 0) -> list[Ints]:
        """The first column and row that each box covers, and those just after its last."""
        margin = np.resize(reach, 2)
        low = [np.maximum(self.index(boxes[axis] - margin[axis], axis), 0) for axis in (0, 1)]
        high = [np.minimum(self.index(boxes[axis + 2] + margin[axis], axis) + 1, self.shape[axis]) for axis in (0, 1)]
        return low + high


class Buckets:
    """Items by the cell that holds them."""

    def __init__(self, cells: Cells, column: Ints, row: Ints, item: Ints | None = None) -> None:
        from scipy.sparse import csr_array

        self.cells, (columns, rows), count = cells, cells.shape, len(column)
        # A spare column ends each row. Transposing a matrix is a counting sort.
        self._width = columns + 1
        entries = np.arange(count) if item is None else item, row * self._width + column, np.array([0, count])
        by_cell = csr_array(entries, shape=(1, rows * self._width)).tocsc()
        self._items, self._starts = by_cell.data, by_cell.indptr.astype(np.intp, copy=False)
        self._sums = np.zeros((rows + 1, self._width), dtype=np.intp)
        np.cumsum(self._starts[:-1].reshape(rows, -1), axis=0, out=self._sums[1:])

    @classmethod
    def of_points(cls, x: Floats, y: Floats, count: int, *, least: float = 0) -> "Buckets":
        cells = Cells.over(np.array([x.min(), y.min(), x.max(), y.max()]), count, least=least)
        return cls(cells, cells.index(x, 0), cells.index(y, 1))

    @classmethod
    def of_boxes(cls, boxes: Floats, count: int) -> "Buckets":
        """A box is in every cell that it covers, and cells are large enough for those to be few."""
        width, height = boxes[2:] - boxes[:2]
        least = max(np.sqrt((width * height).mean()) / 2, (width + height).mean() / 3)
        cells = Cells.over(bounds_of(boxes), count, least=least)
        west, south, east, north = cells.spans(boxes)
        box, row = _ranges(south, north - south)
        strip, column = _ranges(west.take(box), (east - west).take(box))
        return cls(cells, column, row.take(strip), box.take(strip))

    def counts(self, spans: list[Ints]) -> Ints:
        """How many items lie in the cells of each span."""
        west, south, east, north = spans
        low, high, sums = south * self._width, north * self._width, self._sums.ravel()
        return sums.take(high + east) - sums.take(high + west) - sums.take(low + east) + sums.take(low + west)

    def pairs(self, spans: list[Ints], most: int) -> tuple[Ints, Ints] | None:
        """Each span with each item in its cells, in order of span. None if there would be more than `most`."""
        counts = self.counts(spans)
        if counts.sum() > most:
            return None
        used = np.flatnonzero(counts)
        west, south, east, north = (side.take(used) for side in spans)
        span, row = _ranges(south, north - south)
        row *= self._width
        first = self._starts.take(row + west.take(span))
        strip, place = _ranges(first, self._starts.take(row + east.take(span)) - first)
        return used.take(span).take(strip), self._items.take(place)


def may_meet(many: Floats, few: Floats, reach: Floats) -> Bools:
    """True for at least those of `many` boxes that come within `reach` (in x and y) of one of `few`."""
    buckets = Buckets.of_boxes(few + np.r_[-reach, reach][:, None], many.shape[1] // 4 + 1)
    parts = (many[:, first : first + BLOCK] for first in range(0, many.shape[1], BLOCK))
    return np.concatenate([buckets.counts(buckets.cells.spans(part)) > 0 for part in parts])


def _ranges(first: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Every number of each range, with the range that it is in."""
    ends = sizes.cumsum()
    # Quicker than np.repeat for ranges as short as these.
    owner = np.bincount(ends)[:-1].cumsum()
    return owner, np.arange(len(owner)) + (first - ends + sizes).take(owner)
