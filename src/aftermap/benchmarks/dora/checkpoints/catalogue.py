"""Which checkpoints there are, and finding one or its substitute."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.reading.published_models import PUBLISHED_CARDS, missing_checkpoint
from aftermap.layers.vocabulary import DISPLAY, UNCALIBRATED
from aftermap.perception.segmentation.card import CARD_FILE, ModelCard

# As they are named under checkpoints/.
CHECKPOINT_FILES = tuple(PUBLISHED_CARDS)
MODELS = tuple(name.removeprefix("seg_").removesuffix(".safetensors") for name in CHECKPOINT_FILES)


@dataclass(frozen=True)
class Checkpoint:
    model: str
    # Where the card's weights lie.
    folder: Path
    card: ModelCard = field(compare=False)
    substitute: bool = False


def checkpoints_folder(given: Path | None) -> Path:
    return (given or Path(os.environ.get("DORA_DATA") or "data") / "checkpoints").absolute()


def published_card(model: str) -> ModelCard:
    return ModelCard.model_validate(PUBLISHED_CARDS[f"seg_{model}.safetensors"])


def substitute_folder(checkpoints: Path, model: str) -> Path:
    return checkpoints / f"seg_{model}"


def find_checkpoint(checkpoints: Path, model: str) -> Checkpoint:
    """A substitute comes before the published file. Nothing here opens the weights."""
    published, folder = published_card(model), substitute_folder(checkpoints, model)
    if folder.is_dir():
        return Checkpoint(model, folder, _substitute_card(folder, published), substitute=True)
    if not (checkpoints / published.weights).is_file():
        raise missing_checkpoint(checkpoints / published.weights)
    return Checkpoint(model, checkpoints, published)


def missing_checkpoints(checkpoints: Path) -> list[str]:
    """The files that are neither there nor substituted."""
    return [
        name
        for name, model in zip(CHECKPOINT_FILES, MODELS, strict=True)
        if not (checkpoints / name).is_file() and not (substitute_folder(checkpoints, model) / CARD_FILE).is_file()
    ]


def _substitute_card(folder: Path, published: ModelCard) -> ModelCard:
    if not (folder / CARD_FILE).is_file():
        raise InputError(f"{folder}: would stand in for {published.weights}, but has no {CARD_FILE}.")
    card = ModelCard.read(folder)
    if (card.dates, len(card.legend)) != (published.dates, len(published.legend)):
        raise InputError(
            f"{folder}: to stand in for {published.weights}, a model needs dates = {published.dates} and these "
            f"classes, in this order: {', '.join(published.legend.values())}."
        )
    if any(image.unit not in (DISPLAY, UNCALIBRATED) for image in card.images):
        raise InputError(
            f"{folder}: the seg tools give a model the values as stored, so its unit is {DISPLAY} or {UNCALIBRATED}."
        )
    return card
