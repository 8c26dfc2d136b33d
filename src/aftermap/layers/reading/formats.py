"""What a file is, by its suffix, and which other files belong to it."""

import html
import re
from collections import Counter
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.core.limits import require
from aftermap.layers.reading.models import is_card, model_files
from aftermap.layers.source import Source

RASTER_SUFFIXES = {
    *(".tif", ".tiff", ".gtiff", ".cog", ".vrt", ".img", ".jp2", ".asc", ".bil", ".bsq", ".bip"),
    *(".flt", ".hgt", ".dem", ".grd", ".sdat", ".rst", ".dt1", ".dt2", ".ntf", ".kea", ".png"),
    *(".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".nc", ".nc4"),
}
PARQUET_SUFFIXES = (".parquet", ".geoparquet")
VECTOR_SUFFIXES = {
    *(".geojson", ".json", ".geojsonl", ".geojsons", ".topojson", ".gpkg", ".shp", ".shz", ".zip", ".fgb", ".kml"),
    *(".kmz", ".gml", ".gpx", ".tab", ".mif", ".sqlite", ".gdb", *PARQUET_SUFFIXES),
}
OSM_SUFFIXES = frozenset({".pbf", ".osm"})
TEXT_TABLE_SUFFIXES = frozenset({".csv", ".tsv"})
WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm"})
# Formats that hold map data but are not read: what each is, and what to convert it to.
UNREAD_FORMATS = {
    **dict.fromkeys((".hdf", ".h5", ".he5", ".grib", ".grb2"), ("HDF and GRIB files", "GeoTIFF or NetCDF")),
    **dict.fromkeys((".xls", ".xlsb", ".ods"), ("spreadsheets other than .xlsx", ".xlsx or CSV")),
    **dict.fromkeys((".gz", ".tar", ".tgz", ".7z", ".rar", ".bz2"), ("archives other than zip", "plain files")),
}
DOCUMENT_SUFFIXES = {
    *(".md", ".txt", ".pdf", ".html", ".htm", ".doc", ".docx", ".ppt", ".pptx", ".toml", ".yaml"),
    *(".yml", ".py", ".ipynb", ".log", ".qgz", ".qgs", ".xml", ".svg"),
}

_WORLD_FILES = (".tfw", ".tifw", ".tiffw", ".pgw", ".pngw", ".jgw", ".jpgw", ".jpegw", ".j2w", ".bpw", ".gfw", ".wld")
_RASTER_PARTS = (*_WORLD_FILES, ".blw", ".prj", ".hdr", ".aux", ".ige", ".sgrd", ".rdc")
_RASTER_ADDITIONS = (".aux.xml", ".msk", ".hdr")
_SHAPEFILE_PARTS = (".shx", ".dbf", ".prj", ".cpg")
_PARTS = {
    ".shp": _SHAPEFILE_PARTS,
    ".tab": (".dat", ".map", ".id"),
    ".mif": (".mid",),
    ".gml": (".xsd", ".gfs"),
    ".csv": (".prj",),
    ".tsv": (".prj",),
}
_SIDECARS = (
    *(*_RASTER_PARTS, *_RASTER_ADDITIONS, *_SHAPEFILE_PARTS, ".mid", ".xsd", ".gfs", ".map", ".id", ".ind"),
    *(".ovr", ".rrd", ".sbn", ".sbx", ".qix", ".qpj", ".qmd", ".qml", ".sld", ".lyr", ".csvt", ".shp.xml", ".tif.xml"),
    *(".lyrx", "-wal", "-shm", "-journal", "thumbs.db", "desktop.ini"),
)


def is_sidecar(path: Path) -> bool:
    return path.name.lower().endswith(_SIDECARS)


def source_files(source: Source) -> list[Path]:
    """Every file whose bytes decide the layers of `source`, its own first."""
    if is_card(Path(source.path)):
        return model_files(Path(source.path))
    if source.path.lower().endswith(".vrt"):
        _count_sources(Path(source.path), Path(source.path), {}, 1)
    files: list[Path] = []
    _gather(Path(source.path), files)
    return files


def _count_sources(path: Path, top: Path, counted: dict[tuple[Path, int], int], depth: int) -> int:
    """How many reads one read of a virtual raster can become. One that holds itself is too deep."""
    if (key := (path.resolve(), depth)) not in counted and path.is_file():
        require("vrt_depth", depth, top, or_more=True)
        require("document_bytes", path.stat().st_size, path)
        members, total = Counter(vrt_members(path)), 0
        require("vrt_sources", members.total(), top, or_more=True)
        for member, uses in members.items():
            total += uses * (_count_sources(member, top, counted, depth + 1) if member.suffix.lower() == ".vrt" else 1)
            require("vrt_sources", total, top, or_more=True)
        counted[key] = total
    return counted.get(key, 1)


def _gather(path: Path, files: list[Path]) -> None:
    if path in files:
        return
    if path.is_dir():
        files.extend(sorted(part for part in path.iterdir() if part.is_file() and part.suffix != ".lock"))
        return
    files.append(path)
    suffix = path.suffix.lower()
    if suffix in (".gpkg", ".sqlite"):
        log = path.with_name(path.name + "-wal")
        # An empty log only shows that a program has the file open.
        files.extend([log] if log.is_file() and log.stat().st_size else [])
        return
    if suffix in _PARTS:
        names = [(path.stem, part) for part in _PARTS[suffix]]
    elif suffix in VECTOR_SUFFIXES or suffix in DOCUMENT_SUFFIXES or suffix in WORKBOOK_SUFFIXES:
        return
    else:
        names = [(path.stem, part) for part in _RASTER_PARTS] + [(path.name, part) for part in _RASTER_ADDITIONS]
    for stem, part in names:
        spellings = (path.with_name(stem + part), path.with_name(stem + part.upper()))
        files.extend([spelling for spelling in spellings if spelling.is_file() and spelling not in files][:1])
    if suffix == ".vrt" and path.is_file():
        for member in vrt_members(path):
            if member.is_file():
                _gather(member, files)


def vrt_members(path: Path) -> list[Path]:
    """The files that a virtual raster names."""
    text = read_bytes(path).decode("utf-8", errors="replace")
    named = re.findall(r"<Source(?:Filename|Dataset)\b([^>]*)>([^<]+)<", text, flags=re.IGNORECASE)
    return [
        (path.parent if re.search(r"relativeToVRT=.1", attributes, re.IGNORECASE) else Path.cwd())
        / html.unescape(name).strip()
        for attributes, name in named
    ]


def read_bytes(path: Path, limit: int = -1) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(limit)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from error


def decode(content: bytes) -> tuple[str, bool]:
    """Text as editors and spreadsheets save it, and whether its encoding had to be guessed."""
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        return content.decode("utf-16", errors="replace"), False
    if b"\0" in content[:2] and len(content) > 2:
        return content.decode("utf-16-be" if content[0] == 0 else "utf-16-le", errors="replace"), False
    try:
        return content.decode("utf-8-sig"), False
    except UnicodeDecodeError:
        return content.decode("cp1252", errors="replace"), True


class NotALayerError(InputError):
    """The file is sound, but holds nothing that is read as a layer. The message is the reason alone."""


class UnusableRasterError(InputError):
    """The file is sound, but has no valid cell or no grid to measure on."""


NOT_A_LAYER = "not a map layer"
