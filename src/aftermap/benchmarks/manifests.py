"""The list of a release's files, and checking a folder against it."""

import json
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, write_json

MANIFEST = "manifest.json"
MISSING = "is missing"


@dataclass(frozen=True)
class Entry:
    size: int
    sha256: str
    licence: str = ""

    def fault_of(self, file: Path, *, hashing: bool = True) -> str | None:
        if not file.is_file():
            return MISSING
        if (size := file.stat().st_size) != self.size:
            return f"has {size:,} bytes, not {self.size:,}"
        return "has another SHA-256" if hashing and hash_file(file) != self.sha256 else None


def plain_name(name: str, where: object) -> str:
    """A path from the root, as a manifest, a listing or an archive gives it. Raises InputError if it could leave."""
    pieces = name.split("/")
    if {"", ".", ".."} & set(pieces) or "\\" in name or "\0" in name or any(PureWindowsPath(x).drive for x in pieces):
        raise InputError(f"{where}: lists {name!r}, which is not a path inside the release.")
    return name


def read_manifest(file: Path) -> dict[str, Entry]:
    try:
        files = json.loads(file.read_text(encoding="utf-8-sig"))["files"]
        return {
            plain_name(name, file): Entry(int(each["bytes"]), each["sha256"].lower(), str(each.get("license") or ""))
            for name, each in files.items()
        }
    except OSError as error:
        raise InputError(f"{file}: cannot be read: {error.strerror or error}") from error
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError) as error:
        form = '{"files": {PATH: {"bytes": ..., "sha256": ...}}}'
        raise InputError(f"{file}: is not a manifest of the form {form} ({type(error).__name__}: {error}).") from error


def write_manifest(root: Path, files: list[Path], **facts: Any) -> None:
    listed = {x.relative_to(root).as_posix(): {"bytes": x.stat().st_size, "sha256": hash_file(x)} for x in files}
    write_json(root / MANIFEST, {**facts, "files": dict(sorted(listed.items()))})
