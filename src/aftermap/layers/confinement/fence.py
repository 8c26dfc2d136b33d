"""Which paths may be read."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.reading.formats import is_sidecar

OUTSIDE = "outside the paths that the server was given"


class RefusedError(InputError):
    """Reading this file would, or could, lead outside the fence."""

    def __init__(self, path: Path | str, reason: str) -> None:
        super().__init__(f"Refused {path}: {reason}.")


@dataclass(frozen=True)
class Fence:
    # Absolute, as they were given; and with their links followed once, at the start.
    given: tuple[Path, ...]
    real: tuple[Path, ...]

    @classmethod
    def around(cls, paths: Iterable[Path]) -> "Fence":
        given = tuple(dict.fromkeys(paths))
        return cls(given, tuple(path.resolve() for path in given))

    def holds(self, path: Path) -> bool:
        # The spelling is judged first: merely looking up a network share would connect to it.
        plain = Path(os.path.normpath(path))
        if "\0" in str(path) or not _under(plain, (*self.given, *self.real)):
            return False
        # After a link, ".." means one thing to the system and another to a library that tidies paths.
        homes = (*self.real, *(Path(os.path.realpath(each.parent)) / each.name for each in self.given))
        return all(_under(Path(os.path.realpath(each)), homes) for each in {path, plain})

    def check(self, path: Path) -> None:
        if not self.holds(path):
            raise RefusedError(path, f"it is, or leads, {OUTSIDE}")


def _under(path: Path, roots: Iterable[Path]) -> bool:
    """A file that was given brings its sidecars."""
    return any(
        path.is_relative_to(root)
        or (
            path.parent == root.parent and path.name.startswith(f"{root.stem}.") and is_sidecar(path) and root.is_file()
        )
        for root in roots
    )
