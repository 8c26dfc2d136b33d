"""A zip archive as the features and rasters in it, read where they lie."""

from dataclasses import replace
from pathlib import Path

from aftermap.core.errors import InputError
from aftermap.core.text import listing, suggest
from aftermap.layers.layer import Layer
from aftermap.layers.reading import formats
from aftermap.layers.reading.feature_files import zipped_features
from aftermap.layers.reading.formats import NotALayerError, UnusableRasterError
from aftermap.layers.reading.members import ZIPPED_FEATURES, ZIPPED_RASTERS, Member, labels, members
from aftermap.layers.reading.names import is_ems_print
from aftermap.layers.reading.notes import Notes
from aftermap.layers.reading.rasters import read_zipped_raster
from aftermap.layers.reading.vectors import read_vectors
from aftermap.layers.source import Source

_PREVIEWS = {".png", ".jpg", ".jpeg", ".gif"}
_OTHER_DATA = {".xlsx", ".xls", ".ods", *formats.TEXT_TABLE_SUFFIXES, *formats.OSM_SUFFIXES, *formats.UNREAD_FORMATS}
_UNREAD = (formats.RASTER_SUFFIXES | formats.VECTOR_SUFFIXES | _OTHER_DATA | {".gdbtable"}) - {
    *(*_PREVIEWS, *ZIPPED_FEATURES, *ZIPPED_RASTERS, ".zip")
}
# Each tile of a packed member is found by unpacking all that precedes it.
_SLOW_BYTES = 2**28


def read_archive(source: Source) -> tuple[list[Layer], list[str]]:
    """The layers, and notes on what was left out."""
    path, notes = Path(source.path), Notes(source)
    held = [member for member in members(path) if not is_ems_print(member.path)]
    features = zipped_features(path, held)
    named = labels([*features, *(member for member in held if member.suffix in ZIPPED_RASTERS)])
    rasters = {member: label for member, label in named.items() if member.suffix in ZIPPED_RASTERS}
    unread = listing((member.name for member in held if member.suffix in _UNREAD), limit=6)
    if not named:
        advice = f"; unpack it to use {unread}" if any(member.suffix in _UNREAD for member in held) else ""
        raise NotALayerError(f"an archive without a shapefile, GeoJSON, GeoPackage, KML or GeoTIFF{advice}")
    if any(member.suffix in _UNREAD for member in held):
        notes.warn(f"not read from the archive: {unread}. Unpack it to use them.")
    if source.layer:
        picked = {member: label for member, label in rasters.items() if source.layer in (label, member.name)}
        if not picked and not features:
            raise notes.error(f"has no layer '{source.layer}'. {suggest(source.layer, rasters.values())}")
        rasters, features = picked, [] if picked else features
    rasters = {member: label for member, label in rasters.items() if label not in source.skip_layers}
    if source.role and rasters and len(rasters) + len(features) > 1:
        rasters = _of_role(rasters, bool(features), notes)
        features = [] if rasters else features
    layers, warnings = list[Layer](), list[str]()
    if features:
        try:
            layers, warnings = read_vectors(source, features)
        except NotALayerError as reason:
            if not rasters:
                raise
            notes.warn(f"a layer was passed over: {reason}.")
    layers += _rasters(rasters, notes, alone=len(named) == 1)
    if not layers and rasters:
        raise notes.error(" ".join(["holds no usable layer.", *notes.warnings[:3]]), UnusableRasterError)
    return layers, [*notes.warnings, *warnings]


def _rasters(rasters: dict[Member, str], whole: Notes, *, alone: bool) -> list[Layer]:
    layers: list[Layer] = []
    for member, label in rasters.items():
        notes = Notes(whole.source, label, member=member.chain)
        if member.size > _SLOW_BYTES and member.packed_size != member.size:
            notes.warn("is large, and slow to read inside its archive. Unpack it to save time.")
        try:
            layers += read_zipped_raster(notes, whole, alone=alone)
        except UnusableRasterError as problem:
            if alone or whole.source.role or whole.source.layer:
                raise
            whole.warn(f"'{label}' is passed over: {str(problem).partition(f'#{label}: ')[2]}")
    return layers


def _of_role(rasters: dict[Member, str], has_features: bool, notes: Notes) -> dict[Member, str]:
    """The rasters that are recognised as what the whole archive is stated to be. None leaves it to the features."""
    role, unstated = notes.source.role, replace(notes.source, role=None)
    matching = {}
    for member, label in rasters.items():
        # One that cannot be read is an error only if it is all there is to choose from.
        try:
            roles = {layer.role for layer in _rasters({member: label}, Notes(unstated), alone=False)}
        except InputError:
            if not has_features:
                raise
            continue
        if role in roles or (role, *roles) == ("optical", "not_observed"):
            matching[member] = label
    if has_features and matching and role in _feature_roles(unstated):
        matching = {}
    if not matching and not has_features:
        first = next(iter(rasters.values()))
        raise notes.error(
            f"holds the layers {listing(rasters.values(), limit=12)}. "
            f"Pick one, as in --layer {role}={notes.title}#{first}."
        )
    if others := [label for member, label in rasters.items() if member not in matching]:
        notes.warn(f"not read as {role}: {listing(others, limit=6)}.")
    if matching and has_features:
        notes.warn(f"{listing(matching.values(), limit=6)} is taken as {role}, and its features are not read.")
    return matching


def _feature_roles(source: Source) -> set[str | None]:
    path = Path(source.path)
    try:
        return {layer.role for layer in read_vectors(source, zipped_features(path, members(path)))[0]}
    except NotALayerError:
        return set()
