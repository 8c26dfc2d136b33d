"""The release's SHA256SUMS, in the format of `sha256sum`."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from aftermap.api.context import announce
from aftermap.benchmarks.manifests import MISSING, plain_name
from aftermap.core.errors import InputError
from aftermap.core.files import hash_file, write_text

SUMS = "SHA256SUMS"
_LINE = re.compile(r"([0-9a-fA-F]{64}) [ *]?(?:\./)?(.+)")


def read_sums(file: Path, present: Collection[str], label: object = None) -> dict[str, str]:
    """By path from the file's folder. `present` tells whether the paths start one `data/` lower."""
    try:
        lines = file.read_text(encoding="utf-8-sig").split("\n")
    except (OSError, ValueError) as error:
        raise InputError(f"{label or file}: cannot be read: {error}") from error
    sums = {}
    for number, line in enumerate(lines, 1):
        where = f"{label or file}, line {number}"
        if found := _LINE.fullmatch(line):
            sums[plain_name(found[2], where)] = found[1].lower()
        elif line.strip() and not line.startswith("#"):
            raise InputError(f"{where}: is not a SHA-256 and a path.")
    # No file can hold its own hash.
    sums.pop(SUMS, None)
    if not sums:
        raise InputError(f"{label or file}: lists no file.")
    lower = {f"data/{name}" for name in sums if name not in present}.intersection(present)
    if any(name.startswith("data/data/") for name in lower):
        return {name if name in present else f"data/{name}": digest for name, digest in sums.items()}
    return sums


def write_sums(root: Path, files: Iterable[Path]) -> None:
    write_text(root / SUMS, "".join(f"{hash_file(x)}  {x.relative_to(root).as_posix()}\n" for x in sorted(files)))


def faults_in(root: Path, sums: Mapping[str, str]) -> dict[str, str]:
    faults = {}
    for position, (name, digest) in enumerate(sums.items(), 1):
        announce(f"Verifying {position} of {len(sums)}: {name}")
        if not (root / name).is_file():
            faults[name] = MISSING
        elif hash_file(root / name) != digest:
            faults[name] = "has another SHA-256"
    return faults
