"""Results kept under the hash of what made them. Anything missing or damaged is simply computed again."""

import hashlib
import os
import tempfile
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import platformdirs
import pyproj
import shapely

from aftermap.core.errors import InputError
from aftermap.core.files import atomic_path, hash_file, hash_json
from aftermap.plans import codec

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
        stated = os.environ.get("AFTERMAP_CACHE")
        folder = Path(stated).expanduser().absolute() if stated else platformdirs.user_cache_path("aftermap", False)
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if stated:
                raise InputError(f"{folder}: cannot hold the cache (AFTERMAP_CACHE): {error.strerror}") from error
            folder = Path(tempfile.mkdtemp(prefix="aftermap-cache-"))
        return cls(folder)

    def get(self, key: str) -> Any | None:
        try:
            value, files = codec.load(self._entry(key))
            return value if all(self.hash_of(Path(path)) == digest for path, digest in files.items()) else None
        except Exception:  # Whatever is wrong with an entry, the remedy is the same.
            return None

    def put(self, key: str, value: Any, *, folder: Path | None = None) -> None:
        """`folder` holds files that the value refers to. A cache that cannot be written only costs time."""
        files = {str(path): hash_file(path) for path in folder.iterdir()} if folder and folder.is_dir() else {}
        with suppress(InputError), atomic_path(self._entry(key)) as unfinished, unfinished.open("wb") as stream:
            codec.save((value, files), stream)

    def new_folder(self, key: str) -> Path:
        """For the files of one attempt at an entry, so that two runs never write the same file."""
        return self.folder / "files" / f"{key[:16]}-{uuid.uuid4().hex[:8]}"

    def hash_of(self, path: Path) -> str:
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from error
        if status.st_size < _ALWAYS_HASHED_BYTES or time.time() - status.st_mtime < _SETTLED_SECONDS:
            return hash_file(path)
        key = hash_json([str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino])
        if (digest := self.get(key)) is None:
            self.put(key, digest := hash_file(path))
        return digest

    def _entry(self, key: str) -> Path:
        return self.folder / "entries" / f"{hash_json([key, _code_fingerprint()])[:40]}.npz"


@cache
def _code_fingerprint() -> str:
    """A result is reused only by the code and libraries that made it."""
    digest = hashlib.sha256(" ".join(library.__version__ for library in (np, pd, pyproj, shapely)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
