"""Weights to a network that can be called, loaded once in each process."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from aftermap.core.errors import AftermapError, InputError
from aftermap.core.files import hash_file
from aftermap.layers.reading.formats import read_bytes
from aftermap.layers.reading.models import tensor_file
from aftermap.perception.segmentation.card import ModelCard
from aftermap.perception.segmentation.preprocessing import Stack
from aftermap.perception.segmentation.windows import Network

_TRUSTED = "AFTERMAP_TRUSTED_WEIGHTS"
# Named one by one: onnxruntime also lists providers that call a remote service.
_PROVIDERS = ("CUDAExecutionProvider", "MIGraphXExecutionProvider", "DmlExecutionProvider", "CPUExecutionProvider")
_INPUT_TYPES = {"tensor(float16)": np.float16, "tensor(double)": np.float64}
_trusting: ContextVar[bool] = ContextVar("trusting", default=False)
_loading = Lock()


@contextmanager
def trusting(trusted: bool) -> Iterator[None]:
    """The user's word that weights may run code. It is no argument of a tool, so no plan or agent can give it."""
    token = _trusting.set(trusted)
    try:
        yield
    finally:
        _trusting.reset(token)


def require_trust(folder: Path, card: ModelCard) -> None:
    path = folder / card.weights
    if path.suffix.lower() == ".onnx" or card.architecture:
        return
    if path.suffix.lower() == ".safetensors":
        raise InputError(f"{path}: holds bare tensors, so its card must name their architecture.")
    if not _trusting.get() and (digest := hash_file(path)) not in os.environ.get(_TRUSTED, "").lower().split(","):
        raise InputError(
            f"{path}: its card names no architecture, so it would be loaded as a torch program, which can run any "
            f"code. If you trust its maker, give --trust-model to `map segment`, or set {_TRUSTED}={digest}."
        )


def load_network(folder: Path, card: ModelCard, *, trusted: bool = False) -> Network:
    """`trusted` says that `require_trust` has passed already, perhaps in another process."""
    path = folder / card.weights
    if not path.is_file():
        raise InputError(f"{path}: no such file, though the card of {card.name} names it.")
    if not trusted:
        require_trust(folder, card)
    states = [file.stat() for file in (path, tensor_file(path)) if file.is_file()]
    stamps = tuple((state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino) for state in states)
    with _loading:
        return _loaded(path.absolute(), card.model_dump_json(), stamps)


# Enough for all of DORA's models.
@lru_cache(maxsize=16)
def _loaded(path: Path, card_json: str, _stamps: object) -> Network:
    card = ModelCard.model_validate_json(card_json)
    with _blaming(path, "cannot be loaded"):
        if path.suffix.lower() == ".onnx":
            forward = _onnx_network(path, card)
        else:
            from aftermap.perception.segmentation.torch_weights import torch_network

            forward = torch_network(path, card)

    def network(window: Stack) -> Stack:
        with _blaming(path, f"failed on a window of {window.shape}"):
            scores = np.asarray(forward(window[None]))
        if scores.ndim not in (3, 4) or len(scores) != 1 or scores.dtype.kind != "f":
            raise InputError(
                f"{path}: gives {scores.dtype} of shape {scores.shape}, not scores as (batch, classes, height, width)."
            )
        return (scores[0] if scores.ndim == 4 else scores).astype(np.float32, copy=False)

    return network


@contextmanager
def _blaming(path: Path, what: str) -> Iterator[None]:
    """The libraries' errors share no base class."""
    try:
        yield
    except (AftermapError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{path}: {what}: {' '.join(str(error).split())[:400]}") from error


def _onnx_network(path: Path, card: ModelCard) -> Network:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    threads = os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if (beside := tensor_file(path)).is_file():
        tensors = read_bytes(beside)
        options.add_external_initializers_from_files_in_memory([beside.name], [tensors], [len(tensors)])
    providers = [name for name in _PROVIDERS if name in onnxruntime.get_available_providers()]
    # A graph can name other files. It is given an empty folder, so that it reads only what the evidence hashes.
    with tempfile.TemporaryDirectory() as nothing:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", nothing)
        session = onnxruntime.InferenceSession(read_bytes(path), options, providers=providers)
    given = _only_input(session.get_inputs(), path, card)
    output, dtype = session.get_outputs()[0].name, _INPUT_TYPES.get(given.type, np.float32)
    return lambda batch: session.run([output], {given.name: batch.astype(dtype, copy=False)})[0]


def _only_input(inputs: list[Any], path: Path, card: ModelCard) -> Any:
    wanted = [1, card.channels, card.window, card.window]
    shapes = [each.shape for each in inputs]
    fits = len(shapes) == 1 and len(shapes[0]) == len(wanted)
    if not fits or any(isinstance(size, int) and size != ours for size, ours in zip(shapes[0], wanted, strict=True)):
        raise InputError(
            f"{path}: takes {' and '.join(map(str, shapes))}, but by its card it takes one input of {wanted}: "
            "batch, channels, height and width."
        )
    return inputs[0]
