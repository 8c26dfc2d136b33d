"""The files that a gold trajectory names, as they are called on this machine."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

_FILE = re.compile(r"[^\n\0]{1,1000}\.(png|tiff?|jpe?g|bmp|webp|geojson|json|shp|graphml|csv)", re.IGNORECASE)


def is_file_name(value: Any) -> bool:
    return isinstance(value, str) and bool(_FILE.fullmatch(value))


def pieces(path: str) -> list[str]:
    """Of a path from any system, without those that could lead out of a folder."""
    return [piece for piece in re.split(r"[/\\]", path) if piece not in ("", ".", "..") and ":" not in piece]


def file_names_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from file_names_in(each)
    elif is_file_name(value):
        yield value


@dataclass
class Paths:
    # Where this task's results are written.
    folder: Path
    inputs: Sequence[Path]
    # The folders in which recorded files are looked for.
    places: Sequence[Path]
    # A recorded result, by path and by bare name, to ours. Names hash absolute paths, so they cannot be matched.
    results: dict[str, str] = field(default_factory=dict)

    def local(self, recorded: str) -> str | None:
        if Path(recorded).is_relative_to(self.folder):
            return recorded
        return self.results.get(recorded) or self.shipped(recorded)

    def shipped(self, recorded: str) -> str | None:
        """The file whose path ends most like the recorded one. The recorded path itself is never opened."""
        parts = pieces(recorded)
        for start in range(len(parts)):
            tail = tuple(parts[start:])
            matching = [path for path in self.inputs if path.parts[-len(tail) :] == tail]
            for path in (*matching[: len(matching) == 1], *(place.joinpath(*tail) for place in self.places)):
                # Unlike Path.is_file, this does not raise for a name that is too long.
                if os.path.isfile(path):  # noqa: PTH113
                    return str(path)
        return None

    def translated(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.translated(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.translated(each) for each in value]
        return (self.local(value) or value) if is_file_name(value) else value

    def pair(self, recorded: str, ours: str) -> None:
        self.results[recorded] = self.results[pieces(recorded)[-1]] = ours

    def learn(self, recorded: Any, ours: Any) -> None:
        """Pairs the files that two observations name at the same place, however else they differ."""
        if isinstance(recorded, dict) and isinstance(ours, dict):
            for key in recorded.keys() & ours.keys():
                self.learn(recorded[key], ours[key])
        elif isinstance(recorded, list) and isinstance(ours, list) and len(recorded) == len(ours):
            for both in zip(recorded, ours, strict=True):
                self.learn(*both)
        elif is_file_name(recorded) and self._is_result(ours) and pieces(recorded):
            self.pair(recorded, ours)

    def same_file(self, recorded: str, ours: str) -> bool:
        return is_file_name(recorded) and (self._is_result(ours) or self.local(recorded) == ours)

    def _is_result(self, ours: Any) -> bool:
        return is_file_name(ours) and Path(ours).is_relative_to(self.folder)
