"""Which of a cache's folders are in use. Each process lists its own in a file that it keeps locked while it lives."""

import hashlib
import os
import re
import threading
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from aftermap.core.locks import lock

_FOLDER = "leases"
_LEASE = re.compile(r"[0-9a-f]{32}\.lease")
# Where files cannot be locked, a lease runs for this long after it was last added to.
_UNLOCKED_SECONDS = 24 * 3600


@dataclass
class _Lease:
    path: Path
    stream: IO[bytes]
    names: set[str] = field(default_factory=set)


_own: dict[tuple[int, Path], _Lease] = {}
_changing = threading.Lock()


@contextmanager
def alone_in(cache: Path) -> Iterator[None]:
    """Leases are taken, and folders removed, by one process at a time."""
    with ExitStack() as stack:
        with suppress(OSError):
            (cache / _FOLDER).mkdir(parents=True, exist_ok=True)
            lock(stack.enter_context((cache / _FOLDER / "turn.lock").open("ab")), wait=True)
        yield


def name_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:16]


def hold(cache: Path, paths: Iterable[Path]) -> None:
    """Keep these paths until this process ends. Only then is it safe to look whether they exist."""
    if not (names := set(map(name_of, paths))):
        return
    with _changing, alone_in(cache), suppress(OSError):
        lease = _lease_in(cache)
        lease.stream.write("".join(f"\n{name}\n" for name in names - lease.names).encode())
        lease.names |= names


def held(cache: Path) -> set[str]:
    """Their `name_of`. Call it inside `alone_in`. The leases of processes that have ended are removed."""
    names: set[str] = set()
    for path in (cache / _FOLDER).glob("*.lease"):
        if not _LEASE.fullmatch(path.name):
            continue
        with suppress(OSError):
            if _is_live(path):
                names.update(path.read_text(encoding="ascii", errors="replace").split())
            else:
                path.unlink()
    return names


def _is_live(path: Path) -> bool:
    if any(lease.path == path for lease in list(_own.values())):
        return True
    taken = None
    with suppress(OSError), path.open("r+b") as stream:
        taken = lock(stream)
    return time.time() - path.stat().st_mtime < _UNLOCKED_SECONDS if taken is None else not taken


def _lease_in(cache: Path) -> _Lease:
    key = (os.getpid(), cache)
    if key not in _own or not _own[key].path.exists():
        # Temporary caches come and go, and each would keep a file open.
        for gone in [each for each, lease in _own.items() if not lease.path.exists()]:
            _own.pop(gone).stream.close()
        path = cache / _FOLDER / f"{uuid.uuid4().hex}.lease"
        _own[key] = _Lease(path, path.open("ab", buffering=0))
        lock(_own[key].stream)
    return _own[key]
