"""From imagery to what a network sees. Training and inference share this, so that they cannot drift apart."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.tiles import Tile
from aftermap.layers.raster import Raster
from aftermap.layers.reading.optical import band_name
from aftermap.layers.vocabulary import DECIBELS, LINEAR_POWER
from aftermap.perception.segmentation.card import Imagery, ModelCard
from aftermap.spatial.resampling import read_on

# (channels, height, width)
Stack = NDArray[np.float32]
# Calibrated power can be zero or less once noise is subtracted; that is very dark, not missing.
_FAINTEST_POWER = 1e-5


def band_positions(wanted: Imagery, names: Sequence[str], title: str) -> list[int]:
    """Where each band that a model takes lies among an image's bands."""

    def plain(name: str) -> str:
        return ((band_name(name) if wanted.sensor == "optical" else None) or name).casefold()

    known = {str(at + 1): at for at in range(len(names))} | {plain(name): at for at, name in enumerate(names)}
    if missing := [band for band in wanted.bands if plain(band) not in known]:
        held = listing([name or "an unnamed band" for name in names], limit=14)
        raise InputError(f"{title}: lacks the model's {listing(missing, limit=14)}; it has {held}.")
    return [known[plain(band)] for band in wanted.bands]


def check_unit(wanted: Imagery, unit: str | None, title: str) -> None:
    if unit != wanted.unit and {unit, wanted.unit} != {DECIBELS, LINEAR_POWER}:
        raise InputError(
            f"{title}: its values are {unit or 'of unknown scale'}, and the model takes {wanted.unit} values. "
            "If they were misread, state the unit in event.toml."
        )


def read_channels(card: ModelCard, images: Sequence[Raster], tile: Tile | None = None) -> Stack:
    """The card's bands in its unit, unscaled, and NaN where there is no data.

    `images` come earliest first, and are read on the grid of the last.
    """
    channels, grid = [], images[-1].grid
    for wanted, image in zip(card.images, images, strict=True):
        check_unit(wanted, image.unit, image.title)
        for at in band_positions(wanted, [band.name for band in image.bands], image.title):
            values = read_on(image, grid, tile or grid.whole, at)
            if image.unit != wanted.unit:
                to_decibels = wanted.unit == DECIBELS
                values = 10 * np.log10(np.maximum(values, _FAINTEST_POWER)) if to_decibels else 10 ** (values / 10)
            channels.append(values)
    return np.stack(channels, dtype=np.float32)


def normalise(card: ModelCard, channels: Stack) -> tuple[Stack, NDArray[np.bool_]]:
    """The network's input, and where every channel has data. A gap becomes 0, which is the band's mean."""
    scaled, first = np.array(channels, dtype=np.float32), 0
    known = np.isfinite(scaled)
    for image in card.images:
        own, scaling = scaled[first : first + len(image.bands)], image.scaling
        if scaling.clip:
            np.clip(own, *scaling.clip, out=own)
        own -= np.array(scaling.mean, dtype=np.float32)[:, None, None]
        own /= np.array(scaling.std, dtype=np.float32)[:, None, None]
        first += len(image.bands)
    scaled[~known] = 0
    return scaled, np.asarray(known.all(axis=0))
