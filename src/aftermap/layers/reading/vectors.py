"""Reading GeoJSON, GeoPackage, shapefiles and the other feature formats of GDAL."""

import json
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.text import listing, suggest
from aftermap.layers.layer import Layer
from aftermap.layers.reading import formats
from aftermap.layers.reading.batches import read_batches
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.feature_layers import feature_layers, table_layer
from aftermap.layers.reading.feature_roles import fits, recognise
from aftermap.layers.reading.formats import NOT_A_LAYER, NotALayerError
from aftermap.layers.reading.names import cues, telling_name
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.placing import place
from aftermap.layers.reading.sizes import check_feature_count
from aftermap.layers.source import Source
from aftermap.layers.table import Table

_GEOJSON_TYPES = r"Feature(Collection)?|Topology|(Multi)?(Point|LineString|Polygon)|GeometryCollection"
_ZIPPED = (".shp", ".geojson", ".gpkg", ".fgb", ".kml")
_STYLE_TABLES = ("layer_styles", "qgis_projects")
_HEAD_BYTES = 2**20


@dataclass(frozen=True)
class _Part:
    """One layer of a file: what GDAL opens, its name there, and the name that users pick it by."""

    address: str | bytes
    layer: str
    label: str


def read_vectors(source: Source) -> tuple[list[Layer], list[str]]:
    """The layers of a file, and notes on those left out."""
    whole = Notes(source)
    parts = _parts(Path(source.path), whole)
    several = len(parts) > 1
    if source.layer:
        labels = [part.label for part in parts]
        parts = [part for part in parts if source.layer in (part.label, part.layer)][:1]
        if not parts:
            raise whole.error(f"has no layer '{source.layer}'. {suggest(source.layer, labels)}")
    parts = [part for part in parts if not {part.label, part.layer} & set(source.skip_layers)]
    read = [_read(part, Notes(source, part.label if several else None)) for part in parts]
    if source.role and len(read) > 1:
        read = [_stated_one(read, source.role, whole)]
    layers: list[Layer] = []
    for item in read:
        try:
            layers += feature_layers(item) if isinstance(item, Draft) else [item]
        except NotALayerError as reason:
            if len(read) == 1:
                raise
            whole.warn(f"a layer was passed over: {reason}.")
    return layers, whole.warnings


def read_layer(source: Source, name: str) -> Draft | None:
    """One layer of a file, before it has a role; None if it is empty."""
    read = _read(_Part(_address(source.path), name, name), Notes(source), may_be_empty=True)
    return read if isinstance(read, Draft) else None


def read_draft(source: Source, role: str) -> Draft:
    """The rows of a file as it has them, from the layer that fits `role`."""
    notes = Notes(source)
    parts = _parts(Path(source.path), notes)
    parts = [part for part in parts if source.layer in (None, part.label, part.layer)]
    read = [_read(part, Notes(source, part.label if len(parts) > 1 else None)) for part in parts]
    chosen = read[0] if len(read) == 1 else _stated_one(read, role, notes)
    if not isinstance(chosen, Draft):
        raise notes.error("has no shapes.")
    return chosen


def _address(path: str) -> str:
    """pyogrio takes what follows a "!" for a path inside an archive, unless GDAL's own syntax is used."""
    return f"/vsisubfile/0,{path}" if re.search("[!;?]", path) else path


def _stated_one(read: list[Draft | Layer], role: str, notes: Notes) -> Draft:
    drafts = [item for item in read if isinstance(item, Draft) and fits(item, role)]
    matching = [draft for draft in drafts if recognise(draft)[0] == role] or drafts
    labels = [str(item.notes.part) if isinstance(item, Draft) else item.name for item in read]
    if len(matching) != 1:
        raise notes.error(
            f"holds the layers {listing(labels)}. Pick one, as in --layer {role}={notes.title}#{labels[0]}."
        )
    chosen = matching[0]
    chosen.notes.assume(f"is the layer of its file that is taken as {role}.")
    others = listing(label for label in labels if label != chosen.notes.part)
    notes.warn(f"not read: {others}. To keep the other layers, state {role}={chosen.notes.title}.")
    return chosen


def _parts(path: Path, notes: Notes) -> list[_Part]:
    import pyogrio

    suffix = path.suffix.lower()
    addresses: dict[str, str | bytes] = {path.stem: str(path)}
    if suffix == ".zip":
        addresses = {name: f"/vsizip/{{{path}}}/{name}" for name in _zipped(path, notes)}
    elif suffix == ".shp":
        _check_shapefile(path, notes)
    elif suffix in (".json", ".geojson"):
        addresses = {path.stem: _json_address(path, notes)}
    parts = []
    for member, address in addresses.items():
        if address == str(path):
            address = _address(str(path))
        with _gdal(notes):
            names = [str(name) for name, _ in pyogrio.list_layers(address) if name not in _STYLE_TABLES]
        zipped_alone = suffix == ".zip" and len(names) == 1
        parts += [_Part(address, name, PurePosixPath(member).stem if zipped_alone else name) for name in names]
    if not parts:
        raise notes.error("has no features.")
    return parts


