"""A water mask from an optical image."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from aftermap.core.errors import InputError, NotApplicableError
from aftermap.core.text import counted
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.cards import Card
from aftermap.layers.raster import Raster
from aftermap.layers.vocabulary import REFLECTANCE, WATER_MASK_LEGEND
from aftermap.perception.class_masks import UNSEEN, write_mask
from aftermap.perception.derived import INDICES, normalised_difference, recipe_for
from aftermap.perception.optical_scene import CloudMask, View, briefly_titled, views_of
from aftermap.perception.patches import drop_small_patches
from aftermap.perception.water_mask import order_doubts

_FLOOD, _PERMANENT = 1, 2
_COLOURS = ((0, 150, 230), (20, 50, 120))
_ABOVE = {"mndwi": 0.124, "ndwi": 0.0}
_SOURCES = {"mndwi": "Xu 2006; Jones 2019", "ndwi": "McFeeters 1996"}


def water_index(image: Card) -> str:
    """The best index that the bands give. Raises NotApplicableError if they give none."""
    for index in _SOURCES:
        # A fourth band of a picture is as often transparency as infrared, so display values need swir1.
        scaled = index == "mndwi" or image.unit == REFLECTANCE
        if image.role == "optical" and scaled and set(INDICES[index]) <= set(image.bands):
            return index
    if image.role != "optical":
        raise NotApplicableError(f"{image.name}: is not an optical image. Radar and optical images cannot be paired.")
    try:
        return recipe_for(image, "ndwi").what
    except NotApplicableError as error:
        raise NotApplicableError(f"{error} By colour alone, muddy water cannot be told from soil.") from None


def map_water(
    image: Raster,
    path: Path,
    *,
    before: Raster | None = None,
    clouds: CloudMask = None,
    clouds_before: CloudMask = None,
    min_patch_pixels: int = 1,
    runner: Runner = IN_PROCESS,
) -> Raster:
    """Write the water mask of `image` to `path`. Water that `before` also shows is permanent water."""
    image, before = briefly_titled(image), briefly_titled(before) if before else None
    images = [image, before] if before else [image]
    indices = [water_index(given.card()) for given in images]
    if any(path.resolve() == Path(given.path).resolve() for given in images):
        raise InputError(f"{path}: is the image itself. Write the mask to another file.")
    views = views_of(image, before, clouds, clouds_before)
    tally: Counter[str] = Counter()

    def masks() -> Iterator[tuple[Tile, NDArray[np.uint8]]]:
        tiles = image.tiles_in_reading_order(runner)
        work = partial(_map_tile, views.after, views.before, min_patch_pixels)
        for tile, (mask, counts) in zip(tiles, runner.map(work, tiles, f"Mapping water in {image.title}"), strict=True):
            tally.update(counts)
            yield tile, mask

    mask = write_mask(path, image, masks(), role="flood", legend=WATER_MASK_LEGEND, colours=_COLOURS)
    method = [
        f"{x.title}: water is {i.upper()} above {_ABOVE[i]:g} ({_SOURCES[i]})."
        for x, i in zip(images, indices, strict=True)
    ]
    return mask.noting(
        assumptions=[*method, *views.assumptions], warnings=[*views.warnings, *_warnings(images, indices, tally)]
    )


def _water(view: View, tile: Tile, min_patch_pixels: int) -> NDArray[np.uint8]:
    bands, inner = view.read(tile.padded(min_patch_pixels)), slice(min_patch_pixels, -min_patch_pixels)
    used = water_index(view.image.card())
    index = normalised_difference(*(bands[name] for name in INDICES[used]))
    water = drop_small_patches(index > _ABOVE[used], min_patch_pixels)
    return np.where(np.isnan(index), UNSEEN, water)[inner, inner].astype("u1")


def _map_tile(
    after: View, before: View | None, min_patch_pixels: int, tile: Tile
) -> tuple[NDArray[np.uint8], Counter[str]]:
    mask = _water(after, tile, max(min_patch_pixels, 1))
    water = mask == _FLOOD
    counts = Counter(water=int(water.sum()))
    if before and water.any():
        then = _water(before, tile, max(min_patch_pixels, 1))
        mask[water & (then == _FLOOD)] = _PERMANENT
        counts["permanent"] = int((mask == _PERMANENT).sum())
        counts["unseen before"] = int((water & (then == UNSEEN)).sum())
    return mask, counts


def _warnings(images: list[Raster], indices: list[str], tally: Counter[str]) -> Iterator[str]:
    for image, index in zip(images, indices, strict=True):
        if image.unit != REFLECTANCE:
            yield f"{image.title}: holds display values. The mask is rough, and needs bands stretched alike."
        if index == "ndwi":
            yield f"{image.title}: has no swir1 band, so NDWI is used, which misses muddy water and can mark roofs."
    yield "Optical images miss water under trees and crops, and can take deep shadow and some roofs for water."
    yield from order_doubts(images[-1].title, water=tally["water"], permanent=tally["permanent"])
    if len(images) == 1:
        yield "There is no before image, so the water mask counts rivers, lakes and the sea as flood."
    elif unseen := tally["unseen before"]:
        yield (
            f"{images[1].title}: does not show the ground under {counted(unseen, 'water pixel')} "
            f"({unseen / tally['water']:.0%} of the water), which count as flood."
        )
