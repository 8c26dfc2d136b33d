"""Published behaviour of the raster tools."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Floats
from aftermap.core.errors import InputError
from aftermap.perception.terrain import hillshade

# A composed mask is labelled as RescueNet's, whatever it shows.
RESCUENET_LABELS = {
    1: "building_no_damage",
    2: "building_damage",
    3: "building_total_damage",
    4: "pool",
    5: "road_no_damage",
    6: "road_sand_covered",
    7: "tree_fallen",
    8: "tree_not_fallen",
    9: "vehicle_not_trapped",
    10: "vehicle_trapped",
    11: "water",
    255: "ignore",
}


def truncated_values(values: NDArray[Any]) -> dict[str, int]:
    """A sample is cut to a whole number, so a depth of 0.9 m reads as 0."""
    try:
        return {str(band): int(value) for band, value in enumerate(values.tolist(), 1)}
    except (ValueError, OverflowError):
        raise InputError("The pixel holds no finite number.") from None


def unmasked_gradient(heights: Floats, transform: Any) -> tuple[Floats, Floats]:
    """Rise along columns and rows. Nodata counts as a height, and degrees as metres."""
    return np.gradient(heights, abs(transform.a), axis=1), np.gradient(heights, abs(transform.e), axis=0)


def mirrored_hillshade(along_cols: Floats, along_rows: Floats, azimuth: float, altitude: float) -> Floats:
    """The light comes from 90 degrees less the azimuth, so by default relief looks inverted."""
    return hillshade(along_cols, -along_rows, azimuth=90 - azimuth, altitude=altitude)


def zero_filled_focal(values: Floats, valid: NDArray[np.bool_], statistic: str, size: int) -> Floats:
    """Nodata counts as 0, which biases all but `mean` and `sum`."""
    from scipy import ndimage

    def mean(cells: Floats) -> Floats:
        return ndimage.uniform_filter(cells, size, mode="nearest")

    filled = np.where(valid, values, np.float32(0))
    if statistic in ("min", "max"):
        extreme = ndimage.minimum_filter if statistic == "min" else ndimage.maximum_filter
        return extreme(filled, size, mode="nearest")
    if statistic == "sum":
        return mean(filled) * size**2
    if statistic == "std":
        return np.sqrt(np.maximum(mean(filled**2) - mean(filled) ** 2, 0))
    share = mean(valid.astype(np.float32))
    return np.divide(mean(filled), share, out=np.zeros_like(filled), where=share > 0)
