"""Radar backscatter as linear power, and the filter that takes the speckle out of it."""

import numpy as np

from aftermap.core.arrays import Floats

# The equivalent number of looks of a Sentinel-1 ground-range scene at 10 m.
SENTINEL_1_LOOKS = 4.4
# How far, in pixels, `to_power` looks around a pixel.
FILL_REACH = 2
# No radar measures outside this range, so anything beyond it is a fill value such as -9999.
_LOWEST_DB, _HIGHEST_DB = -90.0, 90.0
# Subtracting thermal noise can leave dark water this far below zero power.
_NOISE_POWER = 0.01


def power_of(decibels: float) -> float:
    return 10 ** (decibels / 10)


def to_power(values: Floats, *, decibels: bool) -> Floats:
    """Positive linear power; NaN for the fill that processors leave undeclared around a swath."""
    from scipy import ndimage

    fill = values == 0
    if decibels:
        if fill.any():  # A lone 0 dB is a bright roof; a block of them is fill.
            fill = ndimage.binary_opening(fill, np.ones((3, 3), dtype=bool))
        measured = ~fill & (values > _LOWEST_DB) & (values < _HIGHEST_DB)
        return np.exp(np.where(measured, values, np.nan) * np.float32(np.log(10) / 10))
    measured = ~fill & (values > -_NOISE_POWER) & (values < power_of(_HIGHEST_DB))
    return np.where(measured, np.maximum(values, power_of(_LOWEST_DB)), np.nan)


def lee_filter(power: Floats, window: int, *, looks: float = SENTINEL_1_LOOKS) -> Floats:
    """The local mean where the ground is even, and nearly the pixel itself at an edge. NaN stays where it is."""
    if window == 1:
        return power
    valid = ~np.isnan(power)
    filled = np.where(valid, power, 0)
    count = _box_sum(valid.astype(power.dtype), window)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = _box_sum(filled, window) / count
        variance = _box_sum(filled * filled, window) / count - mean * mean
        speckle = mean * mean / looks
        weight = 1 - speckle / np.maximum(variance, speckle)
    return mean + weight * (power - mean)


def _box_sum(values: Floats, window: int) -> Floats:
    # A running sum would round differently according to where the tile starts.
    height, width = values.shape
    padded = np.pad(values, window // 2)
    rows = padded[:height].copy()
    for step in range(1, window):
        rows += padded[step : step + height]
    total = rows[:, :width].copy()
    for step in range(1, window):
        total += rows[:, step : step + width]
    return total
