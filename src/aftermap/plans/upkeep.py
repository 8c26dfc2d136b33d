"""What a cache holds, and keeping it under its limit. Only files with names of Aftermap's own making are touched."""

import math
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.plans.leases import alone_in, held, name_of

# In a folder of files whose entry was stored.
STORED = ".stored"
KINDS = {
    "entries": re.compile(r"[0-9a-f]{40}\.npz|\.[0-9a-f]{40}\.[0-9a-f]{8}\.part\.npz"),
    "files": re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}"),
    "tiles": re.compile(r"[0-9a-f]{40}"),
    "frames": re.compile(r"[0-9a-f]{16}"),
    "s3": re.compile(r"[0-9a-f]{8}"),
    "features": re.compile(r"facebook-dinov2-[a-z]+-\d+\.sqlite"),
}
_DEFAULT_LIMIT = "10GB"
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
# Trimming goes a little below the limit, so that the next result does not call for it again.
_TRIMMED_SHARE = 0.9
_SWEEP_EVERY_SECONDS = _ABANDONED_SECONDS = 3600
_RESUMABLE_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Part:
    kind: str
    path: Path
    size: int
    used: float
    # Where the part is only these files of a folder, and not its subfolders.
    files: tuple[Path, ...] = ()


def size_limit() -> int:
    stated = os.environ.get("AFTERMAP_CACHE_LIMIT", "").strip() or _DEFAULT_LIMIT
    if not (match := re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt]?)b|([kmgt]))", stated.lower())):
        raise InputError(f"AFTERMAP_CACHE_LIMIT={stated}: write a size with its unit, such as 500MB or 20GB.")
    return int(float(match[1]) * _UNITS[match[2] or match[3] or ""])


def parts_of(cache: Path) -> Iterator[Part]:
    for kind, pattern in KINDS.items():
        with suppress(OSError), os.scandir(cache / kind) as found:
            for each in found:
                if pattern.fullmatch(each.name) and not each.is_symlink():
                    with suppress(OSError):
                        yield from _mirrored(Path(each.path)) if kind == "s3" else [_measured(kind, Path(each.path))]


def note_growth(cache: Path, size: int) -> None:
    """A running total saves looking through the cache for every result. It is put right whenever that is done."""
    limit, tally = size_limit(), cache / "leases" / "tally"
    with alone_in(cache), suppress(OSError):
        try:
            total, swept = map(float, tally.read_bytes().split())
        except (OSError, ValueError):
            total, swept = math.inf, 0
        if (total := total + size) > limit or not 0 <= time.time() - swept < _SWEEP_EVERY_SECONDS:
            total, swept = _trim(cache, limit), time.time()
        # In place: ext4 flushes a file that is emptied or replaced.
        with tally.open("r+b" if tally.exists() else "wb") as stream:
            stream.write(f"{total:24.0f} {swept:24.3f}".encode())


def clear(cache: Path) -> None:
    """Remove all that no running process is using."""
    with alone_in(cache):
        _trim(cache, -1)
        with suppress(OSError):
            (cache / "leases" / "tally").unlink()


def _trim(cache: Path, limit: int) -> int:
    """Sweep what was abandoned, then remove the least recently used. Gives the size that is left."""
    in_use, groups = held(cache), defaultdict[str, list[Part]](list)
    parts = list(parts_of(cache))
    entries = {part.path.name[:16] for part in parts if part.kind == "entries"}
    total = sum(part.size for part in parts)
    for part in parts:
        name = part.path.name
        stored = part.kind == "files" and name[:16] in entries and (part.path / STORED).exists()
        unfinished = (part.kind == "files" and not stored) or (part.kind == "entries" and name.startswith("."))
        patience = _ABANDONED_SECONDS if unfinished else _RESUMABLE_SECONDS if part.kind == "tiles" else math.inf
        if time.time() - part.used > patience and not _is_held(part, in_use):
            total -= _remove(part)
        else:
            groups[name[:16] if stored or (part.kind == "entries" and not unfinished) else str(part.path)].append(part)
    goal = limit * _TRIMMED_SHARE if total > limit else limit
    for group in sorted(groups.values(), key=lambda group: max(part.used for part in group)):
        if total > goal and not any(_is_held(part, in_use) for part in group):
            total -= sum(map(_remove, group))
    return total


def _is_held(part: Part, in_use: set[str]) -> bool:
    paths = [*part.files, part.path, *(part.path.parents if part.files else ())]
    return part.kind != "entries" and not in_use.isdisjoint(map(name_of, paths))


def _mirrored(root: Path) -> Iterator[Part]:
    """A folder's files go together, since some are of no use without their neighbours."""
    for folder, _, names in os.walk(root):
        with suppress(OSError):
            if files := tuple(Path(folder, name) for name in names):
                states = [file.lstat() for file in files]
                size, used = sum(x.st_size for x in states), max(x.st_mtime for x in states)
                yield Part("s3", Path(folder), size, used, files)


def _measured(kind: str, path: Path) -> Part:
    if not path.is_dir():
        status = path.stat()
        return Part(kind, path, status.st_size, status.st_mtime)
    inside = []
    for each in path.rglob("*"):
        with suppress(OSError):
            inside.append(each.lstat())
    used = max(status.st_mtime for status in (path.stat(), *inside))
    return Part(kind, path, sum(status.st_size for status in inside), used)


def _remove(part: Part) -> int:
    """The bytes freed."""
    paths = part.files or (part.path,)
    for path in paths:
        with suppress(OSError):
            if path.is_dir() and not part.files:
                shutil.rmtree(path)
            else:
                path.unlink()
    return 0 if any(path.exists() for path in paths) else part.size
