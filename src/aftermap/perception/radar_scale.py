"""From the values of a radar image to filtered power. Uncalibrated values get a nominal scale."""

from dataclasses import dataclass

import numpy as np

from aftermap.core.arrays import Floats
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER
from aftermap.perception.patches import solid_blocks
from aftermap.perception.speckle import FILL_REACH, lee_filter_inside, to_power

# Radar pictures are usually stretched from -25 to 0 dB.
_PICTURE_SPAN_DB, _WHITE = 25.0, 255
# Where the middle of other uncalibrated values is put. Only differences from it are used.
_NOMINAL_LAND_DB = -10.0
_SAMPLE_ROWS = 16


@dataclass(frozen=True)
class Scale:
    """Unless it is calibrated: nominal dB = `gain` x (the value, or its log10 if `logarithmic`) + `offset`."""

    reading: str
    calibrated: bool = False
    logarithmic: bool = False
    gain: float = 1.0
    offset: float = 0.0

    def spell(self, decibels: float) -> str:
        """A level as the file would hold it."""
        if self.calibrated:
            return f"{decibels:g} dB"
        value = (decibels - self.offset) / self.gain
        return f"the value {10**value if self.logarithmic else value:.4g}"


def scale_of(image: Raster) -> Scale:
    if image.unit in (DECIBELS, LINEAR_POWER):
        return Scale(image.unit, calibrated=True)
    height, width = image.grid.shape
    rows = np.unique(np.linspace(0, height - 1, _SAMPLE_ROWS).astype(int)).tolist()
    values = np.concatenate([image.read(Tile(row, 0, 1, width))[0] for row in rows])
    values = values[np.isfinite(values) & (values != 0)]
    if not values.size or (values.min() > 0 and values.max() <= _WHITE and (values == values.round()).all()):
        return Scale("an uncalibrated 8-bit picture", gain=_PICTURE_SPAN_DB / _WHITE, offset=-_PICTURE_SPAN_DB)
    middle = float(np.median(values))
    if middle < 0:
        # Decibels stored as whole numbers are multiplied by a power of ten.
        gain = 10.0 ** -round(np.log10(middle / _NOMINAL_LAND_DB))
        return Scale("uncalibrated, scaled decibels", gain=gain, offset=_NOMINAL_LAND_DB - gain * middle)
    offset = _NOMINAL_LAND_DB - 20 * float(np.log10(middle))
    return Scale("uncalibrated amplitude", logarithmic=True, gain=20, offset=offset)


def filtered_power(image: Raster, scale: Scale, band: int, tile: Tile, window: int) -> Floats:
    reach = FILL_REACH if scale.calibrated else 2 * FILL_REACH
    values = image.read(tile.padded(window // 2 + reach), band)
    power = to_power(values, decibels=image.unit == DECIBELS) if scale.calibrated else _nominal_power(values, scale)
    return lee_filter_inside(power, window)[reach:-reach, reach:-reach]


def _nominal_power(values: Floats, scale: Scale) -> Floats:
    if scale.logarithmic:
        levels = np.log10(np.where(values > 0, values, np.nan))
    else:
        # Speckle leaves even the darkest water some grey, so a block of pure black is fill.
        fill = solid_blocks(values == 0, 2 * FILL_REACH + 1)
        levels = np.where(fill, np.nan, values)
    decibels = scale.gain * levels + scale.offset
    return 10 ** (np.where(abs(decibels) < 90, decibels, np.nan) / 10)
