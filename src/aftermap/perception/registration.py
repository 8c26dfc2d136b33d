"""The shift between two images of one place, to a fraction of a cell, by phase correlation (Kuglin and Hines 1975)."""

import math
from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Bools, Floats

_FEWEST_CELLS_ACROSS = 24
# The correlation peak is made a Gaussian this many cells wide, which damps noise and lets three points place it.
_PEAK_WIDTH = 1.2
# Identical images give a peak of 1. One that counts stands this far above the scatter, and above any rival.
_LOWEST_PEAK, _OVER_SCATTER, _OVER_RIVAL = 0.15, 7, 1.6


@dataclass(frozen=True)
class Shift:
    """What lies at (row, col) before lies at (row + rows, col + cols) after. An unreliable shift is zero."""

    rows: float = 0.0
    cols: float = 0.0
    reliable: bool = False

    @property
    def cells(self) -> float:
        return math.hypot(self.rows, self.cols)


def shift_between(before: Floats, after: Floats) -> Shift:
    """Of two 2-D arrays of one shape, with NaN for gaps. Finds shifts of up to a quarter of their size."""
    from scipy import fft

    if before.ndim != 2 or before.shape != after.shape:
        raise ValueError(f"Two bands of one shape are needed, not {before.shape} and {after.shape}.")
    known = np.isfinite(before) & np.isfinite(after)
    if min(known.shape) < _FEWEST_CELLS_ACROSS or known.mean() < 0.25:
        return Shift()
    earlier, later = (_edges(values, known) for values in (before, after))
    if not earlier.any() or not later.any():
        return Shift()
    cross = fft.fft2(later) * np.conj(fft.fft2(earlier))
    down, across = np.meshgrid(*(fft.fftfreq(size) for size in known.shape), indexing="ij")
    weight = np.exp(-2 * (np.pi * _PEAK_WIDTH) ** 2 * (down**2 + across**2))
    phase = cross / np.maximum(np.abs(cross), 1e-9 * np.abs(cross).max())
    surface = fft.fftshift(fft.ifft2(phase * weight).real) / weight.mean()
    row, col = np.unravel_index(surface.argmax(), surface.shape)
    rows, cols = row - known.shape[0] // 2, col - known.shape[1] // 2
    if abs(rows) > known.shape[0] / 4 or abs(cols) > known.shape[1] / 4:
        return Shift()
    rest = surface.copy()
    rest[row - 4 : row + 5, col - 4 : col + 5] = 0
    if surface[row, col] < max(_LOWEST_PEAK, _OVER_SCATTER * rest.std(), _OVER_RIVAL * rest.max()):
        return Shift()
    return Shift(
        float(rows + _summit(surface[row - 1 : row + 2, col])),
        float(cols + _summit(surface[row, col - 1 : col + 2])),
        reliable=True,
    )


def moved(values: Floats, shift: Shift) -> Floats:
    """An earlier band brought onto the later one, bilinearly. A cell that draws on a gap or the edge is NaN."""
    for axis, by in enumerate((shift.rows, shift.cols)):
        whole = math.floor(by)
        part, near = by - whole, _rolled(values, whole, axis)
        values = (1 - part) * near + part * _rolled(values, whole + 1, axis) if part else near
    return values


def _rolled(values: Floats, by: int, axis: int) -> Floats:
    rolled = np.roll(values.astype(np.float32), by, axis)
    np.moveaxis(rolled, axis, 0)[slice(by, None) if by < 0 else slice(by)] = np.nan
    return rolled


def _edges(values: Floats, known: Bools) -> Floats:
    """Fine detail, faded out towards gaps and the border: both images share those, so they would match at zero."""
    from scipy import ndimage

    detail = ndimage.laplace(np.where(known, values, 0).astype(float))
    fade = ndimage.uniform_filter(ndimage.minimum_filter(known, 9).astype(float), 7)
    detail[(np.abs(detail) < 1e-6 * np.abs(values[known]).max()) | (fade < 1e-6)] = 0
    return detail * fade * np.outer(*map(np.hanning, known.shape))


def _summit(three: Floats) -> float:
    left, middle, right = np.log(np.maximum(three, 1e-6))
    return float((left - right) / (2 * (left - 2 * middle + right)))
