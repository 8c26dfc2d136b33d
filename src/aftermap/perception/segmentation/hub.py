"""Finding a model: a folder, a published checkpoint, or a repository on the Hugging Face hub that the user names."""

import re
from contextlib import suppress
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.reading.models import CARD_FILE, card_in, tensor_file
from aftermap.layers.reading.published_models import PUBLISHED_CARDS, missing_checkpoint
from aftermap.layers.stated import absolute
from aftermap.perception.segmentation.card import ModelCard

_HUB_NAME = re.compile(r"(?P<marked>hf:)?(?P<repository>(?P<owner>\w[\w.-]*)/\w[\w.-]*)(@(?P<revision>[\w./-]+))?")


def model_path(given: str) -> Path:
    """The folder with the model's card, or a published checkpoint's file."""
    if given.strip() and (path := absolute(Path(given))).exists():
        card = card_in(path)
        return card.parent if card.name == CARD_FILE else card
    if Path(given).name in PUBLISHED_CARDS:
        raise missing_checkpoint(Path(given))
    named = _HUB_NAME.fullmatch(given)
    # A mistyped path must not become a request.
    if not named or (not named["marked"] and Path(named["owner"]).exists()):
        raise InputError(f"--model {given}: no such folder. A model on the Hugging Face hub is named hf:OWNER/NAME.")
    return _download(named["repository"], named["revision"])


def card_at(path: Path) -> ModelCard:
    """Of what `model_path` gives."""
    return ModelCard.read(path) if path.is_dir() else ModelCard.model_validate(PUBLISHED_CARDS[path.name])


def _download(repository: str, revision: str | None) -> Path:
    """Only the card and its weights, from one commit, into the hub's own cache."""
    import huggingface_hub
    from huggingface_hub.errors import EntryNotFoundError, RemoteEntryNotFoundError

    wanted = CARD_FILE
    try:
        folder = Path(huggingface_hub.hf_hub_download(repository, wanted, revision=revision)).parent
        wanted = ModelCard.read(folder).weights
        huggingface_hub.hf_hub_download(repository, wanted, revision=folder.name)
        if wanted.lower().endswith(".onnx"):
            with suppress(EntryNotFoundError):
                huggingface_hub.hf_hub_download(repository, tensor_file(Path(wanted)).name, revision=folder.name)
    except RemoteEntryNotFoundError as error:
        raise InputError(
            f"{repository}: has no {wanted}. Put its weights in a folder, write {CARD_FILE} there, and give that."
        ) from error
    except InputError:
        raise
    except Exception as error:  # The hub's client passes on the errors of its HTTP library.
        cause = " ".join(str(error).split())[:300]
        raise InputError(f"{repository}: is no folder, and cannot be fetched from the hub: {cause}") from error
    return folder
