"""Radar backscatter as linear power, and the filter that takes the speckle out of it."""

from functools import lru_cache

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.perception.patches import solid_blocks

# The equivalent number of looks of a Sentinel-1 ground-range scene at 10 m.
SENTINEL_1_LOOKS = 4.4
# How far, in pixels, `to_power` looks around a pixel.
FILL_REACH = 2
# No radar measures outside this range, so anything beyond it is a fill value such as -9999.
_LOWEST_DB, _HIGHEST_DB = -90.0, 90.0
# Subtracting thermal noise can leave dark water this far below zero power.
_NOISE_POWER = 0.01
# Few enough to stay in the processor's cache, and enough that threads seldom wait for each other.
_CELLS_AT_ONCE = 2**17


def power_of(decibels: float) -> float:
    return 10 ** (decibels / 10)


def to_decibels(power: Floats) -> Floats:
    return 10 * np.log10(power)


@lru_cache(maxsize=256)
def power_at(level_db: float) -> np.float32:
    """The least power whose level reaches `level_db` in single precision, so that no pixel needs a logarithm."""
    near = (np.float32(power_of(level_db)).view(np.int32) + np.arange(-256, 256, dtype=np.int32)).view(np.float32)
    return np.float32(near[np.argmax(to_decibels(near) >= level_db)])


def to_power(values: Floats, *, decibels: bool) -> Floats:
    """Positive linear power; NaN for the fill that processors leave undeclared around a swath."""
    fill = values == 0
    low, high = (_LOWEST_DB, _HIGHEST_DB) if decibels else (power_of(_LOWEST_DB), power_of(_HIGHEST_DB))
    if decibels and fill.any():  # A lone 0 dB is a bright roof; a block of them is fill.
        fill = solid_blocks(fill, 3)
    if values.size and not (fill.any() or np.fmin.reduce(values, None) <= low or np.fmax.reduce(values, None) >= high):
        return np.exp(values * np.float32(np.log(10) / 10)) if decibels else values
    if decibels:
        measured = ~fill & (values > _LOWEST_DB) & (values < _HIGHEST_DB)
        return np.exp(np.where(measured, values, np.nan) * np.float32(np.log(10) / 10))
    measured = ~fill & (values > -_NOISE_POWER) & (values < power_of(_HIGHEST_DB))
    return np.where(measured, np.maximum(values, power_of(_LOWEST_DB)), np.nan)


def lee_filter(power: Floats, window: int, *, looks: float = SENTINEL_1_LOOKS) -> Floats:
    """The local mean where the ground is even, and nearly the pixel itself at an edge. NaN stays where it is."""
    if window == 1:
        return power
    return lee_filter_inside(np.pad(power, window // 2, constant_values=np.nan), window, looks=looks)


def lee_filter_inside(power: Floats, window: int, *, looks: float = SENTINEL_1_LOOKS) -> Floats:
    """As `lee_filter`, for the pixels that have their whole window: the result lacks a margin of half a window."""
    if window == 1:
        return power
    (height, width), reach = power.shape, window // 2
    filtered = np.empty((height - 2 * reach, width), dtype=power.dtype)
    rows = max(_CELLS_AT_ONCE // width, window)
    for top in range(0, len(filtered), rows):
        cells = power[top : top + rows + 2 * reach].ravel()
        _filter_rows(cells, width, window, looks, filtered[top : top + rows].ravel()[: -2 * reach])
    return filtered[:, : -2 * reach]


def _filter_rows(power: Floats, width: int, window: int, looks: float, out: Floats) -> None:
    """On rows laid end to end, and in place, which NumPy does several times faster."""
    own = power[(width + 1) * (window // 2) :][: len(out)]
    count: Floats | int = window**2
    if (gaps := np.isnan(power)).any():
        if gaps.all():
            out[:] = np.nan
            return
        count = _box_sum((~gaps).astype(np.uint8 if window**2 < 256 else np.uint16), width, window).astype(power.dtype)
        power = np.where(gaps, 0, power)
    mean, variance = _box_sum(power, width, window), _box_sum(power * power, width, window)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean /= count
        variance /= count
        speckle = mean * mean
        variance -= speckle
        speckle /= looks
        speckle /= np.maximum(variance, speckle, out=variance)
    np.subtract(own, mean, out=out)
    out *= np.subtract(1, speckle, out=speckle)
    out += mean


def _box_sum(values: Floats, width: int, window: int) -> Floats:
    # A running sum would round differently according to where the tile starts.
    for stride in (width, 1):
        length = len(values) - (window - 1) * stride
        total = values[:length] + values[stride : stride + length]
        for step in range(2, window):
            total += values[step * stride : step * stride + length]
        values = total
    return values
