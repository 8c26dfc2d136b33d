"""What a call may read: the files that its handles declare, never a private one, and nothing outside a strict root."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from aftermap.benchmarks.geodisaster.handles import Entry, Refusal
from aftermap.core.errors import InputError
from aftermap.layers.confinement.fence import Fence
from aftermap.layers.confinement.vetting import Vetting
from aftermap.layers.source import Source

_PRIVATE_FOLDERS = {"gt", "ground_truth", "hidden", "trajectories"}
_PRIVATE_WORDS = re.compile(
    r"hidden_gt|gt_report|ground_truth|expected_(final_)?answer|canonical_answer|selected_routes\.json", re.IGNORECASE
)


def _segments(path: str) -> list[str]:
    return re.split(r"[/\\]", path)


def is_private(path: str, label: str = "") -> bool:
    hidden = not _PRIVATE_FOLDERS.isdisjoint(_segments(path.lower()))
    return hidden or bool(_PRIVATE_WORDS.search(f"{path}\n{label}"))


def _is_entry(value: Any) -> bool:
    return isinstance(value, Mapping) and "path" in value and "exists" in value


def _is_private_entry(value: Any) -> bool:
    return _is_entry(value) and is_private(str(value["path"]), str(value.get("label") or ""))


def without_private(value: Any) -> Any:
    """A copy of a card, or of cards by handle, that does not mention a private file."""
    if isinstance(value, Mapping):
        return {key: without_private(each) for key, each in value.items() if not _is_private_entry(each)}
    if isinstance(value, list | tuple):
        return [without_private(each) for each in value if not _is_private_entry(each)]
    return value


def entries_in(paths: Any) -> Iterator[Entry]:
    """Every path entry, private or not, however it is nested."""
    if _is_entry(paths) and paths["path"]:
        yield Entry(str(paths["path"]), str(paths.get("label") or ""), paths)
    if isinstance(paths, Mapping | list | tuple):
        for each in paths.values() if isinstance(paths, Mapping) else paths:
            yield from entries_in(each)


class DataRoot:
    """Turns declared paths into files. Unless it is strict, the working folder and those above it are tried too."""

    def __init__(self, root: Path, strict: bool) -> None:
        self._root, self._strict = root.expanduser().resolve(), strict
        self._fence = Fence.around([self._root])
        self._vetted: set[Path] = set()

    def locate(self, declared: str) -> Path:
        """Where the file would be. Raises Refusal, without a look at what lies outside."""
        path = self._root / declared
        if "\0" in declared or (self._strict and (".." in _segments(declared) or not self._fence.holds(path))):
            raise Refusal(f"{declared} is, or leads, outside the data root")
        if not self._strict:
            tried = (base / declared for base in (self._root, Path.cwd(), *Path.cwd().parents))
            path = next(filter(os.path.exists, tried), path)
        real, home = Path(os.path.realpath(path)), self._fence.real[0]
        # A link may give gold a harmless name. The records, which no tool reads, are all JSON Lines.
        if real.suffix == ".jsonl" or is_private(
            str(real.relative_to(home)) if real.is_relative_to(home) else real.name
        ):
            raise Refusal(f"{declared} leads to a private file")
        return path

    def open(self, declared: str) -> Path:
        path = self.locate(declared)
        if not path.is_file():
            raise Refusal(f"the declared file {declared} is missing", "missing_dependency")
        if path not in self._vetted:
            fence = self._fence if self._strict else Fence.around([path.parent, path.resolve().parent])
            try:
                Vetting(fence).check(Source(path=str(path)))
                if path.suffix.lower() == ".vrt":
                    raise InputError(f"{path} is a mosaic of files that are not declared")
            except InputError as error:
                raise Refusal(str(error).replace(str(path), declared)) from error
            self._vetted.add(path)
        return path


class ScopedFiles:
    """The `Files` of one call."""

    def __init__(self, root: DataRoot, declared: Iterable[Entry], folder: Path, handle: str) -> None:
        self._root, self._folder, self._handle = root, folder, handle
        self._declared = {entry.path for entry in declared}
        self.read: list[str] = []

    def exists(self, entry: Entry | str) -> bool:
        return (path := self.place(entry)) is not None and path.exists()

    def place(self, entry: Entry | str) -> Path | None:
        """For a file's size or kind, not its content. None for what may not be read."""
        name = _name(entry)
        try:
            return self._root.locate(name) if name in self._declared else None
        except Refusal:
            return None

    def open(self, entry: Entry | str) -> Path:
        name = _name(entry)
        if name not in self._declared:
            raise Refusal(f"{name} is not declared by the inputs of this call", "missing_dependency")
        path = self._root.open(name)
        if name not in self.read:
            self.read.append(name)
        return path

    def artifact(self, name: str) -> Path:
        # A folder for each handle, so that a second map does not replace the first.
        folder = self._folder / self._handle
        folder.mkdir(parents=True, exist_ok=True)
        return folder / Path(name).name


def _name(entry: Entry | str) -> str:
    return entry if isinstance(entry, str) else entry.path
