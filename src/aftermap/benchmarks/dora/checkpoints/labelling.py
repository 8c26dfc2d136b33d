"""A checkpoint's label for each pixel of images as they are stored: no unit, no nodata value, no resampling."""

import numpy as np

from aftermap.benchmarks.dora.checkpoints.catalogue import Checkpoint
from aftermap.benchmarks.dora.tools.raster_files import Cells
from aftermap.core.errors import InputError
from aftermap.perception.segmentation.card import Imagery
from aftermap.perception.segmentation.networks import load_network
from aftermap.perception.segmentation.preprocessing import band_positions
from aftermap.perception.segmentation.windows import Labels, segment_array

_STACKED = ("landslide_ms", "reservoir")
_STACKED_BANDS = 14
_COLOURS = ("red", "green", "blue")


def label(checkpoint: Checkpoint, images: list[tuple[str, Cells]]) -> Labels:
    """`images` are titles and (bands, rows, columns), earliest first. A pixel that is not a number is NO_DATA."""
    card = checkpoint.card
    bands = [_bands(checkpoint, wanted, *image) for wanted, image in zip(card.images, images, strict=True)]
    return segment_array(card, load_network(checkpoint.folder, card), np.concatenate(bands))


def _bands(checkpoint: Checkpoint, wanted: Imagery, title: str, cells: Cells) -> Cells:
    names: tuple[str, ...] = ("",) * _STACKED_BANDS
    if checkpoint.model not in _STACKED:
        cells, names = _three_bands(checkpoint.model, title, cells), _COLOURS
    elif len(cells) != _STACKED_BANDS:
        raise InputError(
            f"{title}: has {len(cells)} band(s), and the model takes {_STACKED_BANDS}: 12 of Sentinel-2, then slope, "
            "then the DEM. Stack them with ras.concat."
        )
    return cells[band_positions(wanted, names, title)] if checkpoint.substitute else cells


def _three_bands(model: str, title: str, cells: Cells) -> Cells:
    if len(cells) == 1 and model != "building_lowres":
        return np.broadcast_to(cells, (len(_COLOURS), *cells.shape[1:]))
    if len(cells) < len(_COLOURS):
        raise InputError(f"{title}: has {len(cells)} band(s), and the model takes red, green and blue.")
    return cells[: len(_COLOURS)]
