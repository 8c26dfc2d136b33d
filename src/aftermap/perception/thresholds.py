"""Choosing a water threshold from the blocks of an image that hold both water and land."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Floats, Ints

# The Alaska Satellite Facility's block size, and its highest thresholds, which are also its fallbacks.
BLOCK_PIXELS = 100
CO_POLARISED_CAP_DB, CROSS_POLARISED_CAP_DB = -15.5, -23.0
# Twice the power: the least difference that counts as another kind of surface.
CONTRAST_DB = 3.0

# Otsu's split explains 0.64 of the variance of one bell curve and 0.75 of a flat histogram. More takes two modes.
_BIMODAL_SHARE = 0.75
_SMALLEST_CLASS_SHARE = 0.05
_FEWEST_PIXELS = 256
_STEP_DB, _FLOOR_DB, _BINS = 0.1, -50.0, 700
_LEVELS_DB = _FLOOR_DB + _STEP_DB * (np.arange(_BINS) + 0.5)


@dataclass(frozen=True)
class Split:
    """Where a bimodal histogram divides, and the means of its two sides, in dB."""

    at: float
    dark: float
    bright: float

    @property
    def half_covered(self) -> float:
        """The level of a pixel that is half of each side. Echoes add as power, not as decibels."""
        return float(10 * np.log10((10 ** (self.dark / 10) + 10 ** (self.bright / 10)) / 2))


@dataclass(frozen=True)
class Threshold:
    """Water is darker than `water_db`, or joined to such water and darker than `edge_db`."""

    water_db: float
    edge_db: float
    # How many blocks it was taken from: none for a fallback or a stated threshold.
    blocks: int = 0


def block_histograms(power: Floats) -> Ints:
    """For each block, counts of its valid pixels in fixed steps of dB, so that histograms add up."""
    across = np.arange(power.shape[1]) // BLOCK_PIXELS
    starts, histograms = across * (_BINS + 1), []
    for top in range(0, len(power), BLOCK_PIXELS):
        steps = np.clip((10 * np.log10(power[top : top + BLOCK_PIXELS]) - _FLOOR_DB) / _STEP_DB, 0, _BINS - 1)
        # One more bin takes the gaps.
        steps[np.isnan(steps)] = _BINS
        counts = np.bincount((steps.astype(np.intp) + starts).ravel(), minlength=starts[-1] + _BINS + 1)
        histograms.append(counts.reshape(-1, _BINS + 1)[:, :_BINS])
    return np.concatenate(histograms)


def quantile_db(counts: Ints, share: float) -> float:
    return float(_LEVELS_DB[np.searchsorted(np.cumsum(counts), counts.sum() * share)])


def share_between(counts: Ints, low_db: float, high_db: float) -> float:
    return float(counts[(low_db <= _LEVELS_DB) & (high_db > _LEVELS_DB)].sum() / counts.sum())


def bimodal_splits(histograms: Ints) -> tuple[Split, ...]:
    """The splits of those that have one. Most are ruled out together, with room for rounding."""
    histograms = histograms[histograms.sum(axis=1) >= _FEWEST_PIXELS]
    weights = histograms / histograms.sum(axis=1, keepdims=True)
    centred = _LEVELS_DB - (weights * _LEVELS_DB).sum(axis=1, keepdims=True)
    share, moment = np.cumsum(weights, axis=1), np.cumsum(weights * centred, axis=1)
    variance = (weights * centred**2).sum(axis=1, keepdims=True)
    hopeful = (moment**2 > 0.999 * _BIMODAL_SHARE * variance * share * (1 - share)) & (abs(share - 0.5) < 0.49)
    return tuple(filter(None, map(bimodal_split, histograms[hopeful.any(axis=1)])))


def bimodal_split(counts: Ints) -> Split | None:
    """Otsu's split of a histogram, or None unless it has two clear modes."""
    total = counts.sum()
    if total < _FEWEST_PIXELS:
        return None
    mean = (counts * _LEVELS_DB).sum() / total
    share, moment = np.cumsum(counts) / total, np.cumsum(counts * (_LEVELS_DB - mean)) / total
    between = np.divide(moment**2, share * (1 - share), out=np.zeros(_BINS), where=(share > 0) & (share < 1))
    # Every step of an empty valley ties: take its middle.
    tied = np.flatnonzero(between == between.max())
    best = tied[len(tied) // 2]
    variance = (counts * (_LEVELS_DB - mean) ** 2).sum() / total
    if between[best] <= _BIMODAL_SHARE * variance or min(share[best], 1 - share[best]) < _SMALLEST_CLASS_SHARE:
        return None
    dark, bright = mean + moment[best] / share[best], mean - moment[best] / (1 - share[best])
    return Split(float(_LEVELS_DB[best]), float(dark), float(bright)) if bright - dark >= CONTRAST_DB else None


def choose_threshold(splits: Sequence[Split], cap_db: float) -> Threshold:
    """The median split of the blocks that hold a shore, at most `cap_db`; `cap_db` itself if none does."""
    # Field against town is bimodal too, and so is calm water against rippled.
    shores = [split for split in splits if split.dark < cap_db and split.bright > cap_db - CONTRAST_DB]
    if not shores:
        return Threshold(cap_db, cap_db)
    middle, edge = _median_levels(shores)
    return Threshold(min(middle, cap_db), min(edge, cap_db + CONTRAST_DB), len(shores))


def relative_threshold(splits: Sequence[Split], counts: Ints) -> Threshold:
    """For values of unknown scale: the median split, or without one whatever is far darker than most of the image."""
    median = quantile_db(counts, 0.5)
    # A block whose darker side is brighter than most of the image shows field against town.
    if shores := [split for split in splits if split.dark < median + CONTRAST_DB / 2]:
        return Threshold(*_median_levels(shores), len(shores))
    level = round(median - CONTRAST_DB, 1)
    return Threshold(level, level)


def _median_levels(shores: Sequence[Split]) -> tuple[float, float]:
    middle, edge = np.median([(split.at, split.half_covered) for split in shores], axis=0).round(1).tolist()
    return middle, max(middle, edge)
