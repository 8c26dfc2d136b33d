"""The zip files of arrays that hold stored values, and the geometry that they borrow from each other."""

import io
import json
import uuid
import weakref
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import RLock
from typing import IO, Any, Self

import numpy as np

from aftermap.core.arrays import Geometries, Ints
from aftermap.core.errors import AftermapError

# A smaller file is read whole, so that any damage shows at once and it need not stay open.
_LARGE_BYTES = 4 * 2**20
# Fewer geometries are not worth depending on another file for.
_SHARED_FROM = 20_000
_LENDERS = "lenders"


@dataclass(frozen=True, eq=False)
class _Stored:
    """Geometries in memory, and the members of the file that hold them."""

    path: Path
    members: Mapping[str, str]
    # The array that owns the references. While it lives, no other object can have their addresses.
    owner: "weakref.ref[Geometries]"
    # Of its addresses, to notice an array that was written to since.
    checksum: int

    def in_memory(self) -> Geometries | None:
        owner = self.owner()
        return owner.reshape(-1) if owner is not None and zlib.crc32(owner.tobytes()) == self.checksum else None

    def places_of(self, geometries: Geometries) -> Ints | None:
        """Where each of these very objects is; None unless all are here. Empty if they are all, in order."""
        if (owner := self.in_memory()) is None:
            return None
        own, wanted = _addresses(owner), _addresses(geometries)
        if np.array_equal(own, wanted):
            return np.empty(0, dtype=np.int32)
        if not (own == wanted[len(wanted) // 2]).any():
            return None
        order = np.argsort(own, kind="stable")
        places = order[np.minimum(np.searchsorted(own, wanted, sorter=order), len(own) - 1)]
        return places.astype(np.int32) if np.array_equal(own[places], wanted) else None


# By the name of their first member, which is unique.
_stored: dict[str, _Stored] = {}
_lock = RLock()


def _addresses(geometries: Geometries) -> Ints:
    return np.frombuffer(geometries.tobytes(), dtype=np.intp)


def _remember(path: Path, members: Mapping[str, str], geometries: Geometries) -> None:
    owner = geometries.base if isinstance(geometries.base, np.ndarray) else geometries
    if len(geometries) >= _SHARED_FROM and np.array_equal(_addresses(owner), _addresses(geometries)):
        key = members["types"]
        reference = weakref.ref(owner, lambda _: _stored.pop(key, None))
        _stored[key] = _Stored(path, members, reference, zlib.crc32(owner.tobytes()))


class ArchiveWriter:
    def __init__(self, stream: IO[bytes], path: Path | None) -> None:
        self._zip, self._path = zipfile.ZipFile(stream, "w"), path
        # Another run may write the same entry with its geometry in another order: a borrower must not find that one.
        self._prefix = uuid.uuid4().hex[:12] if path else "a"
        self._lenders: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._zip:
            if self._lenders and not failure:
                self.add(np.frombuffer(json.dumps(self._lenders).encode(), dtype=np.uint8), name=_LENDERS)

    def add(self, array: np.ndarray, *, name: str | None = None) -> str:
        name = name or f"{self._prefix}{len(self._zip.filelist)}"
        with self._zip.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, array, allow_pickle=False)
        return name

    def shared(self, geometries: Geometries, write: Callable[[Geometries], dict[str, str]]) -> list[Any]:
        """The node for these geometries: borrowed if a file beside this one holds them, or else written."""
        for key, stored in list(_stored.items()) if self._path and len(geometries) >= _SHARED_FROM else ():
            beside = self._path and stored.path != self._path and stored.path.parent == self._path.parent
            if beside and (places := stored.places_of(geometries)) is not None and _holds(stored.path, key):
                self._lenders[key] = stored.path.name
                return ["borrowed", stored.members, self.add(places)]
        members = write(geometries)
        if self._path:
            _remember(self._path, members, geometries)
        return ["geometries", members]


def _holds(path: Path, member: str) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{member}.npy" in archive.namelist()
    return False


class Archive:
    """A large one stays open, with those it borrows from, so that clearing the cache takes nothing from a value."""

    def __init__(self, source: Path | IO[bytes], *, lending: bool = False) -> None:
        self._path = source if isinstance(source, Path) else None
        self.is_large = self._path is not None and (lending or self._path.stat().st_size >= _LARGE_BYTES)
        self._zip = zipfile.ZipFile(io.BytesIO(self._path.read_bytes()) if self._path and not self.is_large else source)
        weakref.finalize(self, self._zip.close)
        self._handed_out, self._lenders = False, dict[str, Archive]()
        if self._path and not lending and f"{_LENDERS}.npy" in self._zip.namelist():
            self.is_large = True
            for key, name in json.loads(self[_LENDERS].tobytes()).items():
                self._lenders[key] = lender = Archive(self._path.with_name(Path(name).name), lending=True)
                lender._zip.getinfo(f"{key}.npy")

    def finish(self) -> None:
        """From here on, the value is in use, and it is too late to compute it afresh."""
        for archive in (self, *self._lenders.values()):
            archive._handed_out = True

    def __getitem__(self, name: str) -> np.ndarray:
        try:
            with _lock, self._zip.open(f"{name}.npy") as member:
                array = np.lib.format.read_array(member, allow_pickle=False)
                member.read()  # The checksum is compared at the end.
                return array
        except Exception as error:
            if not (self._handed_out and self._path):
                raise
            with suppress(OSError):
                self._path.unlink()
            raise AftermapError(
                f"{self._path}: this entry of the cache was damaged, and is removed. Run again."
            ) from error

    def flat(self, node: list[Any]) -> tuple[dict[str, np.ndarray], Ints | None]:
        """The arrays that hold these geometries; and, if they hold others too, the places of these."""
        holder = self._lenders[node[1]["types"]] if node[0] == "borrowed" else self
        places = self[node[2]] if node[0] == "borrowed" else np.empty(0, dtype=np.int32)
        return {name: holder[member] for name, member in node[1].items()}, places if len(places) else None

    def geometries(self, node: list[Any], build: Callable[[Mapping[str, np.ndarray]], Geometries]) -> Geometries:
        """Those that are in memory already are shared."""
        members = node[1]
        if node[0] == "borrowed":
            whole, places = self._lenders[members["types"]].geometries(["geometries", members], build), self[node[2]]
            return whole[places] if len(places) else whole
        if (stored := _stored.get(members["types"])) and (owner := stored.in_memory()) is not None:
            return owner
        geometries = build({name: self[member] for name, member in members.items()})
        # Members of a file saved without its path have no unique names.
        if self._path and len(members["types"]) > 12:
            _remember(self._path, members, geometries)
        return geometries
