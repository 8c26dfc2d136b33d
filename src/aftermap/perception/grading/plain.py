"""Features that need no weights: colour, edges and texture of a crop, and how two crops differ."""

import numpy as np
from scipy import ndimage

from aftermap.core.arrays import Bools, Floats
from aftermap.perception.grading.crops import Crops

# Two images seldom line up, and roofs lean with the angle of view: a tenth of the crop is searched each way.
_SEARCH = 4
CHANGES = ("structure", "edges", "colour", "surroundings")


def appearance(crops: Crops) -> Floats:
    """For the footprint, for its surroundings, and their difference."""
    colours, inside = _halved(crops)
    grey = colours.mean(axis=3)
    red, green, blue = np.moveaxis(colours / (colours.sum(axis=3, keepdims=True) + 0.05), 3, 0)
    down, across = np.gradient(grey, axis=(1, 2))
    edges = np.hypot(down, across)
    fine, coarse = _smoothed(grey, 1), _smoothed(grey, 2.5)
    textures = [np.log(np.abs(each) + 0.004) for each in (edges, grey - fine, fine - coarse)]
    maps = [grey, red - blue, 2 * green - red - blue, np.ptp(colours, axis=3), *textures]
    # Whole roofs have edges in two directions at right angles, and rubble has them in all.
    turn = np.arctan2(down, across)
    waves = [edges * np.exp(1j * times * turn) for times in (2, 4)]
    regions = []
    for region in (inside, ~inside):
        means = [_mean(each, region) for each in maps]
        spreads = [_mean((x - mean[:, None, None]) ** 2, region) ** 0.5 for x, mean in zip(maps, means, strict=True)]
        order = [np.abs(_mean(wave, region)) / (_mean(edges, region) + 1e-6) for wave in waves]
        regions.append(np.column_stack([*means, *spreads, *order]))
    rim = ndimage.maximum_filter(inside, (1, 3, 3)) & ~ndimage.minimum_filter(inside, (1, 3, 3))
    outline = np.log((_mean(edges, rim) + 0.004) / (edges.mean(axis=(1, 2)) + 0.004))
    return np.column_stack([*regions, regions[0] - regions[1], outline])


def change(before: Crops, after: Crops) -> Floats:
    """A column for each of `CHANGES`; larger is more changed."""
    (earlier, _), (later, inside) = _halved(before), _halved(after)
    near = ndimage.maximum_filter(inside, (1, 5, 5))
    greys = [_smoothed(each.mean(axis=3), 0.7) for each in (earlier, later)]
    edges = [np.hypot(*np.gradient(each, axis=(1, 2))) for each in greys]
    shifts = [_mean(later[..., at] - earlier[..., at], inside) for at in range(3)]
    colour = np.linalg.norm(shifts - np.mean(shifts, axis=0), axis=0)
    unlike = [1 - _best_match(a, b, region) for (a, b), region in ((greys, near), (edges, near), (greys, ~inside))]
    return np.column_stack([unlike[0], unlike[1], colour, unlike[2]])


def _best_match(first: Floats, second: Floats, region: Bools) -> Floats:
    """The highest correlation in the region over small shifts, which differences of light do not alter."""
    size = first.shape[1]
    padded = np.pad(first - first.mean(axis=(1, 2), keepdims=True), ((0, 0), *[(_SEARCH, _SEARCH)] * 2), mode="edge")
    weights = (region / np.maximum(region.sum(axis=(1, 2), keepdims=True), 1)).astype(np.float32)
    centred = second - _mean(second, region)[:, None, None]
    spread = _mean(centred**2, region)

    def slid(values: Floats, pattern: Floats) -> Floats:
        windows = np.lib.stride_tricks.sliding_window_view(values, (size, size), axis=(1, 2))
        return np.einsum("nijhw,nhw->nij", windows, pattern.astype(values.dtype))

    variance = np.maximum(slid(padded**2, weights) - slid(padded, weights) ** 2, 0)
    # The small constant makes two featureless crops alike.
    matches = (slid(padded, centred * weights) + 1e-6) / (np.sqrt(variance * spread[:, None, None]) + 1e-6)
    return matches.max(axis=(1, 2))


def _halved(crops: Crops) -> tuple[Floats, Bools]:
    count, size = crops.inside.shape[:2]
    pixels = crops.pixels.astype(np.float32)
    colours = (pixels[:, ::2, ::2] + pixels[:, 1::2, ::2] + pixels[:, ::2, 1::2] + pixels[:, 1::2, 1::2]) / (4 * 255)
    return colours, np.asarray(crops.inside.reshape(count, size // 2, 2, size // 2, 2).any(axis=(2, 4)))


def _smoothed(values: Floats, sigma: float) -> Floats:
    return ndimage.gaussian_filter(values, (0, sigma, sigma))


def _mean(values: Floats, region: Bools) -> Floats:
    return (values * region).sum(axis=(1, 2)) / np.maximum(region.sum(axis=(1, 2)), 1).astype(np.float32)
