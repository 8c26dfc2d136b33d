"""A run's folder: held by one runner at a time, and resumed only as it was begun."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.files import hash_json, write_json
from aftermap.core.locks import lock
from aftermap.core.version import __version__
from aftermap.plans.stored import read_document

RUN_FILE = "run.json"
_LOCK_FILE = ".lock"
_FORMAT = 1
_LONGEST_NAME = 180


@contextmanager
def claimed(folder: Path, settings: Mapping[str, Any], *, resume: bool, flag: str = "--run-name") -> Iterator[None]:
    """`settings` are what decides the answers, as JSON without secrets. Records made under others must not mix in."""
    if not resume and folder.is_dir() and any(each.name != _LOCK_FILE for each in folder.iterdir()):
        raise InputError(f"{folder}: holds a run already. Go on with --resume, or choose another {flag}.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stream = (folder / _LOCK_FILE).open("ab")
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from error
    with stream:
        if lock(stream) is False:
            raise InputError(f"{folder}: another run is writing there.")
        if (path := folder / RUN_FILE).exists():
            _check_same(path, settings, flag)
        else:
            write_json(path, {"format": _FORMAT, "aftermap": __version__, "settings": dict(settings)})
        yield


def file_name(text: str) -> str:
    """The text itself, if every system takes it as one file's name; else a likeness that no other text has."""
    safe = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.|[. ]$', "_", text).encode(errors="replace")[:_LONGEST_NAME]
    name = safe.decode(errors="ignore")
    return name if name and name == text else f"{name}_{hash_json(text)[:8]}"


def _check_same(path: Path, settings: Mapping[str, Any], flag: str) -> None:
    document = read_document(path)
    if document.get("format") != _FORMAT or not isinstance(begun := document.get("settings"), dict):
        raise InputError(f"{path}: is not a run file of format {_FORMAT}. A later Aftermap may have written it.")
    for name, value in settings.items():
        if begun.get(name, value) != value:
            raise InputError(f"{path.parent}: was begun with {name} {begun[name]}, not {value}. Choose another {flag}.")
