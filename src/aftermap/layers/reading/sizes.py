"""Refusing a file that is over a limit, from its header or a scan in bounded memory, before it is read."""

import sqlite3
import zipfile
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.limits import JsonDepth, limit, require
from aftermap.grid.gdal import open_raster
from aftermap.layers.reading.members import DAMAGE, DamagedArchiveError, walk

_JSON = (".json", ".geojson", ".geojsonl", ".geojsons", ".topojson")
# Formats that are parsed whole.
_TEXT = (*_JSON, ".csv", ".tsv", ".kml", ".gml", ".gpx", ".mif")
_ARCHIVES = (".xlsx", ".xlsm", ".zip", ".kmz", ".shz")
_COUNTED = (".gpkg", ".shp", ".shz", ".fgb", ".gdb", ".tab")
_PIECE_BYTES = 2**22
# A small member may pack as tightly as it likes.
_HARMLESS_BYTES = 2**26
_SLOW_TO_HASH_BYTES = 2**32
_VERTEX_BYTES = 16
_COLLECTION = 7


def check_before_hashing(path: Path) -> None:
    """Hashing a file of many gigabytes would itself make the refusal slow."""
    size, suffix = path.stat().st_size if path.is_file() else 0, path.suffix.lower()
    if suffix in _TEXT:
        require("text_bytes", size, path)
    elif size > _SLOW_TO_HASH_BYTES and suffix in _ARCHIVES:
        require("archive_bytes", size, path, or_more=True)
    elif size > _SLOW_TO_HASH_BYTES and suffix in (".tif", ".tiff"):
        from rasterio.errors import RasterioError

        with suppress(RasterioError), open_raster(path, driver="GTiff") as dataset:
            check_raster(dataset, path)


def check_file(path: Path) -> None:
    """Damage is left for the reader to report."""
    suffix = path.suffix.lower()
    check_before_hashing(path)
    with suppress(*DAMAGE, sqlite3.Error):
        if suffix in _ARCHIVES:
            _check_archive(path)
        elif suffix == ".gpkg":
            _check_geopackage(path)
        elif suffix in (*_JSON, ".shp", ".csv", ".tsv"):
            with path.open("rb") as stream:
                _check_content(stream, suffix, path)


def _check_archive(path: Path) -> None:
    with path.open("rb") as stream:
        # The count in the closing record, as listing the members takes memory for each.
        end = zipfile._EndRecData(stream)  # type: ignore[attr-defined]
    require("archive_members", end[zipfile._ECD_ENTRIES_TOTAL] if end else 0, path)  # type: ignore[attr-defined]
    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        require("archive_members", len(members), path)
        require("archive_bytes", unpacked := sum(each.file_size for each in members), path)
        if unpacked > _HARMLESS_BYTES:
            require("archive_ratio", unpacked // path.stat().st_size, path)
    with suppress(DamagedArchiveError):
        for member, archive in walk(path):
            name = f"{path}, {member.name}"
            require("folder_depth", member.name.count("/"), path)
            if member.size > _HARMLESS_BYTES:
                require("archive_ratio", member.size // max(min(member.packed_size, path.stat().st_size), 1), name)
            if member.suffix in _TEXT:
                require("text_bytes", member.size, name)
            if member.suffix in (*_JSON, ".shp", ".kmz"):
                with archive.open(member.chain[-1]) as stream:
                    _check_content(stream, member.suffix, name)


def _check_geopackage(path: Path) -> None:
    """From the lengths of its shapes, at the most bytes that a vertex can take."""
    if path.stat().st_size < _VERTEX_BYTES * min(limit("vertices"), limit("shape_vertices")):
        return
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        tables = "gpkg_geometry_columns JOIN sqlite_master ON name = table_name AND type = 'table'"
        for names in database.execute(f"SELECT table_name, column_name FROM {tables}").fetchall():
            table, column = ('"{}"'.format(name.replace('"', '""')) for name in names)
            fewest = f"max(length({column}) - 100, 0) / {2 * _VERTEX_BYTES}"
            total, largest = database.execute(f"SELECT total({fewest}), max({fewest}) FROM {table}").fetchone()
            require("vertices", total, path, or_more=True)
            require("shape_vertices", largest or 0, path, or_more=True)


def _check_content(stream: IO[bytes], suffix: str, subject: object) -> None:
    pieces = iter(lambda: stream.read(_PIECE_BYTES), b"")
    if suffix in _JSON:
        depth = JsonDepth(subject)
        for number, piece in enumerate(pieces):
            # In UTF-16, a byte of a letter may equal a bracket or a quote.
            if not number and (piece[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in piece[:2]):
                return
            depth.feed(piece)
    elif suffix == ".kmz":
        with zipfile.ZipFile(stream) as archive:
            require("text_bytes", unpacked := sum(each.file_size for each in archive.infolist()), subject)
            if unpacked > _HARMLESS_BYTES:
                require("archive_ratio", unpacked // max(sum(x.compress_size for x in archive.infolist()), 1), subject)
    elif suffix == ".shp":
        # A vertex with height and measure takes twice the bytes, and a point has a record's header besides.
        head = stream.read(36)
        kind = int.from_bytes(head[32:36], "little")
        if head[:4] == b"\0\0\x27\x0a" and kind % 10 != 1:
            size = 2 * int.from_bytes(head[24:28], "big")
            require("vertices", size // (_VERTEX_BYTES * (2 if kind < 10 else 4)), subject, or_more=True)
    else:
        lines = -1
        for piece in pieces:
            require("features", lines := lines + piece.count(b"\n"), subject, or_more=True)


def check_raster(dataset: Any, subject: object) -> None:
    require("pixels", dataset.height * dataset.width, subject)
    require("bands", dataset.count, subject)
    if dataset.count:
        # GDAL decodes a block whole, and a file may be one block.
        rows, cols = dataset.block_shapes[0]
        together = dataset.count if getattr(dataset.interleaving, "name", "") == "pixel" else 1
        size = 16 if "complex" in dataset.dtypes[0] else np.dtype(dataset.dtypes[0]).itemsize
        require("block_bytes", rows * cols * together * size, subject)


def check_feature_count(address: str | bytes, layer: str, subject: object) -> None:
    """For the formats that state it. Opening the others means parsing them."""
    from pyogrio import read_info

    if isinstance(address, str) and address.lower().endswith(_COUNTED):
        require("features", read_info(address, layer=layer)["features"], subject)


def check_shapes(geometries: Geometries, subject: object) -> None:
    """Before they are repaired, projected or overlaid."""
    counts = shapely.get_num_coordinates(geometries)
    require("features", len(geometries), subject)
    require("vertices", int(counts.sum(dtype=np.int64)), subject)
    require("shape_vertices", int(counts.max(initial=0)), subject)
    depth = 0
    while len(geometries := geometries[shapely.get_type_id(geometries) == _COLLECTION]):
        require("collection_depth", depth := depth + 1, subject, or_more=True)
        geometries = shapely.get_parts(geometries)
