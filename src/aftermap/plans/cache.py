"""Results kept under the hash of what made them. Anything missing or damaged is simply computed again."""

import os
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs
import pyproj
import shapely

from aftermap.core.build import source_hash
from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, hash_file, hash_json
from aftermap.plans import codec, leases, upkeep
from aftermap.plans.resuming import FinishedTiles

# Smaller files are hashed afresh every time. For larger ones, size, times and inode stand for the content.
_ALWAYS_HASHED_BYTES = 16 * 2**20
# A file changed this recently could change again without its times moving.
_SETTLED_SECONDS = 3


@dataclass(frozen=True)
class Cache:
    folder: Path

    @classmethod
    def default(cls) -> "Cache":
        """At `AFTERMAP_CACHE`, or else in the user's cache folder; a temporary one if that cannot be made."""
        upkeep.size_limit()  # A mistake in it is reported before any work.
        stated = os.environ.get("AFTERMAP_CACHE")
        folder = Path(stated).expanduser().absolute() if stated else platformdirs.user_cache_path("aftermap", False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if stated:
                raise InputError(f"{folder}: cannot hold the cache (AFTERMAP_CACHE): {error.strerror}") from error
            folder = _temporary_folder()
        return cls(folder)

    def get(self, key: str) -> Any | None:
        """The files that the value refers to are kept until this process ends."""
        try:
            value, files = codec.load(entry := self._entry(key))
            self.hold(Path(path).parent for path in files)
            if any(self.hash_of(Path(path)) != digest for path, digest in files.items()):
                return None
        except Exception:  # Whatever is wrong with an entry, the remedy is the same.
            return None
        with suppress(OSError):
            os.utime(entry)
        return value

    def put(self, key: str, value: Any, *, folder: Path | None = None) -> bool:
        """`folder` holds files that the value refers to. A cache that cannot be written only costs time."""
        own = list(folder.iterdir()) if folder and folder.is_dir() else []
        # A value may also pass on the file of an earlier step, and is worthless once that has been evicted.
        paths = {path.resolve() for path in (*own, *_step_files(value)) if path.is_file()}
        files, entry = {str(path): self.hash_of(path) for path in paths}, self._entry(key)
        try:
            if folder and own:
                (folder / upkeep.STORED).touch()
            with atomic_path(entry) as unfinished, unfinished.open("wb") as stream:
                codec.save((value, files), stream, path=entry)
                size = stream.tell() + sum(path.stat().st_size for path in own)
        except (InputError, OSError):
            return False
        upkeep.note_growth(self.folder, size)
        return True

    def new_folder(self, key: str) -> Path:
        """For the files of one attempt at an entry, so that two runs never write the same file."""
        self.hold([folder := self.folder / "files" / f"{self._entry(key).name[:16]}-{uuid.uuid4().hex[:8]}"])
        return folder

    def hold(self, paths: Iterable[Path]) -> None:
        """No run evicts these parts of the cache while this process lives."""
        leases.hold(self.folder, paths)

    def finished_tiles(self, key: str, attempt: Path) -> FinishedTiles:
        return FinishedTiles(self.folder / "tiles" / self._entry(key).stem, attempt.name, upkeep.size_limit())

    def hash_of(self, path: Path) -> str:
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        changed = max(status.st_mtime, status.st_ctime)
        if status.st_size < _ALWAYS_HASHED_BYTES or time.time() - changed < _SETTLED_SECONDS:
            return hash_file(path)
        key = hash_json([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino])
        if (digest := self.get(key)) is None:
            self.put(key, digest := hash_file(path))
        return digest

    def _entry(self, key: str) -> Path:
        return self.folder / "entries" / f"{hash_json([key, _code_fingerprint()])[:40]}.npz"


@cache
def _temporary_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix="aftermap-cache-"))


@cache
def _code_fingerprint() -> str:
    """A result is reused only by the code and libraries that made it."""
    return " ".join([source_hash(), *(library.__version__ for library in (np, pd, pyproj, shapely))])


def _step_files(value: Any) -> Iterator[Path]:
    if isinstance(value, str):
        if "files" in value and upkeep.KINDS["files"].fullmatch(Path(value).parent.name):
            yield Path(value)
    elif isinstance(value, list | tuple | Mapping):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _step_files(each)
    elif is_dataclass(value):
        # Asking for `rows` would build any geometry that is kept as coordinates.
        yield from _step_files([getattr(value, f.name) for f in fields(value) if f.init and f.name != "rows"])
