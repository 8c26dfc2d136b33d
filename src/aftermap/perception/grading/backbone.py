"""Features of crops from a pretrained DINOv2, kept on disk under the hash of each crop."""

import hashlib
import sqlite3
from contextlib import closing, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aftermap.core.arrays import Bools, Floats
from aftermap.core.errors import AftermapError

MODEL = "facebook/dinov2-small"
_PATCH, _PATCHES, _WIDTH = 14, 6, 384
CROP_PX = _PATCH * _PATCHES
# What is kept of each crop: the class token, then means over the footprint and around it, at two depths.
PARTS = ("whole", "roof", "around", "roof_texture", "around_texture")
_TEXTURE_LAYER = 6
_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_BATCH = 32
# Raise it when the same crop would give other features.
_RECIPE = 1


class NoBackboneError(AftermapError):
    """The pretrained model cannot be had here."""


def embed(pixels: NDArray[np.uint8], inside: Bools, folder: Path | None) -> Floats:
    """An array of (crop, part, feature). torch is not even imported if every crop is in the cache in `folder`."""
    keys = [hashlib.sha256(a.tobytes() + b.tobytes()).digest() for a, b in zip(pixels, inside, strict=True)]
    store = folder and folder / f"{MODEL.replace('/', '-')}-{_RECIPE}.sqlite"
    features = _recall(store, keys)
    missing = np.flatnonzero(np.isnan(features[:, 0, 0]))
    for start in range(0, len(missing), _BATCH):
        batch = missing[start : start + _BATCH]
        features[batch] = _compute(pixels[batch], inside[batch])
        _remember(store, [(keys[at], features[at].tobytes()) for at in batch])
    return features


def _compute(pixels: NDArray[np.uint8], inside: Bools) -> Floats:
    model = _model()
    import torch

    scaled = ((pixels / 255 - _MEAN) / _DEVIATION).astype(np.float32).transpose(0, 3, 1, 2)
    with torch.inference_mode():
        output = model(pixel_values=torch.from_numpy(scaled), output_hidden_states=True)
        last, middle = output.last_hidden_state.numpy(), model.layernorm(output.hidden_states[_TEXTURE_LAYER]).numpy()
    roof = inside.reshape(-1, _PATCHES, _PATCH, _PATCHES, _PATCH).mean(axis=(2, 4)).reshape(len(inside), 1, -1)
    weights = np.concatenate([roof, 1 - roof], axis=1) + 1e-6
    weights /= weights.sum(axis=2, keepdims=True)
    return np.concatenate([last[:, :1], weights @ last[:, 1:], weights @ middle[:, 1:]], axis=1)


@cache
def _model() -> Any:
    if not (find_spec("torch") and find_spec("transformers")):
        raise NoBackboneError(f"{MODEL} needs torch and transformers: pip install 'aftermap[vision]'.")
    from transformers import AutoModel
    from transformers.utils import logging

    logging.disable_progress_bar()
    with suppress(OSError):
        return AutoModel.from_pretrained(MODEL, local_files_only=True).eval()
    try:
        return AutoModel.from_pretrained(MODEL).eval()
    except Exception as error:  # The hub's client has many ways to say that there is no network.
        raise NoBackboneError(f"{MODEL} could not be downloaded ({type(error).__name__}).") from error


def _recall(store: Path | None, keys: list[bytes]) -> Floats:
    """NaN for a crop that is not there. A damaged or locked cache only costs time."""
    features = np.full((len(keys), len(PARTS), _WIDTH), np.nan, np.float16)
    if store and store.exists():
        with suppress(sqlite3.Error, ValueError), closing(sqlite3.connect(store)) as database:
            for at, key in enumerate(keys):
                if row := database.execute("SELECT value FROM features WHERE key = ?", (key,)).fetchone():
                    features[at] = np.frombuffer(row[0], np.float16).reshape(len(PARTS), _WIDTH)
    return features


def _remember(store: Path | None, rows: list[tuple[bytes, bytes]]) -> None:
    if store:
        with suppress(sqlite3.Error, OSError):
            store.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(store)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS features (key BLOB PRIMARY KEY, value BLOB)")
                database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", rows)
