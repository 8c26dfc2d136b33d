"""Whether a file, with all that GDAL would open for it, stays inside the fence. Its content decides, not its name."""

import html
import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from zipfile import ZipFile

from aftermap.core.errors import InputError
from aftermap.core.limits import OverLimitError
from aftermap.grid.gdal import gdal_cause, open_raster, zipped_address
from aftermap.layers.confinement.fence import OUTSIDE, Fence, RefusedError
from aftermap.layers.confinement.mosaics import mosaic_members, names_a_file
from aftermap.layers.reading import formats
from aftermap.layers.reading.formats import decode, is_sidecar, read_bytes
from aftermap.layers.reading.members import ZIPPED_RASTERS, DamagedArchiveError, Member, reporting_damage, walk
from aftermap.layers.reading.models import is_card, model_files
from aftermap.layers.reading.sizes import check_file
from aftermap.layers.source import Source

_HEAD_BYTES = 4096
_MOST_NOTE_BYTES = 2**22
# Formats that hold their own cells, by how they begin. An early zero byte hides a file from drivers that search text.
_SELF_CONTAINED = {
    "GTiff": rb"II[*+]\0|MM\0[*+]",
    "PNG": rb"\x89PNG\r\n\x1a\n\0",
    "JPEG": rb"\xff\xd8\xff.{0,12}\0",
    "JP2OpenJPEG": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51\0",
    "GIF": rb"GIF8[79]a.{0,9}\0",
    "BMP": rb"BM.{0,8}\0",
    "WEBP": rb"RIFF.{4}WEBP.{0,8}\0",
    "netCDF": rb"CDF[\x01\x02].{0,4}\0",
    "AAIGrid": rb"(?i)\s*ncols\s(?:nrows|[xy]llc\w{5}|cellsize|d[xy]|nodata_value|nan|[\d\s.,e+-])*+\w{0,12}\Z",
}
_NOT_FOR_GDAL = {
    *formats.DOCUMENT_SUFFIXES,
    *formats.TEXT_TABLE_SUFFIXES,
    *formats.WORKBOOK_SUFFIXES,
    *formats.UNREAD_FORMATS,
}
_LAYER_SUFFIXES = formats.RASTER_SUFFIXES | formats.VECTOR_SUFFIXES | formats.TEXT_TABLE_SUFFIXES
_MAY_REFER = "its format can refer to other files; convert it to {}"
_INDIRECT = re.compile(r"<OGRVRTDataSource|<VRTDataset|<OGRWFSDataSource|gdal_streamed_alg", re.I)
_LINKED_CRS = re.compile(r'"crs"\s*:\s*\{[^{}]*\{[^{}]*"(href|url)"\s*:', re.I)


@dataclass(eq=False)
class Vetting:
    """One pass over some sources. It remembers folders and rasters, so it must not outlive the pass."""

    fence: Fence
    _listings: dict[Path, list[tuple[str, Path]]] = field(default_factory=dict)
    _rasters: set[Path] = field(default_factory=set)

    def check(self, source: Source) -> None:
        """Raises RefusedError."""
        path = Path(source.path)
        suffix = path.suffix.lower()
        self._place(path)
        if source.crs and names_a_file(source.crs):
            raise RefusedError(path, "the coordinate system stated for it names a file or an address")
        if path.is_dir():
            for part in path.iterdir():
                self.fence.check(part)
        elif is_card(path):
            for part in model_files(path):
                self.fence.check(part)
        elif suffix in (*formats.VECTOR_SUFFIXES, ".osm", ".pbf"):
            _check_features(path)
        elif suffix not in _NOT_FOR_GDAL:
            self._raster(path)

    def _place(self, path: Path) -> None:
        self.fence.check(path)
        # GDAL takes such a name for a document, or for the end of a quoted path.
        if re.search(r'[<"]', str(path)) or (path.suffix.lower() == ".zip" and re.search("[{}]", str(path))):
            raise RefusedError(path, "its path holds a sign that GDAL would misread; rename it")
        if not (path.is_file() or path.is_dir()):
            raise RefusedError(path, "there is no such file")
        for sidecar in self._sidecars(path):
            if sidecar.is_symlink() and not self.fence.holds(sidecar):
                raise RefusedError(path, f"its sidecar {sidecar.name} leads {OUTSIDE}")

    def _sidecars(self, path: Path) -> list[Path]:
        """Whatever is named after the file, in any case, and is not a layer itself."""
        if path.parent not in self._listings:
            self._listings[path.parent] = sorted((entry.name.casefold(), entry) for entry in path.parent.iterdir())
        entries, stem = self._listings[path.parent], path.stem.casefold()
        named = takewhile(lambda entry: entry[0].startswith(stem), entries[bisect_left(entries, (stem,)) :])
        return [
            entry
            for name, entry in named
            if entry != path
            and re.match(r"\.|_(rpc|mtl|metadata)\.", name[len(stem) :])
            and (is_sidecar(entry) or entry.suffix.lower() not in _LAYER_SUFFIXES)
        ]

    def _raster(self, path: Path) -> None:
        if path in self._rasters:
            return
        if len(path.parts) > 200:
            raise RefusedError(path, "it refers to itself")
        self._rasters.add(path)
        try:
            self._raster_sidecars(path)
            head = read_bytes(path, _HEAD_BYTES)
            if path.suffix.lower() == ".vrt" and b"<VRTDataset" in head:
                for member in mosaic_members(path):
                    self._part(member, path)
            else:
                _check_cells(path, head)
        except InputError:
            self._rasters.discard(path)
            raise

    def _raster_sidecars(self, path: Path) -> None:
        for sidecar in filter(Path.is_file, self._sidecars(path)):
            name = sidecar.name.casefold()
            if name in (f"{path.name}.ovr".casefold(), f"{path.name}.msk".casefold()):
                self._part(sidecar, path)
            elif name.endswith(".aux") or (
                name.endswith(".aux.xml")
                and "overview_file" in html.unescape(read_bytes(sidecar).decode("latin-1")).lower()
            ):
                raise RefusedError(path, f"its sidecar {sidecar.name} can refer to other files; remove that")

    def _part(self, part: Path, whole: Path) -> None:
        try:
            self._place(part)
            self._raster(part)
        except RefusedError as refusal:
            raise RefusedError(whole, f"it refers to {str(refusal).removeprefix('Refused ')[:-1]}") from None


