"""Receiving files: under safe names, within limits, and whole or not at all."""

import re
import shutil
import threading
import unicodedata
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from aftermap.api.workbench.home import Home, NotFoundError, TooLargeError, files_under
from aftermap.core.errors import InputError
from aftermap.layers.reading.formats import is_sidecar

_DEEPEST, _LONGEST_BYTES = 6, 200
# Signs that a system or GDAL gives a meaning to, and the names of Windows devices.
_UNSAFE = re.compile(r'[\\<>:"|?*{}]|^[.~ ]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)
_SPARE_BYTES = 2**28


@dataclass(frozen=True)
class Limits:
    file_bytes: int = 4 * 2**30
    total_bytes: int = 32 * 2**30
    files: int = 1000


class Uploads:
    """`before_change` is called before a file that a run may be reading changes."""

    def __init__(self, home: Home, limits: Limits, before_change: Callable[[], None]) -> None:
        self._home, self.limits, self._before_change = home, limits, before_change
        self._lock = threading.Lock()
        # The bytes so far of each upload under way.
        self._arriving: dict[Path, int] = {}

    @contextmanager
    def receiving(self, name: str, declared_bytes: int = 0) -> Iterator[Callable[[bytes], None]]:
        target, partial = self._path(name), self._home.scratch / uuid.uuid4().hex
        room = self._room(name, target)

        def check(size: int) -> None:
            self._arriving[partial] = size
            if size > self.limits.file_bytes:
                raise TooLargeError(
                    f"{name}: is over the limit of {self.limits.file_bytes / 2**20:,.0f} MB for an upload. "
                    "Give its path to `aftermap serve` instead."
                )
            if sum(list(self._arriving.values())) > room:
                raise TooLargeError(f"{name}: there is no room left for uploads. Remove some files.")

        def write(chunk: bytes) -> None:
            check(stream.tell() + len(chunk))
            stream.write(chunk)

        try:
            check(declared_bytes)
            with partial.open("wb") as stream:
                yield write
            self._check_unpacked_size(name, partial)
            with self._lock:
                self._room(name, target)
                if target.exists() or (is_sidecar(target) and self._named_alike(target)):
                    self._before_change()
                target.parent.mkdir(parents=True, exist_ok=True)
                partial.replace(target)
        except OSError as error:
            raise InputError(f"{name}: cannot be stored: {error.strerror or error}") from error
        finally:
            self._arriving.pop(partial, None)
            partial.unlink(missing_ok=True)

    def remove(self, name: str) -> Path:
        path = self._path(name)
        with self._lock:
            if not path.is_file():
                raise NotFoundError(f"{name}: there is no such upload.")
            self._before_change()
            others = self._named_alike(path)
            # Sidecars stay if another file of the same name may own them.
            alone = not is_sidecar(path) and (path.suffix.lower() == ".shp" or all(map(is_sidecar, others)))
            for file in (path, *filter(is_sidecar, others if alone else ())):
                file.unlink()
            with suppress(OSError):
                for folder in path.relative_to(self._home.uploads).parents[:-1]:
                    (self._home.uploads / folder).rmdir()
        return path

    def _path(self, name: str) -> Path:
        parts = unicodedata.normalize("NFC", name).split("/")
        if len(parts) > _DEEPEST or not all(map(_is_safe, parts)):
            raise InputError(
                f'{name!r}: cannot be used as a file name. Rename it: no leading dot, none of \\ < > : " | ? * {{ }}, '
                f"at most {_LONGEST_BYTES} bytes, and at most {_DEEPEST - 1} folders deep."
            )
        return self._home.uploads.joinpath(*parts)

    def _room(self, name: str, target: Path) -> int:
        sizes = []
        for path in files_under(self._home.uploads):
            with suppress(FileNotFoundError):
                sizes += [path.stat().st_size] if path != target else []
        if len(sizes) >= self.limits.files:
            raise TooLargeError(f"{name}: there are {self.limits.files:,} uploads already. Remove some.")
        return min(self.limits.total_bytes - sum(sizes), shutil.disk_usage(self._home.folder).free - _SPARE_BYTES)

    def _named_alike(self, path: Path) -> list[Path]:
        """Its sidecars and namesakes; of a sidecar, those of its file."""
        stem = path.name.partition(".")[0] if is_sidecar(path) else path.stem
        beside = path.parent.iterdir() if path.parent.is_dir() else ()
        alike = [x for x in beside if x != path and x.name.casefold().startswith(f"{stem.casefold()}.")]
        return alike if is_sidecar(path) else [x for x in alike if x.stem == stem or x.name.startswith(f"{path.name}.")]

    def _check_unpacked_size(self, name: str, path: Path) -> None:
        # The reader reports a damaged archive.
        with suppress(zipfile.BadZipFile, NotImplementedError, ValueError), zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > self.limits.file_bytes:
                raise TooLargeError(f"{name}: unpacks to more than the limit for an upload.")


def _is_safe(part: str) -> bool:
    printable = not any(unicodedata.category(sign) in ("Cc", "Cs") for sign in part)
    return printable and 0 < len(part.encode()) <= _LONGEST_BYTES and not _UNSAFE.search(part)
