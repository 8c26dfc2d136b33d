"""Reading GeoJSON, GeoPackage, shapefiles and the other feature formats of GDAL."""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from aftermap.core.arrays import Geometries
from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.grid.gdal import zipped_address
from aftermap.layers.layer import Layer
from aftermap.layers.reading import formats
from aftermap.layers.reading.batches import read_batches
from aftermap.layers.reading.draft import Draft
from aftermap.layers.reading.feature_files import check_shapefile, json_as_utf8, refuse_lost_shapes, zipped_features
from aftermap.layers.reading.feature_layers import feature_layers, table_layer
from aftermap.layers.reading.feature_roles import fits, recognise
from aftermap.layers.reading.formats import NotALayerError
from aftermap.layers.reading.kml import with_described
from aftermap.layers.reading.members import Member, labels, members, opened
from aftermap.layers.reading.names import cues, ems_issue, telling_name
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.parquet import read_parquet
from aftermap.layers.reading.placing import place
from aftermap.layers.reading.sizes import check_feature_count
from aftermap.layers.source import Source
from aftermap.layers.table import Table

_JSON = (".json", ".geojson")
_STYLE_TABLES = ("layer_styles", "qgis_projects")


@dataclass(frozen=True)
class _Part:
    """One layer of a file: what GDAL opens, its name there, and the name that users pick it by."""

    address: str | bytes
    layer: str
    label: str
    member: Member | None = None


class _EmptyError(InputError):
    """A layer without features, which does not spoil the others of its file."""


def read_vectors(source: Source, zipped: Sequence[Member] | None = None) -> tuple[list[Layer], list[str]]:
    """The layers of a file, or of these members of an archive, and notes on those left out."""
    whole = Notes(source)
    parts = _parts(Path(source.path), whole, zipped)
    several = len(parts) > 1
    if source.layer:
        names = [part.label for part in parts]
        parts = [part for part in parts if source.layer == part.label] or [x for x in parts if source.layer == x.layer]
        if not parts:
            raise whole.error(f"has no layer '{source.layer}'. {suggest(source.layer, names)}")
        parts = parts[:1]
    parts = [part for part in parts if not {part.label, part.layer} & set(source.skip_layers)]
    read = _read_all(parts, whole, several=several)
    if source.role and len(parts) > 1:
        read = [_stated_one(read, source.role, whole, by_name=len(read) < len(parts))]
    layers: list[Layer] = []
    for item in read:
        try:
            layers += feature_layers(item) if isinstance(item, Draft) else [item]
        except NotALayerError as reason:
            if len(read) == 1:
                raise
            whole.warn(f"a layer was passed over: {reason}.")
    return layers, whole.warnings


def _read_all(parts: list[_Part], whole: Notes, *, several: bool) -> list[Draft | Layer]:
    read, empty = [], []
    for part in parts:
        notes = Notes(whole.source, part.label if several else None, member=part.member.chain if part.member else ())
        try:
            read.append(_read(part, notes))
        except _EmptyError as error:
            if len(parts) == 1:
                raise InputError(str(error)) from None
            empty.append(part.label)
    if empty and not read:
        raise whole.error("has no features.")
    if empty:
        whole.warn(f"has no features in {listing(empty, limit=12)}, left out.")
    return read


def read_layer(source: Source, name: str) -> Draft | None:
    """One layer of a file, before it has a role; None if it is empty."""
    read = _read(_Part(_address(source.path), name, name), Notes(source), may_be_empty=True)
    return read if isinstance(read, Draft) else None


def read_draft(source: Source, role: str) -> Draft:
    """The rows of a file as it has them, from the layer that fits `role`."""
    notes = Notes(source)
    parts = _parts(Path(source.path), notes)
    parts = [part for part in parts if source.layer in (None, part.label, part.layer)]
    if not parts:
        raise notes.error(f"has no layer '{source.layer}'.")
    read = _read_all(parts, notes, several=len(parts) > 1)
    chosen = read[0] if len(parts) == 1 else _stated_one(read, role, notes, by_name=len(read) < len(parts))
    if not isinstance(chosen, Draft):
        raise notes.error("has no shapes.")
    return chosen


def _address(path: str) -> str:
    """pyogrio takes what follows a "!" for a path inside an archive, unless GDAL's own syntax is used."""
    return f"/vsisubfile/0,{path}" if re.search("[!;?]", path) else path


