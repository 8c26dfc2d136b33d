"""The finished tiles of a step under way, kept so that an interrupted run need not compute them again.

Each attempt appends to a log of its own. A record is found by the hash of its function and item, and carries a
checksum, so one that was cut short, or made for other arguments, is never used.
"""

import hashlib
import shutil
import struct
import time
import uuid
import zlib
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from aftermap.grid.parcels import content_of
from aftermap.grid.tiles import Mapper
from aftermap.plans import outcomes

# A quicker step keeps nothing.
_QUIET_SECONDS = 1.0
# Of the step's time, what keeping may take. Tiles that are quicker to compute than to keep are thus mostly passed over.
_SHARE = 0.1
# The step's own files come first.
_SPARED_BYTES = 2**29
# The record's name, its length and its checksum.
_HEAD = struct.Struct("<16sQI")
_MISSING = object()


class FinishedTiles:
    """A runner's `resumer`, for one attempt at one step. A failure to keep or to recall only costs time."""

    def __init__(self, folder: Path, attempt: str, most_bytes: int) -> None:
        """`attempt` is the name of the attempt's own folder, always of one length. It changes no outcome."""
        self._folder, self._attempt, self._room = folder, attempt.encode(), most_bytes
        self._log = folder / f"{uuid.uuid4().hex[:8]}.tiles"
        self._started, self._spent = time.monotonic(), 0.0
        self._earlier = _index(folder)

    def __call__(
        self, mapper: Mapper, function: Callable[[Any], Any], items: Sequence[Any]
    ) -> Generator[Any, None, None]:
        name_of = partial(self._name, cache(lambda: self._digest(function)))
        names = [name_of(item) for item in items] if self._earlier else [None] * len(items)
        undone = [item for item, name in zip(items, names, strict=True) if name not in self._earlier]
        with closing(mapper(function, undone)) as computed:
            for item, name in zip(items, names, strict=True):
                if name is None or name not in self._earlier:
                    outcome = next(computed)
                    self._keep(partial(name_of, item), outcome)
                elif (outcome := _recalled(*self._earlier[name])) is _MISSING:
                    outcome = function(item)
                yield outcome

    def discard(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _name(self, of_function: Callable[[], bytes | None], item: Any) -> bytes | None:
        first = of_function()
        second = first and self._digest(item)
        return hashlib.sha256(first + second).digest()[:16] if first and second else None

    def _digest(self, value: Any) -> bytes | None:
        try:
            return hashlib.sha256(content_of(value).replace(self._attempt, b"")).digest()
        except Exception:  # Pickling fails in many ways.
            return None

    def _keep(self, name_of: Callable[[], bytes | None], outcome: Any) -> None:
        before = time.monotonic()
        if self._room <= 0 or before - self._started < max(_QUIET_SECONDS, self._spent / _SHARE):
            return
        try:
            data = outcomes.to_bytes(outcome)
            if name := name_of():
                self._append(_HEAD.pack(name, len(data), zlib.crc32(data)), data)
        except (TypeError, ValueError):
            pass
        except OSError:
            self._room = 0
        self._spent += time.monotonic() - before

    def _append(self, head: bytes, data: bytes) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._room = min(self._room, shutil.disk_usage(self._folder).free - _SPARED_BYTES) - len(data)
        if self._room > 0:
            with self._log.open("ab") as stream:
                stream.write(head)
                stream.write(data)


def _index(folder: Path) -> dict[bytes, tuple[Path, int]]:
    """Where each whole record starts."""
    found = {}
    for log in folder.glob("*.tiles"):
        with suppress(OSError, struct.error), log.open("rb", buffering=0) as stream:
            start, end = 0, log.stat().st_size
            while start < end:
                stream.seek(start)
                name, size, _ = _HEAD.unpack(stream.read(_HEAD.size))
                if start + _HEAD.size + size <= end:
                    found[name] = (log, start)
                start += _HEAD.size + size
    return found


def _recalled(log: Path, start: int) -> Any:
    with suppress(Exception), log.open("rb") as stream:
        stream.seek(start)
        _, size, checksum = _HEAD.unpack(stream.read(_HEAD.size))
        if zlib.crc32(data := stream.read(size)) == checksum:
            return outcomes.from_bytes(data)
    return _MISSING
