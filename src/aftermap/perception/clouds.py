"""Cloud, its shadow and snow, told from the bands of an image that has no mask of them."""

from collections.abc import Mapping

import numpy as np

from aftermap.core.arrays import Bools, Floats
from aftermap.perception.derived import normalised_difference

CLOUD_BANDS = ("blue", "green", "red", "nir")
# A bright patch narrower than this is a roof. Haze surrounds a cloud, and its shadow is looked for within a reach.
_NARROWEST_M, _FRINGE_M, _SHADOW_REACH_M = 70, 50, 1500
_MOST_CELLS = 200
_WHITE = 235


def reach(cell_m: float) -> int:
    """The margin with which a tile gives the same answer as the whole image."""
    return sum(_cells(metres, cell_m) for metres in (_NARROWEST_M, _FRINGE_M, _SHADOW_REACH_M))


def hidden_ground(bands: Mapping[str, Floats], cell_m: float) -> Bools:
    """From reflectance in CLOUD_BANDS, and in swir1 and swir2 if they are there."""
    blue, green, red, nir = (bands[name] for name in CLOUD_BANDS)
    # Fmask's tests of whiteness and haze (Zhu and Woodcock 2012), and the brightness of Braaten and others (2015).
    mean = (blue + green + red) / 3
    cloud = (abs(blue - mean) + abs(green - mean) + abs(red - mean) < 0.7 * mean) & (blue - 0.5 * red > 0.08)
    # Muddy water is as bright as thin cloud to the eye, but not in the infrared.
    cloud &= (green > 0.175) & (nir > 0.2) & (normalised_difference(nir, red) < 0.8)
    # Sunlit muddy water is too bright for a shadow, and so is burnt ground in the shortwave infrared.
    dark, snow = (nir < 0.12) & (green < 0.1), np.zeros_like(cloud)
    if (swir1 := bands.get("swir1")) is not None:
        cloud &= (nir > 0.75 * swir1) & (swir1 > 0.15)
        snow = (normalised_difference(green, swir1) > 0.4) & (nir > 0.3)
    if (swir := bands.get("swir1", bands.get("swir2"))) is not None:
        dark &= swir < 0.1
    cloud = _wide(cloud, cell_m)
    if not cloud.any():
        return snow
    shadow = dark & _around(cloud, _cells(_SHADOW_REACH_M, cell_m))
    return _around(cloud | shadow, _cells(_FRINGE_M, cell_m)) | snow


def white_ground(bands: Mapping[str, Floats], cell_m: float) -> Bools:
    """Of 8-bit display values, where only thick cloud can be told."""
    white = np.logical_and.reduce([values >= _WHITE for values in bands.values()])
    return _around(_wide(white, cell_m), _cells(_FRINGE_M, cell_m))


def _cells(metres: float, cell_m: float) -> int:
    return min(round(metres / cell_m), _MOST_CELLS)


def _wide(mask: Bools, cell_m: float) -> Bools:
    from scipy import ndimage

    half = _cells(_NARROWEST_M, cell_m) // 2
    return _around(ndimage.minimum_filter(mask, 2 * half + 1), half) if mask.any() else mask


def _around(mask: Bools, cells: int) -> Bools:
    from scipy import ndimage

    return ndimage.maximum_filter(mask, 2 * cells + 1) if mask.any() else mask
