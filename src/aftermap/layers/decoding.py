"""The stored values of a window of a raster file, with each block of a large file decoded about once.

Tiles with a margin overlap, a strip serves a whole row of tiles, and interleaved bands are decoded together. So the
blocks last decoded are kept, in bounded memory, for all threads.
"""

import os
import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools
from aftermap.grid.gdal import open_raster

# First and last-but-one row, then column.
Window: TypeAlias = tuple[tuple[int, int], tuple[int, int]]
# A band's values, and where the file masks them: None if nowhere, or only where they are NaN.
Stored: TypeAlias = tuple[NDArray[Any], Bools | None]

_CHUNK_SIDE = 512
_MOST_BYTES = 512 * 2**20
# A file in blocks is read in lanes this wide, so that what is kept does not grow with its width.
LANE_CELLS = 7168
# A file that none of this many claims was for gives up its room.
_RECENT_CLAIMS = 512
# A row of tiles with its margins, and the start of the next.
_ROWS_IN_USE = 1280


@dataclass(frozen=True)
class _Layout:
    shape: tuple[int, int]
    # A whole number of blocks.
    chunk: tuple[int, int]
    interleaved: bool
    cell_bytes: int
    files: tuple[str, ...]

    @property
    def striped(self) -> bool:
        return self.chunk[1] >= self.shape[1]

    def window(self, row: int, col: int) -> Window:
        return (row, min(row + self.chunk[0], self.shape[0])), (col, min(col + self.chunk[1], self.shape[1]))


class _Chunks:
    """The chunk that was used longest ago is dropped first."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._kept: OrderedDict[Any, tuple[Future[list[Stored]], int]] = OrderedDict()
        self._bytes = self._claims = 0
        # For each file, the bytes that it needs and its last claim.
        self._needs: dict[str, tuple[int, int]] = {}

    def claim(self, address: str, key: Any, size: int, needed: int) -> tuple[Future[list[Stored]], bool]:
        """The chunk, and whether it is the caller who must decode it."""
        with self._lock:
            self._claims += 1
            self._needs[address] = (needed, self._claims)
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key][0], False
            self._needs = {name: need for name, need in self._needs.items() if need[1] > self._claims - _RECENT_CLAIMS}
            room = min(sum(need for need, _ in self._needs.values()), _MOST_BYTES)
            while self._kept and self._bytes + size > room:
                self._bytes -= self._kept.popitem(last=False)[1][1]
            self._kept[key] = (Future(), size)
            self._bytes += size
            return self._kept[key][0], True

    def clear(self) -> None:
        with self._lock:
            self._kept.clear()
            self._needs.clear()
            self._bytes = 0


_CHUNKS = _Chunks()
forget_decoded = _CHUNKS.clear


def read_stored(dataset: Any, index: int, window: Any) -> Stored:
    from rasterio.enums import MaskFlags

    values = dataset.read(index, window=window)
    flags, nodata = dataset.mask_flag_enums[index - 1], dataset.nodatavals[index - 1]
    # rasterio gives None for a value that it takes to be outside the type's range; GDAL's mask then decides.
    by_value = flags == [MaskFlags.nodata] and nodata is not None
    if flags == [MaskFlags.all_valid] or (by_value and _far_from(nodata, values)):
        return values, None
    # GDAL allows other values a rounding error.
    exact = by_value and (nodata == 0 or (values.dtype.kind in "iu" and nodata.is_integer()))
    hidden = values == int(nodata) if exact else dataset.read_masks(index, window=window) == 0
    return values, hidden if hidden.any() else None


def read_shared(path: str, address: str, index: int, window: Window, beside: Sequence[int]) -> Stored | None:
    """None for a file whose blocks cannot be kept. `beside` are the bands that are likely to be read with this one."""
    if not (layout := _layout_of(path, address)) or not (stamp := _stamp(layout.files)):
        return None
    indices = tuple(sorted({index, *beside})) if layout.interleaved else (index,)
    (height, width), ((top, bottom), (left, right)) = layout.chunk, window
    cell_bytes = layout.cell_bytes * len({index, *beside})
    across = width if layout.striped else min(layout.shape[1], LANE_CELLS) + 3 * width
    needed = cell_bytes * across * (_ROWS_IN_USE + height if layout.striped else 2 * (_CHUNK_SIDE + height))
    if needed > _MOST_BYTES:
        return None
    size, chunks = height * width * layout.cell_bytes * len(indices), []
    with ExitStack() as stack:
        dataset = None
        # One chunk is claimed at a time, so that threads which need the same strips share the decoding.
        for corner in product(range(top - top % height, bottom, height), range(left - left % width, right, width)):
            chunk, ours = _CHUNKS.claim(address, (address, stamp, indices, corner), size, needed)
            chunks.append((corner, chunk))
            try:
                if ours:
                    dataset = dataset or stack.enter_context(open_raster(address))
                    chunk.set_result([read_stored(dataset, each, layout.window(*corner)) for each in indices])
            except BaseException as error:
                _CHUNKS.clear()
                chunk.set_exception(error)
                raise
    return _assembled([(corner, chunk.result()[indices.index(index)]) for corner, chunk in chunks], window)


def is_striped(path: str, address: str) -> bool:
    layout = _layout_of(path, address)
    return layout is not None and layout.striped


def _far_from(nodata: float, values: NDArray[Any]) -> bool:
    """Whether no cell can be masked for this value, but as NaN."""
    return bool(np.isnan(nodata) or (nodata < 0 and float(np.fmin.reduce(values, None)) > max(nodata / 2, -1e30)))


def _assembled(chunks: list[tuple[tuple[int, ...], Stored]], window: Window) -> Stored:
    (top, bottom), (left, right) = window
    values, hidden = np.empty((bottom - top, right - left), dtype=chunks[0][1][0].dtype), None
    for (row, col), (cells, masked) in chunks:
        theirs = np.s_[max(top - row, 0) : bottom - row, max(left - col, 0) : right - col]
        (height, width), down, across = cells[theirs].shape, max(row - top, 0), max(col - left, 0)
        ours = np.s_[down : down + height, across : across + width]
        values[ours] = cells[theirs]
        if masked is not None:
            hidden = np.zeros(values.shape, dtype=bool) if hidden is None else hidden
            hidden[ours] = masked[theirs]
    return values, hidden


def _stamp(files: Sequence[str]) -> tuple[tuple[int, ...], ...] | None:
    """Changes when any of the files does. None where that cannot be told, as in an archive or a bucket."""
    try:
        return tuple((each.st_ino, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in map(os.stat, files))
    except OSError:
        return None


def _layout_of(path: str, address: str) -> _Layout | None:
    stamp = _stamp([path])
    return _layout(address, stamp) if stamp else None


@lru_cache(maxsize=64)
def _layout(address: str, _version: object) -> _Layout:
    with open_raster(address) as dataset:
        (height, width), (block_height, block_width) = dataset.shape, dataset.block_shapes[0]
        across = min(block_width * max(_CHUNK_SIDE // block_width, 1), width)
        down = min(block_height * max(_CHUNK_SIDE**2 // across // block_height, 1), height)
        interleaved = dataset.interleaving is not None and dataset.interleaving.name == "pixel"
        cell_bytes = max(np.dtype(dtype).itemsize for dtype in dataset.dtypes)
        return _Layout((height, width), (down, across), interleaved, cell_bytes, tuple(dataset.files))