def _stated_one(read: list[Draft | Layer], role: str, notes: Notes, *, by_name: bool) -> Draft:
    """`by_name` is for a file with an empty layer, which may be the one that was meant."""
    drafts = [item for item in read if isinstance(item, Draft) and fits(item, role)]
    matching = [draft for draft in drafts if recognise(draft)[0] == role] or ([] if by_name else drafts)
    held = [str(item.notes.part) if isinstance(item, Draft) else item.name for item in read]
    if len(matching) != 1:
        remedy = f"Pick one, as in --layer {role}={notes.title}#{held[0]}."
        raise notes.error(f"holds the layers {listing(held)}{', beside empty ones' * by_name}. {remedy}")
    chosen = matching[0]
    chosen.notes.assume(f"is the layer of its file that is taken as {role}.")
    if others := [label for label in held if label != chosen.notes.part]:
        notes.warn(f"not read: {listing(others)}. To keep the other layers, state {role}={chosen.notes.title}.")
    return chosen


def _parts(path: Path, notes: Notes, zipped: Sequence[Member] | None = None) -> list[_Part]:
    suffix = path.suffix.lower()
    if suffix in formats.PARQUET_SUFFIXES:
        return [_Part(str(path), path.stem, path.stem)]
    if suffix == ".zip":
        parts = _zipped_parts(path, zipped_features(path, members(path)) if zipped is None else zipped, notes)
    else:
        if suffix == ".shp":
            check_shapefile(notes)
        text = json_as_utf8(formats.read_bytes(path), path, notes) if suffix in _JSON else None
        address = text or _address(str(path))
        parts = [_Part(address, name, name or path.stem) for name in _layer_names(address, notes)]
    if not parts:
        raise notes.error("has no features.")
    return parts


def _zipped_parts(path: Path, zipped: Sequence[Member], notes: Notes) -> list[_Part]:
    parts = []
    for member, label in labels(list(zipped)).items():
        address: str | bytes = zipped_address(path, member.chain)
        if member.suffix in _JSON:
            with opened(path, member) as stream:
                address = json_as_utf8(stream.read(), member.path, notes) or address
        names = _layer_names(address, notes)
        parts += [_Part(address, name, label if len(names) == 1 else name, member) for name in names]
    uses = Counter(part.label for part in parts)
    return [replace(x, label=f"{x.member.name}/{x.label}") if x.member and uses[x.label] > 1 else x for x in parts]


def _layer_names(address: str | bytes, notes: Notes) -> list[str]:
    """'' for text without a name of its own, to which pyogrio gives another each time."""
    import pyogrio

    with _gdal(notes):
        names = [str(name) for name, _ in pyogrio.list_layers(address) if name not in _STYLE_TABLES]
    return [re.sub(r"^pyogrio_[0-9a-f]{32}$", "", name) if isinstance(address, bytes) else name for name in names]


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
    path, suffix = Path(notes.source.path), notes.path.suffix.lower()
    if suffix in formats.PARQUET_SUFFIXES:
        own_crs, columns, geometries = read_parquet(notes)
    else:
        with _gdal(notes):
            check_feature_count(part.address, part.layer, notes.source.path)
            own_crs, columns, geometries = read_batches(part.address, part.layer) or _read_rows(part)
    count = len(geometries) if geometries is not None else max(map(len, columns.values()), default=0)
    if not count and may_be_empty:
        return Table(rows=pd.DataFrame())
    if not count:
        raise notes.error("has no features.", _EmptyError)
    rows = pd.DataFrame(columns, index=range(count))
    # Among several layers, a table is no fault where a role is stated: it is just not the one.
    if geometries is None or (notes.part and shapely.is_missing(geometries).all()):
        unstated = notes.part and not notes.source.layer
        return table_layer(rows, replace(notes, source=replace(notes.source, role=None)) if unstated else notes)
    if suffix in _JSON:
        with opened(path, part.member) if part.member else path.open("rb") as stream:
            refuse_lost_shapes(stream.read(), geometries, notes)
    if suffix in (".kml", ".kmz"):
        rows = with_described(rows, notes)
    # In a file of several layers, the file's name describes them all, and so none.
    names: tuple[str, ...] = (part.label, part.layer) if notes.part else (telling_name(path), part.label, part.layer)
    # But a Copernicus EMS file's name says which product and issue its layers are of.
    names += tuple(name for name in (notes.path.stem, path.stem) if ems_issue([name]) and not cues(name))
    geometries, crs, frame = place(geometries, own_crs, notes)
    return Draft(notes, tuple(dict.fromkeys(filter(None, names))), rows, geometries, crs, frame)


def _read_rows(part: _Part) -> tuple[str | None, dict[str, pd.Series], Geometries | None]:
    from pyogrio.raw import read

    meta, _, shapes, fields = read(part.address, layer=part.layer or 0, force_2d=True, datetime_as_string=True)
    columns = {str(name): _plain(values) for name, values in zip(meta["fields"], fields, strict=True)}
    return meta["crs"], columns, None if shapes is None else shapely.from_wkb(shapes, on_invalid="fix")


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
