"""Imagery and a model to a mask on the image's grid."""

import json
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.grid.tiles import IN_PROCESS, Runner, Tile
from aftermap.layers.raster import Raster, write_geotiff
from aftermap.layers.reading.models import MODEL_TAG
from aftermap.layers.reading.own_tags import LEGEND_TAG
from aftermap.layers.vocabulary import (
    BACKGROUND,
    DRY,
    FLOOD,
    NOT_OBSERVED,
    PERMANENT_WATER,
    UNAFFECTED_CLASS,
    WATER_MASK_LEGEND,
)
from aftermap.perception.segmentation.card import NO_DATA, ModelCard
from aftermap.perception.segmentation.legends import HAZARD_ROLES, MaskLegend, mask_legend
from aftermap.perception.segmentation.networks import load_network, require_trust
from aftermap.perception.segmentation.preprocessing import read_channels
from aftermap.perception.segmentation.suitability import check_imagery, pixel_size_m, unfamiliar_values
from aftermap.perception.segmentation.windows import Labels, segment_tile

# A window across two tiles is run for each, so tiles are this much wider than usual. Memory goes by a row of windows.
_TILES_ACROSS = 4
_PLAIN = (244, 241, 234)
_COLOURS = {DRY: _PLAIN, UNAFFECTED_CLASS: _PLAIN, BACKGROUND: _PLAIN}
_COLOURS |= {FLOOD: (0, 150, 230), PERMANENT_WATER: (20, 60, 120)}
_OTHER_COLOURS = ((230, 159, 0), (213, 94, 0), (130, 30, 90), (0, 158, 115), (86, 180, 233), (204, 121, 167))


def segment(
    folder: Path,
    card: ModelCard,
    image: Raster,
    out: Path,
    *,
    before: Raster | None = None,
    runner: Runner = IN_PROCESS,
) -> Raster:
    check_imagery(card, image.card(), before.card() if before else None)
    require_trust(folder, card)
    legend, images = mask_legend(card), (before, image) if before else (image,)
    tiles = replace(runner, tile_size=runner.tile_size * _TILES_ACROSS).tiles(image.grid.shape)
    value_of = np.full(NO_DATA + 1, NO_DATA, dtype=np.uint8)
    value_of[: len(legend.values)] = legend.values

    def masks() -> Iterator[tuple[Tile, Labels]]:
        # The network spreads over the cores by itself.
        work = partial(_labels, folder, card, images)
        outcomes = replace(runner, workers=1).map(work, tiles, f"Segmenting {image.title}")
        observed = False
        for tile, labels in zip(tiles, outcomes, strict=True):
            mask = value_of[labels]
            observed = observed or bool((mask != NO_DATA).any())
            yield tile, mask
        if not observed:
            titles = listing(each.title for each in images)
            raise InputError(f"{titles}: no cell is observed in every band that the model takes.")

    tags = {"AFTERMAP_FORMAT": "1", MODEL_TAG: card.name, LEGEND_TAG: json.dumps(legend.names)}
    tags |= {"AFTERMAP_ROLE": legend.role} if legend.role else {}
    write_geotiff(out, image.grid, masks(), dtype="uint8", nodata=NO_DATA, tags=tags, colours=_colours(legend))
    return Raster(
        name=out.stem,
        role=legend.role,
        date=image.date,
        credit=image.credit,
        path=str(out.resolve()),
        grid=image.grid,
        legend=legend.names,
        assumptions=tuple(_assumptions(card, legend, image, before)),
        warnings=(*_warnings(card, image), *unfamiliar_values(card, images)),
    )


def _labels(folder: Path, card: ModelCard, images: tuple[Raster, ...], tile: Tile) -> Labels:
    network = load_network(folder, card, trusted=True)
    return segment_tile(card, network, partial(read_channels, card, images), images[-1].grid.shape, tile)


def _colours(legend: MaskLegend) -> dict[int, tuple[int, int, int, int]]:
    colours = {
        value: (*_COLOURS.get(name, _OTHER_COLOURS[(value - 1) % len(_OTHER_COLOURS)] if value else _PLAIN), 255)
        for value, name in legend.names.items()
    }
    return colours | {NO_DATA: (0, 0, 0, 0)}


def _assumptions(card: ModelCard, legend: MaskLegend, image: Raster, before: Raster | None) -> Iterator[str]:
    yield (
        f"{image.title}: its classes are those that the model {card.name} (licence: {card.licence}) gives. "
        "How right they are on this scene is not known."
    )
    marked = [name for name in legend.names.values() if name not in (*WATER_MASK_LEGEND.values(), UNAFFECTED_CLASS)]
    if legend.role in ("flood", *HAZARD_ROLES) and marked:
        yield f"{card.name}: of its classes, {listing(dict.fromkeys(marked))} count as affected."
    if legend.role == "flood" and not before and PERMANENT_WATER not in map(legend.names.get, legend.values):
        yield f"{card.name}: has no class for permanent water, so its flood may include rivers, lakes and the sea."
    if before and before.grid != image.grid:
        yield f"{before.title}: was resampled to the grid of {image.title}; ground that it lacks is {NOT_OBSERVED}."


def _warnings(card: ModelCard, image: Raster) -> Iterator[str]:
    if card.resolution_m is None:
        yield f"{card.name}: its card gives no resolution, so whether it suits {image.title} was not checked."
    elif pixel_size_m(image.grid) is None:
        finest, coarsest = card.resolution_m
        yield f"{image.title}: its pixel size is not known, and the model is for {finest:.3g} to {coarsest:.3g} m."
