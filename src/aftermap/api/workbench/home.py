"""The folder that a workbench keeps, and what the user has decided in it."""

import re
import shutil
import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from aftermap.api.workbench.replies import Mark
from aftermap.api.workbench.requests import Grade
from aftermap.core.errors import InputError
from aftermap.core.files import hash_json, write_json
from aftermap.layers.source import Source
from aftermap.plans.stored import parse_document, read_document

_Stored = TypeVar("_Stored", bound=BaseModel)
_LOCK_FILE = ".workbench.lock"


class NotFoundError(InputError):
    """No file, layer, map, mark or run has this name."""


class TooLargeError(InputError):
    """An upload passes a limit."""


class Stated(BaseModel):
    """A corrected layer. The path of an upload is relative to the uploads, so that the folder can move."""

    path: str
    part: str | None = None
    role: str | None = None
    date: str | None = None
    pixel_size_m: float | None = None
    # Of graded buildings: the footprints that they stand in for.
    replaces: str | None = None


class Decisions(BaseModel):
    format: Literal[1] = 1
    layers: dict[str, Stated] = {}
    marks: list[Mark] = []


class StoredLabels(BaseModel):
    format: Literal[1] = 1
    labels: dict[str, Grade] = {}


@dataclass(frozen=True)
class Home:
    folder: Path

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @property
    def maps(self) -> Path:
        return self.folder / "maps"

    @property
    def runs(self) -> Path:
        return self.folder / "runs"

    @property
    def scratch(self) -> Path:
        return self.folder / ".unfinished"

    @property
    def decisions(self) -> Path:
        return self.folder / "workbench.json"

    def labels(self, key: str) -> Path:
        return self.folder / "labels" / f"{key}.json"

    def short(self, path: Path | str) -> str:
        path = Path(path)
        return path.relative_to(self.uploads).as_posix() if path.is_relative_to(self.uploads) else str(path)

    def layer_id(self, path: Path | str, part: str | None) -> str:
        return hash_json([self.short(path), part])[:16]

    def claim(self) -> sqlite3.Connection:
        """Held until it is closed or the process ends. SQLite's lock works on every system."""
        try:
            ours = any(path.exists() for path in (self.folder / _LOCK_FILE, self.decisions))
            if not ours and any(self.folder.glob("[!.]*")):
                raise InputError(f"--home {self.folder}: holds other files. Give a new or empty folder.")
            self.folder.mkdir(parents=True, exist_ok=True)
            lock = sqlite3.connect(self.folder / _LOCK_FILE, timeout=0, check_same_thread=False)
            try:
                lock.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError:
                lock.close()
                raise InputError(f"{self.folder}: another workbench is using it. Stop that, or give --home.") from None
            shutil.rmtree(self.scratch, ignore_errors=True)
            for folder in (self.uploads, self.maps, self.runs, self.scratch):
                folder.mkdir(exist_ok=True)
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"--home {self.folder}: cannot be written: {error}") from error
        return lock


@dataclass(frozen=True, kw_only=True)
class Setup:
    """All that a worker process needs to read the event as it stands."""

    home: Home
    paths: tuple[Path, ...] = ()
    stated: tuple[Source, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None
    # How grading describes a building: auto, dinov2 or plain.
    features: str = "auto"
    decisions: Decisions = field(default_factory=Decisions)

    @property
    def roots(self) -> list[Path]:
        return [*self.paths, *(Path(source.path) for source in self.stated), self.home.uploads]

    def plain(self, message: str) -> str:
        """Uploads go by their own names."""
        return re.sub(re.escape(str(self.home.uploads)) + r"[/\\]", "", message)


def recall(kind: type[_Stored], path: Path) -> _Stored:
    return parse_document(kind, read_document(path), str(path)) if path.exists() else kind()


def keep(document: BaseModel, path: Path) -> None:
    write_json(path, document.model_dump(mode="json"))


def stamp(path: Path) -> list[int] | None:
    """It differs once the file is changed or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]


def files_under(root: Path) -> list[Path]:
    """Without hidden ones."""
    if not root.is_dir():
        return [root]
    found = (path for path in root.rglob("*") if not any(x.startswith(".") for x in path.relative_to(root).parts))
    return sorted(path for path in found if path.is_file())