def _zipped(path: Path, notes: Notes) -> list[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = [name for name in sorted(archive.namelist()) if not re.search(r"(^|/)(\.|__MACOSX)", name)]
    except (zipfile.BadZipFile, OSError) as error:
        raise notes.error(f"cannot be read; it may be cut short or damaged ({error})") from error
    # Publishers ship one layer in several formats side by side.
    members = {str(PurePosixPath(n).with_suffix("")): n for s in _ZIPPED[::-1] for n in names if n.lower().endswith(s)}
    unread = formats.RASTER_SUFFIXES - {".png", ".jpg", ".jpeg"} | formats.TEXT_TABLE_SUFFIXES | {".zip"}
    others = [name for name in names if PurePosixPath(name).suffix.lower() in unread]
    if not members:
        raise NotALayerError("an archive without a shapefile, GeoJSON or GeoPackage; unpack it to use other formats")
    if others:
        notes.warn(f"not read from the archive: {listing(others, limit=6)}. Unpack it to use them.")
    lower = {name.lower() for name in names}
    for stem, name in members.items():
        if name.lower().endswith(".shp") and f"{stem}.dbf".lower() not in lower:
            raise notes.error(f"{name} lacks its .dbf file, which holds the attributes.")
    return sorted(members.values())


def _check_shapefile(path: Path, notes: Notes) -> None:
    """GDAL reads a shapefile that is cut short, and gives the lost shapes as empty."""
    parts = {file.suffix.lower(): file for file in formats.source_files(notes.source)}
    if absent := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise notes.error(f"lacks its {listing(absent)} file. Copy every part of the shapefile.")
    for suffix in (".shp", ".shx", ".dbf"):
        head = formats.read_bytes(parts[suffix], 28)
        if suffix == ".dbf":
            count, start, width = (int.from_bytes(head[a:b], "little") for a, b in ((4, 8), (8, 10), (10, 12)))
            expected = start + count * width
        else:
            expected = 2 * int.from_bytes(head[24:28], "big")
        if parts[suffix].stat().st_size < max(expected, 32):
            raise notes.error(f"{parts[suffix].name} is cut short.")


def _json_address(path: Path, notes: Notes) -> str | bytes:
    """The path, or the text as UTF-8 where the file is in another encoding. Other JSON is not a layer."""
    content = formats.read_bytes(path)
    text, guessed = formats.decode(content)
    if path.suffix.lower() == ".json":
        head = text[:_HEAD_BYTES]
        mapped = bool(re.search(rf'"type"\s*:\s*"({_GEOJSON_TYPES})"|"geometryType"', head))
        if len(text) <= _HEAD_BYTES:
            try:
                document = json.loads(text)
            except (ValueError, RecursionError):
                mapped = mapped or bool(cues(path.stem))
            else:
                mapped = mapped and isinstance(document, dict) and bool({"type", "features"} & set(document))
        if not mapped:
            raise NotALayerError(NOT_A_LAYER)
    if guessed:
        notes.warn("is not UTF-8, and is read as Western European text; check its names.")
    return text.encode() if guessed or b"\0" in content[:4] else str(path)


@contextmanager
def _gdal(notes: Notes) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    except (DataSourceError, DataLayerError, ValueError, shapely.errors.GEOSException) as error:
        cause = str(error).split("; It might help")[0].split(" It might help")[0]
        raise notes.error(f"cannot be read; it may be cut short or damaged ({cause})") from error


def _read(part: _Part, notes: Notes, *, may_be_empty: bool = False) -> Draft | Layer:
    with _gdal(notes):
        check_feature_count(part.address, part.layer, notes.source.path)
        own_crs, columns, geometries = read_batches(part.address, part.layer) or _read_rows(part)
    count = len(geometries) if geometries is not None else max(map(len, columns.values()), default=0)
    if not count and may_be_empty:
        return Table(rows=pd.DataFrame())
    if not count:
        raise notes.error("has no features.")
    rows = pd.DataFrame(columns, index=range(count))
    if geometries is None:
        return table_layer(rows, notes)
    path = Path(notes.source.path)
    if path.suffix.lower() in (".json", ".geojson"):
        _refuse_lost_shapes(path, geometries, notes)
    if path.suffix.lower() in (".kml", ".kmz") and "description" in rows and rows["description"].notna().any():
        notes.warn("attributes inside KML descriptions are not read, so every shape counts alike.")
    # In a file of several layers, the file's name describes them all, and so none.
    names = (part.label, part.layer) if notes.part else (telling_name(path), part.label, part.layer)
    geometries, crs, frame = place(geometries, own_crs, notes)
    return Draft(notes, tuple(dict.fromkeys(names)), rows, geometries, crs, frame)


def _read_rows(part: _Part) -> tuple[str | None, dict[str, pd.Series], Geometries | None]:
    from pyogrio.raw import read

    meta, _, shapes, fields = read(part.address, layer=part.layer, force_2d=True, datetime_as_string=True)
    columns = {str(name): _plain(values) for name, values in zip(meta["fields"], fields, strict=True)}
    return meta["crs"], columns, None if shapes is None else shapely.from_wkb(shapes, on_invalid="fix")


def _refuse_lost_shapes(path: Path, geometries: np.ndarray, notes: Notes) -> None:
    """GDAL skips a malformed GeoJSON feature, and reads a malformed geometry as none at all."""
    text = formats.decode(formats.read_bytes(path))[0]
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


def _plain(values: np.ndarray) -> pd.Series:
    """Numbers and truth values as they are; anything else as text."""
    if values.dtype.kind in "iufb":
        return pd.Series(values)
    if values.dtype.kind == "M":
        return pd.Series(np.where(np.isnat(values), None, values.astype(str)), dtype="str")  # type: ignore[call-overload]
    if pd.api.types.infer_dtype(values) in ("string", "empty"):
        return pd.Series(np.where(values == "", None, values), dtype="str")  # type: ignore[call-overload]
    return pd.Series([_text(value) for value in values], dtype="str")


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, np.ndarray | list | dict):
        return json.dumps(value.tolist() if isinstance(value, np.ndarray) else value, ensure_ascii=False, default=str)
    return value.hex() if isinstance(value, bytes) else str(value)
