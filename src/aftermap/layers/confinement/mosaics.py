"""The files that a virtual raster names, if it is a plain mosaic and can name them in no other way."""

import os
import re
from pathlib import Path
from xml.etree import ElementTree

from aftermap.layers.confinement.fence import OUTSIDE, RefusedError
from aftermap.layers.reading.formats import read_bytes

# GDAL ignores case, and takes an attribute for an element of the same name.
_ELEMENTS = {
    *("vrtdataset", "srs", "geotransform", "metadata", "mdi", "vrtrasterband", "description", "nodatavalue"),
    *("hidenodatavalue", "colorinterp", "colortable", "entry", "categorynames", "category", "unittype", "offset"),
    *("scale", "maskband", "overview", "overviewlist", "simplesource", "complexsource", "averagedsource"),
    *("sourcefilename", "sourceband", "sourceproperties", "srcrect", "dstrect", "nodata", "usemaskband"),
    *("scaleoffset", "scaleratio", "lut", "colortablecomponent"),
}
_ATTRIBUTES = {
    *("rasterxsize", "rasterysize", "dataaxistosrsaxismapping", "coordinateepoch", "domain", "key", "datatype"),
    *("band", "blockxsize", "blockysize", "relativetovrt", "shared", "resampling", "xoff", "yoff", "xsize", "ysize"),
    *("c1", "c2", "c3", "c4"),
}


def mosaic_members(path: Path) -> list[Path]:
    """Every file that GDAL might take a source's name to mean."""
    members = []
    for element in _parsed(path).iter():
        tag, attributes = element.tag.lower(), {name.lower(): text for name, text in element.attrib.items()}
        odd = sorted(({tag} - _ELEMENTS) | (set(attributes) - _ATTRIBUTES))
        if odd or len(attributes) != len(element.attrib) or attributes.get("key", "").upper() == "OVERVIEW_FILE":
            raise RefusedError(path, f"it is more than a plain mosaic ({', '.join(odd) or tag}); convert it to GeoTIFF")
        if tag == "srs" and names_a_file(element.text or ""):
            raise RefusedError(path, "its coordinate system names a file or an address")
        if tag == "sourcefilename":
            members += _meanings(path, element.text or "", attributes.get("relativetovrt", "0"))
    return members


def names_a_file(crs: str) -> bool:
    return bool(re.search(r"^\s*(/|\.|\w+://(?!www\.opengis\.net/))|(init|grids|file)\s*=\s*\S*[/\\]", crs, re.I))


def _parsed(path: Path) -> ElementTree.Element:
    try:
        text = re.sub(r"^<\?xml[\w\s=\"'.-]*\?>", "", read_bytes(path).decode("utf-8-sig"))
        # Two parsers could read entities, comments and character data differently.
        if "<!" not in text and "<?" not in text:
            return ElementTree.fromstring(text)
    except (UnicodeDecodeError, ElementTree.ParseError):
        pass
    raise RefusedError(path, "it is not plain XML in UTF-8, so what it refers to cannot be told")


def _meanings(path: Path, name: str, relative: str) -> list[Path]:
    special = r"^[/\\]vsi|[:<>\x00-\x1f]" + (r"|\\" if os.sep == "/" else "")
    if name != name.strip() or relative not in ("0", "1") or re.search(special, os.path.splitdrive(name)[1]):
        raise RefusedError(path, f"it refers to {name!r}, which is {OUTSIDE}")
    folders = (path.parent, path.resolve().parent) if relative == "1" else (Path.cwd(),)
    return list(dict.fromkeys(folder / name for folder in folders))
