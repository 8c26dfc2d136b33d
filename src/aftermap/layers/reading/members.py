"""The files inside a zip archive, and inside the archives that it holds."""

import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from aftermap.core.errors import InputError
from aftermap.core.limits import require

# In order of preference, where one layer comes in several formats.
ZIPPED_FEATURES = (".shp", ".geojson", ".gpkg", ".fgb", ".json", ".kml", ".kmz")
ZIPPED_RASTERS = (".tif", ".tiff", ".jp2", ".asc")
DAMAGE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, OverflowError)


class DamagedArchiveError(InputError):
    """It is no whole zip archive."""


@dataclass(frozen=True)
class Member:
    # Its name in the innermost archive, after those of the archives that lead there.
    chain: tuple[str, ...]
    size: int
    packed_size: int

    @property
    def name(self) -> str:
        return "/".join(self.chain)

    @property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name.replace("\\", "/"))

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()


def members(path: Path) -> list[Member]:
    """Without folders and hidden files. The limits hold for all levels together."""
    return sorted((member for member, _ in walk(path)), key=lambda member: member.name)


def walk(path: Path) -> Iterator[tuple[Member, zipfile.ZipFile]]:
    """Each member, with the open archive that holds it."""
    totals: Counter[str] = Counter()

    def inside(archive: zipfile.ZipFile, chain: tuple[str, ...]) -> Iterator[tuple[Member, zipfile.ZipFile]]:
        require("archive_depth", len(chain) + 1, path, or_more=True)
        totals.update(members=len(archive.infolist()), bytes=sum(each.file_size for each in archive.infolist()))
        require("archive_members", totals["members"], path, or_more=True)
        require("archive_bytes", totals["bytes"], path, or_more=True)
        for entry in archive.infolist():
            if entry.is_dir() or re.search(r"(^|[/\\])(\.(?!/)|__MACOSX)", entry.filename):
                continue
            if entry.flag_bits & 1:
                raise InputError(f"{path}: is protected by a password. Unpack it first.")
            member = Member((*chain, entry.filename), entry.file_size, entry.compress_size)
            # Before it is entered, so that a caller can refuse it.
            yield member, archive
            if member.suffix == ".zip":
                with archive.open(entry) as stream, zipfile.ZipFile(stream) as inner:
                    yield from inside(inner, member.chain)

    with reporting_damage(path), zipfile.ZipFile(path) as outer:
        yield from inside(outer, ())


@contextmanager
def opened(path: Path, member: Member) -> Iterator[IO[bytes]]:
    with reporting_damage(path), ExitStack() as stack:
        stream: IO[bytes] = stack.enter_context(path.open("rb"))
        for name in member.chain:
            stream = stack.enter_context(stack.enter_context(zipfile.ZipFile(stream)).open(name))
        yield stream


@contextmanager
def reporting_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except DAMAGE as error:
        raise DamagedArchiveError(f"{path}: cannot be read; it may be cut short or damaged ({error})") from error


def labels(chosen: list[Member]) -> dict[Member, str]:
    """What users pick each by: its stem, or as much more of its name as tells it apart."""
    spellings = {x: (x.path.stem, str(x.path.with_suffix("")), x.name) for x in chosen}
    uses = Counter(spelling for options in spellings.values() for spelling in set(options))
    return {x: next((each for each in options if uses[each] == 1), x.name) for x, options in spellings.items()}
