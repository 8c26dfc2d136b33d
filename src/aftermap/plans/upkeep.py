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
from aftermap.plans.leases import alone_in, held

# In a folder of files whose entry was stored.
STORED = ".stored"
KINDS = {
    "entries": re.compile(r"[0-9a-f]{40}\.npz|\.[0-9a-f]{40}\.[0-9a-f]{8}\.part\.npz"),
    "files": re.compile(r"[0-9a-f]{16}-[0-9a-f]{8}"),
    "tiles": re.compile(r"[0-9a-f]{40}"),
    "frames": re.compile(r"[0-9a-f]{16}"),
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
                        yield _measured(kind, Path(each.path))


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
        unfinished = (part.kind == "files" and not stored) or name.startswith(".")
        patience = _ABANDONED_SECONDS if unfinished else _RESUMABLE_SECONDS if part.kind == "tiles" else math.inf
        if name not in in_use and time.time() - part.used > patience:
            total -= _remove(part)
        else:
            groups[name[:16] if stored or (part.kind == "entries" and not unfinished) else str(part.path)].append(part)
    goal = limit * _TRIMMED_SHARE if total > limit else limit
    for group in sorted(groups.values(), key=lambda group: max(part.used for part in group)):
        if total > goal and not any(part.path.name in in_use for part in group):
            total -= sum(map(_remove, group))
    return total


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
    with suppress(OSError):
        if part.path.is_dir():
            shutil.rmtree(part.path)
        else:
            part.path.unlink()
    return 0 if part.path.exists() else part.size
