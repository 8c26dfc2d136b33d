"""Whether a model is fit for some imagery. The checker asks before anything runs, from cards alone."""

import json
from collections.abc import Iterator, Sequence

import numpy as np
import shapely

from aftermap.core.errors import InputError
from aftermap.grid.grid import Grid
from aftermap.grid.tiles import Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.reading.models import CARD_FILE
from aftermap.perception.segmentation.architectures import builder_of
from aftermap.perception.segmentation.card import Imagery, ModelCard, Scaling
from aftermap.perception.segmentation.legends import mask_legend
from aftermap.perception.segmentation.preprocessing import band_positions, check_unit, read_channels
from aftermap.plans.stored import parse_document
from aftermap.spatial.metric import ELLIPSOID

_SENSORS = {"sar": "radar", "optical": "optical"}
# A nominal 10 m pixel is not quite that on the ground.
_SLACK = 1.05
# Open water lies some three deviations from the mean of a radar training set; 16 bits taken for 8 lie dozens away.
_FAR_DEVIATIONS, _SAMPLE_SIDE = 6, 128


def card_of(model: Card) -> ModelCard:
    """The model card of a `model` layer."""
    card = parse_document(ModelCard, json.loads(model.document), f"The {CARD_FILE} of {model.name}")
    mask_legend(card)
    if card.architecture:
        builder_of(card.architecture)
    return card


def pixel_size_m(grid: Grid | None) -> float | None:
    """The side of a square as large as the middle cell is on the ground."""
    if grid is None or grid.crs is None:
        return grid.pixel_size_m if grid else None
    row, col = grid.shape[0] // 2, grid.shape[1] // 2
    cell = grid.shapes_to_frame(np.array([shapely.box(col, row, col + 1, row + 1)]))
    return float(np.sqrt(ELLIPSOID.areas(cell)[0]))


def check_imagery(card: ModelCard, image: Card, before: Card | None) -> None:
    """Raises InputError with all that is wrong."""
    if card.dates == 2 and before is None:
        raise InputError(f"The model {card.name} compares two dates, so it needs an image from before too.")
    if card.dates == 1 and before is not None:
        raise InputError(f"The model {card.name} takes one image. Leave out the one from before.")
    images = [before, image] if before else [image]
    problems = [each for pair in zip(card.images, images, strict=True) for each in _problems(card, *pair)]
    if before and before.grid and image.grid and before.grid.crs and image.grid.crs:
        apart = not shapely.intersects(before.grid.outline(), image.grid.outline())
        problems += [f"{before.name} and {image.name} show different ground."] if apart else []
    if problems:
        raise InputError(" ".join(dict.fromkeys(problems)))


def _problems(card: ModelCard, wanted: Imagery, image: Card) -> list[str]:
    if image.role != wanted.sensor:
        seen = f"{_SENSORS[image.role]} imagery" if image.role in _SENSORS else "not imagery"
        return [f"{image.name}: is {seen}, and the model {card.name} takes {_SENSORS[wanted.sensor]} imagery."]
    problems = []
    for check in (
        lambda: band_positions(wanted, image.bands, image.name),
        lambda: check_unit(wanted, image.unit, image.name),
    ):
        try:
            check()
        except InputError as problem:
            problems.append(str(problem))
    if card.resolution_m and (size := pixel_size_m(image.grid)):
        finest, coarsest = card.resolution_m
        if not finest / _SLACK <= size <= coarsest * _SLACK:
            remedy = " Resample it first, as with gdalwarp -r average." if size < finest else ""
            problems.append(
                f"{image.name}: has pixels of {size:.3g} m, and the model {card.name} is for "
                f"{finest:.3g} to {coarsest:.3g} m.{remedy}"
            )
    return problems


def unfamiliar_values(card: ModelCard, images: Sequence[Raster]) -> Iterator[str]:
    """A unit such as `display` leaves the scale open, so nine patches are held against the card's scaling."""
    height, width = images[-1].grid.shape
    rows, cols = ({max(side * sixth // 6 - _SAMPLE_SIDE // 2, 0) for sixth in (1, 3, 5)} for side in (height, width))
    patches = [
        Tile(row, col, min(_SAMPLE_SIDE, height - row), min(_SAMPLE_SIDE, width - col)) for row in rows for col in cols
    ]
    channels = iter(np.hstack([read_channels(card, images, each).reshape(card.channels, -1) for each in patches]))
    for wanted, image in zip(card.images, images, strict=True):
        means, stds = (np.broadcast_to(each, len(wanted.bands)) for each in (wanted.scaling.mean, wanted.scaling.std))
        far = [
            f"{np.nanmedian(values):.3g} in {band}, where the model {card.name} expects about {mean:.3g}"
            for band, mean, std, values in zip(wanted.bands, means, stds, channels, strict=False)
            if np.isfinite(values).any() and abs(np.nanmedian(values) - mean) > _FAR_DEVIATIONS * std
        ]
        if far and wanted.scaling.std != Scaling().std:
            yield f"{image.title}: its usual value is {far[0]}. If they are on different scales, the mask is wrong."
