"""One file to its layers, by the reader for its format."""

from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.layers.layer import Layer
from aftermap.layers.reading import formats
from aftermap.layers.reading.archives import read_archive
from aftermap.layers.reading.delimited import read_delimited
from aftermap.layers.reading.formats import NOT_A_LAYER, NotALayerError
from aftermap.layers.reading.models import is_card, read_model
from aftermap.layers.reading.names import is_ems_print
from aftermap.layers.reading.osm import read_osm
from aftermap.layers.reading.rasters import read_rasters
from aftermap.layers.reading.shakemap import is_shakemap, read_shakemap
from aftermap.layers.reading.sizes import check_file
from aftermap.layers.reading.vectors import read_vectors
from aftermap.layers.reading.workbooks import read_workbook
from aftermap.layers.reading.xbd import is_xbd, read_xbd
from aftermap.layers.source import Source


def read_file(source: Source) -> tuple[list[Layer], list[str]]:
    """The layers, and notes on what in the file was left out."""
    path = Path(source.path)
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    check_file(path)
    if is_card(path):
        return [read_model(source)], []
    if source.found and not source.role and is_ems_print(path):
        raise NotALayerError("a printed map or summary, which repeats the layers")
    if suffix in formats.UNREAD_FORMATS:
        what, instead = formats.UNREAD_FORMATS[suffix]
        raise NotALayerError(f"{what} are not read yet; convert to {instead}")
    if suffix in (".dbf", ".shx", ".prj", ".cpg"):
        raise NotALayerError("only a part of a shapefile; give the .shp file")
    if suffix == ".xml" and is_shakemap(path):
        return [read_shakemap(source)], []
    if suffix == ".json" and is_xbd(path):
        return [read_xbd(source)], []
    is_text = suffix in formats.TEXT_TABLE_SUFFIXES or (suffix == ".txt" and not source.found)
    if suffix in formats.DOCUMENT_SUFFIXES and not is_text:
        raise NotALayerError(NOT_A_LAYER)
    if suffix in (".part", ".crdownload", ".download"):
        raise NotALayerError("an unfinished download")
    is_known = is_text or suffix in formats.VECTOR_SUFFIXES or suffix in formats.RASTER_SUFFIXES
    if is_known and not path.is_dir() and not formats.read_bytes(path, 4096).strip():
        raise InputError(f"{path}: is empty.")
    if suffix in formats.OSM_SUFFIXES:
        return read_osm(source), []
    if suffix in formats.WORKBOOK_SUFFIXES:
        return read_workbook(source)
    if is_text:
        return read_delimited(source), []
    if suffix == ".zip":
        return read_archive(source)
    if suffix in formats.VECTOR_SUFFIXES:
        return read_vectors(source)
    # GDAL reads many more rasters than have a well-known suffix, but a stray backup is not a second layer.
    if source.found and (suffix in (".bak", ".old", ".orig", ".tmp", ".dat") or suffix.endswith("~")):
        raise NotALayerError(NOT_A_LAYER)
    return read_rasters(source)
