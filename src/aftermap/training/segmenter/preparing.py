"""From a folder to training and validation chips, and the card of the model that they will make."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aftermap.core.errors import InputError
from aftermap.core.files import hash_json
from aftermap.core.text import counted, listing
from aftermap.grid.tiles import Progress
from aftermap.perception.drainage import cell_size_m
from aftermap.perception.segmentation.card import ModelCard, Scaling
from aftermap.perception.segmentation.legends import mask_legend
from aftermap.training.segmenter.chips import CHIP_SIDE, Chip, Chips, survey
from aftermap.training.segmenter.folder import find_scenes
from aftermap.training.segmenter.imagery import Opened, imagery_of, open_scenes
from aftermap.training.segmenter.masks import Classes, settle_classes
from aftermap.training.segmenter.request import Request
from aftermap.training.segmenter.splitting import held_out

# A model is taken to hold for pixels this many times finer or coarser than those it saw.
_RESOLUTION_LEEWAY = 1.5
_FEW_SCENES = 5


@dataclass(frozen=True)
class Prepared:
    card: ModelCard
    training: Chips
    validation: Chips
    training_scenes: list[str]
    validation_scenes: list[str]
    # Changes when the images, the masks or the split do.
    fingerprint: str
    assumptions: list[str]
    warnings: list[str]


def prepare(request: Request, earlier: ModelCard | None, progress: Progress) -> Prepared:
    """A model that continues from `earlier` keeps its bands and their scaling."""
    role = request.role or (earlier.role if earlier and not request.classes else None)
    found = find_scenes(request.folder, request.images, request.before, request.masks)
    sensors = request.sensors
    if earlier:
        if earlier.dates != len(found.scenes[0].files) - 1:
            takes = "before and after images" if earlier.dates == 2 else "one image a scene"
            raise InputError(f"--from {request.start}: takes {takes}, unlike what {request.folder} holds.")
        if request.bands and tuple(request.bands) != earlier.bands:
            raise InputError(f"--from {request.start}: takes {listing(earlier.bands)}, so leave out --bands.")
        sensors = sensors or [image.sensor for image in earlier.images]
    opened, warnings = open_scenes(
        found.scenes, sensors, lambda done: progress("Opening scenes", done, len(found.scenes))
    )
    card = earlier or _unscaled_card(opened[0], request.bands)
    chips: list[Chip] = []
    for done, source in enumerate(opened, start=1):
        chips += survey(source, card, max(CHIP_SIDE, 2 * request.settings.crop))
        progress("Reading scenes", done, len(opened))
    seen = {value: chip.source.scene.mask for chip in chips for value in chip.counts}
    classes = settle_classes(seen, request.classes, request.ignore, role)
    chips = [chip for chip in chips if chip.labelled(classes)]
    scenes = {chip.source.scene.name: chip.source.scene for chip in chips}
    if bare := [source.scene.name for source in opened if source.scene.name not in scenes]:
        warnings.append(f"Left out {counted(len(bare), 'scene')} without a labelled cell: {listing(bare, limit=4)}.")
    held = held_out(list(scenes.values()), request.settings, request.group)
    training, validation = ([x for x in chips if (x.source.scene.name in held) == side] for side in (False, True))
    warnings += _check_classes(training, validation, classes)
    if len(held) < _FEW_SCENES:
        warnings.append(f"The validation scores rest on {counted(len(held), 'scene')}, and say little of others.")
    window = min(CHIP_SIDE, 128 * -(-max(max(chip.tile.shape) for chip in chips) // 128))
    stated = {
        "name": request.out.resolve().name,
        "role": role,
        "legend": dict(enumerate(classes.names)),
        "resolution_m": _resolution(opened, request.pixel_size_m),
        "window": window,
        "overlap": window // 4,
    }
    if not stated["resolution_m"]:
        warnings.append("The pixel size is not known, so the model will accept any. State it with --pixel-size.")
    card = ModelCard.model_validate(card.model_dump() | ({} if earlier else _scalings(card, training)) | stated)
    # What inference would refuse is refused now, before the training.
    mask_legend(card)
    contents = [
        (x.source.scene.name, x.source.scene.name in held, x.counts, [f"{total:.6g}" for total in x.sums.flat])
        for x in chips
    ]
    takes = " and then ".join(f"{x.sensor} ({listing(x.bands)}; {x.unit})" for x in card.images)
    return Prepared(
        card,
        Chips(training, card, classes),
        Chips(validation, card, classes),
        sorted(scenes.keys() - held),
        sorted(held),
        hash_json([contents, classes.channels]),
        [*found.assumptions, f"The model takes {takes}.", *classes.assumptions],
        [*found.warnings, *warnings],
    )


def _unscaled_card(first: Opened, bands: Sequence[str]) -> ModelCard:
    """Enough of a card to read channels by."""
    *earlier, later = first.images
    imagery = imagery_of(later, bands)
    before = imagery_of(earlier[0], bands if earlier[0].role == later.role else ()) if earlier else imagery
    return ModelCard(
        **dict(imagery),
        before=None if before == imagery else before,
        dates=2 if earlier else 1,
        name="untrained",
        licence="unknown",
        legend={0: "0", 1: "1"},
    )


def _scalings(card: ModelCard, training: Sequence[Chip]) -> dict[str, Any]:
    """Like images of two dates share one scaling, so that no change stays no change."""
    moments = np.sum([chip.sums for chip in training], axis=0) / sum(sum(chip.counts.values()) for chip in training)

    def scaling(mean: Any, square: Any) -> Scaling:
        spread = np.sqrt(np.maximum(square - mean**2, 0))
        spread[spread <= 1e-6 * np.abs(mean)] = 1
        return Scaling(mean=tuple(float(f"{x:.6g}") for x in mean), std=tuple(float(f"{x:.6g}") for x in spread))

    if not card.before:
        return {"scaling": scaling(*moments.reshape(2, card.dates, -1).mean(axis=1))}
    earlier, later = np.split(moments, [len(card.before.bands)], axis=1)
    return {"before": card.before.model_copy(update={"scaling": scaling(*earlier)}), "scaling": scaling(*later)}


def _check_classes(training: Sequence[Chip], validation: Sequence[Chip], classes: Classes) -> list[str]:
    def absent(chips: Sequence[Chip]) -> list[str]:
        cells = sum((Counter(chip.counts) for chip in chips), Counter[int]())
        present = {channel for value, channel in classes.channels.items() if cells[value]}
        return [f"'{name}'" for channel, name in enumerate(classes.names) if channel not in present]

    if unseen := absent(training):
        raise InputError(f"No training scene holds {listing(unseen)}. Check --class, or split anew with --set seed=1.")
    unscored = absent(validation)
    return [f"No validation scene holds {listing(unscored)}, so that score says nothing."] if unscored else []


def _resolution(opened: Sequence[Opened], stated: float | None) -> tuple[float, float] | None:
    if stated is not None and not 0 < stated < np.inf:
        raise InputError(f"--pixel-size {stated}: write a length in metres, above 0.")
    sizes = [stated] if stated else [cell_size_m(x.images[-1].grid) for x in opened if x.images[-1].grid.crs]
    if not sizes:
        return None
    return float(f"{min(sizes) / _RESOLUTION_LEEWAY:.3g}"), float(f"{max(sizes) * _RESOLUTION_LEEWAY:.3g}")
