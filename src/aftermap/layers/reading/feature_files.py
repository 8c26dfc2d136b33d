"""What GDAL does not check in a file of features: missing parts, lost shapes, encodings, and JSON that is no map."""

import json
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np
import shapely

from aftermap.core.errors import InputError
from aftermap.core.text import listing
from aftermap.layers.reading import formats
from aftermap.layers.reading.formats import NOT_A_LAYER, NotALayerError
from aftermap.layers.reading.members import ZIPPED_FEATURES, Member, opened
from aftermap.layers.reading.names import cues
from aftermap.layers.reading.notes import Notes

_GEOJSON_TYPES = r"Feature(Collection)?|Topology|(Multi)?(Point|LineString|Polygon)|GeometryCollection"
_HEAD_BYTES = 2**20


def zipped_features(path: Path, held: Sequence[Member]) -> list[Member]:
    """One member for each layer: publishers ship it in several formats side by side."""
    by_name = {member.name.lower(): member for member in held}
    chosen: dict[PurePath, Member] = {}
    for member in (member for suffix in ZIPPED_FEATURES for member in held if member.suffix == suffix):
        if (stem := member.path.with_suffix("")) not in chosen and _is_map(path, member):
            chosen[stem] = member
    for name, member in by_name.items():
        if member.suffix == ".shx" and f"{name[:-4]}.shp" not in by_name:
            raise InputError(f"{path}: {member.name[:-4]}.shp is missing, though other parts of it are there.")
        for suffix in (".shp", ".shx", ".dbf") if member.suffix == ".shp" else ():
            if (part := by_name.get(name[:-4] + suffix)) is None:
                raise InputError(f"{path}: {member.name} lacks its {suffix} file. Zip every part of the shapefile.")
            with opened(path, part) as stream:
                if part.size < _stated_size(stream.read(28), suffix):
                    raise InputError(f"{path}: {part.name} is cut short.")
    return sorted(chosen.values(), key=lambda member: member.name)


def _is_map(path: Path, member: Member) -> bool:
    if member.suffix != ".json":
        return True
    with opened(path, member) as stream:
        return _holds_features(formats.decode(stream.read(4 * _HEAD_BYTES + 4))[0], member.path.stem)


def check_shapefile(notes: Notes) -> None:
    """GDAL reads a shapefile that is cut short, and gives the lost shapes as empty."""
    parts = {file.suffix.lower(): file for file in formats.source_files(notes.source)}
    if absent := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise notes.error(f"lacks its {listing(absent)} file. Copy every part of the shapefile.")
    for suffix in (".shp", ".shx", ".dbf"):
        if parts[suffix].stat().st_size < _stated_size(formats.read_bytes(parts[suffix], 28), suffix):
            raise notes.error(f"{parts[suffix].name} is cut short.")


def _stated_size(head: bytes, suffix: str) -> int:
    if suffix == ".dbf":
        count, start, width = (int.from_bytes(head[a:b], "little") for a, b in ((4, 8), (8, 10), (10, 12)))
        return max(start + count * width, 32)
    return max(2 * int.from_bytes(head[24:28], "big"), 32)


def json_as_utf8(content: bytes, name: PurePath, notes: Notes) -> bytes | None:
    """None where it is UTF-8 already. Other JSON is not a layer."""
    text, guessed = formats.decode(content)
    if name.suffix.lower() == ".json" and not _holds_features(text, name.stem):
        raise NotALayerError(NOT_A_LAYER)
    if guessed:
        notes.warn("is not UTF-8, and is read as Western European text; check its names.")
    return text.encode() if guessed or b"\0" in content[:4] else None


def _holds_features(text: str, name: str) -> bool:
    mapped = bool(re.search(rf'"type"\s*:\s*"({_GEOJSON_TYPES})"|"geometryType"', text[:_HEAD_BYTES]))
    if len(text) > _HEAD_BYTES:
        return mapped
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):
        return mapped or bool(cues(name))
    return mapped and isinstance(document, dict) and bool({"type", "features"} & set(document))


def refuse_lost_shapes(content: bytes, geometries: np.ndarray, notes: Notes) -> None:
    """GDAL skips a malformed GeoJSON feature, and reads a malformed geometry as none at all."""
    text = formats.decode(content)[0]
    if text.count('"geometry"') <= len(geometries) and not shapely.is_missing(geometries).any():
        return
    try:
        features = json.loads(text, strict=False)["features"]
        shapes = [feature.get("geometry") for feature in features]
    except (ValueError, LookupError, TypeError, AttributeError):
        return
    if len(shapes) != len(geometries):
        raise notes.error(
            f'only {len(geometries)} of its {len(shapes)} features are valid; each needs "type": "Feature".'
        )
    for number, (written, read) in enumerate(zip(shapes, geometries, strict=True), start=1):
        if read is None and re.search(r"\d", json.dumps(written)):
            raise notes.error(f"the geometry of feature {number} is not valid GeoJSON; check its type and coordinates.")