def _check_cells(path: Path, head: bytes, member: Member | None = None) -> None:
    from rasterio.errors import RasterioError

    driver = next((name for name, start in _SELF_CONTAINED.items() if re.match(start, head, re.DOTALL)), None)
    if driver is None or (
        driver != "GTiff" and (member.path if member else path).suffix.lower() not in formats.RASTER_SUFFIXES
    ):
        if head.startswith(b"\x89HDF"):
            raise RefusedError(path, _MAY_REFER.format("GeoTIFF or classic NetCDF"))
        raise RefusedError(path, "it is not a raster that is known to hold its own cells, such as a GeoTIFF")
    try:
        with open_raster(zipped_address(path, member.chain) if member else path, driver=driver) as dataset:
            names = [name.upper() for name in dataset.tags(ns="OVERVIEWS")]
    except RasterioError as error:
        raise InputError(f"{path}: cannot be read; it may be cut short or damaged ({gdal_cause(error)})") from error
    if "OVERVIEW_FILE" in names:
        raise RefusedError(path, "it keeps its overviews in another file")


def _archive_heads(path: Path) -> list[bytes]:
    """How its files of features begin, at every level. Its rasters are held to the rules for those outside."""
    heads, names = [], set()
    try:
        check_file(path)
        held = [member for member, _ in walk(path)]
        has_rasters = any(member.suffix in ZIPPED_RASTERS for member in held)
        for member, archive in walk(path):
            name = member.path.as_posix().casefold()
            if re.search(r'[<"{}]', name) or name in names or (has_rasters and _has_second_name(archive, member)):
                raise RefusedError(path, f"GDAL could mistake its member {member.name!r} for another; rename that")
            names.add(name)
            with reporting_damage(path), archive.open(member.chain[-1]) as stream:
                head = stream.read(_HEAD_BYTES)
                notes = head + stream.read(_MOST_NOTE_BYTES) if name.endswith(".aux.xml") else b""
            if member.suffix in formats.VECTOR_SUFFIXES:
                heads += [head] * (member.suffix != ".zip")
            elif has_rasters and member.suffix in (*ZIPPED_RASTERS, ".ovr", ".msk"):
                _check_cells(path, head, member)
            elif has_rasters and (
                member.suffix == ".aux"
                or len(notes) > _MOST_NOTE_BYTES
                or "overview_file" in html.unescape(notes.decode("latin-1")).lower()
            ):
                raise RefusedError(path, f"its member {member.name} can refer to other files; remove that")
    except (DamagedArchiveError, OverLimitError):
        # The reader reports these, before it opens any member.
        if names:
            raise
    return heads


def _has_second_name(archive: ZipFile, member: Member) -> bool:
    """GDAL goes by the name in a Unicode path field, which Python may not."""
    extra = archive.getinfo(member.chain[-1]).extra
    while len(extra) >= 4:
        end = 4 + int.from_bytes(extra[2:4], "little")
        if extra[:2] == b"up" and extra[9:end] != member.chain[-1].encode():
            return True
        extra = extra[end:]
    return False


def _check_features(path: Path) -> None:
    """The drivers that could follow these are unloaded. Here the file is refused by name, and the rest stay usable."""
    suffix = path.suffix.lower()
    if suffix in (".gml", ".tab", ".mif", ".sqlite"):
        raise RefusedError(path, _MAY_REFER.format("GeoPackage"))
    heads = _archive_heads(path) if suffix == ".zip" else [read_bytes(path, _HEAD_BYTES)]
    for text in (decode(head)[0] for head in heads):
        if _INDIRECT.search(text) or _LINKED_CRS.search(text):
            raise RefusedError(path, "it refers to other files or to an address")
