"""A model's folder: its card, and the weights that the card names. Nothing here opens the weights."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.layers.model import Model
from aftermap.layers.reading.own_tags import tagged_legend
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import MODEL

CARD_FILE = "model-card.json"
USUAL_WEIGHTS = "model.onnx"
# In a mask that a model made: the model's name.
MODEL_TAG = "AFTERMAP_MODEL"
# No folder, so that a card cannot point away from its own.
PLAIN_FILE_NAME = re.compile(r"\w[\w .+-]*")


def card_in(path: Path) -> Path:
    """The card of the model that `path` stands for: its folder, its card or its weights."""
    card = (path if path.is_dir() else path.parent) / CARD_FILE
    if not card.is_file() or not (path.is_dir() or path in model_files(card)):
        raise InputError(f"{path}: is not a model. A model is a folder with {CARD_FILE} and the weights that it names.")
    return card


def model_files(card: Path) -> list[Path]:
    """The card, its weights, and the file in which an ONNX export may keep its tensors."""
    try:
        weights = _weights(card, _document(card))
    except InputError:
        return [card]
    return [card, *filter(Path.is_file, (weights, tensor_file(weights)))]


def tensor_file(weights: Path) -> Path:
    return weights.with_name(f"{weights.name}.data")


def read_model(source: Source) -> Model:
    card = Path(source.path)
    if source.role not in (None, MODEL):
        raise InputError(f"{card}: is a model's card, so it cannot be the {source.role} layer.")
    document = _document(card)
    if not (weights := _weights(card, document)).is_file():
        raise InputError(f"{card}: its weights, {weights.name}, are not beside it.")
    bands, legend, name = document.get("bands"), document.get("legend"), document.get("name")
    return Model(
        name=source.name or (name if isinstance(name, str) and name else card.parent.name),
        role=MODEL,
        credit=source.credit,
        sources=(source,),
        folder=str(card.parent),
        document=json.dumps(document),
        bands=tuple(map(str, bands)) if isinstance(bands, list) else (),
        legend=tuple(map(str, legend.values())) if isinstance(legend, dict) else (),
    )


def _document(card: Path) -> dict[str, Any]:
    try:
        document = json.loads(card.read_bytes())
    except OSError as error:
        raise InputError(f"{card}: cannot be read: {error.strerror or error}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{card}: is not valid JSON: {error}") from error
    if not isinstance(document, dict):
        raise InputError(f"{card}: must hold one object with named fields.")
    return document


def _weights(card: Path, document: dict[str, Any]) -> Path:
    name = document.get("weights", USUAL_WEIGHTS)
    if not isinstance(name, str) or not PLAIN_FILE_NAME.fullmatch(name):
        raise InputError(f"{card}: weights is the name of a file beside the card, without a folder.")
    return card.with_name(name)


def legend_of_model_mask(tags: Mapping[str, str]) -> dict[str, str]:
    """The legend in a mask that a model made, as a user would state it; empty for any other file."""
    return {str(value): name for value, name in tagged_legend(tags).items()} if MODEL_TAG in tags else {}
