"""What the tools of one question may read and write."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from aftermap.core.errors import InputError
from aftermap.layers.confinement.fence import Fence, RefusedError
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.source import Source
from aftermap.llm.model import Model

_Loaded = TypeVar("_Loaded")
_KEPT_FILES = 16
# Read by our own code, which follows no reference in them.
_NOT_FOR_GDAL = (".graphml", ".json")


class MissingFileError(InputError):
    """A path that may be read names no file."""


@dataclass(eq=False)
class Space:
    # Where results go. They may be read back.
    folder: Path
    # The files and folders that may be read besides.
    readable: Iterable[Path] = ()
    checkpoints: Path | None = None
    # Opens the model of `model.summarize`.
    summarizer: Callable[[], Model] | None = None
    _kept: dict[tuple[Any, ...], Any] = field(default_factory=dict)
    _judged: dict[str, tuple[Path, tuple[int, ...]]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.folder = self.folder.absolute()
        self.readable = tuple(path.absolute() for path in self.readable)

    @cached_property
    def _fence(self) -> Fence:
        return Fence.around([self.folder, *self.readable])

    def read(self, given: str | None) -> Path:
        """The file that an argument names. Raises InputError if it is missing, or may not be read."""
        if not given or not isinstance(given, str):
            raise InputError(f"A path is needed, not {given!r}.")
        # A loop names one file thousands of times. While the name leads to that very file, it is not judged again.
        if (known := self._judged.get(given)) and known[1] == _identity(known[0]):
            return known[0]
        path = Path(given).absolute()
        self._fence.check(path)
        if not path.is_file():
            raise MissingFileError(f"{given}: there is no such file.")
        if path.suffix.lower() not in _NOT_FOR_GDAL:
            self.kept(path, self._vet)
        if (identity := _identity(path)) and Path(given).is_absolute():
            self._judged[given] = path, identity
        return path

    def kept(self, path: Path, load: Callable[[Path], _Loaded]) -> _Loaded:
        """`load(path)`, done once while the file is unchanged. The caller must not change what it gets."""
        status = path.stat()
        key = (path, load, status.st_ino, status.st_mtime_ns, status.st_size)
        loaded = self._kept.pop(key) if key in self._kept else load(path)
        self._kept[key] = loaded
        while len(self._kept) > 2 * _KEPT_FILES:
            del self._kept[next(iter(self._kept))]
        return loaded

    def keep(self, path: Path, load: Callable[[Path], _Loaded], loaded: _Loaded) -> None:
        """Tell `kept` what `load` would make of a file that was just written."""
        status = path.stat()
        self._kept[path, load, status.st_ino, status.st_mtime_ns, status.st_size] = loaded
        self.kept(path, load)

    def write(self, name: str, out_path: str | None = None) -> Path:
        """Where to write `name`, or the caller's `out_path`, which is taken from the folder if it is relative."""
        path = self.folder / (out_path or name)
        if not Fence.around([self.folder]).holds(path) or Path(os.path.normpath(path)) == self.folder:
            raise RefusedError(out_path or name, f"results are written only under {self.folder}")
        path.parent.mkdir(parents=True, exist_ok=True)
        # Published names ignore content, so a file may be replaced within one tick of the clock.
        self._kept = {key: value for key, value in self._kept.items() if key[0] != path}
        self._judged.clear()
        return path

    def _vet(self, path: Path) -> None:
        Vetting(self._fence).check(Source(path=str(path)))


def _identity(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_ctime_ns, status.st_mtime_ns, status.st_size
