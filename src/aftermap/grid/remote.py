"""A Dask worker's own side: it makes sure that it has the run's code and files, then calls what it was sent."""

import hashlib
import os
import pickle
import socket
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from aftermap.core.build import source_hash
from aftermap.core.errors import InputError
from aftermap.core.version import __version__
from aftermap.grid.threads import as_mapped

_SAMPLES, _SAMPLE_BYTES = 16, 4096
_KEPT_FUNCTIONS = 4
_functions: dict[str, Callable[[Any], Any]] = {}
_unpacking = Lock()


class UnfitWorkerError(InputError):
    """A worker lacks the run's code or its files."""


def build() -> str:
    return f"{__version__} (build {source_hash()[:8]})"


def stamps_of(paths: Iterable[str]) -> dict[str, str]:
    """Of those that exist. A file's size and samples of it tell it from another that a machine has at the same path."""
    stamps = {}
    for path in paths:
        with suppress(OSError, ValueError):
            if (place := Path(path)).is_dir():
                stamps[path] = "folder"
            elif place.is_file():
                stamps[path] = _sampled(place)
    return stamps


def call(
    wanted: str, name: str, function: tuple[bytes, Mapping[str, str]], item: tuple[bytes, Mapping[str, str]]
) -> bytes:
    """The function and the item are each a pickle, with the stamps of its files."""
    if wanted != build():
        raise UnfitWorkerError(other_build(socket.gethostname(), build(), wanted))
    with _unpacking:
        if name not in _functions:
            _functions[name] = _unpacked(*function)
            if len(_functions) > _KEPT_FUNCTIONS:
                del _functions[next(iter(_functions))]
        unpacked = _functions[name]
    return pickle.dumps(as_mapped(unpacked, _unpacked(*item)), protocol=pickle.HIGHEST_PROTOCOL)


def other_build(worker: str, theirs: str | None, ours: str) -> str:
    has = f"Aftermap {theirs}" if theirs else "no Aftermap that can work on a cluster"
    return f"--scheduler: the worker {worker} has {has}, but this is {ours}. Install the same there, and restart it."


def _unpacked(pickled: bytes, stamps: Mapping[str, str]) -> Any:
    here = stamps_of(stamps)
    for path, stamp in sorted(stamps.items()):
        if here.get(path) != stamp:
            fault = "has another file at this path" if path in here else "cannot read it"
            raise UnfitWorkerError(
                f"{path}: a worker on {socket.gethostname()} {fault}. With --scheduler, every worker must see the "
                "inputs and the cache (AFTERMAP_CACHE), and a benchmark's run folder, at the same paths as here."
            )
    return pickle.loads(pickled)


def _sampled(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:
        size = stream.seek(0, os.SEEK_END)
        for number in range(_SAMPLES):
            stream.seek(max(size - _SAMPLE_BYTES, 0) * number // (_SAMPLES - 1))
            digest.update(stream.read(_SAMPLE_BYTES))
    return f"{size} {digest.hexdigest()}"
