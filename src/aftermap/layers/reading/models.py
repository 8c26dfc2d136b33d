"""A model's card, and the weights that it names. Nothing here opens the weights.

A published checkpoint has no card beside it, so the file itself stands for its card.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.layers.model import Model
from aftermap.layers.reading.own_tags import tagged_legend
from aftermap.layers.reading.published_models import PUBLISHED_CARDS
from aftermap.layers.source import Source
from aftermap.layers.vocabulary import MODEL

CARD_FILE = "model-card.json"
USUAL_WEIGHTS = "model.onnx"
# In a mask that a model made: the model's name.
MODEL_TAG = "AFTERMAP_MODEL"
# No folder, so that a card cannot point away from its own.
PLAIN_FILE_NAME = re.compile(r"\w[\w .+-]*")


def is_card(path: Path) -> bool:
    return path.name == CARD_FILE or path.name in PUBLISHED_CARDS


def card_place(path: Path) -> Path:
    """Where the card of `path` would be. A user's own card comes before ours. This reads no file."""
    own = (path if path.is_dir() else path.parent) / CARD_FILE
    return path if path.name in PUBLISHED_CARDS and not path.is_dir() and not own.exists() else own


def card_in(path: Path) -> Path:
    """The card of the model that `path` stands for: its folder, its card or its weights."""
    card = card_place(path)
    if card.is_file() and (path.is_dir() or path in model_files(card)):
        return card
    if path.name in PUBLISHED_CARDS and path.is_file():
        return path
    raise InputError(f"{path}: is not a model. A model is a folder with {CARD_FILE} and the weights that it names.")


def model_files(card: Path) -> list[Path]:
    """The card, its weights, and the file in which an ONNX export may keep its tensors."""
    try:
        weights = _weights(card, _document(card))
    except InputError:
        return [card]
    return list(dict.fromkeys([card, *filter(Path.is_file, (weights, tensor_file(weights)))]))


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
    if card.name in PUBLISHED_CARDS:
        return PUBLISHED_CARDS[card.name]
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
